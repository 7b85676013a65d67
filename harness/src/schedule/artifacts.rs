//! The folder that a failed case leaves behind.
//!
//! A worker saves the buffers when a check fails, because only it has them. Whether that failure is
//! expected is known later. So the files are gathered under a name of their own, and moved into
//! place once the case has failed the run. That also lets runs share a folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, io};

use lowering::{Build, Lowering};
use results::CaseResult;
use tempfile::TempDir;

use super::case::run_case;
use super::plan::Planned;
use super::steps::Steps;
use super::stop::{EarlyEnd, Stopped};
use super::transcript::Transcript;
use crate::data::file_name;
use crate::protocol::{Form, SaveInputs};

/// Runs a case, and keeps its files if it fails a run that asks for them.
pub(super) fn run_and_keep_files(
    planned: &Planned<'_>,
    steps: &Steps<'_>,
) -> Result<CaseResult, Stopped> {
    let Some(root) = &steps.settings.artifacts else { return run_case(planned, steps, None) };
    let folder = root.join(&planned.case.device.name).join(file_name(&planned.case.id));
    let unwritable =
        |why| Stopped::Environment(format!("cannot write to {}: {why}", folder.display()));
    let staging = TempDir::with_prefix_in(".wavecheck-", root).map_err(unwritable)?;
    // `TempDir` makes its path absolute, and the current folder's name may not be UTF-8.
    let private = root.join(staging.path().file_name().unwrap_or_default());
    let (new, old) = (private.join("new"), private.join("old"));
    let mut result = run_case(planned, steps, Some(&new))?;
    let has_failed = result.status.fails_the_run();
    if has_failed {
        result.artifacts = Some(folder.display().to_string());
        gather(&new, planned, steps, &result).map_err(unwritable)?;
    }
    // An earlier run's files would pass for this one's. Those of a run beside this one may stay.
    let made = folder.metadata().and_then(|found| found.modified());
    if made.is_ok_and(|made| has_failed || made < steps.started) {
        ignoring(io::ErrorKind::NotFound, fs::rename(&folder, old)).map_err(unwritable)?;
    }
    if has_failed {
        let moved =
            fs::create_dir_all(root.join(&result.device)).and_then(|()| fs::rename(new, &folder));
        ignoring(io::ErrorKind::DirectoryNotEmpty, moved).map_err(unwritable)?;
    }
    Ok(result)
}

/// Takes it as done if another run got there first.
fn ignoring(kind: io::ErrorKind, outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|why| if why.kind() == kind { Ok(()) } else { Err(why) })
}

fn gather(
    folder: &Path,
    planned: &Planned<'_>,
    steps: &Steps<'_>,
    result: &CaseResult,
) -> io::Result<()> {
    // No worker has been here if the case failed before its launch, or took the worker down.
    if !folder.exists() {
        fs::create_dir(folder)?;
        let (program, seed) = (planned.case.variant.program.clone(), steps.settings.seed);
        let question = SaveInputs { program, seed, folder: folder.to_owned() };
        if let Err(end) = steps.ask(planned.case, question, "saving the inputs") {
            return note_missing(folder, "the inputs", end).and(describe(folder, result));
        }
    }
    describe(folder, result)?;
    match Transcript::record(planned, steps) {
        Ok(transcript) => transcript.save(folder)?,
        Err(stopped) => return note_missing(folder, "the commands", EarlyEnd::RunStopped(stopped)),
    }
    let lowered = &planned.built.input;
    let unlowered = Build { lowering: Lowering::default(), ..lowered.clone() };
    for (file, build, form) in [
        ("before.ll", &unlowered, Form::Ir),
        ("after.ll", lowered, Form::Ir),
        ("assembly.s", lowered, Form::Assembly),
    ] {
        match steps.print(planned, build, form) {
            Ok(text) => fs::write(folder.join(file), text)?,
            Err(end) => return note_missing(folder, file, end),
        }
    }
    Ok(())
}

fn describe(folder: &Path, result: &CaseResult) -> io::Result<()> {
    fs::write(folder.join("result.json"), result.to_json())?;
    save_script(&folder.join("rerun.sh"), &result.rerun)
}

fn note_missing(folder: &Path, what: &str, end: EarlyEnd) -> io::Result<()> {
    let why = match end {
        EarlyEnd::Failed(finding) => finding.to_string(),
        EarlyEnd::Skipped(why) => why,
        EarlyEnd::RunStopped(stopped) => stopped.to_string(),
    };
    fs::write(folder.join("missing.txt"), format!("{what}: {why}\n"))
}

fn save_script(path: &Path, command: &str) -> io::Result<()> {
    let here = env::current_dir()?;
    let here = here.to_string_lossy();
    let here = shlex::try_quote(&here).map_err(io::Error::other)?;
    let script = format!(
        "#!/bin/sh\n# On another machine, start this in the folder that stands for the one below.\n\
         [ ! -d {here} ] || cd {here} || exit 2\nexec {command} \"$@\"\n"
    );
    fs::write(path, script)?;
    fs::set_permissions(path, Permissions::from_mode(0o755))
}
