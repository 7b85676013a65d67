//! Computed buffers, kept from one case to the next, which mostly differs only in its lowering.

use std::rc::Rc;

use super::{Element, Values};

/// The values, their type, how many there are, and the seed.
type Recipe = (Values, Element, usize, u64);

#[derive(Default)]
pub(crate) struct Recent(Vec<(Recipe, Rc<Vec<u8>>)>);

impl Recent {
    /// Frees the contents of all but the `wanted` values.
    pub(crate) fn retain(&mut self, wanted: impl Fn(&Values, Element, usize) -> bool) {
        self.0.retain(|((values, element, len, _), _)| wanted(values, *element, *len));
    }

    /// What [`Values::bytes`] gives.
    pub(crate) fn bytes(
        &mut self,
        values: &Values,
        element: Element,
        len: usize,
        seed: u64,
    ) -> Result<Rc<Vec<u8>>, String> {
        let compute = || values.bytes(element, len, seed).map(Rc::new);
        // A file may change, and neither takes any computing.
        if matches!(values, Values::File(_) | Values::Listed(_)) {
            return compute();
        }
        let recipe = (values.clone(), element, len, seed);
        if let Some((_, bytes)) = self.0.iter().find(|(known, _)| *known == recipe) {
            return Ok(Rc::clone(bytes));
        }
        compute().inspect(|bytes| self.0.push((recipe, Rc::clone(bytes))))
    }
}
