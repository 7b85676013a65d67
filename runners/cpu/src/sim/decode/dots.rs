//! AMD's dot products.

use lowering::ir::FloatKind;

use super::decoder::Decoder;
use super::emitter::Scalar;
use super::float::float_kind;
use super::intrinsics::Intrinsic;
use super::shape::Decoded;
use crate::arith::dot::{self, IntegerDot};
use crate::arith::float::{BFloat, Format, Half, Single};
use crate::sim::formula::{Computation, formula};

/// The last input says whether to clamp the result to [0, 1].
fn float_dot<F: Format, Sum: Format>() -> Computation {
    formula!(|[a, b, sum, clamps], _| {
        let total = dot::of_halves::<F>(a as u32, b as u32, Sum::widen(sum));
        Sum::round(if clamps == 0 { total } else { dot::clamp_to_unit(total) })
    })
    .giving(Sum::WIDTH)
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn dot_product(&mut self, name: &str, intrinsic: &Intrinsic<'m>) -> Decoded<Scalar> {
        let mut words = Vec::new();
        for &argument in &intrinsic.arguments {
            let parts = self.value(argument)?;
            words.extend(self.emit.regroup(&parts, 0, &[32]));
        }
        let flag = |at| intrinsic.immediate(at).map(|flag| flag != 0);
        let (signs, count) = name.split_once("dot").ok_or_else(|| intrinsic.unsupported())?;
        let (signed, inputs) = match (signs, &words[..]) {
            ("s" | "u", &[a, b, sum, clamps]) => ([signs == "s"; 2], [a, b, sum, clamps]),
            ("su", &[_, a, _, b, sum, clamps]) => ([flag(0)?, flag(2)?], [a, b, sum, clamps]),
            ("f" | "", _) => {
                let is_bfloat = name.ends_with("bf16");
                let computation = match (count.starts_with('2'), float_kind(intrinsic.call.ty())?) {
                    (true, FloatKind::Single) if is_bfloat => float_dot::<BFloat, Single>(),
                    (true, FloatKind::Single) => float_dot::<Half, Single>(),
                    (true, FloatKind::Half) => float_dot::<Half, Half>(),
                    (true, FloatKind::BFloat) => float_dot::<BFloat, BFloat>(),
                    _ => return Err(intrinsic.unsupported()),
                };
                return Ok(self.emit.compute(computation, &words));
            }
            _ => return Err(intrinsic.unsupported()),
        };
        let count: u64 = count.parse().map_err(|_| intrinsic.unsupported())?;
        let form = count << 3
            | u64::from(signs != "u") << 2
            | u64::from(signed[1]) << 1
            | u64::from(signed[0]);
        let product = formula!(|[a, b, sum, clamps], form| {
            let dot = IntegerDot {
                count: (form >> 3) as u32,
                signed: [form & 1 != 0, form & 2 != 0],
                saturates_signed: (clamps != 0).then_some(form & 4 != 0),
            };
            dot.of(a as u32, b as u32, sum as u32).into()
        });
        Ok(self.emit.compute(product.giving(32).with(form), &inputs))
    }
}
