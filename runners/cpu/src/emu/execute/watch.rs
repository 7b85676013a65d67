//! Instructions that may use a register that is still being loaded, or that is tainted.

use super::executor::{Executed, Executor, Workbench};
use crate::check::Taint;
use crate::emu::flight::Counter;
use crate::emu::instruction::{Address, Condition, Exit, Step};
use crate::emu::isa::Generation;
use crate::emu::row::join;
use crate::emu::uses::{Role, Slot, Span, Uses};
use crate::emu::wave::{Sgpr, named};
use crate::lanes::lanes;

impl Executor<'_, '_> {
    /// The counter whose earlier loads reach their registers before those of `step` do.
    fn follows(&self, step: &Step) -> Option<Counter> {
        match step {
            Step::Access(access) if matches!(access.address, Address::Lds(_)) => Some(Counter::Lds),
            Step::Access(_) => {
                (self.dispatch.isa().generation < Generation::Gfx12).then_some(Counter::Loads)
            }
            Step::Counted(counted) => Some(counted.counter).filter(|&it| it == Counter::Lds),
            _ => None,
        }
    }

    fn check_waits(&self, uses: &Uses, follows: Option<Counter>) -> Executed {
        for load in self.wave.flight.loads(uses.filter()) {
            for each in &uses.list {
                let is_in_order = each.role == Role::Write && follows == Some(load.ticket.counter);
                if let Some(slot) = each.registers.overlap(load.registers)
                    && let lanes @ 1.. = each.lanes(self.wave) & load.lanes
                    && !is_in_order
                {
                    return Err(self.missing_wait(load, slot, each.role, lanes));
                }
            }
        }
        Ok(())
    }

    /// A lane in which one of the registers that have that role is tainted, and why.
    fn tainted(&self, uses: &Uses, role: Role) -> Option<(usize, Taint)> {
        uses.list.iter().filter(|each| each.role == role).find_map(|each| {
            let (lane, taint) = self.wave.taints.find(each.registers, each.lanes(self.wave))?;
            Some((if each.registers.is_scalar() { self.first_active() } else { lane }, taint))
        })
    }

    /// The lanes whose bit of a mask is tainted.
    fn doubtful_lanes(&self, mask: Sgpr) -> u64 {
        let bits = |slot: Slot| self.wave.taints.get(slot).map_or(0, |marks| marks.bits[0]);
        join(bits(mask.into()), bits(Slot::from(mask) + 1)) & self.wave.all_lanes
    }

    fn branch_on_mask(&self, mask: Sgpr) -> Executed {
        lanes(self.doubtful_lanes(mask)).try_for_each(|lane| {
            let marks = self.wave.taints.get(Slot::from(mask) + lane as Slot / 32);
            self.branch_on(lane, marks.map(|it| it.cause(lane)).unwrap_or_default())
        })
    }

    #[inline(never)]
    pub(super) fn execute_watched(&mut self, step: &Step, bench: &mut Workbench) -> Executed {
        let Workbench { staging, uses } = bench;
        uses.of_step(step, Some(self.wave));
        self.check_waits(uses, self.follows(step))?;
        if self.wave.taints.filter == 0 {
            return self.execute(step, staging);
        }
        if let Some((lane, taint)) =
            self.tainted(uses, Role::Address).filter(|_| self.wave.exec() != 0)
        {
            return Err(self.misuse(lane, taint, "makes an address of"));
        }
        match step {
            _ if uses.list.is_empty() => self.execute(step, staging),
            Step::Access(_) | Step::ScalarLoad(_) => self.execute(step, staging),
            Step::Counted(counted) => {
                staging.compute_with_taints(&counted.step, uses, self.wave);
                self.count(counted);
                Ok(())
            }
            _ => {
                staging.compute_with_taints(step, uses, self.wave);
                // Narrowing EXEC is how lanes branch.
                self.branch_on_mask(named::EXEC)?;
                self.wave.taints.clear(Span::scalar(named::EXEC, 2), 1);
                Ok(())
            }
        }
    }

    #[inline(never)]
    pub(super) fn watch_exit(&mut self, exit: &Exit, uses: &mut Uses) -> Executed {
        uses.of_exit(exit);
        self.check_waits(uses, None)?;
        match *exit {
            _ if self.wave.exec() == 0 => {}
            Exit::Branch { condition: Condition::AnyLane(mask, _), .. } => {
                if self.wave.pair(mask) & self.wave.all_lanes & !self.doubtful_lanes(mask) == 0 {
                    self.branch_on_mask(mask)?;
                }
            }
            _ => {
                if let Some((lane, taint)) = self.tainted(uses, Role::Read) {
                    self.branch_on(lane, taint)?;
                }
            }
        }
        if let Exit::Jump { link: Some(link), .. } = *exit {
            self.wave.taints.clear(Span::scalar(link, 2), 1);
        }
        Ok(())
    }
}
