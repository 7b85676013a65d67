//! The instruction sets that can be emulated.

use lowering::Target;

/// Targets whose instructions are spelt alike and behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Generation {
    Gfx9,
    Gfx11,
    Gfx12,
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
}

impl Isa {
    pub(super) fn of(target: Target) -> Option<Self> {
        let (generation, machine, architected_scratch) = match target.name() {
            "gfx90a" => (Generation::Gfx9, 0x3f, false),
            "gfx942" => (Generation::Gfx9, 0x4c, true),
            "gfx950" => (Generation::Gfx9, 0x4f, true),
            "gfx1100" => (Generation::Gfx11, 0x41, true),
            "gfx1201" => (Generation::Gfx12, 0x4e, true),
            _ => return None,
        };
        Some(Self { target, generation, machine, architected_scratch })
    }
}

/// Whether code objects for `target` can be run.
pub fn supports(target: Target) -> bool {
    Isa::of(target).is_some()
}
