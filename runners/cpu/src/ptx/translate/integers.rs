//! Integer arithmetic.

use lowering::ptx::{Kind, Type};

use super::statements::{Problem, Translated};
use super::step::{B32, Step, is_signed};
use crate::arith::int::{self, ones, sign_extend};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::formula::{Spread, formula};

impl Emitter {
    /// `a × b + c` in the width of `c`. The factors are extended as `ty` says.
    pub(super) fn multiply_add(&mut self, [a, b, c]: [Scalar; 3], ty: Type) -> Scalar {
        let product = if is_signed(ty) && c.width > ty.width {
            formula!(|[a, b, c, _], widths| {
                let extend = |factor: u64| sign_extend(factor, (widths >> 8) as u32);
                int::add(extend(a).wrapping_mul(extend(b)), c, widths as u8 as u32)
            })
        } else {
            formula!(|[a, b, c, _], widths| int::add(a.wrapping_mul(b), c, widths as u8 as u32))
        };
        let product = product.giving(c.width).with(ty.width << 8 | c.width);
        self.compute(product.spreading(Spread::Upward), &[a, b, c])
    }

    /// The nearest value to `value` that the type has. `value` is signed if `is_from_signed`.
    pub(super) fn saturate(
        &mut self,
        value: Scalar,
        is_from_signed: bool,
        ty: Type,
    ) -> Translated<Scalar> {
        let (mut value, magnitude) = (value, ty.width - u32::from(is_signed(ty)));
        if magnitude < value.width - u32::from(is_from_signed) {
            let most = Scalar::constant(ones(magnitude), value.width);
            value = self.arithmetic(if is_from_signed { "smin" } else { "umin" }, value, most)?;
        }
        if is_from_signed && (!is_signed(ty) || ty.width < value.width) {
            let least = if is_signed(ty) { !ones::<u64>(magnitude) } else { 0 };
            value = self.arithmetic("smax", value, Scalar::constant(least, value.width))?;
        }
        Ok(self.resize(value, ty.width, is_from_signed))
    }
}

impl Step<'_, '_> {
    pub(super) fn add_or_subtract(&mut self) -> Translated<()> {
        let (ty, name) = (self.ty()?, &self.mnemonic[..3]);
        let [a, b] = self.inputs(ty)?;
        let result = if self.has("sat") {
            self.emit().arithmetic(&format!("s{name}.sat"), a, b)?
        } else {
            self.sum(a, b, ty)?
        };
        self.result(result)
    }

    /// `a + b`, or `a - b` for `sub`, with any carry in and out. Hardware subtracts by adding the
    /// complement, so after a subtraction the flag is clear if there was a borrow.
    fn sum(&mut self, a: Scalar, b: Scalar, ty: Type) -> Translated<Scalar> {
        let (carries_in, carries_out) = (self.mnemonic.ends_with('c'), self.has("cc"));
        let subtracts = self.mnemonic.starts_with("sub");
        if !carries_in && !carries_out {
            let name = if subtracts { "sub" } else { "add" };
            return self
                .per_element(ty.count, &[a, b], |emit, x| emit.arithmetic(name, x[0], x[1]));
        }
        let (flag, emit) = (self.translator.names.carry(self.translator.emit), self.emit());
        let carry = if carries_in { flag } else { Scalar::constant(subtracts.into(), 1) };
        let inputs = [a, if subtracts { emit.not(b) } else { b }, carry];
        let low =
            formula!(|[a, b, carry, _], width| int::add(a.wrapping_add(b), carry, width as u32));
        let high = formula!(|[a, b, carry, _], width| {
            ((u128::from(a) + u128::from(b) + u128::from(carry)) >> width) as u64 & 1
        });
        let sum = emit.compute(low.giving(a.width).spreading(Spread::Upward), &inputs);
        if carries_out {
            let carry = emit.compute(high.giving(1).with(a.width), &inputs);
            self.writes.push((flag, carry));
        }
        Ok(sum)
    }

    pub(super) fn multiply(&mut self) -> Translated<()> {
        let (ty, half) = (self.integer_type()?, self.any_of(&["lo", "hi", "wide"]).unwrap_or("lo"));
        let width = if half == "wide" { 2 * ty.width } else { ty.width };
        if width > 64 {
            return Err(Problem::Unknown);
        }
        let ([a, b], zero) = (self.inputs(ty)?, Scalar::constant(0, width));
        let adds = self.mnemonic.starts_with("mad");
        let c = if adds { self.input(3, Type { width, ..ty })? } else { zero };
        let product = if self.mnemonic.ends_with("24") {
            let emit = self.emit();
            let [a, b] = [a, b].map(|factor| emit.extract(factor, 0, 24));
            let whole =
                emit.multiply_add([a, b, Scalar::constant(0, 48)], Type { width: 24, ..ty });
            emit.extract(whole, if half == "hi" { 16 } else { 0 }, 32)
        } else if half == "hi" {
            let high = match is_signed(ty) {
                true => formula!(|[a, b, ..], width| int::smul_high(a, b, width as u32)),
                false => formula!(|[a, b, ..], width| int::umul_high(a, b, width as u32)),
            };
            self.emit().compute(high.giving(width), &[a, b])
        } else if self.mnemonic == "madc" || self.is_modified_by("cc") {
            self.emit().multiply_add([a, b, zero], ty)
        } else {
            let result = self.emit().multiply_add([a, b, c], ty);
            return self.result(result);
        };
        let result = match adds {
            false => product,
            true if self.has("sat") => self.emit().arithmetic("sadd.sat", product, c)?,
            true => self.sum(product, c, ty)?,
        };
        self.result(result)
    }

    pub(super) fn integer(&mut self) -> Translated<()> {
        let ty = self.ty()?;
        let (mnemonic, zero) = (self.mnemonic, Scalar::constant(0, ty.width));
        let named = |name| format!("{}{name}", if is_signed(ty) { "s" } else { "u" });
        let result = match mnemonic {
            "abs" | "neg" => {
                let [a] = self.inputs(ty)?;
                let (name, left) = if mnemonic == "abs" { ("abs", a) } else { ("sub", zero) };
                self.emit().arithmetic(name, left, a)?
            }
            "sad" => {
                let ([a, b, c], emit) = (self.inputs(ty)?, self.emit());
                let (most, least) =
                    (emit.arithmetic(&named("max"), a, b)?, emit.arithmetic(&named("min"), a, b)?);
                let distance = emit.arithmetic("sub", most, least)?;
                emit.arithmetic("add", distance, c)?
            }
            _ => {
                let (inputs, clamps) = (self.inputs::<2>(ty)?, self.has("relu"));
                self.per_element(ty.count, &inputs, |emit, x| {
                    let result = emit.arithmetic(&named(mnemonic), x[0], x[1])?;
                    if clamps { emit.arithmetic("smax", result, zero) } else { Ok(result) }
                })?
            }
        };
        self.result(result)
    }

    pub(super) fn dot_product(&mut self) -> Translated<()> {
        let (count, skipped) = match self.mnemonic {
            "dp4a" => (4, 0),
            _ => (2, if self.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
        };
        let (types, [a, b, mut sum]) =
            ([self.integer_type()?, self.integer_type()?], self.inputs(B32)?);
        let emit = self.emit();
        for at in 0..count {
            let fields =
                [(a, at * 32 / count, 32 / count, types[0]), (b, 8 * (skipped + at), 8, types[1])];
            let [x, y] = fields.map(|(whole, low, width, ty)| {
                let field = emit.extract(whole, low, width);
                emit.resize(field, 32, is_signed(ty))
            });
            sum = emit.multiply_add([x, y, sum], Type::new(Kind::Bits, 32));
        }
        self.result(sum)
    }
}
