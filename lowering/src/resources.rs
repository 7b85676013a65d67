//! What a kernel takes of a compute unit besides LDS, and how many of its workgroups then fit.
//!
//! AMD's figures are those of LLVM's `AMDGPUBaseInfo.cpp`. NVIDIA's are from `cuda_occupancy.h`, and
//! from the CUDA programming guide's table of compute capabilities. Neither counts the stack, which
//! is in global memory.

use serde::{Deserialize, Serialize};

use crate::{Target, Vendor};

/// One kernel's figures, from its machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// The 32-bit registers of each thread.
    pub registers: u64,
    /// The scalar registers of each wave, on AMD.
    pub scalar_registers: Option<u64>,
    /// The registers spilled on AMD, and the bytes of spill stores on NVIDIA.
    pub spills: u64,
    /// The bytes of stack for each thread that the compiler could count.
    pub stack: u64,
    /// The threads in a wave, if the code says.
    pub wave_size: Option<u64>,
}

/// The SIMDs of a compute unit, of a workgroup processor from gfx10 on, or of a multiprocessor.
const SIMDS: u64 = 4;

/// One SIMD.
struct Simd {
    waves: u64,
    /// The registers of each lane, and the number in which a wave gets them.
    registers: u64,
    granule: u64,
}

impl Target {
    /// How many workgroups of `threads` threads and `lds` bytes fit a compute unit at once.
    pub fn occupancy(self, resources: &Resources, threads: u64, lds: u64) -> u64 {
        let wave_size = resources.wave_size.unwrap_or(self.wave_size().into()).max(1);
        let (simd, waves) = (self.simd(wave_size), threads.div_ceil(wave_size).max(1));
        let registers = resources.registers.clamp(1, simd.registers + 1);
        let by_registers = simd.registers / registers.next_multiple_of(simd.granule);
        let by_scalars =
            match resources.scalar_registers.filter(|_| self.name().starts_with("gfx9")) {
                None | Some(..=80) => simd.waves,
                Some(81..=88) => 9,
                Some(89..=100) => 8,
                Some(_) => 7,
            };
        let by_waves = SIMDS * simd.waves.min(by_registers).min(by_scalars) / waves;
        by_waves
            .min(self.most_workgroups(waves))
            .min(self.workgroups_per_unit(lds).unwrap_or(u64::MAX))
    }

    fn simd(self, wave_size: u64) -> Simd {
        let (waves, registers, granule) = match (self.capability(), self.name()) {
            (Some(75), _) => (8, 512, 8),
            (Some(86..=89 | 110..), _) => (12, 512, 8),
            (Some(_), _) => (16, 512, 8),
            (_, "gfx90a" | "gfx942" | "gfx950") => (8, 512, 8),
            (_, name) if name.starts_with("gfx9") => (10, 256, 4),
            (_, name) if name.starts_with("gfx101") => (20, 1024, 8),
            (_, "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201") => (16, 1536, 24),
            _ => (16, 1024, 16),
        };
        // A wave of 64 takes two registers of a SIMD of 32 lanes for each of its own.
        let share = if wave_size > self.wave_size().into() { 2 } else { 1 };
        Simd { waves, registers: registers / share, granule: granule / share }
    }

    /// The limit on workgroups of that many waves, whatever else they take.
    fn most_workgroups(self, waves: u64) -> u64 {
        match (self.vendor(), self.capability()) {
            // It is the number of barriers, and a single wave needs none.
            (Vendor::Amd, _) if waves == 1 => u64::MAX,
            (Vendor::Amd, _) if self.name().starts_with("gfx9") => 16,
            (_, Some(75 | 86..=88)) => 16,
            (_, Some(89 | 110..)) => 24,
            _ => 32,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_scarcest_thing_decides() {
        for (target, registers, scalars, threads, lds, expected) in [
            ("sm_90", 32, None, 256, 0, 8),
            ("sm_90", 33, None, 256, 0, 6),
            ("sm_90", 32, None, 32, 0, 32),
            ("sm_90", 32, None, 256, 48 << 10, 4),
            ("sm_90", 72, None, 1024, 0, 0),
            ("sm_86", 32, None, 256, 0, 6),
            ("gfx942", 64, Some(20), 256, 0, 8),
            ("gfx942", 129, Some(20), 256, 0, 3),
            ("gfx906", 24, Some(90), 256, 0, 8),
            ("gfx906", 24, Some(20), 128, 0, 16),
            ("gfx1100", 97, Some(105), 128, 0, 12),
            ("gfx1102", 97, Some(105), 128, 0, 9),
        ] {
            let resources =
                Resources { registers, scalar_registers: scalars, ..Resources::default() };
            let found = target.parse::<Target>().unwrap().occupancy(&resources, threads, lds);
            assert_eq!(found, expected, "{target}, {resources:?}, {threads} threads");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn taking_more_never_fits_more(
            target in prop::sample::select(Target::all().collect::<Vec<_>>()),
            [registers, threads, lds] in [0..600u64, 1..1025u64, 0..70_000u64],
            more in [0..50u64, 0..50u64, 0..5000u64],
        ) {
            let fit = |registers, threads, lds| target.occupancy(&Resources { registers, ..Resources::default() }, threads, lds);
            prop_assert!(fit(registers + more[0], threads + more[1], lds + more[2]) <= fit(registers, threads, lds));
        }
    }
}
