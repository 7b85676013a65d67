//! The registers that each instruction reads and writes, for the checks of waits and of taints.

use super::instruction::{
    Access, Address, Condition, Destination, Effect, Element, Exit, Hardware, LaneOp, MatrixOp,
    MatrixSource, Operands, Place, Register, Rest, ScalarLoad, ScalarOp, Selectors, StateOp, Step,
    Transfer, VectorOp,
};
use super::wave::{Sgpr, Uniform, Vgpr, Wave, named};

/// A register of either kind. The vector registers follow the scalar ones.
pub(super) type Slot = u16;

pub(super) const FIRST_VECTOR: Slot = 256;

/// A set that holds some registers, and perhaps others. If two do not meet, nor do their registers.
pub(super) type Filter = u128;

/// The bit that stands for a register in a [`Filter`].
#[inline]
pub(super) fn filter_bit(slot: Slot) -> usize {
    match slot.checked_sub(FIRST_VECTOR) {
        Some(vector) => 40 + usize::from(vector) % 88,
        None => usize::from(slot) % 40,
    }
}

/// Some bits of each of several neighbouring registers.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub first: Slot,
    pub count: u16,
    pub bits: u32,
}

impl Span {
    pub(super) fn scalar(first: Sgpr, count: usize) -> Self {
        Self { first: first.into(), count: count as u16, bits: u32::MAX }
    }

    pub(super) fn vector(first: Vgpr, count: usize) -> Self {
        Self { first: FIRST_VECTOR + first, count: count as u16, bits: u32::MAX }
    }

    /// What a load of `element` writes, which is also what a store of it reads.
    pub(super) fn element(first: Vgpr, element: Element) -> Self {
        Self::vector(first, element.words()).only(element.field.mask())
    }

    fn only(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub(super) fn is_scalar(self) -> bool {
        self.first < FIRST_VECTOR
    }

    /// The lanes of `mask`, or for scalar registers, the one lane that they have.
    #[inline]
    pub(super) fn lanes_of(self, mask: u64) -> u64 {
        if self.is_scalar() { 1 } else { mask }
    }

    pub(super) fn slots(self) -> std::ops::Range<Slot> {
        self.first..self.first + self.count
    }

    #[inline]
    pub(super) fn filter(self) -> Filter {
        self.slots().fold(0, |all, slot| all | 1 << filter_bit(slot))
    }

    /// The first register of which both have a bit.
    #[inline]
    pub(super) fn overlap(self, other: Self) -> Option<Slot> {
        let first = self.first.max(other.first);
        let is_in_both = first < self.slots().end.min(other.slots().end);
        (is_in_both && self.bits & other.bits != 0).then_some(first)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Read,
    /// It is read, and decides which memory or which register is meant.
    Address,
    Write,
}

/// The lanes in which vector registers are used.
#[derive(Clone, Copy)]
pub(super) enum Lanes {
    Active,
    All,
    Numbered(Uniform),
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub registers: Span,
    pub role: Role,
    lanes: Lanes,
}

impl Use {
    #[inline]
    pub(super) fn lanes(&self, wave: &Wave) -> u64 {
        self.registers.lanes_of(match self.lanes {
            Lanes::Active => wave.exec(),
            Lanes::All => wave.all_lanes,
            Lanes::Numbered(lane) => 1 << (wave.read(lane) as u32 % wave.all_lanes.count_ones()),
        })
    }
}

/// The uses of one instruction.
pub(super) struct Uses {
    pub list: Vec<Use>,
    /// The scalar registers that a mask of lanes takes.
    mask_words: usize,
}

fn low_bits(count: u32) -> u32 {
    u32::MAX >> (32 - count.min(32))
}

impl Uses {
    pub(super) fn new(wave_size: u32) -> Self {
        Self { list: Vec::new(), mask_words: wave_size as usize / 32 }
    }

    pub(super) fn filter(&self) -> Filter {
        self.list.iter().fold(0, |all, each| all | each.registers.filter())
    }

    fn add_in(&mut self, lanes: Lanes, role: Role, registers: Span) {
        if registers.first != Slot::from(named::DISCARD) {
            self.list.push(Use { registers, role, lanes });
        }
    }

    fn add(&mut self, role: Role, registers: Span) {
        self.add_in(Lanes::Active, role, registers);
    }

    fn uniform(&mut self, role: Role, operand: Uniform, words: usize) {
        if let Uniform::Register(register) = operand {
            self.add(role, Span::scalar(register, words));
        }
    }

    fn scalar(&mut self, operation: &ScalarOp) {
        let words = 1 + usize::from(operation.wide);
        for (&source, of) in operation.sources.iter().zip(operation.formula.sources()) {
            self.uniform(Role::Read, source, of.words());
        }
        self.add(Role::Write, Span::scalar(operation.destination, words));
        if operation.effect != Effect::None {
            self.add(Role::Write, Span::scalar(named::SCC, 1));
        }
        if matches!(operation.effect, Effect::SaveExec | Effect::WriteExec) {
            self.add(Role::Write, Span::scalar(named::EXEC, words));
        }
    }

    fn vector(&mut self, operation: &VectorOp, operands: &Operands) {
        let shuffled = operation.shuffle.as_ref().map(|shuffle| shuffle.source);
        for (at, source) in operands.sources.iter().flatten().enumerate() {
            let (field, words) = (source.adjustment.field, source.of.words());
            let bits = low_bits(source.of.bits) << field.offset & field.mask();
            let lanes = if shuffled == Some(at) { Lanes::All } else { Lanes::Active };
            match source.place {
                Place::Vector(first) => {
                    self.add_in(lanes, Role::Read, Span::vector(first, words).only(bits));
                }
                Place::Uniform(operand) => self.uniform(Role::Read, operand, words),
                Place::Flag(mask) => self.uniform(Role::Read, mask, self.mask_words),
                Place::LowerLanes { .. } => {}
            }
        }
        if let Some(Destination { register, holds, field, rest }) = operands.destination {
            let bits = if rest == Rest::Kept { field.mask() } else { u32::MAX };
            let registers = match register {
                Register::Vector(first) => Span::vector(first, holds.words()).only(bits),
                Register::Scalar(register) => Span::scalar(register, 1),
            };
            self.add(Role::Write, registers);
        }
        for mask in operation.flags.into_iter().chain(operation.narrows_exec.then_some(named::EXEC))
        {
            self.add(Role::Write, Span::scalar(mask, self.mask_words));
        }
    }

    fn across_lanes(&mut self, operation: &LaneOp) {
        let one = |register| Span::vector(register, 1);
        match *operation {
            LaneOp::Read { destination, source, lane } => {
                self.add_in(lane.map_or(Lanes::Active, Lanes::Numbered), Role::Read, one(source));
                lane.into_iter().for_each(|lane| self.uniform(Role::Read, lane, 1));
                self.add(Role::Write, Span::scalar(destination, 1));
            }
            LaneOp::Write { destination, source, lane } => {
                [source, lane].into_iter().for_each(|each| self.uniform(Role::Read, each, 1));
                self.add_in(Lanes::Numbered(lane), Role::Write, one(destination));
            }
            LaneOp::Swap { registers, .. } => {
                for register in registers {
                    self.add_in(Lanes::All, Role::Read, one(register));
                    self.add(Role::Write, one(register));
                }
            }
            LaneOp::Rows { destination, source, selectors, .. } => {
                self.add_in(Lanes::All, Role::Read, one(source));
                match selectors {
                    Selectors::Packed(words) => {
                        words.into_iter().for_each(|word| self.uniform(Role::Read, word, 1));
                    }
                    Selectors::PerLane(register) => self.add(Role::Read, one(register)),
                }
                self.add(Role::Write, one(destination));
            }
            LaneOp::Permute { destination, source, address, .. } => {
                [source, address].into_iter().for_each(|each| self.add(Role::Read, one(each)));
                self.add(Role::Write, one(destination));
            }
        }
    }

    fn matrix(&mut self, operation: &MatrixOp) {
        for source in operation.sources {
            if let MatrixSource::Registers(first, count) = source {
                self.add_in(Lanes::All, Role::Read, Span::vector(first, count));
            }
        }
        let (first, count) = operation.destination;
        self.add_in(Lanes::All, Role::Write, Span::vector(first, count));
    }

    fn scalar_load(&mut self, load: &ScalarLoad) {
        self.add(Role::Address, Span::scalar(load.base, if load.is_buffer { 4 } else { 2 }));
        self.uniform(Role::Address, load.index, 1);
        self.add(Role::Write, Span::scalar(load.destination, load.element.words()));
    }

    fn access(&mut self, access: &Access) {
        let mut vector = |register: Option<Vgpr>, words| {
            register.into_iter().for_each(|at| self.add(Role::Address, Span::vector(at, words)));
        };
        match access.address {
            Address::Lds(register) => vector(Some(register), 1),
            Address::Flat(first) | Address::Global(first, None) => vector(Some(first), 2),
            Address::Global(register, Some(base)) => {
                vector(Some(register), 1);
                self.add(Role::Address, Span::scalar(base, 2));
            }
            Address::Scratch(register, scalar) => {
                vector(register, 1);
                self.uniform(Role::Address, scalar, 1);
            }
            Address::Buffer(buffer) => {
                [buffer.index, buffer.offset].into_iter().for_each(|register| vector(register, 1));
                self.add(Role::Address, Span::scalar(buffer.resource, 4));
                self.uniform(Role::Address, buffer.scalar, 1);
            }
        }
        if access.to_lds {
            return self.add(Role::Address, Span::scalar(named::M0, 1));
        }
        for (_, transfer) in &access.transfers {
            match *transfer {
                Transfer::Load(..) => {}
                Transfer::Store(first, element) => {
                    let bits = low_bits(8 * element.bytes) << element.field.offset;
                    self.add(Role::Read, Span::element(first, element).only(bits));
                }
                Transfer::Atomic(ref atomic) => {
                    for operand in atomic.operands {
                        self.add(Role::Read, Span::vector(operand, atomic.words()));
                    }
                }
            }
            transfer.loaded().into_iter().for_each(|registers| self.add(Role::Write, registers));
        }
    }

    fn state(&mut self, operation: &StateOp, wave: Option<&Wave>) {
        match *operation {
            StateOp::ReadHardware(destination, hardware, _) => {
                if let Hardware::Uniform(source) = hardware {
                    self.uniform(Role::Read, source, 1);
                }
                self.add(Role::Write, Span::scalar(destination, 1));
            }
            StateOp::WriteField(_, source, _) | StateOp::Index(_, Some(source)) => {
                self.uniform(Role::Address, source, 1);
            }
            StateOp::MoveIndexed(indexed) => {
                let (destination, source) = match wave {
                    Some(wave) => indexed.operands(wave),
                    None => (indexed.destination, indexed.source),
                };
                self.add(Role::Address, Span::scalar(named::M0, 1));
                self.uniform(Role::Read, source, 1 + usize::from(indexed.wide));
                self.add(Role::Write, Span::scalar(destination, 1 + usize::from(indexed.wide)));
            }
            StateOp::ReadClock(destination) => self.add(Role::Write, Span::scalar(destination, 2)),
            StateOp::Index(_, None) | StateOp::Arrive | StateOp::Interrupt => {}
        }
    }

    /// Lists the uses of `step`. Only with a wave are they right for a step that indexes registers.
    pub(super) fn of_step(&mut self, step: &Step, wave: Option<&Wave>) {
        self.list.clear();
        match step {
            Step::Scalar(operation) => self.scalar(operation),
            Step::Vector(operation) => match wave.map(|it| (it, operation.indexed | it.indexed)) {
                Some((wave, indexed @ 1..)) => {
                    self.add(Role::Address, Span::scalar(named::M0, 1));
                    self.vector(operation, &operation.operands.offset(indexed, wave));
                }
                _ => self.vector(operation, &operation.operands),
            },
            Step::Pair(pair) => pair.iter().for_each(|each| self.vector(each, &each.operands)),
            Step::Lanes(operation) => self.across_lanes(operation),
            Step::Matrix(operation) => self.matrix(operation),
            Step::ScalarLoad(load) => self.scalar_load(load),
            Step::Access(access) => self.access(access),
            Step::State(operation) => self.state(operation, wave),
            Step::Counted(counted) => self.of_step(&counted.step, wave),
            Step::Wait(_) | Step::Cache(_) => {}
        }
    }

    pub(super) fn of_exit(&mut self, exit: &Exit) {
        self.list.clear();
        match *exit {
            Exit::Branch { condition: Condition::Scc(_), .. } => {
                self.add(Role::Read, Span::scalar(named::SCC, 1));
            }
            Exit::Branch { condition: Condition::AnyLane(mask, _), .. } => {
                self.add(Role::Read, Span::scalar(mask, self.mask_words));
            }
            Exit::Jump { target, link } => {
                self.uniform(Role::Read, target, 2);
                link.into_iter().for_each(|link| self.add(Role::Write, Span::scalar(link, 2)));
            }
            Exit::SetMode(value, _) => self.uniform(Role::Read, value, 1),
            Exit::Branch { .. } | Exit::Barrier { .. } | Exit::End | Exit::Fail(_) => {}
        }
    }
}

impl Step {
    /// Whether M0 decides which registers it uses.
    pub(super) fn indexes_registers(&self) -> bool {
        match self {
            Self::Vector(operation) => operation.indexed != 0,
            Self::State(operation) => matches!(operation, StateOp::MoveIndexed(_)),
            _ => false,
        }
    }

    /// The two operands of a comparison, and the words in each.
    pub(super) fn compared(&self) -> Option<([Place; 2], usize)> {
        let (formula, places) = match self {
            Self::Scalar(ScalarOp { formula, sources: [a, b, ..], .. }) => {
                (formula, [*a, *b].map(Place::Uniform))
            }
            Self::Vector(operation) => {
                let [a, b, ..] = operation.operands.sources;
                (&operation.formula, [a?.place, b?.place])
            }
            _ => return None,
        };
        match *formula.sources() {
            [a, b] if formula.result().is_none() && a == b => Some((places, a.words())),
            _ => None,
        }
    }
}
