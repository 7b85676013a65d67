//! Points every use of an LDS variable at the variable's new place.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::bundles::BundleId;
use super::frames::Frames;
use super::placement::{Placement, Route, Routes};
use super::promises::repair_before_placing;
use super::signature::change_parameters;
use super::slots::Slots;
use super::symbols::Symbols;
use super::tables::Tables;
use super::traps::trap_on_entry;
use crate::analysis::{Context, FunctionId};
use crate::ir::{Builder, Function, Module, Space, Value, ValueKind, Variable};
use crate::{Error, Vendor};

struct Redirector<'a, 'm> {
    context: &'a Context<'m>,
    placement: &'a Placement,
    frames: &'a Frames,
    symbols: Symbols<'m>,
    tables: Tables<'m>,
    /// Each variable's bundle, and its offset in it. One that is left apart has none.
    homes: FxHashMap<Value<'m>, (BundleId, u64)>,
    /// The function that has each function's body now.
    current: Vec<Function<'m>>,
}

pub(super) fn apply<'m>(
    module: &'m Module,
    context: &Context<'m>,
    placement: &Placement,
    routes: &Routes,
    frames: &Frames,
) -> Result<(), Error> {
    let graph = &context.graph;
    repair_before_placing(module, context, routes.keys().copied());
    let tables = Tables::add(module, context, routes, frames);
    let mut current = graph.functions.clone();
    for (&id, taken) in &placement.parameters {
        let own = current[id].parameters().len();
        let types = current[id]
            .parameters()
            .map(Value::ty)
            .chain(taken.iter().map(|_| module.pointer_type(Space::LDS)));
        current[id] = change_parameters(current[id], &types.collect_vec());
        current[id].parameters().skip(own).for_each(|parameter| parameter.set_name("lds"));
    }
    let homes = placement.bundles.iter().enumerate().flat_map(|(id, bundle)| {
        bundle.members.iter().map(move |&(member, offset)| {
            (context.uses.variables[member].variable.value(), (id, offset))
        })
    });
    let symbols = Symbols::add(module, context, frames);
    let redirector =
        Redirector { context, placement, frames, symbols, tables, homes: homes.collect(), current };
    redirector.describe_variables();
    for (&function, needs) in routes {
        redirector.redirect(function, needs)?;
    }
    if let Some(slots) = redirector.slots() {
        for (position, frame) in
            frames.kernels.iter().enumerate().filter(|(_, frame)| !frame.slots.is_empty())
        {
            let addresses = frame
                .slots
                .iter()
                .filter_map(|&bundle| Some((bundle, redirector.address(position, bundle)?)));
            slots.fill(graph.functions[graph.kernels[position]], addresses);
        }
    }
    Ok(())
}

impl<'m> Redirector<'_, 'm> {
    fn redirect(&self, id: FunctionId, needs: &BTreeMap<BundleId, Route>) -> Result<(), Error> {
        let Context { graph, uses, .. } = self.context;
        let function = self.current[id];
        let instructions = function.instructions().collect_vec();
        // Everything is computed once, on entry, so one value serves all uses and all phi edges.
        let builder = Builder::at_entry(function);
        let is_reached = !graph.kernels_reaching(id).is_clear();
        if !is_reached {
            trap_on_entry(function);
        }
        let added =
            function.parameters().skip(graph.functions[id].parameters().len()).collect_vec();
        // The address in a function that traps. Poison would let `infer-args` change it on a second run.
        let nowhere = function.module().pointer_type(Space::LDS).zero();
        let base = |bundle, route| match route {
            Route::Constant(kernel) => self.address(kernel, bundle),
            Route::Parameter(position) => Some(added[position]),
            Route::Slot => Some(self.slots()?.read(&builder, bundle)),
            Route::Table => Some(self.tables.read(&builder, bundle)),
            Route::Unreached => None,
        };
        let bases: FxHashMap<_, _> = needs
            .iter()
            .map(|(&bundle, &route)| (bundle, base(bundle, route).unwrap_or(nowhere)))
            .collect();

        let mut rebuilt = FxHashMap::default();
        let home = |variable| match self.homes.get(&variable) {
            _ if !is_reached => nowhere,
            Some((bundle, offset)) => builder.offset(bases[bundle], *offset),
            None => variable,
        };
        for &instruction in &instructions {
            for (at, operand) in instruction
                .operands()
                .enumerate()
                .filter(|(_, operand)| uses.constants.contains(operand))
            {
                let new = self.rebuild(operand, &builder, &home, &mut rebuilt).ok_or_else(|| {
                    Error::Refused(format!("`{}` has an LDS address in a constant that cannot be rebuilt: {operand}", function.display_name()))
                })?;
                instruction.set_operand(at, new);
            }
        }
        for call in instructions.into_iter().filter_map(|instruction| instruction.as_call()) {
            let Some(callee) = call.target().and_then(|target| graph.find(target)) else {
                continue;
            };
            if let Some(taken) = self.placement.parameters.get(&callee) {
                call.redirect(
                    self.current[callee],
                    &call.arguments().chain(taken.iter().map(|bundle| bases[bundle])).collect_vec(),
                );
            }
        }
        Ok(())
    }

    /// `constant`, with each LDS variable in it replaced by `home` of it.
    fn rebuild(
        &self,
        constant: Value<'m>,
        builder: &Builder<'m>,
        home: &impl Fn(Value<'m>) -> Value<'m>,
        rebuilt: &mut FxHashMap<Value<'m>, Value<'m>>,
    ) -> Option<Value<'m>> {
        if !self.context.uses.constants.contains(&constant) {
            return Some(constant);
        }
        if let Some(&done) = rebuilt.get(&constant) {
            return Some(done);
        }
        let new = match constant.kind() {
            ValueKind::Variable => home(constant),
            ValueKind::Alias => self.rebuild(constant.operand(0), builder, home, rebuilt)?,
            _ => {
                let operands = constant
                    .operands()
                    .map(|operand| self.rebuild(operand, builder, home, rebuilt));
                builder.repeat(constant, &operands.collect::<Option<Vec<_>>>()?)?
            }
        };
        rebuilt.insert(constant, new);
        Some(new)
    }

    /// Tells debuggers where each variable has gone. LLVM's AMDGPU back end gives LDS no location.
    fn describe_variables(&self) {
        let Context { graph, uses, target, .. } = self.context;
        if target.vendor() != Vendor::Nvidia {
            return;
        }
        for (id, bundle) in self.placement.bundles.iter().enumerate() {
            let homes =
                bundle.kernels.ones().filter_map(|kernel| Some((kernel, self.home(kernel, id)?)));
            let homes = homes.unique_by(|&(_, home)| home).collect_vec();
            for (&(member, within), &(kernel, (symbol, start))) in
                iproduct!(&bundle.members, &homes)
            {
                let kernel = (homes.len() > 1).then(|| graph.functions[graph.kernels[kernel]]);
                uses.variables[member].variable.describe_at(symbol, start + within, kernel);
            }
        }
    }

    /// The constant address that `bundle` has in the kernel at `position`.
    fn address(&self, position: usize, bundle: BundleId) -> Option<Value<'m>> {
        let (symbol, offset) = self.home(position, bundle)?;
        Some(Builder::detached(symbol.module()).offset(symbol.value(), offset))
    }

    /// The symbol that holds `bundle` in the kernel at `position`, and the offset in it.
    fn home(&self, position: usize, bundle: BundleId) -> Option<(Variable<'m>, u64)> {
        let (symbol, offset) = match self.frames.kernels[position].offsets.get(&bundle) {
            _ if self.placement.common == Some(bundle) => (self.symbols.common, 0),
            Some(&offset) => (self.symbols.frames[position], offset),
            None => (self.symbols.dynamic[position], 0),
        };
        Some((symbol?.as_variable()?, offset))
    }

    fn slots(&self) -> Option<Slots<'_, 'm>> {
        Some(Slots {
            vendor: self.context.target.vendor(),
            frames: self.frames,
            common: self.symbols.common?,
        })
    }
}
