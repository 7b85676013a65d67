//! PTX inside IR: inline assembly, and the intrinsics that stand for one instruction.

use lowering::ir::{Call, Space, Type, TypeKind};
use lowering::ptx::{self, Variable};
use results::Place;

use super::decoder::Decoder;
use super::emitter::Scalar;
use super::integer::total_width;
use super::shape::{self, Decoded, Unsupported, limbs};
use super::slots::Slots;
use crate::arith::int::sign_extend;
use crate::ptx::translate::{Binding, Passed, Problem, Surroundings, Translated, Translator};

/// The members of a struct that a call returns, or its one result, if it has one.
pub(super) fn result_types(call: Call<'_>) -> Vec<Type<'_>> {
    match call.ty().kind() {
        TypeKind::Void => Vec::new(),
        TypeKind::Struct(members) => members,
        _ => vec![call.ty()],
    }
}

/// The rows of the register that a constraint asks for.
fn register_widths(constraint: &str, ty: Type<'_>) -> Vec<u32> {
    limbs(match constraint.trim_start_matches(['=', '&']) {
        "c" | "h" => 16,
        "r" | "f" => 32,
        "l" | "d" => 64,
        _ => ty.bits() as u32,
    })
}

/// Replaces each `$0` or `${0}` with that operand's spelling.
fn substitute(template: &str, spellings: &[String]) -> Option<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        let (reference, after) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None if after.starts_with(['$', '(', '|', ')']) => after.split_at(1),
            None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        text.push_str(before);
        text.push_str(match reference {
            "$" | "|" => reference,
            "(" => "{",
            ")" => "}",
            // Each piece of assembly has labels of its own anyway.
            ":uid" => "0",
            _ => spellings.get(reference.split(':').next()?.parse::<usize>().ok()?)?,
        });
        rest = after;
    }
    Some(text + rest)
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn inline_ptx(
        &mut self,
        call: Call<'m>,
        template: &str,
        constraints: &str,
    ) -> Decoded<Vec<Scalar>> {
        let unsupported = || Unsupported(format!("the inline assembly `{}`", template.trim()));
        let types = result_types(call);
        let mut constraints = constraints.split(',').filter(|it| !it.starts_with('~'));
        let name = |number: usize| format!("%__operand{number}");
        let mut operands = Vec::new();
        for (number, (&ty, constraint)) in types.iter().zip(constraints.by_ref()).enumerate() {
            let widths = register_widths(constraint, ty);
            operands.push(Passed { name: name(number), widths, value: Vec::new() });
        }
        let mut spellings: Vec<_> = (0..operands.len()).map(name).collect();
        for (constraint, argument) in constraints.zip(call.arguments()) {
            let value = self.value(argument)?;
            let immediate = argument.as_unsigned().filter(|_| constraint.contains(['n', 'i']));
            spellings.push(match (constraint.parse::<usize>(), immediate) {
                _ if constraint.contains('*') => return Err(unsupported()),
                (Ok(tied), _) => {
                    operands.get_mut(tied).ok_or_else(unsupported)?.value = value;
                    name(tied)
                }
                (_, Some(bits)) => (sign_extend(bits, total_width(&value)) as i64).to_string(),
                _ => {
                    let widths = register_widths(constraint, argument.ty());
                    operands.push(Passed { name: name(spellings.len()), widths, value });
                    name(spellings.len())
                }
            });
        }
        self.ptx(&substitute(template, &spellings).ok_or_else(unsupported)?, &operands, &types)
    }

    /// An intrinsic, given PTX that calls its results `r0` and so on, and its arguments `a0` and so on.
    pub(super) fn intrinsic_as_ptx(&mut self, call: Call<'m>, text: &str) -> Decoded<Vec<Scalar>> {
        let (types, mut operands) = (result_types(call), Vec::new());
        for (at, ty) in types.iter().enumerate() {
            operands.push(Passed {
                name: format!("r{at}"),
                widths: limbs(ty.bits() as u32),
                value: Vec::new(),
            });
        }
        for (at, argument) in call.arguments().enumerate() {
            let parts = self.value(argument)?;
            let value = self.emit.regroup(&parts, 0, &[total_width(&parts).clamp(1, 64)]);
            operands.push(Passed { name: format!("a{at}"), widths: Vec::new(), value });
        }
        // Its names must not hide those that inline assembly has declared.
        let declared = std::mem::take(&mut self.ptx_names);
        let results = self.ptx(text, &operands, &types);
        self.ptx_names = declared;
        results
    }

    /// The first operands are the results, which have those types.
    fn ptx(&mut self, text: &str, operands: &[Passed], types: &[Type<'m>]) -> Decoded<Vec<Scalar>> {
        let invalid =
            |why: String| Unsupported(format!("{why} in the inline assembly `{}`", text.trim()));
        let statements = ptx::parse_fragment(text)
            .map_err(|why| invalid(Problem::Invalid(why.to_string()).naming("")))?;
        let (mut emit, mut names) =
            (std::mem::take(&mut self.emit), std::mem::take(&mut self.ptx_names));
        let results = Translator::new(&mut emit, &mut names, self).fragment(
            &statements,
            operands,
            types.len(),
        );
        (self.emit, self.ptx_names) = (emit, names);
        let mut value = Vec::new();
        for (rows, &ty) in
            results.map_err(|problem| invalid(problem.naming("something")))?.iter().zip(types)
        {
            value.extend(self.emit.regroup(rows, 0, &shape::widths(ty)?));
        }
        Ok(value)
    }
}

impl Surroundings for Decoder<'_, '_> {
    fn device(&self) -> &'static str {
        "sim"
    }

    fn symbol(&mut self, name: &str) -> Translated<Binding> {
        let variable = self.globals.module.variable(name);
        let variable = variable
            .ok_or_else(|| Problem::Unsupported(format!("the name `{name}` in inline assembly")))?;
        let is_shared = variable.space() == Some(Space::LDS);
        let space = if is_shared { ptx::Space::Shared } else { ptx::Space::Global };
        Ok(Binding::Memory { space, address: self.scalar(variable.value())? })
    }

    fn variable(&mut self, variable: &Variable, _: u32) -> Translated<Binding> {
        Err(Problem::Unsupported(format!("the variable `{}`", variable.name)))
    }

    fn slots(&mut self) -> Option<&mut Slots> {
        self.lds.as_mut().map(|lds| &mut lds.slots)
    }

    fn note_indirect_call(&mut self) {
        self.calls_indirectly = true;
    }

    fn place(&self, _: &str, _: u32, _: Option<(u64, u64)>) -> Option<Place> {
        None
    }
}
