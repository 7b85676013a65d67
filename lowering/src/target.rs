//! The GPUs that can be compiled for, and what each allows.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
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

/// Architectures that have the same LDS. The figures are from LLVM's AMDGPU subtarget features,
/// Mesa's `lds_alloc_granularity` and the CUDA programming guide's table of compute capabilities.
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
static FAMILIES: [Family; 15] = [
    amd(&["gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx942"], 64, 64, 512),
    amd(&["gfx950"], 160, 160, 1280),
    amd(&["gfx1010", "gfx1011", "gfx1012", "gfx1013"], 64, 128, 512),
    amd(&["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1100",
          "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1200",
          "gfx1201"], 64, 128, 1024),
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

/// A mode of an AMD GPU that a target id can name, as `xnack` in `gfx90a:xnack+`.
struct Mode {
    /// LLVM's features for off and on.
    features: [&'static str; 2],
    /// The starts of the names of the processors that have it.
    processors: &'static [&'static str],
}

/// In the order of a canonical target id.
const MODES: [Mode; 2] = [
    Mode {
        features: ["-sramecc", "+sramecc"],
        processors: &["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"],
    },
    Mode { features: ["-xnack", "+xnack"], processors: &["gfx9", "gfx101"] },
];

impl Mode {
    fn name(&self) -> &'static str {
        &self.features[0][1..]
    }
}

/// A GPU architecture, such as `gfx942`, `gfx90a:xnack+` or `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    name: &'static str,
    family: &'static Family,
    /// Whether each of [`MODES`] is on. Code that leaves one open runs either way.
    modes: [Option<bool>; 2],
}

impl Target {
    /// Every processor, with its modes left open.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        FAMILIES.iter().flat_map(|family| {
            family.names.iter().map(move |&name| Self { name, family, modes: [None; 2] })
        })
    }

    /// The processor's name, without the modes.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether code for this target can be loaded by a GPU that is `gpu`.
    pub fn runs_on(self, gpu: Self) -> bool {
        let mut modes = self.modes.into_iter().zip(gpu.modes);
        self.name == gpu.name
            && modes.all(|(ours, its)| ours.is_none() || its.is_none() || ours == its)
    }

    /// NVIDIA's compute capability, such as 90 for `sm_90a`.
    pub fn capability(self) -> Option<u32> {
        self.name.strip_prefix("sm_")?.trim_end_matches('a').parse().ok()
    }

    /// LLVM's features for the modes that are set.
    pub(crate) fn features(self) -> impl Iterator<Item = &'static str> {
        MODES
            .iter()
            .zip(self.modes)
            .filter_map(|(mode, is_on)| Some(mode.features[usize::from(is_on?)]))
    }

    /// This target with a mode set, as `xnack+` says.
    fn with_mode(mut self, setting: &str) -> Option<Self> {
        let (name, sign) = setting.split_at_checked(setting.len().checked_sub(1)?)?;
        let at = MODES
            .iter()
            .position(|mode| mode.name().eq_ignore_ascii_case(name) && self.has(mode))?;
        let is_on = ["-", "+"].iter().position(|&each| each == sign)? == 1;
        self.modes[at].replace(is_on).is_none().then_some(self)
    }

    fn has(self, mode: &Mode) -> bool {
        mode.processors.iter().any(|start| self.name.starts_with(start))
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

    /// The LDS in a compute unit.
    pub fn lds_per_unit(self) -> u64 {
        self.family.per_unit * KIB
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

    fn from_str(id: &str) -> Result<Self, UnknownName> {
        let mut parts = id.trim().split(':');
        let name = parts.next().unwrap_or_default();
        let processor = look_up("target", name, Self::all(), |target| target.name)?;
        parts.try_fold(processor, Self::with_mode).ok_or_else(|| {
            let modes = MODES.iter().filter(|mode| processor.has(mode)).map(Mode::name);
            let advice = match modes
                .format_with(" and ", |name, out| out(&format_args!("`:{name}`")))
                .to_string()
            {
                none if none.is_empty() => format!("{processor} has no modes"),
                modes => format!("{processor} takes {modes} once, with `+` or `-` after it"),
            };
            UnknownName { what: "target", name: id.to_owned(), advice }
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modes = self.features().map(|feature| format!(":{}{}", &feature[1..], &feature[..1]));
        out.pad(&format!("{}{}", self.name, modes.format("")))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn target(id: &str) -> Target {
        id.parse().unwrap()
    }

    #[test]
    fn a_target_id_has_one_spelling_and_only_its_processors_modes() {
        assert_eq!(target("GFX90A:XNACK+:sramecc-").to_string(), "gfx90a:sramecc-:xnack+");
        for wrong in [
            "gfx90a:",
            "gfx90a:xnack",
            "gfx90a:xnack+:xnack-",
            "gfx900:sramecc+",
            "gfx1100:xnack+",
            "sm_90:xnack+",
            "gfx90a:é",
        ] {
            assert!(wrong.parse::<Target>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn code_runs_where_no_mode_contradicts_it() {
        let gpu = target("gfx90a:sramecc+:xnack-");
        let runs = ["gfx90a", "gfx90a:xnack-", "gfx90a:xnack+", "gfx942"]
            .map(|id| target(id).runs_on(gpu));
        assert_eq!(runs, [true, true, false, false]);
    }

    #[test]
    fn lds_is_handed_out_by_the_kibibyte_from_gfx1030_on() {
        let fitting =
            ["gfx1010", "gfx1030", "gfx1201"].map(|id| target(id).workgroups_per_unit(1025));
        assert_eq!(fitting, [Some(85), Some(64), Some(64)]);
    }
}
