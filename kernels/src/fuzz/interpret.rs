//! Running a module, with all threads of a workgroup in step. It shares no code with any device.
//!
//! Two accesses race if no barrier lies between them, whatever their order here. So a run without
//! a violation has the only outcome that any schedule can have.

use super::memory::{Access, Address, Content, Memory, Object, Violation};
use super::syntax::{
    Callee, Condition, Element, FunctionId, GRID, Index, LOAD_MULTIPLIER, Module, Place, Pointer,
    SETTINGS, START_MULTIPLIER, Shape, StackArray, Statement, Value, VariableId,
};

/// These keep a launch quick, and within the default stack.
const MOST_STEPS: u32 = 400;
const DEEPEST_CALL: u32 = 6;

/// A statement that cannot stay as it is.
#[derive(Debug)]
pub(super) struct Fault<'a> {
    pub statement: &'a Statement,
    /// Whether it races, and the whole workgroup is there to take a barrier in front of it.
    pub needs_barrier: bool,
}

/// A set of threads.
type Mask = u128;

#[derive(Clone, Copy)]
struct Registers {
    thread: u32,
    sum: u32,
    n: u32,
    pointers: [Option<Address>; 2],
    round: u32,
}

/// One call of a function.
struct Frame {
    threads: Vec<Registers>,
    depth: u32,
    /// The threads that have left the innermost loop, if there is one.
    broken: Option<Mask>,
    returned: Mask,
}

struct Workgroup<'a> {
    module: &'a Module,
    memory: Memory<'a>,
    block: u32,
    everyone: Mask,
    steps: u32,
}

/// The last sum of each thread of the kernel's launch.
pub(super) fn launch(module: &Module, kernel: FunctionId, n: u32) -> Result<Vec<u32>, Fault<'_>> {
    let (threads, mut sums) = (module.threads(), Vec::new());
    let everyone = Mask::MAX >> (Mask::BITS - threads);
    for block in 0..GRID {
        let start = |thread: u32| Registers {
            thread,
            sum: (block * threads + thread + 1).wrapping_mul(START_MULTIPLIER),
            n,
            pointers: [Some((Object::Buffer, thread)); 2],
            round: 0,
        };
        let mut frame = Frame::new((0..threads).map(start).collect(), 0);
        let memory = Memory::new(module, block);
        Workgroup { module, memory, block, everyone, steps: 0 }.run(
            &module.functions[kernel].body,
            &mut frame,
            everyone,
        )?;
        sums.extend(frame.threads.iter().map(|registers| registers.sum));
    }
    Ok(sums)
}

impl Registers {
    fn fold_in(&mut self, loaded: u32) {
        self.sum = self.sum.wrapping_mul(LOAD_MULTIPLIER).wrapping_add(loaded);
    }
}

impl Frame {
    fn new(threads: Vec<Registers>, depth: u32) -> Self {
        Self { threads, depth, broken: None, returned: 0 }
    }

    fn each(&mut self, mask: Mask) -> impl Iterator<Item = &mut Registers> {
        self.threads.iter_mut().filter(move |registers| mask >> registers.thread & 1 != 0)
    }
}

impl<'a> Workgroup<'a> {
    fn run(
        &mut self,
        block: &'a [Statement],
        frame: &mut Frame,
        mask: Mask,
    ) -> Result<(), Fault<'a>> {
        block.iter().try_for_each(|statement| {
            match mask & !frame.returned & !frame.broken.unwrap_or(0) {
                0 => Ok(()),
                active => self.step(statement, frame, active),
            }
        })
    }

    fn step(
        &mut self,
        statement: &'a Statement,
        frame: &mut Frame,
        mask: Mask,
    ) -> Result<(), Fault<'a>> {
        let is_converged = mask == self.everyone;
        let fault = |violation| Fault {
            statement,
            needs_barrier: is_converged && violation == Violation::Race,
        };
        self.steps += 1;
        match statement {
            Statement::Loop(..) | Statement::Call(..)
                if self.steps > MOST_STEPS || frame.depth == DEEPEST_CALL =>
            {
                return Err(fault(Violation::Undefined));
            }
            Statement::Barrier | Statement::WaveBarrier | Statement::RestrictCopy(..)
                if !is_converged =>
            {
                return Err(fault(Violation::Undefined));
            }
            Statement::Barrier => self.memory.barrier(),
            Statement::RestrictCopy(from, to) => {
                self.restrict_copy(from, to, frame).map_err(fault)?
            }
            Statement::If(condition, then, otherwise) => {
                let taken = self.threads_where(condition, frame, mask).map_err(fault)?;
                self.run(then, frame, taken)?;
                self.run(otherwise, frame, mask & !taken)?;
            }
            Statement::Loop(rounds, body) => {
                let (before, outer) = (frame.threads.clone(), frame.broken.replace(0));
                for round in 0.. {
                    let staying = before.iter().filter(|each| round < self.value(*rounds, each));
                    let staying = staying.fold(0, |all, each| all | 1 << each.thread) & mask;
                    if staying == 0 {
                        break;
                    } else if round > MOST_STEPS {
                        return Err(fault(Violation::Undefined));
                    }
                    frame.each(staying).for_each(|registers| registers.round = round);
                    self.run(body, frame, staying)?;
                }
                frame.threads.iter_mut().zip(before).for_each(|(now, old)| now.round = old.round);
                frame.broken = outer;
            }
            Statement::Break => frame.broken = frame.broken.map(|broken| broken | mask),
            Statement::Return => frame.returned |= mask,
            Statement::Call(callee, n, pointer) => {
                let second = match callee {
                    Callee::Direct(_) | Callee::ResultUnused(_) => 0,
                    Callee::Indirect(_, condition, _) => {
                        self.threads_where(condition, frame, mask).map_err(fault)?
                    }
                };
                let mut inner = Frame::new(frame.threads.clone(), frame.depth + 1);
                for registers in inner.each(mask) {
                    let pointers = [self.pointer(pointer, registers).map_err(fault)?; 2];
                    let n = self.value(*n, registers);
                    *registers = Registers { n, pointers, round: 0, ..*registers };
                }
                for (&function, callers) in callee.choices().iter().zip([mask & !second, second]) {
                    self.run(&self.module.functions[function].body, &mut inner, callers)?;
                }
                if !matches!(callee, Callee::ResultUnused(_)) {
                    frame
                        .threads
                        .iter_mut()
                        .zip(inner.threads)
                        .for_each(|(to, from)| to.sum = from.sum);
                }
            }
            _ => frame
                .each(mask)
                .try_for_each(|each| self.step_thread(statement, each))
                .map_err(fault)?,
        }
        Ok(())
    }

    /// One thread's part in a statement that involves no other.
    fn step_thread(
        &mut self,
        statement: &Statement,
        registers: &mut Registers,
    ) -> Result<(), Violation> {
        let thread = registers.thread;
        match statement {
            Statement::Load(place) => {
                let address = self.place(place, registers)?;
                registers.fold_in(*self.number(thread, address, Access::Read)?);
            }
            Statement::Store(place) => {
                let address = self.place(place, registers)?;
                registers.sum = registers.sum.wrapping_add(1);
                let stored = self.as_read_back(address.0, registers.sum);
                *self.memory.access(thread, address, Access::Write)? = Content::Number(stored);
            }
            Statement::AtomicAdd(place) => {
                let address = self.place(place, registers)?;
                let total = self.number(thread, address, Access::Atomic)?;
                *total = total.wrapping_add(registers.sum);
            }
            Statement::StorePointer(variable, index, pointer) => {
                let stored = Content::Pointer(self.pointer(pointer, registers)?);
                let address = self.element(*variable, *index, thread);
                *self.memory.access(thread, address, Access::Write)? = stored;
            }
            Statement::SetPointer(register, pointer) => {
                registers.pointers[*register as usize] = self.pointer(pointer, registers)?;
            }
            Statement::SetN(value) => registers.n = self.value(*value, registers),
            Statement::UseStackArray(StackArray { len, .. }) => {
                let (sum, read) = (registers.sum, thread.wrapping_add(registers.n) % len);
                let loaded = if read == sum % len { thread } else { sum.wrapping_add(read) };
                registers.fold_in(loaded);
            }
            Statement::Assume(condition) if !self.holds(condition, registers)? => {
                return Err(Violation::Undefined);
            }
            &Statement::AssumeSeparate([a, b])
                if self.memory.overlap(Object::Variable(a), Object::Variable(b)) =>
            {
                return Err(Violation::Undefined);
            }
            _ => {}
        }
        Ok(())
    }

    /// `__restrict__` lets a compiler move the load or the store across the barrier. So both are
    /// made on both sides of it, to find the races that such a move would cause.
    fn restrict_copy(
        &mut self,
        from: &Pointer,
        to: &Pointer,
        frame: &mut Frame,
    ) -> Result<(), Violation> {
        let mut ends = Vec::new();
        for registers in &frame.threads {
            match (self.pointer(from, registers)?, self.pointer(to, registers)?) {
                (Some(from), Some(to)) if !self.memory.overlap(from.0, to.0) => {
                    ends.push((from, to))
                }
                _ => return Err(Violation::Undefined),
            }
        }
        let copy = |workgroup: &mut Self| {
            (0..).zip(&ends).try_for_each(|(thread, &(from, to))| {
                let number = *workgroup.number(thread, from, Access::Read)?;
                *workgroup.memory.access(thread, to, Access::Write)? = Content::Number(!number);
                Ok(())
            })
        };
        copy(self)?;
        self.memory.barrier();
        copy(self)
    }

    fn number(
        &mut self,
        thread: u32,
        address: Address,
        access: Access,
    ) -> Result<&mut u32, Violation> {
        match self.memory.access(thread, address, access)? {
            Content::Number(number) => Ok(number),
            _ => Err(Violation::Undefined),
        }
    }

    /// What a load gives after `sum` has been stored in the object.
    fn as_read_back(&self, object: Object, sum: u32) -> u32 {
        let Object::Variable(id) = object else { return sum };
        match self.module.variables[id].element {
            Element::U8 => sum & 0xff,
            Element::U16 | Element::F32 => sum & 0xffff,
            Element::U64 => sum.rotate_left(16),
            Element::U32 | Element::F64 | Element::Vector | Element::Pointer => sum,
        }
    }

    fn place(&mut self, place: &Place, registers: &Registers) -> Result<Address, Violation> {
        match place {
            Place::Element(variable, index) => {
                Ok(self.element(*variable, *index, registers.thread))
            }
            Place::Pointee(pointer, index) => {
                let (object, start) =
                    self.pointer(pointer, registers)?.ok_or(Violation::Undefined)?;
                let step = self.index(*index, registers.thread);
                let is_contiguous = match object {
                    Object::Variable(id) => {
                        matches!(self.module.variables[id].shape, Shape::Flat(_))
                    }
                    Object::Buffer | Object::Private(_) => true,
                };
                (step == 0 || is_contiguous)
                    .then_some((object, start + step))
                    .ok_or(Violation::Undefined)
            }
        }
    }

    fn element(&self, variable: VariableId, index: Index, thread: u32) -> Address {
        let is_scalar = self.module.variables[variable].shape == Shape::Scalar;
        (Object::Variable(variable), if is_scalar { 0 } else { self.index(index, thread) })
    }

    fn index(&self, index: Index, thread: u32) -> u32 {
        let threads = self.module.threads();
        match index {
            Index::Fixed(at) => at,
            Index::Rotated(by) => (thread + by) % threads,
            Index::Reversed => threads - 1 - thread,
            Index::OwnInDisguise => thread,
        }
    }

    fn pointer(&mut self, pointer: &Pointer, of: &Registers) -> Result<Option<Address>, Violation> {
        let thread = of.thread;
        Ok(match pointer {
            Pointer::Null => None,
            Pointer::Register(register) => of.pointers[*register as usize],
            Pointer::Address(variable, index) => Some(self.element(*variable, *index, thread)),
            Pointer::Loaded(variable, index) => {
                let address = self.element(*variable, *index, thread);
                match *self.memory.access(thread, address, Access::Read)? {
                    Content::Pointer(Some((Object::Private(owner), _))) if owner != thread => {
                        return Err(Violation::Undefined);
                    }
                    Content::Pointer(stored) => stored,
                    _ => return Err(Violation::Undefined),
                }
            }
            Pointer::Private => Some((Object::Private(thread), 0)),
            Pointer::Buffer | Pointer::BufferAsInteger => Some((Object::Buffer, thread)),
            Pointer::Select(condition, choices) => {
                let chosen = usize::from(self.holds(condition, of)?);
                self.pointer(&choices[chosen], of)?
            }
            Pointer::Disguised(disguise, inner) => match self.pointer(inner, of)? {
                None if !disguise.accepts_null() => return Err(Violation::Undefined),
                address => address,
            },
        })
    }

    fn threads_where(
        &mut self,
        condition: &Condition,
        frame: &mut Frame,
        mask: Mask,
    ) -> Result<Mask, Violation> {
        frame.each(mask).try_fold(0, |those, registers| {
            Ok(those | Mask::from(self.holds(condition, registers)?) << registers.thread)
        })
    }

    fn holds(&mut self, condition: &Condition, of: &Registers) -> Result<bool, Violation> {
        Ok(match condition {
            Condition::Odd(value) => self.value(*value, of) & 1 != 0,
            Condition::Above(value, bound) => self.value(*value, of) > *bound,
            Condition::Equals(value, number) => self.value(*value, of) == *number,
            Condition::Differ(pair) => {
                match (self.pointer(&pair[0], of)?, self.pointer(&pair[1], of)?) {
                    (Some((a, _)), Some((b, _))) if a != b && self.memory.overlap(a, b) => {
                        return Err(Violation::Undefined);
                    }
                    (a, b) => a != b,
                }
            }
        })
    }

    fn value(&self, value: Value, of: &Registers) -> u32 {
        match value {
            Value::Constant(number) => number,
            Value::N => of.n,
            Value::NMinusOne => of.n.wrapping_sub(1),
            Value::Round => of.round,
            Value::RoundPlusN => of.round.wrapping_add(of.n),
            Value::Block => self.block,
            Value::Thread => of.thread,
            Value::Wave => of.thread / 32,
            Value::Data => of.sum >> 4 & 3,
            Value::BlockSetting => SETTINGS[self.block as usize],
            Value::ThreadSetting => SETTINGS[of.thread as usize & 1],
        }
    }
}
