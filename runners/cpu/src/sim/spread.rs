//! How tainted bits spread through a computation.

use super::formula::{Computation, Spread};
use crate::arith::int::ones;
use crate::check::{Origin, Taint};

/// The taint of a computation's result.
pub(crate) fn propagate(computation: &Computation, values: [u64; 4], taints: [Taint; 4]) -> Taint {
    let all = taints.into_iter().fold(Taint::default(), Taint::union);
    let ([a, b, c, _], [x, y, z, _]) = (values, taints.map(|taint| taint.bits));
    let everything_if = |is_spoilt: bool| if is_spoilt { u64::MAX } else { 0 };
    let bits = match computation.spread {
        Spread::Copy | Spread::Bitwise => all.bits,
        Spread::Everywhere => everything_if(all.bits != 0),
        Spread::Moved => computation.evaluate([x, y, c, 0]) | everything_if(z != 0),
        Spread::Shifted => computation.evaluate([x, b, 0, 0]) | everything_if(y != 0),
        Spread::Upward => all.bits | all.bits.wrapping_neg(),
        Spread::And => (x & y) | (x & b) | (a & y),
        Spread::Or => (x & y) | (x & !b) | (!a & y),
        Spread::Select if x == 0 => return taints[if a != 0 { 1 } else { 2 }],
        Spread::Select => (b ^ c) | y | z,
        Spread::Equality => everything_if(x | y != 0 && (a ^ b) & !(x | y) == 0),
        Spread::Order => {
            let flip = computation.immediate;
            let (least, most) = (
                |value: u64, bits: u64| ((value ^ flip) & !bits) ^ flip,
                |value: u64, bits: u64| ((value ^ flip) | bits) ^ flip,
            );
            computation.evaluate([least(a, x), most(b, y), 0, 0])
                ^ computation.evaluate([most(a, x), least(b, y), 0, 0])
        }
        Spread::Frozen if matches!(all.origin, Origin::Unsampled) => all.bits,
        Spread::Frozen => 0,
    };
    all.with_bits(bits & ones::<u64>(computation.width))
}
