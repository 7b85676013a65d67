//! Random programs that know their own output.
//!
//! The generator strings together ways of using LDS, and takes no care over barriers. An
//! interpreter runs the draft, and each fault that it finds is repaired with one barrier or by
//! dropping the statement. So a [`Program`] is free of races, often by a single barrier, and the
//! interpreter's last run is its expected output.

mod dice;
mod generate;
mod interpret;
mod memory;
mod program;
mod repair;
mod shrink;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;

pub use dice::Dice;
pub use program::{Launch, Program};
