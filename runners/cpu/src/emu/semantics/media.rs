//! Operations that were made for video and graphics, and that intrinsics reach.

use std::array;

use super::formula::{Formula, formula};
use super::integer::{Integer, pack};
use super::real::Real;
use crate::arith::float::{Format, Half, Single};

/// The sum of absolute differences between fields of `width` bits. If `masks`, a field of the
/// reference that is zero does not count.
fn differences(a: u32, reference: u32, width: u32, masks: bool) -> u32 {
    let fields =
        (0..32).step_by(width as usize).map(|at| (a.field(at, width), reference.field(at, width)));
    fields.filter(|&(_, b)| !masks || b != 0).map(|(a, b)| a.abs_diff(b)).sum()
}

fn accumulated_differences(width: u32, masks: bool, shift: u32) -> Formula {
    formula(move |a: u32, b: u32, sum: u32| {
        sum.wrapping_add(differences(a, b, width, masks) << shift)
    })
}

/// The differences at each of four byte offsets into `window`, in 16 bits each.
fn sliding_differences(masks: bool) -> Formula {
    formula(move |window: u64, reference: u32, sums: u64| {
        (0..4).fold(0, |packed: u64, at| {
            let found = differences((window >> (8 * at)) as u32, reference, 8, masks);
            packed | (sums.field(16 * at, 16) + u64::from(found)).field(0, 16) << (16 * at)
        })
    })
}

fn average_bytes(a: u32, b: u32, rounds_up: u32) -> u32 {
    u32::from_le_bytes(array::from_fn(|byte| {
        let at = 8 * byte as u32;
        ((a.field(at, 8) + b.field(at, 8) + rounds_up.field(at, 1)) / 2) as u8
    }))
}

/// One of the face, the two coordinates and twice the major axis of a direction in a cube map.
fn cube_map(part: usize) -> Formula {
    formula(move |x: Real<Single>, y: Real<Single>, z: Real<Single>| {
        let (x, y, z) = (x.host(), y.host(), z.host());
        let parts = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
        } else if y.abs() >= x.abs() {
            if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
        } else if x < 0.0 {
            [1.0, z, -y, 2.0 * x]
        } else {
            [0.0, -z, -y, 2.0 * x]
        };
        Real::<Single>::new(parts[part])
    })
}

/// A number in [-1, 1] or [0, 1], as a fraction of the largest 16-bit integer.
fn normalised<F: Format + 'static>(a: Real<F>, signed: bool) -> u16 {
    let (least, unit) = if signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
    (a.wide().clamp(least, 1.0) * unit).round_ties_even() as i32 as u16
}

fn normalised_pair<F: Format + 'static>(signed: bool) -> Formula {
    formula(move |a: Real<F>, b: Real<F>| pack(normalised(a, signed), normalised(b, signed)))
}

pub(super) fn any(operation: &str, types: &str) -> Option<Formula> {
    let signed = types.starts_with('i');
    Some(match (operation, types) {
        ("sad", "u8") => accumulated_differences(8, false, 0),
        ("sad", "u16") => accumulated_differences(16, false, 0),
        ("sad", "u32") => accumulated_differences(32, false, 0),
        ("sad_hi", "u8") => accumulated_differences(8, false, 16),
        ("msad", "u8") => accumulated_differences(8, true, 0),
        ("qsad_pk", "u16_u8") => sliding_differences(false),
        ("mqsad_pk", "u16_u8") => sliding_differences(true),
        ("lerp", "u8") => formula(average_bytes),
        ("cubeid", "f32") => cube_map(0),
        ("cubesc", "f32") => cube_map(1),
        ("cubetc", "f32") => cube_map(2),
        ("cubema", "f32") => cube_map(3),
        ("mullit", "f32") => formula(|a: Real<Single>, b: Real<Single>, c: Real<Single>| {
            let is_lit = b.host() > f32::MIN && c.host() > 0.0;
            let product =
                if a.host() == 0.0 || b.host() == 0.0 { 0.0 } else { a.host() * b.host() };
            Real::<Single>::new(if is_lit { product } else { f32::MIN })
        }),
        ("cvt_off", "f32_i4") => {
            formula(|a: i32| Real::<Single>::nearest(f64::from(a.field(0, 4)) / 16.0))
        }
        ("cvt_pk", "u8_f32") => formula(|a: Real<Single>, byte: u32, word: u32| {
            let mut bytes = word.to_le_bytes();
            bytes[byte as usize % 4] = a.host().round_ties_even() as u8;
            u32::from_le_bytes(bytes)
        }),
        ("cvt_norm", "i16_f16" | "u16_f16") => formula(move |a| normalised::<Half>(a, signed)),
        ("cvt_pknorm" | "cvt_pk_norm", "i16_f16" | "u16_f16") => normalised_pair::<Half>(signed),
        ("cvt_pknorm" | "cvt_pk_norm", "i16_f32" | "u16_f32") => normalised_pair::<Single>(signed),
        _ => return None,
    })
}
