//! Code that must never run: a function whose LDS no kernel provides, or a call of no known function.

use crate::ir::{Builder, Function, Module, Place};

const TRAP_FUNCTION: &str = "__lds_trap";

/// Marks a function whose calls have gone to copies of it. That no kernel reaches it is then no news.
const REPLACED: &str = "wavecheck-replaced";

/// A copy of `function`, for callers to use in its place.
pub(crate) fn copy_in_place_of<'m>(function: Function<'m>, name: &str) -> Function<'m> {
    let copy = function.copy(name);
    copy.attributes(Place::Function).remove(REPLACED);
    function.attributes(Place::Function).set_text(REPLACED, "");
    copy
}

/// Makes a function that uses LDS, and that no kernel reaches, trap on entry.
pub(super) fn trap_on_entry(function: Function<'_>) {
    let attributes = function.attributes(Place::Function);
    if !attributes.has(REPLACED) {
        function.module().warn(format!(
            "`{}` becomes a trap, because it uses LDS and no kernel of this module reaches it",
            function.display_name()
        ));
    }
    keep_apart(function);
    Builder::at_entry(function).intrinsic("llvm.trap", &[]);
}

/// A function that does nothing but trap.
pub(super) fn trap_function(module: &Module) -> Function<'_> {
    module.function(TRAP_FUNCTION).unwrap_or_else(|| {
        let (function, body) = module.add_procedure(TRAP_FUNCTION);
        keep_apart(function);
        for promise in ["noreturn", "nounwind", "cold", "nosync"] {
            function.attributes(Place::Function).add(promise);
        }
        Builder::at_end(body).abort_by(module.intrinsic("llvm.trap", &[]));
        function
    })
}

/// On gfx11, LLVM 22 can crash on a trap that has been inlined into a branch.
fn keep_apart(function: Function<'_>) {
    function.attributes(Place::Function).remove("alwaysinline");
    function.attributes(Place::Function).add("noinline");
}
