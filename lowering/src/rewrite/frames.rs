//! From a pass's decisions to an address for every bundle in every kernel.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::bundles::BundleId;
use super::placement::{Placement, Route, Routes};
use super::symbols::stated_bytes;
use crate::analysis::{Context, KernelSet, VariableId};
use crate::ir::{Function, Opcode};
use crate::layout::{Extent, KernelPlan, Plan, PlannedVariable, in_order, pack};
use crate::{Error, Vendor};

/// One kernel's LDS.
pub(super) struct Frame {
    /// Whether the common block is in front of the frame.
    pub has_common: bool,
    /// The variables that are left apart in front of the frame, and where `ptxas` should put each.
    pub apart: Vec<(VariableId, u64)>,
    /// The frame's address.
    pub start: u64,
    pub extent: Extent,
    /// Where each bundle is, from `start`.
    pub offsets: BTreeMap<BundleId, u64>,
    /// The alignment of dynamic LDS, if the kernel reaches any.
    pub dynamic: Option<u64>,
    /// The bundles whose slots the kernel fills.
    pub slots: Vec<BundleId>,
    /// Whether the AMDGPU back end must be kept from moving the kernel's allocas into LDS.
    pub is_sealed: bool,
}

impl Frame {
    /// The address of one of the kernel's own bundles, or of the dynamic one.
    pub(super) fn address_of(&self, bundle: BundleId) -> u64 {
        self.offsets.get(&bundle).map_or(self.bytes(), |offset| self.start + offset)
    }

    /// The static bytes, which is also the address of dynamic LDS.
    pub(super) fn bytes(&self) -> u64 {
        (self.start + self.extent.size).next_multiple_of(self.dynamic.unwrap_or(1))
    }
}

/// The LDS of all kernels.
pub(super) struct Frames {
    /// In the order of the call graph's kernels.
    pub kernels: Vec<Frame>,
    /// The common bundle, followed by the slots.
    pub common: Extent,
    /// The bytes in one slot.
    pub slot_size: u64,
    /// Where each slot is in the common block.
    pub slot_offsets: BTreeMap<BundleId, u64>,
}

impl Frames {
    pub(super) fn lay_out(
        context: &Context<'_>,
        placement: &Placement,
        routes: &Routes,
    ) -> Result<Self, Error> {
        let target = context.target;
        if let Some(huge) = context
            .uses
            .variables
            .iter()
            .find(|each| each.size > u32::MAX.into() && !each.kernels.is_clear())
        {
            return Err(Error::Refused(format!(
                "the LDS variable `{}` takes {} bytes, far more than {target} has",
                huge.name, huge.size
            )));
        }
        let mut fillers = BTreeMap::<_, KernelSet>::new();
        for (&function, needs) in routes {
            for (&bundle, _) in needs.iter().filter(|(_, route)| **route == Route::Slot) {
                fillers
                    .entry(bundle)
                    .or_default()
                    .union_with(context.graph.kernels_reaching(function));
            }
        }
        // AMD's slots hold an address. NVIDIA's hold a distance from the slots, in either direction.
        let short_reach =
            if target.vendor() == Vendor::Amd { u16::MAX.into() } else { i16::MAX as u64 - 1024 };
        let short = Self::with_slots(context, placement, &fillers, 2);
        let is_within_reach = short
            .kernels
            .iter()
            .all(|frame| frame.slots.is_empty() || frame.bytes() <= short_reach);
        let frames =
            if is_within_reach { short } else { Self::with_slots(context, placement, &fillers, 4) };

        match frames.kernels.iter().position(|frame| frame.bytes() > target.static_lds_limit()) {
            None => Ok(frames),
            Some(kernel) => Err(Error::Refused(format!(
                "the kernel `{}` would take {} bytes of LDS, and {target} allows {}",
                context.graph.functions[context.graph.kernels[kernel]].display_name(),
                frames.kernels[kernel].bytes(),
                target.static_lds_limit(),
            ))),
        }
    }

    /// `fillers` has the kernels that fill each bundle's slot.
    fn with_slots(
        context: &Context<'_>,
        placement: &Placement,
        fillers: &BTreeMap<BundleId, KernelSet>,
        slot_size: u64,
    ) -> Self {
        let mut common =
            placement.common.map_or(Extent::EMPTY, |bundle| placement.bundles[bundle].extent);
        let first_slot = common.size.next_multiple_of(slot_size);
        // Bundles that no kernel has together can use the same slot.
        let mut slot_users: Vec<KernelSet> = Vec::new();
        let mut slot_offsets = BTreeMap::new();
        for (&bundle, kernels) in fillers {
            let slot = slot_users
                .iter()
                .position(|users| users.is_disjoint(kernels))
                .unwrap_or_else(|| {
                    slot_users.push(KernelSet::new());
                    slot_users.len() - 1
                });
            slot_users[slot].union_with(kernels);
            slot_offsets.insert(bundle, first_slot + slot as u64 * slot_size);
            common = Extent {
                size: first_slot + slot_users.len() as u64 * slot_size,
                alignment: common.alignment.max(slot_size),
            };
        }

        let reached = context.bundles_by_kernel(&placement.bundles);
        let has_alloca =
            |it: &Function<'_>| it.instructions().any(|at| at.opcode() == Opcode::Alloca);
        let with_allocas =
            context.graph.with_callers(context.graph.functions.iter().positions(has_alloca));
        let frame = |(kernel, reached): (usize, Vec<BundleId>)| {
            let slots = reached
                .iter()
                .copied()
                .filter(|id| fillers.get(id).is_some_and(|set| set.contains(kernel)))
                .collect_vec();
            let has_common =
                !slots.is_empty() || placement.common.is_some_and(|id| reached.contains(&id));
            let (dynamic, own): (Vec<_>, Vec<_>) = reached
                .into_iter()
                .filter(|&id| placement.common != Some(id))
                .partition(|&id| placement.bundles[id].is_dynamic());
            let overlaid = placement.overlays.get(kernel).map(|overlaid| overlaid.packing.clone());
            let is_sealed = overlaid.is_some()
                && (has_common
                    || !own.is_empty()
                    || with_allocas.contains(context.graph.kernels[kernel]));
            let packing = overlaid.unwrap_or_else(|| {
                pack(&own.iter().map(|&id| placement.bundles[id].extent).collect_vec())
            });
            let arrays = dynamic
                .iter()
                .flat_map(|&id| &placement.bundles[id].members)
                .map(|&(array, _)| &context.uses.variables[array]);
            let variables = &context.uses.variables;
            let apart = placement
                .apart
                .iter()
                .copied()
                .filter(|&id| variables[id].kernels.contains(kernel))
                .collect_vec();
            let in_front = in_order(
                has_common
                    .then_some(common)
                    .into_iter()
                    .chain(apart.iter().map(|&id| variables[id].extent())),
            );
            // A kernel without variables may state bytes that it reaches by their addresses alone.
            let stated = stated_bytes(context.graph.functions[context.graph.kernels[kernel]]);
            let stated = stated.filter(|_| {
                !has_common && own.is_empty() && context.target.vendor() == Vendor::Amd
            });
            Frame {
                has_common,
                apart: apart
                    .into_iter()
                    .zip(in_front.offsets.into_iter().skip(has_common.into()))
                    .collect(),
                start: stated
                    .unwrap_or(in_front.extent.size.next_multiple_of(packing.extent.alignment)),
                extent: packing.extent,
                offsets: own.into_iter().zip(packing.offsets).collect(),
                dynamic: arrays
                    .filter(|array| array.kernels.contains(kernel))
                    .map(|array| array.alignment)
                    .max(),
                slots,
                is_sealed,
            }
        };
        Self {
            kernels: reached.into_iter().enumerate().map(frame).collect(),
            common,
            slot_size,
            slot_offsets,
        }
    }

    pub(super) fn plan(&self, context: &Context<'_>, placement: &Placement) -> Plan {
        let dynamic = placement.bundles.iter().position(|bundle| bundle.is_dynamic());
        let slots = self.slot_offsets.values().min().map(|&offset| PlannedVariable {
            symbol: String::new(),
            name: "(address slots)".to_owned(),
            offset,
            size: self.common.size - offset,
        });
        let kernel_plan = |(kernel, frame): (usize, &Frame)| {
            let bundles = (placement
                .common
                .filter(|_| frame.has_common)
                .map(|bundle| (bundle, 0))
                .into_iter())
            .chain(frame.offsets.iter().map(|(&bundle, offset)| (bundle, frame.start + offset)))
            .chain(dynamic.map(|bundle| (bundle, frame.bytes())));
            let members = bundles.flat_map(|(bundle, base)| {
                placement.bundles[bundle].members.iter().map(move |&(id, at)| (id, base + at))
            });
            let variables = members
                .chain(frame.apart.iter().copied())
                .map(|(id, offset)| (&context.uses.variables[id], offset))
                .filter(|(variable, _)| !variable.is_dynamic() || variable.kernels.contains(kernel))
                .map(|(variable, offset)| PlannedVariable {
                    symbol: variable.variable.name(),
                    name: variable.name.clone(),
                    offset,
                    size: variable.size,
                })
                .chain(slots.clone().filter(|_| frame.has_common))
                .sorted_by_key(|variable| variable.offset);
            let name = context.graph.functions[context.graph.kernels[kernel]].name();
            let notes = placement
                .overlays
                .get(kernel)
                .map(|overlaid| overlaid.notes.clone())
                .unwrap_or_default();
            (name, KernelPlan { bytes: frame.bytes(), variables: variables.collect(), notes })
        };
        self.kernels.iter().enumerate().map(kernel_plan).collect()
    }
}
