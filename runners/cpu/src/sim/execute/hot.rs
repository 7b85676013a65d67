//! The operations that inner loops are made of, in a loop that is small enough to stay in registers.

use std::sync::atomic::Ordering::Relaxed;

use super::step::{Cpu, Stop};
use crate::arith::int::ones;
use crate::check::Kind;
use crate::lanes::vectorised;
use crate::sim::program::{Access, Action, Checked, Op, Pc};

impl Cpu<'_, '_> {
    /// Runs computations, broadcast loads and the jumps that cannot let another strand go first.
    /// Stops before any other operation.
    #[inline(never)]
    pub(super) fn run_hot(&mut self) -> Result<(), Stop> {
        vectorised(
            #[inline(always)]
            || {
                let (ops, mask, mut pc) = (&self.program.ops[..], self.strand.mask, self.strand.pc);
                let may_jump = self.wave.strands.0.is_empty() && !self.wave.polls.has_repeated(1);
                while let Some(next) = self.run_if_hot(&ops[pc as usize], pc, mask, may_jump)? {
                    pc = next;
                }
                self.strand.pc = pc;
                Ok(())
            },
        )
    }

    /// Gives the next operation if it has run this one.
    #[inline(always)]
    fn run_if_hot(
        &mut self,
        op: &Op,
        pc: Pc,
        mask: u64,
        may_jump: bool,
    ) -> Result<Option<Pc>, Stop> {
        let registers = &mut self.wave.registers;
        if let Action::Compute(computation) = &op.action {
            registers.compute(computation, op.out, &op.inputs, mask);
            return Ok(Some(pc + 1));
        }
        Ok(match op.action {
            Action::Load(ref access) => {
                let Some(pointer) = registers.uniform(op.inputs[0]) else { return Ok(None) };
                let Some(value) = self.read_broadcast(access, pointer, mask)? else {
                    return Ok(None);
                };
                self.wave.registers.set_uniform(op.out, mask, value);
                Some(pc + 1)
            }
            Action::Checked(ref checked) => self.check_uniform(checked, op, mask).map(|()| pc + 1),
            Action::Branch { taken, otherwise } if may_jump => registers
                .uniform(op.inputs[0])
                .map(|value| if value == 0 { otherwise } else { taken }),
            Action::Jump(target) if may_jump && target > pc => Some(target),
            Action::Jump(target) if may_jump && self.fuel > 1 && !self.pauses_for_gang(pc) => {
                self.fuel -= 1;
                Some(target)
            }
            _ => None,
        })
    }

    #[inline(always)]
    fn check_uniform(&mut self, checked: &Checked, op: &Op, mask: u64) -> Option<()> {
        let registers = &mut self.wave.registers;
        let inputs = [registers.uniform(op.inputs[0])?, registers.uniform(op.inputs[1])?, 0, 0];
        (checked.spoilt.evaluate(inputs) == 0)
            .then(|| registers.set_uniform(op.out, mask, checked.computation.evaluate(inputs)))
    }

    /// Whether the wave, which is about to take the backward jump at `pc`, is to end its slice there
    /// and join a gang. Replays make none, because a taint would change their course.
    #[inline]
    pub(super) fn pauses_for_gang(&mut self, pc: Pc) -> bool {
        let is_whole = self.strand.mask == ones::<u64>(self.program.wave_size);
        if is_whole && self.common.loops.wants_gang(pc) && !self.grid.attempt.checker.is_serial() {
            (self.wave.paused_after, self.fuel) = (Some(pc), 1);
        }
        self.wave.paused_after.is_some()
    }

    /// What the lanes all load through one pointer, unless something about that is unusual.
    #[inline(always)]
    pub(super) fn read_broadcast(
        &mut self,
        access: &Access,
        pointer: u64,
        mask: u64,
    ) -> Result<Option<u64>, Stop> {
        let Some((memory, offset)) = self.shared_memory(access.reach, access.flat(pointer)) else {
            return Ok(None);
        };
        let is_ordinary = memory.object.contains(offset, access.size)
            & (offset as u32 & (access.alignment - 1) == 0)
            & !access.is_volatile
            & memory.flaw.is_none()
            & !memory.is_uncertain.load(Relaxed);
        if !is_ordinary
            || (!memory.object.read_only && self.needs_check(memory, Kind::Read, mask)?)
        {
            return Ok(None);
        }
        Ok(memory.object.store.read_defined(offset as u64, access.size))
    }
}
