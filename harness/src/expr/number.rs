//! Numbers, and the operators on them. Integers are exact, and overflow is an error.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Min,
    Max,
    Pow,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Unary {
    Negate,
    Not,
    Complement,
    Abs,
    Int,
    Float,
    Floor,
    Ceil,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
}

pub(crate) type Outcome = Result<Number, &'static str>;

const OVERFLOW: &str = "the integer overflows 128 bits";
const NEEDS_INTEGERS: &str = "bit operations need integers";

impl Number {
    pub(crate) fn as_float(self) -> f64 {
        match self {
            Self::Int(value) => {
                i64::try_from(value).map_or_else(|_| value as f64, |small| small as f64)
            }
            Self::Float(value) => value,
        }
    }

    /// The number as an integer, if it has no fraction.
    pub(crate) fn as_whole(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    pub(super) fn is_true(self) -> bool {
        self != Self::Int(0) && self != Self::Float(0.0)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(value) => write!(out, "{value:?}"),
        }
    }
}

impl Unary {
    pub(super) fn apply(self, operand: Number) -> Outcome {
        let real = |function: fn(f64) -> f64| Ok(Number::Float(function(operand.as_float())));
        match (self, operand) {
            (Self::Not, _) => Ok(Number::Int((!operand.is_true()).into())),
            (Self::Negate, Number::Int(value)) => {
                value.checked_neg().map(Number::Int).ok_or(OVERFLOW)
            }
            (Self::Abs, Number::Int(value)) => value.checked_abs().map(Number::Int).ok_or(OVERFLOW),
            (Self::Complement, Number::Int(value)) => Ok(Number::Int(!value)),
            (Self::Complement, Number::Float(_)) => Err(NEEDS_INTEGERS),
            (Self::Int, Number::Int(_)) => Ok(operand),
            (Self::Int, Number::Float(value)) => Number::Float(value.trunc())
                .as_whole()
                .map(Number::Int)
                .ok_or("the value has no integer part"),
            (Self::Negate, _) => real(|value| -value),
            (Self::Abs, _) => real(f64::abs),
            (Self::Float, _) => real(|value| value),
            (Self::Floor, _) => real(f64::floor),
            (Self::Ceil, _) => real(f64::ceil),
            (Self::Sqrt, _) => real(f64::sqrt),
            (Self::Exp, _) => real(f64::exp),
            (Self::Log, _) => real(f64::ln),
            (Self::Sin, _) => real(f64::sin),
            (Self::Cos, _) => real(f64::cos),
        }
    }
}

impl Binary {
    #[inline]
    pub(super) fn apply(self, left: Number, right: Number) -> Outcome {
        match (left, right) {
            (Number::Int(left), Number::Int(right)) => {
                self.on_integers(left, right).map(Number::Int)
            }
            _ => self.on_floats(left.as_float(), right.as_float()),
        }
    }

    #[inline]
    fn on_integers(self, a: i128, b: i128) -> Result<i128, &'static str> {
        // Nearly all operands are small, and 128-bit division is many times slower.
        let small = u64::try_from(a).ok().zip(u64::try_from(b).ok());
        let power = |base: i128| base.checked_pow(b.try_into().ok()?);
        match self {
            Self::Divide | Self::Remainder if b == 0 => return Err("division by zero"),
            Self::ShiftLeft | Self::ShiftRight | Self::Pow if b < 0 => {
                return Err("the shift or exponent is negative");
            }
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => small.map_or_else(|| a.checked_div(b), |(a, b)| Some((a / b).into())),
            Self::Remainder => {
                small.map_or_else(|| a.checked_rem(b), |(a, b)| Some((a % b).into()))
            }
            Self::ShiftLeft => power(2).and_then(|factor| a.checked_mul(factor)),
            Self::ShiftRight => Some(a >> b.min(127)),
            Self::And => Some(a & b),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::Pow => power(a),
            _ => self.compare(a, b),
        }
        .ok_or(OVERFLOW)
    }

    fn on_floats(self, a: f64, b: f64) -> Outcome {
        Ok(Number::Float(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Pow => a.powf(b),
            _ => return self.compare(a, b).map(Number::Int).ok_or(NEEDS_INTEGERS),
        }))
    }

    fn compare<T: PartialOrd>(self, a: T, b: T) -> Option<i128> {
        Some(i128::from(match self {
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::Greater => a > b,
            Self::AtLeast => a >= b,
            Self::Equal => a == b,
            Self::Unequal => a != b,
            _ => return None,
        }))
    }
}
