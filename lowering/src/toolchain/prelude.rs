//! The headers that stand in for an SDK, and the order in which they are tried.
//!
//! Only the preprocessor knows what a file includes, so each [`Headers`] is tried in turn, and is
//! made to fail at once on a file that needs the next.

use std::ffi::OsString;

use super::sdk::{SdkUse, joined};
use super::tool::Scratch;
use crate::{Error, Vendor};

/// Including this fails, with an error that says to try the real SDK.
pub(super) const NEEDS_SDK: &str = "wavecheck-needs-the-sdk";

const CORE: (&str, &str) = ("wavecheck_prelude.h", include_str!("prelude.h"));
const LIBRARY: [(&str, &str); 5] = [
    ("wavecheck_vectors.h", include_str!("headers/vectors.h")),
    ("wavecheck_maths.h", include_str!("headers/maths.h")),
    ("wavecheck_half.h", include_str!("headers/half.h")),
    ("wavecheck_runtime.h", include_str!("headers/runtime.h")),
    NVCC_HOST,
];
const GROUPS: &str = include_str!("headers/groups.h");
const PROFILER: &str = "extern \"C\" cudaError_t cudaProfilerStart(), cudaProfilerStop();\n";
const NVCC_HOST: (&str, &str) = ("wavecheck_nvcc_host.h", include_str!("headers/nvcc_host.h"));
const OLD_HIP: (&str, &str) = ("wavecheck_old_hip.h", include_str!("headers/old_hip.h"));

/// The SDK headers that the library replaces, with what each adds to it.
const REPLACED: [(Vendor, &str, &str); 17] = [
    (Vendor::Amd, "hip/hip_runtime.h", ""),
    (Vendor::Amd, "hip/hip_runtime_api.h", ""),
    (Vendor::Amd, "hip/hip_vector_types.h", ""),
    (Vendor::Amd, "hip/device_functions.h", ""),
    (Vendor::Amd, "hip/math_functions.h", ""),
    (Vendor::Amd, "hip/hip_fp16.h", ""),
    (Vendor::Amd, "hip/hip_bf16.h", ""),
    (Vendor::Amd, "hip/hip_cooperative_groups.h", GROUPS),
    (Vendor::Nvidia, "cuda.h", ""),
    (Vendor::Nvidia, "cuda_runtime.h", ""),
    (Vendor::Nvidia, "cuda_runtime_api.h", ""),
    (Vendor::Nvidia, "cuda_profiler_api.h", PROFILER),
    (Vendor::Nvidia, "device_launch_parameters.h", ""),
    (Vendor::Nvidia, "vector_types.h", ""),
    (Vendor::Nvidia, "cuda_fp16.h", ""),
    (Vendor::Nvidia, "cuda_bf16.h", ""),
    (Vendor::Nvidia, "cooperative_groups.h", GROUPS),
];

/// What a source is compiled against.
#[derive(Clone, Copy)]
pub(super) enum Headers<'a> {
    /// Indices, barriers, atomics and shuffles, with no system header: the quickest by far.
    Core,
    /// Those with vector types, half, maths and the host API, under the names of the SDKs' headers.
    Library {
        has_sdk: bool,
    },
    Sdk(&'a SdkUse),
}

impl Headers<'_> {
    /// Writes the headers into `scratch`, and returns clang's arguments for them.
    pub(super) fn arguments(
        self,
        vendor: Vendor,
        scratch: &Scratch,
    ) -> Result<Vec<OsString>, Error> {
        let (mut arguments, forced) = match self {
            Self::Core => {
                (words(["-nogpulib", "-nogpuinc", "-nostdlibinc", "-Wfatal-errors"]), vec![CORE])
            }
            Self::Library { has_sdk } => {
                let refusal = format!("#include <{NEEDS_SDK}>\n");
                for (maker, name, text) in REPLACED {
                    let text = if has_sdk && maker == vendor { &refusal } else { text };
                    scratch.write(&format!("sdk/{name}"), text.as_bytes())?;
                }
                let mut arguments = words(["-nogpulib", "-nogpuinc"]);
                arguments.push(joined("-isystem", &scratch.path().join("sdk")));
                (arguments, [CORE].into_iter().chain(LIBRARY).collect())
            }
            Self::Sdk(sdk) if vendor == Vendor::Amd => (sdk.arguments.clone(), vec![OLD_HIP]),
            Self::Sdk(sdk) => {
                // CUDA 13 has dropped a header that clang includes up to version 20.
                scratch.write("sdk/texture_fetch_functions.h", b"")?;
                // NVIDIA packages this one apart from the runtime.
                scratch.write("sdk/cuda_profiler_api.h", PROFILER.as_bytes())?;
                let last_resort = joined("-idirafter", &scratch.path().join("sdk"));
                ([&sdk.arguments[..], &[last_resort]].concat(), vec![NVCC_HOST])
            }
        };
        if vendor == Vendor::Nvidia && !matches!(self, Self::Sdk(_)) {
            arguments.push("--cuda-path-ignore-env".into());
        }
        for (name, text) in forced {
            arguments.extend(["-include".into(), scratch.write(name, text.as_bytes())?.into()]);
        }
        Ok(arguments)
    }
}

fn words<const N: usize>(words: [&str; N]) -> Vec<OsString> {
    words.map(OsString::from).into()
}
