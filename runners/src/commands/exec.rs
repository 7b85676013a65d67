//! `wavecheck exec`

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::builder::PossibleValuesParser;
use device::Options;
use gpu_runtime::{Report, Settings};
use itertools::Itertools;
use lowering::Target;
use results::{
    CaseResult, Cause, DeviceRecord, Executed, Finding, RaceCheck, Results, Run, Stage, Status,
};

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
    let outputs = results::Outputs::new(json);
    arguments.command.iter().try_for_each(|word| outputs.spare(Path::new(word)))?;
    let session = Session::start(environment)?;
    // The terminal sends Ctrl-C to the program too. Outliving it leaves no temporary files behind.
    ctrlc::set_handler(gpu_runtime::interrupt).map_err(Exit::unusable)?;
    let settings = Settings {
        device: Some(arguments.device.to_lowercase()).filter(|name| name != "auto"),
        target: arguments.target,
        options: Options {
            deadline: timeout.and_then(|timeout| clock.checked_add(timeout)),
            seed: arguments.seed,
            threads: session.jobs,
            check_races: !arguments.no_sanitize,
            ..Options::default()
        },
        toolchain: session.toolchain.clone(),
    };
    let mut report =
        gpu_runtime::run(Command::new(program).args(&arguments.command[1..]), settings)
            .map_err(Exit::unusable)?;
    if report.was_interrupted {
        return Err(Exit::Interrupted);
    }
    if report.status.is_none() && report.findings.is_empty() {
        report.findings.push(Cause::Timeout.because("time ran out in the program's host code"));
    }
    if !report.has_called {
        report.warnings.push(
            "the program never called wavecheck's runtime, so nothing was checked".to_owned(),
        );
    }
    report
        .warnings
        .iter()
        .for_each(|warning| complain(format_args!("wavecheck: warning: {warning}")));
    report.findings.iter().for_each(|it| complain(format_args!("wavecheck: {}: {it}", it.cause)));
    if let Some(signal) = report
        .status
        .and_then(|status| status.signal().map(|_| status))
        .filter(|_| report.findings.is_empty())
    {
        complain(format_args!("wavecheck: the program died ({signal})"));
    }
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
    // As a shell does, this gives 128 and the signal for a program that one has ended.
    let status =
        report.status.and_then(|status| status.code().or(status.signal().map(|it| 128 + it)));
    match status.filter(|_| report.findings.is_empty()) {
        Some(0) => Ok(()),
        Some(code) => Err(Exit::Program(code as u8)),
        None => Err(Exit::Unexpected),
    }
}

/// The run as the one case of a result file.
fn result(arguments: &ExecArguments, report: &Report, took: Duration) -> CaseResult {
    let name = Path::new(&arguments.command[0]).file_name().unwrap_or_default().to_string_lossy();
    let (device, target) =
        report.ran_on.map_or((&*arguments.device, String::new()), |(device, target)| {
            (device, target.to_string())
        });
    let failed = report.status.filter(|status| !status.success() && report.findings.is_empty());
    let findings = report.findings.iter().cloned().chain(failed.map(gpu_runtime::wrong_end));
    let findings: Vec<Finding> = findings.map(|finding| finding.at(Stage::Execution)).collect();
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect_vec();
    let launched = report.launches > 0;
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
