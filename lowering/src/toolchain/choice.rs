//! Which programs, SDKs and back-end settings a compilation uses.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Tool;
use super::sdk::Sdks;
use crate::ir::{Module, Place};
use crate::{Error, Target, Vendor};

/// The program that compiles source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Driver {
    /// To IR, which any lowering can take.
    #[default]
    Clang,
    /// Straight to PTX.
    Nvcc,
    /// Straight to a code object.
    Hipcc,
}

impl Driver {
    /// Every driver.
    pub const ALL: [Self; 3] = [Self::Clang, Self::Nvcc, Self::Hipcc];

    /// Its program.
    pub fn tool(self) -> Tool {
        [Tool::Clang, Tool::Nvcc, Tool::Hipcc][self as usize]
    }
}

/// How one toolchain differs from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Overrides {
    /// An LLVM build, or a ROCm or CUDA installation, whose tools and SDK come first.
    pub folder: Option<PathBuf>,
    /// The program that compiles source.
    pub driver: Driver,
    /// Options for `llc`, or for `nvcc` or `hipcc`.
    pub flags: Vec<String>,
    /// Options for `opt`, which runs the `llvm:` passes of a lowering.
    pub opt_flags: Vec<String>,
    /// Target features, such as `+wavefrontsize64`.
    pub features: Vec<String>,
}

impl Overrides {
    /// Fails on a folder that would change nothing, which is surely not the one that was meant.
    pub fn check_folder(folder: &Path) -> Result<(), String> {
        let name = folder.display();
        if !folder.is_dir() {
            Err(format!("the toolchain {name} is not a folder"))
        } else if Tool::ALL.iter().all(|tool| tool.within(folder).is_none()) {
            let tools = Tool::ALL.map(Tool::name).join(", ");
            Err(format!("the toolchain {name} and its `bin` have none of {tools}"))
        } else {
            Ok(())
        }
    }
}

/// Everything that decides the machine code, besides a [`Source`](super::Source) and a
/// [`Build`](super::Build).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Toolchain {
    /// Each of [`Tool::ALL`], where it is installed.
    installed: [Option<PathBuf>; Tool::ALL.len()],
    /// Each of them, from a folder that the user named.
    chosen: [Option<PathBuf>; Tool::ALL.len()],
    pub(super) sdks: Sdks,
    pub(super) driver: Driver,
    pub(super) flags: Vec<String>,
    pub(super) opt_flags: Vec<String>,
    features: Vec<String>,
    /// The folder in which each run of a tool is recorded.
    pub(super) transcript: Option<PathBuf>,
}

impl Toolchain {
    /// Looks in `preferred`, then on `PATH` and where the set-up script installs.
    pub fn find(preferred: Option<&Path>) -> Self {
        let installed = Tool::ALL.map(Tool::installed);
        let sdks = Sdks::installed(installed[Tool::Nvcc as usize].as_deref());
        Self { installed, sdks, ..Self::default() }
            .with(&Overrides { folder: preferred.map(Path::to_owned), ..Overrides::default() })
    }

    /// This toolchain, changed as `overrides` say.
    pub fn with(&self, overrides: &Overrides) -> Self {
        let Overrides { folder, driver, flags, opt_flags, features } = overrides.clone();
        let mut changed = Self { driver, flags, opt_flags, features, ..self.clone() };
        if let Some(folder) = folder.and_then(|folder| std::path::absolute(folder).ok()) {
            for (tool, path) in Tool::ALL.into_iter().zip(&mut changed.chosen) {
                *path = tool.within(&folder).or(path.take());
            }
            changed.sdks.prefer(&folder);
        }
        changed
    }

    /// The installed clang with the same features: a second opinion, whose IR our LLVM can read.
    pub fn independent(&self) -> Self {
        let mut chosen = self.chosen.clone();
        for (path, installed) in chosen.iter_mut().zip(&self.installed) {
            path.take_if(|_| installed.is_some());
        }
        Self {
            chosen,
            driver: Driver::Clang,
            flags: Vec::new(),
            opt_flags: Vec::new(),
            ..self.clone()
        }
    }

    /// The tool's path, or advice on getting it.
    pub fn path(&self, tool: Tool) -> Result<&Path, Error> {
        let [chosen, installed] =
            [&self.chosen, &self.installed].map(|paths| paths[tool as usize].as_deref());
        chosen.or(installed).ok_or_else(|| tool.missing())
    }

    /// Whether the tool is from a folder that the user named.
    pub fn is_chosen(&self, tool: Tool) -> bool {
        self.chosen[tool as usize].is_some()
    }

    /// Whether the LLVM that is linked in generates the code, so that it has to read the IR.
    pub fn is_in_process(&self) -> bool {
        self.driver == Driver::Clang && !self.uses_llc()
    }

    /// The tools that turn source into machine code.
    pub fn tools_in_use(&self) -> Vec<Tool> {
        match self.driver {
            Driver::Clang if self.uses_llc() => {
                vec![Tool::Clang, Tool::Llc, Tool::Linker, Tool::Ptxas]
            }
            Driver::Clang => vec![Tool::Clang, Tool::Linker, Tool::Ptxas],
            Driver::Nvcc => vec![Tool::Nvcc, Tool::Ptxas],
            Driver::Hipcc => vec![Tool::Hipcc],
        }
    }

    /// The folder of the vendor's SDK, if one is installed with its device libraries.
    pub fn sdk(&self, vendor: Vendor) -> Option<&Path> {
        self.sdks.root(vendor)
    }

    /// LLVM's options are global to a process, so a back end with its own needs its own process.
    pub(super) fn uses_llc(&self) -> bool {
        self.is_chosen(Tool::Llc)
            || !self.flags.is_empty()
            || !self.features.is_empty()
            || self.transcript.is_some()
    }

    /// The features that are meant for `target`. NVIDIA's only ones are the PTX versions.
    pub(super) fn features(&self, target: Target) -> impl Iterator<Item = &str> {
        let is_nvidia = target.vendor() == Vendor::Nvidia;
        self.features
            .iter()
            .map(String::as_str)
            .filter(move |feature| feature.contains("ptx") == is_nvidia)
            .chain(target.features().map(|feature| -> &str { feature }))
    }

    pub(super) fn wave_size(&self, target: Target) -> u32 {
        let is_wide = self.features(target).any(|feature| feature == "+wavefrontsize64");
        if is_wide { 64 } else { target.wave_size() }
    }

    /// Puts the features on each function, where every reader of the IR will find them.
    pub(super) fn add_features(&self, module: &Module, target: Target) {
        let name = |feature: &str| {
            feature.trim_start_matches(['+', '-']).trim_end_matches(char::is_numeric).to_owned()
        };
        for added in self.features(target) {
            for function in module.functions().filter(|function| function.is_defined()) {
                let attributes = function.attributes(Place::Function);
                let old = attributes.text("target-features").unwrap_or_default();
                // A wave size or a PTX version replaces the one that was there.
                let is_rival = |feature: &str| {
                    added.starts_with('+')
                        && name(feature) == name(added)
                        && ["wavefrontsize", "ptx"].contains(&&*name(added))
                };
                let kept =
                    old.split(',').filter(|feature| !feature.is_empty() && !is_rival(feature));
                attributes.set_text(
                    "target-features",
                    &kept.chain([added]).collect::<Vec<_>>().join(","),
                );
            }
        }
    }
}
