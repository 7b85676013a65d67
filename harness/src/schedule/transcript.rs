//! Every command that compiles a case, as data and as a script that runs them again.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use lowering::{Invocation, Language, Source};
use tempfile::TempDir;

use super::plan::{Planned, plan};
use super::settings::Settings;
use super::steps::Steps;
use super::stop::{EarlyEnd, Stopped};
use crate::matrix::Case;
use crate::protocol::{Transcribe, Workers};

/// The script, and the folder beside it that has its files.
const SCRIPT: &str = "commands.sh";
const FILES: &str = "commands";
const SOURCES: &str = "source";

/// What happened when a case was compiled once more, with no cache and a tool for each of LLVM's
/// steps. It ends with the tool that failed, if one did.
pub struct Transcript {
    pub invocations: Vec<Invocation>,
    /// The IR that the lowering starts from, as text or bitcode, unless there is none.
    pub ir: Option<PathBuf>,
    /// Where [`Transcript::save`] puts the sources if they are gone after the run, from that folder.
    pub copies_of_sources: Vec<PathBuf>,
    script: String,
    folder: TempDir,
}

impl Transcript {
    /// The names that [`Transcript::save`] writes.
    pub const NAMES: [&str; 2] = [SCRIPT, FILES];

    pub fn of(
        case: &Case<'_>,
        settings: &Settings,
        workers: &dyn Workers,
    ) -> Result<Self, Stopped> {
        Self::record(&plan(std::slice::from_ref(case))[0], &Steps::new(settings, workers, 1))
    }

    pub(super) fn record(planned: &Planned<'_>, steps: &Steps<'_>) -> Result<Self, Stopped> {
        let case = planned.case;
        let folder = TempDir::new_in(steps.workers.folder()).map_err(Stopped::environment)?;
        let root = std::path::absolute(folder.path()).map_err(Stopped::environment)?;
        let (mut front_end, mut copies_of_sources) = (planned.ir.input.clone(), Vec::new());
        // A built-in suite is unpacked there, and is gone after the run.
        if case.suite.folder.starts_with(steps.workers.folder()) {
            let source = &mut front_end.source;
            copy_with_headers(source, &root.join(SOURCES)).map_err(Stopped::environment)?;
            for path in [&mut source.path].into_iter().chain(&mut source.linked) {
                let copy = Path::new(SOURCES).join(path.file_name().unwrap_or_default());
                *path = root.join(&copy);
                copies_of_sources.push(Path::new(FILES).join(copy));
            }
        }
        let build = planned.built.input.clone();
        let question = Transcribe { front_end, build, folder: root.clone() };
        if let Err(EarlyEnd::RunStopped(stopped)) = steps.ask(case, question, "the compiler") {
            return Err(stopped);
        }
        let invocations = Invocation::take_all(&root);
        let ir =
            Transcribe::IR_NAMES.map(|name| root.join(name)).into_iter().find(|it| it.exists());
        let script =
            Script { root: &root }.of(planned, &invocations, ir.as_deref(), steps.settings);
        Ok(Self { invocations, ir, copies_of_sources, script, folder })
    }

    /// Writes the script and its files into `folder`.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        copy_folder(self.folder.path(), &folder.join(FILES))?;
        fs::write(folder.join(SCRIPT), &self.script)?;
        fs::set_permissions(folder.join(SCRIPT), Permissions::from_mode(0o755))
    }
}

fn copy_with_headers(source: &Source, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    let beside = source.folder().read_dir()?.flatten().map(|entry| entry.path());
    let headers = beside.filter(|file| file.extension().is_some_and(|it| it == "h"));
    let copy = |file: PathBuf| fs::copy(&file, to.join(file.file_name().unwrap_or_default()));
    headers.chain(source.paths().map(Path::to_owned)).try_for_each(|file| copy(file).map(drop))
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    from.read_dir()?.try_for_each(|entry| {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { fs::copy(from, to).map(drop) }
    })
}

/// Writes shell commands in which `$files` stands for `root`, so that the files can move.
struct Script<'a> {
    root: &'a Path,
}

impl Script<'_> {
    fn of(
        &self,
        planned: &Planned<'_>,
        invocations: &[Invocation],
        ir: Option<&Path>,
        settings: &Settings,
    ) -> String {
        let mut lines = Vec::new();
        for (position, it) in invocations.iter().enumerate() {
            // Clang is given ever more headers, until a source compiles.
            let is_superseded = !it.has_succeeded && position + 1 < invocations.len();
            lines.push(match is_superseded {
                true => format!(
                    "# Refused, and so tried again: {}",
                    self.command(it).replace('\n', "\n# ")
                ),
                false => self.command(it),
            });
        }
        let (case, build) = (planned.case, &planned.built.input);
        if let Some(ir) = ir.filter(|_| !build.lowering.is_vendor()) {
            let program = settings.command.first().map_or("wavecheck", String::as_str);
            let lower = format!(
                "{} lower {} --target {} --opt {} --lowering {} -o \"$files\"/lowered.ll",
                self.word(program),
                self.path(ir),
                build.target,
                build.opt,
                self.word(&build.lowering.to_string())
            );
            let is_source = case.source().language() == Ok(Language::Cpp);
            let front_end = invocations.iter().position(|it| it.has_succeeded && is_source);
            lines.insert(front_end.map_or(0, |last| last + 1), lower);
        }
        format!(
            "#!/bin/sh\n# The commands that compile {}.\n\
             # Each has its files in a numbered folder, as they were, so it can be run alone.\n\
             files=$(cd \"$(dirname \"$0\")/{FILES}\" && pwd) || exit 2\nset -e\n\n{}\n",
            case.id.replace(char::is_control, " "),
            lines.join("\n\n")
        )
    }

    fn command(&self, invocation: &Invocation) -> String {
        let Invocation { words, current_dir, files, stdin, .. } = invocation;
        let words = words.iter().map(|word| self.word(word)).join(" ");
        let stdin = stdin.iter().map(|file| format!(" <{}", self.path(file))).join("");
        let stdout = self.path(&files.join("stdout"));
        format!("(cd {} && {words}{stdin} >{stdout})", self.path(current_dir))
    }

    fn path(&self, path: &Path) -> String {
        self.word(&path.to_string_lossy())
    }

    fn word(&self, word: &str) -> String {
        let quoted = |part| shlex::try_quote(part).unwrap_or_default();
        let root = self.root.to_string_lossy();
        match word {
            "" => quoted(word).into_owned(),
            _ => word
                .split(&*root)
                .map(|it| if it.is_empty() { it.into() } else { quoted(it) })
                .join("\"$files\""),
        }
    }
}
