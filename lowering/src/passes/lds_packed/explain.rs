//! A layout's reasons, in words.

use itertools::Itertools;

use crate::analysis::{Conflicts, Context, VariableId};

/// A kernel with more variables is explained only for its first ones.
const MOST_EXPLAINED: usize = 24;

/// A variable, and its bytes in a frame.
pub(super) type Span = (VariableId, std::ops::Range<u64>);

/// What shares with what, and what keeps the others apart.
pub(super) fn explain(
    context: &Context<'_>,
    conflicts: &Conflicts<'_>,
    spans: &[Span],
) -> Vec<String> {
    let name = |id: VariableId| format!("`{}`", context.uses.variables[id].name);
    if let Some(why) = conflicts.irregular.filter(|_| spans.len() > 1) {
        return vec![format!("nothing shares bytes, because {why}")];
    }
    let spans = &spans[..spans.len().min(MOST_EXPLAINED)];
    let mut notes = Vec::new();
    for (position, (id, span)) in spans.iter().enumerate().filter(|_| spans.len() > 1) {
        if let Some(how) = conflicts.escape(*id) {
            notes.push(format!("{} is in use throughout, because its address is {how}", name(*id)));
            continue;
        }
        let later =
            spans[position + 1..].iter().filter(|(other, _)| conflicts.escape(*other).is_none());
        let relations = later.filter_map(|(other, theirs)| match conflicts.between(*id, *other) {
            None if theirs.start >= span.end || span.start >= theirs.end => None,
            why => Some((why, name(*other))),
        });
        for (why, others) in &relations.sorted_by_key(|(why, _)| *why).chunk_by(|(why, _)| *why) {
            let others = others.map(|(_, other)| other).join(", ");
            notes.push(match why {
                None => format!("{} shares bytes with {others}", name(*id)),
                Some(why) => format!("{} is apart from {others}: {why}", name(*id)),
            });
        }
    }
    notes
}
