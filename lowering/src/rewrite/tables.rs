//! Finding an address by the number of the running kernel, as LLVM's own lowering does on AMDGPU.
//!
//! The back end passes a kernel's number down through every call. So a function can look a
//! variable up in a constant table, which takes no LDS and no barrier.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::bundles::BundleId;
use super::frames::Frames;
use super::placement::{Route, Routes};
use super::promises::withdraw_from_calls;
use crate::analysis::{Context, KernelSet};
use crate::ir::{Builder, Linkage, Module, Opcode, Space, Value};

/// The intrinsic that reads the number, and the metadata that gives it to a kernel.
const KERNEL_ID: &str = "llvm.amdgcn.lds.kernel.id";

/// For each bundle that is looked up, its address in each numbered kernel.
pub(super) struct Tables<'m>(BTreeMap<BundleId, Value<'m>>);

impl<'m> Tables<'m> {
    pub(super) fn add(
        module: &'m Module,
        context: &Context<'m>,
        routes: &Routes,
        frames: &Frames,
    ) -> Self {
        let graph = &context.graph;
        let lookups = routes.iter().flat_map(|(&function, needs)| {
            let bundles = needs.iter().filter(|(_, route)| **route == Route::Table);
            bundles.map(move |(&bundle, _)| (function, bundle))
        });
        let (readers, bundles): (Vec<_>, Vec<_>) = lookups.unzip();
        let mut numbered = KernelSet::new();
        readers.iter().for_each(|&reader| numbered.union_with(graph.kernels_reaching(reader)));
        for (number, position) in (0..).zip(numbered.ones()) {
            graph.functions[graph.kernels[position]].set_metadata_numbers(KERNEL_ID, &[number]);
        }
        for &caller in graph.with_callers(readers).ones().filter_map(|id| graph.functions.get(id)) {
            withdraw_from_calls(caller, &["amdgpu-no-lds-kernel-id"]);
        }

        let word = module.int_type(32);
        let table = |bundle: BundleId| {
            let addresses = numbered.ones().map(|kernel| frames.kernels[kernel].address_of(bundle));
            let contents =
                word.constant_array(&addresses.map(|at| word.constant(at)).collect_vec());
            let table = module.add_variable("__lds_table", contents.ty(), Space::CONSTANT);
            table.define(Linkage::Internal, contents);
            table.set_read_only();
            (bundle, table.value())
        };
        Self(bundles.into_iter().unique().map(table).collect())
    }

    /// Loads the address of `bundle`.
    pub(super) fn read(&self, builder: &Builder<'m>, bundle: BundleId) -> Value<'m> {
        let (table, kernel) = (self.0[&bundle], builder.intrinsic(KERNEL_ID, &[]));
        let address = builder.load(kernel.ty(), builder.element(kernel.ty(), table, kernel));
        builder.cast(Opcode::IntToPtr, address, table.module().pointer_type(Space::LDS))
    }
}
