//! `v_trig_preop_f64`, with which the device library reduces huge angles.

use super::real::Real;
use crate::arith::float::Double;

/// The first 1,201 bits after the point of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// The piece of 2/π, of 53 bits, that has that number among those that matter to `angle`.
pub(super) fn piece_of_two_over_pi(angle: Real<Double>, piece: u32) -> Real<Double> {
    let skipped = 53 * i64::from(piece % 32) + (angle.exponent() - 1077).max(0);
    let word = |at: i64| u128::from(TWO_OVER_PI.get(at as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    // The pieces for the largest angles are scaled up, or they would be denormal.
    let scale = if angle.exponent() >= 1968 { 128 } else { 0 };
    Real::nearest(bits as f64).scaled(scale - 53 - skipped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_reduce_angles_of_any_size() {
        for exponent in (30..1020).step_by(7) {
            let angle = 2f64.powi(exponent);
            let scaled = if exponent >= 945 { angle / 2f64.powi(128) } else { angle };
            let part = |piece| scaled * piece_of_two_over_pi(Real::nearest(angle), piece).wide();
            let quarter_turns: f64 = (0..3).map(|piece| part(piece) % 4.0).sum();
            let sine = (quarter_turns * std::f64::consts::FRAC_PI_2).sin();
            assert!((sine - angle.sin()).abs() < 1e-12, "2^{exponent}: {sine}");
        }
    }
}
