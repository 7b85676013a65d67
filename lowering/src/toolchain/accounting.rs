//! Whether the LDS in the machine code is the LDS that a lowering planned.
//!
//! The two can differ for reasons that are no fault of the plan. The AMDGPU back end moves allocas
//! into LDS behind the planned bytes. The NVPTX back end may drop every use of a symbol. `ptxas`
//! charges the common block to kernels that take a function's address, and pads every kernel in
//! a module that has a dynamic array. It decides for itself about variables that are left apart.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::PtxFunctions;
use super::artifact::MachineCode;
use crate::analysis::{Context, LdsVariable};
use crate::ir::{Module, Opcode};
use crate::layout::{Extent, Plan};
use crate::rewrite::placed_marker;
use crate::{Target, Vendor};

/// `ptxas` aligns dynamic shared memory to at least this.
const DYNAMIC_ALIGNMENT: u64 = 16;

/// One kernel's static LDS, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LdsUsage {
    /// What the lowering laid out. `vendor` plans nothing.
    pub planned: Option<u64>,
    /// What the code object or `ptxas -v` says. There is none for PTX that was not assembled.
    pub reported: Option<u64>,
    /// False if the two differ by something other than what the back end is known to add or drop.
    pub agrees: bool,
}

impl LdsUsage {
    /// Nothing was planned, and nothing reported.
    pub const UNKNOWN: Self = Self { planned: None, reported: None, agrees: true };
}

/// Holds the module as the back end has left it, or else as it was handed to `llc`.
pub(super) struct Accountant<'a, 'm> {
    plan: &'a Plan,
    context: Context<'m>,
    /// Whether a back end that ran out of sight had allocas to move into LDS.
    may_have_grown: bool,
}

impl<'a, 'm> Accountant<'a, 'm> {
    pub(super) fn new(plan: &'a Plan, module: &'m Module, target: Target, by_llc: bool) -> Self {
        let may_have_grown =
            by_llc && module.instructions().any(|each| each.opcode() == Opcode::Alloca);
        Self { plan, context: Context::of(module, target), may_have_grown }
    }

    /// Sets each kernel's planned bytes beside those that were reported.
    pub(super) fn audit(&self, MachineCode { lds, assembly, .. }: &mut MachineCode) {
        let Context { graph, target, .. } = &self.context;
        let ptx = assembly.as_deref().filter(|_| target.vendor() == Vendor::Nvidia);
        let functions = PtxFunctions::of(ptx.unwrap_or_default());
        for (position, &kernel) in graph.kernels.iter().enumerate() {
            let symbol = graph.functions[kernel].name();
            let planned = self.plan.get(&symbol).map(|kernel| kernel.bytes);
            let named = functions.names_reached_by(&symbol);
            let usage = lds.entry(symbol).or_insert(LdsUsage::UNKNOWN);
            let agrees = usage
                .reported
                .is_none_or(|bytes| self.agrees(position, planned.unwrap_or(0), bytes, &named));
            *usage = LdsUsage { planned, agrees, ..*usage };
        }
    }

    /// Whether `reported` bytes are what the plan for the kernel at `position` comes to.
    /// `named` is what the kernel's PTX names.
    fn agrees(
        &self,
        position: usize,
        planned: u64,
        reported: u64,
        named: &FxHashSet<&str>,
    ) -> bool {
        let Context { uses, target, .. } = &self.context;
        let is_placed = |variable: crate::ir::Variable<'_>| {
            variable.metadata_numbers(placed_marker(target.vendor())).is_some()
        };
        let (dynamic, fixed): (Vec<_>, Vec<_>) =
            uses.variables.iter().partition(|each| each.is_dynamic());
        let extent = |each: &&LdsVariable<'_>| each.extent();
        match target.vendor() {
            Vendor::Amd if self.may_have_grown => reported >= planned,
            Vendor::Amd => {
                let added = fixed
                    .iter()
                    .filter(|each| each.kernels.contains(position) && !is_placed(each.variable));
                // It gives no bytes to one whose accesses it has since optimised away.
                (planned..=most(planned, &added.map(extent).collect_vec(), 1)).contains(&reported)
            }
            Vendor::Nvidia => {
                let rounding = dynamic
                    .iter()
                    .map(|each| each.alignment.max(DYNAMIC_ALIGNMENT))
                    .max()
                    .unwrap_or(1);
                let (apart, fixed): (Vec<_>, Vec<_>) =
                    fixed.into_iter().partition(|each| !each.variable.name().starts_with("__lds_"));
                let apart = apart.iter().map(extent).collect_vec();
                let (common, frames): (Vec<&&LdsVariable<'_>>, Vec<_>) =
                    fixed.iter().partition(|each| each.variable.name() == "__lds_common");
                let frame = frames.into_iter().find(|each| each.kernels.contains(position));
                let allowed = planned + common.first().map_or(0, |block| block.size);
                let (certain, possible): (Vec<_>, Vec<_>) = common
                    .into_iter()
                    .chain(frame)
                    // PTX spells a dot in a symbol `_$_`.
                    .partition(|each| named.contains(&*each.variable.name().replace('.', "_$_")));
                possible.into_iter().powerset().any(|charged| {
                    let symbols = certain.iter().copied().chain(charged).map(extent).collect_vec();
                    let least = symbols.iter().map(|symbol| symbol.size).sum::<u64>();
                    let most = most(0, &[symbols, apart.clone()].concat(), rounding);
                    least <= allowed && (least..=most).contains(&reported)
                })
            }
        }
    }
}

/// The most bytes that placing `symbols` after `start`, in some order, and rounding up can give.
fn most(start: u64, symbols: &[Extent], rounding: u64) -> u64 {
    let bytes = start + symbols.iter().map(|symbol| symbol.size).sum::<u64>();
    let padding: u64 = symbols.iter().map(|symbol| symbol.alignment - 1).sum();
    let padding = if start == 0 && symbols.len() == 1 { 0 } else { padding };
    (bytes + padding).next_multiple_of(rounding)
}
