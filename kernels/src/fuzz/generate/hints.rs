//! Idioms with assumptions that are true of the source, and that merging variables can make false.

use super::drafter::{Block, Drafter};
use crate::fuzz::syntax::{Condition, Index, Place, Pointer, Statement, VariableId};

impl Drafter<'_> {
    /// Two new arrays, and something that the compiler may assume of them.
    fn hinted_arrays(&mut self) -> ([VariableId; 2], Block) {
        let arrays = [(); 2].map(|()| self.lds_array());
        let [a, b] = arrays.map(|id| Pointer::Address(id, Index::ZERO));
        let differ = |pair| Statement::Assume(Condition::Differ(Box::new(pair)));
        let hint = match self.dice.below(4) {
            0 => differ([a, b]),
            1 => differ([a, Pointer::Null]),
            _ => Statement::AssumeSeparate(arrays),
        };
        (arrays, vec![hint])
    }

    /// Two phases that could share their bytes.
    pub(super) fn hinted_phases(&mut self) -> Block {
        let ([a, b], hint) = self.hinted_arrays();
        [hint, self.fill(a), self.read(a), self.separator(), self.fill(b), self.read(b)].concat()
    }

    /// An element is written twice and read. A compiler that takes the array to be separate from
    /// itself reads the first value.
    pub(super) fn hinted_overwrite(&mut self) -> Block {
        let ([a, b], hint) = self.hinted_arrays();
        let [own, same] = [Index::OWN, Index::OwnInDisguise].map(|at| Place::Element(a, at));
        let overwrite =
            vec![Statement::Store(own.clone()), Statement::Store(same), Statement::Load(own)];
        [hint, self.fill(b), overwrite, self.read(b)].concat()
    }
}
