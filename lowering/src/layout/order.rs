//! The order in which things, laid side by side, need the least padding.
//!
//! Of all the ways to lay out one subset, only that which ends first matters to the items after it.
//! So the search is over subsets, and not over orders.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Extent;

/// Up to this many items, the search follows every subset, so no vendor's layout can beat it.
const MOST_EXACT: usize = 13;
/// The most subsets of one size that so many items have.
const MOST_SUBSETS: usize = 1716;
const MOST_ITEMS: usize = u64::BITS as usize;

/// A subset of the items, laid out.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Start {
    padding: u64,
    /// A bit for each item that is placed, the most aligned lowest. So of two starts with equal
    /// padding, the one that has placed the more aligned items sorts first.
    placed: u64,
    end: u64,
    /// The position, in the round before, of the start that it grew from.
    parent: usize,
    last: usize,
}

/// Positions in `items`. `None` if there are too many to search.
pub(super) fn tightest_order(items: &[Extent]) -> Option<Vec<usize>> {
    if items.len() > MOST_ITEMS {
        return None;
    }
    let ranked = (0..items.len()).sorted_by_key(|&at| Reverse(items[at].alignment)).collect_vec();
    let grow = |(parent, start): (usize, Start)| {
        let unplaced =
            ranked.iter().enumerate().filter(move |(bit, _)| start.placed >> bit & 1 == 0);
        unplaced.map(move |(bit, &last)| {
            let offset = start.end.next_multiple_of(items[last].alignment);
            let (padding, end) = (start.padding + offset - start.end, offset + items[last].size);
            Start { padding, placed: start.placed | 1 << bit, end, parent, last }
        })
    };
    // With more items, fewer starts are kept in each round, so that the work stays bounded.
    let width = MOST_SUBSETS * MOST_EXACT.pow(2) / items.len().max(MOST_EXACT).pow(2);
    let mut rounds = vec![vec![Start::default()]];
    for _ in items {
        let grown = rounds.last()?.iter().copied().enumerate().flat_map(grow).sorted_unstable();
        rounds.push(grown.unique_by(|start| start.placed).take(width).collect());
    }
    let backwards = rounds[1..].iter().rev().scan(0, |at, round| {
        let start = round[*at];
        *at = start.parent;
        Some(start.last)
    });
    Some(backwards.collect_vec().into_iter().rev().collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn no_order_ends_sooner(shapes in prop::collection::vec((1..600u64, 0..9u32), 0..8)) {
            let items = shapes.iter().map(|&(size, power)| Extent { size, alignment: 1 << power }).collect_vec();
            let end = |order: Vec<usize>| order.iter().fold(0u64, |end, &at| end.next_multiple_of(items[at].alignment) + items[at].size);
            let order = tightest_order(&items).unwrap();
            prop_assert!(order.iter().copied().sorted().eq(0..items.len()));
            prop_assert_eq!(Some(end(order)), (0..items.len()).permutations(items.len()).map(end).min());
        }
    }
}
