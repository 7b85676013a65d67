//! Doing no step of the back end twice.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// Somewhere to keep the back end's work, since many lowerings come to the same code.
pub trait Memo {
    /// What `work` gives, or gave before for equal `inputs`, which do not name the toolchain.
    fn get_or<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &impl Serialize,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error>;
}

pub(super) struct Forgetful;

impl Memo for Forgetful {
    fn get_or<T>(
        &self,
        _: &impl Serialize,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        work()
    }
}
