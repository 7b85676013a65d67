//! Hands `printf`, `assert`, `malloc` and `free` to the machine.

use results::Cause;

use super::step::{Cpu, Stop};
use crate::lanes::{first_lane, lanes};
use crate::machine::{Caller, SystemCall};
use crate::sim::program::{Access, Reach, Row};

/// One lane of a running strand.
struct Thread<'c, 's, 'a> {
    cpu: &'c mut Cpu<'s, 'a>,
    lane: usize,
}

impl<'s, 'a: 's> Caller for Thread<'_, 's, 'a> {
    type Stop = Stop;

    fn workgroup(&self) -> u64 {
        self.cpu.common.ordinal
    }

    fn read(&mut self, address: u64, size: u32) -> Result<u64, Stop> {
        let access = Access {
            reach: Reach::Flat,
            is_volatile: false,
            size,
            alignment: size,
            offset: 0,
            pointer_mask: u64::MAX,
        };
        // Between calls, the rows that pass arguments are free.
        let (pointer, value, mask) = (Row::absolute(0), Row::absolute(1), 1 << self.lane);
        self.cpu.wave.registers.set_uniform(pointer, mask, address);
        self.cpu.load(&access, value, pointer, mask)?;
        self.cpu.require_clean_lanes(value, mask, "prints")?;
        Ok(self.cpu.wave.registers.lane(value, self.lane))
    }

    fn blame(&self, cause: Cause, does: &str) -> Stop {
        self.cpu.blame(self.lane, cause, does)
    }
}

impl<'s, 'a: 's> Cpu<'s, 'a> {
    pub(super) fn system_call(
        &mut self,
        call: SystemCall,
        out: Row,
        inputs: [Row; 4],
    ) -> Result<(), Stop> {
        inputs.into_iter().try_for_each(|row| self.require_clean(row, "calls the runtime with"))?;
        let (attempt, inputs) = (self.grid.attempt, inputs.map(|row| self.wave.registers.get(row)));
        for lane in lanes(self.strand.mask) {
            let arguments = inputs.each_ref().map(|row| row[lane]);
            let result = attempt.serve(call, arguments, &mut Thread { cpu: self, lane })?;
            self.wave.registers.set_uniform(out, 1 << lane, result);
        }
        Ok(())
    }

    pub(super) fn interrupt_host(&mut self) -> Result<(), Stop> {
        let outcome = self.grid.attempt.interrupt_host(self.common.ordinal);
        outcome.map_err(|why| self.blame(first_lane(self.strand.mask), why.cause, &why.message))
    }
}
