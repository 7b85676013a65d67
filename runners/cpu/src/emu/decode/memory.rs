//! Loads, stores and atomics.

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement};
use crate::emu::flight::Counter;
use crate::emu::instruction::{
    Access, Address, Atomic, Buffer, Element, Field, ScalarLoad, Transfer, Update,
};
use crate::emu::semantics::{Formula, Type, look_up, split_types};
use crate::emu::wave::Vgpr;

/// Reads the words after `load` or `store`, in either generation's spelling and order.
fn element<'a>(words: impl Iterator<Item = &'a str>) -> Option<Element> {
    let (mut size, mut field) = (None, Field::WORD);
    for word in words {
        size = Some(match word {
            "d16" | "hi" => {
                field = Field::half(word == "hi");
                continue;
            }
            "byte" | "ubyte" | "b8" | "u8" => (1, false),
            "sbyte" | "i8" => (1, true),
            "short" | "ushort" | "b16" | "u16" => (2, false),
            "sshort" | "i16" => (2, true),
            "dword" | "b32" => (4, false),
            "dwordx2" | "b64" => (8, false),
            "dwordx3" | "b96" => (12, false),
            "dwordx4" | "b128" => (16, false),
            "dwordx8" | "b256" => (32, false),
            "dwordx16" | "b512" => (64, false),
            _ => return None,
        });
    }
    size.map(|(bytes, signed)| Element { bytes, signed, field })
}

/// The formula of an atomic, its kind, and the bytes that it works on. gfx9 gives integers no type.
fn atomic_formula(name: &str) -> Option<(Formula, Update, u32)> {
    let (name, wide) = name.strip_suffix("_x2").map_or((name, false), |name| (name, true));
    let (operation, types) = match split_types(name) {
        (operation @ ("smin" | "smax"), "") => (&operation[1..], if wide { "i64" } else { "i32" }),
        (operation @ ("fmin" | "fmax" | "fcmpswap"), "") => {
            (&operation[1..], if wide { "f64" } else { "f32" })
        }
        (operation, "") => (operation.trim_start_matches('u'), if wide { "u64" } else { "u32" }),
        typed => typed,
    };
    let operation = match (operation, types) {
        ("wrxchg" | "storexchg", _) => "swap",
        ("cmpst" | "cmpstore", _) => "cmpswap",
        ("csub", _) => "sub_clamp",
        ("min", "f32" | "f64") => "min_num",
        ("max", "f32" | "f64") => "max_num",
        _ => operation,
    };
    let formula = look_up(operation, types)?;
    let bytes = formula.result()?.bits / 8;
    let update = match operation {
        "swap" => Update::Swap,
        "cmpswap" => Update::CompareSwap,
        _ => Update::Combine,
    };
    Some((formula, update, bytes))
}

/// Takes the modifiers that steer caches, and says whether they ask for coherence.
fn cache_policy(statement: &mut Statement<'_>) -> bool {
    let [streams, is_marked] = [&["slc", "nt"][..], &["glc", "sc0", "sc1", "scc", "scope"]]
        .map(|names| names.iter().filter(|name| statement.flag(name)).count() > 0);
    statement.flag("dlc");
    statement.flag("th");
    is_marked && !streams
}

/// Takes `glc`, `sc0` or `th`, and says whether it asks an atomic for the old value.
fn asks_for_old_value(statement: &mut Statement<'_>) -> bool {
    let hint = statement.modifier("th").is_some_and(|hint| hint.contains("RETURN"));
    statement.flag("glc") || statement.flag("sc0") || hint
}

impl Decoder {
    pub(super) fn scalar_load(
        &self,
        name: &str,
        statement: &mut Statement<'_>,
    ) -> Decoded<ScalarLoad> {
        let is_buffer = name.starts_with("buffer_");
        Ok(ScalarLoad {
            is_buffer,
            coherent: cache_policy(statement),
            element: element(name.split('_').skip(1 + usize::from(is_buffer)))
                .ok_or_else(|| statement.unknown())?,
            destination: sgpr(statement.next()?)?,
            base: sgpr(statement.next()?)?,
            index: uniform(statement.next()?, Type::WORD)?,
            offset: statement.number("offset")?,
        })
    }

    /// A `flat_`, `global_`, `scratch_` or `buffer_` instruction.
    pub(super) fn access(
        &self,
        unit: &str,
        name: &str,
        statement: &mut Statement<'_>,
    ) -> Decoded<Access> {
        let unknown = statement.unknown();
        let (verb, rest) = name.split_once('_').ok_or_else(|| unknown.clone())?;
        let (rest, to_lds) = match rest.strip_prefix("lds_") {
            Some(rest) => (rest, true),
            None => (rest, statement.flag("lds")),
        };
        if !matches!(unit, "flat" | "global" | "scratch" | "buffer") || to_lds && verb != "load" {
            return Err(unknown);
        }
        // A buffer instruction has its data first. The others have only their result there.
        let returns = if verb == "atomic" { asks_for_old_value(statement) } else { verb == "load" };
        let first =
            (!to_lds && (returns || unit == "buffer")).then(|| statement.next()).transpose()?;
        let vector_address = statement.next()?;
        let data = if verb == "load" || unit == "buffer" { first } else { Some(statement.next()?) };
        let data = |words| data.map_or(Ok(self.vector_registers), |text| self.vgpr(text, words));

        let transfer = match verb {
            "load" | "store" => {
                let element =
                    element(rest.split('_')).filter(|it| it.bytes <= 16).ok_or(unknown)?;
                let transfer = if verb == "load" { Transfer::Load } else { Transfer::Store };
                transfer(data(element.words())?, element)
            }
            "atomic" => {
                let (formula, update, bytes) = atomic_formula(rest).ok_or(unknown)?;
                let (words, count) = (bytes as usize / 4, formula.sources().len() - 1);
                let data = data(count * words)?;
                let operands = [data, data + (count.saturating_sub(1) * words) as Vgpr];
                let old_value = first.filter(|_| returns).map(|text| self.vgpr(text, words));
                let old_value = old_value.transpose()?;
                Transfer::Atomic(Atomic { formula, update, bytes, operands, old_value })
            }
            _ => return Err(unknown),
        };
        Ok(Access {
            address: self.address(unit, vector_address, statement)?,
            transfers: Box::new([(statement.number("offset")? as i32, transfer)]),
            coherent: cache_policy(statement),
            counter: Counter::of_memory(self.isa, returns),
            to_lds,
        })
    }

    fn address(&self, unit: &str, vector: &str, statement: &mut Statement<'_>) -> Decoded<Address> {
        let vectors = |count| (vector != "off").then(|| self.vgpr(vector, count)).transpose();
        Ok(match unit {
            "flat" => Address::Flat(self.vgpr(vector, 2)?),
            "global" => match statement.next()? {
                "off" => Address::Global(self.vgpr(vector, 2)?, None),
                base => Address::Global(self.vgpr(vector, 1)?, Some(sgpr(base)?)),
            },
            "scratch" => Address::Scratch(vectors(1)?, uniform(statement.next()?, Type::WORD)?),
            _ => {
                let [has_index, has_offset] = ["idxen", "offen"].map(|name| statement.flag(name));
                let first = vectors(usize::from(has_index) + usize::from(has_offset))?;
                Address::Buffer(Buffer {
                    index: first.filter(|_| has_index),
                    offset: first.filter(|_| has_offset).map(|first| first + Vgpr::from(has_index)),
                    resource: sgpr(statement.next()?)?,
                    scalar: uniform(statement.next()?, Type::WORD)?,
                })
            }
        })
    }

    /// A `ds_` instruction.
    pub(super) fn lds_access(&self, name: &str, statement: &mut Statement<'_>) -> Decoded<Access> {
        let (verb, rest) = name.split_once('_').ok_or_else(|| statement.unknown())?;
        let (verb, form) = verb.split_at(verb.find('2').unwrap_or(verb.len()));
        let loads = matches!(verb, "read" | "load");
        if !loads && !matches!(verb, "write" | "store") {
            return self.lds_atomic(name, statement);
        }
        let is_form = |word: &&str| matches!(*word, "2addr" | "stride64");
        let element = element(rest.split('_').filter(|word| !is_form(word)))
            .ok_or_else(|| statement.unknown())?;
        let offsets = if form.is_empty() && !rest.starts_with("2addr") {
            vec![statement.number("offset")?]
        } else {
            let stride = i64::from(element.bytes)
                * if form == "2st64" || rest.contains("stride64") { 64 } else { 1 };
            vec![stride * statement.number("offset0")?, stride * statement.number("offset1")?]
        };
        let words = element.words();
        let loaded =
            loads.then(|| self.vgpr(statement.next()?, offsets.len() * words)).transpose()?;
        let address = Address::Lds(self.vgpr(statement.next()?, 1)?);
        let transfer = |(position, offset): (usize, i64)| match loaded {
            Some(first) => {
                Ok((offset as i32, Transfer::Load(first + (position * words) as Vgpr, element)))
            }
            None => {
                Ok((offset as i32, Transfer::Store(self.vgpr(statement.next()?, words)?, element)))
            }
        };
        let transfers = offsets.into_iter().enumerate().map(transfer).collect::<Decoded<_>>()?;
        Ok(in_lds(address, transfers))
    }

    fn lds_atomic(&self, name: &str, statement: &mut Statement<'_>) -> Decoded<Access> {
        let (formula, update, bytes) =
            atomic_formula(&name.replace("_rtn", "")).ok_or_else(|| statement.unknown())?;
        let mut value = |words: u32| self.vgpr(statement.next()?, words as usize);
        let old_value = name.contains("_rtn").then(|| value(bytes / 4)).transpose()?;
        let (address, first) = (Address::Lds(value(1)?), value(bytes / 4)?);
        let second = if formula.sources().len() > 2 { value(bytes / 4)? } else { first };
        // Before gfx11 renamed it, a compare-and-store took the expected value first.
        let operands = if name.starts_with("cmpst_") { [second, first] } else { [first, second] };
        let atomic = Transfer::Atomic(Atomic { formula, update, bytes, operands, old_value });
        Ok(in_lds(address, Box::new([(statement.number("offset")? as i32, atomic)])))
    }
}

fn in_lds(address: Address, transfers: Box<[(i32, Transfer)]>) -> Access {
    Access { address, transfers, coherent: false, counter: Counter::Lds, to_lds: false }
}
