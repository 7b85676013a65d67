//! Carries out what an `lds-*` pass has decided.

use super::frames::Frames;
use super::placement::Placement;
use super::{existing, redirect, symbols};
use crate::analysis::Context;
use crate::ir::{Machine, Module, Place};
use crate::layout::Plan;
use crate::{Error, Vendor};

/// Lays out the module's LDS as `decide` says, unless it is laid out already.
///
/// There is no plan if the LDS has to be left to the back end.
pub(crate) fn place(
    module: &mut Module,
    machine: &Machine,
    decide: impl for<'m> FnOnce(&Context<'m>) -> Placement,
) -> Result<Option<Plan>, Error> {
    // The back end numbers named barriers only in a module whose LDS has no addresses yet.
    if module.variables().any(|variable| variable.is_named_barrier()) {
        machine.run_passes(module, "amdgpu-lower-exec-sync")?;
    }
    let context = Context::of(module, machine.target());
    if let Some(kernel) = sanitized_kernel(module, &context) {
        module.warn(format!(
            "the LDS is left to the back end, which adds AddressSanitizer's checks to `{kernel}`"
        ));
        return Ok(None);
    }
    if let Some(plan) = existing::plan(&context)? {
        return Ok(Some(plan));
    }
    let placement = decide(&context);
    let routes = placement.routes(&context);
    let frames = Frames::lay_out(&context, &placement, &routes)?;
    let plan = frames.plan(&context, &placement);
    redirect::apply(module, &context, &placement, &routes, &frames)?;
    // The C API cannot delete an alias.
    if symbols::retire_originals(module, &context.uses, &placement.apart) {
        machine.run_passes(module, "globaldce")?;
    }
    Ok(Some(plan))
}

/// Whether [`place`] would lay out the module's LDS. Refuses a module that it would refuse.
pub(crate) fn needs_placing(module: &Module, context: &Context<'_>) -> Result<bool, Error> {
    Ok(sanitized_kernel(module, context).is_none() && existing::plan(context)?.is_none())
}

/// A kernel whose LDS the AMDGPU back end will move to global memory, with a red zone after each
/// variable. It does that only for variables that have no address yet.
fn sanitized_kernel(module: &Module, context: &Context<'_>) -> Option<String> {
    let Context { graph, uses, target, .. } = context;
    // AddressSanitizer sets this flag on a module that it has instrumented.
    module.flag("nosanitize_address").filter(|_| target.vendor() == Vendor::Amd)?;
    let with_lds = uses.variables.iter().flat_map(|variable| variable.kernels.ones());
    let mut kernels = with_lds.map(|position| graph.functions[graph.kernels[position]]);
    let kernel = kernels.find(|kernel| kernel.attributes(Place::Function).has("sanitize_address"));
    kernel.map(|kernel| kernel.display_name())
}
