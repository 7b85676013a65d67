//! The expressions of a suite file: C's arithmetic over the params and the index `i`.

mod eval;
mod number;
mod parse;

pub(crate) use eval::Expr;
pub(crate) use number::Number;
pub(crate) use parse::{ParseError, parse};

#[cfg(test)]
mod tests;
