//! A command line for clang, hipcc or nvcc, sorted by the step that each argument is for.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use lowering::{OptLevel, Vendor};

/// Response files may name each other, and so themselves.
const MOST_RESPONSE_FILES: usize = 256;

/// nvcc's long names for options that have a short one.
const LONG_NAMES: &str = "compile=-c device-c=-dc device-link=-dlink preprocess=-E output-file=-o \
    pre-include=-include library=-l define-macro=-D undefine-macro=-U include-path=-I \
    system-include=-isystem library-path=-L debug=-g device-debug=-G optimize=-O x=-x std=-std \
    compiler-options=-Xcompiler linker-options=-Xlinker options-file=-optf shared=-shared \
    disable-warnings=-w dependency-output=-MF dependency-target-name=-MT ptx=-ptx cubin=-cubin \
    fatbin=-fatbin use_fast_math=-use_fast_math default-stream=-default-stream fmad=-fmad ftz=-ftz \
    Werror=-nvcc-Werror";

/// Options that choose the GPU, which `--target` does, or that have no counterpart in clang.
const IGNORED_WITH_VALUE: &str = "arch gpu-architecture code gpu-code gencode generate-code \
    offload-arch cuda-gpu-arch amdgpu-target rdc relocatable-device-code cudart cudadevrt ccbin \
    compiler-bindir Xptxas ptxas-options Xcudafe Xfatbin Xnvlink maxrregcount threads t \
    diag-suppress prec-div prec-sqrt nvcc-Werror rocm-path hip-path cuda-path hip-device-lib-path \
    rocm-device-lib-path";
const IGNORED: &str = "lineinfo generate-line-info expt-relaxed-constexpr extended-lambda \
    expt-extended-lambda forward-unknown-to-host-compiler forward-unknown-to-host-linker \
    Wno-deprecated-gpu-targets allow-unsupported-compiler res-usage resource-usage restrict \
    extra-device-vectorization src-in-ptx no-compress hip-link fgpu-rdc fno-gpu-rdc fcuda-rdc \
    lcudart_static lcudadevrt";

/// Options of clang whose value is the next argument.
const TAKE_A_VALUE: &str = "-D -U -I -include -imacros -isystem -iquote -idirafter -isysroot \
    --sysroot -target -Xclang -Xpreprocessor -Xassembler -Xarch_device -Xarch_host -mllvm --param";

/// How far to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Goal {
    #[default]
    Program,
    Objects,
    /// The host side is only preprocessed or checked.
    Text,
    /// The device side alone, in one of its forms.
    FatBinary,
    Assembly,
    Binary,
    /// nvcc's link of device code, which every object has had already.
    DeviceLink,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Input {
    /// HIP or CUDA.
    Gpu(PathBuf),
    /// Another source, with the language that `-x` gave it.
    Host(PathBuf, Option<String>),
    /// An object, a library or an option of the linker's.
    Linker(OsString),
}

#[derive(Debug, Default)]
pub(super) struct Invocation {
    pub goal: Goal,
    pub output: Option<PathBuf>,
    /// In their order, which matters to the linker.
    pub inputs: Vec<Input>,
    pub opt: Option<OptLevel>,
    /// For every run of clang.
    pub common: Vec<OsString>,
    /// For the host side: the options that list its headers, or make it stop early.
    pub host: Vec<OsString>,
    /// Where `-MF` has the headers listed.
    pub dependencies: Option<PathBuf>,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

struct Parser {
    vendor: Vendor,
    words: VecDeque<OsString>,
    language: Option<String>,
    response_files: usize,
    read: Invocation,
}

impl Invocation {
    pub(super) fn parse(words: &[OsString], vendor: Vendor) -> Result<Self, String> {
        let (words, read) = (words.iter().cloned().collect(), Self::default());
        let mut parser = Parser { vendor, words, language: None, response_files: 0, read };
        while let Some(word) = parser.words.pop_front() {
            match word.to_str() {
                Some(option) if option.starts_with('-') && option != "-" => {
                    parser.option(option)?
                }
                Some(file) if file.starts_with('@') => parser.response_file(&file[1..])?,
                _ if word.as_encoded_bytes().starts_with(b"-") && word != "-" => {
                    parser.read.common.push(word)
                }
                _ => parser.file(word.into()),
            }
        }
        Ok(parser.read)
    }
}

impl Parser {
    fn file(&mut self, path: PathBuf) {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_cpp = is_in("cpp cc cxx c++", &extension);
        self.read.inputs.push(match self.language.as_deref() {
            Some("hip" | "cu" | "cuda") => Input::Gpu(path),
            Some(_) => Input::Host(path, self.language.clone()),
            // hipcc takes C++ files as HIP, and nvcc does not take them as CUDA.
            None if is_in("hip cu", &extension) || (is_cpp && self.vendor == Vendor::Amd) => {
                Input::Gpu(path)
            }
            None if is_cpp || is_in("c s i ii", &extension) => Input::Host(path, None),
            None => Input::Linker(path.into()),
        });
    }

    fn insert(
        &mut self,
        words: impl IntoIterator<Item = impl Into<OsString>, IntoIter: DoubleEndedIterator>,
    ) {
        words.into_iter().rev().for_each(|word| self.words.push_front(word.into()));
    }

    fn response_file(&mut self, path: &str) -> Result<(), String> {
        self.response_files += 1;
        if self.response_files > MOST_RESPONSE_FILES {
            return Err(format!("there are more than {MOST_RESPONSE_FILES} response files"));
        }
        let text = fs::read_to_string(path).map_err(|why| format!("cannot read {path}: {why}"))?;
        let words = shlex::split(&text.trim_start_matches('\u{feff}').replace('\r', ""));
        self.insert(words.ok_or_else(|| format!("{path} ends inside a quote"))?);
        Ok(())
    }

    /// The value after `=`, or else the next argument.
    fn value(&mut self, name: &str, attached: Option<&str>) -> Result<OsString, String> {
        let value = attached.map(OsString::from).or_else(|| self.words.pop_front());
        value.ok_or_else(|| format!("{name} needs a value"))
    }

    fn text(&mut self, name: &str, attached: Option<&str>) -> Result<String, String> {
        self.value(name, attached).map(|value| value.to_string_lossy().into_owned())
    }

    fn option(&mut self, whole: &str) -> Result<(), String> {
        let (given, attached) = whole.split_once('=').map_or((whole, None), |(a, b)| (a, Some(b)));
        let short = |long| {
            LONG_NAMES.split(' ').find_map(|pair| pair.strip_prefix(long)?.strip_prefix('='))
        };
        let name = given.strip_prefix("--").and_then(short).unwrap_or(given);
        let bare = name.trim_start_matches('-');
        match name {
            _ if is_in(IGNORED, bare) => {}
            _ if is_in(IGNORED_WITH_VALUE, bare) => _ = self.value(name, attached)?,
            "-c" | "-dc" | "-dw" => self.aim_at(Goal::Objects),
            "-dlink" => self.read.goal = Goal::DeviceLink,
            "-ptx" => self.read.goal = Goal::Assembly,
            "-cubin" => self.read.goal = Goal::Binary,
            "-fatbin" | "--genco" | "--cuda-device-only" | "--offload-device-only" => {
                self.read.goal = Goal::FatBinary
            }
            "-E" | "-M" | "-MM" | "-fsyntax-only" => {
                self.read.goal = Goal::Text;
                self.read.host.push(name.into());
            }
            "-S" => {
                return Err(
                    "-S is not supported: `wavecheck lower --emit asm` writes assembly".to_owned()
                );
            }
            "-o" => self.read.output = Some(self.value(name, attached)?.into()),
            "-x" => {
                self.language =
                    Some(self.text(name, attached)?).filter(|language| language != "none")
            }
            "-optf" => self.text(name, attached).and_then(|path| self.response_file(&path))?,
            "-MD" | "-MMD" | "-MP" => self.read.host.push(name.into()),
            "-MF" => self.read.dependencies = Some(self.value(name, attached)?.into()),
            "-MT" | "-MQ" => {
                let target = self.value(name, attached)?;
                self.read.host.extend([name.into(), target]);
            }
            "-l" | "-L" => {
                let joined = [name.into(), self.value(name, attached)?].into_iter().collect();
                self.read.inputs.push(Input::Linker(joined));
            }
            "-Xlinker" => {
                let value = self.text(name, attached)?;
                self.read.inputs.push(Input::Linker(format!("-Wl,{value}").into()));
            }
            _ if is_in(TAKE_A_VALUE, name) => {
                let value = self.value(name, attached)?;
                self.read.common.extend([name.into(), value]);
            }
            _ => return self.nvcc_option(whole, name, attached),
        }
        Ok(())
    }

    fn aim_at(&mut self, goal: Goal) {
        if self.read.goal == Goal::Program {
            self.read.goal = goal;
        }
    }

    /// Puts one of nvcc's options in clang's terms, and keeps any other as it is.
    fn nvcc_option(
        &mut self,
        whole: &str,
        name: &str,
        attached: Option<&str>,
    ) -> Result<(), String> {
        let translated: &[&str] = match name {
            "-Xcompiler" => {
                let list = self.text(name, attached)?;
                // A comma separates options, except in one that clang passes on itself.
                let words =
                    list.split_whitespace().flat_map(|word| match word.starts_with("-Wl,") {
                        true => vec![word],
                        false => word.split(',').collect(),
                    });
                self.insert(
                    words
                        .map(|word| word.trim_matches('"'))
                        .filter(|word| !word.is_empty())
                        .collect::<Vec<_>>(),
                );
                return Ok(());
            }
            "-std" => &[&format!("-std={}", self.text(name, attached)?)],
            "-O" if attached.is_some() => {
                return self.nvcc_option(&format!("-O{}", attached.unwrap_or_default()), "", None);
            }
            "-G" => {
                self.read.opt = Some(OptLevel::O0);
                &[]
            }
            "-use_fast_math" => &["-fgpu-approx-transcendentals", "-fgpu-flush-denormals-to-zero"],
            "-ftz" if self.text(name, attached)? == "true" => &["-fgpu-flush-denormals-to-zero"],
            "-fmad" if self.text(name, attached)? == "false" => &["-ffp-contract=off"],
            "-default-stream" if self.text(name, attached)? == "per-thread" => {
                &["-fgpu-default-stream=per-thread", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]
            }
            "-ftz" | "-fmad" | "-default-stream" => &[],
            "-g" | "-w" | "-shared" => &[name],
            _ => {
                self.clang_option(whole);
                &[]
            }
        };
        self.read.common.extend(translated.iter().map(OsString::from));
        Ok(())
    }

    fn clang_option(&mut self, option: &str) {
        match option.split_at_checked(2) {
            Some(("-l" | "-L", _)) => self.read.inputs.push(Input::Linker(option.into())),
            _ if option.starts_with("-Wl,") => self.read.inputs.push(Input::Linker(option.into())),
            Some(("-x", language)) => self.insert(["-x", language]),
            Some(("-o", path)) => self.read.output = Some(path.into()),
            Some(("-O", level)) => {
                self.read.opt = Some(match level {
                    "0" => OptLevel::O0,
                    "" | "1" | "g" => OptLevel::O1,
                    "2" | "s" | "z" => OptLevel::O2,
                    _ => OptLevel::O3,
                });
                self.read.common.push(option.into());
            }
            _ => self.read.common.push(option.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn parse(line: &str, vendor: Vendor) -> Result<Invocation, String> {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>(), vendor)
    }

    #[test]
    fn nvccs_options_become_clangs() {
        let line = "-arch sm_60 -gencode=arch=compute_80,code=sm_80 -Xcompiler -Wall,-fPIC --std c++17 \
                    -DN=2 --include-path=a --fmad=false -O2 -dc k.cu h.cpp -o k.o -lm";
        let read = parse(line, Vendor::Nvidia).unwrap();
        assert_eq!(
            read.common.join(" ".as_ref()),
            "-Wall -fPIC -std=c++17 -DN=2 -I a -ffp-contract=off -O2"
        );
        assert_eq!(
            (read.goal, read.opt, read.output),
            (Goal::Objects, Some(OptLevel::O2), Some("k.o".into()))
        );
        assert_eq!(
            read.inputs,
            [
                Input::Gpu("k.cu".into()),
                Input::Host("h.cpp".into(), None),
                Input::Linker("-lm".into())
            ]
        );
    }

    #[test]
    fn hipcc_takes_cpp_as_hip_unless_told_otherwise() {
        let read = parse("a.cpp -xc++ b.cpp -x none c.o", Vendor::Amd).unwrap();
        let host = Input::Host("b.cpp".into(), Some("c++".to_owned()));
        assert_eq!(read.inputs, [Input::Gpu("a.cpp".into()), host, Input::Linker("c.o".into())]);
        assert_eq!(parse("a.hip -o", Vendor::Amd).unwrap_err(), "-o needs a value");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_command_line_causes_a_panic_or_a_loop(line in "(-{0,2}(x|o|O|l|std|Xcompiler|é|optimize|fmad)?[=,]?[xé-]{0,2} ){0,6}") {
            _ = parse(&line, Vendor::Nvidia);
        }
    }
}
