//! Makes a function's operations few and its frame small, so that a wave stays in the cache.

use super::emitter::Draft;
use crate::sim::formula::Spread;
use crate::sim::program::{Action, Row};

/// What the function does with one row.
#[derive(Clone, Copy, Default)]
struct Usage {
    reads: u32,
    writes: u32,
    first: Option<usize>,
    last: usize,
    /// Whether a value in it can outlive a basic block.
    outlives_block: bool,
}

impl Usage {
    fn is_temporary(&self) -> bool {
        !self.outlives_block && self.writes == 1
    }
}

fn survey(drafts: &[Draft], rows: u32) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); rows as usize];
    for (at, draft) in drafts.iter().enumerate() {
        let mentions =
            draft.op.inputs.iter().map(|&row| (row, false)).chain([(draft.op.out, true)]);
        for (row, is_write) in mentions.filter(|(row, _)| row.is_in_frame()) {
            let usage = &mut usages[row.index()];
            usage.outlives_block |=
                usage.first.map_or(!is_write, |first| drafts[first].block != draft.block);
            usage.first.get_or_insert(at);
            usage.last = at;
            *if is_write { &mut usage.writes } else { &mut usage.reads } += 1;
        }
    }
    usages
}

fn is_copy(draft: &Draft) -> bool {
    matches!(draft.op.action, Action::Compute(computation) if computation.spread == Spread::Copy)
}

/// Removes needless operations and renumbers the frame's rows. Gives how many are left.
pub(super) fn allocate(drafts: &mut Vec<Draft>, rows: u32) -> u32 {
    forward_copies(drafts, rows);
    remove_unused(drafts, rows);
    write_in_place(drafts, rows);
    share_rows(drafts, rows)
}

/// Lets the users of a copy read the original, where nothing overwrites that meanwhile.
fn forward_copies(drafts: &mut [Draft], rows: u32) {
    const FURTHEST: usize = 64;
    let usages = survey(drafts, rows);
    for at in 0..drafts.len() {
        let (copy, original) = (drafts[at].op.out, drafts[at].op.inputs[0]);
        if !is_copy(&drafts[at]) || !copy.is_in_frame() || !original.is_in_frame() {
            continue;
        }
        let usage = usages[copy.index()];
        let users = &mut drafts[at + 1..=usage.last.max(at)];
        if usage.is_temporary()
            && users.len() <= FURTHEST
            && users.iter().all(|user| user.op.out != original)
        {
            users
                .iter_mut()
                .flat_map(|user| &mut user.op.inputs)
                .filter(|input| **input == copy)
                .for_each(|input| *input = original);
        }
    }
}

fn remove_unused(drafts: &mut Vec<Draft>, rows: u32) {
    let mut usages = survey(drafts, rows);
    let mut removed = vec![false; drafts.len()];
    for (draft, removed) in drafts.iter().zip(&mut removed).rev() {
        let is_pure = draft.op.action.is_pure();
        *removed = is_pure && draft.op.out.is_in_frame() && usages[draft.op.out.index()].reads == 0;
        for input in draft.op.inputs.iter().filter(|input| *removed && input.is_in_frame()) {
            usages[input.index()].reads -= 1;
        }
    }
    remove(drafts, &removed);
}

/// Lets a computation write where the next operation would copy its result.
fn write_in_place(drafts: &mut Vec<Draft>, rows: u32) {
    let usages = survey(drafts, rows);
    let mut removed = vec![false; drafts.len()];
    for at in 1..drafts.len() {
        let (producer, copy) = (&drafts[at - 1].op, &drafts[at]);
        let (result, destination) = (producer.out, copy.op.out);
        let feeds_copy = is_copy(copy)
            && copy.labels.is_empty()
            && copy.op.inputs[0] == result
            && result.is_in_frame();
        if feeds_copy
            && !removed[at - 1]
            && producer.action.is_pure()
            && !matches!(producer.action, Action::Undefine { .. })
            && usages[result.index()].is_temporary()
            && usages[result.index()].reads == 1
            && !producer.inputs.contains(&destination)
        {
            drafts[at - 1].op.out = destination;
            removed[at] = true;
        }
    }
    remove(drafts, &removed);
}

/// The labels of a removed operation pass to the next.
fn remove(drafts: &mut Vec<Draft>, removed: &[bool]) {
    let (mut removed, mut orphans) = (removed.iter(), Vec::new());
    drafts.retain_mut(|draft| {
        let keep = removed.next() != Some(&true);
        if keep {
            draft.labels.append(&mut orphans)
        } else {
            orphans.append(&mut draft.labels)
        }
        keep
    });
}

/// Lets temporaries take turns in rows: in scratch rows, if no other lanes can run meanwhile.
fn share_rows(drafts: &mut [Draft], rows: u32) -> u32 {
    let usages = survey(drafts, rows);
    // For each operation, the last one that is sure to follow it with the same lanes.
    let mut stretch_ends = vec![0; drafts.len()];
    for (at, draft) in drafts.iter().enumerate().rev() {
        let continues = drafts.get(at + 1).is_some_and(|next| {
            let action = &next.op.action;
            next.labels.is_empty()
                && (action.goes_straight_on() || matches!(action, Action::Branch { .. }))
        });
        let continues = continues && draft.op.action.goes_straight_on();
        stretch_ends[at] = if continues { stretch_ends[at + 1] } else { at };
    }
    let mut assigned: Vec<Option<Row>> = vec![None; rows as usize];
    let mut free_scratch: Vec<_> = (1..Row::SCRATCH_ROWS).rev().map(Row::scratch).collect();
    let (mut free, mut count) = (Vec::new(), 0);
    for (at, draft) in drafts.iter_mut().enumerate() {
        let (mut released, is_straight) = (Vec::new(), draft.op.action.goes_straight_on());
        for row in
            draft.op.inputs.iter_mut().chain([&mut draft.op.out]).filter(|row| row.is_in_frame())
        {
            let usage = usages[row.index()];
            *row = *assigned[row.index()].get_or_insert_with(|| {
                let is_brief = is_straight && usage.last <= stretch_ends[at];
                let reuse =
                    || is_brief.then(|| free_scratch.pop()).flatten().or_else(|| free.pop());
                usage.is_temporary().then(reuse).flatten().unwrap_or_else(|| {
                    count += 1;
                    Row::in_frame(count - 1)
                })
            });
            if usage.is_temporary() && usage.last == at && !released.contains(row) {
                released.push(*row);
            }
        }
        for row in released {
            if row.is_scratch() { &mut free_scratch } else { &mut free }.push(row);
        }
    }
    count
}
