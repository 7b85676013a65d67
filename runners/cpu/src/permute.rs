//! Which lane a lane reads under AMD's cross-lane operations. IR and machine code encode them alike.

use lowering::Target;

/// What a lane reads if there is nothing at its distance. Any number past the wave means the same.
pub(crate) const NO_LANE: u64 = u64::MAX;

/// The bit of a `ds_swizzle` pattern that makes it a permutation of each four lanes.
pub(crate) const SWIZZLE_QUADS: u64 = 0x8000;

fn within_quad(lane: u64, pattern: u64) -> u64 {
    (lane & !3) | ((pattern >> (2 * (lane & 3))) & 3)
}

/// The lane that a `ds_swizzle` pattern below 0xc000 reads. Unless it permutes quads, it has
/// masks of five bits to and, or and xor the lane with.
pub(crate) fn swizzle_source(lane: u64, pattern: u64) -> u64 {
    if pattern & SWIZZLE_QUADS != 0 {
        within_quad(lane, pattern)
    } else {
        (lane & 32) | ((((lane & pattern) | (pattern >> 5)) ^ (pattern >> 10)) & 31)
    }
}

/// The lane that a DPP control reads; `None` for a control that is not known.
pub(crate) fn dpp_source(lane: u64, control: u64) -> Option<u64> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    let in_row = |column: u64| if column < 16 { row | column } else { NO_LANE };
    Some(match control {
        0..=0xff => within_quad(lane, control),
        0x101..=0x10f => in_row(column + amount),
        0x111..=0x11f => in_row(column.wrapping_sub(amount)),
        0x121..=0x12f => row | (column.wrapping_sub(amount) & 15),
        0x130 => lane + 1,
        0x134 => (lane + 1) & 63,
        0x138 => lane.wrapping_sub(1),
        0x13c => lane.wrapping_sub(1) & 63,
        0x140 => lane ^ 15,
        0x141 => lane ^ 7,
        0x142 => row.wrapping_sub(1),
        0x143 => (lane & 32).wrapping_sub(1),
        0x150..=0x15f => row | amount,
        0x160..=0x16f => lane ^ amount,
        _ => return None,
    })
}

/// Whether DPP's masks of rows and of banks let a lane be written.
pub(crate) fn is_dpp_enabled(lane: u64, rows: u64, banks: u64) -> bool {
    (rows >> (lane / 16 % 4)) & (banks >> (lane / 4 % 4)) & 1 != 0
}

/// The lanes that `ds_permute` and `ds_bpermute` reach across. Gfx10 and gfx11 permute the halves
/// of a wave of 64 apart.
pub(crate) fn permute_span(target: Target, wave_size: u32) -> u64 {
    let is_split = ["gfx10", "gfx11"].iter().any(|family| target.name().starts_with(family));
    if is_split { 32 } else { wave_size.into() }
}

/// The lane that a lane's byte address names in `ds_permute` and `ds_bpermute`.
#[inline]
pub(crate) fn permute_partner(lane: u64, byte: u64, span: u64) -> u64 {
    (lane & !(span - 1)) | ((byte / 4) & (span - 1))
}
