//! Operations on integers.

use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};

use super::formula::{Formula, Kind, Value, formula};
use super::table::relations;
use crate::arith::float::relation::{EQUAL, GREATER, LESS};
use crate::arith::int;
use crate::emu::row::join;

pub(super) trait Integer:
    Value + PrimInt + WrappingAdd + WrappingSub + WrappingMul + Send + Sync
{
    const WIDTH: u32 = Self::TYPE.bits;
    const SIGNED: bool = matches!(Self::TYPE.kind, Kind::Signed);

    /// Shifts take only as many bits of the amount as they need.
    #[inline(always)]
    fn left(self, amount: u32) -> Self {
        self << (amount % Self::WIDTH) as usize
    }

    #[inline(always)]
    fn right(self, amount: u32) -> Self {
        self >> (amount % Self::WIDTH) as usize
    }

    /// `width` bits from `offset` on, extended as the type's sign says.
    #[inline(always)]
    fn field(self, offset: u32, width: u32) -> Self {
        let unused = Self::WIDTH.saturating_sub(width);
        if width == 0 { Self::zero() } else { self.right(offset).left(unused).right(unused) }
    }

    fn saturate(value: i128) -> Self {
        Self::from(value).unwrap_or(if value < 0 { Self::min_value() } else { Self::max_value() })
    }

    fn wide(self) -> i128 {
        self.to_i128().unwrap_or_default()
    }
}

impl<T: Value + PrimInt + WrappingAdd + WrappingSub + WrappingMul + Send + Sync> Integer for T {}

/// Operations that exist at every width, signed or not.
pub(super) fn any<T: Integer>(operation: &str) -> Option<Formula> {
    if let Some(predicate) = operation.strip_prefix("cmp_") {
        let relations = relations(predicate)?;
        let [less, equal, greater] = [LESS, EQUAL, GREATER].map(|one| relations & one != 0);
        return Some(formula(move |a: T, b: T| {
            (less & (a < b)) | (equal & (a == b)) | (greater & (a > b))
        }));
    }
    Some(match operation {
        "add" => formula(|a: T, b: T| a.wrapping_add(&b)),
        "sub" => formula(|a: T, b: T| a.wrapping_sub(&b)),
        "mul" => formula(|a: T, b: T| a.wrapping_mul(&b)),
        "min" => formula(|a: T, b: T| a.min(b)),
        "max" => formula(|a: T, b: T| a.max(b)),
        "ashr" if T::SIGNED => formula(|a: T, amount: u32| a.right(amount)),
        "lshr" if !T::SIGNED => formula(|a: T, amount: u32| a.right(amount)),
        "scalar_bfe" => formula(|a: T, field: u32| a.field(field, field >> 16 & 0x7f)),
        _ => return None,
    })
}

/// Operations on 16 and 32 bits. A name that ends in `_clamp` is the one with that modifier.
pub(super) fn narrow<T: Integer>(operation: &str) -> Option<Formula> {
    Some(match operation {
        "add_clamp" | "add_nc_clamp" => formula(|a: T, b: T| a.saturating_add(b)),
        "sub_clamp" | "sub_nc_clamp" => formula(|a: T, b: T| a.saturating_sub(b)),
        "mad" => formula(|a: T, b: T, c: T| a.wrapping_mul(&b).wrapping_add(&c)),
        "mad_clamp" => formula(|a: T, b: T, c: T| T::saturate(a.wide() * b.wide() + c.wide())),
        "min3" => formula(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => formula(|a: T, b: T, c: T| a.max(b).max(c)),
        "med3" => formula(|a: T, b: T, c: T| a.min(b).max(a.max(b).min(c))),
        "minmax" => formula(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" => formula(|a: T, b: T, c: T| a.max(b).min(c)),
        "scalar_min" => formula(|a: T, b: T| (a.min(b), a < b)),
        "scalar_max" => formula(|a: T, b: T| (a.max(b), a >= b)),
        "bfe" => formula(|a: T, offset: u32, width: u32| a.field(offset, width % 32)),
        _ => return any::<T>(operation),
    })
}

/// The numbers of the groups of four bits that have any set.
fn busy_quads<T: Integer>(a: T) -> impl Iterator<Item = u32> {
    (0..T::WIDTH / 4).filter(move |quad| !a.field(4 * quad, 4).is_zero())
}

/// Operations on bits, and those that only atomics have. An atomic's first operand is the memory.
pub(super) fn bitwise<T: Integer>(operation: &str) -> Option<Formula> {
    let bit = |position: u32| T::one().left(position);
    Some(match operation {
        "mov" => formula(|a: T| a),
        "not" => formula(|a: T| !a),
        "brev" => formula(|a: T| a.reverse_bits()),
        "and" => formula(|a: T, b: T| a & b),
        "or" => formula(|a: T, b: T| a | b),
        "xor" => formula(|a: T, b: T| a ^ b),
        "nand" => formula(|a: T, b: T| !(a & b)),
        "nor" => formula(|a: T, b: T| !(a | b)),
        "xnor" => formula(|a: T, b: T| !(a ^ b)),
        "andn1" => formula(|a: T, b: T| !a & b),
        "andn2" => formula(|a: T, b: T| a & !b),
        "orn1" => formula(|a: T, b: T| !a | b),
        "orn2" => formula(|a: T, b: T| a | !b),
        "lshl" => formula(|a: T, amount: u32| a.left(amount)),
        "cndmask" => formula(|a: T, b: T, second: bool| if second { b } else { a }),
        "cselect" | "cmov" => formula(|a: T, b: T, first: bool| if first { a } else { b }),
        "bfm" => formula(move |width: u32, offset: u32| (bit(width) - T::one()).left(offset)),
        "bitset0" => formula(move |position: u32, old: T| old & !bit(position)),
        "bitset1" => formula(move |position: u32, old: T| old | bit(position)),
        "bitcmp0" => formula(move |a: T, position: u32| (a & bit(position)).is_zero()),
        "bitcmp1" => formula(move |a: T, position: u32| !(a & bit(position)).is_zero()),
        "wqm" => formula(|a: T| {
            busy_quads(a).fold(T::zero(), |all, at| all | T::from_bits(15 << (4 * at)))
        }),
        "quadmask" => formula(move |a: T| busy_quads(a).fold(T::zero(), |all, at| all | bit(at))),
        "wrap" => formula(|old: T, a: T, b: T| old.checked_sub(&a).unwrap_or(old.wrapping_add(&b))),
        "swap" => formula(|_: T, new: T| new),
        "cmpswap" => formula(|old: T, new: T, expected: T| if old == expected { new } else { old }),
        "rsub" => formula(|old: T, a: T| a.wrapping_sub(&old)),
        "mskor" => formula(|old: T, clear: T, set: T| old & !clear | set),
        "cond_sub" => formula(|old: T, a: T| old.checked_sub(&a).unwrap_or(old)),
        "inc" => formula(|old: T, limit: T| {
            T::from_bits(int::increment_wrapping(old.bits(), limit.bits()))
        }),
        "dec" => formula(|old: T, limit: T| {
            T::from_bits(int::decrement_wrapping(old.bits(), limit.bits()))
        }),
        _ => return None,
    })
}

/// A count of bits before the first that is set, or all ones if none is.
fn search<T: Integer>(count: impl Fn(T) -> u32 + Send + Sync + 'static) -> Formula {
    formula(move |a: T| Some(count(a)).filter(|&count| count < T::WIDTH).unwrap_or(u32::MAX))
}

fn sign_bits<T: Integer>(a: T) -> u32 {
    (a ^ a.right(T::WIDTH - 1)).leading_zeros()
}

fn with_carry(sum: u64) -> (u32, bool) {
    (sum as u32, sum >> 32 != 0)
}

#[inline(always)]
fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (a & b | (a | b) & !sum) >> 31 != 0)
}

#[inline(always)]
fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
    (difference, (!a & b | (!a | b) & difference) >> 31 != 0)
}

fn saturated((value, overflows): (u32, bool), limit: u32) -> (u32, bool) {
    (if overflows { limit } else { value }, overflows)
}

fn unsigned24(a: u32) -> u64 {
    a.field(0, 24).into()
}

fn signed24(a: i32) -> i64 {
    a.field(0, 24).into()
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = join(low, high).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        byte @ 0..8 => bytes[byte],
        half @ 8..12 => (bytes[2 * (half - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

pub(super) fn pack(low: impl Value, high: impl Value) -> u32 {
    (low.bits() as u32 & 0xffff) | (high.bits() as u32) << 16
}

/// Operations that exist for one combination of types only.
pub(super) fn irregular(operation: &str, types: &str) -> Option<Formula> {
    let wide = u64::from;
    Some(match (operation, types) {
        ("add_co", "u32") => formula(|a: u32, b: u32| a.overflowing_add(b)),
        ("sub_co", "u32") => formula(|a: u32, b: u32| a.overflowing_sub(b)),
        ("add_co", "i32") => formula(|a: i32, b: i32| a.overflowing_add(b)),
        ("sub_co", "i32") => formula(|a: i32, b: i32| a.overflowing_sub(b)),
        ("addc", "u32") => formula(add_with_carry),
        ("subb", "u32") => formula(subtract_with_borrow),
        ("add_co_clamp", "u32") => formula(|a, b| saturated(add_with_carry(a, b, false), u32::MAX)),
        ("sub_co_clamp", "u32") => formula(|a, b| saturated(subtract_with_borrow(a, b, false), 0)),
        ("addc_clamp", "u32") => formula(|a, b, c| saturated(add_with_carry(a, b, c), u32::MAX)),
        ("subb_clamp", "u32") => formula(|a, b, c| saturated(subtract_with_borrow(a, b, c), 0)),
        ("lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add", "u32") => {
            let amount = operation.as_bytes()[4] - b'0';
            formula(move |a: u32, b: u32| with_carry((wide(a) << amount) + wide(b)))
        }
        ("abs", "i32") => formula(i32::wrapping_abs),
        ("absdiff", "i32") => formula(|a: i32, b: i32| a.wrapping_sub(b).wrapping_abs()),
        ("add3", "u32") => formula(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        ("xad", "u32") => formula(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        ("add_lshl", "u32") => {
            formula(|a: u32, b: u32, amount: u32| a.wrapping_add(b).left(amount))
        }
        ("lshl_add", "u32") => {
            formula(|a: u32, amount: u32, c: u32| a.left(amount).wrapping_add(c))
        }
        ("lshl_add", "u64") => {
            formula(|a: u64, amount: u32, c: u64| a.left(amount % 8).wrapping_add(c))
        }

        ("mul_hi", "u32") => {
            formula(move |a: u32, b: u32| int::umul_high(wide(a), wide(b), 32) as u32)
        }
        ("mul_hi", "i32") => {
            formula(|a: i32, b: i32| int::smul_high(a.bits(), b.bits(), 32) as u32)
        }
        ("mul", "u32_u24") => formula(|a: u32, b: u32| (unsigned24(a) * unsigned24(b)) as u32),
        ("mul", "i32_i24") => formula(|a: i32, b: i32| (signed24(a) * signed24(b)) as i32),
        ("mul_hi", "u32_u24") => {
            formula(|a: u32, b: u32| ((unsigned24(a) * unsigned24(b)) >> 32) as u32)
        }
        ("mul_hi", "i32_i24") => {
            formula(|a: i32, b: i32| ((signed24(a) * signed24(b)) >> 32) as i32)
        }
        ("mad", "u32_u24") => {
            formula(|a: u32, b: u32, c: u32| c.wrapping_add((unsigned24(a) * unsigned24(b)) as u32))
        }
        ("mad", "i32_i24") => {
            formula(|a: i32, b: i32, c: i32| c.wrapping_add((signed24(a) * signed24(b)) as i32))
        }
        ("mad", "u32_u16") => {
            formula(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b)))
        }
        ("mad", "i32_i16") => {
            formula(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b)))
        }
        ("mad", "u64_u32") => {
            formula(move |a: u32, b: u32, c: u64| (wide(a) * wide(b)).overflowing_add(c))
        }
        ("mad", "i64_i32") => formula(|a: i32, b: i32, c: i64| {
            let sum = i128::from(i64::from(a) * i64::from(b)) + i128::from(c);
            (sum as i64, sum < 0)
        }),

        ("or3", "b32") => formula(|a: u32, b: u32, c: u32| a | b | c),
        ("xor3", "b32") => formula(|a: u32, b: u32, c: u32| a ^ b ^ c),
        ("and_or", "b32") => formula(|a: u32, b: u32, c: u32| a & b | c),
        ("lshl_or", "b32") => formula(|a: u32, amount: u32, c: u32| a.left(amount) | c),
        ("bfi", "b32") => formula(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        ("perm", "b32") => formula(permute_bytes),
        ("alignbit", "b32") => formula(move |high: u32, low: u32, bits: u32| {
            int::funnel_right(wide(high), wide(low), wide(bits), 32) as u32
        }),
        ("alignbyte", "b32") => formula(move |high: u32, low: u32, bytes: u32| {
            int::funnel_right(wide(high), wide(low), 8 * wide(bytes), 32) as u32
        }),
        ("bitreplicate", "b64_b32") => formula(move |a: u32| {
            (0..32).fold(0, |twice, at| twice | (3 * wide(a >> at & 1)) << (2 * at))
        }),

        ("bcnt", "u32_b32") => formula(|a: u32, sum: u32| a.count_ones().wrapping_add(sum)),
        ("mbcnt_lo" | "mbcnt_hi", "u32_b32") => formula(|a: u32, sum: u32, lower_lanes: u32| {
            (a & lower_lanes).count_ones().wrapping_add(sum)
        }),
        ("bcnt0", "i32_b32") => formula(u32::count_zeros),
        ("bcnt0", "i32_b64") => formula(u64::count_zeros),
        ("bcnt1", "i32_b32") => formula(u32::count_ones),
        ("bcnt1", "i32_b64") => formula(u64::count_ones),
        ("clz", "u32" | "i32_u32" | "i32_b32") => search(u32::leading_zeros),
        ("clz", "i32_u64" | "i32_b64") => search(u64::leading_zeros),
        ("clz", "i32") => search(sign_bits::<i32>),
        ("clz", "i32_i64") => search(sign_bits::<i64>),
        ("ctz", "b32" | "i32_b32") => search(u32::trailing_zeros),
        ("ctz", "i32_b64") => search(u64::trailing_zeros),
        ("ff0", "i32_b32") => search(u32::trailing_ones),
        ("ff0", "i32_b64") => search(u64::trailing_ones),

        ("sext", "i32_i8") => formula(|a: i32| a.field(0, 8)),
        ("sext" | "cvt", "i32_i16") => formula(|a: i16| i32::from(a)),
        ("cvt", "u32_u16") => formula(|a: u16| u32::from(a)),
        ("pack_ll", "b32_b16") => formula(|a: u32, b: u32| pack(a, b)),
        ("pack_lh", "b32_b16") => formula(|a: u32, b: u32| pack(a, b >> 16)),
        ("pack_hl", "b32_b16") => formula(|a: u32, b: u32| pack(a >> 16, b)),
        ("pack_hh", "b32_b16") => formula(|a: u32, b: u32| pack(a >> 16, b >> 16)),
        ("cvt_pk", "u16_u32") => {
            formula(|a: u32, b: u32| pack(u16::saturate(a.into()), u16::saturate(b.into())))
        }
        ("cvt_pk", "i16_i32") => {
            formula(|a: i32, b: i32| pack(i16::saturate(a.into()), i16::saturate(b.into())))
        }
        ("sat_pk", "u8_i16") => formula(|a: i32| {
            u16::from_le_bytes([0, 16].map(|at| a.field(at, 16).clamp(0, 255) as u8))
        }),
        ("ashr_pk", "i8_i32" | "u8_i32") => {
            let least = if types == "i8_i32" { -128 } else { 0 };
            formula(move |a: i32, b: i32, amount: u32| {
                u16::from_le_bytes(
                    [a, b].map(|one| one.right(amount).clamp(least, least + 255) as u8),
                )
            })
        }
        _ => return None,
    })
}
