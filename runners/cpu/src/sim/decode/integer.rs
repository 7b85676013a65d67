//! Integer arithmetic and comparisons. An integer is given as its limbs, from the least significant.

use lowering::ir::IntPredicate;

use super::emitter::{Emitter, Scalar};
use super::shape::{Decoded, Unsupported, limbs};
use crate::arith::int::{self, Word};
use crate::sim::formula::{Computation, Formula, Spread, formula};
use crate::sim::program::Action;

/// A function of two integers, for one limb and for two.
#[derive(Clone, Copy)]
pub(crate) struct IntegerOp {
    narrow: Formula,
    /// The immediate is the width, plus the result's limb shifted left by 8.
    wide: Formula,
    spread: Spread,
}

pub(crate) fn join(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

pub(crate) fn limb_of(value: u128, immediate: u64) -> u64 {
    (value >> (immediate >> 8 << 6)) as u64
}

macro_rules! integer_op {
    ($spread:ident, |$a:ident, $b:pat_param, $width:pat_param| $result:expr) => {{
        #[inline(always)]
        fn result<W: Word>($a: W, $b: W, $width: u32) -> W {
            $result
        }
        IntegerOp {
            narrow: formula!(|[a, b, ..], width| result(a, b, width as u32)),
            wide: formula!(|[a, b, c, d], width| limb_of(
                result(join(a, b), join(c, d), width as u8 as u32),
                width
            )),
            spread: Spread::$spread,
        }
    }};
    ($spread:ident, $function:path) => {
        integer_op!($spread, |a, b, width| $function(a, b, width))
    };
}

fn word<W: Word>(value: impl Into<u64>) -> W {
    <W as From<u64>>::from(value.into())
}

impl IntegerOp {
    /// The operation of an instruction or an intrinsic. One that has a single operand ignores the other.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "add" => integer_op!(Upward, int::add),
            "sub" => integer_op!(Upward, int::sub),
            "mul" => integer_op!(Upward, int::mul),
            "udiv" => integer_op!(Everywhere, int::udiv),
            "sdiv" => integer_op!(Everywhere, int::sdiv),
            "urem" => integer_op!(Everywhere, int::urem),
            "srem" => integer_op!(Everywhere, int::srem),
            "and" => integer_op!(And, |a, b, _| a & b),
            "or" => integer_op!(Or, |a, b, _| a | b),
            "xor" => integer_op!(Bitwise, |a, b, _| a ^ b),
            "nand" => integer_op!(And, |a, b, width| !(a & b) & int::ones(width)),
            "shl" => integer_op!(Shifted, int::shl),
            "lshr" => integer_op!(Shifted, int::lshr),
            "ashr" => integer_op!(Shifted, int::ashr),
            "umin" => integer_op!(Everywhere, |a, b, _| a.min(b)),
            "umax" => integer_op!(Everywhere, |a, b, _| a.max(b)),
            "smin" => integer_op!(Everywhere, int::smin),
            "smax" => integer_op!(Everywhere, int::smax),
            "uadd.sat" => integer_op!(Everywhere, int::uadd_sat),
            "sadd.sat" => integer_op!(Everywhere, int::sadd_sat),
            "usub.sat" => integer_op!(Everywhere, |a, b, _| a.saturating_sub(b)),
            "ssub.sat" => integer_op!(Everywhere, int::ssub_sat),
            "uadd.with.overflow" => {
                integer_op!(Everywhere, |a, b, width| word(int::uadd_overflows(a, b, width)))
            }
            "sadd.with.overflow" => {
                integer_op!(Everywhere, |a, b, width| word(int::sadd_overflows(a, b, width)))
            }
            "usub.with.overflow" => integer_op!(Everywhere, |a, b, _| word(a < b)),
            "ssub.with.overflow" => {
                integer_op!(Everywhere, |a, b, width| word(int::ssub_overflows(a, b, width)))
            }
            "umul.with.overflow" => {
                integer_op!(Everywhere, |a, b, width| word(int::umul_overflows(a, b, width)))
            }
            "smul.with.overflow" => {
                integer_op!(Everywhere, |a, b, width| word(int::smul_overflows(a, b, width)))
            }
            "abs" => integer_op!(Everywhere, |a, _, width| int::abs(a, width)),
            "ctpop" => integer_op!(Everywhere, |a, _, _| word(a.count_ones())),
            "ctlz" => integer_op!(Everywhere, |a, _, width| word(int::leading_zeros(a, width))),
            "cttz" => integer_op!(Everywhere, |a, _, width| word(int::trailing_zeros(a, width))),
            "bswap" => integer_op!(Moved, |a, _, width| int::swap_bytes(a, width)),
            "bitreverse" => integer_op!(Moved, |a, _, width| int::reverse_bits(a, width)),
            _ => return None,
        })
    }

    /// The operation on integers of one limb.
    pub(crate) fn narrow(self, width: u32) -> Computation {
        self.narrow.giving(width).spreading(self.spread)
    }
}

pub(crate) fn total_width(value: &[Scalar]) -> u32 {
    value.iter().map(|part| part.width).sum()
}

impl Emitter {
    pub(crate) fn integer(
        &mut self,
        name: &str,
        a: &[Scalar],
        b: &[Scalar],
    ) -> Decoded<Vec<Scalar>> {
        let width = total_width(a);
        let unsupported = || Unsupported(format!("`{name}` on i{width}"));
        let op = IntegerOp::named(name).ok_or_else(unsupported)?;
        let known = b.split_first().and_then(|(low, high)| {
            low.known().filter(|_| high.iter().all(|limb| limb.known() == Some(0)))
        });
        if matches!(name, "udiv" | "sdiv" | "urem" | "srem")
            && known.is_none_or(|divisor| divisor == 0)
        {
            let any_bits = b.iter().copied().reduce(|low, high| self.or(low, high));
            self.effect(Action::RequireNonZero, any_bits.as_slice());
        }
        let shift = known.filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        let power = known.filter(|divisor| divisor.is_power_of_two()).map(u64::trailing_zeros);
        Ok(match (name, shift, power, a, b) {
            ("shl" | "lshr" | "ashr", Some(amount), ..) => self.shift_by(name, a, amount),
            ("udiv", _, Some(power), ..) => self.shift_by("lshr", a, power),
            ("urem", _, Some(power), &[a], _) => {
                vec![self.and(a, Scalar::constant(int::ones(power), width))]
            }
            ("and" | "or" | "xor", ..) | (.., [_], _) => {
                let operand = |at: usize| b.get(at).copied().unwrap_or(Scalar::constant(0, 1));
                a.iter()
                    .enumerate()
                    .map(|(at, &limb)| self.compute(op.narrow(limb.width), &[limb, operand(at)]))
                    .collect()
            }
            (.., [_, _], _) => self.two_limbs(op.wide, width, &[a, b].concat()),
            _ => return Err(unsupported()),
        })
    }

    /// An integer of 65 to 128 bits, from a formula that picks its limb with [`limb_of`].
    pub(crate) fn two_limbs(
        &mut self,
        wide: Formula,
        width: u32,
        inputs: &[Scalar],
    ) -> Vec<Scalar> {
        (0..)
            .zip(limbs(width))
            .map(|(limb, bits)| self.compute(wide.giving(bits).with(limb << 8 | width), inputs))
            .collect()
    }

    fn shift_by(&mut self, name: &str, a: &[Scalar], amount: u32) -> Vec<Scalar> {
        let width = total_width(a);
        match (name, a) {
            ("shl", &[a]) => {
                let shift = formula!(
                    |[a, ..], shift| (a << (shift >> 8)) & int::ones::<u64>(shift as u8 as u32)
                );
                vec![self.compute(
                    shift.giving(width).with(amount << 8 | width).spreading(Spread::Moved),
                    &[a],
                )]
            }
            ("shl", _) => {
                let zeros = limbs(amount).into_iter().map(|width| Scalar::constant(0, width));
                self.regroup(&zeros.chain(a.iter().copied()).collect::<Vec<_>>(), 0, &limbs(width))
            }
            ("ashr", &[a]) => {
                let kept = self.extract(a, amount, width - amount);
                vec![self.resize_signed(kept, width)]
            }
            ("ashr", &[.., top]) => {
                let signs = vec![self.sign_fill(top); a.len()];
                self.regroup(&[a, &signs].concat(), amount, &limbs(width))
            }
            _ => self.regroup(a, amount, &limbs(width)),
        }
    }

    pub(crate) fn compare(
        &mut self,
        predicate: IntPredicate,
        a: &[Scalar],
        b: &[Scalar],
    ) -> Scalar {
        use IntPredicate::*;
        let (a, b) = if matches!(predicate, UGT | UGE | SGT | SGE) { (b, a) } else { (a, b) };
        let mut result = None;
        for (at, (&x, &y)) in a.iter().zip(b).enumerate() {
            let is_signed = matches!(predicate, SLT | SLE | SGT | SGE) && at + 1 == a.len();
            result = Some(match (predicate, result) {
                (EQ | NE, None) => self.equality(x, y, predicate == EQ),
                (EQ | NE, Some(lower)) => {
                    let this = self.equality(x, y, predicate == EQ);
                    if predicate == EQ { self.and(lower, this) } else { self.or(lower, this) }
                }
                (_, None) => self.less(x, y, is_signed, matches!(predicate, ULE | UGE | SLE | SGE)),
                (_, Some(lower)) => {
                    let (same, less) =
                        (self.equality(x, y, true), self.less(x, y, is_signed, false));
                    self.select(same, lower, less)
                }
            });
        }
        result.unwrap_or(Scalar::constant(0, 1))
    }

    fn less(&mut self, a: Scalar, b: Scalar, is_signed: bool, or_equal: bool) -> Scalar {
        // The sign of a difference vectorises on every host; a 64-bit comparison does not.
        let formula = match (a.width < 64, or_equal) {
            (true, false) => formula!(|[a, b, ..], flip| (a ^ flip).wrapping_sub(b ^ flip) >> 63),
            (true, true) => formula!(|[a, b, ..], flip| !(b ^ flip).wrapping_sub(a ^ flip) >> 63),
            (false, false) => formula!(|[a, b, ..], flip| (a ^ flip < b ^ flip).into()),
            (false, true) => formula!(|[a, b, ..], flip| (a ^ flip <= b ^ flip).into()),
        };
        let flip = if is_signed { int::sign_bit(a.width) } else { 0u64 };
        self.compute(formula.giving(1).with(flip).spreading(Spread::Order), &[a, b])
    }
}
