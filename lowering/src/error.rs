use crate::Vendor;

/// Why a file could not be lowered or compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    /// The input cannot be read, or is not valid source or IR.
    #[error("{0}")]
    Invalid(String),
    /// The input is IR for the other vendor's GPUs.
    #[error("the IR is for {0} GPUs")]
    OtherVendor(Vendor),
    /// The toolchain cannot be used for this input or lowering, through no fault of either.
    #[error("{0}")]
    Inapplicable(String),
    /// A pass or a back end turned valid input down.
    #[error("{0}")]
    Refused(String),
    /// A tool died, or a pass produced invalid IR.
    #[error("{0}")]
    Crashed(String),
    /// A tool is missing or cannot be run.
    #[error("{0}")]
    Toolchain(String),
}
