//! Executes one strand's operations.

use results::{Cause, Finding};

use super::grid::Grid;
use super::stack::Stack;
use super::strands::{Frame, State, Strand};
use super::wave::Wave;
use super::workgroup::Common;
use crate::arith::int::ones;
use crate::check::{Interrupt, Origin, Taint, WorkgroupChecker};
use crate::lanes::{MAX_LANES, first_lane, for_lanes, lanes, lanes_where};
use crate::machine::Allocation;
use crate::machine::dispatch::LaunchObject;
use crate::sim::program::{Action, Pc, Program, Row, Signature, Special, slot};

/// The stack that both vendors' runtimes give a thread without being asked.
const DEFAULT_STACK_BYTES: u32 = 1024;
/// The most rows that a wave's frames may take together.
const MAX_ROWS: u32 = 1 << 17;
/// How far the clock advances each time that it is read.
const CYCLES_PER_READ: u64 = 1000;

/// Why a strand cannot go on.
pub(super) enum Stop {
    /// The whole attempt ends.
    Launch(Box<Interrupt>),
    /// The strand ends, and the finding stands unless a race explains it.
    Strand(Box<Finding>),
    /// The workgroup depends on one that is outside the sample.
    Workgroup,
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Interrupt::from(finding).into()
    }
}

impl From<Interrupt> for Stop {
    fn from(interrupt: Interrupt) -> Self {
        Self::Launch(Box::new(interrupt))
    }
}

/// A wave during its slice.
pub(super) struct Cpu<'s, 'a> {
    pub grid: &'a Grid<'a>,
    pub program: &'a Program,
    pub lds: &'s [Allocation],
    pub common: &'s mut Common,
    pub checks: &'s mut WorkgroupChecker<'a>,
    pub wave: &'s mut Wave<'a>,
    pub strand: Strand,
    pub fuel: u32,
    /// Whether the strand's last transfer of control was a backward jump or a call.
    pub has_looped: bool,
}

impl<'s, 'a> Cpu<'s, 'a> {
    pub(super) fn new(
        grid: &'a Grid<'a>,
        lds: &'s [Allocation],
        common: &'s mut Common,
        checks: &'s mut WorkgroupChecker<'a>,
        wave: &'s mut Wave<'a>,
    ) -> Self {
        Self {
            grid,
            program: grid.program,
            lds,
            common,
            checks,
            wave,
            strand: Strand::default(),
            fuel: 0,
            has_looped: false,
        }
    }

    /// Runs until the strand waits or exits, or until another may have a better claim to run.
    pub(super) fn run_strand(&mut self) -> Result<(), Stop> {
        loop {
            self.has_looped = false;
            self.run_to_transfer()?;
            self.fuel -= u32::from(self.has_looped);
            let must_pause = self.fuel == 0 || (self.has_looped && self.wave.polls.has_repeated(1));
            if must_pause
                || self.strand.mask == 0
                || self.strand.state != State::Ready
                || !self.wave.strands.0.is_empty()
            {
                return Ok(());
            }
        }
    }

    /// Runs up to and including an operation that goes elsewhere or waits.
    fn run_to_transfer(&mut self) -> Result<(), Stop> {
        let (base, mask, ops) =
            (self.wave.base(&self.strand), self.strand.mask, &self.program.ops[..]);
        loop {
            let op = &ops[self.strand.pc as usize];
            let (out, [a, b, c, d]) = (op.out.resolve(base), op.inputs);
            let inputs = [a.resolve(base), b.resolve(base), c.resolve(base), d.resolve(base)];
            let [a, b, c, _] = inputs;
            match &op.action {
                Action::Compute(computation) => {
                    self.wave.registers.compute(computation, out, inputs, mask)
                }
                &Action::Undefine { width, is_variable } => self.undefine(out, width, is_variable),
                &Action::Read(special) => self.read_special(out, special),
                &Action::Argument { offset, size } => {
                    let arguments = self.grid.attempt.memory.launch_object(LaunchObject::Arguments);
                    self.broadcast(out, arguments.store.read(offset, size));
                }
                Action::RequireNonZero => self.require_divisor(a)?,
                Action::Stop(finding) => {
                    return Err(self.blame(first_lane(mask), finding.cause, &finding.message));
                }

                Action::Load(access) => self.load(access, out, a, mask)?,
                Action::Store(access) => self.store(access, a, b, mask)?,
                Action::Atomic(access, atomic) => self.atomic(access, atomic, out, [a, b, c])?,
                Action::Transfer { to, from } => self.transfer(to, from.as_deref(), [a, b, c])?,
                &Action::Fence(order) => self.checks.fence(self.wave.index, mask, order)?,
                &Action::Allocate { is_dynamic } => self.allocate(out, a, is_dynamic)?,
                Action::SaveStack => {
                    let (marks, stacks) =
                        (self.wave.registers.overwrite(out, mask), &self.wave.stacks);
                    for_lanes(mask, |lane| marks[lane] = stacks.get(lane).map_or(0, Stack::mark));
                }
                Action::RestoreStack => {
                    let (marks, stacks) = (self.wave.registers.get(a), &mut self.wave.stacks);
                    lanes(mask).for_each(|lane| {
                        stacks
                            .get_mut(lane)
                            .into_iter()
                            .for_each(|stack| stack.release(marks[lane]))
                    });
                }

                &Action::Jump(target) => {
                    (self.has_looped, self.strand.pc) = (target <= self.strand.pc, target);
                    return Ok(());
                }
                &Action::Branch { taken, otherwise } => return self.branch(a, taken, otherwise),
                Action::Switch { cases, default } => return self.switch(a, cases, *default),
                &Action::Call(signature) => return self.call(a, signature),
                Action::Return => {
                    match self.strand.frames.pop() {
                        Some(frame) => self.strand.pc = frame.call + 1,
                        None => self.exit(),
                    }
                    return Ok(());
                }
                Action::Exit => {
                    self.exit();
                    return Ok(());
                }

                Action::Copies(step) => self.copy_step(step, [a, b, c])?,
                Action::Barrier { .. } | Action::NamedBarrier { .. } => {
                    self.require_clean(b, "chooses a barrier by")?;
                    self.require_clean(c, "counts a barrier's threads by")?;
                    self.require_clean(a, "votes at a barrier on")?;
                    self.forbid_bypass("the barrier")?;
                    self.strand.state = State::AtBarrier;
                    return Ok(());
                }
                &Action::Converge { orders_memory } => {
                    if !self.converge(a, orders_memory)? {
                        return Ok(());
                    }
                }
                Action::WaveBarrier => self.wave_barrier()?,
                Action::Ballot => self.ballot(out, a),
                &Action::ReadLane { width, inactive } => {
                    self.read_lane(out, [a, b, c], width, inactive)
                }
                Action::Match => self.match_values(out, a, b),
                Action::Reduce(combine) => self.reduce(out, a, b, combine),
            }
            self.strand.pc += 1;
        }
    }

    pub(super) fn broadcast(&mut self, out: Row, value: u64) {
        let row = self.wave.registers.overwrite(out, self.strand.mask);
        for_lanes(self.strand.mask, |lane| row[lane] = value);
    }

    /// A taint that the current operation causes.
    pub(super) fn taint(&self, bits: u64, origin: Origin) -> Taint {
        Taint { bits, site: self.strand.pc, origin }
    }

    fn undefine(&mut self, out: Row, width: u32, is_variable: bool) {
        let taint =
            self.taint(ones(width), if is_variable { Origin::Variable } else { Origin::Literal });
        self.broadcast(out, 0);
        lanes(self.strand.mask).for_each(|lane| self.wave.registers.add_taint(out, lane, taint));
    }

    fn read_special(&mut self, out: Row, special: Special) {
        let (attempt, mask) = (self.grid.attempt, self.strand.mask);
        let row = self.wave.registers.overwrite(out, mask);
        let value = match special {
            Special::Thread(axis) => {
                let ids = &self.grid.thread_ids[self.wave.index][axis];
                return for_lanes(mask, |lane| row[lane] = ids[lane]);
            }
            Special::Lane => return for_lanes(mask, |lane| row[lane] = lane as u64),
            Special::Workgroup(axis) => self.common.id[axis].into(),
            Special::BlockSize(axis) => attempt.geometry.block[axis].into(),
            Special::GridSize(axis) => attempt.geometry.grid[axis].into(),
            Special::Wave => self.wave.index as u64,
            Special::DynamicLds => attempt.launch.dynamic_lds.into(),
            Special::BarrierVotes => self.wave.votes,
            Special::Clock => {
                self.common.cycles += CYCLES_PER_READ;
                self.common.cycles
            }
        };
        self.broadcast(out, value);
    }

    fn require_divisor(&mut self, divisor: Row) -> Result<(), Stop> {
        let values = self.wave.registers.get(divisor);
        let Some(lane) = lanes(self.strand.mask).find(|&lane| values[lane] == 0) else {
            return Ok(());
        };
        Err(match self.wave.registers.first_taint(divisor, 1 << lane) {
            Some((lane, taint)) => self.misuse(lane, taint, "divides by"),
            None => self.blame(lane, Cause::Fault, "divides by zero"),
        })
    }

    fn branch(&mut self, condition: Row, taken: Pc, otherwise: Pc) -> Result<(), Stop> {
        self.require_clean(condition, "branches on")?;
        let (values, mask) = (self.wave.registers.get(condition), self.strand.mask);
        let mut count = 0;
        for_lanes(mask, |lane| count += values[lane]);
        if count == 0 || count == u64::from(mask.count_ones()) {
            self.strand.pc = if count == 0 { otherwise } else { taken };
            return Ok(());
        }
        let takers = lanes_where(mask, |lane| values[lane] != 0);
        self.wave.strands.insert(Strand {
            pc: otherwise,
            mask: mask & !takers,
            ..self.strand.clone()
        });
        (self.strand.pc, self.strand.mask) = (taken, takers);
        Ok(())
    }

    /// Splits the strand into one for each value of a row, and lets `send` direct each.
    fn split_by(
        &mut self,
        row: Row,
        mut send: impl FnMut(&mut Self, u64) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        loop {
            let (values, mask) = (self.wave.registers.get(row), self.strand.mask);
            let value = values[first_lane(mask)];
            let alike = if row.is_constant() {
                mask
            } else {
                lanes_where(mask, |lane| values[lane] == value)
            };
            let rest =
                (alike != mask).then(|| Strand { mask: mask & !alike, ..self.strand.clone() });
            self.strand.mask = alike;
            send(self, value)?;
            let Some(rest) = rest else { return Ok(()) };
            self.wave.strands.insert(std::mem::replace(&mut self.strand, rest));
        }
    }

    fn switch(&mut self, row: Row, cases: &[(u64, Pc)], default: Pc) -> Result<(), Stop> {
        self.require_clean(row, "branches on")?;
        self.split_by(row, |cpu, value| {
            cpu.strand.pc = cases
                .binary_search_by_key(&value, |&(case, _)| case)
                .map_or(default, |at| cases[at].1);
            Ok(())
        })
    }

    fn call(&mut self, callee: Row, signature: Signature) -> Result<(), Stop> {
        self.require_clean(callee, "calls")?;
        self.has_looped = true;
        self.split_by(callee, |cpu, address| cpu.enter(address, signature))
    }

    fn enter(&mut self, address: u64, signature: Signature) -> Result<(), Stop> {
        let (program, lane, frames) =
            (self.program, first_lane(self.strand.mask), &self.strand.frames);
        let Some(routine) = program.routine_at(address) else {
            return Err(self.blame(
                lane,
                Cause::Fault,
                &format!("calls {address:#x}, which is no function of this module,"),
            ));
        };
        if routine.signature != signature {
            return Err(self.blame(
                lane,
                Cause::Fault,
                &format!("calls `{}` as a function of another type", routine.name),
            ));
        }
        let base =
            frames.last().map_or(program.passing_rows + program.kernel_rows, |frame| frame.end);
        let is_recursive = frames.iter().rev().any(|frame| frame.entry == routine.entry);
        let dynamic_stack =
            self.dynamic_stack(lane, if is_recursive { routine.stack_bytes } else { 0 })?;
        let end = base + routine.rows;
        if end > MAX_ROWS {
            return Err(self.blame(
                lane,
                Cause::Fault,
                &format!("overflows its stack, {} calls deep,", frames.len()),
            ));
        }
        self.wave.registers.reserve(end as usize);
        self.strand.frames.push(Frame {
            call: self.strand.pc,
            entry: routine.entry,
            base,
            end,
            dynamic_stack,
        });
        self.strand.pc = routine.entry;
        Ok(())
    }

    /// The stack that recursion and dynamic allocation take with `more` bytes, if there is room.
    fn dynamic_stack(&self, lane: usize, more: u64) -> Result<u64, Stop> {
        let total =
            self.strand.frames.last().map_or(0, |frame| frame.dynamic_stack).saturating_add(more);
        let (limit, depth) =
            (self.grid.attempt.launch.stack.max(DEFAULT_STACK_BYTES), self.strand.frames.len());
        if total > limit.into() {
            return Err(self.blame(
                lane,
                Cause::Fault,
                &format!("overflows its stack of {limit} bytes, {depth} calls deep,"),
            ));
        }
        Ok(total)
    }

    fn allocate(&mut self, out: Row, bytes: Row, is_dynamic: bool) -> Result<(), Stop> {
        self.require_clean(bytes, "sizes a stack slot by")?;
        self.wave.stacks.resize_with(MAX_LANES, Stack::default);
        for lane in lanes(self.strand.mask) {
            let len = self.wave.registers.get(bytes)[lane];
            if is_dynamic {
                self.dynamic_stack(lane, len)?;
            }
            let Some(offset) = self.wave.stacks[lane].allocate(len, self.strand.pc) else {
                let what = format!(
                    "overflows the largest stack, of {} bytes in {} slots,",
                    slot::MAX_BYTES,
                    slot::COUNT - 1
                );
                return Err(self.blame(lane, Cause::Fault, &what));
            };
            self.wave.registers.overwrite(out, 1 << lane)[lane] = offset;
        }
        Ok(())
    }
}
