//! Where a kernel's LDS variables are.

use lowering::Vendor;
use lowering::ir::{Function, Module, Place, Space, Type, TypeKind, Value, ValueKind, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Decoded, Unsupported};
use super::slots::Slots;
use crate::sim::program::LdsVariable;

pub(super) struct Lds<'m> {
    pub slots: Slots,
    /// The number by which AMDGPU functions look up this kernel's addresses.
    pub kernel_id: Option<u64>,
    addresses: FxHashMap<Variable<'m>, u64>,
    vendor: Vendor,
}

impl<'m> Lds<'m> {
    pub(super) fn new(module: &'m Module, kernel: Function<'m>, vendor: Vendor) -> Self {
        let kernel_id =
            kernel.metadata_numbers("llvm.amdgcn.lds.kernel.id").and_then(|id| id.first().copied());
        let mut lds =
            Self { slots: Slots::new(), kernel_id, addresses: FxHashMap::default(), vendor };
        let variables: Vec<_> =
            module.variables().filter(|variable| variable.space() == Some(Space::LDS)).collect();
        match vendor {
            Vendor::Amd => lds.place_absolute(&variables, kernel),
            Vendor::Nvidia => lds.pack_placed(&variables, kernel),
        }
        lds
    }

    fn place_absolute(&mut self, variables: &[Variable<'m>], kernel: Function<'m>) {
        let stated = |&variable: &Variable<'m>| {
            Some((variable, *variable.metadata_numbers("absolute_symbol")?.first()?))
        };
        self.addresses.extend(variables.iter().filter_map(stated));
        if !self.addresses.is_empty() {
            let size = kernel.attributes(Place::Function).text("amdgpu-lds-size");
            let bytes = size.and_then(|size| size.split(',').next()?.trim().parse().ok());
            self.slots.place_from_zero(bytes.unwrap_or(0));
        }
    }

    fn pack_placed(&mut self, variables: &[Variable<'m>], kernel: Function<'m>) {
        let mut placed: Vec<_> = variables
            .iter()
            .filter(|variable| variable.metadata_numbers("wavecheck.placed").is_some())
            .collect();
        if placed.is_empty() {
            return;
        }
        let is_common = |variable: &Variable<'m>| variable.name() == "__lds_common";
        placed.retain(|variable| {
            let kernels = kernels_naming(variable.value());
            !is_dynamic(**variable)
                && (is_common(variable) || kernels.is_empty() || kernels.contains(&kernel))
        });
        placed.sort_by_key(|variable| !is_common(variable));
        let alignment = variables
            .iter()
            .filter(|&&variable| is_dynamic(variable))
            .map(|variable| variable.alignment())
            .max();
        let extents: Vec<_> = placed.iter().map(|it| (it.size(), it.alignment())).collect();
        let addresses = self.slots.pack(&extents, alignment.unwrap_or(1));
        self.addresses.extend(placed.into_iter().copied().zip(addresses));
    }

    pub(super) fn address_of(&mut self, variable: Variable<'m>) -> Decoded<u64> {
        if variable.has_lds_initializer(self.vendor) {
            return Err(Unsupported(format!(
                "the initialised LDS variable `{}`",
                variable.display_name()
            )));
        }
        if let Some(&address) = self.addresses.get(&variable) {
            return Ok(address);
        }
        let address = self.slots.add(LdsVariable {
            symbol: variable.name(),
            name: format!("`{}`", variable.display_name()),
            static_bytes: variable.size(),
            element_size: element_size(variable.value_type()),
            is_dynamic: is_dynamic(variable),
            starts_zeroed: false,
        })?;
        self.addresses.insert(variable, address);
        Ok(address)
    }
}

fn is_dynamic(variable: Variable<'_>) -> bool {
    variable.size() == 0 && !variable.is_defined()
}

/// The size of the innermost element of an array; 0 for any other type.
pub(super) fn element_size(ty: Type<'_>) -> u64 {
    let mut element = ty;
    while let TypeKind::Array(next, _) = element.kind() {
        element = next;
    }
    if element == ty { 0 } else { element.size() }
}

/// The kernels whose own instructions mention `symbol`.
fn kernels_naming(symbol: Value<'_>) -> FxHashSet<Function<'_>> {
    let (mut kernels, mut seen, mut pending) =
        (FxHashSet::default(), FxHashSet::default(), symbol.users());
    while let Some(user) = pending.pop() {
        match user.as_instruction() {
            Some(instruction) => {
                kernels.extend(Some(instruction.function()).filter(|function| function.is_kernel()))
            }
            None if user.kind() != ValueKind::Variable && seen.insert(user) => {
                pending.extend(user.users())
            }
            None => {}
        }
    }
    kernels
}
