//! What a report format provides.

use crate::History;

/// A kind of report file.
#[derive(Debug)]
pub struct Format {
    /// The option that asks for it, without the dashes.
    pub name: &'static str,
    /// That option's help.
    pub help: &'static str,
    /// The file's text.
    pub render: fn(&History) -> String,
}
