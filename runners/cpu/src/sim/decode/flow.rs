//! Code that comes with labels and registers, as PTX does, and not with blocks and values.
//!
//! It is emitted in the order of its text. Closing its region puts the blocks in the order in which
//! lanes reconverge, makes undefined the registers that can be read before they are written, and
//! removes those that only ever hold one value.

use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::{Draft, Emitter, Scalar};
use super::layout::{Item, order};
use super::shape::{Decoded, Unsupported};
use crate::sim::formula::Spread;
use crate::sim::program::{Action, Row};

/// A row that is only ever assigned to.
pub(crate) struct Register {
    pub row: Row,
    pub width: u32,
    /// What messages call it.
    pub name: String,
    /// Whether code after the region may name it.
    pub outlives: bool,
}

/// What had been emitted when a region was opened.
pub(crate) struct Region {
    drafts: Vec<Draft>,
    labels: Vec<u32>,
    block: u32,
}

#[derive(Default)]
struct Block {
    labels: Vec<u32>,
    drafts: Vec<Draft>,
}

impl Action {
    fn ends_block(&self) -> bool {
        use Action::*;
        matches!(self, Jump(_) | Branch { .. } | Switch { .. } | Return | Exit | Stop(_))
    }
}

impl Emitter {
    /// Emits `body` for the lanes in which `condition` is `wanted`.
    pub(crate) fn when<T>(
        &mut self,
        (condition, wanted): (Scalar, bool),
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let after = self.skip_unless(condition, wanted);
        let result = body(self);
        self.bind(after);
        result
    }

    /// Gives the label at which the other lanes go on.
    pub(crate) fn skip_unless(&mut self, condition: Scalar, wanted: bool) -> u32 {
        let after = self.new_label();
        self.jump_if(condition, !wanted, after);
        after
    }

    pub(crate) fn jump_if(&mut self, condition: Scalar, wanted: bool, target: u32) {
        let next = self.new_label();
        let (taken, otherwise) = if wanted { (target, next) } else { (next, target) };
        self.effect(Action::Branch { taken, otherwise }, &[condition]);
        self.bind(next);
    }

    /// Until it is closed, operations may fall through to labels and jump anywhere within it.
    pub(crate) fn open_region(&mut self) -> Region {
        let (drafts, labels) = (std::mem::take(&mut self.drafts), self.take_labels());
        Region { drafts, labels, block: self.block }
    }

    /// Code that reaches the region's end goes on with what is emitted next. On failure, nothing
    /// of the region is left.
    pub(crate) fn close_region(&mut self, region: Region, registers: &[Register]) -> Decoded<()> {
        for register in registers.iter().filter(|register| register.outlives) {
            self.snapshot(Scalar::row(register.row, register.width));
        }
        let mut blocks = self.cut_into_blocks();
        self.drafts = region.drafts;
        self.block = region.block;
        region.labels.into_iter().for_each(|label| self.bind(label));

        let graph = control_flow(&mut blocks)?;
        let last = Item::Block(blocks.len() as u32 - 1);
        let mut items = order(&graph)?;
        items.retain(|&item| item != last);
        items.push(last);

        let undefined = read_first(&blocks, &graph, registers);
        for register in registers.iter().filter(|register| undefined.contains(&register.row)) {
            let Register { row, width, .. } = *register;
            self.emit_into(row, Action::Undefine { width, is_variable: true }, &[]);
            self.name_slot(&register.name);
        }
        let first = self.drafts.len();
        self.lay_out(blocks, &items);
        let body = self.drafts.split_off(first);
        let following = self.take_labels();
        self.merge_copies(body, registers, &undefined);
        following.into_iter().for_each(|label| self.bind(label));
        Ok(())
    }

    /// Each block but the last ends by going elsewhere. Lanes merge only at a jump, so even falling
    /// through takes one.
    fn cut_into_blocks(&mut self) -> Vec<Block> {
        let mut blocks = vec![Block::default()];
        let (drafts, trailing) = (std::mem::take(&mut self.drafts), self.take_labels());
        let labelled = drafts.into_iter().map(|mut it| (std::mem::take(&mut it.labels), Some(it)));
        for (labels, draft) in labelled.chain([(trailing, None)]) {
            let current = blocks.len() - 1;
            let last = blocks[current].drafts.last();
            let has_ended = last.is_some_and(|last| last.op.action.ends_block());
            if let Some(&label) = labels.first().filter(|_| !has_ended) {
                let (place, block) =
                    last.map_or((self.place, self.block), |it| (it.place, it.block));
                blocks[current].drafts.push(Draft::jump(label, place, block));
            }
            if has_ended || !labels.is_empty() {
                blocks.push(Block { labels, drafts: Vec::from_iter(draft) });
            } else {
                blocks[current].drafts.extend(draft);
            }
        }
        blocks
    }

    /// Emits the blocks in that order. Every jump back goes through its loop's latch.
    fn lay_out(&mut self, mut blocks: Vec<Block>, items: &[Item]) {
        let (mut latch_of, mut latches) = (FxHashMap::default(), FxHashMap::default());
        for &item in items {
            let Item::Block(number) = item else {
                let (latch, jump) = latches.remove(&item).expect("a header precedes its latch");
                self.bind(latch);
                self.push(jump);
                continue;
            };
            let Block { labels, drafts } = std::mem::take(&mut blocks[number as usize]);
            if let (Some(&header), Some(first)) = (labels.first(), drafts.first()) {
                let latch = self.new_label();
                latch_of.extend(labels.iter().map(|&label| (label, latch)));
                let jump = Draft::jump(header, first.place, first.block);
                latches.insert(Item::Latch(number), (latch, jump));
            }
            labels.into_iter().for_each(|label| self.bind(label));
            for mut draft in drafts {
                for target in draft.op.action.targets_mut() {
                    *target = *latch_of.get(target).unwrap_or(target);
                }
                self.push(draft);
            }
        }
    }

    /// Emits `body`. Where a register is assigned once, before every read, and its source never
    /// changes, the reads go to the source.
    fn merge_copies(
        &mut self,
        body: Vec<Draft>,
        registers: &[Register],
        undefined: &FxHashSet<Row>,
    ) {
        let mut writes = FxHashMap::<Row, u32>::default();
        body.iter().for_each(|draft| *writes.entry(draft.op.out).or_default() += 1);
        let is_steady = |row: Row| {
            row.is_constant()
                || row.is_in_frame()
                    && !undefined.contains(&row)
                    && writes.get(&row).is_none_or(|&count| count == 1)
        };
        let own = registers.iter().filter(|it| !it.outlives && is_steady(it.row));
        let mut sources: FxHashMap<_, _> = own.map(|it| (it.row, it.row)).collect();
        for mut draft in body {
            let op = &mut draft.op;
            op.inputs = op.inputs.map(|row| *sources.get(&row).unwrap_or(&row));
            let is_copy = matches!(op.action, Action::Compute(it) if it.spread == Spread::Copy);
            match sources.get_mut(&op.out).filter(|_| is_copy && is_steady(op.inputs[0])) {
                Some(source) => {
                    *source = op.inputs[0];
                    draft.labels.into_iter().for_each(|label| self.bind(label));
                }
                None => self.push(draft),
            }
        }
    }
}

fn control_flow(blocks: &mut [Block]) -> Decoded<DiGraphMap<u32, ()>> {
    let numbers: FxHashMap<_, _> = (0..)
        .zip(&*blocks)
        .flat_map(|(number, block)| block.labels.iter().map(move |&label| (label, number)))
        .collect();
    let mut graph = DiGraphMap::new();
    for (from, block) in (0..).zip(blocks) {
        graph.add_node(from);
        for target in block.drafts.last_mut().into_iter().flat_map(|it| it.op.action.targets_mut())
        {
            let elsewhere = || Unsupported("a branch to other inline assembly".to_owned());
            graph.add_edge(from, *numbers.get(target).ok_or_else(elsewhere)?, ());
        }
    }
    Ok(graph)
}

/// The registers that some path from the entry reads before it writes them.
fn read_first(
    blocks: &[Block],
    graph: &DiGraphMap<u32, ()>,
    registers: &[Register],
) -> FxHashSet<Row> {
    // For each, the blocks that read what it held before them, and those that write it.
    let mut uses: FxHashMap<Row, (Vec<u32>, Vec<u32>)> =
        registers.iter().map(|register| (register.row, Default::default())).collect();
    for (number, block) in (0..).zip(blocks) {
        for Draft { op, .. } in &block.drafts {
            for input in &op.inputs {
                if let Some((reading, writing)) = uses.get_mut(input)
                    && writing.last() != Some(&number)
                {
                    reading.push(number);
                }
            }
            uses.get_mut(&op.out).into_iter().for_each(|(_, writing)| writing.push(number));
        }
    }
    let mut stopped_for = vec![None; blocks.len()];
    let reaches_entry = |(row, (mut pending, writing)): (Row, (Vec<u32>, Vec<u32>))| {
        writing.iter().for_each(|&block| stopped_for[block as usize] = Some(row));
        while let Some(block) = pending.pop() {
            if block == 0 {
                return Some(row);
            }
            let earlier = graph.neighbors_directed(block, petgraph::Incoming);
            pending
                .extend(earlier.filter(|&it| stopped_for[it as usize].replace(row) != Some(row)));
        }
        None
    };
    uses.into_iter().filter_map(reaches_entry).collect()
}
