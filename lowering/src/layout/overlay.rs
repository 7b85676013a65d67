//! Laying things out so that those which do not conflict may share bytes.

use std::cmp::Reverse;

use itertools::Itertools;

use super::order::tightest_order;
use super::{Extent, Packing, pack};

/// The smallest of a few greedy layouts, and never larger than that of [`pack`].
pub(crate) fn overlay(items: &[Extent], conflict: impl Fn(usize, usize) -> bool) -> Packing {
    let side_by_side = pack(items);
    let has_padding = side_by_side.extent.size > items.iter().map(|item| item.size).sum();
    if !has_padding && (0..items.len()).tuple_combinations().all(|(a, b)| conflict(a, b)) {
        return side_by_side;
    }
    let largest_first = (0..items.len()).sorted_by_key(|&at| Reverse(items[at].size)).collect_vec();
    let most_aligned_first =
        (0..items.len()).sorted_by_key(|&at| side_by_side.offsets[at]).collect_vec();
    let as_declared = (0..items.len()).collect_vec();
    let tightest = has_padding.then(|| tightest_order(items)).flatten();
    let orders = [largest_first, most_aligned_first, as_declared].into_iter().chain(tightest);
    orders.map(|order| first_fit(items, &order, &conflict)).fold(side_by_side, |best, other| {
        if other.extent.size < best.extent.size { other } else { best }
    })
}

/// Puts each item at the lowest offset at which it is clear of those that it conflicts with.
fn first_fit(
    items: &[Extent],
    order: &[usize],
    conflict: impl Fn(usize, usize) -> bool,
) -> Packing {
    let mut packing = Packing { offsets: vec![0; items.len()], extent: Extent::EMPTY };
    let mut by_offset: Vec<usize> = Vec::new();
    for &at in order {
        let (Extent { size, alignment }, mut start) = (items[at], 0);
        for &other in by_offset.iter().filter(|&&other| conflict(at, other)) {
            if start + size <= packing.offsets[other] {
                break;
            }
            start =
                start.max((packing.offsets[other] + items[other].size).next_multiple_of(alignment));
        }
        by_offset.insert(by_offset.partition_point(|&other| packing.offsets[other] <= start), at);
        packing.put(at, start, items[at]);
    }
    packing
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_later_phase_takes_the_place_of_two_earlier_tiles() {
        let items = [1024, 1024, 2048].map(|size| Extent { size, alignment: 16 });
        assert_eq!(overlay(&items, |a, b| a + b == 1).extent.size, 2048);
    }

    #[test]
    fn the_most_aligned_item_goes_last_if_that_saves_padding() {
        let items =
            [(67, 32), (70, 16), (560, 16)].map(|(size, alignment)| Extent { size, alignment });
        assert_eq!(overlay(&items, |_, _| true).extent.size, 707);
    }

    #[test]
    fn loosely_aligned_items_come_between_those_that_would_leave_a_gap() {
        let items = [(144, 2), (72, 1), (288, 4), (144, 256), (576, 8), (288, 64), (576, 8)]
            .map(|(size, alignment)| Extent { size, alignment });
        assert_eq!(overlay(&items, |_, _| true).extent.size, 2088);
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn conflicting_items_never_overlap(shapes in prop::collection::vec((1..200u64, 0..6u32, any::<u16>()), 0..12)) {
            let items = shapes.iter().map(|&(size, power, _)| Extent { size, alignment: 1 << power }).collect_vec();
            let conflict = |a: usize, b: usize| shapes[a.min(b)].2 >> a.max(b) & 1 == 1;
            let Packing { offsets, extent } = overlay(&items, conflict);
            let ends = offsets.iter().zip(&items).map(|(offset, item)| offset + item.size).collect_vec();
            for (a, b) in (0..items.len()).tuple_combinations().filter(|&(a, b)| conflict(a, b)) {
                prop_assert!(ends[a] <= offsets[b] || ends[b] <= offsets[a]);
            }
            prop_assert!(offsets.iter().zip(&items).all(|(offset, item)| offset % item.alignment == 0));
            prop_assert!(ends.iter().all(|&end| end <= extent.size) && extent.size <= pack(&items).extent.size);
        }
    }
}
