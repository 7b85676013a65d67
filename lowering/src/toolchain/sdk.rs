//! The vendors' SDKs: their headers, and the maths libraries that go with them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tool::{data_folder, folder_from, rocm_folders};
use crate::{Target, Vendor};

const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Sdks {
    cuda: Option<PathBuf>,
    hip: Option<PathBuf>,
    /// Distributions ship these apart from HIP's headers.
    rocm_libraries: Option<PathBuf>,
}

/// An SDK that knows the target.
#[derive(Serialize)]
pub(super) struct SdkUse {
    root: PathBuf,
    /// The folder of AMD's device libraries, or `None` for CUDA.
    rocm_libraries: Option<PathBuf>,
    /// The bitcode that clang links in.
    pub libraries: Vec<PathBuf>,
}

impl Sdks {
    pub(super) fn installed(nvcc: Option<&Path>) -> Self {
        let around_nvcc =
            nvcc.and_then(|nvcc| Some(nvcc.canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let least_preferred_first = [
            Some("/usr".into()),
            data_folder().map(|data| data.join("rocm")),
            around_nvcc,
            folder_from("CUDA_HOME"),
            folder_from("CUDA_PATH"),
        ];
        let mut sdks = Self::default();
        let roots = least_preferred_first.into_iter().flatten().chain(rocm_folders().rev());
        roots.for_each(|root| sdks.prefer(&root));
        sdks.rocm_libraries = folder_from("HIP_DEVICE_LIB_PATH").or(sdks.rocm_libraries);
        sdks
    }

    /// Takes whatever `root` has.
    pub(super) fn prefer(&mut self, root: &Path) {
        if root.join("include/cuda_runtime.h").is_file() && root.join(LIBDEVICE).is_file() {
            self.cuda = Some(root.to_owned());
        }
        if root.join("include/hip/hip_runtime.h").is_file() {
            self.hip = Some(root.to_owned());
        }
        let libraries = ["amdgcn/bitcode", "lib/amdgcn/bitcode"].map(|folder| root.join(folder));
        if let Some(found) = libraries.into_iter().find(|folder| folder.join("ocml.bc").is_file()) {
            self.rocm_libraries = Some(found);
        }
    }

    pub(super) fn root(&self, vendor: Vendor) -> Option<&Path> {
        match vendor {
            Vendor::Amd => self.rocm_libraries.as_ref().and(self.hip.as_deref()),
            Vendor::Nvidia => self.cuda.as_deref(),
        }
    }

    /// `None` without an SDK, or with one that is older than the target.
    pub(super) fn use_for(&self, target: Target) -> Option<SdkUse> {
        let root = self.root(target.vendor())?.to_owned();
        if target.vendor() == Vendor::Nvidia {
            let libraries = vec![root.join(LIBDEVICE)];
            return Some(SdkUse { root, rocm_libraries: None, libraries });
        }
        let folder = self.rocm_libraries.clone()?;
        let isa = format!("oclc_isa_version_{}.bc", target.name().trim_start_matches("gfx"));
        let libraries = ["ocml.bc", "ockl.bc", &isa].map(|name| folder.join(name)).into();
        let knows_target = folder.join(&isa).is_file();
        knows_target.then_some(SdkUse { root, rocm_libraries: Some(folder), libraries })
    }
}

impl SdkUse {
    /// Clang's arguments for it.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = match &self.rocm_libraries {
            Some(folder) => {
                vec![joined("--rocm-path=", &self.root), joined("--rocm-device-lib-path=", folder)]
            }
            // From CUDA 13 on, nvcc searches this folder too.
            None => vec![
                joined("--cuda-path=", &self.root),
                joined("-isystem", &self.root.join("include/cccl")),
            ],
        };
        // Clang would search it after the system's folders, where a distribution has its own SDK.
        if !self.is_in(Path::new("/usr")) {
            arguments.push(joined("-isystem", &self.root.join("include")));
        }
        arguments
    }

    pub(super) fn is_in(&self, root: &Path) -> bool {
        let headers = |root: &Path| root.join("include").canonicalize().ok();
        headers(&self.root) == headers(root)
    }

    /// Whether `#include <name>` asks for a part of it. In `/usr`, most headers are no such part.
    pub(super) fn has(&self, name: &str) -> bool {
        let starts: &[&str] = match self.rocm_libraries {
            Some(_) => &["hip", "roc"],
            None => &["cuda", "cub", "curand", "cuC", "cooperative_groups", "mma.h", "thrust/"],
        };
        let is_there = |folder| self.root.join(folder).join(name).is_file();
        starts.iter().any(|start| name.starts_with(start))
            && (name == "hip/hip_bf16.h" || is_there("include") || is_there("include/cccl"))
    }

    /// Whether clang, in what it `said`, misses one of its headers or has come upon one.
    pub(super) fn is_named_in(&self, said: &str) -> bool {
        let mut missing = said.lines().filter_map(|line| line.strip_suffix("' file not found"));
        let mut found =
            said.split("/include/").skip(1).flat_map(|rest| rest.split([':', ' ']).next());
        missing.any(|line| line.rsplit('\'').next().is_some_and(|name| self.has(name)))
            || found.any(|name| self.has(name))
    }

    /// Such as `CUDA 13.0`.
    pub(super) fn name(&self) -> String {
        let defined = |file: &str, name: &str| {
            let text = fs::read_to_string(self.root.join("include").join(file)).ok()?;
            let (_, rest) = text.split_once(&format!("#define {name} "))?;
            rest.split_whitespace().next()?.parse::<u32>().ok()
        };
        let (maker, version) = if self.rocm_libraries.is_some() {
            let part = |name| defined("hip/hip_version.h", name);
            ("HIP", part("HIP_VERSION_MAJOR").zip(part("HIP_VERSION_MINOR")))
        } else {
            let version = defined("cuda_runtime_api.h", "CUDART_VERSION");
            ("CUDA", version.map(|version| (version / 1000, version % 1000 / 10)))
        };
        version.map_or(maker.to_owned(), |(major, minor)| format!("{maker} {major}.{minor}"))
    }
}

/// An option and a path, as one argument.
pub(super) fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}
