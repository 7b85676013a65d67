//! From IR to machine code: the lowering, then the vendor's back end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::accounting::Accountant;
use super::tool::Scratch;
use super::{LdsUsage, Tool, Toolchain, kernel_metadata};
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
    /// The lowered IR, as bitcode.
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

    /// Parses `ir`, text or bitcode from the file `name`, and runs the lowering on it.
    pub fn lower(&self, ir: &[u8], name: &str) -> Result<(Module, Option<Plan>), Error> {
        let machine = Machine::new(self.target, self.opt)?;
        let mut module = machine.load(ir, name)?;
        if let Some(version) = self.code_object.filter(|_| self.target.vendor() == Vendor::Amd) {
            module.default_flag("amdhsa_code_object_version", version * 100);
        }
        let plan = self.lowering.run(&mut module, &machine)?;
        Ok((module, plan))
    }
}

impl Toolchain {
    /// Lowers `ir`, text or bitcode from the file `name`, and compiles it to machine code.
    ///
    /// LLVM ends the process on some valid input. Call this in a process that may die.
    pub fn build(&self, ir: &[u8], name: &str, build: &Build) -> Result<Artifact, Error> {
        let Build { target, opt, .. } = *build;
        let machine = Machine::new(target, opt)?;
        let (mut module, plan) = build.lower(ir, name)?;
        let (bitcode, interface) = (module.bitcode(), Interface::of(&module));
        if build.strip {
            module.strip_debug_info();
        }

        let (binary, assembly, reported) = match target.vendor() {
            Vendor::Amd => {
                let copy =
                    build.assembly.then(|| Module::parse(&module.bitcode(), name)).transpose()?;
                let code_object = self.link(&machine.object(&mut module)?)?;
                let assembly = copy.map(|mut copy| machine.assembly(&mut copy)).transpose()?;
                let reported = kernel_metadata(&code_object)?
                    .into_iter()
                    .map(|kernel| (kernel.name, kernel.lds_bytes))
                    .collect();
                (Some(code_object), assembly, reported)
            }
            Vendor::Nvidia => {
                let ptx = machine.assembly(&mut module)?;
                let assembled =
                    self.path(Tool::Ptxas).is_ok().then(|| self.assemble(&ptx, target, opt));
                let (cubin, reported) = assembled.transpose()?.unzip();
                (cubin, Some(ptx), reported.unwrap_or_default())
            }
        };

        let accountant = plan.as_ref().map(|plan| Accountant::new(plan, &module, target));
        let usage = module.kernels().enumerate().map(|(position, kernel)| {
            let symbol = kernel.name();
            let planned = plan.as_ref().and_then(|plan| Some(plan.get(&symbol)?.bytes));
            let reported = reported.get(&symbol).copied();
            let agrees = accountant
                .as_ref()
                .zip(reported)
                .is_none_or(|(accountant, bytes)| accountant.agrees(position, bytes));
            (symbol, LdsUsage { planned, reported, agrees })
        });
        let lds = usage.collect();
        Ok(Artifact {
            target,
            bitcode,
            binary,
            assembly,
            interface,
            plan,
            lds,
            warnings: module.take_warnings(),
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
