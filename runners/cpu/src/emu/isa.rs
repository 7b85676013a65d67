//! The instruction sets that can be emulated.

use lowering::Target;

/// Targets whose instructions are spelt alike and behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// Where a target keeps the accumulator registers of its matrix instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Accumulators {
    None,
    /// In a file of their own, as large as that of the vector registers.
    Separate,
    /// After the vector registers, from where the kernel descriptor says.
    Unified,
}

/// What sets one target apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Isa {
    pub target: Target,
    pub generation: Generation,
    /// The number for the target in a code object's ELF flags.
    pub machine: u8,
    /// Whether the hardware finds a wave's scratch by itself, without set-up code in the kernel.
    pub architected_scratch: bool,
    /// Whether a thread's three coordinates start out in one register.
    pub packs_thread_ids: bool,
    pub accumulators: Accumulators,
}

/// Each target with its `EF_AMDGPU_MACH` number, from LLVM's AMDGPU usage guide.
#[rustfmt::skip]
const MACHINES: [(Generation, &[(&str, u8)]); 4] = [
    (Generation::Gfx9, &[
        ("gfx900", 0x2c), ("gfx902", 0x2d), ("gfx904", 0x2e), ("gfx906", 0x2f), ("gfx908", 0x30),
        ("gfx909", 0x31), ("gfx90a", 0x3f), ("gfx90c", 0x32), ("gfx942", 0x4c), ("gfx950", 0x4f),
    ]),
    (Generation::Gfx10, &[
        ("gfx1010", 0x33), ("gfx1011", 0x34), ("gfx1012", 0x35), ("gfx1013", 0x42),
        ("gfx1030", 0x36), ("gfx1031", 0x37), ("gfx1032", 0x38), ("gfx1033", 0x39),
        ("gfx1034", 0x3e), ("gfx1035", 0x3d), ("gfx1036", 0x45),
    ]),
    (Generation::Gfx11, &[
        ("gfx1100", 0x41), ("gfx1101", 0x46), ("gfx1102", 0x47), ("gfx1103", 0x44),
        ("gfx1150", 0x43), ("gfx1151", 0x4a), ("gfx1152", 0x55), ("gfx1153", 0x58),
    ]),
    (Generation::Gfx12, &[("gfx1200", 0x48), ("gfx1201", 0x4e)]),
];

impl Isa {
    pub(super) fn of(target: Target) -> Option<Self> {
        let name = target.name();
        let (generation, machine) = MACHINES.iter().find_map(|&(generation, machines)| {
            machines.iter().find(|(known, _)| *known == name).map(|found| (generation, found.1))
        })?;
        let accumulators = match name {
            "gfx908" => Accumulators::Separate,
            "gfx90a" | "gfx942" | "gfx950" => Accumulators::Unified,
            _ => Accumulators::None,
        };
        let is_recent = generation >= Generation::Gfx11;
        Some(Self {
            target,
            generation,
            machine,
            architected_scratch: is_recent || matches!(name, "gfx942" | "gfx950"),
            packs_thread_ids: is_recent || accumulators == Accumulators::Unified,
            accumulators,
        })
    }

    /// Whether an atomic store for the whole device differs from a plain one.
    pub(super) fn marks_atomic_stores(self) -> bool {
        self.generation == Generation::Gfx12 || matches!(self.target.name(), "gfx942" | "gfx950")
    }
}

/// Whether code objects for `target` can be run.
pub fn supports(target: Target) -> bool {
    Isa::of(target).is_some()
}
