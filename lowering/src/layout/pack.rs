//! Laying things out side by side, with little padding.

use std::cmp::Reverse;
use std::ops::Range;

/// The size and alignment of something in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub size: u64,
    pub alignment: u64,
}

impl Extent {
    pub(crate) const EMPTY: Self = Self { size: 0, alignment: 1 };
}

/// An offset for each item, in the order given, and the extent of them all.
#[derive(Clone, Debug)]
pub(crate) struct Packing {
    pub offsets: Vec<u64>,
    pub extent: Extent,
}

impl Packing {
    pub(super) fn put(&mut self, at: usize, start: u64, item: Extent) {
        self.offsets[at] = start;
        self.extent.size = self.extent.size.max(start + item.size);
        self.extent.alignment = self.extent.alignment.max(item.alignment);
    }
}

/// Places each item behind the one before it, as `ptxas` does with symbols.
pub(crate) fn in_order(items: impl IntoIterator<Item = Extent>) -> Packing {
    let mut packing = Packing { offsets: Vec::new(), extent: Extent::EMPTY };
    for (at, item) in items.into_iter().enumerate() {
        packing.offsets.push(0);
        packing.put(at, packing.extent.size.next_multiple_of(item.alignment), item);
    }
    packing
}

/// Places the most aligned items first, and smaller ones in the gaps that over-aligned ones leave.
pub(crate) fn pack(items: &[Extent]) -> Packing {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&at| {
        let Extent { size, alignment } = items[at];
        (Reverse(alignment), size.next_multiple_of(alignment) - size)
    });
    let mut packing = Packing { offsets: vec![0; items.len()], extent: Extent::EMPTY };
    let mut gaps: Vec<Range<u64>> = Vec::new();
    for at in order {
        let Extent { size, alignment } = items[at];
        // Without a gap that fits, the item goes at the end, which an empty range stands for.
        let fitting =
            gaps.iter().position(|gap| gap.start.next_multiple_of(alignment) + size <= gap.end);
        let room = fitting.map_or(packing.extent.size..0, |gap| gaps.swap_remove(gap));
        let start = room.start.next_multiple_of(alignment);
        gaps.extend(
            [room.start..start, start + size..room.end].into_iter().filter(|gap| !gap.is_empty()),
        );
        packing.put(at, start, items[at]);
    }
    packing
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn small_items_fill_the_gaps() {
        let items =
            [(3, 1), (4, 16), (8, 8), (4, 16)].map(|(size, alignment)| Extent { size, alignment });
        assert_eq!(pack(&items).extent, Extent { size: 20, alignment: 16 });
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn items_are_aligned_and_apart(shapes in prop::collection::vec((1..200u64, 0..7u32), 0..20)) {
            let items = shapes.iter().map(|&(size, power)| Extent { size, alignment: 1 << power }).collect_vec();
            let Packing { offsets, extent } = pack(&items);
            let mut end = 0;
            for (offset, item) in offsets.into_iter().zip(items).sorted_by_key(|&(offset, _)| offset) {
                prop_assert!(offset >= end && offset % item.alignment == 0 && extent.alignment >= item.alignment);
                end = offset + item.size;
            }
            prop_assert_eq!(end, extent.size);
        }

        #[test]
        fn whole_arrays_need_no_padding(shapes in prop::collection::vec((1..50u64, 0..5u32), 0..20)) {
            let items = shapes.iter().map(|&(len, power)| Extent { size: len << power, alignment: 1 << power }).collect_vec();
            prop_assert_eq!(pack(&items).extent.size, items.iter().map(|item| item.size).sum::<u64>());
        }
    }
}
