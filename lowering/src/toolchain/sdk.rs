//! The vendors' SDKs: their headers, and the maths libraries that go with them.

use std::ffi::OsString;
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

/// How to compile against an SDK.
pub(super) struct SdkUse {
    pub arguments: Vec<OsString>,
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
        let root = self.root(target.vendor())?;
        if target.vendor() == Vendor::Nvidia {
            // From CUDA 13 on, nvcc searches this folder too.
            let arguments = vec![
                joined("--cuda-path=", root),
                joined("-idirafter", &root.join("include/cccl")),
            ];
            return Some(SdkUse { arguments, libraries: vec![root.join(LIBDEVICE)] });
        }
        let folder = self.rocm_libraries.as_ref()?;
        let isa = format!("oclc_isa_version_{}.bc", target.name().trim_start_matches("gfx"));
        folder.join(&isa).is_file().then(|| SdkUse {
            arguments: vec![
                joined("--rocm-path=", root),
                joined("--rocm-device-lib-path=", folder),
            ],
            libraries: ["ocml.bc", "ockl.bc", &isa].map(|name| folder.join(name)).into(),
        })
    }
}

/// An option and a path, as one argument.
pub(super) fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}
