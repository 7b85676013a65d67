//! The addresses that are told apart, the things that hold them, and the addresses in constants.

use crate::ir::{Function, Instruction, Opcode, Type, TypeKind, Value, ValueKind, Variable};

/// The bytes in a function's address, and in every pointer that is followed.
pub(super) const WORD: u64 = 8;

/// What a word can be. An offset of `None` is any offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Target<'m> {
    Function(Function<'m>),
    /// An address in an `alloca`.
    Stack(Instruction<'m>, Option<i64>),
    /// An address in a variable whose contents never change.
    Table(Variable<'m>, Option<i64>),
    /// Any word that such a variable holds.
    AnyEntry(Variable<'m>),
    /// Null, or another number that was fixed before any address was.
    Number,
    Unknown,
}

/// Something that has a set of [`Target`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cell<'m> {
    /// All the words of a value. For a `memcpy`, all that it copies.
    Value(Value<'m>),
    Return(Function<'m>),
    /// What indirect calls pass at a position: the number of their list of parameters, and the position.
    Argument(usize, usize),
    /// The word at this position of a stack object.
    Word(Instruction<'m>, u64),
    /// What is written to a stack object at an unknown offset. Every read sees it.
    AnyWord(Instruction<'m>),
    /// All that is written to a stack object. A read at an unknown offset sees it.
    AllWords(Instruction<'m>),
    /// All that is not followed. It holds only `Unknown`, and a stack object that gets here is lost.
    Outside,
}

impl<'m> Cell<'m> {
    /// The cell of a value. Only pointers, and values that are made of whole words, have their own.
    pub(super) fn of(value: Value<'m>) -> Self {
        let is_followed = value.space().is_some() || is_words(value.ty());
        if is_followed { Self::Value(value) } else { Self::Outside }
    }
}

impl Target<'_> {
    /// This address, moved by `step` bytes.
    pub(super) fn moved(self, step: Option<i64>) -> Self {
        let add = |offset: Option<i64>| offset?.checked_add(step?);
        match self {
            _ if step == Some(0) => self,
            Self::Stack(object, offset) => Self::Stack(object, add(offset)),
            Self::Table(table, offset) => Self::Table(table, add(offset)),
            _ => Self::Unknown,
        }
    }
}

pub(super) fn is_words(ty: Type<'_>) -> bool {
    match ty.kind() {
        TypeKind::Int(_) | TypeKind::Pointer(_) => ty.bits() == 8 * WORD,
        TypeKind::Vector(element, _) | TypeKind::Array(element, _) => is_words(element),
        TypeKind::Struct(fields) => fields.into_iter().all(is_words),
        _ => false,
    }
}

/// What the aligned words of a constant can be.
pub(super) fn constant_targets(constant: Value<'_>) -> Vec<Target<'_>> {
    let inner = || constant_targets(constant.operand(0));
    let one = match (constant.kind(), constant.operation()) {
        (ValueKind::Number | ValueKind::Data | ValueKind::Zero | ValueKind::Undefined, _) => {
            Target::Number
        }
        (ValueKind::Aggregate, _) => {
            return constant.operands().flat_map(constant_targets).collect();
        }
        _ if !is_words(constant.ty()) => Target::Unknown,
        (ValueKind::Alias, _) if constant.as_symbol().is_some_and(|it| it.is_definitive()) => {
            return inner();
        }
        (_, Some(Opcode::AddrSpaceCast | Opcode::PtrToInt | Opcode::IntToPtr)) => return inner(),
        (_, Some(Opcode::GetElementPtr)) => {
            let step = constant.displacement().and_then(|step| step.fixed());
            return inner().into_iter().map(|target| target.moved(step)).collect();
        }
        _ => {
            let is_table = |table: &Variable<'_>| {
                table.fixed_contents().is_some() && table.alignment() >= WORD
            };
            let table = constant.as_variable().filter(is_table);
            let table = table.map(|table| Target::Table(table, Some(0)));
            constant.as_function().map(Target::Function).or(table).unwrap_or(Target::Unknown)
        }
    };
    vec![one]
}

/// What any word of a table can be.
pub(super) fn table_entries(table: Variable<'_>) -> Vec<Target<'_>> {
    table.fixed_contents().map_or(vec![Target::Unknown], constant_targets)
}

/// What the aligned word at `offset` of a table can be.
pub(super) fn table_entry(table: Variable<'_>, mut offset: u64) -> Vec<Target<'_>> {
    let Some(mut part) = table.fixed_contents() else { return vec![Target::Unknown] };
    while part.kind() == ValueKind::Aggregate {
        let member = part
            .ty()
            .member_at(offset)
            .filter(|&(_, ty, start)| offset.saturating_add(WORD) <= start + ty.size());
        // A word that is made of several members can be anything that they can.
        let Some((position, _, start)) = member else { break };
        (part, offset) = (part.operand(position), offset - start);
    }
    constant_targets(part)
}
