//! The video instructions, on whole words or on their halves or bytes. Each number is extended to
//! 64 bits, where nothing overflows.

use lowering::ptx::{Kind, Operand, Type};

use super::comparisons::integer_predicate;
use super::statements::{Problem, Translated};
use super::step::{B32, Step, is_signed};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::formula::formula;

impl Step<'_, '_> {
    pub(super) fn video(&mut self) -> Translated<()> {
        let name = self.mnemonic.strip_prefix('v').ok_or(Problem::Unknown)?;
        let (name, count) = (name.strip_suffix('2').map(|name| (name, 2)))
            .or(name.strip_suffix('4').map(|name| (name, 4)))
            .unwrap_or((name, 1));
        let (comparison, result_type) = match name {
            "set" => {
                (self.take(|word| integer_predicate(word, true)), Type::new(Kind::Unsigned, 32))
            }
            _ => (None, self.integer_type()?),
        };
        let element = Type { width: 32 / count, ..result_type };
        let inputs = [self.video_input(1, count)?, self.video_input(2, count)?];
        let (saturates, shifts) = (self.has("sat"), self.any_of(&["clamp", "wrap"]));
        let mut results = Vec::new();
        for (&a, &b) in inputs[0].iter().zip(&inputs[1]) {
            let emit = self.emit();
            let result = match comparison {
                Some(predicate) => Scalar { width: 64, ..emit.compare(predicate, &[a], &[b]) },
                None => emit.video_operation(name, a, b, shifts)?,
            };
            results.push(if saturates {
                let result = emit.saturate(result, true, element)?;
                emit.resize(result, 64, is_signed(element))
            } else {
                result
            });
        }
        let second = self.any_of(&["add", "min", "max"]);
        // Without a second operation, every element is replaced and none is taken from the third input.
        let third = if second.is_some() || count > 1 { Some(self.input(3, B32)?) } else { None };
        let emit = self.emit();
        let result = match second.zip(third) {
            Some((operation, third)) => {
                let name = if operation == "add" { "add" } else { &format!("s{operation}") };
                let third = emit.resize(third, 64, is_signed(result_type));
                results
                    .into_iter()
                    .try_fold(third, |total, each| emit.arithmetic(name, total, each))?
            }
            None => {
                let parts: Vec<_> =
                    results.into_iter().map(|it| emit.extract(it, 0, element.width)).collect();
                emit.pack(&parts)
            }
        };
        self.result(result)
    }

    /// Takes the input's type, and gives its elements. A word may have a selector, as in `a.b2`.
    fn video_input(&mut self, at: usize, count: u32) -> Translated<Vec<Scalar>> {
        let (ty, operand) = (self.integer_type()?, self.operand(at)?);
        let selected = if let Operand::Name(name) = operand { name.rsplit_once('.') } else { None };
        let fields = match selected.map(|(name, selector)| (name, selector.as_bytes())) {
            Some((name, &[unit @ (b'b' | b'h'), index @ b'0'..=b'3'])) if count == 1 => {
                let (word, width) = (self.value_of(name)?, if unit == b'b' { 8 } else { 16 });
                vec![self.emit().extract(word, u32::from(index - b'0') * width, width)]
            }
            _ => {
                let word = self.read(operand, B32)?;
                self.emit().regroup(&[word], 0, &vec![32 / count; count as usize])
            }
        };
        Ok(fields.into_iter().map(|field| self.emit().resize(field, 64, is_signed(ty))).collect())
    }
}

impl Emitter {
    fn video_operation(
        &mut self,
        name: &str,
        a: Scalar,
        b: Scalar,
        shifts: Option<&str>,
    ) -> Translated<Scalar> {
        match (name, shifts) {
            ("add" | "sub", None) => self.arithmetic(name, a, b),
            ("min" | "max", None) => self.arithmetic(&format!("s{name}"), a, b),
            ("absdiff", None) => {
                let difference = self.arithmetic("sub", a, b)?;
                self.arithmetic("abs", difference, difference)
            }
            ("avrg", None) => {
                let mean = formula!(|[a, b, ..], _| {
                    let sum = a.wrapping_add(b) as i64;
                    (sum.wrapping_add((sum >= 0).into()) >> 1) as u64
                });
                Ok(self.compute(mean.giving(64), &[a, b]))
            }
            ("shl" | "shr", Some(mode)) => {
                let (limit, bound) = if mode == "clamp" { ("umin", 32) } else { ("and", 31) };
                let amount = self.arithmetic(limit, b, Scalar::constant(bound, 64))?;
                self.arithmetic(if name == "shl" { "shl" } else { "ashr" }, a, amount)
            }
            _ => Err(Problem::Unknown),
        }
    }
}
