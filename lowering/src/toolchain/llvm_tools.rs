//! `opt` and `llc`, for what the LLVM that is linked in cannot do.

use std::path::Path;

use itertools::Itertools;

use super::sdk::joined;
use super::{Build, Tool, Toolchain};
use crate::ir::{Machine, Module, llvm_version};
use crate::{Error, Target};

impl Toolchain {
    /// Runs passes that are named as for `opt -passes`.
    pub(crate) fn run_passes(
        &self,
        module: &mut Module,
        machine: &Machine,
        pipeline: &str,
        plugin: Option<&Path>,
    ) -> Result<(), Error> {
        let needs_opt =
            self.is_chosen(Tool::Opt) || !self.opt_flags.is_empty() || self.transcript.is_some();
        if plugin.is_none() && !needs_opt {
            return machine.run_passes(module, pipeline);
        }
        let load = plugin.map(|path| match path.canonicalize() {
            Ok(path) => Ok(joined("-load-pass-plugin=", &path)),
            Err(why) => {
                Err(Error::Toolchain(format!("cannot read the plugin {}: {why}", path.display())))
            }
        });
        let arguments = load.transpose()?.into_iter().chain([format!("-passes={pipeline}").into()]);
        let arguments = arguments.chain(self.opt_flags.iter().map(Into::into));
        self.require_reader_of_our_ir(Tool::Opt)?;
        let output = self.on_ir(Tool::Opt, &module.bitcode(), machine.target(), arguments)?;
        *module = machine.load(&output, "the output of opt")?;
        Ok(())
    }

    /// Whether `llc` is to get the front end's own output, which our LLVM may not even parse.
    pub(super) fn takes_ir_untouched(&self, build: &Build) -> Result<bool, Error> {
        if self.is_chosen(Tool::Llc) && !build.lowering.is_vendor() {
            self.require_reader_of_our_ir(Tool::Llc)?;
        }
        Ok(self.is_chosen(Tool::Llc) && build.lowering.is_vendor())
    }

    /// `file_type` is `obj` or `asm`.
    pub(super) fn llc(&self, ir: &[u8], build: &Build, file_type: &str) -> Result<Vec<u8>, Error> {
        let ptx = build.target.ptx_feature();
        let features = ptx.as_deref().into_iter().chain(self.features(build.target)).join(",");
        let arguments = [
            format!("-{}", build.opt),
            format!("-filetype={file_type}"),
            format!("-mattr={features}"),
            "-relocation-model=pic".to_owned(),
            "-asm-verbose=false".to_owned(),
        ];
        let version =
            build.code_object.map(|version| format!("-amdhsa-code-object-version={version}"));
        let arguments = arguments.into_iter().chain(version).chain(self.flags.iter().cloned());
        self.on_ir(Tool::Llc, ir, build.target, arguments)
    }

    fn on_ir(
        &self,
        tool: Tool,
        ir: &[u8],
        target: Target,
        arguments: impl Iterator<Item = impl AsRef<std::ffi::OsStr>>,
    ) -> Result<Vec<u8>, Error> {
        let scratch = self.scratch()?;
        scratch.write("kernel.ll", ir.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ir))?;
        self.run_in(tool, &scratch, |command| {
            command
                .args([
                    format!("-mtriple={}", target.vendor().triple()),
                    format!("-mcpu={}", target.name()),
                ])
                .args(arguments)
                .args(["kernel.ll", "-o", "output"])
        })?;
        scratch.read("output")
    }

    /// LLVM reads the IR of its own and older releases only.
    fn require_reader_of_our_ir(&self, tool: Tool) -> Result<(), Error> {
        let (theirs, ours) = (self.version(tool)?, llvm_version());
        let major = |version: &str| version.split('.').next()?.parse::<u32>().ok();
        match major(&theirs).is_some_and(|theirs| Some(theirs) < major(&ours)) {
            true => Err(Error::Inapplicable(format!(
                "{} {theirs} cannot read the IR that a lowering writes, which is LLVM {ours}'s",
                tool.name()
            ))),
            false => Ok(()),
        }
    }
}
