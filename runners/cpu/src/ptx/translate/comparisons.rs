//! Comparing, and choosing by the result.

use lowering::ir::{FloatPredicate, IntPredicate};
use lowering::ptx::{Kind, Operand, Type};

use super::floats::kind_of;
use super::statements::{Problem, Translated};
use super::step::{PREDICATE, Step, is_signed};
use crate::sim::decode::emitter::Scalar;
use crate::sim::decode::float;

pub(super) fn integer_predicate(word: &str, is_signed: bool) -> Option<IntPredicate> {
    use IntPredicate::*;
    Some(match (word, is_signed) {
        ("eq", _) => EQ,
        ("ne", _) => NE,
        ("lt", true) => SLT,
        ("le", true) => SLE,
        ("gt", true) => SGT,
        ("ge", true) => SGE,
        ("lt" | "lo", _) => ULT,
        ("le" | "ls", _) => ULE,
        ("gt" | "hi", _) => UGT,
        ("ge" | "hs", _) => UGE,
        _ => return None,
    })
}

fn float_predicate(word: &str) -> Option<FloatPredicate> {
    use FloatPredicate::*;
    let names = [
        "eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan",
    ];
    let predicates = [OEQ, ONE, OLT, OLE, OGT, OGE, UEQ, UNE, ULT, ULE, UGT, UGE, ORD, UNO];
    Some(predicates[names.iter().position(|&name| name == word)?])
}

impl Step<'_, '_> {
    /// Takes the comparison, and gives its outcome for each element.
    fn outcomes(&mut self, word: &str, a: Scalar, b: Scalar, ty: Type) -> Translated<Vec<Scalar>> {
        let (flush, widths) = (self.flushes(), vec![ty.width; ty.count as usize]);
        let emit = self.emit();
        let [a, b] = [a, b].map(|packed| emit.regroup(&[packed], 0, &widths));
        let compare = |(a, b)| match kind_of(ty) {
            Some(kind) => {
                let inputs = [a, b].map(|input| emit.adjust(input, kind, flush));
                Some(emit.compute(float::comparison(float_predicate(word)?, kind), &inputs))
            }
            None => Some(emit.compare(integer_predicate(word, is_signed(ty))?, &[a], &[b])),
        };
        a.into_iter().zip(b).map(compare).collect::<Option<_>>().ok_or(Problem::Unknown)
    }

    pub(super) fn compare(&mut self) -> Translated<()> {
        let is_comparison = |word: &&str| {
            float_predicate(word).is_some() || integer_predicate(word, false).is_some()
        };
        let word = self.take(|word| Some(word).filter(is_comparison)).ok_or(Problem::Unknown)?;
        let result_type = if self.mnemonic == "set" { self.ty()? } else { PREDICATE };
        let ty = self.ty()?;
        let [a, b] = self.inputs(ty)?;
        let mut outcomes = self.outcomes(word, a, b, ty)?;
        if result_type == PREDICATE && ty.count == 1 && matches!(self.operand(0)?, Operand::Pair(_))
        {
            outcomes.push(self.emit().not(outcomes[0]));
        }
        if let Some(logic) = self.any_of(&["and", "or", "xor"]) {
            let other = self.input(3, PREDICATE)?;
            for outcome in &mut outcomes {
                *outcome = self.emit().arithmetic(logic, *outcome, other)?;
            }
        }
        if result_type == PREDICATE {
            return self.result_pair(outcomes[0], |_| outcomes[outcomes.len() - 1]);
        }
        let (width, emit) = (result_type.bits() / ty.count, self.emit());
        let truth = match (result_type.kind, width) {
            (Kind::BFloat, _) => 0x3f80,
            (Kind::Float, 16) => 0x3c00,
            (Kind::Float, _) => 1f32.to_bits().into(),
            _ => u64::MAX,
        };
        let [yes, no] = [truth, 0].map(|bits| Scalar::constant(bits, width.max(1)));
        let parts: Vec<_> =
            outcomes.into_iter().map(|outcome| emit.select(outcome, yes, no)).collect();
        let result = emit.pack(&parts);
        self.result(result)
    }

    pub(super) fn choose(&mut self) -> Translated<()> {
        let ty = self.ty()?;
        let condition = if self.mnemonic == "selp" {
            self.input(3, PREDICATE)?
        } else {
            let tested = self.ty()?;
            let value = self.input(3, tested)?;
            self.outcomes("ge", value, Scalar::constant(0, tested.bits()), tested)?[0]
        };
        let [yes, no] = self.inputs(ty)?;
        let result = self.emit().select(condition, yes, no);
        self.result(result)
    }

    /// The classes are numbered as for `llvm.is.fpclass`. PTX counts the zeros as normal.
    pub(super) fn test_class(&mut self) -> Translated<()> {
        let classes = self.take(|word| match word {
            "finite" => Some(0x1f8),
            "infinite" => Some(0x204),
            "number" => Some(0x3fc),
            "notanumber" => Some(0x003),
            "normal" => Some(0x168),
            "subnormal" => Some(0x090),
            _ => None,
        });
        let ty = self.ty()?;
        let (classes, kind) = classes.zip(kind_of(ty)).ok_or(Problem::Unknown)?;
        let [value] = self.inputs(ty)?;
        let result =
            self.emit().compute(float::class_test(kind), &[value, Scalar::constant(classes, 32)]);
        self.result(result)
    }
}
