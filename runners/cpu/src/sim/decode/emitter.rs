//! Appends operations to one function, folding those whose inputs are all constant.

use results::{Cause, Place};
use rustc_hash::FxHashMap;

use crate::arith::int::ones;
use crate::machine::SystemCall;
use crate::sim::formula::{Computation, Spread};
use crate::sim::program::{Action, Op, Row};

/// Where up to 64 bits of a value come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Row(Row),
    Constant(u64),
    Undefined,
}

/// One part of a value. Naming another's row is how a cast or an extraction costs nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub source: Source,
    pub width: u32,
}

impl Scalar {
    pub(crate) fn constant(value: u64, width: u32) -> Self {
        Self { source: Source::Constant(value & ones::<u64>(width)), width }
    }

    pub(crate) fn undefined(width: u32) -> Self {
        Self { source: Source::Undefined, width }
    }

    pub(crate) fn row(row: Row, width: u32) -> Self {
        Self { source: Source::Row(row), width }
    }

    pub(crate) fn known(self) -> Option<u64> {
        match self.source {
            Source::Constant(value) => Some(value),
            _ => None,
        }
    }
}

/// An operation whose rows are not yet allocated and whose targets are labels.
pub(crate) struct Draft {
    pub op: Op,
    pub place: u32,
    /// The label of the basic block that it belongs to.
    pub block: u32,
    /// Labels that lead here.
    pub labels: Vec<u32>,
    pub slot_name: Option<String>,
}

impl Draft {
    pub(super) fn jump(target: u32, place: u32, block: u32) -> Self {
        let op = Op { action: Action::Jump(target), out: Row::ZERO, inputs: [Row::ZERO; 4] };
        Self { op, place, block, labels: Vec::new(), slot_name: None }
    }
}

/// How far an emitter had got.
pub(crate) struct Mark {
    drafts: usize,
    labels: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Emitter {
    pub drafts: Vec<Draft>,
    pub rows: u32,
    /// Given to the operations that follow.
    pub place: u32,
    pub block: u32,
    pending_labels: Vec<u32>,
    own_labels: u32,
    /// The program's constants other than 0, each with its index.
    pub constants: FxHashMap<u64, u32>,
    /// Where its operations came from, each with its index.
    pub places: FxHashMap<Place, u32>,
    /// The most rows that a call passes or gets back.
    pub passing_rows: u32,
}

impl Emitter {
    /// Says where the operations that follow come from.
    pub(crate) fn locate(&mut self, place: Place) {
        let next = self.places.len() as u32;
        self.place = *self.places.entry(place).or_insert(next);
    }

    pub(crate) fn new_row(&mut self) -> Row {
        self.rows += 1;
        Row::in_frame(self.rows - 1)
    }

    pub(crate) fn bind(&mut self, label: u32) {
        self.pending_labels.push(label);
    }

    /// These count down from the top, and those of the IR's blocks count up.
    pub(crate) fn new_label(&mut self) -> u32 {
        self.own_labels += 1;
        u32::MAX - self.own_labels
    }

    /// The labels that have been bound since the last operation.
    pub(super) fn take_labels(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.pending_labels)
    }

    pub(super) fn push(&mut self, mut draft: Draft) {
        draft.labels.append(&mut self.pending_labels);
        self.drafts.push(draft);
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { drafts: self.drafts.len(), labels: self.pending_labels.clone() }
    }

    /// Forgets the operations since then.
    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.drafts.truncate(mark.drafts);
        self.pending_labels = mark.labels;
    }

    /// An operation that writes `out`.
    pub(crate) fn emit_into(&mut self, out: Row, action: Action, inputs: &[Scalar]) {
        let mut rows = [Row::ZERO; 4];
        for (row, &input) in rows.iter_mut().zip(inputs) {
            *row = self.materialise(input);
        }
        let (op, place, block) = (Op { action, out, inputs: rows }, self.place, self.block);
        self.push(Draft { op, place, block, labels: Vec::new(), slot_name: None });
    }

    /// An operation without a result.
    pub(crate) fn effect(&mut self, action: Action, inputs: &[Scalar]) {
        self.emit_into(Row::ZERO, action, inputs);
    }

    /// An operation with a result of `width` bits.
    pub(crate) fn produce(&mut self, action: Action, inputs: &[Scalar], width: u32) -> Scalar {
        let out = self.new_row();
        self.emit_into(out, action, inputs);
        Scalar::row(out, width)
    }

    pub(crate) fn compute(&mut self, computation: Computation, inputs: &[Scalar]) -> Scalar {
        let mut known = [0; 4];
        if known
            .iter_mut()
            .zip(inputs)
            .all(|(value, input)| input.known().map(|known| *value = known).is_some())
        {
            return Scalar::constant(computation.evaluate(known), computation.width);
        }
        self.produce(Action::Compute(computation), inputs, computation.width)
    }

    pub(crate) fn assign(&mut self, out: Row, value: Scalar) {
        match value.source {
            Source::Undefined => self.emit_into(
                out,
                Action::Undefine { width: value.width, is_variable: false },
                &[],
            ),
            Source::Row(row) if row == out => {}
            _ => self.emit_into(out, Action::Compute(Computation::copy(value.width)), &[value]),
        }
    }

    /// The value as it is now, in a row that nothing else writes.
    pub(crate) fn snapshot(&mut self, value: Scalar) -> Scalar {
        self.compute(Computation::copy(value.width), &[value])
    }

    pub(crate) fn freeze(&mut self, value: Scalar) -> Scalar {
        self.compute(Computation::copy(value.width).spreading(Spread::Frozen), &[value])
    }

    /// Calls one of the functions that NVIDIA's driver provides, and gives its result.
    pub(crate) fn system_call(&mut self, call: SystemCall, arguments: &[Scalar]) -> Scalar {
        let zeros = std::iter::repeat(Scalar::constant(0, 64));
        let inputs: Vec<_> = arguments.iter().copied().chain(zeros).take(4).collect();
        self.produce(Action::SystemCall(call), &inputs, 64)
    }

    /// Stops the run; `what` follows the name of a thread.
    pub(crate) fn stop(&mut self, cause: Cause, what: impl Into<String>) {
        self.effect(Action::Stop(Box::new(cause.because(what))), &[]);
    }

    /// Puts arguments or results in the passing rows.
    pub(crate) fn pass(&mut self, parts: &[Scalar]) {
        (0..).zip(parts).for_each(|(at, &part)| self.assign(Row::absolute(at), part));
        self.passing_rows = self.passing_rows.max(parts.len() as u32);
    }

    /// Takes parts of those widths from the passing rows, from row `first` on.
    pub(crate) fn receive(&mut self, first: u32, widths: &[u32]) -> Vec<Scalar> {
        self.passing_rows = self.passing_rows.max(first + widths.len() as u32);
        let copy = |(at, &width)| self.snapshot(Scalar::row(Row::absolute(at), width));
        (first..).zip(widths).map(copy).collect()
    }

    /// Names the stack slot or the variable that the last operation made.
    pub(crate) fn name_slot(&mut self, name: &str) {
        if let Some(draft) = self.drafts.last_mut() {
            draft.slot_name = Some(name.to_owned());
        }
    }

    fn materialise(&mut self, value: Scalar) -> Row {
        match value.source {
            Source::Row(row) => row,
            Source::Constant(0) => Row::ZERO,
            Source::Constant(value) => {
                let next = self.constants.len() as u32 + 1;
                Row::constant(*self.constants.entry(value).or_insert(next))
            }
            Source::Undefined => {
                let row = self.new_row();
                self.assign(row, value);
                row
            }
        }
    }
}
