//! `specialize-args`: where callers disagree about address spaces, each kind gets its own copy.
//!
//! ```llvm
//! call i32 @get(ptr %into_lds)        call i32 @get.lds(ptr addrspace(3) @tile)
//! call i32 @get(ptr %into_global)     call i32 @get.global(ptr addrspace(1) %in)
//! ```
//!
//! This goes on where `infer-args` stops, and also serves exported and address-taken functions,
//! whose originals stay for their other callers. A copy's own calls are specialised in turn, and
//! copies are shared, so recursion ends. Copies name the same LDS variables as their original.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Unit, infer_args};
use crate::analysis::{Flow, Spaces};
use crate::ir::{Call, Function, Module, Place, Space};
use crate::rewrite::{Narrower, copy_in_place_of, narrow_parameters};
use crate::{Error, Vendor};

/// The budget is per function, and not per module, so that a second run makes no more copies.
const MOST_COPIES: usize = 8;
const MOST_INSTRUCTIONS: usize = 5_000;
const MOST_ROUNDS: usize = 32;

/// The attribute that names the function from which a copy descends.
const COPY_OF: &str = "wavecheck-copy-of";

/// For each parameter, the space that it is to take.
type Shape = Vec<Option<Space>>;

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    infer_args::run(unit)?;
    // A copy is made from what one caller shows. `infer-args` then sees further, through returns
    // for instance, and that can call for more copies.
    for _ in 0..MOST_ROUNDS {
        unit.module.sweep();
        if !Copies::new(unit.module).specialize_all(unit.module, unit.machine.target().vendor()) {
            break;
        }
        // Unused originals still pass generic pointers to their callees, which would hinder `infer-args`.
        unit.machine.run_passes(unit.module, "globaldce")?;
        infer_args::run(unit)?;
    }
    Ok(())
}

struct Copies<'m> {
    made: FxHashMap<(Function<'m>, Shape), Function<'m>>,
    counts: std::collections::HashMap<String, usize>,
    unvisited: VecDeque<Function<'m>>,
}

impl<'m> Copies<'m> {
    fn new(module: &'m Module) -> Self {
        let counts = module
            .functions()
            .filter_map(|function| function.attributes(Place::Function).text(COPY_OF))
            .counts();
        Self { made: FxHashMap::default(), counts, unvisited: VecDeque::new() }
    }

    /// Returns whether any copy was made.
    fn specialize_all(mut self, module: &'m Module, vendor: Vendor) -> bool {
        self.unvisited.extend(module.functions());
        while let Some(caller) = self.unvisited.pop_front() {
            let calls = caller
                .instructions()
                .filter_map(|at| at.as_call())
                .filter_map(|call| Some((call, callee(call)?)))
                .collect_vec();
            let pointers = calls
                .iter()
                .flat_map(|(call, _)| call.arguments())
                .filter(|argument| argument.space() == Some(Space::GENERIC));
            let spaces = Spaces::solve(&Flow::within(caller), vendor, pointers);
            let shape = |(call, callee): (Call<'m>, Function<'m>)| {
                let is_useful = |position: usize, parameter: crate::ir::Value<'m>| {
                    callee.passed_in_memory(position).is_none() && !parameter.users().is_empty()
                };
                let arguments = call.arguments().zip(callee.parameters()).enumerate();
                (
                    call,
                    callee,
                    arguments
                        .map(|(position, (argument, parameter))| {
                            spaces
                                .for_parameter(argument, parameter)
                                .filter(|_| is_useful(position, parameter))
                        })
                        .collect(),
                )
            };
            let mut narrower = Narrower::default();
            for (call, callee, shape) in calls.into_iter().map(shape).collect_vec() {
                self.copy_of(callee, shape)
                    .into_iter()
                    .for_each(|copy| narrower.redirect(call, copy));
            }
            narrower.finish();
        }
        !self.made.is_empty()
    }

    fn copy_of(&mut self, function: Function<'m>, shape: Shape) -> Option<Function<'m>> {
        let key = (function, shape);
        if let Some(&made) = self.made.get(&key) {
            return Some(made);
        }
        let original =
            function.attributes(Place::Function).text(COPY_OF).unwrap_or_else(|| function.name());
        let count = self.counts.entry(original.clone()).or_default();
        let has_musttail = || {
            function.instructions().filter_map(|at| at.as_call()).any(|call| !call.is_rewritable())
        };
        if key.1.iter().all(Option::is_none)
            || *count >= MOST_COPIES
            || function.instructions().count() > MOST_INSTRUCTIONS
            || !function.can_be_copied()
            || has_musttail()
        {
            return None;
        }
        *count += 1;
        let suffix = key.1.iter().flatten().map(|&space| space_name(space)).join(".");
        let copy = narrow_parameters(
            copy_in_place_of(function, &format!("{}.{suffix}", function.name())),
            &key.1,
        );
        copy.attributes(Place::Function).set_text(COPY_OF, &original);
        self.made.insert(key, copy);
        self.unvisited.push_back(copy);
        Some(copy)
    }
}

/// The function that a call could be pointed at a copy of.
fn callee(call: Call<'_>) -> Option<Function<'_>> {
    let fits = |callee: &Function<'_>| {
        callee.is_definitive() && !callee.is_variadic() && callee.value_type() == call.callee_type()
    };
    call.target().filter(|_| call.is_rewritable()).filter(fits)
}

fn space_name(space: Space) -> &'static str {
    match space {
        Space::GLOBAL => "global",
        Space::LDS => "lds",
        Space::CONSTANT => "constant",
        _ => "private",
    }
}
