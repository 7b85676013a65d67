//! Fits a formula to the floating-point mode and to an instruction's output modifiers.

use results::Cause;

use super::Decoder;
use super::statement::{Decoded, Statement};
use crate::arith::encoding::Rounding;
use crate::emu::isa::Generation;
use crate::emu::mode::Mode;
use crate::emu::semantics::{
    Clamp, Finish, Float8, Formula, Kind, Type, ignores_rounding, look_up, look_up_rounded,
};
use crate::matrix::amd;

/// The power of two that `mul:2`, `mul:4` or `div:2` stands for.
fn output_scale(statement: &mut Statement<'_>) -> Decoded<i64> {
    let exponent = |factor: &str| ["2", "4"].iter().position(|&known| known == factor);
    let mut take = |name| Ok(statement.value(name, exponent)?.map_or(0, |at| at as i64 + 1));
    Ok(take("mul")? - take("div")?)
}

impl Decoder {
    /// The formula for an operation on those types, as the mode has it compute.
    pub(super) fn formula(
        &self,
        operation: &str,
        types: &str,
        statement: &mut Statement<'_>,
    ) -> Decoded<Formula> {
        if types.contains("fp8") || types.contains("bf8") {
            return self.of_eight_bits(operation, types, statement);
        }
        // Outside IEEE mode, a signalling NaN loses a comparison as a quiet one does.
        let lenient = (!self.mode.has(Mode::IEEE) && types.starts_with('f'))
            .then(|| look_up(&format!("{operation}_num"), types));
        let formula = lenient.flatten().or_else(|| look_up(operation, types));
        self.rounded(operation, types, formula.ok_or_else(|| statement.unknown())?)
    }

    /// What takes the place of `nearest` in the mode's way of rounding.
    pub(super) fn rounded(
        &self,
        operation: &str,
        types: &str,
        nearest: Formula,
    ) -> Decoded<Formula> {
        let Some(Type { kind: Kind::Float, bits }) = nearest.result() else { return Ok(nearest) };
        let found = match self.mode.rounding(bits) {
            _ if ignores_rounding(operation, types) => Some(nearest),
            _ if bits == 16 && self.mode.has(Mode::SATURATES) => None,
            Rounding::Nearest => Some(nearest),
            rounding => look_up_rounded(operation, types, rounding),
        };
        found.ok_or_else(|| {
            let Mode(mode) = self.mode;
            Cause::Unsupported
                .because(format!("this is not emulated in the floating-point mode {mode:#x}"))
        })
    }

    fn float8(&self, name: &str) -> Option<Float8> {
        let encoding = amd::float8(name, self.isa.target)?;
        Some(Float8 { encoding, saturates: self.mode.has(Mode::SATURATES) })
    }

    /// gfx9 picks a byte with SDWA or `op_sel`, and gfx12 with `byte_sel`.
    fn of_eight_bits(
        &self,
        operation: &str,
        types: &str,
        statement: &mut Statement<'_>,
    ) -> Decoded<Formula> {
        let formats: Vec<_> = types.split('_').map(|name| self.float8(name)).collect();
        let byte = statement.number("byte_sel")? as u32 % 4;
        Ok(match (operation, &formats[..]) {
            ("cvt", &[None, Some(from)]) => from.widening(byte),
            ("cvt_pk", &[None, Some(from)]) => {
                from.widening_pair(if statement.switches("op_sel", false)?[0] { 2 } else { 0 })
            }
            ("cvt_pk", &[Some(to), None]) => to.narrowing_pair(),
            ("cvt_sr", &[Some(to), None]) => {
                let [.., low, high] = statement.switches("op_sel", false)?.map(usize::from);
                to.stochastic_narrowing(byte as usize | low | high << 1)
            }
            ("dot4", &[None, Some(left), Some(right)]) => left.dot_product(right),
            _ => return Err(statement.unknown()),
        })
    }

    /// Takes the output modifiers, and adds them and the flushing of denormals to `formula`.
    /// Those of its `sources` that are floats are flushed.
    pub(super) fn finished(
        &self,
        formula: Formula,
        sources: &[Type],
        statement: &mut Statement<'_>,
    ) -> Decoded<Formula> {
        let (mode, mut finish) = (self.mode, Finish::default());
        for (flushed, of) in finish.flushed_sources.iter_mut().zip(sources) {
            *flushed =
                (of.kind == Kind::Float && mode.flushes_operands(of.bits)).then_some(of.bits);
        }
        if let Some(Type { kind: Kind::Float, bits }) = formula.result() {
            // gfx12 has neither of the two bits, and behaves as if only the first were set.
            let is_gfx12 = self.isa.generation == Generation::Gfx12;
            let zeroes_nan = is_gfx12 || mode.has(Mode::DX10_CLAMP);
            let is_ieee = !is_gfx12 && mode.has(Mode::IEEE);
            let scale = output_scale(statement)?;
            finish.flushes_result = mode.flushes_results(bits);
            finish.scale = if finish.flushes_result && !is_ieee { scale } else { 0 };
            let clamp = if zeroes_nan { Clamp::ZeroingNan } else { Clamp::KeepingNan };
            finish.clamp = statement.flag("clamp").then_some(clamp);
        }
        Ok(finish.apply_to(formula))
    }
}
