//! The slots of a kernel's LDS.
//!
//! A variable that no pass has placed gets a slot of its own, so that an overrun is caught. Those
//! that a pass has placed share one slot, laid out as they will be on the GPU.

use itertools::Itertools;

use super::shape::{Decoded, Unsupported};
use crate::sim::program::{LdsVariable, slot};

/// The most LDS, over all slots, that a kernel may refer to.
const MAX_TOTAL_BYTES: u64 = 16 << 20;
/// What CUDA's driver keeps for itself in each block, from sm_80 on.
const RESERVED_BYTES: u64 = 1024;

pub(crate) struct Slots {
    pub variables: Vec<LdsVariable>,
    pub placed_bytes: u64,
    pub unplaced_bytes: u64,
    /// Where dynamic arrays without a place of their own start.
    dynamic: Option<u64>,
}

impl Slots {
    /// Slot 0 stays empty unless it is placed, because its offset is NVPTX's null pointer.
    pub(crate) fn new() -> Self {
        let variables = vec![LdsVariable::default()];
        Self { variables, placed_bytes: 0, unplaced_bytes: 0, dynamic: None }
    }

    /// Makes one block of the first `bytes`, for variables whose addresses are absolute.
    pub(super) fn place_from_zero(&mut self, bytes: u64) {
        self.placed_bytes = bytes;
        self.variables[0] = self.placed_block();
    }

    /// Makes neighbours of symbols with these sizes and alignments, since NVPTX code keeps 16-bit
    /// differences between them. Gives their addresses.
    pub(crate) fn pack(&mut self, symbols: &[(u64, u64)], dynamic_alignment: u64) -> Vec<u64> {
        let start = slot::start(self.variables.len());
        let place = |&(size, alignment): &(u64, u64)| {
            let offset = self.placed_bytes.next_multiple_of(alignment);
            self.placed_bytes = offset + size.min(slot::MAX_BYTES);
            start + offset
        };
        let addresses = symbols.iter().map(place).collect();
        self.placed_bytes = self.placed_bytes.next_multiple_of(dynamic_alignment);
        self.dynamic = Some(start + self.placed_bytes);
        self.variables.push(self.placed_block());
        addresses
    }

    fn placed_block(&self) -> LdsVariable {
        LdsVariable {
            name: "the kernel's LDS".to_owned(),
            static_bytes: self.placed_bytes,
            is_dynamic: true,
            ..LdsVariable::default()
        }
    }

    /// The address of a variable that has not been placed. All dynamic arrays have the same.
    pub(crate) fn add(&mut self, variable: LdsVariable) -> Decoded<u64> {
        if let Some(address) = self.dynamic.filter(|_| variable.is_dynamic) {
            return Ok(address);
        }
        if variable.static_bytes >= slot::MAX_BYTES
            || self.unplaced_bytes + variable.static_bytes > MAX_TOTAL_BYTES
            || self.variables.len() == slot::COUNT
        {
            return Err(Unsupported(format!(
                "the LDS variable {}, past the limits of {} variables, {} bytes in one, \
                 {MAX_TOTAL_BYTES} in all",
                variable.name,
                slot::COUNT - 1,
                slot::MAX_BYTES - 1
            )));
        }
        let address = slot::start(self.variables.len());
        self.unplaced_bytes += variable.static_bytes;
        self.dynamic = self.dynamic.or(variable.is_dynamic.then_some(address));
        self.variables.push(variable);
        Ok(address)
    }

    /// The start of the one slot so far that is large enough for a matrix, if there is just one.
    pub(crate) fn only_matrix_holder(&self) -> Option<u64> {
        let is_large =
            |it: &LdsVariable| !it.starts_zeroed && (it.is_dynamic || it.static_bytes >= 256);
        self.variables.iter().positions(is_large).exactly_one().ok().map(slot::start)
    }

    /// The address of the memory through which the tiles of CUDA's cooperative groups talk.
    pub(crate) fn reserved(&mut self) -> Decoded<u64> {
        if let Some(index) = self.variables.iter().position(|variable| variable.starts_zeroed) {
            return Ok(slot::start(index));
        }
        let address = self.add(LdsVariable {
            name: "the reserved shared memory".to_owned(),
            static_bytes: RESERVED_BYTES,
            starts_zeroed: true,
            ..LdsVariable::default()
        })?;
        self.unplaced_bytes -= RESERVED_BYTES;
        Ok(address)
    }
}
