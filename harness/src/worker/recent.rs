//! Computed buffers, kept from one case to the next, which mostly differs only in its lowering.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::data::{Element, Values};

#[derive(Default)]
pub(super) struct Recent(HashMap<Vec<u8>, Rc<Vec<u8>>>);

/// Everything that decides the contents, as bytes, because `==` takes the two zeros for one.
/// `None` for a file, which may change, and for a list, which takes no computing.
fn recipe(values: &Values, element: Element, len: usize, seed: u64) -> Option<Vec<u8>> {
    match values {
        Values::File(_) | Values::Listed(_) => None,
        _ => rmp_serde::to_vec(&(values, element, len, seed)).ok(),
    }
}

impl Recent {
    /// Frees the contents of all but the `wanted` values, each with its type and length.
    pub(super) fn retain<'a>(
        &mut self,
        wanted: impl Iterator<Item = (&'a Values, Element, usize)>,
        seed: u64,
    ) {
        let wanted: HashSet<_> = wanted
            .filter_map(|(values, element, len)| recipe(values, element, len, seed))
            .collect();
        self.0.retain(|recipe, _| wanted.contains(recipe));
    }

    /// What [`Values::bytes`] gives.
    pub(super) fn bytes(
        &mut self,
        values: &Values,
        element: Element,
        len: usize,
        seed: u64,
    ) -> Result<Rc<Vec<u8>>, String> {
        let compute = || values.bytes(element, len, seed).map(Rc::new);
        let Some(recipe) = recipe(values, element, len, seed) else { return compute() };
        match self.0.get(&recipe) {
            Some(bytes) => Ok(Rc::clone(bytes)),
            None => compute().inspect(|bytes| _ = self.0.insert(recipe, Rc::clone(bytes))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::{Expr, Number};

    #[test]
    fn the_two_zeros_are_kept_apart() {
        let mut recent = Recent::default();
        for zero in [0.0, -0.0] {
            let values = Values::Formula(Expr::Constant(Number::Float(zero)));
            assert_eq!(*recent.bytes(&values, Element::F64, 1, 0).unwrap(), zero.to_le_bytes());
        }
    }
}
