//! A module that has been repaired, with its output.

use super::generate::draft;
use super::repair::repair;
use super::syntax::Module;
use super::{Dice, shrink, source, suite};

/// The barriers that the repair may add. Only a draft whose new barriers are faults themselves
/// needs more.
const SPARE_BARRIERS: usize = 24;

/// Some kernels that are free of races, and what each must put out.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub(super) module: Module,
    pub(super) outputs: Vec<Vec<u32>>,
}

impl Program {
    /// A random program.
    pub fn generate(dice: &mut Dice) -> Self {
        loop {
            if let Some(program) = Self::repaired(draft(dice), SPARE_BARRIERS) {
                return program;
            }
        }
    }

    /// What is left of `module` without its faults, unless that has no kernel.
    pub(super) fn repaired(mut module: Module, spare_barriers: usize) -> Option<Self> {
        let outputs = repair(&mut module, spare_barriers);
        (!outputs.is_empty()).then_some(Self { module, outputs })
    }

    /// The program as HIP, which is also CUDA.
    pub fn source(&self) -> String {
        source::render(&self.module)
    }

    /// The arguments that clang is to compile it with. It is right without them too.
    pub fn clang_flags(&self) -> Vec<String> {
        source::clang_flags(&self.module)
    }

    /// Whether one of its functions can call itself, directly or not.
    pub fn is_recursive(&self) -> bool {
        self.module.is_recursive()
    }

    /// The `tests` of a suite file: one for each kernel, and named after it.
    ///
    /// `file` is the source's name. `extra` gives further keys for the test of that name.
    pub fn tests(&self, file: &str, extra: impl Fn(&str) -> Option<String>) -> String {
        suite::tests(self, file, extra)
    }

    /// A program that `still_fails`, and that no longer does after any one simplification.
    pub fn shrink(self, still_fails: impl FnMut(&Self) -> bool) -> Self {
        shrink::shrink(self, still_fails)
    }
}
