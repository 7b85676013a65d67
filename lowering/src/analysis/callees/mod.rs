//! The functions that an indirect call can reach.
//!
//! # Why it is sound
//!
//! Every 64-bit value, and every 64-bit word of a stack object, gets the set of addresses that it
//! can hold. [`Target::Unknown`] stands for any function, and for any memory that is not tracked.
//! The sets only grow, along every way that a value can travel, and take no notice of the order of
//! instructions, of C++ types or of names. So a vtable is a constant table like any other.
//!
//! 1. **What is not recognised is unknown.** [`constraints`] knows copies, offsets, calls, and
//!    loads and stores of whole, aligned words. Any other instruction gives `Unknown`, and hands
//!    its operands to [`Cell::Outside`].
//! 2. **Only stack objects and constant tables are tracked.** Nothing can write a constant table.
//!    Anything else in global memory or LDS is `Unknown`, and what is stored there goes outside.
//! 3. **Every write to a stack object is seen.** It is made through a pointer whose set has the
//!    object, or else through an `Unknown` one. The second can happen only after the object's
//!    address has gone outside, and then all its words hold `Unknown`, and what they held has
//!    gone outside too.
//! 4. **Limits err the same way.** A set that is full sends further addresses outside, and holds
//!    `Unknown` in their place. That also keeps the time linear.
//!
//! A call through `Unknown` gets no answer here, and the call graph gives it every address-taken
//! function of its type. Two things are taken for granted: that a function is called with the
//! parameters that it has, and that only this module's kernels run it, unless it calls out.

mod constraints;
mod solver;
mod targets;

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::solver::Solver;
use self::targets::{Cell, Target, table_entries};
use super::Flow;
use crate::ir::{Call, Function, Module, Shape};

/// What stands in a vtable for a method that must not be called.
const PLACEHOLDERS: [&str; 2] = ["__cxa_pure_virtual", "__cxa_deleted_virtual"];

/// The functions that a call can reach. Calls through one table share them.
pub(super) type Candidates<'m> = Rc<[Function<'m>]>;

/// For each of the indirect `calls`, the functions that it can reach, if they are known.
pub(super) fn callees<'m>(
    module: &'m Module,
    flow: &Flow<'m>,
    calls: &[Call<'m>],
) -> Vec<Option<Candidates<'m>>> {
    if calls.is_empty() {
        return Vec::new();
    }
    let mut solver = Solver::default();
    constraints::add_all(&mut solver, module, flow);
    solver.solve();

    // Reading a table again for each call through it would take quadratic time.
    let mut answers = FxHashMap::default();
    let answer = |call: &Call<'m>| {
        let targets = solver.targets(Cell::of(call.callee())).to_vec();
        let question = (targets, call.callee_type().parameter_shapes());
        let answer = answers.entry(question);
        answer.or_insert_with_key(|(targets, parameters)| functions(targets, parameters)).clone()
    };
    calls.iter().map(answer).collect()
}

/// The functions among `targets`, in an order that is the same on every run.
fn functions<'m>(targets: &[Target<'m>], parameters: &[Shape]) -> Option<Candidates<'m>> {
    let mut found = Vec::new();
    let one_by_one = targets.iter().flat_map(|&target| match target {
        Target::AnyEntry(table) => table_entries(table),
        target => vec![target],
    });
    for target in one_by_one {
        match target {
            Target::Function(function) => found.push(function),
            Target::Unknown | Target::AnyEntry(_) => return None,
            Target::Number | Target::Stack(..) | Target::Table(..) => {}
        }
    }
    let (fitting, others): (Vec<_>, Vec<_>) = found
        .into_iter()
        .unique()
        .filter(|function| !PLACEHOLDERS.contains(&&*function.name()))
        .partition(|function| function.value_type().parameter_shapes() == parameters);
    // A table that is read at a variable index yields its neighbours of other types too.
    Some(if fitting.is_empty() { others } else { fitting }.into())
}
