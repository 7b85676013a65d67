//! Logic, shifts and bit fields.

use lowering::ptx::Type;

use super::statements::{Problem, Translated};
use super::step::{B32, Step, is_signed};
use crate::arith::int::{self, ones};
use crate::sim::decode::emitter::Scalar;
use crate::sim::formula::{Spread, formula};

/// The modes of `prmt`, each with the ordinary selectors that its four choices come to.
const PERMUTATIONS: [(&str, [u64; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

impl Step<'_, '_> {
    pub(super) fn logic(&mut self) -> Translated<()> {
        let (ty, mnemonic) = (self.integer_type()?, self.mnemonic);
        let a = self.input(1, ty)?;
        let (name, b) = match mnemonic {
            "and" | "or" | "xor" => (mnemonic, self.input(2, ty)?),
            "shl" => ("shl", self.input(2, B32)?),
            "shr" => (if is_signed(ty) { "ashr" } else { "lshr" }, self.input(2, B32)?),
            "not" => ("xor", Scalar::constant(u64::MAX, ty.width)),
            "popc" => ("ctpop", a),
            "clz" => ("ctlz", a),
            "brev" => ("bitreverse", a),
            _ => {
                let is_zero = self.emit().is_zero(a);
                return self.result(is_zero);
            }
        };
        let result = self.emit().arithmetic(name, a, b)?;
        self.result(result)
    }

    pub(super) fn truth_table(&mut self) -> Translated<()> {
        let (_, inputs, table) =
            (self.one_of(&["b32"])?, self.inputs::<3>(B32)?, self.immediate(4)?);
        let lookup = formula!(|[a, b, c, _], table| {
            let row = |at: u64| {
                let has = |input: u64, bit: u64| input ^ (at >> bit & 1).wrapping_sub(1);
                has(a, 2) & has(b, 1) & has(c, 0) & (table >> at & 1).wrapping_neg()
            };
            (0..8).fold(0, |all, at| all | row(at)) & ones::<u64>(32)
        });
        let result =
            self.emit().compute(lookup.giving(32).with(table).spreading(Spread::Bitwise), &inputs);
        self.result(result)
    }

    /// A position or a width of 32 bits or more is clamped, or wraps.
    fn limited(&mut self, amount: Scalar, clamps: bool) -> Translated<Scalar> {
        let (name, bound) = if clamps { ("umin", 32) } else { ("and", 31) };
        self.emit().arithmetic(name, amount, Scalar::constant(bound, 32))
    }

    fn clamps(&mut self) -> Translated<bool> {
        Ok(self.one_of(&["clamp", "wrap"])? == "clamp")
    }

    pub(super) fn funnel_shift(&mut self) -> Translated<()> {
        let (direction, clamps, _) =
            (self.one_of(&["l", "r"])?, self.clamps()?, self.one_of(&["b32"])?);
        let [low, high, amount] = self.inputs(B32)?;
        let shift = match direction {
            "l" => formula!(|[low, high, amount, _], _| (high << 32 | low) << (amount & 63) >> 32),
            _ => {
                formula!(|[low, high, amount, _], _| (high << 32 | low) >> (amount & 63)
                    & ones::<u64>(32))
            }
        };
        let amount = self.limited(amount, clamps)?;
        let result =
            self.emit().compute(shift.giving(32).spreading(Spread::Moved), &[low, high, amount]);
        self.result(result)
    }

    pub(super) fn permute(&mut self) -> Translated<()> {
        let (_, [low, high, mut selectors]) = (self.one_of(&["b32"])?, self.inputs(B32)?);
        if let Some(mode) =
            self.take(|word| PERMUTATIONS.iter().position(|(name, _)| *name == word))
        {
            let choose =
                formula!(|[choice, ..], mode| PERMUTATIONS[mode as usize].1[choice as usize % 4]);
            selectors = self.emit().compute(choose.giving(32).with(mode as u64), &[selectors]);
        }
        let permute = formula!(|[low, high, selectors, _], _| {
            let byte = |at: u64| {
                let selector = selectors >> (4 * at);
                let byte = (high << 32 | low) >> (8 * (selector & 7)) & 0xff;
                (if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * at)
            };
            (0..4).map(byte).sum()
        });
        let result = self
            .emit()
            .compute(permute.giving(32).spreading(Spread::Moved), &[low, high, selectors]);
        self.result(result)
    }

    pub(super) fn bit_field(&mut self) -> Translated<()> {
        let ty = self.integer_type()?;
        let result = match self.mnemonic {
            "bfe" => {
                let ([a], field) = (self.inputs(ty)?, self.field(2)?);
                self.extract_field(a, field, ty)
            }
            "bfi" => {
                let ([new, old], field) = (self.inputs(ty)?, self.field(3)?);
                let insert = formula!(|[new, old, field, _], width| {
                    let (start, width) = (field & 0xff, width as u32);
                    let mask = int::shl(ones((field >> 8) as u32), start, width);
                    old & !mask | int::shl(new, start, width) & mask
                });
                self.emit()
                    .compute(insert.giving(ty.width).spreading(Spread::Moved), &[new, old, field])
            }
            "szext" => {
                let (clamps, [a, len]) = (self.clamps()?, self.inputs(B32)?);
                let len = self.limited(len, clamps)?;
                let field = self.emit().pack(&[Scalar::constant(0, 8), len]);
                self.extract_field(a, field, ty)
            }
            "bmsk" => {
                let (clamps, [start, len]) = (self.clamps()?, self.inputs(B32)?);
                let inputs = [self.limited(start, clamps)?, self.limited(len, clamps)?];
                let mask = formula!(|[start, len, ..], _| int::shl(ones(len as u32), start, 32));
                self.emit().compute(mask.giving(32), &inputs)
            }
            "bfind" => self.find_highest(ty)?,
            "fns" if ty.width == 32 => {
                let inputs = self.inputs::<3>(B32)?;
                let find = formula!(|[mask, base, offset, _], _| nth_set_bit(
                    mask,
                    base & 31,
                    offset as i32
                ));
                self.emit().compute(find.giving(32), &inputs)
            }
            _ => return Err(Problem::Unknown),
        };
        self.result(result)
    }

    /// A position, with the length that follows it shifted left by 8.
    fn field(&mut self, at: usize) -> Translated<Scalar> {
        let byte = Type { width: 8, ..B32 };
        let parts = [self.input(at, byte)?, self.input(at + 1, byte)?];
        Ok(self.emit().pack(&parts))
    }

    fn extract_field(&mut self, value: Scalar, field: Scalar, ty: Type) -> Scalar {
        let extract = if is_signed(ty) {
            formula!(|[a, field, ..], width| {
                let (width, len) = (width as u32, ((field >> 8) as u32).min(width as u32));
                int::sign_extend(int::ashr(a, field & 0xff, width) & ones::<u64>(len), len)
                    & ones::<u64>(width)
            })
        } else {
            formula!(|[a, field, ..], width| int::lshr(a, field & 0xff, width as u32)
                & ones::<u64>((field >> 8) as u32))
        };
        self.emit().compute(extract.giving(ty.width).spreading(Spread::Shifted), &[value, field])
    }

    /// The highest bit that is not a copy of the sign, or how far it is from the top.
    fn find_highest(&mut self, ty: Type) -> Translated<Scalar> {
        let (is_from_top, [mut a]) = (self.has("shiftamt"), self.inputs(ty)?);
        let emit = self.emit();
        if is_signed(ty) {
            let signs = emit.arithmetic("ashr", a, Scalar::constant((ty.width - 1).into(), 32))?;
            a = emit.xor(a, signs);
        }
        let find = formula!(|[a, top, ..], _| a
            .checked_ilog2()
            .map_or(u32::MAX, |bit| bit ^ top as u32)
            .into());
        let top = Scalar::constant(if is_from_top { (ty.width - 1).into() } else { 0 }, 32);
        Ok(emit.compute(find.giving(32), &[a, top]))
    }
}

/// Counts from `base`, upwards or downwards. For 0, only `base` itself will do.
fn nth_set_bit(mask: u64, base: u64, count: i32) -> u64 {
    let (is_set, skipped) =
        (|bit: &u64| mask >> bit & 1 != 0, count.unsigned_abs().saturating_sub(1));
    let found = match count {
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped as usize),
        _ => (0..=base).rev().filter(is_set).nth(skipped as usize),
    };
    found.unwrap_or(u32::MAX.into())
}
