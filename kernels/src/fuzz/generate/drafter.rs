//! A draft's kernels, variables and conditions, and the choice of what comes next.

use super::pointers::overwritten_field;
use crate::fuzz::Dice;
use crate::fuzz::syntax::{
    ClangOption, Condition, Element, Function, FunctionId, Index, Module, Role, Shape, Statement,
    Storage, Value, Variable, VariableId,
};

/// With one sparse variable, this many of the largest kind still fit 48 KiB.
const MOST_VARIABLES: usize = 9;

/// How often, in percent, a program is compiled with each option.
const OPTIONS: [(ClangOption, usize); 3] = [
    (ClangOption::DebugInfo, 15),
    (ClangOption::WrappingPointers, 30),
    (ClangOption::NoOptimizer, 15),
];

pub(super) type Block = Vec<Statement>;

/// Writes a module from idioms: short, typical uses of memory, calls or pointers.
pub(super) struct Drafter<'a> {
    pub dice: &'a mut Dice,
    pub module: Module,
    /// The functions being written, from the kernel down.
    pub call_stack: Vec<FunctionId>,
    /// Whether the statement being written is in a loop of its function.
    pub in_loop: bool,
    /// How many more idioms the kernel may have.
    pub budget: usize,
    pub style: Style,
}

/// How often, in percent, a program does each thing. Programs differ widely, because one escaped
/// address or one indirect call in every program would keep the passes on their cautious paths.
pub(super) struct Style {
    pub calls: usize,
    pub indirect_calls: usize,
    pub pointers: usize,
    pub barriers: usize,
    pub divergence: usize,
    pub dynamic: usize,
    pub sparse: usize,
    pub by_value: usize,
    pub disguises: usize,
    pub hints: usize,
    pub stack_arrays: usize,
}

pub(in crate::fuzz) fn draft(dice: &mut Dice) -> Module {
    let style = Style {
        calls: dice.among([10, 30, 50]),
        indirect_calls: dice.among([0, 0, 20, 50]),
        pointers: dice.among([0, 0, 10, 45]),
        barriers: dice.among([45, 70, 90]),
        divergence: dice.among([10, 30, 60]),
        dynamic: dice.among([0, 0, 0, 30]),
        sparse: dice.among([0, 0, 0, 0, 0, 50]),
        by_value: dice.among([0, 0, 30]),
        disguises: dice.among([10, 20, 60]),
        hints: dice.among([0, 0, 0, 35]),
        stack_arrays: dice.among([0, 0, 0, 30]),
    };
    let block = dice.among([[8, 1], [33, 1], [67, 1], [72, 1], [10, 7]]);
    let options = OPTIONS.into_iter().filter(|&(_, percent)| dice.chance(percent));
    let options = options.map(|(option, _)| option).collect();
    let module = Module { block, variables: Vec::new(), functions: Vec::new(), options };
    let mut drafter =
        Drafter { dice, module, call_stack: Vec::new(), in_loop: false, budget: 0, style };
    let kernels = drafter.dice.among([1, 1, 2, 2, 2, 3]);
    for kernel in 0..kernels {
        let n = drafter.dice.among([0, 1, 2, 2, 3]);
        let is_by_value = drafter.dice.chance(drafter.style.by_value);
        drafter.budget = if kernel == 0 { 2 + drafter.dice.below(5 - kernels) } else { 1 };
        drafter.function(Role::Kernel(n), is_by_value, |drafter| {
            // A kernel without LDS leaves the back end all of it for stack arrays.
            if kernel > 0 && drafter.dice.chance(2 * drafter.style.stack_arrays) {
                return drafter.stack_array();
            }
            let mut body = Vec::new();
            if kernel > 0 {
                // Some start as a copy of the first kernel, so that its functions serve two layouts.
                if n % 2 == 1 {
                    body.clone_from(&drafter.module.functions[0].body);
                }
                body.extend(drafter.call_again());
            }
            while drafter.budget > 0 {
                body.extend(drafter.idiom());
            }
            if is_by_value {
                body.extend(overwritten_field());
            }
            body
        });
    }
    drafter.module
}

impl Drafter<'_> {
    /// A new function, whose body is what `write` gives.
    pub(super) fn function(
        &mut self,
        role: Role,
        is_by_value: bool,
        write: impl FnOnce(&mut Self) -> Block,
    ) -> FunctionId {
        let (id, in_loop) = (self.module.functions.len(), std::mem::take(&mut self.in_loop));
        self.module.functions.push(Function { role, is_by_value, body: Vec::new() });
        self.call_stack.push(id);
        self.module.functions[id].body = write(self);
        self.call_stack.pop();
        self.in_loop = in_loop;
        id
    }

    /// A random idiom, and then perhaps a barrier.
    pub(super) fn idiom(&mut self) -> Block {
        let Some(left) = self.budget.checked_sub(1) else { return self.phase() };
        self.budget = left;
        let write: fn(&mut Self) -> Block = if self.dice.chance(self.style.pointers) {
            self.dice.among([
                Self::mixed_arguments,
                Self::mixed_arguments,
                Self::swapped_pointers,
                Self::stored_address,
                Self::compared_addresses,
                Self::restrict_copy,
            ])
        } else if self.dice.chance(self.style.indirect_calls) {
            Self::indirect_call
        } else if self.dice.chance(self.style.hints) {
            self.dice.among([Self::hinted_phases, Self::hinted_overwrite])
        } else if self.dice.chance(self.style.stack_arrays) {
            Self::stack_array
        } else {
            self.dice.among([
                Self::phase,
                Self::phase,
                Self::phase,
                Self::phase_around_another,
                Self::branch,
                Self::branch,
                Self::repetition,
                Self::state_across_rounds,
                Self::state_across_calls,
                Self::late_load,
                Self::recursion,
                Self::call_again,
            ])
        };
        [self.perhaps_outlined(write), self.separator()].concat()
    }

    /// Mostly a new variable of numbers, since each new one is another chance to share.
    pub(super) fn variable(&mut self) -> VariableId {
        use Element::{F32, F64, U8, U16, U32, U64, Vector};
        if self.dice.chance(15)
            && let Some(old) = self.old_variable(|old| old.element != Element::Pointer)
        {
            return old;
        }
        let element = self.dice.among([U8, U8, U16, U32, U32, U32, U32, U64, F32, F64, Vector]);
        self.new_variable(element)
    }

    /// One of the variables so far that `suits`.
    pub(super) fn old_variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<VariableId> {
        let variables = self.module.variables.iter().enumerate();
        self.dice.pick(variables.filter(|(_, old)| suits(old)).map(|(id, _)| id))
    }

    /// A variable of that element, which is a new one while there is room.
    pub(super) fn new_variable(&mut self, element: Element) -> VariableId {
        if self.module.variables.len() >= MOST_VARIABLES
            && let Some(old) = self.old_variable(|old| old.element == element)
        {
            return old;
        }
        let (spare, row) = (self.dice.among([0, 0, 1, 3]), self.dice.among([3, 8]));
        let flat = Shape::Flat(spare);
        let mut variable = Variable {
            storage: self.dice.among([Storage::Function, Storage::Function, Storage::File]),
            element,
            shape: self.dice.among([flat, flat, flat, flat, Shape::Rows(row), Shape::Records]),
            alignment: self.dice.chance(25).then(|| self.dice.among([16, 16, 32, 64, 256])),
        };
        let has_sparse = self.module.variables.iter().any(|old| old.shape == Shape::Sparse);
        match element {
            Element::U32 if self.dice.chance(self.style.dynamic) => {
                variable = Variable {
                    storage: Storage::Dynamic,
                    alignment: variable.alignment,
                    ..Variable::PLAIN
                };
            }
            Element::U32 if !has_sparse && self.dice.chance(self.style.sparse) => {
                variable.shape = Shape::Sparse;
            }
            Element::Vector if variable.shape == Shape::Records => variable.shape = flat,
            _ if self.dice.chance(10) => variable.shape = Shape::Scalar,
            _ => {}
        }
        self.add_variable(variable)
    }

    pub(super) fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.module.variables.push(variable);
        self.module.variables.len() - 1
    }

    /// An index that gives each thread an element of its own.
    pub(super) fn permutation(&mut self) -> Index {
        let by = self.dice.among([1, 5, 32]);
        self.dice.among([Index::OWN, Index::OWN, Index::Reversed, Index::Rotated(by)])
    }

    pub(super) fn value(&mut self) -> Value {
        if self.dice.chance(self.style.divergence) {
            self.dice.among([Value::Thread, Value::Wave, Value::Data, Value::ThreadSetting])
        } else if self.in_loop && self.dice.chance(70) {
            self.dice.among([Value::Round, Value::RoundPlusN])
        } else {
            self.dice.among([Value::N, Value::N, Value::Block, Value::Block, Value::BlockSetting])
        }
    }

    pub(super) fn condition(&mut self) -> Condition {
        let (value, bound) = (self.value(), self.dice.among([0, 1]));
        self.dice.among([
            Condition::Odd(value),
            Condition::Odd(value),
            Condition::Above(value, bound),
            Condition::Equals(value, bound),
        ])
    }
}
