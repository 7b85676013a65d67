//! Points every use of an LDS variable at the variable's new place.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::frames::Frames;
use super::placement::{BundleId, Placement, Route, Routes};
use super::signature::change_parameters;
use super::slots::Slots;
use super::symbols::Symbols;
use crate::Error;
use crate::analysis::{Context, FunctionId};
use crate::ir::{Builder, Function, Module, Place, Space, Value, ValueKind};

/// Promises about memory, which the move from a variable to a parameter or a slot can break.
const MEMORY_PROMISES: [&str; 2] = ["memory", "speculatable"];

struct Redirector<'a, 'm> {
    context: &'a Context<'m>,
    placement: &'a Placement,
    frames: &'a Frames,
    symbols: Symbols<'m>,
    /// Each variable's bundle, and its offset in it.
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
    for function in
        graph.with_callers(routes.keys().copied()).ones().filter_map(|id| graph.functions.get(id))
    {
        drop_memory_promises(*function);
    }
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
        Redirector { context, placement, frames, symbols, homes: homes.collect(), current };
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

fn drop_memory_promises(function: Function<'_>) {
    let calls = function.instructions().filter_map(|instruction| instruction.as_call());
    let sites = calls
        .filter(|call| call.callee().kind() != ValueKind::InlineAsm)
        .map(|call| call.attributes(Place::Function));
    for attributes in sites.chain([function.attributes(Place::Function)]) {
        MEMORY_PROMISES.into_iter().for_each(|name| attributes.remove(name));
    }
}

impl<'m> Redirector<'_, 'm> {
    fn redirect(&self, id: FunctionId, needs: &BTreeMap<BundleId, Route>) -> Result<(), Error> {
        let Context { graph, uses, .. } = self.context;
        let function = self.current[id];
        let instructions = function.instructions().collect_vec();
        // Everything is computed once, on entry, so one value serves all uses and all phi edges.
        let builder = Builder::at_entry(function);
        if graph.kernels_reaching(id).is_clear() {
            let attributes = function.attributes(Place::Function);
            ["willreturn", "alwaysinline"].into_iter().for_each(|name| attributes.remove(name));
            // On gfx11, LLVM 22 can crash on a trap that has been inlined into a branch.
            attributes.add("noinline");
            builder.intrinsic("llvm.trap", &[]);
        }
        let added =
            function.parameters().skip(graph.functions[id].parameters().len()).collect_vec();
        // Not poison, which would fit any address space and give a later pass more to infer.
        let nowhere = function.module().pointer_type(Space::LDS).zero();
        let base = |bundle, route| match route {
            Route::Constant(kernel) => self.address(kernel, bundle),
            Route::Parameter(position) => Some(added[position]),
            Route::Slot => Some(self.slots()?.read(&builder, bundle)),
            Route::Unreached => None,
        };
        let bases: FxHashMap<_, _> = needs
            .iter()
            .map(|(&bundle, &route)| (bundle, base(bundle, route).unwrap_or(nowhere)))
            .collect();

        let mut rebuilt = FxHashMap::default();
        let home = |variable| {
            self.homes
                .get(&variable)
                .map_or(nowhere, |(bundle, offset)| builder.offset(bases[bundle], *offset))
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

    /// The constant address that `bundle` has in the kernel at `position`.
    fn address(&self, position: usize, bundle: BundleId) -> Option<Value<'m>> {
        if self.placement.common == Some(bundle) {
            return self.symbols.common;
        }
        let Some(&offset) = self.frames.kernels[position].offsets.get(&bundle) else {
            return self.symbols.dynamic[position];
        };
        let frame = self.symbols.frames[position]?;
        Some(Builder::detached(frame.module()).offset(frame, offset))
    }

    fn slots(&self) -> Option<Slots<'_, 'm>> {
        Some(Slots {
            vendor: self.context.target.vendor(),
            frames: self.frames,
            common: self.symbols.common?,
        })
    }
}
