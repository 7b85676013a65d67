//! `full`: the fewest generic accesses and the least LDS, clear of the back ends' known bugs.
//!
//! `mark-global` and `specialize-args` come first, while each variable is still a symbol of its
//! own, and `lds-packed` last. Between them they keep LLVM 22 away from overwritten by-value
//! fields, aliases of LDS, alignments raised past the limit and loads sunk below barriers. The one bug
//! left is handled here.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Unit, lds_packed, mark_global, specialize_args};
use crate::Error;
use crate::ir::{Function, Opcode, Space, Value, ValueKind};

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    unit.module.functions().for_each(fold_choices_of_null);
    // Calls that have become direct, and copies with fewer callers, leave more to specialise.
    for pass in
        [mark_global::run, lds_packed::separate_kernels, specialize_args::run, lds_packed::run]
    {
        unit.module.sweep();
        pass(unit)?;
    }
    Ok(())
}

/// LLVM's `infer-address-spaces`, which the NVPTX back end runs, crashes on a pointer that is
/// chosen among nulls alone (<https://github.com/llvm/llvm-project/issues/171890>).
fn fold_choices_of_null(function: Function<'_>) {
    let is_choice = |value: &Value<'_>| {
        value.space() == Some(Space::GENERIC)
            && matches!(value.operation(), Some(Opcode::Phi | Opcode::Select))
    };
    let choices = function.instructions().filter(|at| is_choice(at)).collect_vec();
    let is_settled = |input: Value<'_>| {
        input.space().is_none()
            || is_choice(&input)
            || matches!(input.kind(), ValueKind::Zero | ValueKind::Undefined)
    };

    let mut has_address = FxHashSet::default();
    let mut pending = choices
        .iter()
        .filter(|choice| !choice.operands().all(is_settled))
        .map(|choice| choice.value())
        .collect_vec();
    while let Some(choice) = pending.pop() {
        if has_address.insert(choice) {
            pending.extend(choice.users().into_iter().filter(is_choice));
        }
    }
    for choice in choices.into_iter().filter(|choice| !has_address.contains(&choice.value())) {
        choice.replace_uses(choice.ty().zero());
        choice.retire();
    }
}
