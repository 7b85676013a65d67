//! Idioms that give variables lifetimes: ones that can share bytes, and ones that just cannot.

use super::drafter::{Block, Drafter};
use crate::fuzz::syntax::{
    Callee, Condition, Element, Index, Place, Shape, StackArray, Statement, Value, Variable,
    VariableId,
};

pub(super) fn when(condition: Condition, then: Block) -> Block {
    vec![Statement::If(condition, then, Vec::new())]
}

impl Drafter<'_> {
    /// What stands between two phases: a barrier, something that only looks like one, or nothing.
    pub(super) fn separator(&mut self) -> Block {
        if self.dice.chance(self.style.barriers) {
            return match self.dice.chance(self.style.calls / 5) {
                true => self.outlined(|_| vec![Statement::Barrier]),
                false => vec![Statement::Barrier],
            };
        }
        match self.dice.below(10) {
            0 => vec![Statement::WaveBarrier],
            1 => vec![Statement::Fence],
            2 => when(self.condition(), vec![Statement::Barrier]),
            3 => vec![Statement::Loop(Value::Block, vec![Statement::Barrier])],
            4 => self.outlined(|drafter| {
                [when(drafter.condition(), vec![Statement::Return]), vec![Statement::Barrier]]
                    .concat()
            }),
            5 => vec![Statement::Assembly],
            _ => Vec::new(),
        }
    }

    /// Writes every element.
    pub(super) fn fill(&mut self, variable: VariableId) -> Block {
        let index = self.permutation();
        let store = self.access(variable, index, Statement::Store);
        self.by_one_thread_if_scalar(variable, store)
    }

    pub(super) fn by_one_thread_if_scalar(&mut self, variable: VariableId, store: Block) -> Block {
        match self.module.variables[variable].shape {
            Shape::Scalar => when(Condition::Equals(Value::Thread, self.dice.among([0, 7])), store),
            _ => store,
        }
    }

    pub(super) fn read(&mut self, variable: VariableId) -> Block {
        let fixed = Index::Fixed(self.dice.among([0, 7]));
        let index = if self.dice.chance(12) { fixed } else { self.permutation() };
        self.access(variable, index, Statement::Load)
    }

    /// A variable is written, and then read.
    pub(super) fn phase(&mut self) -> Block {
        let id = self.variable();
        let (Variable { element, alignment, .. }, mut block) =
            (self.module.variables[id], self.fill(id));
        if element == Element::U32 && self.dice.chance(15) {
            let index = self.dice.among([Index::ZERO, Index::Reversed]);
            block.extend(self.access(id, index, Statement::AtomicAdd));
        }
        if alignment.is_some() && self.dice.chance(30) {
            block.push(Statement::CheckAlignment(id));
        }
        [block, self.read(id)].concat()
    }

    /// A phase in which every thread keeps to its own element, so that it needs no barrier.
    fn unshared_phase(&mut self) -> Block {
        let (id, index) = (self.variable(), self.permutation());
        let store = self.access(id, index, Statement::Store);
        // A fence keeps the optimiser from forwarding the value and dropping the variable.
        [store, vec![Statement::Fence, Statement::Load(Place::Element(id, index))]].concat()
    }

    /// One variable is written, another idiom runs, and only then is the variable read.
    pub(super) fn phase_around_another(&mut self) -> Block {
        let id = self.variable();
        let mut fill = self.perhaps_outlined(|it| it.fill(id));
        if let [Statement::Call(callee, ..)] = &mut fill[..]
            && let Callee::Direct(function) = *callee
        {
            *callee = Callee::ResultUnused(function);
        }
        let (separator, inner) = (self.separator(), self.idiom());
        [fill, separator, inner, self.perhaps_outlined(|it| it.read(id))].concat()
    }

    /// A load of a variable from an earlier phase, which keeps it in use until now.
    pub(super) fn late_load(&mut self) -> Block {
        let Some(id) = self.old_variable(|old| old.element != Element::Pointer) else {
            return self.phase();
        };
        let read = self.read(id);
        if self.dice.chance(40) { when(self.condition(), read) } else { read }
    }

    /// Two arms, which may share only if the whole workgroup takes the same one, every time.
    pub(super) fn branch(&mut self) -> Block {
        let (mut block, mut condition) = (Vec::new(), self.condition());
        if self.dice.chance(25) {
            // Only constants and loop counters flow into `n`, yet threads may disagree about it.
            let set = |value| vec![Statement::SetN(value)];
            block.push(match self.dice.chance(50) {
                true => Statement::If(condition, set(Value::Constant(1)), set(Value::Constant(2))),
                false => Statement::Loop(Value::Data, set(Value::Round)),
            });
            condition = Condition::Odd(Value::N);
        }
        let is_divergent = !block.is_empty()
            || matches!(
                condition,
                Condition::Odd(value) | Condition::Above(value, _) | Condition::Equals(value, _)
                    if value.is_divergent()
            );
        let [then, otherwise] = [(); 2].map(|()| match is_divergent || self.dice.chance(25) {
            true => self.perhaps_outlined(Self::unshared_phase),
            false => self.idiom(),
        });
        block.push(Statement::If(condition, then, otherwise));
        block
    }

    pub(super) fn looped(&mut self, write: impl FnOnce(&mut Self) -> Block) -> Block {
        let rounds = match self.dice.chance(self.style.divergence / 3) {
            true => Value::Data,
            false => self.dice.among([Value::Constant(2), Value::Constant(3), Value::N, Value::N]),
        };
        let outer = std::mem::replace(&mut self.in_loop, true);
        let mut body = write(self);
        if self.dice.chance(15) {
            let at = self.dice.below(body.len() + 1);
            body.splice(at..at, when(self.condition(), vec![Statement::Break]));
        }
        self.in_loop = outer;
        vec![Statement::Loop(rounds, body)]
    }

    /// A loop, whose back edge joins the last phase to the first.
    pub(super) fn repetition(&mut self) -> Block {
        self.looped(|drafter| match drafter.dice.chance(40) {
            true => [drafter.branch(), drafter.separator()].concat(),
            false => [drafter.idiom(), drafter.phase(), drafter.separator()].concat(),
        })
    }

    /// Reads what an earlier round or call wrote, beside a phase of another variable. `turn` is
    /// the number of this round or call.
    fn use_earlier_state(&mut self, turn: Value) -> Block {
        let id = self.variable();
        let (fill, read) = (self.fill(id), self.read(id));
        let state = match self.dice.chance(50) {
            true => [when(Condition::Above(turn, 0), read), fill],
            false => [when(Condition::Equals(turn, 0), fill), read],
        };
        let mut parts =
            [state.concat(), if self.dice.chance(70) { self.phase() } else { Vec::new() }];
        self.dice.shuffle(&mut parts);
        parts.into_iter().flat_map(|part| [part, self.separator()].concat()).collect()
    }

    pub(super) fn stack_array(&mut self) -> Block {
        let array =
            StackArray { len: self.dice.among([2, 3, 5]), has_records: self.dice.chance(70) };
        vec![Statement::UseStackArray(array)]
    }

    pub(super) fn state_across_rounds(&mut self) -> Block {
        self.looped(|drafter| drafter.use_earlier_state(Value::Round))
    }

    pub(super) fn state_across_calls(&mut self) -> Block {
        let function = self.device_function(None, |drafter| drafter.use_earlier_state(Value::N));
        let [first, second] = [0, 1].map(|turn| self.call(function, Value::Constant(turn)));
        let between = if self.dice.chance(60) { self.idiom() } else { Vec::new() };
        [first, between, second].concat()
    }
}
