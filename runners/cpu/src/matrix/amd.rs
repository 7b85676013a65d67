//! Where AMD's dense matrix instructions keep their elements: MFMA on CDNA, and WMMA on RDNA.
//!
//! The layouts are those of AMD's Matrix Instruction Calculator, which the ISA manuals refer to.

use lowering::Target;

use super::{Fragment, Number, Product, Shape};
use crate::arith::encoding::Encoding;

/// An instruction's immediate operands. Each instruction ignores those that it does not have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Modifiers {
    /// MFMA's `cbsz` and `abid`: each group of 2^`cbsz` blocks shares the A of its block `abid`.
    pub broadcast: (usize, usize),
    /// MFMA's `blgp`, which makes lanes read the B of others.
    pub lane_pattern: usize,
    /// Whether the integers of WMMA's A and B are signed.
    pub signed: [bool; 2],
    /// Whether gfx11 keeps 16-bit sums in the high halves of registers.
    pub is_high: bool,
    pub saturates: bool,
}

/// The 8-bit float that a mnemonic calls `fp8` or `bf8`.
pub(crate) fn float8(name: &str, target: Target) -> Option<Encoding> {
    Some(match (name, target.name()) {
        ("fp8", "gfx942") => Encoding::E4M3_FNUZ,
        ("bf8", "gfx942") => Encoding::E5M2_FNUZ,
        ("fp8", _) => Encoding::E4M3,
        ("bf8", _) => Encoding::E5M2,
        _ => return None,
    })
}

fn number(name: &str, target: Target, signed: bool) -> Option<Number> {
    Some(match name {
        "f64" => Number::Double,
        "f32" => Number::Single,
        "xf32" => Number::Tf32,
        "f16" => Number::Half,
        "bf16" => Number::BFloat,
        "i32" => Number::Integer { bits: 32, signed: true },
        "i8" => Number::Integer { bits: 8, signed: true },
        "iu8" => Number::Integer { bits: 8, signed },
        "iu4" => Number::Integer { bits: 4, signed },
        _ => Number::Float8(float8(name, target)?),
    })
}

/// The instruction that a mnemonic without its `v_`, or an intrinsic without its `llvm.amdgcn.`,
/// stands for: `mfma_f32_16x16x4_4b_f16` or `wmma.f32.16x16x16.f16`.
pub(crate) fn product(
    name: &str,
    target: Target,
    wave_size: u32,
    modifiers: Modifiers,
) -> Option<Product> {
    let mut words = name.split(['_', '.']);
    let (unit, sums) = (words.next()?, number(words.next()?, target, true)?);
    let mut sides = words.next()?.splitn(3, 'x');
    let (m, n, rest) = (sides.next()?.parse().ok()?, sides.next()?.parse().ok()?, sides.next()?);
    // Before gfx942, the type follows the shape without a separator.
    let (k, attached) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let k = k.parse().ok()?;
    let mut types = [attached].into_iter().chain(words);
    let first = types.find(|word| !word.is_empty() && !word.ends_with('b'))?;
    let second = if first.ends_with("p8") || first == "bf8" { types.next()? } else { first };
    let factors =
        [number(first, target, modifiers.signed[0])?, number(second, target, modifiers.signed[1])?];

    let shape = Shape { m, n, k, blocks: 1 };
    let (shape, [a, b, c]) = match unit {
        "mfma" if m == n && [4, 16, 32].contains(&m) && k.is_power_of_two() && k <= 64 => {
            let is_first_bfloat = attached == "bf16" && types.next() != Some("1k");
            let least = if is_first_bfloat { 2 } else { least_per_lane(factors[0]) };
            let shape = Shape { blocks: (64 * least / (m * k)).max(1), ..shape };
            (shape, mfma(shape, factors, sums, modifiers)?)
        }
        "wmma" if (m, n) == (16, 16) && [16, 32].contains(&k) => match target.name().get(..5)? {
            "gfx11" => (shape, wmma_of_gfx11(shape, factors, sums, wave_size, modifiers)),
            "gfx12" => (shape, wmma_of_gfx12(shape, factors, sums, wave_size)),
            _ => return None,
        },
        _ => return None,
    };
    Some(Product { shape, result: c.clone(), sources: [a, b, c], saturates: modifiers.saturates })
}

/// The fewest elements of A that a lane holds. A small MFMA has as many blocks as make up for it.
fn least_per_lane(number: Number) -> usize {
    match number {
        Number::Double | Number::Single => 1,
        Number::Tf32 => 2,
        _ => 4,
    }
}

fn mfma(
    shape: Shape,
    [a, b]: [Number; 2],
    sums: Number,
    given: Modifiers,
) -> Option<[Fragment; 3]> {
    let Shape { m, n, k, blocks } = shape;
    let Modifiers { broadcast: (group, sender), lane_pattern, .. } =
        if sums == Number::Double { Modifiers::default() } else { given };
    let sharing = 1 << group.min(7);
    if sharing > blocks || sender >= sharing || m * blocks > 64 {
        return None;
    }
    let per_lane = k * m * blocks / 64;
    let factor =
        |block, line, inner| ((inner / per_lane * blocks + block) * m + line, inner % per_lane);
    let patterned = |lane: usize| match lane_pattern % 8 {
        0 => lane,
        half @ (1 | 2) => 32 * (half - 1) + lane % 32,
        3 => lane + 16,
        quarter => 16 * (quarter - 4) + lane % 16,
    };
    // A lane holds a column's sums in runs of `height`, and the smallest blocks lie side by side.
    let height = if sums == Number::Double { 1 } else { 4 };
    let (abreast, stacked) = (64usize.div_ceil(m * n / height), 64 / n);
    Some([
        Fragment::new(a, [blocks, m, k], |block, row, inner| {
            factor(block - block % sharing + sender, row, inner)
        }),
        Fragment::new(b, [blocks, k, n], |block, inner, column| {
            let (lane, position) = factor(block, column, inner);
            (patterned(lane), position)
        }),
        Fragment::new(sums, [blocks, m, n], |block, row, column| {
            let (run, earlier) = (row / height, block * (m * n / 64));
            let lane = (run % stacked * abreast + block % abreast) * n + column;
            (lane, earlier + run / stacked * height + row % height)
        }),
    ])
}

/// A lane has a whole row of A and column of B. Those beyond the first 16 must hold copies.
fn wmma_of_gfx11(
    Shape { m, n, k, .. }: Shape,
    [a, b]: [Number; 2],
    sums: Number,
    wave_size: u32,
    Modifiers { is_high, .. }: Modifiers,
) -> [Fragment; 3] {
    let rows_at_once = wave_size as usize / n;
    [
        Fragment::new(a, [1, m, k], |_, row, inner| (row, inner)),
        Fragment::new(b, [1, k, n], |_, inner, column| (column, inner)),
        Fragment::new(sums, [1, m, n], |_, row, column| {
            let word = row / rows_at_once;
            let position = if sums.bits() == 16 { 2 * word + usize::from(is_high) } else { word };
            (row % rows_at_once * n + column, position)
        }),
    ]
}

/// Two lanes share a row or a column, in alternate runs. In a wave of 64, each hands the second
/// half of its registers to the lane 32 above it.
fn wmma_of_gfx12(
    Shape { m, n, k, .. }: Shape,
    [a, b]: [Number; 2],
    sums: Number,
    wave_size: u32,
) -> [Fragment; 3] {
    let place = |number: Number, line: usize, at: usize, run: usize, count: usize| {
        let (lane, position) = (at / run % 2 * 16 + line, at / (2 * run) * run + at % run);
        let is_split = wave_size == 64 && count / 2 * number.bits() as usize > 32;
        let kept = if is_split { count / 4 } else { count };
        (lane + position / kept * 32, position % kept)
    };
    let run = if a.bits() == 16 { 4 } else { k / 2 };
    [
        Fragment::new(a, [1, m, k], |_, row, inner| place(a, row, inner, run, k)),
        Fragment::new(b, [1, k, n], |_, inner, column| place(b, column, inner, run, k)),
        Fragment::new(sums, [1, m, n], |_, row, column| place(sums, column, row, m / 2, m)),
    ]
}
