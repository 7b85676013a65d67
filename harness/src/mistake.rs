//! Mistakes in a suite, with their place in its file.

use std::sync::Arc;

use lowering::names::UnknownName;
use miette::{Diagnostic, NamedSource, SourceSpan};
use serde::{Deserialize, Serialize};

/// Bytes of a suite file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    start: usize,
    len: usize,
}

impl Span {
    pub(crate) fn problem(self, message: impl Into<String>) -> Problem {
        Problem { span: self, message: message.into(), advice: None }
    }

    pub(crate) fn unknown(self, UnknownName { what, name, advice }: UnknownName) -> Problem {
        self.problem(format!("unknown {what} `{name}`")).advise(advice)
    }
}

impl From<serde_saphyr::Location> for Span {
    fn from(location: serde_saphyr::Location) -> Self {
        let span = location.span();
        Self {
            start: span.byte_offset().unwrap_or(span.offset()) as usize,
            len: span.byte_len().unwrap_or(0) as usize,
        }
    }
}

/// Something wrong at one place, in a file that is known elsewhere.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub span: Span,
    pub message: String,
    pub advice: Option<String>,
}

impl Problem {
    pub(crate) fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// `file` is the suite's text, unless the suite was built in memory.
    pub(crate) fn in_file(self, file: Option<&Arc<NamedSource<String>>>) -> Mistake {
        let at = file.map(|file| {
            let (Span { start, len }, end) = (self.span, file.inner().len());
            SourceSpan::from(start.min(end)..(start + len).min(end))
        });
        Mistake { message: self.message, advice: self.advice, file: file.cloned(), at }
    }
}

/// Something wrong with a suite, or with what was asked of it.
#[derive(Clone, Debug, thiserror::Error, Diagnostic)]
#[error("{message}")]
pub struct Mistake {
    message: String,
    #[help]
    advice: Option<String>,
    #[source_code]
    file: Option<Arc<NamedSource<String>>>,
    #[label]
    at: Option<SourceSpan>,
}

impl Mistake {
    /// A mistake that is at no place in a file.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), advice: None, file: None, at: None }
    }
}
