//! Runs a program, and says what was found.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::builder::PossibleValuesParser;
use device::{Options, ProgramSettings};
use gpu_runtime::{Report, Settings};
use itertools::Itertools;
use lowering::Target;
use results::{
    CaseResult, Cause, DeviceRecord, Executed, Finding, RaceCheck, Results, Run, Stage, Status,
};

use super::record;
use crate::outcome::{Exit, Outcome, complain};
use crate::session::{Environment, Session};

#[derive(clap::Args)]
pub(crate) struct ExecArguments {
    /// The CPU device; auto takes the one that runs the back end's output
    #[arg(long, default_value = "auto", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["auto"].into_iter().chain(gpu_runtime::device_names())))]
    device: String,
    /// The GPU that the program finds [default: the one that its code is for]
    #[arg(long, value_name = "T")]
    target: Option<Target>,
    /// Check bounds, but not for races or unset memory
    #[arg(long)]
    no_sanitize: bool,
    /// The seed of wave orders
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the result to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the launches as a suite, DIR/recorded.yaml, with up to 256 MiB of their data
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// `timeout` is the one on the command line. Without it, a program may take as long as it likes.
pub(crate) fn exec(
    arguments: &ExecArguments,
    environment: &Environment,
    timeout: Option<Duration>,
) -> Outcome {
    let (started, clock) = (jiff::Timestamp::now(), Instant::now());
    let (program, json) = (&arguments.command[0], arguments.json.as_deref());
    json.map(results::check_writable).transpose()?;
    arguments.record.as_deref().map(results::prepare_folder).transpose()?;
    let outputs = results::Outputs::new(json);
    arguments.command.iter().try_for_each(|word| outputs.spare(Path::new(word)))?;
    let session = Session::start(environment)?;
    // The terminal sends Ctrl-C to the program too. Outliving it leaves no temporary files behind.
    ctrlc::set_handler(gpu_runtime::interrupt).map_err(Exit::unusable)?;
    let options = Options {
        deadline: timeout.and_then(|timeout| clock.checked_add(timeout)),
        seed: arguments.seed,
        threads: session.jobs,
        check_races: !arguments.no_sanitize,
        ..Options::default()
    };
    let settings = Settings {
        device: Some(arguments.device.to_lowercase()).filter(|name| name != "auto"),
        records: arguments.record.is_some(),
        program: ProgramSettings {
            target: arguments.target,
            options,
            toolchain: session.toolchain.clone(),
        },
    };
    let mut command = Command::new(program);
    command.args(&arguments.command[1..]);
    let report = gpu_runtime::run(command, settings).map_err(Exit::unusable)?;
    if gpu_runtime::was_interrupted() {
        return Err(Exit::Interrupted);
    }
    tell(&report);
    if let Some(file) = json {
        let case = result(arguments, &report, clock.elapsed());
        let run = Run {
            started: format!("{started:.0}"),
            seconds: case.seconds,
            seed: arguments.seed,
            toolchain: session.versions(&[]),
            devices: vec![DeviceRecord { device: case.device.clone(), model: None, driver: None }],
            selected: 1,
            ..Run::default()
        };
        let results = Results { format: results::FORMAT, run, cases: vec![case] };
        results::write_atomically(file, results.to_json().as_bytes())?;
    }
    if let Some(folder) = &arguments.record {
        record::write(report.recording, folder, &session.toolchain)?;
    }
    // As a shell does, this gives 128 and the signal for a program that one has ended.
    let status =
        report.run.status().and_then(|status| status.code().or(status.signal().map(|it| 128 + it)));
    match status.filter(|_| report.run.findings.is_empty()) {
        Some(0) => Ok(()),
        Some(code) => Err(Exit::Program(code as u8)),
        None => Err(Exit::Unexpected),
    }
}

fn tell(Report { run, has_called, .. }: &Report) {
    run.warnings.iter().for_each(|warning| complain(format_args!("wavecheck: warning: {warning}")));
    if !has_called {
        complain(
            "wavecheck: warning: the program never called wavecheck's runtime, so nothing was checked",
        );
    }
    let death = run.wrong_end(0).filter(|it| it.cause == Cause::Crash && run.findings.is_empty());
    for finding in run.findings.iter().chain(&death) {
        complain(format_args!("wavecheck: {}: {finding}", finding.cause));
    }
}

/// The run as the one case of a result file.
fn result(arguments: &ExecArguments, report: &Report, took: Duration) -> CaseResult {
    let name = Path::new(&arguments.command[0]).file_name().unwrap_or_default().to_string_lossy();
    let (device, target) =
        report.ran_on.map_or((&*arguments.device, String::new()), |(device, target)| {
            (device, target.to_string())
        });
    let failed = report.run.wrong_end(0).filter(|_| report.run.findings.is_empty());
    let findings = report.run.findings.iter().cloned().chain(failed);
    let findings: Vec<Finding> = findings.map(|finding| finding.at(Stage::Execution)).collect();
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect_vec();
    let launched = report.ran_on.is_some();
    CaseResult {
        id: format!("exec/{name}[{target}]"),
        suite: "exec".to_owned(),
        test: name.into_owned(),
        target,
        device: device.to_owned(),
        launched,
        executed: launched.then_some(match device {
            "sim" => Executed::Ir,
            "ptx" => Executed::Ptx,
            _ => Executed::MachineCode,
        }),
        status: if findings.is_empty() { Status::Pass } else { Status::Fail },
        cause: findings.first().map(|finding| finding.cause),
        message: Some(findings.iter().join("\n")).filter(|text| !text.is_empty()),
        findings,
        race_check: launched.then_some(if arguments.no_sanitize {
            RaceCheck::Disabled
        } else {
            RaceCheck::Whole
        }),
        seconds: took.as_secs_f64(),
        rerun: shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
        ..CaseResult::default()
    }
}
