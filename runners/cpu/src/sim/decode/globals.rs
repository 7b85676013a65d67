//! Global memory: the host's buffers, then the module's other variables.

use device::Buffer;
use lowering::Target;
use lowering::ir::{Function, Module, Space, TypeKind, Value, ValueKind, Variable};
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::decoder::Decoder;
use super::lds::element_size;
use super::shape::{Decoded, Unsupported};
use crate::memory::{Object, Store};
use crate::sim::program::LaunchObject;

/// The most bytes in one of the module's variables.
const MAX_VARIABLE_BYTES: u64 = 1 << 32;

/// The numbers of the module's functions and global objects.
pub(crate) struct Globals<'m> {
    pub(super) module: &'m Module,
    pub(super) target: Target,
    functions: FxHashMap<Function<'m>, usize>,
    objects: FxHashMap<Variable<'m>, usize>,
    /// For each object, the variable that it is, if any.
    variables: Vec<Option<Variable<'m>>>,
}

impl<'m> Globals<'m> {
    pub(crate) fn new(
        module: &'m Module,
        target: Target,
        buffers: &[Buffer],
    ) -> Result<Self, Finding> {
        let mut variables = buffers
            .iter()
            .map(|buffer| variable_of(module, buffer))
            .collect::<Result<Vec<_>, _>>()?;
        let is_object = |variable: &Variable<'m>| {
            variable.space() != Some(Space::LDS) && !variable.name().starts_with("llvm.")
        };
        let others: Vec<_> = module
            .variables()
            .filter(is_object)
            .map(Some)
            .filter(|variable| !variables.contains(variable))
            .collect();
        variables.extend(others);
        let objects = variables
            .iter()
            .zip(0..)
            .filter_map(|(variable, index)| Some(((*variable)?, index)))
            .collect();
        Ok(Self {
            module,
            target,
            functions: module.functions().zip(0..).collect(),
            objects,
            variables,
        })
    }

    pub(super) fn function_index(&self, function: Function<'m>) -> usize {
        self.functions[&function]
    }

    pub(super) fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub(super) fn object_index(&self, variable: Variable<'m>) -> Option<usize> {
        self.objects.get(&variable).copied()
    }

    pub(super) fn launch_object_index(&self, object: LaunchObject) -> usize {
        self.variables.len() + object as usize
    }

    /// Whether a kernel can name the object without being passed its address.
    pub(crate) fn is_variable(&self, index: usize) -> bool {
        self.variables.get(index).is_some_and(Option::is_some)
    }

    /// Each object as the first launch finds it, with the reason if no access to it can be run.
    pub(crate) fn create_objects(
        &self,
        buffers: &[Buffer],
        concurrent: bool,
    ) -> Result<Vec<(Object, Option<String>)>, Finding> {
        let create = |(index, variable): (usize, &Option<Variable<'m>>)| {
            let len = variable.map_or_else(|| buffers[index].bytes.len() as u64, Variable::size);
            let name = variable
                .map(|variable| format!("`{}`", variable.display_name()))
                .unwrap_or_default();
            if variable.is_some() && len > MAX_VARIABLE_BYTES {
                return Err(Cause::Unsupported
                    .because(format!("{name} has more than {MAX_VARIABLE_BYTES} bytes")));
            }
            let mut object = Object::new(name, len, concurrent)?;
            let flaw = variable
                .and_then(|variable| self.initialise(&mut object, variable).err())
                .map(|Unsupported(what)| what);
            if let Some(buffer) = buffers.get(index) {
                object.adopt(buffer);
            }
            Ok((object, flaw))
        };
        self.variables.iter().enumerate().map(create).collect()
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

fn variable_of<'m>(module: &'m Module, buffer: &Buffer) -> Result<Option<Variable<'m>>, Finding> {
    let Some(symbol) = &buffer.symbol else { return Ok(None) };
    match module.variable(symbol).filter(|variable| variable.space() != Some(Space::LDS)) {
        None => Err(format!("the module has no global variable `{symbol}`")),
        Some(variable) if variable.size() < buffer.bytes.len() as u64 => Err(format!(
            "`{symbol}` has {} bytes, not the {} of its buffer",
            variable.size(),
            buffer.bytes.len()
        )),
        found => Ok(found),
    }
    .map_err(|why| Cause::Fault.because(why))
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
