//! The folder that a failed case leaves behind.
//!
//! A worker saves the buffers when a check fails, because only it has them. Whether that failure is
//! expected is known later: then the folder is either deleted, or completed here.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

use lowering::{Build, Lowering};
use results::CaseResult;

use super::case::{Runner, Stop};
use super::prepare::Planned;
use super::protocol::{Answer, Input, Task};
use super::{Form, Loss, Request, Response, Settings, Workers};
use crate::Case;
use crate::data::write_npy;
use crate::program::BufferSpec;

/// Where `case` keeps its files, if the run keeps any.
pub(super) fn folder(settings: &Settings, case: &Case<'_>) -> Option<PathBuf> {
    Some(settings.artifacts.as_ref()?.join(&case.device.name).join(file_name(&case.id)))
}

/// `role` is `init`, `got` or `wanted`.
pub(super) fn buffer_file(folder: &Path, buffer: &BufferSpec, role: &str) -> PathBuf {
    folder.join(format!("{}.{role}.npy", file_name(&buffer.name)))
}

/// `name` as one file name. If it had to be changed, a hash keeps it apart from others.
fn file_name(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=".contains(c);
    let plain: String = name.chars().take(160).map(|c| if is_plain(c) { c } else { '_' }).collect();
    if plain == name {
        plain
    } else {
        format!("{plain}{:08x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32)
    }
}

/// Runs cases, and keeps the files of those that fail the run.
pub(super) struct Keeper<'a> {
    pub runner: &'a Runner<'a>,
    pub settings: &'a Settings,
    pub workers: &'a dyn Workers,
}

impl Keeper<'_> {
    pub(super) fn run(&self, planned: &Planned<'_>) -> Result<CaseResult, Stop> {
        let Some(folder) = folder(self.settings, planned.case) else {
            return self.runner.run(planned);
        };
        let unwritable =
            |why| Stop::Environment(format!("cannot write to {}: {why}", folder.display()));
        // An earlier run's files would pass for this one's.
        remove(&folder).map_err(unwritable)?;
        let mut result = self.runner.run(planned)?;
        if result.status.fails_the_run() {
            result.artifacts = Some(folder.display().to_string());
            self.complete(&folder, planned, &result).map_err(unwritable)?;
        } else {
            remove(&folder).map_err(unwritable)?;
        }
        Ok(result)
    }

    fn complete(
        &self,
        folder: &Path,
        planned: &Planned<'_>,
        result: &CaseResult,
    ) -> io::Result<()> {
        // No worker has been here if the case failed before its launch, or took the worker down.
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            self.save_inputs(folder, planned.case)?;
        }
        fs::write(folder.join("result.json"), result.to_json())?;
        save_script(&folder.join("rerun.sh"), &result.rerun)?;
        self.save_code(folder, planned)
    }

    fn save_inputs(&self, folder: &Path, case: &Case<'_>) -> io::Result<()> {
        case.variant.program.buffers.iter().try_for_each(|buffer| {
            let Some(init) = &buffer.init else { return Ok(()) };
            let bytes = init.bytes(buffer.element, buffer.len, self.settings.seed);
            let path = buffer_file(folder, buffer, "init");
            write_npy(&path, buffer.element, &bytes.map_err(io::Error::other)?)
        })
    }

    /// Saves each stage of the compilation, up to one that fails.
    fn save_code(&self, folder: &Path, planned: &Planned<'_>) -> io::Result<()> {
        let (case, lowered) = (planned.case, &planned.artifact.input);
        let Ok(ir) = self.runner.compile(case, &planned.ir) else {
            return fs::write(folder.join("missing.txt"), "before.ll: the front end failed\n");
        };
        let unlowered = Build { lowering: Lowering::default(), ..lowered.clone() };
        for (file, build, form) in [
            ("before.ll", &unlowered, Form::Ir),
            ("after.ll", lowered, Form::Ir),
            ("assembly.s", lowered, Form::Assembly),
        ] {
            let name = case.variant.source.file_name();
            let toolchain = Arc::clone(&case.toolchain.overrides);
            let input = Input { name, ir: Arc::clone(&ir), build: build.clone(), toolchain };
            match self.print(input, form) {
                Ok(text) => fs::write(folder.join(file), text)?,
                Err(why) => {
                    return fs::write(folder.join("missing.txt"), format!("{file}: {why}\n"));
                }
            }
        }
        Ok(())
    }

    fn print(&self, input: Input, form: Form) -> Result<String, String> {
        match self.workers.submit(&Request(Task::Print(input, form)), self.settings.timeout) {
            Ok(Response(Answer::Printed(printed))) => {
                printed.map(|(text, _)| text).map_err(|why| why.to_string())
            }
            Err(Loss::Died(how)) => Err(format!("the compiler died: {how}")),
            _ => Err("the compiler did not answer".to_owned()),
        }
    }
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

fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
