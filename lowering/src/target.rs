//! The GPUs that can be compiled for, and what each allows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::names::{UnknownName, look_up, serde_as_text};

/// A maker of GPUs, and so one of LLVM's two GPU back ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Vendor {
    Amd,
    Nvidia,
}

impl Vendor {
    /// The vendor that a target triple names, if it names one.
    pub(crate) fn of_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next() {
            Some("amdgcn") => Some(Self::Amd),
            Some("nvptx64") => Some(Self::Nvidia),
            _ => None,
        }
    }

    /// The target triple for compute kernels.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Amd => "amdgcn-amd-amdhsa",
            Self::Nvidia => "nvptx64-nvidia-cuda",
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Amd => "AMD",
            Self::Nvidia => "NVIDIA",
        })
    }
}

const KIB: u64 = 1024;

/// Architectures that have the same LDS. The figures are from LLVM's AMDGPU subtarget features and
/// the CUDA programming guide's table of compute capabilities.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Family {
    names: &'static [&'static str],
    /// KiB that one workgroup can have.
    per_workgroup: u64,
    /// KiB in a compute unit, a workgroup processor (gfx10 on) or a multiprocessor.
    per_unit: u64,
    /// Bytes in which it is handed out.
    granule: u64,
    /// The PTX version to ask for: 8.0, or the first that knows the architecture.
    ptx: Option<u32>,
}

const fn amd(
    names: &'static [&'static str],
    per_workgroup: u64,
    per_unit: u64,
    granule: u64,
) -> Family {
    Family { names, per_workgroup, per_unit, granule, ptx: None }
}

const fn nvidia(
    names: &'static [&'static str],
    per_workgroup: u64,
    per_unit: u64,
    granule: u64,
    ptx: u32,
) -> Family {
    Family { names, per_workgroup, per_unit, granule, ptx: Some(ptx) }
}

#[rustfmt::skip]
static FAMILIES: [Family; 14] = [
    amd(&["gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx942"], 64, 64, 512),
    amd(&["gfx950"], 160, 160, 1280),
    amd(&["gfx1010", "gfx1011", "gfx1012", "gfx1013", "gfx1030", "gfx1031", "gfx1032", "gfx1033",
          "gfx1034", "gfx1035", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150",
          "gfx1151", "gfx1152", "gfx1153", "gfx1200", "gfx1201"], 64, 128, 512),
    nvidia(&["sm_70", "sm_72"], 96, 96, 256, 80),
    nvidia(&["sm_75"], 64, 64, 256, 80),
    nvidia(&["sm_80", "sm_87"], 163, 164, 128, 80),
    nvidia(&["sm_86", "sm_89"], 99, 100, 128, 80),
    nvidia(&["sm_90", "sm_90a"], 227, 228, 128, 80),
    nvidia(&["sm_100", "sm_100a"], 227, 228, 128, 86),
    nvidia(&["sm_103", "sm_103a"], 227, 228, 128, 88),
    nvidia(&["sm_110", "sm_110a"], 227, 228, 128, 90),
    nvidia(&["sm_120", "sm_120a"], 99, 100, 128, 87),
    nvidia(&["sm_121", "sm_121a"], 99, 100, 128, 88),
    nvidia(&["sm_88"], 99, 100, 128, 90),
];

/// A GPU architecture, such as `gfx942` or `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    name: &'static str,
    family: &'static Family,
}

impl Target {
    /// Every target.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        FAMILIES
            .iter()
            .flat_map(|family| family.names.iter().map(move |&name| Self { name, family }))
    }

    /// The name that LLVM knows it by.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Who makes it.
    pub fn vendor(self) -> Vendor {
        if self.family.ptx.is_some() { Vendor::Nvidia } else { Vendor::Amd }
    }

    /// The threads in a wave, unless a function's features say otherwise.
    pub fn wave_size(self) -> u32 {
        if self.name.starts_with("gfx9") { 64 } else { 32 }
    }

    /// The most LDS that a workgroup can have, static and dynamic together.
    pub fn lds_limit(self) -> u64 {
        self.family.per_workgroup * KIB
    }

    /// The most LDS that a kernel can declare.
    pub fn static_lds_limit(self) -> u64 {
        match self.vendor() {
            Vendor::Nvidia if !self.name.ends_with('a') => 48 * KIB,
            _ => self.lds_limit(),
        }
    }

    /// How many workgroups of that many LDS bytes fit a compute unit; `None` if LDS sets no limit.
    pub fn workgroups_per_unit(self, bytes: u64) -> Option<u64> {
        // From sm_80 on, the driver keeps the difference for itself, in every workgroup.
        let reserved = match self.vendor() {
            Vendor::Nvidia => (self.family.per_unit - self.family.per_workgroup) * KIB,
            Vendor::Amd => 0,
        };
        match bytes {
            0 => None,
            _ if bytes > self.lds_limit() => Some(0),
            _ => Some(
                self.family.per_unit * KIB
                    / (bytes + reserved).next_multiple_of(self.family.granule),
            ),
        }
    }

    /// The feature that selects a PTX version. Without one, the NVPTX back end aborts.
    pub(crate) fn ptx_feature(self) -> Option<String> {
        self.family.ptx.map(|version| format!("+ptx{version}"))
    }
}

impl FromStr for Target {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        look_up("target", name, Self::all(), |target| target.name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name)
    }
}

serde_as_text!(Target);

/// How hard the front end and the code generator optimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum OptLevel {
    O0,
    O1,
    #[default]
    O2,
    O3,
}

impl OptLevel {
    /// Every level.
    pub const ALL: [Self; 4] = [Self::O0, Self::O1, Self::O2, Self::O3];

    /// `O0` to `O3`.
    pub fn name(self) -> &'static str {
        ["O0", "O1", "O2", "O3"][self as usize]
    }
}

impl FromStr for OptLevel {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        look_up("optimisation level", name, Self::ALL, |level| level.name())
    }
}

impl fmt::Display for OptLevel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
