//! Loads, stores and atomics.

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement};
use crate::emu::instruction::{Access, Address, Atomic, Element, Field, ScalarLoad, Transfer};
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

/// The formula of an atomic and the bytes that it works on. gfx9 gives integers no type.
fn atomic_formula(name: &str) -> Option<(Formula, u32)> {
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
    Some((formula, bytes))
}

/// Takes the modifiers that steer caches, and says whether they ask for coherence.
fn cache_policy(statement: &mut Statement<'_>) -> bool {
    for hint in ["slc", "dlc", "nt", "th"] {
        statement.flag(hint);
    }
    ["glc", "sc0", "sc1", "scc", "scope"].map(|name| statement.flag(name)).contains(&true)
}

impl Decoder {
    pub(super) fn scalar_load(
        &self,
        name: &str,
        statement: &mut Statement<'_>,
    ) -> Decoded<ScalarLoad> {
        cache_policy(statement);
        Ok(ScalarLoad {
            element: element(name.split('_').skip(1)).ok_or_else(|| statement.unknown())?,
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
        let usual_operands = match unit {
            "flat" => 2,
            "global" | "scratch" => 3,
            "buffer" => 4,
            _ => return Err(unknown),
        };
        let returns = statement.operands_left() > usual_operands;
        let first = (verb == "load" || returns || unit == "buffer")
            .then(|| statement.next())
            .transpose()?;
        let vector_address = statement.next()?;
        let data = if verb == "load" || unit == "buffer" { first } else { statement.next_if_any() };
        let data = data.ok_or_else(|| unknown.clone())?;

        let transfer = match verb {
            "load" | "store" => {
                let element = element(rest.split('_')).ok_or(unknown)?;
                let transfer = if verb == "load" { Transfer::Load } else { Transfer::Store };
                transfer(self.vgpr(data, element.words())?, element)
            }
            "atomic" if unit != "buffer" => {
                let (formula, bytes) = atomic_formula(rest).ok_or(unknown)?;
                let (words, count) = (bytes as usize / 4, formula.sources().len() - 1);
                let data = self.vgpr(data, count * words)?;
                let operands = [data, data + (count.saturating_sub(1) * words) as Vgpr];
                let old_value = first.map(|text| self.vgpr(text, words)).transpose()?;
                Transfer::Atomic(Atomic { formula, bytes, operands, old_value })
            }
            _ => return Err(unknown),
        };
        let address = self.address(unit, vector_address, statement)?;
        let transfers = Box::new([(statement.number("offset")? as i32, transfer)]);
        Ok(Access { address, transfers, coherent: cache_policy(statement) })
    }

    fn address(&self, unit: &str, vector: &str, statement: &mut Statement<'_>) -> Decoded<Address> {
        let offsets = || (vector != "off").then(|| self.vgpr(vector, 1)).transpose();
        Ok(match unit {
            "flat" => Address::Flat(self.vgpr(vector, 2)?),
            "global" => match statement.next()? {
                "off" => Address::Global(self.vgpr(vector, 2)?, None),
                base => Address::Global(self.vgpr(vector, 1)?, Some(sgpr(base)?)),
            },
            "scratch" => Address::Scratch(offsets()?, uniform(statement.next()?, Type::WORD)?),
            _ => {
                statement.flag("offen");
                let resource = sgpr(statement.next()?)?;
                Address::Buffer(offsets()?, uniform(statement.next()?, Type::WORD)?, resource)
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
        Ok(Access { address, transfers, coherent: false })
    }

    fn lds_atomic(&self, name: &str, statement: &mut Statement<'_>) -> Decoded<Access> {
        let (formula, bytes) =
            atomic_formula(&name.replace("_rtn", "")).ok_or_else(|| statement.unknown())?;
        let mut value = |words: u32| self.vgpr(statement.next()?, words as usize);
        let old_value = name.contains("_rtn").then(|| value(bytes / 4)).transpose()?;
        let (address, first) = (Address::Lds(value(1)?), value(bytes / 4)?);
        let second = if formula.sources().len() > 2 { value(bytes / 4)? } else { first };
        // Before gfx11 renamed it, a compare-and-store took the expected value first.
        let operands = if name.starts_with("cmpst_") { [second, first] } else { [first, second] };
        let atomic = Transfer::Atomic(Atomic { formula, bytes, operands, old_value });
        Ok(Access {
            address,
            transfers: Box::new([(statement.number("offset")? as i32, atomic)]),
            coherent: false,
        })
    }
}
