//! The analyses that every LDS pass starts from.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{CallGraph, Flow, FunctionId, LdsUses};
use crate::ir::{Function, Module};
use crate::{Target, Vendor};

pub(crate) struct Context<'m> {
    pub target: Target,
    pub flow: Flow<'m>,
    pub graph: CallGraph<'m>,
    pub uses: LdsUses<'m>,
}

impl<'m> Context<'m> {
    pub(crate) fn of(module: &'m Module, target: Target) -> Self {
        let flow = Flow::of(module);
        let graph = CallGraph::of(module, &flow);
        let uses = LdsUses::of(module, &graph, target.vendor());
        Self { target, flow, graph, uses }
    }

    /// Whether `function` is no kernel, and can run during one.
    pub(crate) fn is_live_callee(&self, function: FunctionId) -> bool {
        self.graph.functions.get(function).is_some_and(|found| !found.is_kernel())
            && !self.graph.kernels_reaching(function).is_clear()
    }

    /// The functions that name an LDS variable, and all that can call them.
    pub(crate) fn on_the_way_to_lds(&self) -> FixedBitSet {
        let variables = self.uses.variables.iter();
        self.graph.with_callers(variables.flat_map(|variable| variable.users.iter().copied()))
    }

    /// The address-taken functions, and all that they can call.
    pub(crate) fn below_address_taken(&self) -> FixedBitSet {
        let is_taken = |&function: &Function<'m>| self.flow.exposure(function).address_taken;
        self.graph.with_callees(self.graph.functions.iter().positions(is_taken))
    }

    /// The functions that can name the frame of the one kernel that reaches them.
    ///
    /// `ptxas` charges what an address-taken function names to every kernel that takes an address.
    pub(crate) fn with_own_frame(&self) -> FixedBitSet {
        let mut functions: FixedBitSet =
            (0..self.graph.len()).filter(|&id| !self.is_shared(id)).collect();
        if self.target.vendor() == Vendor::Nvidia && self.graph.kernels.len() > 1 {
            functions.difference_with(&self.below_address_taken());
        }
        functions
    }

    /// Whether more than one kernel can reach `function`.
    pub(crate) fn is_shared(&self, function: FunctionId) -> bool {
        self.graph.kernels_reaching(function).ones().nth(1).is_some()
    }
}
