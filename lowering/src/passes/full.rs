//! `full`: the fewest generic accesses and the least LDS, clear of the back ends' known bugs.
//!
//! `mark-global` and `specialize-args` come first, while each variable is still a symbol of its
//! own, and `lds-packed` last. Between them they keep LLVM 22 away from overwritten by-value
//! fields, aliases of LDS, and alignments raised past the limit. The other bugs have
//! [`workarounds`].

use super::{Unit, lds_packed, mark_global, specialize_args, workarounds};
use crate::Error;

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    unit.module.functions().for_each(workarounds::fold_choices_of_null);
    // Kernels are separated before `specialize-args`, which can do more with direct calls and
    // with functions that have fewer callers.
    for pass in
        [mark_global::run, lds_packed::separate_kernels, specialize_args::run, lds_packed::run]
    {
        unit.module.sweep();
        pass(unit)?;
    }
    Ok(())
}
