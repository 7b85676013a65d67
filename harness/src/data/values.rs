//! Where a buffer's contents come from.

use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use super::{Element, file};
use crate::expr::{Expr, Number};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Values {
    /// Elements that the suite lists, encoded.
    Listed(#[serde(with = "serde_bytes")] Vec<u8>),
    /// An expression in the index.
    Formula(Expr),
    /// Uniform between two bounds, both included. `stream` tells buffers apart.
    Random {
        bounds: [Number; 2],
        stream: u64,
    },
    File(PathBuf),
}

impl Values {
    /// The bounds of a plain `random`: any integer, or a float from 0 to 1, which does not cancel.
    pub(crate) fn default_bounds(element: Element) -> [Number; 2] {
        element.integers().map_or([0.0, 1.0].map(Number::Float), |range| {
            [*range.start(), *range.end()].map(Number::Int)
        })
    }

    /// The bytes of `len` elements.
    pub(crate) fn bytes(&self, element: Element, len: usize, seed: u64) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        match self {
            Self::Listed(listed) => return Ok(listed.clone()),
            Self::File(path) => return file::read(path, element, len),
            _ => bytes.reserve_exact(len * element.size() + 8),
        }
        self.compute(element, len, seed, |bits| {
            let end = bytes.len() + element.size();
            bytes.extend_from_slice(&bits.to_le_bytes());
            bytes.truncate(end);
        })?;
        Ok(bytes)
    }

    /// Finds the first index at which a formula has no value, without keeping any.
    pub(crate) fn check(&self, element: Element, len: usize) -> Result<(), String> {
        match self {
            Self::Formula(Expr::Constant(_)) => self.compute(element, len.min(1), 0, drop),
            Self::Formula(_) => self.compute(element, len, 0, drop),
            _ => Ok(()),
        }
    }

    fn compute(
        &self,
        element: Element,
        len: usize,
        seed: u64,
        mut emit: impl FnMut(u64),
    ) -> Result<(), String> {
        match self {
            Self::Formula(formula) => {
                let mut value = formula.evaluator();
                for index in 0..len {
                    let bits = value(index)
                        .map_err(str::to_owned)
                        .and_then(|number| element.encode(number));
                    emit(bits.map_err(|why| format!("at i = {index}: {why}"))?);
                }
            }
            &Self::Random { bounds: [low, high], stream } => {
                let mut random = Pcg64Mcg::seed_from_u64(seed ^ stream);
                let whole = element.integers().and(low.as_whole().zip(high.as_whole()));
                let (low, high) = (low.as_float(), high.as_float());
                for _ in 0..len {
                    emit(element.encode(match whole {
                        Some((low, high)) => Number::Int(
                            low + i128::from(random.random_range(0..=(high - low) as u64)),
                        ),
                        None => Number::Float(low + (high - low) * random.random::<f64>()),
                    })?);
                }
            }
            Self::Listed(_) | Self::File(_) => {}
        }
        Ok(())
    }
}
