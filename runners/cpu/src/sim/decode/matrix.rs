//! Matrix instructions.

use super::decoder::Decoder;
use super::emitter::{Emitter, Scalar};
use super::intrinsics::Intrinsic;
use super::shape::{self, Decoded};
use crate::matrix::Product;
use crate::matrix::amd::{self, Modifiers};
use crate::sim::program::Action;

impl Emitter {
    /// Gives the words of the result. The parts of each operand are laid end to end.
    pub(crate) fn multiply(&mut self, product: Product, operands: [&[Scalar]; 3]) -> Vec<Scalar> {
        let mut words = Vec::new();
        for (parts, fragment) in operands.into_iter().zip(&product.sources) {
            words.extend(self.regroup(parts, 0, &vec![32; fragment.words()]));
        }
        self.pass(&words);
        let widths = vec![32; product.result.words()];
        self.effect(Action::Multiply(Box::new(product)), &[]);
        self.receive(0, &widths)
    }
}

impl<'m> Decoder<'_, 'm> {
    /// MFMA and WMMA.
    pub(super) fn amdgpu_matrix(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let number = |at| intrinsic.immediate(at).map(|number| number as usize);
        let (mut modifiers, is_mfma) = (Modifiers::default(), name.starts_with("mfma"));
        let positions = match intrinsic.arguments.len() {
            6 if is_mfma => {
                (modifiers.broadcast, modifiers.lane_pattern) =
                    ((number(3)?, number(4)?), number(5)?);
                [0, 1, 2]
            }
            6 if name.contains(".iu") => {
                (modifiers.signed, modifiers.saturates) =
                    ([number(0)? != 0, number(2)? != 0], number(5)? != 0);
                [1, 3, 4]
            }
            count @ (3 | 4) => {
                modifiers.is_high = count == 4 && number(3)? != 0;
                [0, 1, 2]
            }
            _ => return Err(intrinsic.unsupported()),
        };
        let mut product = amd::product(name, self.target, self.wave_size, modifiers)
            .ok_or_else(|| intrinsic.unsupported())?;
        // On doubles, gfx942 reads the lane pattern as the operands to negate.
        if name.starts_with("mfma.f64") && self.target.name() != "gfx90a" {
            for (at, source) in product.sources.iter_mut().enumerate() {
                source.is_negated = modifiers.lane_pattern >> at & 1 != 0;
            }
        }
        let [a, b, c] = positions.map(|at| self.value(intrinsic.arguments[at]));
        let words = self.emit.multiply(product, [&a?, &b?, &c?]);
        Ok(self.emit.regroup(&words, 0, &shape::widths(intrinsic.call.ty())?))
    }
}
