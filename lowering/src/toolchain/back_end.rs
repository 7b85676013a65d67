//! From IR to machine code: the lowering, then the vendor's back end.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::accounting::Accountant;
use super::artifact::MachineCode;
use super::machine_source::ptx_architecture;
use super::memo::Forgetful;
use super::{Artifact, Driver, Language, Memo, Tool, Toolchain, runtime_needs};
use crate::ir::{Machine, Module};
use crate::{Error, Interface, Lowering, OptLevel, Plan, Target, Vendor};

/// How to turn IR into machine code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Build {
    /// The GPU.
    pub target: Target,
    /// The passes that run before the back end.
    pub lowering: Lowering,
    /// The code generator's level.
    pub opt: OptLevel,
    /// The AMD code object version for IR that states none, where LLVM's default will not do.
    pub code_object: Option<u32>,
    /// Whether to drop debug information after the lowering, so that only the IR keeps it.
    pub strip: bool,
    /// Whether AMD assembly is wanted, which takes a second run of the code generator.
    pub assembly: bool,
}

impl Build {
    /// A build at `O2` that keeps debug information and makes no AMD assembly.
    pub fn new(target: Target, lowering: Lowering) -> Self {
        Self {
            target,
            lowering,
            opt: OptLevel::default(),
            code_object: None,
            strip: false,
            assembly: false,
        }
    }

    /// [`Toolchain::lower`], with the toolchain that is installed.
    pub fn lower(&self, ir: &[u8], name: &str) -> Result<(Module, Option<Plan>), Error> {
        Toolchain::find(None).lower(ir, name, self)
    }
}

/// What a code generator writes: an AMD object, text, or both.
struct Generated {
    object: Option<Vec<u8>>,
    assembly: Option<String>,
}

impl Toolchain {
    /// Parses `ir`, text or bitcode from the file `name`, and runs the lowering on it.
    pub fn lower(
        &self,
        ir: &[u8],
        name: &str,
        build: &Build,
    ) -> Result<(Module, Option<Plan>), Error> {
        if Language::of(name).is_some_and(Language::is_machine_code) {
            return Err(Error::Inapplicable(format!("{name} is machine code, and has no IR")));
        }
        let machine = Machine::new(build.target, build.opt)?;
        let mut module = machine.load(ir, name)?;
        if let Some(version) = build.code_object.filter(|_| build.target.vendor() == Vendor::Amd) {
            module.default_flag("amdhsa_code_object_version", version * 100);
        }
        self.add_features(&module, build.target);
        let plan = build.lowering.run_with(&mut module, &machine, self)?;
        Ok((module, plan))
    }

    /// Lowers what the front end made of the file `name`, and compiles it to machine code.
    ///
    /// LLVM ends the process on some valid input. Call this in a process that may die.
    pub fn build(&self, ir: &[u8], name: &str, build: &Build) -> Result<Artifact, Error> {
        self.build_with(ir, name, build, &Forgetful)
    }

    /// [`Toolchain::build`], without the steps whose outcome `memo` knows.
    pub fn build_with(
        &self,
        ir: &[u8],
        name: &str,
        build: &Build,
        memo: &impl Memo,
    ) -> Result<Artifact, Error> {
        let is_machine_code = Language::of(name).is_some_and(Language::is_machine_code);
        if is_machine_code || self.driver != Driver::Clang {
            return self.given_code(ir, is_machine_code, build, memo)?.without_ir(build.target);
        }
        let untouched = self.takes_ir_untouched(build)?.then_some(ir);
        let (mut module, plan) = match self.lower(ir, name, build) {
            Err(Error::Invalid(_)) if untouched.is_some() => {
                let generated = self.generate_by_llc(ir, build)?;
                return self.assemble(generated, build, memo)?.without_ir(build.target);
            }
            lowered => lowered?,
        };
        let (bitcode, interface) = (module.bitcode(), Interface::of(&module));
        let warnings = module.take_warnings();
        if build.strip {
            module.strip_debug_info();
        }
        let planned =
            plan.as_ref().map(|plan| plan.values().map(|kernel| kernel.bytes).collect_vec());
        let settings = Build { lowering: Lowering::default(), ..build.clone() };
        let inputs = ("back end", module.text(), untouched.map(Bytes::new), planned, settings);
        let mut code = memo.get_or(&inputs, || {
            if build.target.vendor() == Vendor::Amd {
                runtime_needs::meet(&module, build.target);
            }
            let generated = match untouched {
                Some(ir) => self.generate_by_llc(ir, build)?,
                None if self.uses_llc() => self.generate_by_llc(&module.bitcode(), build)?,
                None => generate(&mut module, build)?,
            };
            let mut code = self.assemble_raising_version(generated, build, memo)?;
            if let Some(plan) = &plan {
                Accountant::new(plan, &module, build.target, self.uses_llc()).audit(&mut code);
            }
            Ok(MachineCode { warnings: module.take_warnings(), ..code })
        })?;
        code.warnings.splice(..0, warnings);
        Ok(Artifact { bitcode, plan, ..code.with_interface(build.target, interface) })
    }

    fn generate_by_llc(&self, ir: &[u8], build: &Build) -> Result<Generated, Error> {
        let is_amd = build.target.vendor() == Vendor::Amd;
        let object = is_amd.then(|| self.llc(ir, build, "obj")).transpose()?;
        let text = (build.assembly || !is_amd).then(|| self.llc(ir, build, "asm")).transpose()?;
        Ok(Generated { object, assembly: text.as_deref().map(lossy) })
    }

    /// Machine code that is the source itself, or that `nvcc` or `hipcc` has made as the front end.
    fn given_code(
        &self,
        code: &[u8],
        is_source: bool,
        build: &Build,
        memo: &impl Memo,
    ) -> Result<MachineCode, Error> {
        if !build.lowering.is_vendor() {
            let what = if is_source {
                "machine code takes".to_owned()
            } else {
                format!("{} runs", self.driver.tool().name())
            };
            return Err(Error::Inapplicable(format!("{what} no lowering but `vendor`")));
        } else if build.target.vendor() == Vendor::Amd {
            return MachineCode::of_code_object(code.to_vec(), None);
        }
        // nvcc's `-O` is for the host, and it leaves `ptxas` at its default.
        let (ptx, opt) = (lossy(code), if is_source { build.opt } else { OptLevel::O3 });
        let build = Build { opt, target: ptx_architecture(&ptx, build.target), ..build.clone() };
        self.assemble(Generated { object: None, assembly: Some(ptx) }, &build, memo)
    }

    /// Our PTX claims the oldest version that it can, which the most drivers read. Only `ptxas` knows
    /// what inline assembly needs, so the claim is raised to what it asks for.
    fn assemble_raising_version(
        &self,
        generated: Generated,
        build: &Build,
        memo: &impl Memo,
    ) -> Result<MachineCode, Error> {
        let ours = generated.assembly.clone().filter(|_| !self.uses_llc());
        self.assemble(generated, build, memo).or_else(|error| {
            let said = error.to_string();
            let asked = said.split("requires PTX ISA .version ").skip(1);
            let newest = asked.filter_map(|rest| rest.split(' ').next()).max();
            let (Some(ptx), Some(newest)) = (ours, newest) else { return Err(error) };
            let claim = ptx.lines().find(|line| line.starts_with(".version")).ok_or(error)?;
            let assembly = Some(ptx.replacen(claim, &format!(".version {newest}"), 1));
            self.assemble(Generated { object: None, assembly }, build, memo)
        })
    }

    /// Links an AMD object or assembles PTX, and reads each kernel's LDS.
    fn assemble(
        &self,
        Generated { object, assembly }: Generated,
        &Build { target, opt, .. }: &Build,
        memo: &impl Memo,
    ) -> Result<MachineCode, Error> {
        match (object, &assembly) {
            (Some(object), _) => {
                let linked = memo.get_or(&("link", Bytes::new(&object)), || {
                    self.link(&object).map(ByteBuf::from)
                })?;
                MachineCode::of_code_object(linked.into_vec(), assembly)
            }
            (None, Some(ptx)) if self.path(Tool::Ptxas).is_ok() => {
                let (cubin, reported) =
                    memo.get_or(&("ptxas", ptx, target, opt), || self.ptxas(ptx, target, opt))?;
                Ok(MachineCode::new(Some(cubin.into_vec()), assembly, reported))
            }
            (None, _) => Ok(MachineCode::new(None, assembly, [])),
        }
    }

    pub(super) fn link(&self, object: &[u8]) -> Result<Vec<u8>, Error> {
        let scratch = self.scratch()?;
        scratch.write("kernel.o", object)?;
        let arguments = ["-shared", "--threads=1", "kernel.o", "-o", "-"];
        Ok(self.run_in(Tool::Linker, &scratch, |linker| linker.args(arguments))?.stdout)
    }
}

fn generate(module: &mut Module, build: &Build) -> Result<Generated, Error> {
    let machine = Machine::new(build.target, build.opt)?;
    if build.target.vendor() == Vendor::Nvidia {
        return Ok(Generated { object: None, assembly: Some(machine.assembly(module)?) });
    }
    let copy = build.assembly.then(|| Module::parse(&module.bitcode(), "lowered")).transpose()?;
    Ok(Generated {
        object: Some(machine.object(module)?),
        assembly: copy.map(|mut copy| machine.assembly(&mut copy)).transpose()?,
    })
}

fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
