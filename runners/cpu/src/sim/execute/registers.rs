//! A wave's rows, and which of their lanes are tainted.

use crate::check::Taint;
use crate::lanes::{MAX_LANES, first_lane, lanes};
use crate::sim::formula::{Computation, Lanes};
use crate::sim::program::Row;
use crate::sim::spread;

/// Every [`Row`] given to these methods has been resolved.
pub(super) struct Registers<'p> {
    constants: &'p [Lanes],
    rows: Vec<Lanes>,
    /// For each row, the lanes that have an entry in `taints`.
    tainted: Vec<u64>,
    taints: Vec<Option<Box<[Taint; MAX_LANES]>>>,
    /// While this is false, clean code looks at nothing else.
    has_taint: bool,
}

impl<'p> Registers<'p> {
    pub(super) fn new(constants: &'p [Lanes]) -> Self {
        Self {
            constants,
            rows: Vec::new(),
            tainted: Vec::new(),
            taints: Vec::new(),
            has_taint: false,
        }
    }

    pub(super) fn reserve(&mut self, rows: usize) {
        if self.rows.len() < rows {
            self.rows.resize(rows, [0; MAX_LANES]);
            self.tainted.resize(rows, 0);
            self.taints.resize(rows, None);
        }
    }

    pub(super) fn clear_taints(&mut self) {
        if std::mem::take(&mut self.has_taint) {
            self.tainted.fill(0);
        }
    }

    #[inline]
    pub(super) fn get(&self, row: Row) -> &Lanes {
        if row.is_constant() { &self.constants[row.index()] } else { &self.rows[row.index()] }
    }

    /// A row whose `mask` lanes are about to be overwritten with clean values.
    #[inline]
    pub(super) fn overwrite(&mut self, row: Row, mask: u64) -> &mut Lanes {
        self.tainted[row.index()] &= !mask;
        &mut self.rows[row.index()]
    }

    #[inline]
    pub(super) fn compute(
        &mut self,
        computation: &Computation,
        out: Row,
        inputs: [Row; 4],
        mask: u64,
    ) {
        let (below, rest) = self.rows.split_at_mut(out.index());
        let Some((result, above)) = rest.split_first_mut() else { return };
        let input = |row: Row| match row.index() {
            index if row.is_constant() => &self.constants[index],
            index if index < below.len() => &below[index],
            index => &above[index - below.len() - 1],
        };
        let rows = [input(inputs[0]), input(inputs[1]), input(inputs[2]), input(inputs[3])];
        (computation.formula.rows)(result, &rows, mask, computation.immediate);
        if self.has_taint {
            self.propagate(computation, out, inputs, mask);
        }
    }

    fn propagate(&mut self, computation: &Computation, out: Row, inputs: [Row; 4], mask: u64) {
        self.tainted[out.index()] &= !mask;
        for lane in lanes(inputs.iter().fold(0, |all, &row| all | self.tainted_lanes(row, mask))) {
            let (values, taints) =
                (inputs.map(|row| self.get(row)[lane]), inputs.map(|row| self.taint(row, lane)));
            self.add_taint(out, lane, spread::propagate(computation, values, taints));
        }
    }

    #[inline]
    pub(super) fn tainted_lanes(&self, row: Row, mask: u64) -> u64 {
        if self.has_taint && !row.is_constant() { self.tainted[row.index()] & mask } else { 0 }
    }

    pub(super) fn taint(&self, row: Row, lane: usize) -> Taint {
        let taints =
            (self.tainted_lanes(row, 1 << lane) != 0).then(|| self.taints[row.index()].as_ref());
        taints.flatten().map_or_else(Taint::default, |taints| taints[lane])
    }

    /// The lowest tainted lane of `mask`.
    #[inline]
    pub(super) fn first_taint(&self, row: Row, mask: u64) -> Option<(usize, Taint)> {
        let lane =
            Some(self.tainted_lanes(row, mask)).filter(|&tainted| tainted != 0).map(first_lane)?;
        Some((lane, self.taint(row, lane)))
    }

    pub(super) fn add_taint(&mut self, row: Row, lane: usize, taint: Taint) {
        if taint.bits != 0 {
            let all = self.taint(row, lane).union(taint);
            self.taints[row.index()]
                .get_or_insert_with(|| Box::new([Taint::default(); MAX_LANES]))[lane] = all;
            self.tainted[row.index()] |= 1 << lane;
            self.has_taint = true;
        }
    }
}
