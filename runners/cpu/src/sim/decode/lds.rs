//! Where a kernel's LDS variables are.
//!
//! A variable that no pass has placed gets a slot of its own, so that an overrun is caught. Those
//! that a pass has placed share one slot, laid out as they will be on the GPU.

use lowering::Vendor;
use lowering::ir::{Function, Module, Place, Space, Type, TypeKind, Value, ValueKind, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Decoded, Unsupported};
use crate::sim::program::{LdsVariable, slot};

/// The most LDS, over all slots, that a kernel may refer to.
const MAX_TOTAL_BYTES: u64 = 16 << 20;

pub(super) struct Lds<'m> {
    pub slots: Vec<LdsVariable>,
    pub placed_bytes: u64,
    pub unplaced_bytes: u64,
    addresses: FxHashMap<Variable<'m>, u64>,
    /// Where dynamic arrays without a place of their own start.
    dynamic: Option<u64>,
}

impl<'m> Lds<'m> {
    pub(super) fn new(module: &'m Module, kernel: Function<'m>, vendor: Vendor) -> Self {
        let mut lds = Self {
            slots: vec![LdsVariable::default()],
            placed_bytes: 0,
            unplaced_bytes: 0,
            addresses: FxHashMap::default(),
            dynamic: None,
        };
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
            self.placed_bytes =
                size.and_then(|size| size.split(',').next()?.trim().parse().ok()).unwrap_or(0);
            self.slots[0] = self.placed_slot();
        }
    }

    /// Code keeps 16-bit differences between these symbols, so they have to be neighbours.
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
        let start = slot::start(self.slots.len());
        for &variable in placed {
            self.placed_bytes = self.placed_bytes.next_multiple_of(variable.alignment());
            self.addresses.insert(variable, start + self.placed_bytes);
            self.placed_bytes += variable.size().min(slot::MAX_BYTES);
        }
        let alignment = variables
            .iter()
            .filter(|&&variable| is_dynamic(variable))
            .map(|variable| variable.alignment())
            .max();
        self.placed_bytes = self.placed_bytes.next_multiple_of(alignment.unwrap_or(1));
        self.dynamic = Some(start + self.placed_bytes);
        self.slots.push(self.placed_slot());
    }

    fn placed_slot(&self) -> LdsVariable {
        LdsVariable {
            symbol: String::new(),
            name: "the kernel's LDS".to_owned(),
            static_bytes: self.placed_bytes,
            element_size: 0,
            is_dynamic: true,
        }
    }

    pub(super) fn address_of(&mut self, variable: Variable<'m>) -> Decoded<u64> {
        if variable.initializer().is_some() {
            return Err(Unsupported(format!(
                "the initialised LDS variable `{}`",
                variable.display_name()
            )));
        }
        let is_dynamic = is_dynamic(variable);
        if let Some(address) =
            self.addresses.get(&variable).copied().or(self.dynamic.filter(|_| is_dynamic))
        {
            return Ok(address);
        }
        let (name, static_bytes) = (format!("`{}`", variable.display_name()), variable.size());
        if static_bytes >= slot::MAX_BYTES
            || self.unplaced_bytes + static_bytes > MAX_TOTAL_BYTES
            || self.slots.len() == slot::COUNT
        {
            let limits = format!(
                "{} variables, {} bytes in one, {MAX_TOTAL_BYTES} in all",
                slot::COUNT - 1,
                slot::MAX_BYTES - 1
            );
            return Err(Unsupported(format!(
                "the LDS variable {name}, past the limits of {limits}"
            )));
        }
        let address = slot::start(self.slots.len());
        self.slots.push(LdsVariable {
            symbol: variable.name(),
            name,
            static_bytes,
            element_size: element_size(variable.value_type()),
            is_dynamic,
        });
        self.unplaced_bytes += static_bytes;
        self.addresses.insert(variable, address);
        self.dynamic = self.dynamic.or(is_dynamic.then_some(address));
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
