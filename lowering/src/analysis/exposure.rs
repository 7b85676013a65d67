//! Who can call a function, judged by how its name is used.

use rustc_hash::FxHashSet;

use crate::ir::{Call, Function, Value, ValueKind};

/// The arrays that keep symbols alive without using them.
pub(crate) const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];

/// How a function is used.
#[derive(Debug, Default)]
pub(crate) struct Exposure<'m> {
    /// The calls that name it and can be rebuilt with other arguments.
    pub calls: Vec<Call<'m>>,
    /// A pointer to it exists in the program.
    pub address_taken: bool,
    /// Code outside the module can name it.
    pub exported: bool,
    /// Something else depends on its signature: an alias, a call of another type, `musttail`.
    constrained: bool,
}

impl<'m> Exposure<'m> {
    pub(crate) fn of(function: Function<'m>) -> Self {
        let constrained = function.is_kernel()
            || function.is_variadic()
            || function
                .instructions()
                .filter_map(|at| at.as_call())
                .any(|call| !call.is_rewritable());
        let mut exposure = Self { exported: !function.is_local(), constrained, ..Self::default() };
        let mut seen = FxHashSet::default();
        let mut names = vec![function.value()];
        while let Some(name) = names.pop() {
            for user in name.users() {
                if user.as_instruction().is_some() {
                    exposure.note_use(function, name, user);
                } else if user.kind() == ValueKind::Variable && USED_LISTS.contains(&&*user.name())
                {
                    exposure.exported = true;
                } else if matches!(user.kind(), ValueKind::Variable | ValueKind::Function) {
                    exposure.address_taken = true;
                } else if seen.insert(user) {
                    if let Some(alias) = user.as_symbol() {
                        exposure.constrained = true;
                        exposure.exported |= !alias.is_local();
                    }
                    names.push(user);
                }
            }
        }
        exposure
    }

    /// Whether `calls` are all the calls there can be, so that the signature is free to change.
    pub(crate) fn is_closed(&self) -> bool {
        self.has_only_plain_calls() && !self.exported
    }

    /// Whether `calls` are all the calls in this module.
    pub(crate) fn has_only_plain_calls(&self) -> bool {
        !self.address_taken && !self.constrained
    }

    fn note_use(&mut self, function: Function<'m>, name: Value<'m>, user: Value<'m>) {
        // In `f(p, f)` the call also lets the address out.
        let only_calls = |call: &Call<'m>| {
            call.callee() == name
                && call.target().is_some()
                && call.operands().filter(|&operand| operand == name).count() == 1
        };
        match user.as_call().filter(only_calls) {
            Some(call)
                if name == function.value()
                    && call.is_rewritable()
                    && call.callee_type() == function.value_type() =>
            {
                self.calls.push(call);
            }
            Some(_) => self.constrained = true,
            None => self.address_taken = true,
        }
    }
}
