//! The scalar types that buffers and arguments can have.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use half::{bf16, f16};
use lowering::names::{UnknownName, look_up};
use serde::{Deserialize, Serialize};

use crate::expr::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Element {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

use Element::*;

/// Each type's own name comes first. The C names let one param serve a template and a buffer.
#[rustfmt::skip]
const NAMES: [(&str, Element); 42] = [
    ("bool", Bool), ("i8", I8), ("u8", U8), ("i16", I16), ("u16", U16), ("i32", I32), ("u32", U32),
    ("i64", I64), ("u64", U64), ("f16", F16), ("bf16", Bf16), ("f32", F32), ("f64", F64),
    ("int", I32), ("unsigned", U32), ("float", F32), ("double", F64), ("half", F16), ("char", I8),
    ("short", I16), ("long", I64), ("long long", I64), ("unsigned char", U8), ("unsigned short", U16),
    ("unsigned int", U32), ("unsigned long", U64), ("unsigned long long", U64),
    ("int8_t", I8), ("uint8_t", U8), ("int16_t", I16), ("uint16_t", U16), ("int32_t", I32), ("uint32_t", U32),
    ("int64_t", I64), ("uint64_t", U64), ("size_t", U64), ("ptrdiff_t", I64), ("signed char", I8),
    ("__half", F16), ("_Float16", F16), ("__nv_bfloat16", Bf16), ("__hip_bfloat16", Bf16),
];

impl Element {
    pub(crate) fn size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    /// The values of an integer type; `None` for a floating-point one.
    #[inline]
    pub(crate) fn integers(self) -> Option<RangeInclusive<i128>> {
        let count = 1i128 << (8 * self.size());
        match self {
            Bool => Some(0..=1),
            I8 | I16 | I32 | I64 => Some(-count / 2..=count / 2 - 1),
            U8 | U16 | U32 | U64 => Some(0..=count - 1),
            F16 | Bf16 | F32 | F64 => None,
        }
    }

    /// The bits of `number` in this type, rounded if it is a floating-point type.
    #[inline]
    pub(crate) fn encode(self, number: Number) -> Result<u64, String> {
        Ok(match (self, self.integers()) {
            (_, Some(range)) => match number.as_whole() {
                Some(whole) if range.contains(&whole) => {
                    whole as u64 & (u64::MAX >> (64 - 8 * self.size()))
                }
                _ => {
                    return Err(format!(
                        "{number} is not a value of {self}, which holds the integers {} to {}",
                        range.start(),
                        range.end()
                    ));
                }
            },
            (F16, _) => f16::from_f64(number.as_float()).to_bits().into(),
            (Bf16, _) => bf16::from_f64(number.as_float()).to_bits().into(),
            (F32, _) => (number.as_float() as f32).to_bits().into(),
            _ => number.as_float().to_bits(),
        })
    }

    #[inline]
    pub(crate) fn decode(self, bits: u64) -> Number {
        let spare = 64 - 8 * self.size();
        match self {
            Bool | U8 | U16 | U32 | U64 => Number::Int(bits.into()),
            I8 | I16 | I32 | I64 => Number::Int((((bits << spare) as i64) >> spare).into()),
            F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
            Bf16 => Number::Float(bf16::from_bits(bits as u16).to_f64()),
            F32 => Number::Float(f32::from_bits(bits as u32).into()),
            F64 => Number::Float(f64::from_bits(bits)),
        }
    }

    /// Encodes the `value` of each index, from `first` on, until `bytes` is full.
    pub(super) fn fill(
        self,
        bytes: &mut [u8],
        first: usize,
        mut value: impl FnMut(usize) -> Result<Number, &'static str>,
    ) -> Result<(), String> {
        for (index, place) in (first..).zip(bytes.chunks_exact_mut(self.size())) {
            let bits = value(index).map_err(str::to_owned).and_then(|number| self.encode(number));
            let bits = bits.map_err(|why| format!("at i = {index}: {why}"))?;
            place.copy_from_slice(&bits.to_le_bytes()[..place.len()]);
        }
        Ok(())
    }

    /// The bits of each element of `bytes`.
    pub(crate) fn each(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes
            .chunks_exact(self.size())
            .map(|element| element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The little-endian bytes of one element.
    pub(crate) fn bytes(self, bits: u64) -> impl Iterator<Item = u8> {
        bits.to_le_bytes().into_iter().take(self.size())
    }

    /// The value in as few digits as tell it from its neighbours.
    pub(crate) fn show(self, bits: u64) -> String {
        match self.decode(bits) {
            Number::Float(value) if self != F64 => format!("{:?}", value as f32),
            number => number.to_string(),
        }
    }
}

impl FromStr for Element {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        look_up("type", name.trim().trim_start_matches("std::"), NAMES, |(name, _)| name)
            .map(|(_, element)| element)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(NAMES[*self as usize].0)
    }
}
