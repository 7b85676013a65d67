//! A parsed expression, and its value.

use serde::{Deserialize, Serialize};

use super::Number;
use super::number::{Binary, Outcome, Unary};

/// The terms that all the `sum`s in one evaluation may have together.
const MOST_TERMS: u32 = 1 << 24;

/// An expression in which params have been replaced by their values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Expr {
    Constant(Number),
    /// `i` is 0, and the counter of each enclosing `sum` is one more.
    Counter(usize),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<[Expr; 2]>),
    /// `condition ? yes : no`
    Choice(Box<[Expr; 3]>),
    /// From, up to but not including, and the term.
    Sum(Box<[Expr; 3]>),
}

struct Scope {
    counters: Vec<i128>,
    terms_left: u32,
}

impl Expr {
    /// A function from `i` to the expression's value.
    pub(crate) fn evaluator(&self) -> impl FnMut(usize) -> Outcome {
        let mut scope = Scope { counters: vec![0], terms_left: 0 };
        move |index| {
            scope.counters.truncate(1);
            (scope.counters[0], scope.terms_left) = (index as i128, MOST_TERMS);
            self.value(&mut scope)
        }
    }

    #[inline]
    fn value(&self, scope: &mut Scope) -> Outcome {
        match self {
            Self::Constant(number) => Ok(*number),
            Self::Counter(depth) => Ok(Number::Int(scope.counters[*depth])),
            _ => self.compound_value(scope),
        }
    }

    fn compound_value(&self, scope: &mut Scope) -> Outcome {
        match self {
            Self::Constant(_) | Self::Counter(_) => self.value(scope),
            Self::Unary(operator, operand) => operator.apply(operand.value(scope)?),
            Self::Binary(operator, operands) => {
                operator.apply(operands[0].value(scope)?, operands[1].value(scope)?)
            }
            Self::Choice(parts) => {
                parts[if parts[0].value(scope)?.is_true() { 1 } else { 2 }].value(scope)
            }
            Self::Sum(parts) => {
                let [from, to, term] = &**parts;
                let bounds = from.value(scope)?.as_whole().zip(to.value(scope)?.as_whole());
                let (from, to) = bounds.ok_or("the bounds of a sum must be integers")?;
                (from..to).try_fold(Number::Int(0), |total, counter| {
                    scope.terms_left = scope
                        .terms_left
                        .checked_sub(1)
                        .ok_or("the sum has more than 16,777,216 terms")?;
                    scope.counters.push(counter);
                    let term = term.value(scope)?;
                    scope.counters.pop();
                    Binary::Add.apply(total, term)
                })
            }
        }
    }
}
