//! Executes one strand's operations.

use results::{Cause, Finding};

use super::grid::Grid;
use super::strands::{Frame, State, Strand};
use super::wave::Wave;
use super::workgroup::Common;
use crate::arith::int::ones;
use crate::check::{Interrupt, Origin, Taint, WorkgroupChecker};
use crate::lanes::{first_lane, lanes, vectorised};
use crate::machine::Allocation;
use crate::machine::dispatch::LaunchObject;
use crate::sim::formula::Lanes;
use crate::sim::program::{Action, Checked, Pc, Program, Row, Signature, Special};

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
        let (mask, ops) = (self.strand.mask, &self.program.ops[..]);
        self.wave.registers.enter(self.wave.base(&self.strand), mask, self.wave.live);
        loop {
            if matches!(ops[self.strand.pc as usize].action, Action::Compute(_) | Action::Load(_)) {
                self.run_hot()?;
            }
            let op = &ops[self.strand.pc as usize];
            let (out, [a, b, c, _]) = (op.out, op.inputs);
            match &op.action {
                Action::Compute(_) => continue,
                Action::Checked(checked) => self.compute_checked(checked, out, &op.inputs),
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

                &Action::SystemCall(call) => self.system_call(call, out, op.inputs)?,
                Action::InterruptHost => self.interrupt_host()?,

                Action::Load(access) => {
                    if !self.load_regular(access, out, a, mask)? {
                        self.load(access, out, a, mask)?;
                    }
                }
                Action::Store(access) => {
                    if !self.store_regular(access, a, b, mask)? {
                        self.store(access, a, b, mask)?;
                    }
                }
                Action::Atomic(access, atomic) => self.atomic(access, atomic, out, [a, b, c])?,
                Action::Transfer { to, from } => self.transfer(to, from.as_deref(), [a, b, c])?,
                Action::Pad(access) => self.pad(access, a),
                &Action::Fence(order) => self.fence(order)?,
                &Action::Allocate { is_dynamic } => self.allocate(out, a, is_dynamic)?,
                Action::SaveStack => self.save_stack(out),
                Action::RestoreStack => self.restore_stack(a),

                &Action::Jump(target) => {
                    if target <= self.strand.pc {
                        self.pauses_for_gang(self.strand.pc);
                    }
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
                Action::Multiply(product) => self.multiply(product),
                Action::Match => self.match_values(out, a, b),
                Action::Reduce(combine) => self.reduce(out, a, b, combine),
            }
            self.strand.pc += 1;
        }
    }

    pub(super) fn broadcast(&mut self, out: Row, value: u64) {
        self.wave.registers.set_uniform(out, self.strand.mask, value);
    }

    #[inline(never)]
    fn compute_checked(&mut self, checked: &Checked, out: Row, inputs: &[Row; 4]) {
        let (registers, mask) = (&mut self.wave.registers, self.strand.mask);
        let is_checked = self.grid.attempt.options.check_races;
        let test = is_checked.then_some((&checked.spoilt, Row::TEMPORARY));
        vectorised(
            #[inline(always)]
            || {
                for (computation, out) in [(&checked.computation, out)].into_iter().chain(test) {
                    registers.compute(computation, out, inputs, mask);
                }
            },
        );
        let poisoned =
            if is_checked { registers.lanes_other_than(Row::TEMPORARY, mask, 0) } else { 0 };
        for lane in lanes(poisoned) {
            let bits = self.wave.registers.lane(Row::TEMPORARY, lane);
            let taint = self.taint(bits, Origin::Poison(checked.cause));
            self.wave.registers.add_taint(out, lane, taint);
        }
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
        let (mask, known) = (self.strand.mask, self.workgroup_wide(special));
        let mut count = |values: &Lanes| {
            self.wave
                .registers
                .set::<u32, _>(out, mask, 32, |row| *row = values.map(|it| it as u32));
        };
        let value = match (special, known) {
            (_, Some(value)) => value,
            (Special::Thread(axis), _) => {
                return count(&self.grid.thread_ids[self.wave.index][axis]);
            }
            (Special::Lane, _) => return count(&std::array::from_fn(|lane| lane as u64)),
            (Special::Wave, _) => self.wave.index as u64,
            (Special::BarrierVotes, _) => self.wave.votes,
            _ => {
                self.common.cycles += CYCLES_PER_READ;
                self.common.cycles
            }
        };
        self.broadcast(out, value);
    }

    /// A special value, if it is always the same for the whole workgroup.
    pub(super) fn workgroup_wide(&self, special: Special) -> Option<u64> {
        let attempt = self.grid.attempt;
        Some(match special {
            Special::Thread(axis) if attempt.geometry.block[axis] == 1 => 0,
            Special::Workgroup(axis) => self.common.id[axis].into(),
            Special::BlockSize(axis) => attempt.geometry.block[axis].into(),
            Special::GridSize(axis) => attempt.geometry.grid[axis].into(),
            Special::DynamicLds => attempt.launch.dynamic_lds.into(),
            Special::Workspace(bit) => attempt.geometry.workspace >> bit & u64::from(u32::MAX),
            Special::Thread(_)
            | Special::Lane
            | Special::Wave
            | Special::BarrierVotes
            | Special::Clock => return None,
        })
    }

    fn require_divisor(&mut self, divisor: Row) -> Result<(), Stop> {
        let (registers, mask) = (&self.wave.registers, self.strand.mask);
        let Some(lane) = lanes(mask & !registers.lanes_other_than(divisor, mask, 0)).next() else {
            return Ok(());
        };
        Err(match self.wave.registers.first_taint(divisor, 1 << lane) {
            Some((lane, taint)) => self.misuse(lane, taint, "divides by"),
            None => self.blame(lane, Cause::Fault, "divides by zero"),
        })
    }

    fn branch(&mut self, condition: Row, taken: Pc, otherwise: Pc) -> Result<(), Stop> {
        let mask = self.strand.mask;
        let takers = match self.wave.registers.uniform(condition) {
            Some(0) => 0,
            Some(_) => mask,
            None => {
                self.require_decidable(condition)?;
                self.wave.registers.lanes_other_than(condition, mask, 0)
            }
        };
        if takers == 0 || takers == mask {
            self.strand.pc = if takers == 0 { otherwise } else { taken };
            return Ok(());
        }
        self.wave.strands.insert(Strand {
            pc: otherwise,
            mask: mask & !takers,
            ..self.strand.clone()
        });
        (self.strand.pc, self.strand.mask) = (taken, takers);
        Ok(())
    }

    #[inline]
    fn require_decidable(&mut self, condition: Row) -> Result<(), Stop> {
        match self.wave.registers.tainted_lanes(condition, self.strand.mask) {
            0 => Ok(()),
            _ => self.check_condition(condition),
        }
    }

    /// Splits the strand into one for each value of a row, and lets `send` direct each.
    fn split_by(
        &mut self,
        row: Row,
        mut send: impl FnMut(&mut Self, u64) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        loop {
            let mask = self.strand.mask;
            let (value, alike) = self.first_alike(row, mask);
            let rest =
                (alike != mask).then(|| Strand { mask: mask & !alike, ..self.strand.clone() });
            self.strand.mask = alike;
            send(self, value)?;
            let Some(rest) = rest else { return Ok(()) };
            self.wave.strands.insert(std::mem::replace(&mut self.strand, rest));
        }
    }

    fn switch(&mut self, row: Row, cases: &[(u64, Pc)], default: Pc) -> Result<(), Stop> {
        self.require_decidable(row)?;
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
    pub(super) fn dynamic_stack(&self, lane: usize, more: u64) -> Result<u64, Stop> {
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
}
