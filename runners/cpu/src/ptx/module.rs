//! A module of PTX in the machine.

use std::ops::Range;

use device::Code;
use lowering::Target;
use lowering::names::demangle;
use lowering::ptx::{self, Function, Space, Statement, Variable};
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::kernel::link;
use crate::machine::{self, Engine, Loader, Memory, Owner};
use crate::sim::kernel::Kernel;
use crate::sim::program::FUNCTION_SPACING;

/// Executes [`Code::ptx`].
pub static ENGINE: Engine = Engine { load, ..crate::sim::ENGINE };

/// A variable's name, and the line that declares it in a function; 0 outside every function.
type Declaration = (String, u32);

pub(super) struct Module {
    pub syntax: ptx::Module,
    pub target: Target,
    pub code_start: u64,
    /// By name or alias: the index of the definition, if there is one, or else of a declaration.
    pub functions: FxHashMap<String, usize>,
    /// Those outside every function, by name.
    pub variables: FxHashMap<String, usize>,
    /// Of the global and the constant variables.
    pub addresses: FxHashMap<Declaration, u64>,
}

/// The variables that a function's body declares, each with its line.
pub(super) fn declarations(function: &Function) -> impl Iterator<Item = (u32, &Variable)> + Clone {
    function.body.iter().flatten().filter_map(|(line, statement)| match statement {
        Statement::Declare(variable) => Some((*line, &**variable)),
        _ => None,
    })
}

/// What messages call a symbol. PTX spells a dot in one `_$_`.
pub(super) fn display_name(symbol: &str) -> String {
    demangle(&symbol.replace("_$_", "."))
}

/// The size of an array's elements, unless they are bytes: compilers declare most arrays as those.
pub(super) fn element_size(variable: &Variable) -> u64 {
    if variable.is_array && variable.ty.bits() > 8 { (variable.ty.bits() / 8).into() } else { 0 }
}

fn load(code: &Code, loader: &mut Loader<'_>) -> Result<Box<dyn machine::Module>, Finding> {
    let text = code.ptx.as_deref();
    let text = text.ok_or_else(|| Cause::Unsupported.because("`ptx` runs only PTX"))?;
    let syntax = ptx::parse_module(text).map_err(|why| Cause::Compile.because(why.to_string()))?;
    if syntax.address_size != Some(64) {
        return Err(Cause::Unsupported.because("`ptx` needs `.address_size 64`"));
    }
    let code_bytes = syntax.functions.len() as u64 * FUNCTION_SPACING;
    let code_start = loader.allocate("the code".to_owned(), code_bytes, Owner::Code)?;
    loader.allocation(code_start)?.flaw = Some("which has no bytes in PTX".to_owned());

    let mut functions = FxHashMap::default();
    for (index, function) in syntax.functions.iter().enumerate() {
        if function.body.is_some() || !functions.contains_key(&function.name) {
            functions.insert(function.name.clone(), index);
        }
    }
    for (alias, name) in &syntax.aliases {
        functions.extend(functions.get(name).map(|&index| (alias.clone(), index)));
    }
    // A definition replaces an `.extern` declaration.
    let mut variables = FxHashMap::default();
    for (index, variable) in syntax.variables.iter().enumerate() {
        if !variable.is_extern || !variables.contains_key(&variable.name) {
            variables.insert(variable.name.clone(), index);
        }
    }
    let (target, addresses) = (code.target, FxHashMap::default());
    let mut module = Module { syntax, target, code_start, functions, variables, addresses };
    module.addresses = module.allocate(loader)?;
    module.initialise(loader)?;
    Ok(Box::new(module))
}

impl Module {
    pub(super) fn function_address(&self, index: usize) -> u64 {
        self.code_start + index as u64 * FUNCTION_SPACING
    }

    fn global_variables(&self) -> impl Iterator<Item = (Declaration, &Variable)> {
        let outer = self.syntax.variables.iter().enumerate();
        let outer = outer.filter(|(index, variable)| self.variables[&variable.name] == *index);
        (outer.map(|(_, variable)| (0, variable)))
            .chain(self.syntax.functions.iter().flat_map(declarations))
            .filter(|(_, variable)| matches!(variable.space, Space::Global | Space::Constant))
            .map(|(line, variable)| ((variable.name.clone(), line), variable))
    }

    fn allocate(&self, loader: &mut Loader<'_>) -> Result<FxHashMap<Declaration, u64>, Finding> {
        let allocate = |(declaration, variable): (Declaration, &Variable)| {
            let name = format!("`{}`", display_name(&variable.name));
            Ok((declaration, loader.allocate(name, variable.size, Owner::Variable)?))
        };
        self.global_variables().map(allocate).collect()
    }

    fn initialise(&self, loader: &mut Loader<'_>) -> Result<(), Finding> {
        for (declaration, variable) in self.global_variables() {
            let allocation = loader.allocation(self.addresses[&declaration])?;
            let object = &mut allocation.object;
            object.read_only = variable.space == Space::Constant;
            object.element_size = element_size(variable);
            object
                .store
                .copy_in(0, &variable.initial[..variable.initial.len().min(object.len as usize)]);
            if variable.is_extern {
                allocation.flaw = Some("which the module does not define".to_owned());
            }
            for ptx::Relocation { at, symbol, addend, mask } in &variable.relocations {
                let function =
                    self.functions.get(symbol).map(|&index| self.function_address(index));
                match function.or_else(|| self.addresses.get(&(symbol.clone(), 0)).copied()) {
                    Some(address) => {
                        let bits =
                            (address.wrapping_add_signed(*addend) & mask) >> mask.trailing_zeros();
                        object.store.write(*at, (variable.ty.bits() / 8).clamp(1, 8), bits);
                    }
                    None => {
                        let flaw = format!("whose initialiser holds the address of `{symbol}`");
                        allocation.flaw = Some(flaw);
                    }
                }
            }
        }
        Ok(())
    }
}

impl machine::Module for Module {
    fn variable(&self, symbol: &str) -> Result<Range<u64>, Finding> {
        let name = symbol.replace('.', "_$_");
        let size = self.variables.get(&name).map(|&index| self.syntax.variables[index].size);
        let found = self.addresses.get(&(name, 0)).zip(size);
        found.map(|(&start, size)| start..start + size).ok_or_else(|| {
            Cause::Fault.because(format!("the module has no global variable `{symbol}`"))
        })
    }

    fn kernel(&self, symbol: &str, _: &Memory) -> Result<Box<dyn machine::Kernel>, Finding> {
        let function = self.functions.get(&symbol.replace('.', "_$_"));
        let kernel = function.map(|&index| &self.syntax.functions[index]);
        let kernel = kernel
            .filter(|function| function.is_kernel && function.body.is_some())
            .ok_or_else(|| Cause::Fault.because(format!("the module has no kernel `{symbol}`")))?;
        Ok(Box::new(Kernel::new(link(self, kernel)?, self.target)))
    }
}
