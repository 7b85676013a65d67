//! From one source to an object with its device code inside.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;

use super::containers::ir_header;
use super::other_vendor;
use crate::toolchain::compilation::{DEVICE_SIDE, MOST_ROUNDS_OF_REPAIRS};
use crate::toolchain::headers::Headers;
use crate::toolchain::repairs::Repairs;
use crate::toolchain::sdk::{SdkUse, joined};
use crate::toolchain::tool::Scratch;
use crate::toolchain::{Build, Source, Tool, Toolchain};
use crate::{Error, Target, Vendor};

/// One source of a program.
#[derive(Clone, Debug)]
pub struct Unit {
    /// Where the compiler runs. Other paths may be relative to it.
    pub folder: PathBuf,
    /// The source.
    pub path: PathBuf,
    /// Clang's arguments for both sides.
    pub arguments: Vec<OsString>,
}

impl Unit {
    /// A source of a suite, which is compiled in its own folder.
    pub fn of(source: &Source) -> Self {
        let defines = source.defines.iter().map(|(name, value)| format!("-D{name}={value}").into());
        let include = source.include_from_folder().into_iter().map(|folder| joined("-I", &folder));
        let arguments = defines.chain(include).chain(source.flags.iter().map(Into::into)).collect();
        Self { folder: source.folder().to_owned(), path: source.file_name().into(), arguments }
    }

    /// The source, as a path that clang cannot take for an option or a response file.
    fn operand(&self) -> PathBuf {
        let is_odd =
            self.path.to_string_lossy().starts_with(['-', '@']) && self.path != Path::new("-");
        Path::new(if is_odd { "." } else { "" }).join(&self.path)
    }
}

impl Toolchain {
    /// Host code calls the vendor's runtime, so the prelude cannot stand in for the SDK.
    pub(in crate::toolchain) fn sdk_for_programs(&self, target: Target) -> Result<SdkUse, Error> {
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
        let headers =
            Headers::Program(&self.sdk_for_programs(target)?).arguments(vendor, scratch)?;
        let (mut repairs, mut rounds) = (Repairs::default(), 0..MOST_ROUNDS_OF_REPAIRS);
        loop {
            let repaired = repairs.arguments(scratch)?;
            let outcome = self.run(Tool::Clang, |clang| {
                self.choose_gpu(clang.current_dir(&unit.folder), target, build.code_object)
                    .args(["-fno-crash-diagnostics", "-Qunused-arguments", "-gline-tables-only"])
                    .arg(format!("-{}", build.opt))
                    .arg(format!("-D__WAVECHECK_WAVE_SIZE={}", self.wave_size(target)))
                    .args(headers.iter().chain(&repaired).chain(&unit.arguments).chain(side))
                    .arg(unit.operand())
            });
            let is_repaired = matches!(&outcome, Err(Error::Refused(said))
                if vendor == Vendor::Nvidia && repairs.answer(said, &unit.folder));
            if !is_repaired || rounds.next().is_none() {
                return outcome;
            }
        }
    }

    /// The IR of a unit's device code, and what clang has warned of.
    pub fn device_ir(&self, unit: &Unit, build: &Build) -> Result<(Vec<u8>, String), Error> {
        let scratch = Scratch::new()?;
        let side = DEVICE_SIDE.into_iter().chain(["-fno-discard-value-names", "-emit-llvm", "-o"]);
        let side: Vec<OsString> =
            side.map(Into::into).chain([scratch.path().join("ir").into()]).collect();
        let said = self.run_on_unit(unit, build, &scratch, &side)?.stderr;
        Ok((scratch.read("ir")?, String::from_utf8_lossy(&said).into_owned()))
    }

    /// Runs clang on a unit's host code, with `arguments` that say what to make of it. Without
    /// `device`, its fat binary and its lowered IR, it can only be preprocessed or checked.
    pub fn host_code(
        &self,
        unit: &Unit,
        build: &Build,
        device: Option<(&[u8], &[u8])>,
        arguments: &[OsString],
    ) -> Result<Output, Error> {
        let (scratch, mut side) = (Scratch::new()?, vec![OsString::from("--offload-host-only")]);
        if let Some((fat_binary, ir)) = device {
            side.extend(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(Into::into));
            side.push(scratch.write("fat-binary", fat_binary)?.into());
            side.extend(["-include".into(), ir_header(&scratch, fat_binary, ir)?.into()]);
        }
        self.run_on_unit(unit, build, &scratch, &[&side, arguments].concat())
    }

    /// Runs clang on a unit without device code, as a C or C++ compiler that knows the SDK's headers.
    pub fn plain_code(
        &self,
        unit: &Unit,
        build: &Build,
        arguments: &[OsString],
    ) -> Result<Output, Error> {
        let (scratch, target) = (Scratch::new()?, build.target);
        other_vendor::write(target.vendor(), &scratch, "include")?;
        let sdk = self.sdk(target.vendor()).filter(|root| *root != Path::new("/usr"));
        self.run(Tool::Clang, |clang| {
            clang
                .current_dir(&unit.folder)
                .args(["-Qunused-arguments", "-gline-tables-only"])
                .arg(joined("-isystem", &scratch.path().join("include")));
            clang.args(sdk.iter().flat_map(|root| ["-isystem".into(), root.join("include")]));
            clang
                .args((target.vendor() == Vendor::Amd).then_some("-D__HIP_PLATFORM_AMD__=1"))
                .arg(format!("-{}", build.opt))
                .args(&unit.arguments)
                .args(arguments)
                .arg(unit.operand())
        })
    }
}
