//! The frame of every `lds-*` pass. A pass only decides a [`Placement`]; the rest is shared.
//!
//! A kernel's LDS is the *common block*, which is at the same address in every kernel that has it,
//! then the kernel's own *frame*, then the dynamic bytes. Variables move in [`Bundle`]s, and a
//! function finds a bundle by the first [`Route`] that is open to it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::frames::Frames;
use super::{redirect, symbols};
use crate::analysis::{Context, FunctionId, KernelSet, VariableId};
use crate::layout::{Extent, Packing, Plan, pack};
use crate::passes::Unit;
use crate::{Error, Vendor};

pub(crate) type BundleId = usize;

/// Variables that keep their distances in every kernel, so that one address finds them all.
#[derive(Clone, Debug)]
pub(crate) struct Bundle {
    /// Each variable, with its offset in the bundle.
    pub members: Vec<(VariableId, u64)>,
    /// Size 0 marks the one bundle that holds all dynamic arrays.
    pub extent: Extent,
    /// The kernels that reach a member.
    pub kernels: KernelSet,
}

impl Bundle {
    pub(crate) fn is_dynamic(&self) -> bool {
        self.extent.size == 0
    }
}

/// What a pass decides.
#[derive(Default)]
pub(crate) struct Placement {
    /// Every variable that a kernel reaches is in exactly one.
    pub bundles: Vec<Bundle>,
    /// The bundle that goes in the common block and not in frames.
    pub common: Option<BundleId>,
    /// The bundles whose addresses a function takes as added parameters.
    pub parameters: BTreeMap<FunctionId, Vec<BundleId>>,
    /// Whether a function that only one kernel reaches may name that kernel's frame.
    pub name_frames: bool,
    /// Each kernel's frame, if the pass lays frames out itself.
    pub overlays: Vec<Overlaid>,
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
    /// Nowhere, because no kernel reaches the function.
    Unreached,
}

/// For each function that needs a bundle, for itself or for a callee, how it finds each.
pub(super) type Routes = BTreeMap<FunctionId, BTreeMap<BundleId, Route>>;

/// Whether the module's LDS is laid out already. Refuses a module that cannot be.
pub(crate) fn is_placed(context: &Context<'_>) -> Result<bool, Error> {
    symbols::existing_plan(context).map(|plan| plan.is_some())
}

/// Lays out the module's LDS as `decide` says, unless it is laid out already.
pub(crate) fn place(
    unit: &mut Unit<'_>,
    decide: impl for<'m> FnOnce(&Context<'m>) -> Placement,
) -> Result<(), Error> {
    let module = &*unit.module;
    let context = Context::of(module, unit.machine.target());
    if let Some(plan) = symbols::existing_plan(&context)? {
        unit.plan.get_or_insert(plan);
        return Ok(());
    }
    let placement = decide(&context);
    let routes = placement.routes(&context);
    let frames = Frames::lay_out(&context, &placement, &routes)?;
    let plan: Plan = frames.plan(&context, &placement);
    redirect::apply(module, &context, &placement, &routes, &frames)?;
    let has_aliases = symbols::retire_originals(module, &context.uses);
    unit.plan = Some(plan);
    // The C API cannot delete an alias.
    if has_aliases { unit.machine.run_passes(unit.module, "globaldce") } else { Ok(()) }
}

impl Context<'_> {
    /// Bundles the reachable variables that have equal keys. Dynamic arrays are one more bundle.
    pub(crate) fn bundle_by<K: Eq + std::hash::Hash>(
        &self,
        key: impl Fn(VariableId) -> K,
    ) -> Vec<Bundle> {
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        for (id, variable) in self
            .uses
            .variables
            .iter()
            .enumerate()
            .filter(|(_, variable)| !variable.kernels.is_clear())
        {
            groups.entry((!variable.is_dynamic()).then(|| key(id))).or_default().push(id);
        }
        groups
            .into_values()
            .map(|members| self.bundle(&members, pack(&self.extents(&members))))
            .collect()
    }

    pub(crate) fn extents(&self, variables: &[VariableId]) -> Vec<Extent> {
        let variables = variables.iter().map(|&id| &self.uses.variables[id]);
        variables
            .map(|variable| Extent { size: variable.size, alignment: variable.alignment })
            .collect()
    }

    pub(crate) fn bundle(&self, members: &[VariableId], packing: Packing) -> Bundle {
        let mut kernels = KernelSet::with_capacity(self.graph.kernels.len());
        members.iter().for_each(|&member| kernels.union_with(&self.uses.variables[member].kernels));
        Bundle {
            members: members.iter().copied().zip(packing.offsets).collect(),
            extent: packing.extent,
            kernels,
        }
    }

    /// For each node of the call graph, the bundles that its own instructions name.
    pub(crate) fn direct_needs(&self, bundles: &[Bundle]) -> Vec<BTreeSet<BundleId>> {
        let mut needs = vec![BTreeSet::new(); self.graph.len()];
        for (id, bundle) in bundles.iter().enumerate() {
            for &user in
                bundle.members.iter().flat_map(|&(member, _)| &self.uses.variables[member].users)
            {
                needs[user].insert(id);
            }
        }
        needs
    }

    /// For each kernel, the bundles that it reaches.
    pub(crate) fn bundles_by_kernel(&self, bundles: &[Bundle]) -> Vec<Vec<BundleId>> {
        let mut reached = vec![Vec::new(); self.graph.kernels.len()];
        for (id, bundle) in bundles.iter().enumerate() {
            bundle.kernels.ones().for_each(|kernel| reached[kernel].push(id));
        }
        reached
    }
}

impl Placement {
    fn routes(&self, context: &Context<'_>) -> Routes {
        let Context { graph, flow, .. } = context;
        let is_nvidia = context.target.vendor() == Vendor::Nvidia;
        // ptxas charges what an address-taken function can name to every kernel that takes an address.
        let address_taken =
            graph.functions.iter().positions(|&function| flow.exposure(function).address_taken);
        let taints_others =
            graph.with_callees(address_taken.filter(|_| is_nvidia && graph.kernels.len() > 1));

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
                || (self.name_frames
                    && !context.is_shared(function)
                    && !taints_others.contains(function));
            if is_constant { Route::Constant(kernel) } else { Route::Slot }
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
        // Dead code may also name variables that are in no bundle.
        for &user in context.uses.variables.iter().flat_map(|variable| &variable.users) {
            routes.entry(user).or_default();
        }
        routes
    }
}
