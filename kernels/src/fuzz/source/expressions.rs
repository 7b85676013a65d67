//! Places, pointers, conditions and values.

use itertools::Itertools;

use super::helpers;
use super::writer::Writer;
use crate::fuzz::syntax::{
    Condition, Disguise, Index, Place, Pointer, Register, SETTINGS, Shape, Storage, Value,
    Variable, VariableId,
};

/// Enough to put the next variable past 32 KiB, and few enough for all to fit NVIDIA's 48 KiB.
pub(super) const SPARSE_ELEMENTS: u32 = 8200;

impl Writer<'_> {
    pub(super) fn place(&mut self, place: &Place) -> String {
        match place {
            Place::Element(variable, index) => self.element(*variable, *index),
            Place::Pointee(pointer, index) => {
                format!("{}[{}]", self.pointer(pointer), self.index(*index))
            }
        }
    }

    /// The variable's name. Having been named, it will be declared.
    pub(super) fn mention(&mut self, id: VariableId) -> String {
        self.users.entry(id).or_default().insert(self.function);
        format!("v{id}")
    }

    pub(super) fn element(&mut self, id: VariableId, index: Index) -> String {
        let (Variable { storage, shape, .. }, at) = (self.module.variables[id], self.index(index));
        let copy = if storage == Storage::Global { "[blockIdx.x]" } else { "" };
        let subscripts = match shape {
            Shape::Scalar => String::new(),
            Shape::Flat(_) => format!("[{at}]"),
            Shape::Rows(len) => format!("[{at} / {len}][{at} % {len}]"),
            Shape::Records => format!("[{at}].value"),
            Shape::Sparse => {
                format!("[{at} * {}]", (SPARSE_ELEMENTS - 1) / (self.module.threads() - 1))
            }
        };
        format!("{}{copy}{subscripts}", self.mention(id))
    }

    fn index(&self, index: Index) -> String {
        let threads = self.module.threads();
        match index {
            Index::Fixed(at) => at.to_string(),
            Index::OWN => "t".to_owned(),
            Index::Rotated(by) => format!("(t + {by}) % {threads}"),
            Index::Reversed => format!("({} - t)", threads - 1),
            Index::OwnInDisguise => "(t + blockIdx.y)".to_owned(),
        }
    }

    pub(super) fn register(&self, register: Register) -> &'static str {
        match register {
            Register::P if self.module.functions[self.function].is_by_value => "in.p",
            Register::P => "p",
            Register::Q => "q",
        }
    }

    pub(super) fn pointer(&mut self, pointer: &Pointer) -> String {
        match pointer {
            Pointer::Null => "((unsigned*)nullptr)".to_owned(),
            Pointer::Register(register) => self.register(*register).to_owned(),
            Pointer::Address(variable, index) => format!("(&{})", self.element(*variable, *index)),
            Pointer::Loaded(variable, index) => self.element(*variable, *index),
            Pointer::Private => "(&own)".to_owned(),
            Pointer::Buffer => "(in.data + id)".to_owned(),
            Pointer::BufferAsInteger => "((unsigned*)in.address + id)".to_owned(),
            Pointer::Select(condition, choices) => {
                let [a, b] = choices.each_ref().map(|choice| self.pointer(choice));
                format!("({} ? {b} : {a})", self.condition(condition))
            }
            Pointer::Disguised(disguise, inner) => {
                let inner = self.pointer(inner);
                self.disguised(*disguise, &inner)
            }
        }
    }

    fn disguised(&mut self, disguise: Disguise, p: &str) -> String {
        let (needs, text): (&[&str], _) = match disguise {
            Disguise::Returned => (&[helpers::RETURNED], format!("returned({p})")),
            Disguise::Referenced => (&[helpers::REFERENCED], format!("(&referenced(*{p}))")),
            Disguise::Integer => (&[], format!("((unsigned*)(size_t){p})")),
            Disguise::Tagged => (&[helpers::UNTAGGED], format!("untagged((size_t){p} | 1)")),
            Disguise::Masked => (
                &[helpers::ALIGN_DOWN],
                format!("((unsigned*)__builtin_align_down((char*){p} + 3, 4))"),
            ),
            Disguise::Biased => (&[helpers::UNBIASED], format!("unbiased(MOVED({p}, -BIAS))")),
            Disguise::CopiedByBytes => {
                (&[helpers::COPIED_BY_BYTES], format!("copied_by_bytes({p})"))
            }
            Disguise::AssumedAligned => {
                (&[], format!("((unsigned*)__builtin_assume_aligned({p}, 4))"))
            }
            Disguise::Assembly => {
                (&[helpers::THROUGH_ASSEMBLY, helpers::HIDDEN], format!("hidden({p})"))
            }
        };
        needs.iter().for_each(|helper| self.require(helper));
        text
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> String {
        match condition {
            Condition::Odd(value) => format!("({} & 1)", self.value(*value)),
            Condition::Above(value, bound) => format!("({} > {bound})", self.value(*value)),
            Condition::Equals(value, number) => format!("({} == {number})", self.value(*value)),
            Condition::Differ(pair) => {
                format!("({} != {})", self.pointer(&pair[0]), self.pointer(&pair[1]))
            }
        }
    }

    pub(super) fn value(&mut self, value: Value) -> String {
        match value {
            Value::Constant(number) => format!("{number}u"),
            Value::N => "n".to_owned(),
            Value::NMinusOne => "(n - 1)".to_owned(),
            Value::Round if self.loops == 0 => "0u".to_owned(),
            Value::Round => format!("r{}", self.loops),
            Value::RoundPlusN => format!("({} + n)", self.value(Value::Round)),
            Value::Block => "blockIdx.x".to_owned(),
            Value::Thread => "t".to_owned(),
            Value::Wave => "(t / 32)".to_owned(),
            Value::Data => "(sum >> 4 & 3)".to_owned(),
            Value::BlockSetting => self.setting("blockIdx.x"),
            Value::ThreadSetting => self.setting("t & 1"),
        }
    }

    fn setting(&mut self, index: &str) -> String {
        self.require(&format!(
            "__device__ unsigned settings[] = {{{}}};",
            SETTINGS.iter().join(", ")
        ));
        format!("settings[{index}]")
    }
}
