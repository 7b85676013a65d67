//! One instruction: its modifiers, and which handler it goes to.

use lowering::ptx::{Instruction, Kind, Operand, Type};

use super::statements::{Problem, Translated, Translator};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::program::Action;

pub(super) const PREDICATE: Type = Type::new(Kind::Predicate, 1);
pub(super) const B32: Type = Type::new(Kind::Bits, 32);
pub(super) const B64: Type = Type::new(Kind::Bits, 64);

/// A predicate, and the value for which an instruction runs.
pub(super) type Guard = (Scalar, bool);

pub(super) struct Step<'s, 'a> {
    pub translator: &'s mut Translator<'a>,
    instruction: &'s Instruction,
    pub mnemonic: &'s str,
    /// The modifiers that have not been taken yet.
    words: Vec<&'s str>,
    /// How many of the operands have been asked for.
    used_operands: usize,
    /// Registers and their new values. They are assigned last, since one may also be an input.
    pub writes: Vec<(Scalar, Scalar)>,
}

impl<'s, 'a> Step<'s, 'a> {
    pub(super) fn new(translator: &'s mut Translator<'a>, instruction: &'s Instruction) -> Self {
        let mut words = instruction.opcode.split('.');
        let (mnemonic, words) = (words.next().unwrap_or_default(), words.collect());
        Self { translator, instruction, mnemonic, words, used_operands: 0, writes: Vec::new() }
    }

    pub(super) fn emit(&mut self) -> &mut Emitter {
        self.translator.emit
    }

    pub(super) fn guard(mut self) -> Translated<Option<Guard>> {
        Ok(match &self.instruction.guard {
            Some(Operand::Not(name)) => {
                Some((self.read(&Operand::Name(name.clone()), PREDICATE)?, false))
            }
            Some(operand) => Some((self.read(operand, PREDICATE)?, true)),
            None => None,
        })
    }

    /// Says whether it could honour the guard. If not, what it has emitted is of no use.
    pub(super) fn translate(mut self, guard: Option<Guard>) -> Translated<bool> {
        let first = self.emit().drafts.len();
        if self.mnemonic == "bra" {
            self.branch(guard)?;
        } else {
            self.dispatch()?;
        }
        if !self.words.is_empty() || self.used_operands < self.instruction.operands.len() {
            return Err(Problem::Unknown);
        }
        let (emit, mut writes) = (&mut *self.translator.emit, self.writes);
        if let Some((condition, wanted)) = guard.filter(|_| self.mnemonic != "bra") {
            if !emit.drafts[first..].iter().all(|it| matches!(it.op.action, Action::Compute(_))) {
                return Ok(false);
            }
            for (old, new) in &mut writes {
                let (yes, no) = if wanted { (*new, *old) } else { (*old, *new) };
                *new = emit.select(condition, Scalar { width: old.width, ..yes }, no);
            }
        }
        for at in 0..writes.len() {
            let value = writes[at].1;
            if writes[..at].iter().any(|(register, _)| register.source == value.source) {
                writes[at].1 = emit.snapshot(value);
            }
        }
        writes.into_iter().for_each(|(register, value)| self.translator.assign(register, value));
        Ok(true)
    }

    fn dispatch(&mut self) -> Translated<()> {
        let is_float = self.words.last().and_then(|word| Type::named(word)).is_some_and(is_float)
            || self.words.iter().any(|word| matches!(*word, "f32" | "f64"));
        match self.mnemonic {
            "mov" => self.mov(),
            "ld" | "ldu" => self.load(),
            "st" => self.store(),
            "cvta" => self.convert_address(),
            "isspacep" => self.test_space(),
            "cvt" => self.convert(),
            "set" | "setp" => self.compare(),
            "selp" | "slct" => self.choose(),
            "testp" => self.test_class(),
            "add" | "sub" | "mul" | "mad" | "div" | "abs" | "neg" | "min" | "max" if is_float => {
                self.float()
            }
            "fma" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh"
            | "copysign" => self.float(),
            "add" | "sub" | "addc" | "subc" => self.add_or_subtract(),
            "mul" | "mad" | "madc" | "mul24" | "mad24" => self.multiply(),
            "div" | "rem" | "abs" | "neg" | "min" | "max" | "sad" => self.integer(),
            "dp2a" | "dp4a" => self.dot_product(),
            "and" | "or" | "xor" | "not" | "cnot" | "shl" | "shr" | "popc" | "clz" | "brev" => {
                self.logic()
            }
            "bfe" | "bfi" | "bfind" | "fns" | "bmsk" | "szext" => self.bit_field(),
            "lop3" => self.truth_table(),
            "shf" => self.funnel_shift(),
            "prmt" => self.permute(),
            "atom" | "red" => self.atomic(),
            "fence" | "membar" => self.fence(),
            "bar" | "barrier" => self.barrier(),
            "mbarrier" => self.mbarrier(),
            "cp" => self.copy(),
            "shfl" => self.shuffle(),
            "vote" | "activemask" => self.vote(),
            "match" | "redux" | "elect" => self.over_members(),
            "mma" | "wmma" | "ldmatrix" | "stmatrix" | "movmatrix" => self.matrix(),
            "wgmma" => self.warpgroup(),
            "call" => self.call(),
            "ret" | "exit" | "trap" | "brkpt" => self.leave(),
            "brx" => self.branch_by_index(),
            "alloca" | "stacksave" | "stackrestore" => self.stack(),
            // A cache policy is opaque, and nothing here reads one.
            "createpolicy" => {
                self.ignore_rest();
                self.result(Scalar::constant(0, 64))
            }
            // Hints. A launch starts only when the last has ended, so there is no grid to wait for.
            "nanosleep" | "prefetch" | "prefetchu" | "applypriority" | "pmevent" | "setmaxnreg"
            | "griddepcontrol" => {
                self.ignore_rest();
                Ok(())
            }
            _ => self.video(),
        }
    }

    pub(super) fn ignore_rest(&mut self) {
        self.words.clear();
        self.used_operands = self.instruction.operands.len();
    }

    /// Takes the first modifier that `meaning` knows.
    pub(super) fn take<T>(&mut self, meaning: impl Fn(&'s str) -> Option<T>) -> Option<T> {
        let (at, meant) =
            self.words.iter().enumerate().find_map(|(at, word)| Some((at, meaning(word)?)))?;
        self.words.remove(at);
        Some(meant)
    }

    /// Takes a modifier, if it is there.
    pub(super) fn has(&mut self, wanted: &str) -> bool {
        self.any_of(&[wanted]).is_some()
    }

    pub(super) fn is_modified_by(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub(super) fn any_of(&mut self, choices: &[&str]) -> Option<&'s str> {
        self.take(|word| choices.contains(&word).then_some(word))
    }

    /// Takes one of these modifiers, which is needed.
    pub(super) fn one_of(&mut self, choices: &[&str]) -> Translated<&'s str> {
        self.any_of(choices).ok_or(Problem::Unknown)
    }

    /// Takes the next type, of at most 64 bits.
    pub(super) fn ty(&mut self) -> Translated<Type> {
        self.take(Type::named).filter(|ty| ty.width <= 64).ok_or(Problem::Unknown)
    }

    /// Takes the next type, which holds one integer or mere bits.
    pub(super) fn integer_type(&mut self) -> Translated<Type> {
        Some(self.ty()?).filter(|&ty| ty.count == 1 && !is_float(ty)).ok_or(Problem::Unknown)
    }

    pub(super) fn operand_count(&self) -> usize {
        self.instruction.operands.len()
    }

    pub(super) fn operand(&mut self, at: usize) -> Translated<&'s Operand> {
        self.used_operands = self.used_operands.max(at + 1);
        self.instruction.operands.get(at).ok_or(Problem::Unknown)
    }
}

pub(super) fn is_float(ty: Type) -> bool {
    matches!(ty.kind, Kind::Float | Kind::BFloat)
}

pub(super) fn is_signed(ty: Type) -> bool {
    ty.kind == Kind::Signed
}
