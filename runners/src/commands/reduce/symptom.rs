//! Telling whether a changed case still fails for the old reason.

use itertools::Itertools;
use results::{Finding, Stage};

/// Whether `found` could be the failure `old`, though the case was compiled in another way.
///
/// Wrong code can go wrong in another way once a pass is left out, so that may change the cause.
pub(super) fn resembles(old: &Finding, found: &Finding) -> bool {
    match (old.stage, found.stage) {
        (Some(Stage::Execution), Some(Stage::Execution)) => {
            old.cause == found.cause || !found.cause.leaves_unchecked()
        }
        // What ends a worker can be a mere refusal from `llc`.
        (Some(Stage::BackEnd), Some(Stage::BackEnd)) => true,
        // The optimiser's passes become a lowering.
        (Some(Stage::FrontEnd), Some(Stage::Lowering)) => old.cause == found.cause,
        (old_stage, stage) => old_stage == stage && old.cause == found.cause,
    }
}

/// Whether `found` is the failure `old`, in other IR that was compiled in the same way.
pub(super) fn is_the_same(old: &Finding, found: &Finding) -> bool {
    let memory = |finding: &Finding| finding.memory.as_ref().map(|it| it.name.clone());
    // A race between a store and a load that is used must not become one between two stores.
    let roles = |finding: &Finding| finding.accesses.iter().map(|it| it.kind).counts();
    (old.cause, old.stage) == (found.cause, found.stage)
        && roles(old) == roles(found)
        && match old.stage {
            _ if is_from_compiling(old) => gist(&old.message) == gist(&found.message),
            // Most ways of cutting a kernel down give it some fault of this kind.
            Some(Stage::Reference) => memory(old) == memory(found),
            _ => true,
        }
}

/// Whether it needs no launch to show.
pub(super) fn is_from_compiling(finding: &Finding) -> bool {
    !matches!(finding.stage, Some(Stage::Reference | Stage::Overlay | Stage::Execution))
}

/// A compiler gives only text. This is its first error, without the names, numbers and IR in it.
fn gist(message: &str) -> Vec<&str> {
    let is_error = |line: &&str| ["error", "ERROR", "Assertion"].iter().any(|it| line.contains(it));
    let line = message.lines().find(is_error).or(message.lines().next()).unwrap_or_default();
    let words = line.split_whitespace().take_while(|&word| word != "=");
    let words = words.map(|word| word.trim_end_matches([':', ',', '.']));
    words.filter(|word| word.chars().all(char::is_alphabetic)).collect_vec()
}

#[cfg(test)]
mod tests {
    use results::Cause;

    use super::*;

    #[test]
    fn a_crash_stays_the_same_while_only_its_names_and_numbers_change() {
        let crash = |said| Cause::Crash.because(format!("died\n{said}")).at(Stage::BackEnd);
        let old = crash("LLVM ERROR: Cannot select: t21: i32 = bswap t4");
        assert!(is_the_same(&old, &crash("LLVM ERROR: Cannot select: t3: i16 = bswap undef")));
        assert!(!is_the_same(&old, &crash("LLVM ERROR: unsupported libcall legalization")));
    }

    #[test]
    fn a_fault_of_the_ir_itself_is_no_miscompilation() {
        let old = Cause::Mismatch.because("").at(Stage::Execution);
        assert!(resembles(&old, &Cause::Fault.because("").at(Stage::Execution)));
        assert!(!resembles(&old, &Cause::Unsupported.because("").at(Stage::Execution)));
        assert!(!resembles(&old, &Cause::Mismatch.because("").at(Stage::Reference)));
        assert!(!is_the_same(&old, &Cause::Mismatch.because("").at(Stage::Reference)));
    }
}
