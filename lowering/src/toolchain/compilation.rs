//! Running a compiler on one source.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use itertools::Itertools;

use super::directives::Text;
use super::headers::{BUILT_IN, Headers, NEEDS_SDK};
use super::instances::instantiations;
use super::repairs::Repairs;
use super::sdk::{SdkUse, joined};
use super::tool::{STDIN, Scratch};
use super::{Driver, FrontEndOutput, HeaderStore, Precompiled, Source, Tool, Toolchain};
use crate::{Error, OptLevel, Target, Vendor};

/// What nvcc and its host compiler let pass, and clang by default does not.
const AS_LENIENT_AS_NVCC: [&str; 8] = [
    "-Wno-unknown-warning-option",
    "-Wno-unknown-cuda-version",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-reserved-user-defined-literal",
    "-Wno-non-pod-varargs",
    "-Wno-invalid-constexpr",
    "-Wno-missing-template-arg-list-after-template-kw",
];

/// With these, a driver of clang's family compiles the device side alone.
pub(super) const DEVICE_SIDE: [&str; 3] = ["--offload-device-only", "-fuse-cuid=none", "-c"];

/// Clang stops at 20 errors, so a file may take several rounds.
pub(super) const MOST_ROUNDS_OF_REPAIRS: usize = 16;

/// One source, for one target.
#[derive(Clone, Copy)]
pub(super) struct Compilation<'a> {
    pub toolchain: &'a Toolchain,
    pub store: Option<&'a dyn HeaderStore>,
    pub source: &'a Source,
    pub target: Target,
    pub opt: OptLevel,
    pub code_object: Option<u32>,
    /// Whether it will be linked with others.
    pub is_relocatable: bool,
    pub instances: &'a [String],
    /// Whether the IR is to have the address of each of them.
    pub keeps_addresses: bool,
}

/// What a compiler reads, after the headers that it is given.
enum Input {
    Source,
    Nothing,
}

impl Toolchain {
    /// Tells a driver of clang's family the language and the GPU.
    pub(super) fn choose_gpu<'c>(
        &self,
        driver: &'c mut Command,
        target: Target,
        code_object: Option<u32>,
    ) -> &'c mut Command {
        match target.vendor() {
            Vendor::Amd => driver
                .args(["-x", "hip", "--no-gpu-bundle-output"])
                .args(code_object.map(|version| format!("-D__WAVECHECK_CODE_OBJECT={version}")))
                .args(code_object.map(|version| format!("-mcode-object-version={version}"))),
            Vendor::Nvidia => driver
                .args(["-x", "cuda"])
                .args(AS_LENIENT_AS_NVCC)
                .args(target.ptx_feature().map(|feature| format!("--cuda-feature={feature}"))),
        };
        for feature in self.features(target) {
            match feature {
                // The driver has to know, in order to link the right device libraries.
                "+wavefrontsize64" => driver.arg("-mwavefrontsize64"),
                _ => driver.args(["-Xclang", "-target-feature", "-Xclang", feature]),
            };
        }
        driver.arg(format!("--offload-arch={target}"))
    }
}

impl Compilation<'_> {
    pub(super) fn run(self) -> Result<FrontEndOutput, Error> {
        let flags = &self.toolchain.flags;
        match self.toolchain.driver {
            Driver::Clang if self.source.is_of_a_program => {
                self.clang(Headers::Program(&self.toolchain.sdk_for_programs(self.target)?), &[])
            }
            Driver::Clang => self.with_first_headers_that_fit(),
            _ if self.source.is_of_a_program => Err(Error::Inapplicable(
                "only clang builds a test's program; `wavecheck exec` runs what others built"
                    .to_owned(),
            )),
            Driver::Nvcc => {
                self.invoke(Tool::Nvcc, Input::Source, &self.toolchain.scratch()?, |nvcc| {
                    nvcc.args(["-x", "cu", "-ptx", &format!("-arch={}", self.target)]).args(flags)
                })
            }
            Driver::Hipcc => {
                self.invoke(Tool::Hipcc, Input::Source, &self.toolchain.scratch()?, |hipcc| {
                    self.offload(hipcc).args(flags)
                })
            }
        }
    }

    /// The SDK's for a source that its maker's compiler would build, and else the prelude.
    ///
    /// Only the preprocessor knows what a file includes. So if the file's own text does not tell,
    /// the prelude is tried first, and is made to fail at once on a header of the SDK.
    fn with_first_headers_that_fit(self) -> Result<FrontEndOutput, Error> {
        let prelude = |defers| match self.clang(Headers::Core, &[]) {
            Err(Error::Refused(_)) => self.clang(Headers::Library { defers }, &[]),
            outcome => outcome,
        };
        let sdk = self.toolchain.sdks.use_for(self.target).filter(|_| !self.source.ignore_sdk);
        let Some(sdk) = sdk else { return prelude(false) };
        let text = Text::of(&fs::read(&self.source.path).unwrap_or_default());
        let with_sdk = || self.clang(Headers::Sdk(&sdk), &costly_includes(&text, &sdk));
        if !self.implies_sdk() && !text.includes().any(|it| sdk.has(it.name)) {
            match prelude(true) {
                Err(Error::Refused(why)) if why.contains(NEEDS_SDK) => {}
                Err(Error::Refused(why)) if sdk.is_named_in(&why) => return with_sdk(),
                outcome => return outcome,
            }
        }
        with_sdk().or_else(|error| match error {
            Error::Refused(_) => prelude(false).map_err(|_| error),
            _ => Err(error),
        })
    }

    /// nvcc gives a `.cu` file the SDK without being asked.
    fn implies_sdk(self) -> bool {
        let extension = self.source.path.extension().unwrap_or_default();
        self.target.vendor() == Vendor::Nvidia
            && ["cu", "cuh"].iter().any(|cuda| extension.eq_ignore_ascii_case(cuda))
    }

    /// Compiles against `headers`, which are precompiled with those that the source `starts_with`.
    fn clang(self, headers: Headers<'_>, starts_with: &[&str]) -> Result<FrontEndOutput, Error> {
        let mut precompiled = self.precompiled(headers, starts_with);
        let (mut repairs, mut rounds) = (Repairs::default(), 0..MOST_ROUNDS_OF_REPAIRS);
        let mut made = loop {
            let scratch = self.toolchain.scratch()?;
            let mut more = repairs.arguments(&scratch)?;
            if let Some(precompiled) = &precompiled {
                more.extend(
                    ["-Xclang", "-include-pch", "-Xclang", &precompiled.path()].map(Into::into),
                );
            }
            let error = match self.run_clang(headers, Input::Source, &scratch, &more) {
                Ok(made) => break made,
                Err(error) => error,
            };
            let said = error.to_string();
            let may_do_better = precompiled.take_if(|it| it.is_blamed_by(&said)).is_some()
                || self.target.vendor() == Vendor::Nvidia
                    && repairs.answer(&said, self.source.folder());
            if !may_do_better || rounds.next().is_none() {
                return Err(error);
            }
        };
        let libraries = headers.sdk().map_or(&[][..], |sdk| &sdk.libraries);
        let more = precompiled.iter().flat_map(|it| &it.read).chain(libraries).cloned();
        let files = made.files.into_iter().chain(more);
        made.files = files.unique_by(|path| path.as_os_str().to_owned()).collect();
        headers.check_unmixed(&made.files)?;
        Ok(FrontEndOutput { headers: Some(headers.name()), ..made })
    }

    /// A macro that the headers do not depend on is left out, so that every value shares them.
    fn precompiled(self, headers: Headers<'_>, includes: &[&str]) -> Option<Rc<Precompiled>> {
        let store = self.store.filter(|_| !matches!(headers, Headers::Core))?;
        let with = |defines| {
            let source = &Source { defines, ..self.source.clone() };
            let Self { target, opt, code_object, is_relocatable, .. } = self;
            let options =
                (&source.defines, &source.flags, source.include_from_folder(), source.line_tables);
            let recipe = (headers, includes, options, target, opt, code_object, is_relocatable);
            store.get_or(source, &rmp_serde::to_vec(&recipe).ok()?, &|| {
                let options = ["-emit-pch", "-fpch-instantiate-templates", "-fno-pch-timestamp"];
                let options = options.iter().flat_map(|option| ["-Xclang", option]);
                let more = includes.iter().flat_map(|name| ["-include", name]).chain(options);
                let more = more.map(OsString::from).collect_vec();
                Compilation { source, ..self }.run_clang(
                    headers,
                    Input::Nothing,
                    &self.toolchain.scratch()?,
                    &more,
                )
            })
        };
        // Each macro that is added may bring more headers, which may depend on another.
        let mut defines = Vec::new();
        loop {
            let precompiled = with(defines.clone())?;
            let is_needed = |define: &&(String, String)| {
                defines.contains(*define) || precompiled.depends_on(&define.0)
            };
            let needed = self.source.defines.iter().filter(is_needed).cloned().collect_vec();
            if needed == defines {
                return Some(precompiled);
            }
            defines = needed;
        }
    }

    fn run_clang(
        self,
        headers: Headers<'_>,
        input: Input,
        scratch: &Scratch,
        more: &[OsString],
    ) -> Result<FrontEndOutput, Error> {
        let header_arguments = headers.arguments(self.target.vendor(), scratch)?;
        let debug = ["-gline-tables-only", "-fno-discard-value-names"];
        self.invoke(Tool::Clang, input, scratch, |clang| {
            self.offload(clang)
                .args(["-emit-llvm", "-fno-crash-diagnostics", "-fdebug-compilation-dir=."])
                .args(["-Xclang", "-v"])
                .arg(format!("-D__WAVECHECK_WAVE_SIZE={}", self.toolchain.wave_size(self.target)))
                .args(debug.iter().filter(|_| self.source.line_tables))
                .args(self.is_relocatable.then_some("-fgpu-rdc"))
                .args(header_arguments)
                .args(more)
        })
    }

    /// Asks a driver of clang's family for the device side alone.
    fn offload(self, driver: &mut Command) -> &mut Command {
        self.toolchain.choose_gpu(driver, self.target, self.code_object).args(DEVICE_SIDE)
    }

    /// Runs a compiler with the arguments that all of them share, after its `own`.
    fn invoke(
        self,
        tool: Tool,
        input: Input,
        scratch: &Scratch,
        own: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<FrontEndOutput, Error> {
        let Self { source, instances, .. } = self;
        let name = as_operand(&source.file_name());
        let mut read = Vec::from_iter(matches!(input, Input::Source).then(|| source.file_name()));
        let operands = match input {
            Input::Nothing => vec!["-".into()],
            Input::Source if instances.is_empty() => vec![name],
            Input::Source => {
                let text = instantiations(instances, self.keeps_addresses);
                let file = scratch.write(STDIN, text.as_bytes())?;
                // Clang would put the temporary name in the IR, which would then differ from run to run.
                vec!["-include".into(), name, if tool == Tool::Clang { "-".into() } else { file }]
            }
        };
        // For the device side of HIP, clang's driver drops `-MD`.
        let list_files = match tool {
            Tool::Nvcc => "-MD -MF",
            _ => {
                "-Xclang -MT -Xclang output -Xclang -sys-header-deps -Xclang -dependency-file -Xclang"
            }
        };
        let include = source.include_from_folder();
        let folder = std::path::absolute(source.folder()).unwrap_or_default();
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
                .args(operands)
        });
        let said = ran.map_err(|error| match error {
            Error::Refused(said) => Error::Refused(split_search_list(&said).1),
            other => other,
        })?;
        let (searched, _) = split_search_list(&String::from_utf8_lossy(&said.stderr));
        read.extend(prerequisites(&String::from_utf8_lossy(&scratch.read("dependencies")?)));
        let permanent = |paths: Vec<String>| {
            let paths = paths.iter().map(|path| path.trim_start_matches("./")).unique();
            let passing = [scratch.path(), Path::new(BUILT_IN), Path::new("/proc")];
            let paths = paths.map(PathBuf::from);
            paths.filter(|path| !passing.iter().any(|folder| path.starts_with(folder))).collect()
        };
        Ok(FrontEndOutput {
            bytes: scratch.read("output")?,
            files: permanent(read),
            searched: permanent(searched),
            ..FrontEndOutput::default()
        })
    }
}

/// The SDK's and C++'s headers that `text` starts with. C's are quick to parse, and are left out so
/// that more sources share the list.
fn costly_includes<'a>(text: &'a Text, sdk: &SdkUse) -> Vec<&'a str> {
    const OF_CPP: &str = "algorithm array chrono complex fstream functional iomanip iostream limits \
        map memory numeric random set sstream string thread tuple type_traits unordered_map utility vector";
    const OF_C: &str = "assert ctype float limits math stddef stdint stdio stdlib string time";
    const IMPLIED: &str = "cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h";
    let is_in = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    let is_of_c = |name: &str| {
        name.strip_suffix(".h").or(name.strip_prefix('c')).is_some_and(|it| is_in(OF_C, it))
    };
    let others = text.leading_includes().filter(|name| !is_of_c(name) && !is_in(IMPLIED, name));
    others.take_while(|name| sdk.has(name) || is_in(OF_CPP, name)).collect()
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
