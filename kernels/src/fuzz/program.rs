//! A module that has been repaired, with its output.

use super::generate::draft;
use super::repair::repair;
use super::syntax::{Callee, GRID, Module, Statement, Storage};
use super::{Dice, shrink, source};

/// The barriers that the repair may add. Only a draft whose new barriers are faults themselves
/// needs more.
const SPARE_BARRIERS: usize = 24;

/// Some kernels that are free of races, and what each must put out.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub(super) module: Module,
    pub(super) outputs: Vec<Vec<u32>>,
}

/// How to launch one kernel of a program, and what it must then put out.
///
/// The kernel's arguments are `n`, a buffer in which each element is its index, that buffer again,
/// a null pointer, and the output. Both buffers have a `u32` for each thread of the launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch<'a> {
    /// The kernel's symbol.
    pub kernel: String,
    /// The number of workgroups.
    pub grid: u32,
    /// The width and height of a workgroup.
    pub block: [u32; 2],
    /// The bytes of dynamic LDS.
    pub dynamic_lds: u32,
    /// The first argument.
    pub n: u32,
    /// The right contents of the last argument.
    pub output: &'a [u32],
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

    /// Whether it calls through a pointer or a class.
    pub fn calls_indirectly(&self) -> bool {
        let statements = self.module.statements();
        statements.iter().any(|it| matches!(it, Statement::Call(Callee::Indirect(..), ..)))
    }

    /// Whether a kernel changes a pointer in the struct that it takes by value.
    pub fn overwrites_a_kernel_argument(&self) -> bool {
        self.module.functions.iter().any(|it| it.is_kernel() && it.is_by_value)
    }

    /// One launch for each kernel.
    pub fn launches(&self) -> impl Iterator<Item = Launch<'_>> {
        let module = &self.module;
        let has_dynamic_lds = module.variables.iter().any(|it| it.storage == Storage::Dynamic);
        module.kernels().zip(&self.outputs).map(move |((id, n), output)| Launch {
            kernel: format!("k{id}"),
            grid: GRID,
            block: module.block,
            dynamic_lds: if has_dynamic_lds { 4 * module.threads() } else { 0 },
            n,
            output,
        })
    }

    /// A program that `still_fails`, and that no longer does after any one simplification.
    pub fn shrink(self, still_fails: impl FnMut(&Self) -> bool) -> Self {
        shrink::shrink(self, still_fails)
    }
}
