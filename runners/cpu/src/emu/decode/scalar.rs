//! Arithmetic on the scalar unit.

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement};
use crate::emu::instruction::{Effect, ScalarOp};
use crate::emu::semantics::{Kind, MAX_SOURCES, split_types};
use crate::emu::wave::{Uniform, named};

/// The operations that set SCC to whether their value is not zero.
const TEST_THEIR_VALUE: [&str; 21] = [
    "and", "or", "xor", "not", "nand", "nor", "xnor", "andn2", "orn2", "and_not1", "or_not1",
    "lshl", "lshr", "ashr", "bfe", "bcnt0", "bcnt1", "abs", "absdiff", "wqm", "quadmask",
];

/// The table's name for an operation, where the scalar unit means something else by its own.
fn table_name<'a>(operation: &'a str, types: &str) -> &'a str {
    match (operation, types) {
        ("add", "u32" | "i32") => "add_co",
        ("sub", "u32" | "i32") => "sub_co",
        ("min", "u32" | "i32") => "scalar_min",
        ("max", "u32" | "i32") => "scalar_max",
        ("bfe", _) => "scalar_bfe",
        _ => operation,
    }
}

/// For a form with a 16-bit immediate, such as `cmpk_eq`, the operation that it is a form of.
fn without_immediate(operation: &str) -> Option<String> {
    let (verb, rest) = operation.split_once('k')?;
    matches!(verb, "mov" | "cmov" | "add" | "mul" | "cmp").then(|| format!("{verb}{rest}"))
}

impl Decoder {
    pub(super) fn scalar(&self, name: &str, statement: &mut Statement<'_>) -> Decoded<ScalarOp> {
        let (operation, types) = split_types(name);
        let general = without_immediate(operation);
        let (operation, on_exec) = match operation.rsplit_once('_') {
            Some((operation, "saveexec")) => (operation, Some(Effect::SaveExec)),
            Some((operation, "wrexec")) => (operation, Some(Effect::WriteExec)),
            _ => (general.as_deref().unwrap_or(operation), None),
        };
        let table_types =
            if operation.ends_with("mov") && general.is_some() { "b32" } else { types };
        let formula = self.formula(table_name(operation, types), table_types, statement)?;
        let operands = formula.sources();
        let formula = self.finished(formula, operands, statement)?;
        let destination = match formula.result() {
            Some(_) => sgpr(statement.next()?)?,
            None => named::DISCARD,
        };

        // What the text leaves out is SCC, EXEC, or the destination's old value.
        let mut sources = [Uniform::Constant(0); MAX_SOURCES];
        for (source, &of) in sources.iter_mut().zip(formula.sources()) {
            *source = match statement.next_if_any().map(|text| uniform(text, of)).transpose()? {
                Some(Uniform::Constant(short)) if general.is_some() && types == "i32" => {
                    Uniform::Constant(i64::from(short as i16) as u64)
                }
                Some(given) => given,
                None if of.kind == Kind::Flag => Uniform::Register(named::SCC),
                None if on_exec.is_some() => Uniform::Register(named::EXEC),
                None => Uniform::Register(destination),
            };
        }
        let effect = on_exec.unwrap_or(if formula.gives_flag() {
            Effect::Flag
        } else if TEST_THEIR_VALUE.contains(&operation) {
            Effect::NonZero
        } else {
            Effect::None
        });
        let wide = formula.result().is_some_and(|result| result.bits == 64);
        Ok(ScalarOp { formula, sources, destination, wide, effect })
    }

    /// Moves 64 bits to the statement's next operand.
    pub(super) fn scalar_move(
        &self,
        statement: &mut Statement<'_>,
        source: Uniform,
    ) -> Decoded<ScalarOp> {
        Ok(ScalarOp { sources: [source; _], ..self.scalar("mov_b64", statement)? })
    }
}
