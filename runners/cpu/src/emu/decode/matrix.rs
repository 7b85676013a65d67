//! MFMA and WMMA.

use super::Decoder;
use super::operand::uniform;
use super::statement::{Decoded, Statement, unknown};
use crate::emu::instruction::{MatrixOp, MatrixSource};
use crate::emu::semantics::{Kind, Type};
use crate::emu::wave::Uniform;
use crate::matrix::amd::{self, Modifiers};
use crate::matrix::{Fragment, Number};

impl Decoder {
    /// A constant stands for every element.
    fn matrix_source(&self, text: &str, fragment: &Fragment) -> Decoded<MatrixSource> {
        let (count, bits) = (fragment.words(), fragment.number.bits());
        if text.starts_with(['v', 'a']) {
            return Ok(MatrixSource::Registers(self.vgpr(text, count)?, count));
        }
        let is_integer = matches!(fragment.number, Number::Integer { .. });
        let of = match fragment.number {
            Number::BFloat => Type::SINGLE,
            _ => Type {
                kind: if is_integer { Kind::Signed } else { Kind::Float },
                bits: bits.max(16),
            },
        };
        let Uniform::Constant(value) = uniform(text, of)? else {
            return Err(unknown("operand", text));
        };
        let words = match fragment.number {
            Number::Double => [value as u32, (value >> 32) as u32],
            Number::BFloat => [(value as u32 >> 16) * 0x1_0001; 2],
            Number::Half => [(value as u32 & 0xffff) * 0x1_0001; 2],
            _ => [value as u32; 2],
        };
        Ok(MatrixSource::Constant(words, count))
    }

    pub(super) fn matrix(&self, name: &str, statement: &mut Statement<'_>) -> Decoded<MatrixOp> {
        let [low, high, whole] =
            ["neg_lo", "neg_hi", "neg"].map(|it| statement.switches(it, false));
        let (low, high, whole) = (low?, high?, whole?);
        statement.flag("op_sel_hi");
        let modifiers = Modifiers {
            broadcast: (statement.number("cbsz")? as usize, statement.number("abid")? as usize),
            lane_pattern: statement.number("blgp")? as usize,
            signed: [low[0], low[1]],
            is_high: statement.switches("op_sel", false)?[2],
            saturates: statement.flag("clamp"),
        };
        let mut product = amd::product(name, self.isa.target, self.wave_size, modifiers)
            .ok_or_else(|| statement.unknown())?;
        if !matches!(product.result.number, Number::Integer { .. }) {
            // The halves of a register of A or B could be negated apart. For C, `neg_hi` means |C|.
            if low[..2] != high[..2] {
                return Err(unknown("modifier", "neg_hi"));
            }
            for (at, source) in product.sources.iter_mut().enumerate() {
                (source.is_negated, source.is_absolute) =
                    (low[at] || whole[at], at == 2 && high[at]);
            }
        }
        let count = product.result.words();
        let destination = (self.vgpr(statement.next()?, count)?, count);
        let [a, b, c] =
            product.sources.each_ref().map(|it| self.matrix_source(statement.next()?, it));
        Ok(MatrixOp { sources: [a?, b?, c?], destination, product })
    }
}
