//! The analyses that every LDS pass starts from.

use super::{CallGraph, Flow, FunctionId, LdsUses};
use crate::Target;
use crate::ir::Module;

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
        let uses = LdsUses::of(module, &graph);
        Self { target, flow, graph, uses }
    }

    /// Whether `function` is no kernel, and can run during one.
    pub(crate) fn is_live_callee(&self, function: FunctionId) -> bool {
        self.graph.functions.get(function).is_some_and(|found| !found.is_kernel())
            && !self.graph.kernels_reaching(function).is_clear()
    }

    /// Whether more than one kernel can reach `function`.
    pub(crate) fn is_shared(&self, function: FunctionId) -> bool {
        self.graph.kernels_reaching(function).ones().nth(1).is_some()
    }
}
