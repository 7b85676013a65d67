//! Fits a formula to the floating-point mode and to an instruction's output modifiers.

use results::Cause;

use super::Decoder;
use super::statement::{Decoded, Statement};
use crate::emu::isa::Generation;
use crate::emu::mode::Mode;
use crate::emu::semantics::{Clamp, Finish, Formula, Kind, Type, is_exact, look_up};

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
        statement: &Statement<'_>,
    ) -> Decoded<Formula> {
        // Outside IEEE mode, a signalling NaN loses a comparison as a quiet one does.
        let lenient = (!self.mode.has(Mode::IEEE) && types.starts_with('f'))
            .then(|| look_up(&format!("{operation}_num"), types));
        let formula = lenient.flatten().or_else(|| look_up(operation, types));
        self.rounded(operation, formula.ok_or_else(|| statement.unknown())?)
    }

    /// Fails if the mode would change what `formula` gives.
    pub(super) fn rounded(&self, operation: &str, formula: Formula) -> Decoded<Formula> {
        let Some(Type { kind: Kind::Float, bits }) = formula.result() else { return Ok(formula) };
        let saturates = bits == 16 && self.mode.has(Mode::SATURATES);
        if is_exact(operation) || self.mode.rounds_to_nearest(bits) && !saturates {
            return Ok(formula);
        }
        let Mode(mode) = self.mode;
        Err(Cause::Unsupported
            .because(format!("this is not emulated in the floating-point mode {mode:#x}")))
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
