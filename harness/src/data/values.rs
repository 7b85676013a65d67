//! Where a buffer's contents come from.

use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Element, file};
use crate::expr::{Expr, Number};

/// The elements that one thread computes at a time.
const CHUNK: usize = 1 << 16;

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
        let mut bytes = match self {
            Self::Listed(listed) => return Ok(listed.clone()),
            Self::File(path) => return file::read(path, element, len),
            _ => vec![0; len * element.size()],
        };
        // Most buffers are small, and every worker would start a thread per core for them.
        if len <= CHUNK {
            return self.fill(&mut bytes, element, 0, seed).map(|()| bytes);
        }
        let fill =
            |(number, chunk): (usize, &mut [u8])| self.fill(chunk, element, number, seed).err();
        let chunks = bytes.par_chunks_mut(CHUNK * element.size()).enumerate();
        chunks.find_map_first(fill).map_or(Ok(bytes), Err)
    }

    /// Finds the first index at which a formula has no value, without keeping any.
    pub(crate) fn check(&self, element: Element, len: usize) -> Result<(), String> {
        let len = match self {
            Self::Formula(Expr::Constant(_)) => len.min(1),
            Self::Formula(_) => len,
            _ => 0,
        };
        let try_chunk = |number: usize| {
            let mut chunk = vec![0; CHUNK.min(len - number * CHUNK) * element.size()];
            self.fill(&mut chunk, element, number, 0).err()
        };
        (0..len.div_ceil(CHUNK)).into_par_iter().find_map_first(try_chunk).map_or(Ok(()), Err)
    }

    /// Computes the chunk with that `number`, which depends on no other.
    fn fill(
        &self,
        chunk: &mut [u8],
        element: Element,
        number: usize,
        seed: u64,
    ) -> Result<(), String> {
        match self {
            Self::Formula(formula) => element.fill(chunk, number * CHUNK, formula.evaluator()),
            &Self::Random { bounds: [low, high], stream } => {
                let mut random =
                    Pcg64Mcg::seed_from_u64(seed ^ stream ^ (number as u64).rotate_left(32));
                let whole = element.integers().and(low.as_whole().zip(high.as_whole()));
                let (low, high) = (low.as_float(), high.as_float());
                element.fill(chunk, number * CHUNK, |_| {
                    Ok(match whole {
                        Some((low, high)) => Number::Int(
                            low + i128::from(random.random_range(0..=(high - low) as u64)),
                        ),
                        None => Number::Float(low + (high - low) * random.random::<f64>()),
                    })
                })
            }
            Self::Listed(_) | Self::File(_) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    fn formula(text: &str) -> Values {
        Values::Formula(crate::expr::parse(text, &[], true).ok().unwrap())
    }

    #[test]
    fn no_chunk_of_random_values_repeats_another() {
        let random = Values::Random { bounds: Values::default_bounds(Element::U64), stream: 7 };
        let bytes = random.bytes(Element::U64, 2 * CHUNK + 1, 1).unwrap();
        assert!(Element::U64.each(&bytes).all_unique());
    }

    proptest! {
        #![proptest_config(crate::seeded(16))]

        #[test]
        fn chunks_leave_no_seam(len in 1..3 * CHUNK, bad in 0..3 * CHUNK) {
            let bytes = formula("i").bytes(Element::U32, len, 0).unwrap();
            prop_assert!(Element::U32.each(&bytes).eq(0..len as u64));

            let outcome = formula(&format!("i < {bad} ? 0 : -1")).check(Element::U8, len);
            prop_assert_eq!(outcome.is_err_and(|why| why.starts_with(&format!("at i = {bad}:"))), bad < len);
        }
    }
}
