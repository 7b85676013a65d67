//! Arithmetic on the vector unit, in all of its encodings.

use super::Decoder;
use super::lanes::data_parallel;
use super::operand::{sgpr, split_half};
use super::statement::{Decoded, Statement, unknown};
use crate::arith::dot::IntegerDot;
use crate::emu::instruction::{
    DESTINATION, Destination, Field, Operands, Place, Register, Rest, Source, Step, VectorOp,
};
use crate::emu::isa::Generation;
use crate::emu::semantics::{
    Formula, Kind, MAX_SOURCES, Type, dot_product, mixed_fma, split_types, truth_table,
};
use crate::emu::wave::{Uniform, named};

/// A mnemonic without its unit.
#[derive(Clone, Copy)]
struct Name<'a> {
    operation: &'a str,
    types: &'a str,
    /// Empty for an instruction that has only the long encoding.
    encoding: &'a str,
}

impl<'a> Name<'a> {
    fn parse(name: &'a str) -> Self {
        let encodings = ["_e32", "_e64", "_sdwa", "_e64_dpp", "_dpp"];
        let encoding = encodings.into_iter().find(|suffix| name.ends_with(suffix)).unwrap_or("");
        let (operation, types) = split_types(&name[..name.len() - encoding.len()]);
        Self { operation, types, encoding }
    }
}

/// The field that an SDWA modifier names.
fn field(name: &str) -> Option<Field> {
    match name.split_once('_') {
        Some(("BYTE", number)) => {
            Some(Field { offset: 8 * number.parse().ok().filter(|&byte: &u8| byte < 4)?, width: 8 })
        }
        Some(("WORD", number)) => Some(Field::half(number == "1")),
        _ => (name == "DWORD").then_some(Field::WORD),
    }
}

fn rest(name: &str) -> Option<Rest> {
    match name {
        "UNUSED_PAD" => Some(Rest::Zeroed),
        "UNUSED_SEXT" => Some(Rest::SignExtended),
        "UNUSED_PRESERVE" => Some(Rest::Kept),
        _ => None,
    }
}

/// Integer dot products take their signs from the types, or for `iu`, from a modifier.
fn integer_dot_product(name: Name<'_>, statement: &mut Statement<'_>) -> Decoded<Option<Formula>> {
    let (count, signed) = match name.types {
        "i32_i16" | "u32_u16" => (2, [name.types.starts_with('i'); 4]),
        "i32_i8" | "u32_u8" => (4, [name.types.starts_with('i'); 4]),
        "i32_i4" | "u32_u4" => (8, [name.types.starts_with('i'); 4]),
        "i32_iu8" => (4, statement.switches("neg_lo", false)?),
        "i32_iu4" => (8, statement.switches("neg_lo", false)?),
        _ => return Ok(None),
    };
    let saturates_signed = statement.flag("clamp").then_some(name.types.starts_with('i'));
    Ok(Some(dot_product(IntegerDot { count, signed: [signed[0], signed[1]], saturates_signed })))
}

impl VectorOp {
    pub(super) fn new(formula: Formula, operands: Operands) -> Self {
        Self { formula, operands, flags: None, narrows_exec: false, shuffle: None, indexed: 0 }
    }
}

impl Decoder {
    pub(super) fn vector(&self, name: &str, statement: &mut Statement<'_>) -> Decoded<Step> {
        let name = Name::parse(name);
        let single = |operation| Step::Vector(Box::new(operation));
        if let Some(operation) = name.operation.strip_prefix("pk_") {
            let name = Name { operation, ..name };
            let low = self.packed_half(name, &mut statement.clone(), false)?;
            return Ok(Step::Pair(Box::new([low, self.packed_half(name, statement, true)?])));
        }
        match name.operation {
            "swap" => {
                let (name, mut back) = (Name { operation: "mov", ..name }, statement.clone());
                back.reverse_next_two();
                Ok(Step::Pair(Box::new([
                    self.operation(name, statement)?,
                    self.operation(name, &mut back)?,
                ])))
            }
            "fma_mix" | "fma_mixlo" | "fma_mixhi" | "mad_mix" | "mad_mixlo" | "mad_mixhi" => {
                self.mixed(name, statement).map(single)
            }
            _ => self.operation(name, statement).map(single),
        }
    }

    /// The formula, and whether its first two operands are written in the other order.
    fn vector_formula(
        &self,
        name: Name<'_>,
        statement: &mut Statement<'_>,
    ) -> Decoded<(Formula, bool)> {
        let Name { operation, types, .. } = name;
        let reversed =
            operation.split_once("rev").filter(|(verb, _)| verb.starts_with(['s', 'l', 'a']));
        let mut operation = match reversed {
            Some((verb, rest)) => format!("{verb}{rest}"),
            None if operation.starts_with("movrel") => "mov".to_owned(),
            None => operation.replacen("cmpx", "cmp", 1),
        };
        let found = if operation == "bitop3" {
            truth_table(statement.number("bitop3")? as u8, types)
        } else if operation.starts_with("dot") && !types.contains('f') {
            integer_dot_product(name, statement)?
        } else {
            if !types.contains('f') && statement.flag("clamp") {
                operation.push_str("_clamp");
            }
            Some(self.formula(&operation, types, statement)?)
        };
        // These two see denormals in every mode.
        let sees_denormals = matches!(&*operation, "cmp_class" | "div_fmas");
        let formula = found.ok_or_else(|| statement.unknown())?;
        let flushed = if sees_denormals { &[] } else { formula.sources() };
        Ok((self.finished(formula, flushed, statement)?, reversed.is_some()))
    }

    pub(super) fn dual(&self, first: &str, second: &str) -> Decoded<Step> {
        let half = |text| {
            let statement = &mut Statement::parse(text);
            let name =
                statement.mnemonic.strip_prefix("v_dual_").ok_or_else(|| statement.unknown())?;
            let operation = self.operation(Name::parse(name), statement)?;
            statement.finish().map(|()| operation)
        };
        Ok(Step::Pair(Box::new([half(first)?, half(second)?])))
    }

    /// `v_mov_b32`, from the statement's next two operands.
    pub(super) fn vector_move(&self, statement: &mut Statement<'_>) -> Decoded<VectorOp> {
        self.operation(Name::parse("mov_b32"), statement)
    }

    fn destination(&self, name: Name<'_>, text: &str, holds: Type) -> Decoded<Destination> {
        if name.operation.starts_with("s_") {
            let register = Register::Scalar(sgpr(text)?);
            return Ok(Destination { register, holds, field: Field::WORD, rest: Rest::Zeroed });
        }
        let (text, half) = split_half(text);
        // On gfx9, the 16-bit instructions that date from gfx8 clear the other half.
        let clears = self.isa.generation == Generation::Gfx9
            && (name.operation.ends_with("legacy")
                || !name.encoding.is_empty() && name.operation != "mac");
        let (field, rest) = match holds.bits {
            16 if !clears => (Field::half(half == Some(true)), Rest::Kept),
            _ => (Field::WORD, Rest::Zeroed),
        };
        Ok(Destination {
            register: Register::Vector(self.vgpr(text, holds.words())?),
            holds,
            field,
            rest,
        })
    }

    /// What the text leaves out is VCC, a mask of lower lanes, or the destination's old value.
    fn sources(
        &self,
        name: Name<'_>,
        types: &[Type],
        destination: Option<&str>,
        statement: &mut Statement<'_>,
    ) -> Decoded<[Option<Source>; MAX_SOURCES]> {
        let mut sources = [None; MAX_SOURCES];
        for (source, &of) in sources.iter_mut().zip(types) {
            *source = Some(match (statement.next_if_any(), name.operation) {
                (Some(text), _) => self.source(text, of)?,
                _ if of.kind == Kind::Flag => {
                    Source::plain(Place::Flag(Uniform::Register(named::VCC)), of)
                }
                (_, "mbcnt_lo") => Source::plain(Place::LowerLanes { high: false }, of),
                (_, "mbcnt_hi") => Source::plain(Place::LowerLanes { high: true }, of),
                _ => self.source(destination.ok_or_else(|| statement.unknown())?, of)?,
            });
        }
        Ok(sources)
    }

    fn operation(&self, name: Name<'_>, statement: &mut Statement<'_>) -> Decoded<VectorOp> {
        let verb = name.operation.strip_prefix("s_").unwrap_or(name.operation);
        let (formula, reversed) =
            self.vector_formula(Name { operation: verb, ..name }, statement)?;
        let written = formula.result().map(|_| statement.next()).transpose()?;
        let destination =
            written.zip(formula.result()).map(|(text, holds)| self.destination(name, text, holds));
        let destination = destination.transpose()?;
        let narrows_exec = verb.starts_with("cmpx");
        let names_flags =
            formula.gives_flag() && (!narrows_exec || self.isa.generation == Generation::Gfx9);
        let flags = names_flags.then(|| sgpr(statement.next()?)).transpose()?;

        // Modifiers count operands as they are written, so reversing them comes last.
        let mut types = formula.sources().to_vec();
        if reversed {
            types.swap(0, 1);
            types[0].bits = types[0].bits.min(types[1].bits);
        }
        let listed =
            statement.operands_left().min(types.iter().filter(|of| of.kind != Kind::Flag).count());
        let mut operands =
            Operands { sources: self.sources(name, &types, written, statement)?, destination };
        if name.encoding == "_sdwa" {
            select_fields(&mut operands, statement)?;
        } else {
            select_halves(&mut operands, &types, listed, statement)?;
        }
        let mut shuffle =
            name.encoding.ends_with("_dpp").then(|| data_parallel(statement)).transpose()?;
        if reversed {
            operands.sources.swap(0, 1);
            shuffle.iter_mut().for_each(|shuffle| shuffle.source = 1);
        }
        let indexed = match verb {
            "movrels" => 1,
            "movreld" => DESTINATION,
            "movrelsd" => 1 | DESTINATION,
            _ if verb.starts_with("movrel") => return Err(statement.unknown()),
            _ => 0,
        };
        let shuffle = shuffle.map(Box::new);
        Ok(VectorOp { formula, operands, flags, narrows_exec, shuffle, indexed })
    }

    /// The operation that gives the low or the high result of a `v_pk_` instruction.
    fn packed_half(
        &self,
        name: Name<'_>,
        statement: &mut Statement<'_>,
        high: bool,
    ) -> Decoded<VectorOp> {
        let selections =
            [statement.switches("op_sel", false)?, statement.switches("op_sel_hi", true)?];
        let negations =
            [statement.switches("neg_lo", false)?, statement.switches("neg_hi", false)?];
        let (mut selects, negates) = (selections[usize::from(high)], negations[usize::from(high)]);
        let (formula, reversed) = self.vector_formula(name, statement)?;
        let holds = formula.result().ok_or_else(|| statement.unknown())?;
        let whole = Type { bits: 2 * holds.bits, ..holds };
        let written = statement.next()?;
        let first = self.vgpr(written, whole.words())?;
        if name.operation == "mov" {
            // Each half moves one of the two operands, both selected by `op_sel`.
            if high {
                statement.reverse_next_two();
            }
            selects[0] = selections[0][usize::from(high)];
        }

        let mut sources = [None; MAX_SOURCES];
        // `v_pk_fmac` adds to its destination.
        let count = statement.operands_left().max(formula.sources().len());
        for at in 0..count.min(MAX_SOURCES) {
            let text = statement.next_if_any().unwrap_or(written);
            let mut source = self.source(text, holds)?;
            match (selects[at], holds.bits, &mut source.place) {
                (false, ..) => {}
                (_, 16, _) => source.adjustment.field = Field::half(true),
                (.., Place::Vector(register)) => *register = self.vgpr(text, 2)? + 1,
                (.., Place::Uniform(Uniform::Register(register))) => *register += 1,
                (.., Place::Uniform(Uniform::Constant(value))) => *value >>= 32,
                _ => return Err(unknown("operand", text)),
            }
            if negates[at] {
                source.negate(holds);
            }
            sources[at] = Some(source).filter(|_| at < formula.sources().len());
        }
        if reversed {
            sources.swap(0, 1);
        }
        let (register, field, rest) = match holds.bits {
            16 => (first, Field::half(high), Rest::Kept),
            _ => (first + u16::from(high), Field::WORD, Rest::Zeroed),
        };
        let destination =
            Some(Destination { register: Register::Vector(register), holds, field, rest });
        Ok(VectorOp::new(formula, Operands { sources, destination }))
    }

    fn mixed(&self, name: Name<'_>, statement: &mut Statement<'_>) -> Decoded<VectorOp> {
        let (is_high, [a, b, c, _]) =
            (statement.switches("op_sel", false)?, statement.switches("op_sel_hi", false)?);
        let type_of = |is_half| if is_half { Type::HALF } else { Type::SINGLE };
        let (is_half, gives_half) = ([a, b, c], name.types == "f16");
        let mut destination = self.destination(
            Name { encoding: "", ..name },
            statement.next()?,
            type_of(gives_half),
        )?;
        if name.operation.ends_with("mixhi") {
            destination.field = Field::half(true);
        }
        let mut sources = self.sources(name, &is_half.map(type_of), None, statement)?;
        for (at, source) in sources.iter_mut().flatten().enumerate() {
            if is_half[at] && is_high[at] {
                source.adjustment.field = Field::half(true);
            }
        }
        let operands = Operands { sources, destination: Some(destination) };
        let is_fused = name.operation.starts_with("fma");
        let formula =
            self.rounded(name.operation, name.types, mixed_fma(is_half, gives_half, is_fused))?;
        Ok(VectorOp::new(self.finished(formula, &is_half.map(type_of), statement)?, operands))
    }
}

/// Applies the modifiers of SDWA, which reads and writes bytes and halves.
fn select_fields(operands: &mut Operands, statement: &mut Statement<'_>) -> Decoded<()> {
    for (source, name) in operands.sources.iter_mut().flatten().zip(["src0_sel", "src1_sel"]) {
        source.adjustment.field = statement.value(name, field)?.unwrap_or(Field::WORD);
    }
    if let Some(destination) = &mut operands.destination {
        destination.field = statement.value("dst_sel", field)?.unwrap_or(Field::WORD);
        destination.rest = statement.value("dst_unused", rest)?.unwrap_or(Rest::Zeroed);
    }
    Ok(())
}

/// Applies `op_sel`, which has a switch for each of the `listed` sources and then the destination.
fn select_halves(
    operands: &mut Operands,
    types: &[Type],
    listed: usize,
    statement: &mut Statement<'_>,
) -> Decoded<()> {
    let is_high = statement.switches("op_sel", false)?;
    let refusal = || Err(unknown("modifier", "op_sel"));
    let destination_is_high = is_high[listed.min(3)..].contains(&true);
    for (at, (source, of)) in operands.sources.iter_mut().flatten().zip(types).enumerate() {
        // A source that is not listed is the destination.
        if of.kind != Kind::Flag && if at < listed { is_high[at] } else { destination_is_high } {
            if of.bits != 16 {
                return refusal();
            }
            source.adjustment.field = Field::half(true);
        }
    }
    match &mut operands.destination {
        _ if !destination_is_high => {}
        Some(written) if written.holds.bits == 16 => {
            (written.field, written.rest) = (Field::half(true), Rest::Kept)
        }
        _ => return refusal(),
    }
    Ok(())
}
