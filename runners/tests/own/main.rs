//! Users' own sources, suite files and compilers. `scripts/setup --tests` installs what this needs.

mod buffers;
mod headers;
mod init;
mod machine_code;
mod machine_sources;
mod outputs;
mod prelude;
mod ptx;
mod reduce;
mod resources;
mod saved_files;
mod services;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod toolchains;
mod unchecked;
mod vacuous;
mod verdicts;
