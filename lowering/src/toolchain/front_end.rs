//! From a file on disk to IR.

use std::ffi::OsStr;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::prelude::{Headers, NEEDS_SDK};
use super::sdk::joined;
use super::tool::{STDIN, Scratch};
use super::{Driver, Language, Source, Tool, Toolchain};
use crate::{Error, OptLevel, Target, Vendor};

/// What a front end made of a file. It dereferences to `bytes`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrontEndOutput {
    /// IR, as text or bitcode. From `nvcc`, `hipcc` or machine code, it is PTX or a code object.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The files that were read: the source, its headers and device libraries. Here and in
    /// `searched`, a relative path starts from the source's folder.
    pub files: Vec<PathBuf>,
    /// The folders in which clang looked for headers, or would have if they existed.
    pub searched: Vec<PathBuf>,
    /// Why [`Source::instances`] were left out, if the file compiles only without them.
    pub instance_error: Option<String>,
}

impl Deref for FrontEndOutput {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// One source, for one target.
#[derive(Clone, Copy)]
struct Compilation<'a> {
    toolchain: &'a Toolchain,
    source: &'a Source,
    /// The source's absolute path.
    path: &'a Path,
    instances: &'a [String],
    target: Target,
    opt: OptLevel,
    code_object: Option<u32>,
}

impl Toolchain {
    /// The file as IR: source compiled at `opt`, and IR as it was written.
    ///
    /// `code_object` is the AMD code object version, where LLVM's default will not do.
    pub fn front_end(
        &self,
        source: &Source,
        target: Target,
        opt: OptLevel,
        code_object: Option<u32>,
    ) -> Result<FrontEndOutput, Error> {
        let language = source.language()?;
        let unreadable =
            |why| Error::Invalid(format!("cannot read {}: {why}", source.path.display()));
        let bytes = fs::read(&source.path).map_err(unreadable)?;
        let path = &std::path::absolute(&source.path).map_err(unreadable)?;
        let name = self.driver.tool().name();
        let as_it_is = |bytes| FrontEndOutput {
            bytes,
            files: vec![source.file_name().into()],
            ..FrontEndOutput::default()
        };
        let is_ir = language == Language::Ir;
        match (self.driver, target.vendor()) {
            _ if language.is_machine_code() => {
                return self.machine_source(source, language, &bytes, target).map(as_it_is);
            }
            (Driver::Clang, _) if is_ir => return Ok(as_it_is(bytes)),
            _ if is_ir => return Err(Error::Inapplicable(format!("{name} does not compile IR"))),
            (Driver::Nvcc, Vendor::Amd) | (Driver::Hipcc, Vendor::Nvidia) => {
                return Err(Error::Inapplicable(format!("{name} does not compile for {target}")));
            }
            _ => {}
        }
        let instances = &source.instances;
        let compilation =
            Compilation { toolchain: self, source, path, instances, target, opt, code_object };
        match compilation.run() {
            // What is left can tell a misspelt name from the kernels that there are.
            Err(Error::Refused(why)) if !instances.is_empty() => {
                let rest = Compilation { instances: &[], ..compilation }.run()?;
                Ok(FrontEndOutput { instance_error: Some(why), ..rest })
            }
            outcome => outcome,
        }
    }
}

impl Compilation<'_> {
    fn run(self) -> Result<FrontEndOutput, Error> {
        match self.toolchain.driver {
            Driver::Clang => self.with_first_headers_that_fit(),
            Driver::Nvcc => self.invoke(Tool::Nvcc, &self.toolchain.scratch()?, |nvcc| {
                nvcc.args(["-x", "cu", "-ptx", &format!("-arch={}", self.target)])
                    .args(&self.toolchain.flags)
            }),
            Driver::Hipcc => self.invoke(Tool::Hipcc, &self.toolchain.scratch()?, |hipcc| {
                self.offload(hipcc).args(&self.toolchain.flags)
            }),
        }
    }

    fn with_first_headers_that_fit(self) -> Result<FrontEndOutput, Error> {
        let sdk = self.toolchain.sdks.use_for(self.target).filter(|_| !self.source.ignore_sdk);
        let outcome = match self.clang(Headers::Core) {
            Err(Error::Refused(_)) => self.clang(Headers::Library { has_sdk: sdk.is_some() }),
            outcome => outcome,
        };
        // nvcc gives a `.cu` file the SDK without being asked.
        let is_implied = self.target.vendor() == Vendor::Nvidia
            && self.path.extension().is_some_and(|extension| {
                ["cu", "cuh"].iter().any(|cuda| extension.eq_ignore_ascii_case(cuda))
            });
        match (outcome, sdk) {
            (Err(Error::Refused(why)), Some(sdk)) if is_implied || why.contains(NEEDS_SDK) => {
                let mut output = self.clang(Headers::Sdk(&sdk))?;
                output.files.extend(sdk.libraries);
                Ok(output)
            }
            (outcome, _) => outcome,
        }
    }

    fn clang(self, headers: Headers<'_>) -> Result<FrontEndOutput, Error> {
        let scratch = self.toolchain.scratch()?;
        let header_arguments = headers.arguments(self.target.vendor(), &scratch)?;
        let debug = ["-gline-tables-only", "-fno-discard-value-names"];
        self.invoke(Tool::Clang, &scratch, |clang| {
            self.offload(clang)
                .args(["-emit-llvm", "-fno-crash-diagnostics", "-fdebug-compilation-dir=."])
                .args(["-Xclang", "-v"])
                .arg(format!("-D__WAVECHECK_WAVE_SIZE={}", self.toolchain.wave_size(self.target)))
                .arg(
                    [joined("-fdebug-prefix-map=", scratch.path()), "=wavecheck".into()]
                        .join(OsStr::new("")),
                )
                .args(debug.iter().filter(|_| self.source.line_tables))
                .args(header_arguments)
        })
    }

    /// Asks a driver of clang's family for the device side alone.
    fn offload(self, driver: &mut Command) -> &mut Command {
        let Self { toolchain, target, .. } = self;
        match target.vendor() {
            Vendor::Amd => driver
                .args(["-x", "hip", "--no-gpu-bundle-output"])
                .args(self.code_object.map(|version| format!("-mcode-object-version={version}"))),
            Vendor::Nvidia => driver
                .args(["-x", "cuda", "-Wno-unknown-cuda-version"])
                .args(target.ptx_feature().map(|feature| format!("--cuda-feature={feature}"))),
        };
        for feature in toolchain.features(target) {
            match feature {
                // The driver has to know, in order to link the right device libraries.
                "+wavefrontsize64" => driver.arg("-mwavefrontsize64"),
                _ => driver.args(["-Xclang", "-target-feature", "-Xclang", feature]),
            };
        }
        driver.args([
            "--offload-device-only",
            "-fuse-cuid=none",
            "-c",
            &format!("--offload-arch={target}"),
        ])
    }

    /// Runs a compiler with the arguments that all of them share, after its `own`.
    fn invoke(
        self,
        tool: Tool,
        scratch: &Scratch,
        own: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<FrontEndOutput, Error> {
        let Self { source, instances, .. } = self;
        let folder = self.path.parent().unwrap_or(self.path);
        let mut input = vec![as_operand(&source.file_name())];
        if !instances.is_empty() {
            let file = scratch.write(STDIN, instantiations(instances).as_bytes())?;
            input.insert(0, "-include".into());
            // Clang would put the temporary name in the IR, which would then differ from run to run.
            input.push(if tool == Tool::Clang { "-".into() } else { file });
        }
        // For the device side of HIP, clang's driver drops `-MD`.
        let list_files = match tool {
            Tool::Nvcc => "-MD -MF",
            _ => {
                "-Xclang -MT -Xclang output -Xclang -sys-header-deps -Xclang -dependency-file -Xclang"
            }
        };
        let include = source.include_from_folder();
        // From the file's own folder, so that the IR and the messages name no other.
        let ran = self.toolchain.run_in(tool, scratch, |compiler| {
            own(compiler.current_dir(folder))
                .arg(format!("-{}", self.opt))
                .args(source.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
                .args(include.iter().map(|folder| joined("-I", folder)))
                .args(&source.flags)
                .args(list_files.split(' '))
                .arg(scratch.path().join("dependencies"))
                .args(["-o".into(), scratch.path().join("output")])
                .args(input)
        });
        let said = ran.map_err(|error| match error {
            Error::Refused(said) => Error::Refused(split_search_list(&said).1),
            other => other,
        })?;
        let (searched, _) = split_search_list(&String::from_utf8_lossy(&said.stderr));
        let read = prerequisites(&String::from_utf8_lossy(&scratch.read("dependencies")?));
        let permanent = |paths: Vec<String>| {
            let paths = paths.into_iter().map(|path| PathBuf::from(path.trim_start_matches("./")));
            paths.filter(|path| !path.starts_with(scratch.path())).unique().collect()
        };
        Ok(FrontEndOutput {
            bytes: scratch.read("output")?,
            files: permanent([vec![source.file_name()], read].concat()),
            searched: permanent(searched),
            instance_error: None,
        })
    }
}

/// The folders that `clang -cc1 -v` lists, and the rest of what it `said`.
fn split_search_list(said: &str) -> (Vec<String>, String) {
    let parts = said
        .split_once("clang -cc1 version")
        .and_then(|(before, rest)| Some((before, rest.split_once("End of search list.")?)));
    let Some((before, (list, after))) = parts else { return (Vec::new(), said.to_owned()) };
    let folders = list.lines().filter_map(|line| {
        let missing = line.strip_prefix("ignoring ").and_then(|rest| rest.split_once(" \""));
        missing.map_or_else(|| line.strip_prefix(' '), |(_, folder)| folder.strip_suffix('"'))
    });
    (folders.map(str::to_owned).collect(), format!("{before}{}", after.trim_start_matches('\n')))
}

/// Host code that takes each kernel's address, which makes the device side emit it.
fn instantiations(names: &[String]) -> String {
    let line = |(number, name)| {
        format!("#line 1 \"kernel\"\nvoid* __wavecheck_{number} = (void*)&{name};\n")
    };
    names.iter().enumerate().map(line).collect()
}

/// The files after the colon of a Makefile rule.
fn prerequisites(rule: &str) -> Vec<String> {
    let listed = rule.split_once(": ").map_or("", |(_, files)| files);
    let unescaped =
        listed.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    unescaped.split_ascii_whitespace().map(|file| file.replace('\0', " ")).collect()
}

/// A path that no tool can take for an option or a response file.
fn as_operand(name: &str) -> PathBuf {
    Path::new(if name.starts_with(['-', '@']) { "." } else { "" }).join(name)
}
