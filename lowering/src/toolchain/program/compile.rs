//! From one source to an object with its device code inside.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;

use super::containers::ir_header;
use super::other_vendor;
use crate::toolchain::headers::Headers;
use crate::toolchain::sdk::SdkUse;
use crate::toolchain::tool::Scratch;
use crate::toolchain::{Artifact, Build, Tool, Toolchain};
use crate::{Error, Target, Vendor};

/// One HIP or CUDA source of a program.
#[derive(Clone, Debug)]
pub struct Unit {
    /// Where the compiler runs. Other paths may be relative to it.
    pub folder: PathBuf,
    /// The source.
    pub path: PathBuf,
    /// Clang's arguments for both sides.
    pub arguments: Vec<OsString>,
}

impl Toolchain {
    /// Host code calls the vendor's runtime, so the prelude cannot stand in for the SDK.
    pub(super) fn sdk_for_programs(&self, target: Target) -> Result<SdkUse, Error> {
        self.sdks.use_for(target).ok_or_else(|| {
            let name = if target.vendor() == Vendor::Amd { "HIP" } else { "CUDA" };
            Error::Inapplicable(format!(
                "a program needs {name}'s SDK, and none that knows {target} was found: \
                 `scripts/setup --sdks` installs it"
            ))
        })
    }

    /// Runs clang on one side of a unit. `side` has the last word.
    fn run_on_unit(
        &self,
        unit: &Unit,
        build: &Build,
        scratch: &Scratch,
        side: &[OsString],
    ) -> Result<Output, Error> {
        let (target, vendor) = (build.target, build.target.vendor());
        let aliases = other_vendor::arguments(vendor, scratch)?;
        let headers = Headers::Sdk(&self.sdk_for_programs(target)?).arguments(vendor, scratch)?;
        self.run(Tool::Clang, |clang| {
            self.choose_gpu(clang.current_dir(&unit.folder), target, build.code_object)
                .args(["-fno-crash-diagnostics", "-Qunused-arguments", "-gline-tables-only"])
                .arg(format!("-{}", build.opt))
                .arg(format!("-D__WAVECHECK_WAVE_SIZE={}", self.wave_size(target)))
                .args(aliases)
                .args(headers)
                .args(&unit.arguments)
                .args(side)
                .arg(
                    Path::new(if unit.path.to_string_lossy().starts_with(['-', '@']) {
                        "."
                    } else {
                        ""
                    })
                    .join(&unit.path),
                )
        })
    }

    /// The IR of a unit's device code, and what clang has warned of.
    pub fn device_ir(&self, unit: &Unit, build: &Build) -> Result<(Vec<u8>, String), Error> {
        let scratch = Scratch::new()?;
        let side = "--offload-device-only --no-gpu-bundle-output -fuse-cuid=none -fno-discard-value-names -emit-llvm -c -o";
        let side: Vec<OsString> =
            side.split(' ').map(Into::into).chain([scratch.path().join("ir").into()]).collect();
        let said = self.run_on_unit(unit, build, &scratch, &side)?.stderr;
        Ok((scratch.read("ir")?, String::from_utf8_lossy(&said).into_owned()))
    }

    /// Runs clang on a unit's host code, with `arguments` that say what to make of it. Without
    /// device code, it can only be preprocessed or checked.
    pub fn host_code(
        &self,
        unit: &Unit,
        build: &Build,
        device: Option<&Artifact>,
        arguments: &[OsString],
    ) -> Result<Output, Error> {
        let (scratch, mut side) = (Scratch::new()?, vec![OsString::from("--offload-host-only")]);
        if let Some(artifact) = device {
            let fat_binary = self.fat_binary(artifact)?;
            side.extend(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(Into::into));
            side.push(scratch.write("fat-binary", &fat_binary)?.into());
            side.extend([
                "-include".into(),
                ir_header(&scratch, &fat_binary, &artifact.bitcode)?.into(),
            ]);
        }
        self.run_on_unit(unit, build, &scratch, &[&side, arguments].concat())
    }

    /// Runs clang on what has no device code, as a C or C++ compiler that knows the SDK's headers.
    pub fn plain_code(
        &self,
        folder: &Path,
        target: Target,
        arguments: &[OsString],
    ) -> Result<Output, Error> {
        let scratch = Scratch::new()?;
        let aliases = other_vendor::arguments(target.vendor(), &scratch)?;
        let sdk = self.sdk(target.vendor()).filter(|root| *root != Path::new("/usr"));
        self.run(Tool::Clang, |clang| {
            clang
                .current_dir(folder)
                .args(["-Qunused-arguments", "-gline-tables-only"])
                .args(aliases);
            clang.args(sdk.iter().flat_map(|root| ["-isystem".into(), root.join("include")]));
            clang
                .args((target.vendor() == Vendor::Amd).then_some("-D__HIP_PLATFORM_AMD__=1"))
                .args(arguments)
        })
    }
}

impl Toolchain {
    fn choose_gpu<'c>(
        &self,
        driver: &'c mut std::process::Command,
        target: Target,
        code_object: Option<u32>,
    ) -> &'c mut std::process::Command {
        match target.vendor() {
            Vendor::Amd => driver
                .args(["-x", "hip"])
                .args(code_object.map(|version| format!("-D__WAVECHECK_CODE_OBJECT={version}")))
                .args(code_object.map(|version| format!("-mcode-object-version={version}"))),
            Vendor::Nvidia => driver
                .args(["-x", "cuda", "-Wno-unknown-cuda-version"])
                .args(target.ptx_feature().map(|feature| format!("--cuda-feature={feature}"))),
        };
        driver.arg(format!("--offload-arch={target}"))
    }
}
