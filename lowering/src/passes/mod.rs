//! The passes, a file each, and lowerings made of them.

mod full;
mod infer_args;
mod lds_args;
mod lds_module;
mod lds_packed;
mod lds_pointer;
mod mark_global;
mod pipeline;
mod specialize_args;
mod workarounds;

use pipeline::Unit;
pub use pipeline::{Lowering, Pass};

/// Every pass. A new one needs a file and a line here.
#[rustfmt::skip]
pub static PASSES: &[Pass] = &[
    Pass::new("vendor", |_| Ok(())),
    Pass::new("lds-args", lds_args::run),
    Pass::new("lds-module", lds_module::run),
    Pass::new("lds-pointer", lds_pointer::run),
    Pass::new("lds-packed", lds_packed::run),
    Pass::new("infer-args", infer_args::run),
    Pass::new("mark-global", mark_global::run),
    Pass::new("specialize-args", specialize_args::run),
    Pass::new("full", full::run),
    Pass::new("optimize", |unit| unit.machine.run_passes(unit.module, "default<O2>")),
];
