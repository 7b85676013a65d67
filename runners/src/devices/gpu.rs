//! What `cuda` and `hip` share.

use std::ffi::CString;

use results::{Cause, Finding};

/// A call that failed.
#[derive(Debug, thiserror::Error)]
#[error("{call} failed with {error}")]
pub(crate) struct DriverError {
    pub call: &'static str,
    /// The error's name in the vendor's documentation.
    pub error: String,
}

pub(crate) type DriverResult<T = ()> = Result<T, DriverError>;

impl From<DriverError> for Finding {
    fn from(error: DriverError) -> Self {
        Cause::Fault.because(error.to_string())
    }
}

pub(crate) fn c_string(text: &str) -> DriverResult<CString> {
    CString::new(text).map_err(|_| DriverError {
        call: "passing text to the driver",
        error: "a NUL byte in it".to_owned(),
    })
}
