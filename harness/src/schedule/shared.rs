//! Work that several cases need, done once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use super::stop::EarlyEnd;

/// An input, and its result once a case has asked for it. It is freed with the last such case.
pub(super) struct Shared<Input, Output> {
    pub input: Input,
    output: Mutex<Option<Result<Output, EarlyEnd>>>,
}

impl<Input, Output: Clone> Shared<Input, Output> {
    /// The result, from `work` if this is the first to ask. Others wait for it.
    ///
    /// A crash is not kept, so a worker that was killed costs only the case that it was serving.
    pub(super) fn get(
        &self,
        work: impl FnOnce(&Input) -> Result<Output, EarlyEnd>,
    ) -> Result<Output, EarlyEnd> {
        let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = output.clone().unwrap_or_else(|| work(&self.input));
        if output.is_none() && outcome.as_ref().err().is_none_or(EarlyEnd::is_certain) {
            *output = Some(outcome.clone());
        }
        outcome
    }
}

/// Hands out one [`Shared`] for each key.
pub(super) struct Sharing<Key, Input, Output>(HashMap<Key, Arc<Shared<Input, Output>>>);

impl<Key: Eq + Hash, Input, Output> Sharing<Key, Input, Output> {
    pub(super) fn new() -> Self {
        Self(HashMap::new())
    }

    pub(super) fn of(
        &mut self,
        key: Key,
        input: impl FnOnce() -> Input,
    ) -> Arc<Shared<Input, Output>> {
        Arc::clone(
            self.0
                .entry(key)
                .or_insert_with(|| Arc::new(Shared { input: input(), output: Mutex::new(None) })),
        )
    }
}
