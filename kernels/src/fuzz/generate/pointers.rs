//! Idioms that pass, select, store and compare pointers of mixed address spaces.

use super::calls::P;
use super::drafter::{Block, Drafter};
use super::phases::when;
use crate::fuzz::syntax::{
    Callee, ClangOption, Condition, Disguise, Element, Index, Place, Pointer, Register, Shape,
    Statement, Storage, Value, Variable, VariableId,
};

const Q: Pointer = Pointer::Register(Register::Q);

/// A pointer to an element of the thread's own, with what sets that element and what reads it.
struct Pointee {
    pointer: Pointer,
    set: Block,
    read: Block,
}

/// A load and then a store through `pointer`.
fn update(pointer: &Pointer) -> Block {
    let place = Place::Pointee(pointer.clone(), Index::ZERO);
    vec![Statement::Load(place.clone()), Statement::Store(place)]
}

/// Points `p` at the stack. In a kernel whose `p` is a field of its argument, this makes it wrong
/// to mark that field as global.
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
        use Disguise::{
            Assembly, AssumedAligned, Biased, CopiedByBytes, Integer, Masked, Referenced, Returned,
            Tagged,
        };
        if !self.dice.chance(self.style.disguises) {
            return pointer;
        }
        let can_wrap = self.module.options.contains(&ClangOption::WrappingPointers);
        let disguise = match can_wrap && self.dice.chance(60) {
            true => Biased,
            false => self.dice.among([
                Returned,
                Referenced,
                Integer,
                Tagged,
                Masked,
                CopiedByBytes,
                AssumedAligned,
                Assembly,
            ]),
        };
        Pointer::Disguised(disguise, Box::new(pointer))
    }

    fn variable_pointee(&mut self, id: VariableId) -> Pointee {
        let (set, read) = (self.fill(id), self.read(id));
        Pointee { pointer: Pointer::Address(id, self.permutation()), set, read }
    }

    /// An array of `unsigned` in LDS.
    pub(super) fn lds_array(&mut self) -> VariableId {
        let id = self.new_variable(Element::U32);
        match self.module.variables[id].shape {
            Shape::Scalar => self.add_variable(Variable::PLAIN),
            _ => id,
        }
    }

    fn lds_pointee(&mut self) -> Pointee {
        let id = self.lds_array();
        self.variable_pointee(id)
    }

    fn any_pointee(&mut self) -> Pointee {
        let in_kernel = self.call_stack.len() == 1;
        let pointer = match self.dice.below(8) {
            0 | 1 if in_kernel => Pointer::Private,
            2 if in_kernel => Pointer::Buffer,
            3 if in_kernel => Pointer::BufferAsInteger,
            0 | 2 => P,
            4 => {
                let id =
                    self.add_variable(Variable { storage: Storage::Global, ..Variable::PLAIN });
                return self.variable_pointee(id);
            }
            _ => return self.lds_pointee(),
        };
        let read = vec![Statement::Load(Place::Pointee(pointer.clone(), Index::ZERO))];
        Pointee { pointer, set: Vec::new(), read }
    }

    /// Surrounds what `write` does with two pointers by setting and reading what they point to.
    fn with_pointees(&mut self, write: impl FnOnce(&mut Self, [Pointer; 2]) -> Block) -> Block {
        let mut pointees = [self.lds_pointee(), self.any_pointee()];
        self.dice.shuffle(&mut pointees);
        let [a, b] = pointees;
        let pointers = [a.pointer, b.pointer].map(|pointer| self.disguised(pointer));
        [a.set, b.set, write(self, pointers), a.read, b.read].concat()
    }

    /// A function whose callers may disagree about the address space of its argument.
    pub(super) fn mixed_arguments(&mut self) -> Block {
        self.with_pointees(|drafter, [a, b]| {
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
        self.with_pointees(|drafter, [a, b]| {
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

    /// An address is stored, another idiom runs, and then the variable is used only through that
    /// address.
    pub(super) fn stored_address(&mut self) -> Block {
        let Pointee { pointer, set, .. } =
            if self.dice.chance(70) { self.lds_pointee() } else { self.any_pointee() };
        let (store, stored) = if self.dice.chance(25) {
            (vec![Statement::SetPointer(Register::Q, pointer)], Q)
        } else {
            let storage = self.dice.among([Storage::File, Storage::File, Storage::Global]);
            let pointers = self.add_variable(Variable {
                storage,
                element: Element::Pointer,
                ..Variable::PLAIN
            });
            let store = vec![Statement::StorePointer(pointers, self.permutation(), pointer)];
            (store, Pointer::Loaded(pointers, self.permutation()))
        };
        let (separator, between) = (self.separator(), self.idiom());
        let used =
            if stored == Q { update(&Q) } else { self.perhaps_outlined(|_| update(&stored)) };
        [set, store, separator, between, used].concat()
    }

    /// Two variables whose lives do not meet, but whose addresses must differ.
    pub(super) fn compared_addresses(&mut self) -> Block {
        let [a, b] = [(); 2].map(|()| self.lds_pointee());
        let chosen = Pointer::Select(self.condition(), Box::new([a.pointer.clone(), b.pointer]));
        let differ = Condition::Differ(Box::new([self.disguised(chosen), a.pointer]));
        [a.set, a.read, self.separator(), b.set, b.read, when(differ, update(&P))].concat()
    }

    /// One variable's life ends, and another's begins, inside a function with `__restrict__`.
    pub(super) fn restrict_copy(&mut self) -> Block {
        let [from, to] = [(); 2].map(|()| self.lds_pointee());
        [from.set, vec![Statement::RestrictCopy(from.pointer, to.pointer)], to.read].concat()
    }
}
