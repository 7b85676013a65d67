//! Joins decoded functions into one program.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::rows;
use super::shape::{Decoded, Unsupported};
use crate::sim::program::{Pc, Program, SourceBlock};

/// The most operations in a program.
const MAX_OPS: usize = 1 << 22;
/// What a call takes on any GPU, for its return address.
pub(crate) const CALL_STACK_BYTES: u64 = 8;
/// The most bytes of kernel arguments.
const MAX_ARGUMENT_BYTES: u64 = 1 << 20;

impl Program {
    /// Lays a parameter out as both vendors do: in order, at its alignment. Gives its offset.
    pub(crate) fn add_parameter(&mut self, size: u64, alignment: u64) -> Decoded<u64> {
        let start = self.argument_bytes.next_multiple_of(alignment);
        if start.saturating_add(size) > MAX_ARGUMENT_BYTES {
            return Err(Unsupported(format!("more than {MAX_ARGUMENT_BYTES} bytes of arguments")));
        }
        self.argument_bytes = start + size;
        self.parameters.push(start as usize..self.argument_bytes as usize);
        Ok(start)
    }

    /// Moves the emitter's function to the end. Gives its entry, and the rows in its frame.
    /// Unoptimised code has `post_dominators`, by block.
    pub(crate) fn append(
        &mut self,
        emit: &mut Emitter,
        post_dominators: Option<Vec<Option<u32>>>,
    ) -> Decoded<(Pc, u32)> {
        let mut drafts = std::mem::take(&mut emit.drafts);
        let rows = rows::allocate(&mut drafts, std::mem::take(&mut emit.rows));
        if self.ops.len() + drafts.len() > MAX_OPS {
            return Err(Unsupported(format!("a kernel of more than {MAX_OPS} operations")));
        }
        let first = self.ops.len() as Pc;
        let labels: FxHashMap<_, _> = (first..)
            .zip(&drafts)
            .flat_map(|(pc, draft)| draft.labels.iter().map(move |&label| (label, pc)))
            .collect();
        if let Some(post_dominators) = post_dominators {
            let mut start = first;
            for block in drafts.chunk_by(|a, b| a.block == b.block) {
                let rejoin = post_dominators
                    .get(block[0].block as usize)
                    .and_then(|&found| labels.get(&found?).copied());
                let end = start + block.len() as Pc;
                self.source_blocks.push(SourceBlock { start, end, rejoin });
                start = end;
            }
        }
        for (pc, mut draft) in (first..).zip(drafts) {
            draft.op.action.targets_mut().into_iter().for_each(|target| *target = labels[target]);
            self.ops.push(draft.op);
            self.place_of.push(draft.place);
            self.slot_names.extend(draft.slot_name.map(|name| (pc, name)));
        }
        Ok((first, rows))
    }

    /// Takes over what all the appended functions share.
    pub(crate) fn finish(self, emit: Emitter) -> Self {
        let constants = [0].into_iter().chain(by_index(emit.constants));
        Self {
            constants: constants.collect(),
            places: by_index(emit.places).collect(),
            // A `memcpy` of any length works in the first three.
            passing_rows: emit.passing_rows.max(3),
            ..self
        }
    }
}

fn by_index<T>(interned: FxHashMap<T, u32>) -> impl Iterator<Item = T> {
    interned.into_iter().sorted_by_key(|(_, index)| *index).map(|(item, _)| item)
}
