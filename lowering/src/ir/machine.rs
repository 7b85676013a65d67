//! LLVM's optimiser and code generator for one GPU.

use std::ffi::CStr;
use std::ptr;
use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::core::{LLVMSetDataLayout, LLVMSetTarget};
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use inkwell::llvm_sys::target_machine::{LLVMCodeGenFileType, LLVMTargetMachineEmitToMemoryBuffer};
use inkwell::llvm_sys::transforms::pass_builder::LLVMRunPasses;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, TargetMachine, TargetTriple};

use super::module::{c_string, take_buffer, take_message};
use super::{Module, Place};
use crate::{Error, OptLevel, Target, Vendor};

/// The version of the LLVM library in use, such as `22.1.8`.
pub fn llvm_version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

pub(super) fn initialize_targets() {
    static INITIALIZE: Once = Once::new();
    INITIALIZE.call_once(|| {
        inkwell::targets::Target::initialize_amd_gpu(&InitializationConfig::default());
        inkwell::targets::Target::initialize_nvptx(&InitializationConfig::default());
    });
}

/// LLVM's back end for one target, at one optimisation level.
pub struct Machine {
    machine: TargetMachine,
    target: Target,
}

impl Machine {
    /// Fails if the LLVM in use was built without the target.
    pub fn new(target: Target, opt: OptLevel) -> Result<Self, Error> {
        initialize_targets();
        let triple = TargetTriple::create(target.vendor().triple());
        let level = match opt {
            OptLevel::O0 => OptimizationLevel::None,
            OptLevel::O1 => OptimizationLevel::Less,
            OptLevel::O2 => OptimizationLevel::Default,
            OptLevel::O3 => OptimizationLevel::Aggressive,
        };
        let ptx = target.ptx_feature();
        let modes = target.features().map(str::to_owned);
        let features = ptx.into_iter().chain(modes).collect::<Vec<_>>().join(",");
        let machine = inkwell::targets::Target::from_triple(&triple)
            .ok()
            .and_then(|found| {
                found.create_target_machine(
                    &triple,
                    target.name(),
                    &features,
                    level,
                    RelocMode::PIC,
                    CodeModel::Default,
                )
            })
            .ok_or_else(|| {
                Error::Toolchain(format!("LLVM {} has no back end for {target}", llvm_version()))
            })?;
        Ok(Self { machine, target })
    }

    /// Parses IR text or bitcode and makes it this target's, as `llc -mcpu` would.
    ///
    /// IR without a triple takes the target's. IR of the other vendor is [`Error::OtherVendor`].
    pub fn load(&self, ir: &[u8], name: &str) -> Result<Module, Error> {
        self.read(ir, name).map_err(|error| super::newer::explain(error, ir, name))
    }

    fn read(&self, ir: &[u8], name: &str) -> Result<Module, Error> {
        let layout = self.machine.get_target_data().get_data_layout();
        let module = match str::from_utf8(ir) {
            // The parser gives an access without `align` the alignment of the layout in force.
            Ok(text) => {
                let text = text.trim_start_matches('\u{feff}');
                let layout = layout.as_str().to_string_lossy();
                Module::parse_unverified(
                    format!("target datalayout = \"{layout}\" {text}").as_bytes(),
                    name,
                )
                // Without the prefix, the error has the right column.
                .map_err(|error| {
                    Module::parse_unverified(text.as_bytes(), name).err().unwrap_or(error)
                })?
            }
            Err(_) => Module::parse_unverified(ir, name).map_err(|why| {
                Error::Invalid(format!(
                    "{name} is truncated, or is not IR that LLVM {} can read: {why}",
                    llvm_version()
                ))
            })?,
        };
        let triple = module.triple();
        match Vendor::of_triple(&triple) {
            Some(vendor) if vendor != self.target.vendor() => {
                return Err(Error::OtherVendor(vendor));
            }
            None if !triple.is_empty() => {
                return Err(Error::Invalid(format!(
                    "{name} is IR for `{triple}`, not for amdgcn or nvptx64"
                )));
            }
            _ => {}
        }
        // SAFETY: both strings are copied.
        unsafe {
            LLVMSetTarget(module.raw, c_string(self.target.vendor().triple()).as_ptr());
            LLVMSetDataLayout(module.raw, layout.as_ptr());
        }
        // A function's own processor would win over the machine's, and run on the wrong GPU.
        for attributes in module.functions().map(|function| function.attributes(Place::Function)) {
            if attributes.text("target-cpu").is_some_and(|cpu| cpu != self.target.name()) {
                attributes.remove("target-cpu");
                attributes.remove("target-features");
            }
        }
        module.verify().map_err(|why| {
            Error::Invalid(format!("{name} is not valid IR for {}: {why}", self.target))
        })?;
        Ok(module)
    }

    /// The target that this machine compiles for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Runs LLVM's own passes, named as for `opt -passes`.
    pub fn run_passes(&self, module: &mut Module, pipeline: &str) -> Result<(), Error> {
        module.sweep();
        let options = PassBuilderOptions::create();
        // SAFETY: no handle borrows the module, and the error's message is freed after it is copied.
        unsafe {
            let error = LLVMRunPasses(
                module.raw,
                c_string(pipeline).as_ptr(),
                self.machine.as_mut_ptr(),
                options.as_mut_ptr(),
            );
            if !error.is_null() {
                let message = LLVMGetErrorMessage(error);
                let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                LLVMDisposeErrorMessage(message);
                return Err(Error::Refused(text));
            }
        }
        module.take_errors()
    }

    /// Generates assembly, which for NVIDIA is PTX. The back end's own passes change the module.
    pub fn assembly(&self, module: &mut Module) -> Result<String, Error> {
        let text = self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Generates an AMD relocatable object. The back end's own passes change the module.
    pub fn object(&self, module: &mut Module) -> Result<Vec<u8>, Error> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn emit(&self, module: &mut Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, Error> {
        module.sweep();
        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: no handle borrows the module. LLVM sets `message` or `buffer`, as it returns.
        let bytes = unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(
                self.machine.as_mut_ptr(),
                module.raw,
                kind,
                &mut message,
                &mut buffer,
            ) != 0
            {
                return Err(Error::Refused(take_message(message)));
            }
            take_buffer(buffer)
        };
        module.take_errors().map(|()| bytes)
    }
}

impl Module {
    /// The warnings that LLVM has given since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.diagnostics.borrow_mut().warnings)
    }

    fn take_errors(&self) -> Result<(), Error> {
        let errors = std::mem::take(&mut self.diagnostics.borrow_mut().errors);
        if errors.is_empty() { Ok(()) } else { Err(Error::Refused(errors.join("\n"))) }
    }
}
