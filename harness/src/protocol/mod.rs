//! What joins the scheduler to its workers. Neither side imports the other.

mod code_file;
mod exchange;
mod questions;

pub(crate) use code_file::CodeFile;
pub(crate) use exchange::ask;
pub use exchange::{Loss, Request, Response, Workers, probe, version};
pub use questions::Form;
pub(crate) use questions::{
    Assemble, Built, CheckFormulas, Compile, Compiled, FrontEnd, Input, Job, Link, Print, Purpose,
    Question, Ran, SaveInputs, Start, Survey, Task, Transcribe, Version,
};
