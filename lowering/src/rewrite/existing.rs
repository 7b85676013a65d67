//! Reading the layout of a module that has been lowered before, by these passes or by LLVM's.

use itertools::Itertools;

use super::symbols::{APART_MARKER, SIZE_ATTRIBUTE, placed_marker, stated_bytes};
use crate::analysis::Context;
use crate::ir::{Place, Variable};
use crate::layout::{KernelPlan, Plan, PlannedVariable};
use crate::{Error, Vendor};

/// The layout of a module whose variables all have their place. Refuses one where only some do.
pub(super) fn plan(context: &Context<'_>) -> Result<Option<Plan>, Error> {
    let Context { graph, uses, target, .. } = context;
    uses.check()?;
    let address = |variable: Variable<'_>| {
        let marker = variable.metadata_numbers(placed_marker(target.vendor()));
        marker.map_or(variable.metadata_numbers(APART_MARKER).map(|_| 0), |it| it.first().copied())
    };
    let addresses = uses.variables.iter().map(|each| address(each.variable)).collect_vec();
    let Some(placed) = addresses.iter().position(Option::is_some) else { return Ok(None) };
    // The back end finds a dynamic array by itself, as long as only kernels name it.
    let needs_place = |id: usize| {
        let variable = &uses.variables[id];
        variable
            .users
            .iter()
            .any(|&user| !variable.is_dynamic() || !graph.functions[user].is_kernel())
    };
    if let Some(loose) = (0..addresses.len()).find(|&id| addresses[id].is_none() && needs_place(id))
    {
        return Err(Error::Refused(format!(
            "the LDS variable `{}` already has its address and `{}` has none: lower a module only after linking all of it",
            uses.variables[placed].name, uses.variables[loose].name,
        )));
    }

    let kernel_plan = |(position, &kernel): (usize, &usize)| {
        let reached = uses
            .variables
            .iter()
            .zip(&addresses)
            .filter(|(each, _)| each.kernels.contains(position));
        let (mut variables, mut alignment, mut next) = (Vec::new(), 1, 0u64);
        for (each, mut address) in reached.map(|(each, &address)| (each, address)) {
            // `ptxas` puts each symbol behind the one before it.
            if address.is_some() && target.vendor() == Vendor::Nvidia {
                address = next.checked_next_multiple_of(each.alignment);
                next = address.unwrap_or(next).saturating_add(each.size);
            }
            match address {
                Some(offset) => variables.push(PlannedVariable {
                    symbol: each.variable.name(),
                    name: each.name.clone(),
                    offset,
                    size: each.size,
                }),
                None => alignment = each.alignment.max(alignment),
            }
        }
        variables.sort_by_key(|variable| variable.offset);
        let attributes = graph.functions[kernel].attributes(Place::Function);
        let stated = stated_bytes(graph.functions[kernel]);
        let end = variables
            .iter()
            .map(|variable| variable.offset.saturating_add(variable.size))
            .max()
            .unwrap_or(0);
        if target.vendor() == Vendor::Amd && stated.is_none() && end > 0 {
            attributes.set_text(SIZE_ATTRIBUTE, &end.to_string());
        }
        let bytes = stated.unwrap_or(end).checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        (graph.functions[kernel].name(), KernelPlan { bytes, variables, notes: Vec::new() })
    };
    Ok(Some(graph.kernels.iter().enumerate().map(kernel_plan).collect()))
}
