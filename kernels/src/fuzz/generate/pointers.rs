//! Idioms that pass, select, store and compare pointers of mixed address spaces.

use super::calls::P;
use super::drafter::{Block, Drafter};
use super::phases::when;
use crate::fuzz::syntax::{
    Callee, Condition, Element, Home, Index, Place, Pointer, Register, Shape, Statement, Value,
    Variable, VariableId,
};

const Q: Pointer = Pointer::Register(Register::Q);

/// A pointer to an element of the thread's own, with what sets that element and what reads it.
struct Target {
    pointer: Pointer,
    before: Block,
    after: Block,
}

fn update(pointer: &Pointer) -> Block {
    let place = Place::Pointee(pointer.clone(), Index::ZERO);
    vec![Statement::Load(place.clone()), Statement::Store(place)]
}

/// For a kernel whose `p` is a field of its argument: it then holds no address that a host could give.
pub(super) fn overwritten_field() -> Block {
    [vec![Statement::SetPointer(Register::P, Pointer::Private)], update(&P)].concat()
}

impl Drafter<'_> {
    /// An access of an element: by name, through a pointer, or in a function that is handed one.
    pub(super) fn access(
        &mut self,
        id: VariableId,
        index: Index,
        statement: fn(Place) -> Statement,
    ) -> Block {
        let Variable { element, shape, .. } = self.module.variables[id];
        if element != Element::U32 || !self.dice.chance(self.style.pointers + self.style.calls / 3)
        {
            return vec![statement(Place::Element(id, index))];
        }
        let from_start = matches!(shape, Shape::Flat(_)) && self.dice.chance(50);
        let (start, step) = if from_start { (Index::ZERO, index) } else { (index, Index::ZERO) };
        let pointer = self.disguised(Pointer::Address(id, start));
        if self.has_room_for_function() && self.dice.chance(60) {
            let function = self.device_function(None, |_| vec![statement(Place::Pointee(P, step))]);
            return vec![Statement::Call(Callee::Direct(function), Value::N, pointer)];
        }
        vec![statement(Place::Pointee(pointer, step))]
    }

    fn disguised(&mut self, pointer: Pointer) -> Pointer {
        match self.dice.below(10) {
            0 => Pointer::Returned(Box::new(pointer)),
            1 => Pointer::Recast(Box::new(pointer)),
            _ => pointer,
        }
    }

    fn variable_target(&mut self, id: VariableId) -> Target {
        let (before, after) = (self.fill(id), self.read(id));
        Target { pointer: Pointer::Address(id, self.permutation()), before, after }
    }

    fn lds_target(&mut self) -> Target {
        let mut id = self.new_variable(Element::U32);
        if self.module.variables[id].shape == Shape::Scalar {
            id = self.add_variable(Variable::PLAIN);
        }
        self.variable_target(id)
    }

    fn target(&mut self) -> Target {
        let in_kernel = self.open.len() == 1;
        let pointer = match self.dice.below(8) {
            0 | 1 if in_kernel => Pointer::Private,
            2 if in_kernel => Pointer::Buffer,
            3 if in_kernel => Pointer::BufferAsInteger,
            0 | 2 => P,
            4 => {
                let id = self.add_variable(Variable { home: Home::Global, ..Variable::PLAIN });
                return self.variable_target(id);
            }
            _ => return self.lds_target(),
        };
        let after = vec![Statement::Load(Place::Pointee(pointer.clone(), Index::ZERO))];
        Target { pointer, before: Vec::new(), after }
    }

    /// Surrounds what `write` does with two pointers by setting and reading what they point to.
    fn with_targets(&mut self, write: impl FnOnce(&mut Self, [Pointer; 2]) -> Block) -> Block {
        let mut targets = [self.lds_target(), self.target()];
        self.dice.shuffle(&mut targets);
        let [a, b] = targets;
        let pointers = [a.pointer, b.pointer].map(|pointer| self.disguised(pointer));
        [a.before, b.before, write(self, pointers), a.after, b.after].concat()
    }

    /// A function whose callers may disagree about the address space of its argument.
    pub(super) fn mixed_arguments(&mut self) -> Block {
        self.with_targets(|drafter, [a, b]| {
            let may_be_null = drafter.dice.chance(20);
            let function = drafter.device_function(None, |drafter| {
                let mut body = drafter.perhaps_outlined(|_| update(&P));
                if may_be_null {
                    body = when(Condition::Differ(Box::new([P, Pointer::Null])), body);
                }
                if drafter.dice.chance(25) { [body, drafter.phase()].concat() } else { body }
            });
            let b = if may_be_null { Pointer::Null } else { b };
            let arguments = match drafter.dice.chance(35) {
                true => vec![Pointer::Select(drafter.condition(), Box::new([a, b]))],
                false => vec![a, b],
            };
            let call = |pointer| Statement::Call(Callee::Direct(function), Value::N, pointer);
            arguments.into_iter().map(call).collect()
        })
    }

    /// A pointer that changes from round to round, as in double buffering.
    pub(super) fn swapped_pointers(&mut self) -> Block {
        self.with_targets(|drafter, [a, b]| {
            let register = drafter.dice.among([Register::P, Register::Q]);
            let start = vec![Statement::SetPointer(register, a.clone())];
            let rounds = drafter.looped(|drafter| {
                let next = Pointer::Select(drafter.condition(), Box::new([b, a]));
                let set = vec![Statement::SetPointer(register, next)];
                [update(&Pointer::Register(register)), set].concat()
            });
            [start, rounds].concat()
        })
    }

    /// An address that waits in memory while another phase runs. Nothing names its variable again.
    pub(super) fn kept_address(&mut self) -> Block {
        let Target { pointer, before, .. } =
            if self.dice.chance(70) { self.lds_target() } else { self.target() };
        let (keep, kept) = if self.dice.chance(25) {
            (vec![Statement::SetPointer(Register::Q, pointer)], Q)
        } else {
            let home = self.dice.among([Home::File, Home::File, Home::Global]);
            let holder =
                self.add_variable(Variable { home, element: Element::Pointer, ..Variable::PLAIN });
            let keep = vec![Statement::Keep(holder, self.permutation(), pointer)];
            (keep, Pointer::Kept(holder, self.permutation()))
        };
        let (gap, between) = (self.gap(), self.idiom());
        let used = if kept == Q { update(&Q) } else { self.perhaps_outlined(|_| update(&kept)) };
        [before, keep, gap, between, used].concat()
    }

    /// Two variables whose lives do not meet, but whose addresses must differ.
    pub(super) fn compared_addresses(&mut self) -> Block {
        let [a, b] = [(); 2].map(|()| self.lds_target());
        let chosen = Pointer::Select(self.condition(), Box::new([a.pointer.clone(), b.pointer]));
        let differ = Condition::Differ(Box::new([self.disguised(chosen), a.pointer]));
        [a.before, a.after, self.gap(), b.before, b.after, when(differ, update(&P))].concat()
    }

    /// One variable's life ends, and another's begins, inside a function with `__restrict__`.
    pub(super) fn relay(&mut self) -> Block {
        let [from, to] = [(); 2].map(|()| self.lds_target());
        [from.before, vec![Statement::Relay(from.pointer, to.pointer)], to.after].concat()
    }
}
