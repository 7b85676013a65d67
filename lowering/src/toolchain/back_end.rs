//! From IR to machine code: the lowering, then the vendor's back end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::accounting::Accountant;
use super::tool::Scratch;
use super::{Driver, LdsUsage, Tool, Toolchain, kernel_metadata, machine_interface};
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

/// What a [`Build`] makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    /// The GPU that it is for.
    pub target: Target,
    /// The lowered IR, as bitcode. It is empty if the compiler made none that our LLVM can read.
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
    /// The linked code object or the cubin. There is no cubin without `ptxas`.
    #[serde(with = "serde_bytes")]
    pub binary: Option<Vec<u8>>,
    /// PTX, or AMD assembly if it was asked for.
    pub assembly: Option<String>,
    /// The kernels and variables.
    pub interface: Interface,
    /// The LDS layout, if the lowering decided one.
    pub plan: Option<Plan>,
    /// Each kernel's LDS, by symbol.
    pub lds: BTreeMap<String, LdsUsage>,
    /// What LLVM warned of.
    pub warnings: Vec<String>,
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

/// What a code generator writes: AMD's linked code object, text, or both.
struct Generated {
    code_object: Option<Vec<u8>>,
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
        self.build_through(ir, name, build, |_, _, generate| generate())
    }

    /// [`Toolchain::build`], with a say for `memo` once the lowering is done. It gets the lowered
    /// bitcode, the plan, and the rest of the build, which it need not call if it knows the result.
    pub fn build_through(
        &self,
        ir: &[u8],
        name: &str,
        build: &Build,
        memo: impl FnOnce(
            &[u8],
            &Option<Plan>,
            &mut dyn FnMut() -> Result<Artifact, Error>,
        ) -> Result<Artifact, Error>,
    ) -> Result<Artifact, Error> {
        if self.driver != Driver::Clang {
            return self.finish(self.baseline_code(ir, build)?, None, build);
        }
        let is_untouched = self.takes_ir_untouched(build)?;
        let (mut module, plan) = match self.lower(ir, name, build) {
            Err(Error::Invalid(_)) if is_untouched => {
                return self.finish(self.generate_by_llc(ir, build)?, None, build);
            }
            lowered => lowered?,
        };
        let bitcode = module.bitcode();
        let untouched = is_untouched.then_some(ir);
        memo(&bitcode, &plan, &mut || {
            self.build_lowered(&mut module, bitcode.clone(), plan.clone(), untouched, build)
        })
    }

    /// `untouched` is the IR as it came, if `llc` is to have that.
    fn build_lowered(
        &self,
        module: &mut Module,
        bitcode: Vec<u8>,
        plan: Option<Plan>,
        untouched: Option<&[u8]>,
        build: &Build,
    ) -> Result<Artifact, Error> {
        let known = (bitcode, Interface::of(module));
        if build.strip {
            module.strip_debug_info();
        }
        let generated = match (self.uses_llc(), untouched) {
            (true, Some(ir)) => self.generate_by_llc(ir, build)?,
            (true, None) => self.generate_by_llc(&module.bitcode(), build)?,
            (false, _) => self.generate(module, build)?,
        };
        let mut artifact = self.finish(generated, Some(known), build)?;
        if let Some(plan) = &plan {
            let accountant = Accountant::new(plan, module, build.target, self.uses_llc());
            for (position, kernel) in module.kernels().enumerate() {
                artifact.lds.entry(kernel.name()).and_modify(|usage| {
                    usage.planned = plan.get(&kernel.name()).map(|planned| planned.bytes);
                    usage.agrees =
                        usage.reported.is_none_or(|bytes| accountant.agrees(position, bytes));
                });
            }
        }
        Ok(Artifact { plan, warnings: module.take_warnings(), ..artifact })
    }

    fn generate(&self, module: &mut Module, build: &Build) -> Result<Generated, Error> {
        let machine = Machine::new(build.target, build.opt)?;
        if build.target.vendor() == Vendor::Nvidia {
            return Ok(Generated { code_object: None, assembly: Some(machine.assembly(module)?) });
        }
        let copy =
            build.assembly.then(|| Module::parse(&module.bitcode(), "lowered")).transpose()?;
        Ok(Generated {
            code_object: Some(self.link(&machine.object(module)?)?),
            assembly: copy.map(|mut copy| machine.assembly(&mut copy)).transpose()?,
        })
    }

    fn generate_by_llc(&self, ir: &[u8], build: &Build) -> Result<Generated, Error> {
        let is_amd = build.target.vendor() == Vendor::Amd;
        let code_object = is_amd.then(|| self.link(&self.llc(ir, build, "obj")?)).transpose()?;
        let text = (build.assembly || !is_amd).then(|| self.llc(ir, build, "asm")).transpose()?;
        Ok(Generated { code_object, assembly: text.as_deref().map(lossy) })
    }

    /// `nvcc` and `hipcc` have done their work as the front end.
    fn baseline_code(&self, code: &[u8], build: &Build) -> Result<Generated, Error> {
        match self.driver {
            driver if !build.lowering.is_vendor() => Err(Error::Inapplicable(format!(
                "{} runs no lowering but `vendor`",
                driver.tool().name()
            ))),
            Driver::Nvcc => Ok(Generated { code_object: None, assembly: Some(lossy(code)) }),
            _ => Ok(Generated { code_object: Some(code.to_vec()), assembly: None }),
        }
    }

    /// Assembles PTX, and reads each kernel's LDS. Without IR, the code gives the interface too.
    fn finish(
        &self,
        Generated { code_object, assembly }: Generated,
        ir: Option<(Vec<u8>, Interface)>,
        &Build { target, opt, .. }: &Build,
    ) -> Result<Artifact, Error> {
        let ptx = assembly.as_deref().filter(|_| target.vendor() == Vendor::Nvidia);
        let (binary, reported) = match (code_object, ptx) {
            (Some(code), _) => {
                let kernels = kernel_metadata(&code)?.into_iter();
                (Some(code), kernels.map(|kernel| (kernel.name, kernel.lds_bytes)).collect())
            }
            (None, Some(ptx)) if self.path(Tool::Ptxas).is_ok() => {
                self.assemble(ptx, target, opt).map(|(cubin, bytes)| (Some(cubin), bytes))?
            }
            _ => (None, BTreeMap::new()),
        };
        let (bitcode, interface) = match ir {
            Some(known) => known,
            None => (Vec::new(), machine_interface::read(binary.as_deref(), ptx)?),
        };
        let usage = interface.kernels.iter().map(|kernel| {
            let reported = reported.get(&kernel.symbol).copied();
            (kernel.symbol.clone(), LdsUsage { planned: None, reported, agrees: true })
        });
        let lds = usage.collect();
        Ok(Artifact {
            target,
            bitcode,
            binary,
            assembly,
            interface,
            plan: None,
            lds,
            warnings: Vec::new(),
        })
    }

    fn link(&self, object: &[u8]) -> Result<Vec<u8>, Error> {
        let scratch = Scratch::new()?;
        scratch.write("kernel.o", object)?;
        let arguments = ["-shared", "--threads=1", "kernel.o", "-o", "-"];
        Ok(self
            .run(Tool::Linker, |linker| linker.current_dir(scratch.path()).args(arguments))?
            .stdout)
    }
}

fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
