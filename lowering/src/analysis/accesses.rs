//! Everything that is done to one object whose address stays in sight.

use crate::ir::{Instruction, Opcode, Value};

/// How an instruction touches an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<'m> {
    /// A `load`.
    Load,
    /// A `store` of this value.
    Store(Value<'m>),
    /// A `memcpy` or `memmove` from this address into the object.
    CopyFrom(Value<'m>),
    /// A `memcpy` or `memmove` out of the object.
    CopyOut,
    /// A `memset`.
    Fill,
}

/// One access to an object.
#[derive(Clone, Copy, Debug)]
pub struct Access<'m> {
    /// The instruction.
    pub by: Instruction<'m>,
    /// What it does.
    pub effect: Effect<'m>,
    /// The first byte that it touches, if that is fixed.
    pub offset: Option<i64>,
    /// How many bytes it touches, if that is fixed.
    pub size: Option<u64>,
}

impl Access<'_> {
    /// Whether the access changes the object.
    pub fn writes(&self) -> bool {
        !matches!(self.effect, Effect::Load | Effect::CopyOut)
    }

    /// Whether the two may touch the same byte.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let span = |access: &Self| Some((i128::from(access.offset?), i128::from(access.size?)));
        match (span(self), span(other)) {
            (Some((a, a_len)), Some((b, b_len))) => a < b + b_len && b < a + a_len,
            _ => true,
        }
    }
}

/// All accesses through `object`, an `alloca` or a by-value parameter, and through casts and
/// offsets of it. `None` if the address goes anywhere else.
pub fn accesses(object: Value<'_>) -> Option<Vec<Access<'_>>> {
    let mut found = Vec::new();
    let mut pending = vec![(object, Some(0))];
    while let Some((pointer, offset)) = pending.pop() {
        for user in pointer.users() {
            let by = user.as_instruction()?;
            let mut record = |effect, size| found.push(Access { by, effect, offset, size });
            match by.opcode() {
                Opcode::AddrSpaceCast | Opcode::BitCast => pending.push((user, offset)),
                Opcode::GetElementPtr => {
                    let step = user.displacement()?.fixed();
                    pending.push((user, offset.zip(step).map(|(at, step)| step.wrapping_add(at))));
                }
                Opcode::Load => record(Effect::Load, Some(by.ty().store_size())),
                Opcode::Store if by.operand(0) != pointer => {
                    record(Effect::Store(by.operand(0)), Some(by.operand(0).ty().store_size()));
                }
                _ => match by.as_call()?.intrinsic_name()?.as_str() {
                    "lifetime.start" | "lifetime.end" => {}
                    "memset" => record(Effect::Fill, by.operand(2).as_unsigned()),
                    "memcpy" | "memmove" if by.operand(0) == pointer => {
                        record(Effect::CopyFrom(by.operand(1)), by.operand(2).as_unsigned());
                    }
                    "memcpy" | "memmove" => record(Effect::CopyOut, by.operand(2).as_unsigned()),
                    _ => return None,
                },
            }
        }
    }
    Some(found)
}

/// The accesses of an `alloca` that is only ever loaded and stored whole, as unoptimised code
/// treats a local variable. Such a slot behaves like a register.
pub fn whole_accesses(alloca: Instruction<'_>) -> Option<Vec<Access<'_>>> {
    let size = alloca
        .allocated_type()
        .filter(|_| alloca.operand(0).as_unsigned() == Some(1))?
        .store_size();
    let is_whole = |access: &Access<'_>| {
        matches!(access.effect, Effect::Load | Effect::Store(_))
            && access.offset == Some(0)
            && access.size == Some(size)
    };
    accesses(alloca.value()).filter(|all| all.iter().all(is_whole))
}
