//! The files that a run can be written as, a source file each.

mod format;
mod html;
mod json;
mod junit;
mod markdown;

pub use format::Format;
pub use markdown::comparison_markdown;

/// Every format. Each is an option of a run and of `wavecheck report`.
pub static FORMATS: &[Format] = &[json::FORMAT, junit::FORMAT, markdown::FORMAT, html::FORMAT];
