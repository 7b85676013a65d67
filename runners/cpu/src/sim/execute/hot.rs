//! The operations that inner loops are made of, in a loop that is small enough to stay in registers.

use std::sync::atomic::Ordering::Relaxed;

use super::step::{Cpu, Stop};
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
            Action::Load(ref access) => self.load_broadcast(access, op, mask)?.then_some(pc + 1),
            Action::Checked(ref checked) => self.check_uniform(checked, op, mask).map(|()| pc + 1),
            Action::Branch { taken, otherwise } if may_jump => registers
                .uniform(op.inputs[0])
                .map(|value| if value == 0 { otherwise } else { taken }),
            Action::Jump(target) if may_jump && (target > pc || self.fuel > 1) => {
                self.fuel -= u32::from(target <= pc);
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

    /// Says whether it has made the load. It does if the address is uniform, and nothing is unusual.
    #[inline(always)]
    fn load_broadcast(&mut self, access: &Access, op: &Op, mask: u64) -> Result<bool, Stop> {
        let pointer = self.wave.registers.uniform(op.inputs[0]);
        let Some((memory, offset)) =
            pointer.and_then(|pointer| self.shared_memory(access.reach, access.flat(pointer)))
        else {
            return Ok(false);
        };
        let is_ordinary = memory.object.contains(offset, access.size)
            & (offset as u32 & (access.alignment - 1) == 0)
            & !access.is_volatile
            & memory.flaw.is_none()
            & !memory.is_uncertain.load(Relaxed);
        if !is_ordinary
            || (!memory.object.read_only && self.needs_check(memory, Kind::Read, mask)?)
        {
            return Ok(false);
        }
        let value = memory.object.store.read_defined(offset as u64, access.size);
        Ok(value.map(|value| self.wave.registers.set_uniform(op.out, mask, value)).is_some())
    }
}
