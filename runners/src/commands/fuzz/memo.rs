//! Asking the workers nothing twice about one program.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use harness::{Loss, Request, Response, Workers};

/// Workers that remember their answers, so that the checks of a program share its front-end runs.
///
/// A request names its source by path, so this must not outlive the file's contents.
pub(super) struct Memo<'a> {
    workers: &'a dyn Workers,
    answers: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
}

impl<'a> Memo<'a> {
    pub(super) fn new(workers: &'a dyn Workers) -> Self {
        Self { workers, answers: Mutex::default() }
    }
}

impl Workers for Memo<'_> {
    fn submit(&self, request: &Request, timeout: Duration) -> Result<Response, Loss> {
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(key) = rmp_serde::to_vec(request) else {
            return self.workers.submit(request, timeout);
        };
        if let Some(known) = answers().get(&key).and_then(|it| rmp_serde::from_slice(it).ok()) {
            return Ok(known);
        }
        let response = self.workers.submit(request, timeout)?;
        answers().extend(rmp_serde::to_vec(&response).map(|answer| (key, answer)));
        Ok(response)
    }
}
