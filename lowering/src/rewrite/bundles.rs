//! Variables that move together.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::analysis::{Context, KernelSet, VariableId};
use crate::layout::{Extent, pack};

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
        groups.into_values().map(|members| self.bundle(&members)).collect()
    }

    fn bundle(&self, members: &[VariableId]) -> Bundle {
        let packing =
            pack(&members.iter().map(|&id| self.uses.variables[id].extent()).collect_vec());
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
