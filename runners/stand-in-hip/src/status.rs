//! The values of `hipError_t` that the stand-in gives.

use std::ffi::CStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Error {
    InvalidValue = 1,
    OutOfMemory = 2,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidHandle = 400,
    IllegalState = 401,
    NotFound = 500,
    IllegalAddress = 700,
    LaunchOutOfResources = 701,
}

pub(crate) type Checked<T = ()> = Result<T, Error>;

const NAMES: [(Error, &CStr); 10] = [
    (Error::InvalidValue, c"hipErrorInvalidValue"),
    (Error::OutOfMemory, c"hipErrorOutOfMemory"),
    (Error::NoDevice, c"hipErrorNoDevice"),
    (Error::InvalidDevice, c"hipErrorInvalidDevice"),
    (Error::InvalidImage, c"hipErrorInvalidImage"),
    (Error::InvalidHandle, c"hipErrorInvalidHandle"),
    (Error::IllegalState, c"hipErrorIllegalState"),
    (Error::NotFound, c"hipErrorNotFound"),
    (Error::IllegalAddress, c"hipErrorIllegalAddress"),
    (Error::LaunchOutOfResources, c"hipErrorLaunchOutOfResources"),
];

pub(crate) fn name(status: u32) -> &'static CStr {
    let known = NAMES.iter().find(|&&(error, _)| error as u32 == status);
    known.map_or(c"hipErrorUnknown", |(_, name)| name)
}

/// Fails with `error` unless `condition` holds.
pub(crate) fn require(condition: bool, error: Error) -> Checked {
    if condition { Ok(()) } else { Err(error) }
}
