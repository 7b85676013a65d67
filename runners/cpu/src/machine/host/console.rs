//! What one attempt at a launch prints, and the assertions that fail in it.

use std::collections::BTreeMap;

use results::{Cause, Finding};

/// The most bytes that are kept until someone takes them.
const MOST_BYTES: usize = 64 << 20;

/// What kernels have printed. Each launch's text is in the order of its workgroups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// What `printf` has written.
    pub stdout: Vec<u8>,
    /// The messages of failed assertions.
    pub stderr: Vec<u8>,
    /// Whether an assertion has failed, and so has ended its launch.
    pub has_failed_assertion: bool,
}

/// A failed `assert`.
pub(super) struct Assertion {
    pub condition: String,
    pub file: String,
    pub line: u32,
}

#[derive(Default)]
pub(in crate::machine) struct Console {
    /// By workgroup, so that the order does not depend on how CPU threads took turns.
    printed: BTreeMap<u64, Printed>,
    bytes: usize,
    assertions: BTreeMap<u64, Assertion>,
}

impl Console {
    pub(super) fn print(&mut self, workgroup: u64, is_error: bool, text: &[u8]) {
        if self.bytes < MOST_BYTES {
            self.bytes += text.len();
            let Printed { stdout, stderr, .. } = self.printed.entry(workgroup).or_default();
            (if is_error { stderr } else { stdout }).extend(text);
        }
    }

    pub(super) fn note_failure(&mut self, workgroup: u64, assertion: Assertion) {
        self.assertions.entry(workgroup).or_insert(assertion);
    }

    /// A failed assertion ends in a trap. This names the assertion in the trap's finding.
    pub(in crate::machine) fn explain(&self, mut finding: Finding) -> Finding {
        let failed = self.assertions.values().next().filter(|_| finding.cause == Cause::Fault);
        if let Some(Assertion { condition, file, line }) = failed {
            finding.message =
                format!("the assertion `{condition}` at {file}:{line} fails: {}", finding.message);
        }
        finding
    }

    pub(in crate::machine) fn append_to(self, all: &mut Printed) {
        all.has_failed_assertion |= !self.assertions.is_empty();
        for Printed { stdout, stderr, .. } in self.printed.into_values() {
            for (all, more) in [(&mut all.stdout, stdout), (&mut all.stderr, stderr)] {
                all.extend(more.iter().take(MOST_BYTES.saturating_sub(all.len())));
            }
        }
    }
}
