//! The vector unit.
//!
//! Every operand becomes rows of words, so that a formula has one loop for all of its encodings.
//! A plain register is used where it is, and any other operand is first written out.

use std::array;

use super::lanes::gather;
use crate::emu::instruction::{
    Adjustment, DESTINATION, Destination, Field, Operands, Place, Register, Rest, Source, VectorOp,
};
use crate::emu::row::{self, Row};
use crate::emu::semantics::{Inputs, MAX_SOURCES, Outputs};
use crate::emu::wave::{STAGED, Vgpr, Wave, named};
use crate::lanes::MAX_LANES;

const ZEROS: Row = [0; MAX_LANES];

/// Room for operands and results on their way.
#[repr(align(64))]
pub(super) struct Staging {
    sources: [[Row; 2]; MAX_SOURCES],
    outputs: [Outputs; 2],
}

impl Default for Staging {
    fn default() -> Self {
        let outputs = array::from_fn(|_| Outputs { words: [ZEROS; 2], flags: ZEROS });
        Self { sources: [[ZEROS; 2]; _], outputs }
    }
}

impl Adjustment {
    #[inline(always)]
    fn apply(self, word: u32) -> u32 {
        let Field { offset, width } = self.field;
        let (at_top, unused) = (word << (32 - offset - width), 32 - width);
        let field =
            if self.sign_extends { (at_top as i32 >> unused) as u32 } else { at_top >> unused };
        field & !self.clear ^ self.flip
    }
}

impl Source {
    /// The rows that hold the operand in the lanes of `mask`.
    #[inline(always)]
    fn rows<'a>(&self, wave: &'a Wave, mask: u64, room: &'a mut [Row; 2]) -> [&'a Row; 2] {
        let adjustment = Some(self.adjustment).filter(|&given| given != Adjustment::NONE);
        let ([low, high], wide) = (room, self.of.bits == 64);
        match self.place {
            Place::Vector(first) => {
                let (low, mut top) = (wave.row(first), wave.row(first + Vgpr::from(wide)));
                if let Some(adjustment) = adjustment {
                    row::fill(
                        high,
                        mask,
                        #[inline(always)]
                        |lane| adjustment.apply(top[lane]),
                    );
                    top = high;
                }
                return [if wide { low } else { top }, top];
            }
            Place::Uniform(operand) => {
                let value = wave.read(operand);
                let top = if wide { value >> 32 } else { value } as u32;
                let top = adjustment.map_or(top, |adjustment| adjustment.apply(top));
                row::fill(high, mask, |_| top);
                if wide {
                    row::fill(low, mask, |_| value as u32);
                    return [low, high];
                }
            }
            Place::Flag(flags) => row::expand(high, mask, wave.read(flags)),
            Place::LowerLanes { high: upper } => {
                row::fill(high, mask, |lane| {
                    (!(u64::MAX << lane) >> if upper { 32 } else { 0 }) as u32
                });
            }
        }
        [high, high]
    }
}

impl Operands {
    /// Beyond the wave's registers, the hardware reads the first and writes none.
    #[cold]
    pub(in crate::emu) fn offset(mut self, indexed: u8, wave: &Wave) -> Self {
        let by = wave.word(named::M0) & if wave.indexed == 0 { u32::MAX } else { 0xff };
        let offset = |register: Vgpr, wide: bool| {
            let register = u64::from(register) + u64::from(by);
            (register + u64::from(wide) < (wave.vectors.len() - STAGED) as u64)
                .then_some(register as Vgpr)
        };
        for (at, source) in self.sources.iter_mut().flatten().enumerate().take(3) {
            if let (1, Place::Vector(register)) = (indexed >> at & 1, &mut source.place) {
                *register = offset(*register, source.of.bits == 64).unwrap_or(0);
            }
        }
        if let Some(written @ Destination { register: Register::Vector(register), .. }) =
            self.destination
            && indexed & DESTINATION != 0
        {
            let moved = offset(register, written.holds.bits == 64).map(Register::Vector);
            self.destination = moved.map(|register| Destination { register, ..written });
        }
        self
    }
}

impl VectorOp {
    /// Gives the lanes that are to be written.
    #[inline(always)]
    fn compute(
        &self,
        operands: &Operands,
        wave: &Wave,
        room: &mut [[Row; 2]; MAX_SOURCES],
        outputs: &mut Outputs,
    ) -> u64 {
        let mask = match operands.destination {
            Some(Destination { register: Register::Scalar(_), .. }) => 1,
            _ => wave.exec(),
        };
        let read = if self.shuffle.is_some() { wave.all_lanes } else { mask };
        let mut inputs: Inputs<'_> = [[&ZEROS; 2]; _];
        for ((input, source), room) in inputs.iter_mut().zip(&operands.sources).zip(room) {
            let Some(source) = source else { break };
            *input = source.rows(wave, read, room);
        }
        let Some(shuffle) = &self.shuffle else {
            self.formula.each_lane(&inputs, mask, outputs);
            return mask;
        };
        let from = |lane: usize| shuffle.from[lane].map(usize::from);
        let [(low, valid), (high, _)] =
            inputs[shuffle.source].map(|row| gather(row, wave, shuffle.policy, from));
        inputs[shuffle.source] = [&low, &high];
        self.formula.each_lane(&inputs, mask, outputs);
        valid & shuffle.enabled
    }

    #[inline(always)]
    fn commit(&self, operands: &Operands, mask: u64, outputs: &mut Outputs, wave: &mut Wave) {
        if let Some(destination) = &operands.destination {
            destination.write(&mut outputs.words, mask, wave);
        }
        if self.flags.is_some() || self.narrows_exec {
            let flags = row::select(&outputs.flags, mask, |flag| flag != 0);
            wave.set_mask(self.flags.unwrap_or(named::EXEC), flags);
            if self.narrows_exec {
                wave.set_mask(named::EXEC, flags);
            }
        }
    }
}

impl Destination {
    #[inline(always)]
    fn write(&self, [low, high]: &mut [Row; 2], mask: u64, wave: &mut Wave) {
        let register = match self.register {
            Register::Scalar(register) => return wave.set_word(register, low[0]),
            Register::Vector(register) => register,
        };
        if self.field != Field::WORD {
            let (old, field, Field { offset, width }) =
                (wave.row(register), self.field.mask(), self.field);
            let kept = if self.rest == Rest::Kept { !field } else { 0 };
            let extension =
                if self.rest == Rest::SignExtended { u32::MAX << offset & !field } else { 0 };
            row::fill(high, mask, |lane| {
                let sign = (low[lane] >> (width - 1) & 1).wrapping_neg();
                low[lane] << offset & field | old[lane] & kept | sign & extension
            });
            return row::blend(wave.row_mut(register), mask, high);
        }
        row::blend(wave.row_mut(register), mask, low);
        if self.holds.bits == 64 {
            row::blend(wave.row_mut(register + 1), mask, high);
        }
    }
}

impl Staging {
    #[inline(always)]
    pub(super) fn execute(&mut self, operation: &VectorOp, wave: &mut Wave) {
        let operands = match operation.indexed | wave.indexed {
            0 => &operation.operands,
            indexed => &operation.operands.offset(indexed, wave),
        };
        let mask = operation.compute(operands, wave, &mut self.sources, &mut self.outputs[0]);
        operation.commit(operands, mask, &mut self.outputs[0], wave);
    }

    #[inline(always)]
    pub(super) fn execute_pair(&mut self, operations: &[VectorOp; 2], wave: &mut Wave) {
        let mut masks = [0; 2];
        for (at, operation) in operations.iter().enumerate() {
            masks[at] = operation.compute(
                &operation.operands,
                wave,
                &mut self.sources,
                &mut self.outputs[at],
            );
        }
        for (at, operation) in operations.iter().enumerate() {
            operation.commit(&operation.operands, masks[at], &mut self.outputs[at], wave);
        }
    }
}
