//! Idioms that shape the call graph.

use super::drafter::{Block, Drafter};
use super::phases::when;
use crate::fuzz::syntax::{
    Callee, Condition, CopyUnit, Dispatch, FirstCall, FunctionId, Hierarchy, Inheritance, Linkage,
    Pointer, Register, Role, Statement, TableAccess, TableStorage, Value,
};

/// Past this many, code stays where it is. Each function costs milliseconds in every build.
const MOST_FUNCTIONS: usize = 5;

pub(super) const P: Pointer = Pointer::Register(Register::P);

impl Drafter<'_> {
    /// A new function, with the signature of `like` if that is given.
    pub(super) fn device_function(
        &mut self,
        like: Option<FunctionId>,
        write: impl FnOnce(&mut Self) -> Block,
    ) -> FunctionId {
        use Linkage::{External, Inline, Static};
        let role = Role::Device {
            linkage: self.dice.among([Static, Static, Static, Static, External, Inline]),
            may_inline: self.dice.chance(15),
        };
        let is_by_value = match like {
            Some(other) => self.module.functions[other].is_by_value,
            None => self.dice.chance(self.style.by_value),
        };
        self.function(role, is_by_value, write)
    }

    pub(super) fn call(&self, function: FunctionId, n: Value) -> Block {
        vec![Statement::Call(Callee::Direct(function), n, P)]
    }

    /// A call of a new function, whose body is what `write` gives.
    pub(super) fn outlined(&mut self, write: impl FnOnce(&mut Self) -> Block) -> Block {
        let function = self.device_function(None, write);
        let n = self.argument();
        self.call(function, n)
    }

    pub(super) fn has_room_for_function(&self) -> bool {
        self.module.functions.len() < MOST_FUNCTIONS
    }

    pub(super) fn perhaps_outlined(&mut self, write: impl FnOnce(&mut Self) -> Block) -> Block {
        match self.has_room_for_function() && self.dice.chance(self.style.calls) {
            true => self.outlined(write),
            false => write(self),
        }
    }

    /// What a call passes as `n`: mostly the caller's own. Any other value makes the callee's
    /// branches uniform for some of its callers only.
    fn argument(&mut self) -> Value {
        match self.dice.chance(35).then(|| self.value()) {
            Some(Value::Thread) => Value::Data,
            other => other.unwrap_or(Value::N),
        }
    }

    /// A device function that is written to its end, so that calling it makes no recursion.
    fn finished_function(&mut self) -> Option<FunctionId> {
        let functions = self.module.functions.iter().enumerate();
        let finished =
            functions.filter(|(id, it)| !it.is_kernel() && !self.call_stack.contains(id));
        self.dice.pick(finished.map(|(id, _)| id))
    }

    /// A second caller for some function, which makes diamonds and joins kernels.
    pub(super) fn call_again(&mut self) -> Block {
        let Some(function) = self.finished_function() else { return self.outlined(Self::phase) };
        let n = self.argument();
        self.call(function, n)
    }

    /// A function that calls itself or one of its callers, often while a variable is in use.
    pub(super) fn recursion(&mut self) -> Block {
        let function = self.device_function(None, |drafter| {
            let callee = drafter.dice.pick(drafter.call_stack.iter().skip(1).copied());
            let descend = callee.map(|callee| drafter.call(callee, Value::NMinusOne));
            let descend = when(Condition::Above(Value::N, 0), descend.unwrap_or_default());
            let id = drafter.variable();
            let mut block = vec![drafter.fill(id), drafter.read(id), drafter.separator()];
            block.insert(drafter.dice.among([0, 1, 3]), descend);
            if drafter.dice.chance(40) {
                block.push(drafter.phase());
            }
            block.concat()
        });
        let n = self.dice.among([Value::N, Value::Constant(2)]);
        self.call(function, n)
    }

    pub(super) fn indirect_call(&mut self) -> Block {
        let old = self.dice.chance(40).then(|| self.finished_function()).flatten();
        let first = old.unwrap_or_else(|| self.device_function(None, Self::phase));
        let mut choices = [first, self.device_function(Some(first), Self::idiom)];
        self.dice.shuffle(&mut choices);
        let dispatch = self.dispatch();
        let condition =
            if self.dice.chance(50) { Condition::Odd(Value::Block) } else { self.condition() };
        vec![Statement::Call(Callee::Indirect(dispatch, condition, choices), self.argument(), P)]
    }

    fn dispatch(&mut self) -> Dispatch {
        use Dispatch::{Blended, MemberPointer, ObjectOrPointer, Punned};
        match self.dice.below(10) {
            0..=4 => self.table(),
            5..=7 => Dispatch::Virtual(self.hierarchy()),
            _ => {
                self.dice.among([ObjectOrPointer, ObjectOrPointer, Punned, Blended, MemberPointer])
            }
        }
    }

    fn table(&mut self) -> Dispatch {
        use CopyUnit::{Bytes, Memcpy, Vector, Words};
        use TableAccess::{Copied, Indexed, Masked};
        use TableStorage::{Constant, Mutable, Stack};
        let copied = Copied(self.dice.among([Bytes, Words, Vector, Memcpy]));
        Dispatch::Table(
            self.dice.among([Constant, Constant, Mutable, Stack]),
            self.dice.among([Indexed, Indexed, Masked, copied, copied]),
        )
    }

    fn hierarchy(&mut self) -> Hierarchy {
        use FirstCall::{InConstructor, InDestructor, OnBaseObject};
        use Inheritance::{Diamond, Multiple, Single, VirtualBase};
        Hierarchy {
            inheritance: self.dice.among([Single, Multiple, VirtualBase, Diamond]),
            first_call: self.dice.among([OnBaseObject, InConstructor, InDestructor]),
            is_local: self.dice.chance(70),
        }
    }
}
