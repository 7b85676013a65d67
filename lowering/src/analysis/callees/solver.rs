//! Spreads addresses from cell to cell until nothing changes.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::targets::{Cell, Target, WORD, constant_targets, table_entries, table_entry};
use crate::ir::Instruction;

/// The size of a full set.
const MOST_TARGETS: usize = 96;
/// A pointer that has had so many offsets into one object, as in a loop, can have any.
const MOST_OFFSETS: usize = 8;
/// A longer access counts as one of the whole object.
const MOST_WORDS: u64 = 32;

/// The memory that a load or a store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub bytes: Option<u64>,
    /// Whether it starts and ends where words do.
    pub is_whole: bool,
}

/// What follows for each address in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Rule<'m> {
    /// The other cell holds it too.
    Copy(Cell<'m>),
    /// The other cell holds it, moved by so many bytes.
    Move(Cell<'m>, Option<i64>),
    /// The other cell holds what is at the address.
    Load(Cell<'m>, Span),
    /// The memory at the address holds what the other cell does.
    Store(Cell<'m>, Span),
}

#[derive(Default)]
struct State<'m> {
    targets: Vec<Target<'m>>,
    rules: Vec<Rule<'m>>,
}

#[derive(Default)]
pub(super) struct Solver<'m> {
    cells: FxHashMap<Cell<'m>, State<'m>>,
    rules: FxHashSet<(Cell<'m>, Rule<'m>)>,
    lost: FxHashSet<Instruction<'m>>,
    pending: VecDeque<(Target<'m>, Rule<'m>)>,
}

impl<'m> Solver<'m> {
    pub(super) fn add_rule(&mut self, cell: Cell<'m>, rule: Rule<'m>) {
        if self.rules.insert((cell, rule)) {
            let targets = self.targets(cell).to_vec();
            self.pending.extend(targets.into_iter().map(|target| (target, rule)));
            self.state(cell).rules.push(rule);
        }
    }

    pub(super) fn add_copy(&mut self, from: Cell<'m>, to: Cell<'m>) {
        if from != to {
            self.add_rule(from, Rule::Copy(to));
        }
    }

    pub(super) fn add_target(&mut self, cell: Cell<'m>, target: Target<'m>) {
        self.pending.push_back((target, Rule::Copy(cell)));
    }

    pub(super) fn solve(&mut self) {
        while let Some((target, rule)) = self.pending.pop_front() {
            match (target, rule) {
                (_, Rule::Copy(cell)) => self.insert(cell, target),
                (Target::AnyEntry(table), _) => {
                    let is_short = table.size() <= MOST_WORDS * WORD;
                    let entries =
                        if is_short { table_entries(table) } else { vec![Target::Unknown] };
                    self.pending.extend(entries.into_iter().map(|entry| (entry, rule)));
                }
                (_, Rule::Move(cell, step)) => self.insert(cell, target.moved(step)),
                (_, Rule::Load(cell, span)) => self.load(target, span, cell),
                (_, Rule::Store(cell, span)) => self.store(cell, target, span),
            }
        }
    }

    pub(super) fn targets(&mut self, cell: Cell<'m>) -> &[Target<'m>] {
        &self.state(cell).targets
    }

    fn state(&mut self, cell: Cell<'m>) -> &mut State<'m> {
        self.cells.entry(cell).or_insert_with(|| {
            let targets = match cell {
                Cell::Outside => vec![Target::Unknown],
                Cell::Value(value) if value.is_constant() => constant_targets(value),
                _ => Vec::new(),
            };
            State { targets, rules: Vec::new() }
        })
    }

    fn insert(&mut self, cell: Cell<'m>, target: Target<'m>) {
        if cell == Cell::Outside {
            return self.lose(target);
        }
        let held = self.targets(cell);
        let anywhere = target.moved(None);
        let has_offset = matches!(target, Target::Stack(..) | Target::Table(..));
        if held.contains(&target) || (has_offset && held.contains(&anywhere)) {
            return;
        }
        if held.len() >= MOST_TARGETS && target != Target::Unknown {
            self.lose(target);
            return self.insert(cell, Target::Unknown);
        }
        let offsets = held.iter().filter(|other| other.moved(None) == anywhere).count();
        let target = if has_offset && offsets >= MOST_OFFSETS { anywhere } else { target };
        let state = self.state(cell);
        state.targets.push(target);
        let rules = state.rules.clone();
        self.pending.extend(rules.into_iter().map(|rule| (target, rule)));
    }

    /// Code that is not followed has this address, and can do anything with it.
    fn lose(&mut self, target: Target<'m>) {
        if let Target::Stack(object, _) = target
            && self.lost.insert(object)
        {
            self.add_copy(Cell::Outside, Cell::AnyWord(object));
            self.add_copy(Cell::AllWords(object), Cell::Outside);
        }
    }

    fn load(&mut self, address: Target<'m>, span: Span, result: Cell<'m>) {
        match address {
            Target::Stack(object, offset) => {
                let words = match words(offset, span) {
                    Some(words) => words.map(|word| Cell::Word(object, word)).collect(),
                    None => vec![Cell::AllWords(object)],
                };
                // The pieces of an address are not followed.
                let reader = if span.is_whole { result } else { Cell::Outside };
                for word in words.into_iter().chain([Cell::AnyWord(object)]) {
                    self.add_copy(word, reader);
                }
                self.add_copy(reader, result);
            }
            Target::Table(table, offset) if span.is_whole => {
                let entries = match words(offset, span).filter(|words| words.end == words.start + 1)
                {
                    Some(word) => table_entry(table, word.start * WORD),
                    None => vec![Target::AnyEntry(table)],
                };
                entries.into_iter().for_each(|entry| self.add_target(result, entry));
            }
            _ => self.add_copy(Cell::Outside, result),
        }
    }

    fn store(&mut self, value: Cell<'m>, address: Target<'m>, span: Span) {
        let Target::Stack(object, offset) = address else {
            return self.add_copy(value, Cell::Outside);
        };
        let words = match words(offset, span) {
            Some(words) => words.map(|word| Cell::Word(object, word)).collect(),
            None => vec![Cell::AnyWord(object)],
        };
        let written = if span.is_whole { value } else { Cell::Outside };
        self.add_copy(value, written);
        for word in words.into_iter().chain([Cell::AllWords(object)]) {
            self.add_copy(written, word);
        }
    }
}

/// The positions of the words that an access touches, if they are known and few.
fn words(offset: Option<i64>, span: Span) -> Option<std::ops::Range<u64>> {
    let start = u64::try_from(offset?).ok()?;
    let end = start.checked_add(span.bytes?)?;
    Some(start / WORD..end.div_ceil(WORD)).filter(|words| words.end - words.start <= MOST_WORDS)
}
