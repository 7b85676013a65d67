//! Kernel templates, as a suite names them: `sum<float, 256>`, but also `scan<Op::Max, 2 * TILE>`.

use std::slice;

use super::compilation::Compilation;
use super::{Driver, FrontEndOutput, Tool};
use crate::ir::{Module, Place};
use crate::signature::INSTANCE_NAMES;
use crate::{Error, Interface, OptLevel};

/// Code that takes each kernel's address, which makes the device side emit it. The addresses are in
/// the IR too if they are `on_device`.
pub(super) fn instantiations(names: &[String], on_device: bool) -> String {
    let place = if on_device { "__attribute__((device)) " } else { "" };
    let line = |(number, name)| {
        format!("#line 1 \"kernel\"\n{place}void* __wavecheck_{number} = (void*)&{name};\n")
    };
    names.iter().enumerate().map(line).collect()
}

impl Compilation<'_> {
    /// Compiles the file with its instances, or else with those that it has.
    pub(super) fn with_instances(self) -> Result<FrontEndOutput, Error> {
        match self.run() {
            outcome if self.instances.is_empty() => outcome,
            // The others may be in another file, or what is left can show that a name is misspelt.
            Err(Error::Refused(why)) => {
                let compiles_alone = |name: &&String| {
                    let instances = slice::from_ref(*name);
                    self.instances.len() > 1 && Compilation { instances, ..self }.run().is_ok()
                };
                let mut good: Vec<_> =
                    self.instances.iter().filter(compiles_alone).cloned().collect();
                good.truncate(self.instances.len() - 1);
                let rest = Compilation { instances: &good, ..self }.with_instances()?;
                Ok(FrontEndOutput { instance_error: Some(why), ..rest })
            }
            // Another compiler's output has to stay as it is.
            Ok(made)
                if self.toolchain.driver == Driver::Clang
                    && !self.toolchain.is_chosen(Tool::Clang) =>
            {
                self.label(made)
            }
            outcome => outcome,
        }
    }

    /// A symbol has values where the name has enumerators, constants and aliases. Only the compiler
    /// can say which goes with which, so it is asked, and the kernel is labelled with its name.
    fn label(self, made: FrontEndOutput) -> Result<FrontEndOutput, Error> {
        let file = self.source.file_name();
        let module = Module::parse(&made, &file)?;
        let interface = Interface::of(&module);
        if self.instances.iter().all(|name| interface.kernel(name).is_ok()) {
            return Ok(made);
        }
        let addresses = Self { opt: OptLevel::O0, keeps_addresses: true, ..self }.run()?;
        let addresses = Module::parse(&addresses, &file)?;
        for (number, name) in self.instances.iter().enumerate() {
            let address = addresses.variable(&format!("__wavecheck_{number}"));
            let symbol = address.and_then(|it| it.initializer()).map(|it| it.underlying_object());
            if let Some(kernel) = symbol.and_then(|symbol| module.function(&symbol.name())) {
                let attributes = kernel.attributes(Place::Function);
                let others = attributes.text(INSTANCE_NAMES).unwrap_or_default();
                attributes.set_text(INSTANCE_NAMES, &format!("{others}{name};"));
            }
        }
        Ok(FrontEndOutput { bytes: module.bitcode(), ..made })
    }
}
