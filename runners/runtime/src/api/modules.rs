//! Device code: what compilers register before `main`, and what a program loads itself.

use std::ops::Range;
use std::sync::Arc;

use cpu_devices::{KernelId, ModuleId};
use device::{Code, Driver};
use itertools::Itertools;
use lowering::{Target, Vendor};

use super::table::{Out, Table};
use crate::call::Call;
use crate::failure::{Failure, Outcome, Status, require};
use crate::fat_binary::{self, Image, ImageCode, Source};
use crate::library::Caller;
use crate::state::{Function, HostKind, Mirror, Module, Variable};

pub(super) fn add(table: &mut Table) {
    table.add("__RegisterFatBinary", |call: &mut Call<'_>, image: u64| {
        Ok(call.process.modules.add(image))
    });
    table.add("__cudaRegisterFatBinaryEnd", |_: &mut Call<'_>| Ok(()));
    table.add("__cudaInitModule", |call: &mut Call<'_>, module: u64| {
        call.loaded(module).map(|_| 1u64)
    });
    table.add("__UnregisterFatBinary hipModuleUnload cuModuleUnload", remove);
    table.add("__RegisterFunction", register_function);
    table.add("__RegisterVar", register_variable);
    table.add("__hipRegisterManagedVar", register_hip_managed);
    table.add("__cudaRegisterManagedVar", register_cuda_managed);
    table.add(
        "__cudaGetKernel cudaGetKernel GetFuncBySymbol",
        |call: &mut Call<'_>, out: Out<u64>, stub: u64| {
            call.function(stub).and_then(|_| out.set(call, stub))
        },
    );
    table.add("GetSymbolAddress", |call: &mut Call<'_>, out: Out<u64>, symbol: u64| {
        call.registered_variable(symbol).and_then(|(_, addresses)| out.set(call, addresses.start))
    });
    table.add("GetSymbolSize", |call: &mut Call<'_>, out: Out<u64>, symbol: u64| {
        call.registered_variable(symbol)
            .and_then(|(_, Range { start, end })| out.set(call, end - start))
    });

    table.add("hipModuleLoad cuModuleLoad", load_file);
    table.add(
        "hipModuleLoadData hipModuleLoadDataEx cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary",
        |call: &mut Call<'_>, out: Out<u64>, image: u64| {
            require(image != 0, Status::InvalidValue)?;
            fat_binary::read(call.caller, image).and_then(|images| load_images(call, out, &images))
        },
    );
    table.add("hipModuleGetFunction cuModuleGetFunction", function_by_name);
    table.add("hipModuleGetGlobal cuModuleGetGlobal_v2", variable_by_name);
}

impl Source for Caller {
    fn bytes(&mut self, at: u64, len: u64) -> Outcome<Vec<u8>> {
        Ok(self.read(at, len)?)
    }

    fn text(&mut self, at: u64) -> Outcome<Vec<u8>> {
        Ok(self.read_text(at)?)
    }
}

fn code_for(images: &[Image], target: Target) -> Option<Code> {
    let empty = Code { target, ir: Vec::new(), binary: None, ptx: None };
    match &fat_binary::best_for(images, target)?.code {
        ImageCode::CodeObject(bytes) => Some(Code { binary: Some(bytes.clone()), ..empty }),
        ImageCode::Ptx(text) => {
            Some(Code { ptx: Some(String::from_utf8_lossy(text).into_owned()), ..empty })
        }
        ImageCode::Cubin => None,
    }
}

fn why_none_fits(images: &[Image], target: Target) -> String {
    let runnable = images.iter().filter(|image| image.code != ImageCode::Cubin);
    match runnable.filter_map(|image| image.architecture.as_ref()).unique().join(", ") {
        some if !some.is_empty() => format!("the code is for {some}, and `--target` is {target}"),
        _ if target.vendor() == Vendor::Amd => format!("there is no code for {target}"),
        _ => "the code has no PTX, which is what the CPU runs; build it with `-arch`, or with `code=compute_NN`".to_owned(),
    }
}

impl Call<'_> {
    /// The GPU. Unless one was named, it is what the program's first device code is for.
    pub(super) fn target(&mut self) -> Outcome<Target> {
        let registered: Vec<_> = match self.process.target {
            Some(target) => return Ok(target),
            None => self.process.modules.all.values().map(|module| module.image).collect(),
        };
        let mut found = None;
        for image in registered {
            let images = self.registered_images(image)?;
            let targets = images
                .iter()
                .filter(|image| image.code != ImageCode::Cubin)
                .filter_map(Image::target);
            found = targets.min_by_key(|target| std::cmp::Reverse(target.capability()));
            if found.is_some() {
                break;
            }
        }
        let usual = if self.process.vendor == Vendor::Amd { "gfx942" } else { "sm_90" };
        self.process.target = found.or(usual.parse().ok());
        Ok(self.process.target.ok_or(Status::InvalidDevice)?)
    }

    fn registered_images(&mut self, image: u64) -> Outcome<Vec<Image>> {
        fat_binary::read(self.caller, image).map_err(|failure| match failure {
            Failure::Status(_) => {
                self.unsupported("the program's device code is in a format that is not known")
            }
            other => other,
        })
    }

    fn module(&mut self, handle: u64) -> Outcome<&mut Module> {
        Ok(self.process.modules.all.get_mut(&handle).ok_or(Status::InvalidHandle)?)
    }

    /// A module in the machine, where it is put when it is first needed.
    pub(super) fn loaded(&mut self, handle: u64) -> Outcome<(ModuleId, Arc<Code>)> {
        let image = match self.module(handle)? {
            Module { loaded: Some(loaded), .. } => return Ok(loaded.clone()),
            Module { image, .. } => *image,
        };
        require(image != 0, Status::InvalidHandle)?;
        let (target, images) = (self.target()?, self.registered_images(image)?);
        let code = code_for(&images, target);
        let mut code = code.ok_or_else(|| self.unsupported(&why_none_fits(&images, target)))?;
        let container = fat_binary::unwrap(self.caller, image)?;
        let (file, address) = self.caller.locate(container)?;
        code.ir = lowering::embedded_ir(&file, address).unwrap_or_default();
        let loaded = self.load(handle, code)?;
        for (symbol, host) in self.module(handle)?.managed.clone() {
            self.connect_managed(loaded.0, &symbol, host)?;
        }
        Ok(loaded)
    }

    fn load(&mut self, handle: u64, code: Code) -> Outcome<(ModuleId, Arc<Code>)> {
        if self.process.device == "sim" && code.ir.is_empty() {
            return Err(self.unsupported(
                "sim runs IR, which only code that `wavecheck cc` links into a program has",
            ));
        }
        let id = self.process.machine.load(&code);
        let loaded = (self.checked(id)?, Arc::new(code));
        self.module(handle)?.loaded = Some(loaded.clone());
        Ok(loaded)
    }

    /// Takes a module out of the machine. A registered one comes back afresh when it is needed.
    pub(super) fn unload(&mut self, handle: u64) -> Outcome {
        let Some((id, _)) = self.module(handle)?.loaded.take() else { return Ok(()) };
        for (_, host) in self.module(handle)?.managed.clone() {
            self.process.allocations.mirrors.remove(&host);
        }
        let unloaded = self.process.machine.unload(id);
        self.checked(unloaded)
    }

    /// HIP's kernels reach a managed variable through a pointer, and CUDA's have it in place.
    fn connect_managed(&mut self, module: ModuleId, symbol: &str, host: u64) -> Outcome {
        // The compiler drops a variable that no kernel uses.
        let Ok(Range { start, end }) = self.process.machine.variable(&module, symbol) else {
            return Ok(());
        };
        if self.process.vendor == Vendor::Amd {
            let set = self.process.machine.upload(start, &host.to_le_bytes());
            return self.checked(set);
        }
        let initial = self.checked(self.process.machine.read(start, end - start))?;
        self.process.allocations.mirrors.insert(host, Mirror { device: start, len: end - start });
        Ok(self.caller.write(host, &initial)?)
    }

    /// The kernel that a host stub or a handle stands for.
    pub(super) fn function(&mut self, handle: u64) -> Outcome<Function> {
        Ok(self
            .process
            .modules
            .functions
            .get(&handle)
            .ok_or(Status::InvalidDeviceFunction)?
            .clone())
    }

    pub(super) fn kernel(&mut self, function: &Function) -> Outcome<KernelId> {
        let (module, _) = self.loaded(function.module)?;
        let kernel = self.process.machine.kernel(&module, &function.symbol);
        self.checked(kernel)
    }

    /// The symbol and the addresses of the variable that the host has a stand-in for at `host`.
    pub(super) fn registered_variable(&mut self, host: u64) -> Outcome<(String, Range<u64>)> {
        if let Some((start, allocation)) = self.process.allocations.host_at(host)
            && (start, allocation.kind) == (host, HostKind::Managed)
        {
            return Ok(("a managed variable".to_owned(), start..start + allocation.memory.len));
        }
        let known = self.process.modules.variables.get(&host).cloned();
        let Variable { module, symbol } = known.ok_or(Status::InvalidSymbol)?;
        let (module, _) = self.loaded(module)?;
        let addresses = self.process.machine.variable(&module, &symbol);
        Ok((symbol, addresses.or(Err(Status::InvalidSymbol))?))
    }

    /// Gives a managed variable its memory, and the program the address.
    fn add_managed(&mut self, module: u64, pointer: Out<u64>, name: u64, len: u64) -> Outcome<u64> {
        let (symbol, host) = (self.text(name)?, self.allocate_shared(len, HostKind::Managed, 0)?);
        self.module(module)?.managed.push((symbol, host));
        pointer.set(self, host).map(|()| host)
    }
}

fn remove(call: &mut Call<'_>, module: u64) -> Outcome {
    call.unload(module)?;
    call.process.modules.remove(module);
    Ok(())
}

fn register_function(call: &mut Call<'_>, module: u64, stub: u64, _: u64, name: u64) -> Outcome {
    let function = Function { module, symbol: call.text(name)?, most_dynamic_lds: None };
    call.process.modules.functions.entry(stub).or_insert(function);
    Ok(())
}

fn register_variable(call: &mut Call<'_>, module: u64, host: u64, _: u64, name: u64) -> Outcome {
    let variable = Variable { module, symbol: call.text(name)? };
    call.process.modules.variables.entry(host).or_insert(variable);
    Ok(())
}

fn register_hip_managed(
    call: &mut Call<'_>,
    module: u64,
    pointer: Out<u64>,
    initial: u64,
    name: u64,
    len: u64,
) -> Outcome {
    let (host, initial) =
        (call.add_managed(module, pointer, name, len)?, call.caller.read(initial, len)?);
    Ok(call.caller.write(host, &initial)?)
}

fn register_cuda_managed(
    call: &mut Call<'_>,
    module: u64,
    pointer: Out<u64>,
    _: u64,
    name: u64,
    _: u32,
    len: u64,
) -> Outcome {
    call.add_managed(module, pointer, name, len).map(drop)
}

fn load_file(call: &mut Call<'_>, out: Out<u64>, name: u64) -> Outcome {
    let name = call.text(name)?;
    let bytes = std::fs::read(call.process.folder.join(name)).or(Err(Status::FileNotFound))?;
    load_images(call, out, &fat_binary::read(&mut &bytes[..], 0)?)
}

fn load_images(call: &mut Call<'_>, out: Out<u64>, images: &[Image]) -> Outcome {
    let target = call.target()?;
    let Some(code) = code_for(images, target) else {
        call.warn(&call.operation(), &format!("is refused: {}", why_none_fits(images, target)));
        return Err(Status::NoBinaryForGpu.into());
    };
    let handle = call.process.modules.add(0);
    call.load(handle, code).and_then(|_| out.set(call, handle))
}

fn function_by_name(call: &mut Call<'_>, out: Out<u64>, module: u64, name: u64) -> Outcome {
    let ((id, _), symbol) = (call.loaded(module)?, call.text(name)?);
    match call.process.machine.kernel(&id, &symbol) {
        Err(finding) if finding.cause == results::Cause::Fault => {
            return Err(Status::NotFound.into());
        }
        found => call.checked(found)?,
    };
    let handle = call.process.modules.function_handle(module, symbol);
    out.set(call, handle)
}

fn variable_by_name(
    call: &mut Call<'_>,
    start: Out<u64>,
    len: Out<u64>,
    module: u64,
    name: u64,
) -> Outcome {
    let ((id, _), symbol) = (call.loaded(module)?, call.text(name)?);
    let addresses = call.process.machine.variable(&id, &symbol).or(Err(Status::NotFound))?;
    call.process.modules.variables.insert(addresses.start, Variable { module, symbol });
    start.set_if_wanted(call, addresses.start)?;
    len.set_if_wanted(call, addresses.end - addresses.start)
}
