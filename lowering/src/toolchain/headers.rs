//! The sets of headers that a source can be compiled against: an SDK's, or the prelude that stands
//! in for one.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::program::other_vendor;
use super::sdk::{SdkUse, joined};
use super::tool::Scratch;
use crate::{Error, Vendor};

/// Including this fails, with an error that says to try the real SDK.
pub(super) const NEEDS_SDK: &str = "wavecheck-needs-the-sdk";

/// Where clang sees wavecheck's own headers. IR and precompiled headers name them, so it cannot be
/// the scratch folder that they are in.
pub(super) const BUILT_IN: &str = "/wavecheck-built-in";
const OVERLAY: &str = r#"{ "version": 0, "overlay-relative": true, "use-external-names": false, "roots":
    [{ "type": "directory-remap", "name": "/wavecheck-built-in", "external-contents": "include" }] }"#;

/// A file's name and text.
type Header = (&'static str, &'static str);

macro_rules! header {
    ($name:literal) => {
        ($name, include_str!(concat!("headers/", $name)))
    };
}

const CORE: Header = header!("prelude.h");
const NVCC_HOST: Header = header!("nvcc_host.h");
const NARROW: Header = header!("narrow.h");
const BFLOAT16: Header = header!("bfloat16.h");
const LIBRARY: [Header; 9] = [
    CORE,
    header!("vectors.h"),
    header!("maths.h"),
    NARROW,
    header!("half.h"),
    BFLOAT16,
    header!("services.h"),
    header!("runtime.h"),
    NVCC_HOST,
];
const GROUPS: &str = include_str!("headers/groups.h");
const PROFILER: Header =
    ("cuda_profiler_api.h", "extern \"C\" cudaError_t cudaProfilerStart(), cudaProfilerStop();\n");
const OPEN_MP: Header = header!("omp.h");

/// The SDK headers that the library replaces, with what each adds to it.
const REPLACED: [(Vendor, Header); 17] = [
    (Vendor::Amd, ("hip/hip_runtime.h", "")),
    (Vendor::Amd, ("hip/hip_runtime_api.h", "")),
    (Vendor::Amd, ("hip/hip_vector_types.h", "")),
    (Vendor::Amd, ("hip/device_functions.h", "")),
    (Vendor::Amd, ("hip/math_functions.h", "")),
    (Vendor::Amd, ("hip/hip_fp16.h", "")),
    (Vendor::Amd, ("hip/hip_bf16.h", "")),
    (Vendor::Amd, ("hip/hip_cooperative_groups.h", GROUPS)),
    (Vendor::Nvidia, ("cuda.h", "")),
    (Vendor::Nvidia, ("cuda_runtime.h", "")),
    (Vendor::Nvidia, ("cuda_runtime_api.h", "")),
    (Vendor::Nvidia, PROFILER),
    (Vendor::Nvidia, ("device_launch_parameters.h", "")),
    (Vendor::Nvidia, ("vector_types.h", "")),
    (Vendor::Nvidia, ("cuda_fp16.h", "")),
    (Vendor::Nvidia, ("cuda_bf16.h", "")),
    (Vendor::Nvidia, ("cooperative_groups.h", GROUPS)),
];

/// What a source is compiled against.
#[derive(Clone, Copy, serde::Serialize)]
pub(super) enum Headers<'a> {
    /// Indices, barriers, atomics and shuffles, with no system header: the quickest by far.
    Core,
    /// Those with vector types, half, maths and the host API, under the names of the SDKs' headers.
    Library {
        /// Whether including a header of the target's SDK is an error, which names [`NEEDS_SDK`].
        defers: bool,
    },
    Sdk(&'a SdkUse),
    /// An SDK's, and the other vendor's runtime in its terms.
    Program(&'a SdkUse),
}

impl<'a> Headers<'a> {
    pub(super) fn sdk(self) -> Option<&'a SdkUse> {
        if let Self::Sdk(sdk) | Self::Program(sdk) = self { Some(sdk) } else { None }
    }

    /// As a result says it.
    pub(super) fn name(self) -> String {
        self.sdk().map_or_else(|| "prelude".to_owned(), SdkUse::name)
    }

    /// Writes wavecheck's own headers into `scratch`, and returns clang's arguments for the set.
    pub(super) fn arguments(
        self,
        vendor: Vendor,
        scratch: &Scratch,
    ) -> Result<Vec<OsString>, Error> {
        let write = |folder: &str, (name, text): (&str, &str)| {
            scratch.write(&format!("include/{folder}{name}"), text.as_bytes()).map(drop)
        };
        let mut arguments = match self {
            Self::Core => words("-nogpulib -nogpuinc -nostdlibinc -Wfatal-errors"),
            Self::Library { defers } => {
                let refusal = format!("#include <{NEEDS_SDK}>\n");
                for (maker, (name, text)) in REPLACED {
                    write(
                        "first/",
                        (name, if defers && maker == vendor { &refusal } else { text }),
                    )?;
                }
                words(&format!("-nogpulib -nogpuinc -isystem {BUILT_IN}/first"))
            }
            Self::Sdk(sdk) => sdk.arguments(),
            Self::Program(sdk) => {
                other_vendor::write(vendor, scratch, "include/first")?;
                [words(&format!("-isystem {BUILT_IN}/first")), sdk.arguments()].concat()
            }
        };
        // What comes before the source, and what it finds if nothing else has that name.
        let (forced, last_resort): (&[Header], &[Header]) = match (self, vendor) {
            (Self::Core, _) => (&[CORE], &[]),
            (Self::Library { .. }, _) => (&LIBRARY, &[OPEN_MP]),
            (_, Vendor::Amd) => (
                &[header!("old_hip.h")],
                &[OPEN_MP, ("hip/hip_bf16.h", BFLOAT16.1), ("hip/narrow.h", NARROW.1)],
            ),
            // NVIDIA packages the profiler apart, and CUDA 13 has dropped a header that clang
            // includes up to version 20.
            (_, Vendor::Nvidia) => (
                &[NVCC_HOST, header!("nvcc.h")],
                &[OPEN_MP, PROFILER, ("texture_fetch_functions.h", "")],
            ),
        };
        for &header in forced {
            write("", header)?;
            arguments.extend(words(&format!("-include {BUILT_IN}/{}", header.0)));
        }
        if forced.contains(&header!("old_hip.h")) {
            write("before/", ("hip/amd_detail/amd_hip_runtime.h", header!("old_hip_indices.h").1))?;
            arguments.splice(..0, words(&format!("-isystem {BUILT_IN}/before")));
        }
        last_resort.iter().try_for_each(|&header| write("last/", header))?;
        arguments.extend(words(&format!("-idirafter {BUILT_IN}/last")));
        arguments.push(joined("-ivfsoverlay", &scratch.write("overlay", OVERLAY.as_bytes())?));
        if vendor == Vendor::Nvidia && self.sdk().is_none() {
            arguments.push("--cuda-path-ignore-env".into());
        }
        Ok(arguments)
    }

    /// Fails if one of `files` belongs to a distribution's HIP, which clang finds unasked, and this
    /// set is another.
    pub(super) fn check_unmixed(self, files: &[PathBuf]) -> Result<(), Error> {
        let is_stray = |file: &&PathBuf| {
            let mut roots = ["/usr", "/usr/local"].into_iter().map(Path::new);
            let root = roots.find(|root| file.starts_with(root.join("include/hip")));
            root.is_some_and(|root| !self.sdk().is_some_and(|sdk| sdk.is_in(root)))
        };
        files.iter().find(is_stray).map_or(Ok(()), |file| {
            let (file, name) = (file.display(), self.name());
            Err(Error::Refused(format!(
                "{file} is from another SDK than the other headers ({name}), which have no such file"
            )))
        })
    }
}

fn words(text: &str) -> Vec<OsString> {
    text.split(' ').map(OsString::from).collect()
}
