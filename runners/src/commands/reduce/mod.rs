//! From a case that fails to its cause, and to the least IR that shows it.
//!
//! Every step reruns the case in some other way, as an `experiment`, and looks for its `symptom`.
//! The `command` has the stage named, cuts the case down to that stage's input (`isolate`), finds
//! LLVM's pass (`blame`), lets `llvm-reduce` `shrink` the input, and keeps the `output` up to date.
//! What is shrunk stays correct IR through the reference run, its `cure` and a count of `omissions`.

mod arguments;
mod blame;
mod command;
mod cure;
mod experiment;
mod isolate;
mod omissions;
mod output;
mod shrink;
mod symptom;

pub(crate) use arguments::ReduceArguments;
pub(super) use command::reduce;
