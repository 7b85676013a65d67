//! Work that several cases need, done once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

/// An input, and its result once a case has asked for it. It is freed with the last such case.
pub(super) struct Shared<Input, Output> {
    pub input: Input,
    output: Mutex<Option<Output>>,
}

impl<Input, Output: Clone> Shared<Input, Output> {
    /// The result, from `work` if this is the first to ask. Others wait for it.
    ///
    /// An `Err` is not kept, so a worker that was killed costs only the case that it was serving.
    pub(super) fn get<E>(
        &self,
        work: impl FnOnce(&Input) -> Result<Output, E>,
    ) -> Result<Output, E> {
        let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        match &*output {
            Some(done) => Ok(done.clone()),
            None => Ok(output.insert(work(&self.input)?).clone()),
        }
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
