//! Operands, and the constant expressions in them.

use super::syntax::{Number, Operand};
use super::tokens::{Parsed, Token, Tokens};

/// C's, from the loosest. After a name, a `|` joins two results instead.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Tokens<'_> {
    /// `takes_lists` if round brackets hold a call's arguments, and not an expression.
    pub(super) fn operand(&mut self, takes_lists: bool) -> Parsed<Operand> {
        let inner = |tokens: &mut Self| tokens.operand(false);
        let first = if self.eat("[")? {
            Operand::Address(self.list("]", inner)?)
        } else if self.eat("{")? {
            Operand::Vector(self.list("}", inner)?)
        } else if takes_lists && self.eat("(")? {
            Operand::List(self.list(")", inner)?)
        } else {
            self.expression()?
        };
        Ok(if self.eat("|")? { Operand::Pair([first, self.term()?].into()) } else { first })
    }

    /// A number, or a name with any offset.
    pub(super) fn expression(&mut self) -> Parsed<Operand> {
        let condition = self.operation(0)?;
        if !self.eat("?")? {
            return Ok(condition);
        }
        let yes = self.nested(Self::expression)?;
        self.expect(":")?;
        let no = self.nested(Self::expression)?;
        Ok(if self.integer_of(&condition)? == 0 { no } else { yes })
    }

    pub(super) fn integer(&mut self) -> Parsed<i64> {
        let value = self.nested(Self::expression)?;
        self.integer_of(&value)
    }

    fn integer_of(&self, operand: &Operand) -> Parsed<i64> {
        match *operand {
            Operand::Number(Number::Integer(value)) => Ok(value),
            _ => Err(self.error("a whole number is needed here")),
        }
    }

    /// Applies the operators that are no looser than `loosest`.
    fn operation(&mut self, loosest: usize) -> Parsed<Operand> {
        let mut left = self.term()?;
        while let Token::Mark(mark) = self.next
            && !matches!(mark, "," | ";")
            && (mark != "|" || matches!(left, Operand::Number(_)))
            && let Some(level) = OPERATORS.iter().position(|marks| marks.contains(&mark))
            && level >= loosest
        {
            self.advance()?;
            let right = self.nested(|tokens| tokens.operation(level + 1))?;
            left = apply(mark, left, right)
                .ok_or_else(|| self.error(format!("`{mark}` does not apply to these operands")))?;
        }
        Ok(left)
    }

    fn term(&mut self) -> Parsed<Operand> {
        match self.next {
            Token::Name("WARP_SZ") => self.advance().map(|_| whole(32)),
            Token::Name(_) => {
                let name = self.dotted_name()?;
                if !self.eat("[")? {
                    return Ok(Operand::Name(name));
                }
                let index = self.integer()?;
                self.expect("]").map(|()| Operand::Element(name, index))
            }
            Token::Number(number) => self.advance().map(|_| Operand::Number(number)),
            Token::Mark("(") => {
                self.advance()?;
                let inner = self.nested(Self::expression)?;
                self.expect(")").map(|()| inner)
            }
            Token::Mark(mark @ ("+" | "-" | "!" | "~")) => {
                self.advance()?;
                apply_unary(mark, self.nested(Self::term)?)
                    .ok_or_else(|| self.error(format!("`{mark}` does not apply to this operand")))
            }
            _ => Err(self.expected("an operand")),
        }
    }
}

fn whole(value: impl Into<i64>) -> Operand {
    Operand::Number(Number::Integer(value.into()))
}

fn apply_unary(mark: &str, operand: Operand) -> Option<Operand> {
    use Number::{Double, Integer, Single};
    Some(match (mark, operand) {
        ("+", operand) => operand,
        ("!", Operand::Name(name)) => Operand::Not(name),
        ("-", Operand::Name(name)) => Operand::Negated(name),
        ("!", Operand::Number(Integer(value))) => whole(value == 0),
        ("~", Operand::Number(Integer(value))) => whole(!value),
        ("-", Operand::Number(Integer(value))) => whole(value.wrapping_neg()),
        ("-", Operand::Number(Single(bits))) => Operand::Number(Single(bits ^ 1 << 31)),
        ("-", Operand::Number(Double(value))) => Operand::Number(Double(-value)),
        _ => return None,
    })
}

fn apply(mark: &str, left: Operand, right: Operand) -> Option<Operand> {
    use Number::{Double, Integer};
    let Operand::Number(right) = right else { return None };
    match (left, right) {
        (Operand::Name(name), _) => apply(mark, Operand::Sum(name, 0), Operand::Number(right)),
        (Operand::Sum(name, a), Integer(b)) if matches!(mark, "+" | "-") => {
            Some(Operand::Sum(name, on_integers(mark, a, b)?))
        }
        (Operand::Number(Integer(a)), Integer(b)) => on_integers(mark, a, b).map(whole),
        (Operand::Number(Double(a)), Double(b)) => Some(Operand::Number(Double(match mark {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return None,
        }))),
        _ => None,
    }
}

fn on_integers(mark: &str, a: i64, b: i64) -> Option<i64> {
    Some(match mark {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => (a as u64).checked_rem(b as u64)? as i64,
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        ">>" => a.checked_shr(b.try_into().ok()?)?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "&&" => (a != 0 && b != 0).into(),
        "||" => (a != 0 || b != 0).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        _ => (a >= b).into(),
    })
}
