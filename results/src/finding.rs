//! A check that did not hold.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Cause, Stage};

/// A check that did not hold.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[error("{message}")]
pub struct Finding {
    /// The kind of check.
    pub cause: Cause,
    /// The step of the case that found it. A device leaves this to the harness.
    pub stage: Option<Stage>,
    /// What happened.
    pub message: String,
}

impl Cause {
    /// A finding of this kind.
    pub fn because(self, message: impl Into<String>) -> Finding {
        Finding { cause: self, stage: None, message: message.into() }
    }
}

impl Finding {
    /// The same finding, as found by `stage`.
    #[must_use]
    pub fn at(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }
}
