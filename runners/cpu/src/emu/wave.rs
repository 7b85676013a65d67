//! The registers and the private memory of one wave.

use super::decode::Decoder;
use super::flight::InFlight;
use super::mode::Mode;
use super::row::{Row, Rows, join};
use super::scratch::Scratch;
use super::taints::Taints;
use super::uses::{FIRST_VECTOR, Filter, Slot};
use crate::lanes::MAX_LANES;
use crate::memory::POISON;
use crate::polls::Polls;

/// The index of a scalar register. The named ones follow the general ones.
pub(super) type Sgpr = u8;
/// The index of a vector register. The accumulators follow the general ones.
pub(super) type Vgpr = u16;

/// The registers after a wave's own, through which a load to LDS passes.
pub(super) const STAGED: usize = 4;

/// The scalar registers that have names.
pub(super) mod named {
    use super::Sgpr;

    pub(in crate::emu) const VCC: Sgpr = 106;
    pub(in crate::emu) const TTMP: Sgpr = 108;
    pub(in crate::emu) const M0: Sgpr = 124;
    pub(in crate::emu) const EXEC: Sgpr = 126;
    pub(in crate::emu) const FLAT_SCRATCH: Sgpr = 128;
    pub(in crate::emu) const SCC: Sgpr = 130;
    /// Takes what is written to `null`.
    pub(in crate::emu) const DISCARD: Sgpr = 132;
}

/// An operand that is the same in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Uniform {
    Register(Sgpr),
    Constant(u64),
}

pub(super) struct Wave {
    /// Its position in its workgroup.
    pub number: usize,
    /// Room for any [`Sgpr`] and the one after it, so that indexing needs no check.
    pub scalars: [u32; 257],
    pub vectors: Rows,
    pub scratch: Scratch,
    /// The address of the next instruction.
    pub pc: u64,
    /// Every lane that the wave size allows.
    pub all_lanes: u64,
    pub mode: Mode,
    /// The operands that `s_set_gpr_idx_on` offsets by M0.
    pub indexed: u8,
    pub flight: InFlight,
    pub taints: Taints,
    /// The instructions that it has executed, which also serve as its clock.
    pub executed: u64,
    pub polls: Polls,
}

impl Wave {
    pub(super) fn new(number: usize, decoder: &Decoder, scratch_bytes: u32) -> Self {
        Self {
            number,
            scalars: [POISON; _],
            vectors: Rows::new(usize::from(decoder.vector_registers) + STAGED),
            scratch: Scratch::new(scratch_bytes),
            pc: 0,
            all_lanes: u64::MAX >> (MAX_LANES as u32 - decoder.wave_size),
            mode: Mode::default(),
            indexed: 0,
            flight: InFlight::new(decoder.isa),
            taints: Taints::default(),
            executed: 0,
            polls: Polls::default(),
        }
    }

    /// Forgets all that the last workgroup left behind.
    pub(super) fn poison(&mut self) {
        self.scalars.fill(POISON);
        self.vectors.as_flattened_mut().fill(POISON);
        self.scratch.clear();
        self.flight.clear();
        (self.indexed, self.taints, self.executed, self.polls) = Default::default();
    }

    /// Moves a thread's second and third coordinates from the first register to their own.
    pub(super) fn unpack_thread_ids(&mut self, axes: usize) {
        let packed = self.vectors[0];
        for (axis, row) in self.vectors.iter_mut().enumerate().take(axes) {
            *row = packed.map(|ids| ids >> (10 * axis) & 0x3ff);
        }
    }

    #[inline(always)]
    pub(super) fn word(&self, register: Sgpr) -> u32 {
        self.scalars[usize::from(register)]
    }

    #[inline(always)]
    pub(super) fn pair(&self, register: Sgpr) -> u64 {
        join(self.word(register), self.scalars[usize::from(register) + 1])
    }

    /// A narrower operand is the low part of this.
    #[inline(always)]
    pub(super) fn read(&self, operand: Uniform) -> u64 {
        match operand {
            Uniform::Register(register) => self.pair(register),
            Uniform::Constant(value) => value,
        }
    }

    #[inline(always)]
    pub(super) fn set_word(&mut self, register: Sgpr, value: u32) {
        self.scalars[usize::from(register)] = value;
    }

    /// Writes one register, or two if `wide`.
    #[inline(always)]
    pub(super) fn write(&mut self, register: Sgpr, wide: bool, value: u64) {
        self.set_word(register, value as u32);
        if wide {
            self.scalars[usize::from(register) + 1] = (value >> 32) as u32;
        }
    }

    #[inline(always)]
    pub(super) fn set_mask(&mut self, register: Sgpr, lanes: u64) {
        self.write(register, self.all_lanes == u64::MAX, lanes);
    }

    /// Covers the registers that are being loaded or are tainted.
    #[inline(always)]
    pub(super) fn watched(&self) -> Filter {
        self.flight.filter | self.taints.filter
    }

    /// A register's word in each lane. A scalar register has one.
    pub(super) fn words_mut(&mut self, slot: Slot) -> &mut [u32] {
        match slot.checked_sub(FIRST_VECTOR) {
            Some(vector) => self.row_mut(vector),
            None => std::slice::from_mut(&mut self.scalars[usize::from(slot)]),
        }
    }

    /// The active lanes.
    #[inline(always)]
    pub(super) fn exec(&self) -> u64 {
        self.pair(named::EXEC) & self.all_lanes
    }

    #[inline(always)]
    pub(super) fn row(&self, register: Vgpr) -> &Row {
        &self.vectors[usize::from(register)]
    }

    #[inline(always)]
    pub(super) fn row_mut(&mut self, register: Vgpr) -> &mut Row {
        &mut self.vectors[usize::from(register)]
    }
}
