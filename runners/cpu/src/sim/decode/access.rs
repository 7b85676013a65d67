//! Instructions that touch memory: stack slots, loads, stores, atomics, fences and block copies.

use lowering::analysis::{self, whole_accesses};
use lowering::ir::{
    AtomicOrdering, AtomicRMWBinOp, Instruction, Opcode, Space, SyncScope, Type, Value,
};

use super::decoder::Decoder;
use super::emitter::Scalar;
use super::float::{self, float_kind};
use super::instruction::unsupported_opcode;
use super::integer::IntegerOp;
use super::shape::{self, Decoded, Part, Unsupported};
use crate::arith::int::{self, ones};
use crate::check::Spaces;
use crate::sim::formula::{Spread, formula};
use crate::sim::program::{Access, Action, Atomic, AtomicEffect, Order, Reach};

/// A `memcpy` or `memset` of up to this many bytes becomes loads and stores.
const MAX_UNROLLED_BYTES: u64 = 128;

/// A pointer, and what is known of the memory behind it.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub pointer: Scalar,
    reach: Reach,
    offset: u64,
    alignment: u64,
    is_volatile: bool,
}

impl Location {
    pub(super) fn new(pointer: Scalar, reach: Reach, alignment: u64) -> Self {
        Self { pointer, reach, offset: 0, alignment: alignment.min(1 << 16), is_volatile: false }
    }

    pub(super) fn access(self, offset: u64, size: u32) -> Access {
        Access {
            reach: self.reach,
            is_volatile: self.is_volatile,
            size,
            alignment: 1 << (self.alignment | offset).trailing_zeros(),
            offset: self.offset.wrapping_add(offset),
            pointer_mask: ones(self.pointer.width),
        }
    }
}

/// Parts of a value that fill whole bytes together, and the accesses that cover those.
struct Run {
    parts: Vec<u32>,
    /// Offset and size.
    pieces: Vec<(u64, u32)>,
}

impl Run {
    fn all(parts: &[Part]) -> Vec<Self> {
        let shares_a_byte = |low: &Part, high: &Part| {
            !high.bit_offset.is_multiple_of(8) && low.bit_offset < high.bit_offset
        };
        let run = |parts: &[Part]| {
            let bytes = parts.iter().map(|part| u64::from(part.width)).sum::<u64>().div_ceil(8);
            Self {
                parts: parts.iter().map(|part| part.width).collect(),
                pieces: pieces(parts[0].bit_offset / 8, bytes, 8),
            }
        };
        parts.chunk_by(shares_a_byte).map(run).collect()
    }
}

/// Covers `len` bytes with powers of two of at most `largest`.
pub(super) fn pieces(start: u64, len: u64, largest: u64) -> Vec<(u64, u32)> {
    let piece = |offset: u64| {
        (offset < start + len).then(|| (offset, 1 << (start + len - offset).min(largest).ilog2()))
    };
    std::iter::successors(piece(start), |&(offset, size)| piece(offset + u64::from(size))).collect()
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn location(&mut self, pointer: Value<'m>, alignment: u64) -> Decoded<Location> {
        let fixed = pointer.displacement().and_then(|displacement| displacement.fixed());
        let base = if fixed.is_some() { pointer.operand(0) } else { pointer };
        let location = Location::new(self.scalar(base)?, self.reach(pointer.ty())?, alignment);
        Ok(Location { offset: fixed.unwrap_or(0) as u64, ..location })
    }

    /// The accesses of an `alloca` that can be kept in rows.
    pub(super) fn variable_accesses(alloca: Instruction<'m>) -> Option<Vec<analysis::Access<'m>>> {
        let widths = shape::widths(alloca.allocated_type()?).ok()?;
        let fits = |access: &analysis::Access<'m>| {
            let moved = if access.writes() { access.by.operand(0) } else { access.by.value() };
            access.by.atomicity().is_none()
                && shape::widths(moved.ty()).is_ok_and(|moved| moved == widths)
        };
        whole_accesses(alloca).filter(|all| all.iter().all(fits))
    }

    pub(super) fn alloca(&mut self, alloca: Instruction<'m>) -> Decoded<Vec<Scalar>> {
        let count = self.scalar(alloca.operand(0))?;
        let element = Scalar::constant(alloca.allocated_type().map_or(0, Type::size), 64);
        let bytes = self.emit.compute(
            formula!(|[count, element, ..], _| count.saturating_mul(element)).giving(64),
            &[count, element],
        );
        Ok(vec![self.allocate(alloca.value(), bytes)?])
    }

    /// A new stack slot, as the pointer `owner`.
    pub(super) fn allocate(&mut self, owner: Value<'m>, bytes: Scalar) -> Decoded<Scalar> {
        let reach = self.reach(owner.ty())?;
        let offset = self.emit.produce(
            Action::Allocate { is_dynamic: bytes.known().is_none() },
            &[bytes],
            owner.ty().bits() as u32,
        );
        self.emit.name_slot(&slot_name(owner));
        Ok(if reach == Reach::Stack { offset } else { self.flatten(offset, Reach::Stack) })
    }

    pub(super) fn memory_instruction(
        &mut self,
        instruction: Instruction<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let order = instruction.atomicity().map(|(ordering, scope)| {
            let tagged = instruction.tagged_spaces();
            let orders = |space| tagged.is_empty() || tagged.contains(&space);
            let spaces = Spaces { lds: orders(Space::LDS), global: orders(Space::GLOBAL) };
            Order { spaces, ..order(ordering, scope) }
        });
        let Some(address) = instruction.address_operand() else {
            self.emit.effect(
                Action::Fence(order.ok_or_else(|| unsupported_opcode(instruction.opcode()))?),
                &[],
            );
            return Ok(Vec::new());
        };
        let is_store = instruction.opcode() == Opcode::Store;
        let ty = if is_store { instruction.operand(0).ty() } else { instruction.ty() };
        let stored = if is_store { self.value(instruction.operand(0))? } else { Vec::new() };
        if let Some(rows) = self.variable_rows.get(&instruction).cloned() {
            rows.iter().zip(&stored).for_each(|(&row, &part)| self.emit.assign(row, part));
            let loaded = rows.into_iter().zip(shape::widths(instruction.ty())?);
            return Ok(loaded
                .map(|(row, width)| self.emit.snapshot(Scalar::row(row, width)))
                .collect());
        }
        if is_store {
            self.mark_padding(instruction.operand(address))?;
        }
        let location = self.location(instruction.operand(address), instruction.alignment())?;
        let location = Location { is_volatile: instruction.is_volatile(), ..location };
        match order {
            Some(order) => self.atomic(instruction, location, order),
            None if is_store => self.store(location, ty, &stored).map(|()| Vec::new()),
            None => self.load(ty, |this, offset, size| {
                this.emit.produce(
                    Action::Load(location.access(offset, size)),
                    &[location.pointer],
                    8 * size,
                )
            }),
        }
    }

    /// A value of that type, from what `read` gives for each offset and size.
    pub(super) fn load(
        &mut self,
        ty: Type<'m>,
        read: impl Fn(&mut Self, u64, u32) -> Scalar,
    ) -> Decoded<Vec<Scalar>> {
        let mut value = Vec::new();
        for run in Run::all(&shape::parts(ty)?) {
            let pieces: Vec<_> =
                run.pieces.iter().map(|&(offset, size)| read(self, offset, size)).collect();
            value.extend(self.emit.regroup(&pieces, 0, &run.parts));
        }
        Ok(value)
    }

    fn store(&mut self, location: Location, ty: Type<'m>, value: &[Scalar]) -> Decoded<()> {
        for (offset, piece) in self.pieces_of(ty, value)? {
            self.emit.effect(
                Action::Store(location.access(offset, piece.width / 8)),
                &[location.pointer, piece],
            );
        }
        Ok(())
    }

    /// A value as it lies in memory: whole bytes, each piece with its offset.
    pub(super) fn pieces_of(
        &mut self,
        ty: Type<'m>,
        mut value: &[Scalar],
    ) -> Decoded<Vec<(u64, Scalar)>> {
        let mut all = Vec::new();
        for run in Run::all(&shape::parts(ty)?) {
            let widths: Vec<_> = run.pieces.iter().map(|&(_, size)| 8 * size).collect();
            let parts = value.split_off(..run.parts.len()).unwrap_or_default();
            all.extend(
                run.pieces
                    .iter()
                    .map(|&(offset, _)| offset)
                    .zip(self.emit.regroup(parts, 0, &widths)),
            );
        }
        Ok(all)
    }

    fn atomic(
        &mut self,
        instruction: Instruction<'m>,
        location: Location,
        order: Order,
    ) -> Decoded<Vec<Scalar>> {
        let operand = |at| instruction.operand(at);
        let (effect, ty, operands) = match (instruction.opcode(), instruction.atomic_operation()) {
            (_, Some(operation)) => (
                update(operation, shape::elements(instruction.ty()).0)?,
                instruction.ty(),
                vec![operand(1)],
            ),
            (Opcode::Load, _) => (AtomicEffect::Load, instruction.ty(), Vec::new()),
            (Opcode::Store, _) => (AtomicEffect::Store, operand(0).ty(), vec![operand(0)]),
            _ => (AtomicEffect::CompareExchange, operand(1).ty(), vec![operand(2), operand(1)]),
        };
        let (element, count) = shape::elements(ty);
        let size = element.store_size();
        if !size.is_power_of_two() || size > 8 || element.bits() != 8 * size {
            return Err(Unsupported(format!("an atomic access of `{ty}`")));
        }
        let mut offsets = (0..).step_by(size as usize);
        self.elementwise(&operands, count, |this, inputs| {
            let old = this.atomic_access(
                location,
                offsets.next().unwrap_or(0),
                8 * size as u32,
                Atomic { effect, order },
                &inputs.concat(),
            );
            Ok(match effect {
                AtomicEffect::Store => Vec::new(),
                AtomicEffect::CompareExchange => {
                    vec![old, this.emit.equality(old, inputs[1][0], true)]
                }
                _ => vec![old],
            })
        })
    }

    pub(super) fn atomic_access(
        &mut self,
        location: Location,
        offset: u64,
        width: u32,
        atomic: Atomic,
        operands: &[Scalar],
    ) -> Scalar {
        let action = Action::Atomic(location.access(offset, width / 8), Box::new(atomic));
        self.emit.produce(action, &[&[location.pointer], operands].concat(), width)
    }

    /// Copies as `memmove` does.
    pub(super) fn copy_bytes(&mut self, to: Location, from: Location, bytes: Scalar) {
        let unit = to.alignment.min(from.alignment).min(8);
        let Some(len) = bytes.known().filter(|&len| len <= MAX_UNROLLED_BYTES) else {
            let action = Action::Transfer {
                to: to.access(0, unit as u32),
                from: Some(Box::new(from.access(0, unit as u32))),
            };
            return self.emit.effect(action, &[to.pointer, from.pointer, bytes]);
        };
        let pieces = pieces(0, len, unit.max(4));
        let loaded: Vec<_> = pieces
            .iter()
            .map(|&(offset, size)| {
                self.emit.produce(
                    Action::Load(from.access(offset, size)),
                    &[from.pointer],
                    8 * size,
                )
            })
            .collect();
        for ((offset, size), piece) in pieces.into_iter().zip(loaded) {
            self.emit.effect(Action::Store(to.access(offset, size)), &[to.pointer, piece]);
        }
    }

    pub(super) fn fill_bytes(&mut self, to: Location, byte: Scalar, bytes: Scalar) {
        let repeat =
            formula!(|[byte, ..], _| byte * (u64::MAX / 0xff)).giving(64).spreading(Spread::Moved);
        let (pattern, unit) = (self.emit.compute(repeat, &[byte]), to.alignment.min(8));
        let Some(len) = bytes.known().filter(|&len| len <= MAX_UNROLLED_BYTES) else {
            return self.emit.effect(
                Action::Transfer { to: to.access(0, unit as u32), from: None },
                &[to.pointer, pattern, bytes],
            );
        };
        for (offset, size) in pieces(0, len, unit.max(4)) {
            self.emit.effect(Action::Store(to.access(offset, size)), &[to.pointer, pattern]);
        }
    }
}

/// What messages call the local variable or the by-value parameter `owner`.
pub(super) fn slot_name(owner: Value<'_>) -> String {
    let function = owner
        .as_instruction()
        .map(Instruction::function)
        .or(owner.as_parameter().map(|(function, _)| function));
    let function = function.map(|function| function.display_name()).unwrap_or_default();
    match owner.name().trim_end_matches(".addr").trim_end_matches(".i") {
        "" => format!("a local variable of `{function}`"),
        name => format!("the local variable `{name}` of `{function}`"),
    }
}

fn order(ordering: AtomicOrdering, scope: SyncScope) -> Order {
    use AtomicOrdering::*;
    let both = matches!(ordering, AcquireRelease | SequentiallyConsistent);
    Order::new(both || ordering == Acquire, both || ordering == Release, scope)
}

fn update(operation: AtomicRMWBinOp, ty: Type<'_>) -> Decoded<AtomicEffect> {
    use AtomicRMWBinOp::*;
    let width = ty.bits() as u32;
    let integer = |name| IntegerOp::named(name).map(|op| op.narrow(width));
    let float = |name| float::operation(name, float_kind(ty).ok()?);
    let computation = match operation {
        Xchg => return Ok(AtomicEffect::Exchange),
        Add => integer("add"),
        Sub => integer("sub"),
        And => integer("and"),
        Nand => integer("nand"),
        Or => integer("or"),
        Xor => integer("xor"),
        Max => integer("smax"),
        Min => integer("smin"),
        UMax => integer("umax"),
        UMin => integer("umin"),
        USubSat => integer("usub.sat"),
        FAdd => float("fadd"),
        FSub => float("fsub"),
        FMax => float("maxnum"),
        FMin => float("minnum"),
        FMaximum => float("maximum"),
        FMinimum => float("minimum"),
        UIncWrap => {
            Some(formula!(|[old, limit, ..], _| int::increment_wrapping(old, limit)).giving(width))
        }
        UDecWrap => {
            Some(formula!(|[old, limit, ..], _| int::decrement_wrapping(old, limit)).giving(width))
        }
        USubCond => {
            Some(formula!(|[old, less, ..], _| old.checked_sub(less).unwrap_or(old)).giving(width))
        }
    };
    computation
        .map(AtomicEffect::Update)
        .ok_or_else(|| Unsupported(format!("`atomicrmw {operation:?}` on `{ty}`")))
}
