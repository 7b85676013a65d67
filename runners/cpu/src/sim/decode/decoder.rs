//! The state of decoding, and the scalars that stand for each IR value.

use std::ops::Range;

use lowering::ir::{Function, Instruction, Space, Symbol, Type, Value, ValueKind};
use lowering::{Target, Vendor};
use rustc_hash::FxHashMap;

use super::emitter::{Emitter, Scalar};
use super::globals::Globals;
use super::lds::Lds;
use super::shape::{self, Decoded, Unsupported};
use crate::ptx::translate::Names;
use crate::sim::program::{Action, Row, Special};

/// The deepest that constants may nest.
const MAX_NESTING: u32 = 256;

pub(super) struct Decoder<'a, 'm> {
    pub target: Target,
    pub wave_size: u32,
    pub globals: &'a Globals<'m>,
    /// `None` while initialisers are evaluated, when there is no LDS.
    pub lds: Option<Lds<'m>>,
    pub emit: Emitter,
    /// The current function's parameters and instructions.
    pub values: FxHashMap<Value<'m>, Vec<Scalar>>,
    /// The loads and stores of local variables that are kept in rows, with those rows.
    pub variable_rows: FxHashMap<Instruction<'m>, Vec<Row>>,
    /// Functions that the code so far calls by name.
    pub callees: Vec<Function<'m>>,
    pub calls_indirectly: bool,
    /// What the current function's inline PTX has declared.
    pub ptx_names: Names,
    /// The padding of each struct that has been stored to.
    pub gaps: FxHashMap<Type<'m>, Vec<Range<u64>>>,
    nesting: u32,
}

impl<'a, 'm> Decoder<'a, 'm> {
    pub(super) fn new(target: Target, globals: &'a Globals<'m>) -> Self {
        Self {
            target,
            wave_size: target.wave_size(),
            globals,
            lds: None,
            emit: Emitter::default(),
            values: FxHashMap::default(),
            variable_rows: FxHashMap::default(),
            callees: Vec::new(),
            calls_indirectly: false,
            ptx_names: Names::default(),
            gaps: FxHashMap::default(),
            nesting: 0,
        }
    }

    pub(super) fn is_amd(&self) -> bool {
        self.target.vendor() == Vendor::Amd
    }

    pub(super) fn value(&mut self, value: Value<'m>) -> Decoded<Vec<Scalar>> {
        if let Some(known) = self.values.get(&value) {
            return Ok(known.clone());
        }
        if self.nesting == MAX_NESTING {
            return Err(Unsupported(format!("a constant that nests more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let decoded = self.constant(value);
        self.nesting -= 1;
        decoded
    }

    /// A value that takes one row.
    pub(super) fn scalar(&mut self, value: Value<'m>) -> Decoded<Scalar> {
        match self.value(value)?[..] {
            [scalar] => Ok(scalar),
            _ => Err(Unsupported(format!("an operand of type `{}` here", value.ty()))),
        }
    }

    /// Applies `each` to the same element of every operand, for a result of `count` elements.
    /// An operand that is no vector goes with every element.
    pub(super) fn elementwise(
        &mut self,
        operands: &[Value<'m>],
        count: usize,
        mut each: impl FnMut(&mut Self, &[&[Scalar]]) -> Decoded<Vec<Scalar>>,
    ) -> Decoded<Vec<Scalar>> {
        let decoded = operands
            .iter()
            .map(|&operand| Ok((self.value(operand)?, shape::elements(operand.ty()).1)))
            .collect::<Decoded<Vec<_>>>()?;
        let mut result = Vec::new();
        for at in 0..count {
            let elements: Vec<_> = decoded
                .iter()
                .map(|(parts, len)| &parts[at % len * (parts.len() / len)..][..parts.len() / len])
                .collect();
            result.extend(each(self, &elements)?);
        }
        Ok(result)
    }

    pub(super) fn special(&mut self, special: Special) -> Scalar {
        self.emit.produce(Action::Read(special), &[], 32)
    }

    /// Every part of a value of that type set to `make(width)`.
    pub(super) fn filled(ty: Type<'m>, make: impl Fn(u32) -> Scalar) -> Decoded<Vec<Scalar>> {
        Ok(shape::widths(ty)?.into_iter().map(make).collect())
    }

    fn constant(&mut self, value: Value<'m>) -> Decoded<Vec<Scalar>> {
        let ty = value.ty();
        let widths = shape::widths(ty)?;
        if let Some(words) = value.number_words() {
            return Ok(words
                .into_iter()
                .zip(widths)
                .map(|(word, width)| Scalar::constant(word, width))
                .collect());
        }
        match value.kind() {
            ValueKind::Zero => Self::filled(ty, |width| Scalar::constant(0, width)),
            ValueKind::Undefined => Self::filled(ty, Scalar::undefined),
            ValueKind::Alias => self.value(value.operand(0)),
            ValueKind::Expression => self.operation(value),
            ValueKind::Number | ValueKind::Data | ValueKind::Aggregate => {
                let members =
                    (0..).map_while(|at| value.member(at)).map(|member| self.value(member));
                let parts = members.collect::<Decoded<Vec<_>>>()?.concat();
                if parts.len() == widths.len() {
                    Ok(parts)
                } else {
                    Err(Unsupported(format!("the constant `{value}`")))
                }
            }
            _ => match (value.as_symbol(), &widths[..]) {
                (Some(symbol), &[width]) => {
                    Ok(vec![Scalar::constant(self.address_of(symbol)?, width)])
                }
                _ => Err(Unsupported(format!("the operand `{value}`"))),
            },
        }
    }

    fn address_of(&mut self, symbol: Symbol<'m>) -> Decoded<u64> {
        let unsupported = |what: &str| Unsupported(format!("{what} `{}`", symbol.display_name()));
        if let Some(function) = symbol.as_function() {
            return Ok(self.globals.function_address(function));
        }
        match (symbol.as_variable(), &mut self.lds) {
            (Some(variable), Some(lds)) if variable.space() == Some(Space::LDS) => {
                lds.address_of(variable)
            }
            (Some(variable), None) if variable.space() == Some(Space::LDS) => {
                Err(unsupported("the LDS address of"))
            }
            (variable, _) => variable
                .and_then(|variable| self.globals.variable_address(variable))
                .ok_or_else(|| unsupported("the symbol")),
        }
    }
}
