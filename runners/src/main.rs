//! The `wavecheck` command.

mod cli;
mod commands;
mod devices;
mod outcome;
mod workers;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};

fn main() -> ExitCode {
    let Cli { command, run, environment } = Cli::parse();
    outcome::exit_code(match command {
        None => commands::run(&run, &environment),
        Some(Command::Init(arguments)) => commands::init(&arguments, &environment),
        Some(Command::Completions { shell }) => commands::completions(shell),
        Some(Command::List(cases)) => commands::list(&cases, &environment),
        Some(Command::Devices) => commands::devices(&environment),
        Some(Command::Lower(arguments)) => commands::lower(&arguments, &environment),
        Some(Command::Lds(arguments)) => commands::lds(&arguments, &environment),
        Some(Command::Fuzz(arguments)) => commands::fuzz(&arguments, &environment),
        Some(Command::Compare(arguments)) => commands::compare(&arguments),
        Some(Command::Report(arguments)) => commands::report(&arguments),
        Some(Command::Worker) => workers::serve(),
    })
}
