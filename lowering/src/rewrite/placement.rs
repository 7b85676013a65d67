//! What an `lds-*` pass decides, and how each function then finds its variables.
//!
//! A kernel's LDS is the *common block*, which is at the same address in every kernel that has it,
//! then the kernel's own *frame*, then the dynamic bytes. Variables move in [`Bundle`]s, and a
//! function finds a bundle by the first [`Route`] that is open to it.

use std::collections::{BTreeMap, BTreeSet};

use super::bundles::{Bundle, BundleId};
use crate::Vendor;
use crate::analysis::{Context, FunctionId, VariableId};
use crate::layout::Packing;

/// What a pass decides.
#[derive(Default)]
pub(crate) struct Placement {
    /// Every variable that a kernel reaches is in exactly one, unless it is left apart.
    pub bundles: Vec<Bundle>,
    /// On NVPTX, the variables that stay symbols of their own, for `ptxas` to place or drop.
    pub apart: BTreeSet<VariableId>,
    /// The bundle that goes in the common block and not in frames.
    pub common: Option<BundleId>,
    /// The bundles whose addresses a function takes as added parameters.
    pub parameters: BTreeMap<FunctionId, Vec<BundleId>>,
    /// Whether a function that only one kernel reaches may name that kernel's frame.
    pub name_frames: bool,
    /// How a function finds a bundle that it can neither name nor be handed.
    pub lookup: Lookup,
    /// Each kernel's frame, if the pass lays frames out itself.
    pub overlays: Vec<Overlaid>,
}

/// A way to find an address that differs between kernels.
#[derive(Clone, Copy, Default)]
pub(crate) enum Lookup {
    #[default]
    Slot,
    /// AMDGPU only.
    Table,
}

/// A frame in which bundles may share bytes.
pub(crate) struct Overlaid {
    /// The kernel's static bundles, in the order of their ids.
    pub packing: Packing,
    /// Why it is as it is.
    pub notes: Vec<String>,
}

/// How a function finds a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// At a constant address: the one that the bundle has in the kernel at this position.
    Constant(usize),
    /// In the added parameter at this position.
    Parameter(usize),
    /// In a slot of the common block, where the kernel has stored its address.
    Slot,
    /// In a constant table, by the number of the running kernel.
    Table,
    /// Nowhere, because no kernel reaches the function.
    Unreached,
}

/// For each function that needs a bundle, for itself or for a callee, how it finds each.
pub(super) type Routes = BTreeMap<FunctionId, BTreeMap<BundleId, Route>>;

impl Placement {
    pub(super) fn routes(&self, context: &Context<'_>) -> Routes {
        let Context { graph, flow, .. } = context;
        let is_nvidia = context.target.vendor() == Vendor::Nvidia;
        let with_own_frame = context.with_own_frame();

        let route = |function: FunctionId, bundle: BundleId| {
            let kernels = graph.kernels_reaching(function);
            let Some(kernel) = kernels.minimum() else { return Route::Unreached };
            if let Some(position) = self
                .parameters
                .get(&function)
                .and_then(|taken| taken.iter().position(|&id| id == bundle))
            {
                return Route::Parameter(position);
            }
            let is_constant = graph.functions[function].is_kernel()
                || self.common == Some(bundle)
                || (is_nvidia && self.bundles[bundle].is_dynamic())
                || (self.name_frames && with_own_frame.contains(function));
            match self.lookup {
                _ if is_constant => Route::Constant(kernel),
                Lookup::Slot => Route::Slot,
                Lookup::Table => Route::Table,
            }
        };

        let mut needs = context.direct_needs(&self.bundles);
        for (&callee, taken) in &self.parameters {
            for call in &flow.exposure(graph.functions[callee]).calls {
                needs[graph.id(call.function())].extend(taken);
            }
        }
        let mut routes: Routes = needs
            .into_iter()
            .enumerate()
            .filter(|(_, needed)| !needed.is_empty())
            .map(|(function, needed)| {
                (
                    function,
                    needed.into_iter().map(|bundle| (bundle, route(function, bundle))).collect(),
                )
            })
            .collect();
        // A function that names only variables in no bundle may still have to become a trap.
        for &user in context.uses.variables.iter().flat_map(|variable| &variable.users) {
            routes.entry(user).or_default();
        }
        routes
    }
}
