//! The addresses of a module's functions and variables, and what the variables start with.

use lowering::Target;
use lowering::ir::{Function, Module, Space, TypeKind, Value, ValueKind, Variable};
use results::Finding;
use rustc_hash::FxHashMap;

use super::decoder::Decoder;
use super::lds::element_size;
use super::shape::{Decoded, Unsupported};
use crate::machine::{Loader, Owner};
use crate::memory::{Object, Store};
use crate::sim::program::FUNCTION_SPACING;

/// Where a module has been loaded.
pub(crate) struct Addresses {
    code: u64,
    /// In the order of `global_variables`.
    variables: Vec<u64>,
}

fn global_variables(module: &Module) -> impl Iterator<Item = Variable<'_>> {
    module.variables().filter(|variable| {
        variable.space() != Some(Space::LDS) && !variable.name().starts_with("llvm.")
    })
}

impl Addresses {
    /// Allocates the module's variables and gives them their initial values.
    pub(crate) fn load(
        module: &Module,
        target: Target,
        loader: &mut Loader<'_>,
    ) -> Result<Self, Finding> {
        let code_bytes = module.functions().count() as u64 * FUNCTION_SPACING;
        let code = loader.allocate("the code".to_owned(), code_bytes, Owner::Code)?;
        loader.allocation(code)?.flaw = Some("which has no bytes in IR".to_owned());
        let allocate = |variable: Variable<'_>| {
            let name = format!("`{}`", variable.display_name());
            loader.allocate(name, variable.size(), Owner::Variable)
        };
        let variables = global_variables(module).map(allocate).collect::<Result<_, _>>()?;
        let addresses = Self { code, variables };

        let globals = Globals::new(module, target, &addresses);
        for (variable, address) in addresses.variables(module) {
            let allocation = loader.allocation(address)?;
            let flaw = globals.initialise(&mut allocation.object, variable).err();
            allocation.flaw = flaw.map(|Unsupported(what)| what);
        }
        Ok(addresses)
    }

    /// Each global variable of the module, with its address.
    pub(crate) fn variables<'m>(
        &self,
        module: &'m Module,
    ) -> impl Iterator<Item = (Variable<'m>, u64)> {
        global_variables(module).zip(self.variables.iter().copied())
    }
}

/// A loaded module, as the decoder looks things up in it.
pub(crate) struct Globals<'m> {
    pub(super) module: &'m Module,
    pub(super) target: Target,
    pub(super) code_start: u64,
    functions: FxHashMap<Function<'m>, usize>,
    variables: FxHashMap<Variable<'m>, u64>,
}

impl<'m> Globals<'m> {
    pub(crate) fn new(module: &'m Module, target: Target, addresses: &Addresses) -> Self {
        Self {
            module,
            target,
            code_start: addresses.code,
            functions: module.functions().zip(0..).collect(),
            variables: addresses.variables(module).collect(),
        }
    }

    pub(super) fn function_index(&self, function: Function<'m>) -> usize {
        self.functions[&function]
    }

    pub(super) fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub(super) fn function_address(&self, function: Function<'m>) -> u64 {
        self.code_start + self.function_index(function) as u64 * FUNCTION_SPACING
    }

    pub(super) fn variable_address(&self, variable: Variable<'m>) -> Option<u64> {
        self.variables.get(&variable).copied()
    }

    fn initialise(&self, object: &mut Object, variable: Variable<'m>) -> Decoded<()> {
        object.read_only = variable.is_read_only();
        object.element_size = element_size(variable.value_type());
        if !variable.is_defined() {
            return Err(Unsupported("which the module does not define".to_owned()));
        }
        let mut decoder = Decoder::new(self.target, self);
        let written = variable
            .initializer()
            .map_or(Ok(()), |value| decoder.write_constant(&object.store, value));
        written.map_err(|Unsupported(what)| Unsupported(format!("whose initialiser holds {what}")))
    }
}

impl<'m> Decoder<'_, 'm> {
    /// The loader fills what an initialiser leaves undefined with zeros.
    fn write_constant(&mut self, store: &Store, initializer: Value<'m>) -> Decoded<()> {
        let mut pending = vec![(initializer, 0)];
        while let Some((value, start)) = pending.pop() {
            match (value.kind(), value.ty().kind()) {
                (ValueKind::Zero | ValueKind::Undefined, _) => {}
                (_, TypeKind::Array(..) | TypeKind::Struct(_)) => {
                    let members = value.ty().members().into_iter().enumerate();
                    pending.extend(
                        members.filter_map(|(at, (_, offset))| {
                            Some((value.member(at)?, start + offset))
                        }),
                    );
                }
                _ => {
                    let parts = self.value(value)?;
                    for (offset, piece) in self.pieces_of(value.ty(), &parts)? {
                        store.write(start + offset, piece.width / 8, piece.known().unwrap_or(0));
                    }
                }
            }
        }
        Ok(())
    }
}
