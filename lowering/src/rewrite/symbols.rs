//! The LDS symbols of a lowered module, in the form that each back end takes as final.
//!
//! AMDGPU takes a layout as given when every variable has `!absolute_symbol` and every kernel has
//! `"amdgpu-lds-size"`. On NVPTX, `ptxas` places the symbols, and a kernel has at most two besides
//! those that are left apart.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::frames::{Frame, Frames};
use crate::Vendor;
use crate::analysis::{Context, LdsUses, USED_LISTS, VariableId};
use crate::ir::{Builder, Function, Linkage, Module, Place, Space, Value, Variable};
use crate::layout::Extent;

pub(super) const SIZE_ATTRIBUTE: &str = "amdgpu-lds-size";

/// The metadata on an NVPTX variable that a pass has chosen to leave to `ptxas`.
pub(super) const APART_MARKER: &str = "wavecheck.apart";

/// The metadata that says a variable has its final place: the address, and the one after it.
pub(crate) fn placed_marker(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Amd => "absolute_symbol",
        Vendor::Nvidia => "wavecheck.placed",
    }
}

pub(super) struct Symbols<'m> {
    pub common: Option<Value<'m>>,
    /// Each kernel's frame, if it has one.
    pub frames: Vec<Option<Value<'m>>>,
    /// Each kernel's dynamic LDS, if it has any.
    pub dynamic: Vec<Option<Value<'m>>>,
}

struct Maker<'m> {
    module: &'m Module,
    vendor: Vendor,
    made: Vec<Value<'m>>,
}

impl<'m> Symbols<'m> {
    pub(super) fn add(module: &'m Module, context: &Context<'m>, frames: &Frames) -> Self {
        let vendor = context.target.vendor();
        let mut maker = Maker { module, vendor, made: Vec::new() };
        let common = maker.block("__lds_common", frames.common, 0);
        // PTX has one dynamic array for the whole module, which any function may name.
        let alignment = frames
            .kernels
            .iter()
            .filter_map(|frame| frame.dynamic)
            .max()
            .filter(|_| vendor == Vendor::Nvidia);
        let module_dynamic = alignment.map(|alignment| {
            maker.declare("__lds_dynamic", Extent { size: 0, alignment }, 0).value()
        });

        let mut symbols = Self { common, frames: Vec::new(), dynamic: Vec::new() };
        for (&kernel, frame) in context.graph.kernels.iter().zip(&frames.kernels) {
            let kernel = context.graph.functions[kernel];
            let own =
                maker.block(&format!("__lds_frame_{}", kernel.name()), frame.extent, frame.start);
            let dynamic = match vendor {
                Vendor::Amd => maker.reserve(
                    kernel,
                    frame,
                    common.filter(|_| frame.has_common).into_iter().chain(own).collect(),
                ),
                Vendor::Nvidia => module_dynamic,
            };
            symbols.frames.push(own);
            symbols.dynamic.push(dynamic);
        }
        // Listed symbols are safe from being split or shrunk by the optimiser.
        update_list(module, "llvm.used", &context.uses, &[]);
        update_list(module, "llvm.compiler.used", &context.uses, &maker.made);
        symbols
    }
}

impl<'m> Maker<'m> {
    fn declare(&mut self, name: &str, extent: Extent, address: u64) -> Variable<'m> {
        let variable =
            self.module.add_variable(name, self.module.int_type(8).array(extent.size), Space::LDS);
        variable.set_alignment(extent.alignment);
        variable.set_metadata_numbers(placed_marker(self.vendor), &[address, address + 1]);
        self.made.push(variable.value());
        variable
    }

    fn block(&mut self, name: &str, extent: Extent, address: u64) -> Option<Value<'m>> {
        (extent.size > 0).then(|| {
            let variable = self.declare(name, extent, address);
            variable.define(Linkage::Internal, variable.value_type().poison());
            variable.value()
        })
    }

    /// Tells the AMDGPU back end what `kernel` takes, and makes its dynamic array.
    fn reserve(
        &mut self,
        kernel: Function<'m>,
        frame: &Frame,
        mut in_use: Vec<Value<'m>>,
    ) -> Option<Value<'m>> {
        let bytes = frame.bytes();
        // The back end moves no alloca into the LDS of a kernel that names an empty `external` array.
        if frame.dynamic.is_some() || frame.is_sealed {
            in_use.push(
                self.declare(&format!("__lds_end_{}", kernel.name()), Extent::EMPTY, bytes).value(),
            );
        }
        let dynamic = frame.dynamic.map(|alignment| {
            let (name, extent) = (kernel.name(), Extent { size: 0, alignment });
            // The array is `weak`, because functions may come to name it, and in a function the back
            // end ignores the stated address of an `external` array.
            let array = self.declare(&format!("__lds_dynamic_{name}"), extent, bytes);
            array.define(Linkage::Weak, array.value_type().poison());
            array.value()
        });
        if !in_use.is_empty() {
            // The back end decides how many allocas fit in LDS from what the kernel itself names.
            Builder::at_entry(kernel).keep_in_use(&in_use);
            kernel.attributes(Place::Function).set_text(SIZE_ATTRIBUTE, &bytes.to_string());
        }
        dynamic
    }
}

/// Takes the original LDS variables off a used list, and puts `added` on it.
fn update_list<'m>(module: &'m Module, name: &str, uses: &LdsUses<'m>, added: &[Value<'m>]) {
    debug_assert!(USED_LISTS.contains(&name));
    let old = module.variable(name);
    let listed =
        old.and_then(Variable::initializer).into_iter().flat_map(Value::operands).collect_vec();
    if added.is_empty() && !listed.iter().any(|entry| uses.constants.contains(entry)) {
        return;
    }
    let builder = Builder::detached(module);
    let kept = listed.into_iter().filter(|entry| !uses.constants.contains(entry));
    let entries = kept
        .chain(added.iter().copied())
        .map(|entry| builder.cast_to_space(entry, Space::GENERIC))
        .collect_vec();
    old.into_iter().for_each(Variable::retire);
    if !entries.is_empty() {
        let contents = module.pointer_type(Space::GENERIC).constant_array(&entries);
        let list = module.add_variable(
            name,
            contents.ty(),
            old.and_then(|old| old.space()).unwrap_or(Space::GENERIC),
        );
        list.define(Linkage::Appending, contents);
        list.set_section("llvm.metadata");
    }
}

/// Retires the variables that have moved. Returns whether aliases of them are left to be deleted.
pub(super) fn retire_originals(
    module: &Module,
    uses: &LdsUses<'_>,
    apart: &BTreeSet<VariableId>,
) -> bool {
    for (id, each) in uses.variables.iter().enumerate() {
        if apart.contains(&id) {
            each.variable.set_metadata_numbers(APART_MARKER, &[]);
        } else {
            each.variable.retire();
        }
    }
    let aliases =
        module.aliases().filter(|alias| uses.constants.contains(&alias.value())).collect_vec();
    aliases.iter().for_each(|alias| alias.set_linkage(Linkage::Internal));
    !aliases.is_empty()
}

/// The bytes that an AMDGPU kernel says it takes.
pub(super) fn stated_bytes(kernel: Function<'_>) -> Option<u64> {
    kernel.attributes(Place::Function).text(SIZE_ATTRIBUTE)?.split(',').next()?.parse().ok()
}
