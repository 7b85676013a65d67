//! The device code that a program has registered or loaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use cpu_devices::ModuleId;
use device::Code;
use rustc_hash::FxHashMap;

pub(crate) struct Module {
    /// Where the program has it. A registered module is read and loaded when it is first used.
    pub image: u64,
    pub loaded: Option<(ModuleId, Arc<Code>)>,
    /// Its managed variables, each with its address on the host.
    pub managed: Vec<(String, u64)>,
}

#[derive(Clone)]
pub(crate) struct Function {
    pub module: u64,
    pub symbol: String,
    /// The dynamic LDS that the program has asked to be allowed.
    pub most_dynamic_lds: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub module: u64,
    pub symbol: String,
}

#[derive(Default)]
pub(crate) struct Modules {
    /// By handle, which is the order in which they came.
    pub all: BTreeMap<u64, Module>,
    /// By the address of the host's stub, or by a handle, which is below any address.
    pub functions: FxHashMap<u64, Function>,
    /// By the address of the host's stand-in for the variable, or by its own if it has none.
    pub variables: FxHashMap<u64, Variable>,
    handles: u64,
}

impl Modules {
    pub(crate) fn add(&mut self, image: u64) -> u64 {
        self.handles += 1;
        self.all.insert(self.handles, Module { image, loaded: None, managed: Vec::new() });
        self.handles
    }

    /// The handle of a kernel that has no stub on the host.
    pub(crate) fn function_handle(&mut self, module: u64, symbol: String) -> u64 {
        let mut all = self.functions.iter();
        if let Some((&known, _)) = all.find(|(_, it)| it.module == module && it.symbol == symbol) {
            return known;
        }
        self.handles += 1;
        self.functions.insert(self.handles, Function { module, symbol, most_dynamic_lds: None });
        self.handles
    }

    /// The symbols of those of a module's variables that the program knows of.
    pub(crate) fn variables_of(&self, handle: u64) -> impl Iterator<Item = &String> {
        let plain =
            self.variables.values().filter(move |it| it.module == handle).map(|it| &it.symbol);
        plain.chain(self.all.get(&handle).into_iter().flat_map(|it| &it.managed).map(|it| &it.0))
    }

    pub(crate) fn remove(&mut self, handle: u64) -> Option<Module> {
        self.functions.retain(|_, function| function.module != handle);
        self.variables.retain(|_, variable| variable.module != handle);
        self.all.remove(&handle)
    }
}
