//! From the command line to a command.

use std::process::ExitCode;
use std::sync::Arc;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches};

use super::{
    cc, compare, completions, devices, exec, fuzz, init, lds, list, lower, reduce, report, run,
};
use crate::cli::{Cli, Command};
use crate::outcome::{Exit, exit_code};
use crate::session::{Environment, Session};

/// Does what this process's arguments say: all that the `wavecheck` binary does.
pub fn command_line() -> ExitCode {
    crate::serve_if_worker();
    let matches = Cli::command().get_matches();
    let Cli { command, run, environment } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    exit_code(match command {
        None => run::run(&run, &environment),
        Some(Command::Init(arguments)) => init::init(&arguments, &environment),
        Some(Command::Completions { shell }) => completions::completions(shell),
        Some(Command::List(cases)) => list::list(&cases, &environment),
        Some(Command::Devices) => devices::devices(&environment),
        Some(Command::Lower(arguments)) => lower::lower(&arguments, &environment),
        Some(Command::Lds(arguments)) => lds::lds(&arguments, &environment),
        Some(Command::Cc(arguments)) => cc::cc(&arguments, &environment),
        Some(Command::Exec(arguments)) => {
            let is_given = matches.value_source("timeout") == Some(ValueSource::CommandLine);
            exec::exec(&arguments, &environment, is_given.then_some(environment.timeout))
        }
        Some(Command::Fuzz(arguments)) => fuzz::fuzz(&arguments, &environment),
        Some(Command::Reduce(arguments)) => reduce::reduce(&arguments, &environment),
        Some(Command::Compare(arguments)) => compare::compare(&arguments),
        Some(Command::Report(arguments)) => report::report(&arguments),
    })
}

/// A session that Ctrl-C and SIGTERM stop.
pub(super) fn start_session(environment: &Environment) -> Result<Session, Exit> {
    let session = Session::start(environment)?;
    let pool = Arc::clone(&session.pool);
    ctrlc::set_handler(move || pool.stop()).map_err(Exit::unusable)?;
    Ok(session)
}
