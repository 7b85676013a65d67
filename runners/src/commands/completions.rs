//! `wavecheck completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::outcome::{Outcome, say};

pub(crate) fn completions(shell: Shell) -> Outcome {
    // The generator panics if its reader goes away, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wavecheck", &mut script);
    say(String::from_utf8_lossy(&script).trim_end());
    Ok(())
}
