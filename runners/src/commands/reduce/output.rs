//! The folder of results. Each file is replaced whole, so it is complete whenever the command ends.

use std::fs;
use std::path::{Path, PathBuf};

use harness::spec::{list, one};
use harness::{Suite, Transcript};
use itertools::Itertools;
use lowering::Tool;
use results::Finding;

use super::arguments::ReduceArguments;
use super::experiment::{DATA, Experiment, IR_FILE, Workspace};
use crate::commands::runner::write;
use crate::outcome::Exit;
use crate::session::Environment;

const SUITE: &str = "reduced.yaml";
/// Starts the suite, and so marks a folder whose files may be replaced.
const MARK: &str = "# Written by `wavecheck reduce`.\n";

pub(super) struct Output {
    folder: PathBuf,
    /// What any command that runs the suite needs too.
    options: Vec<String>,
    /// What has been found out, as labels and text.
    pub facts: Vec<(&'static str, String)>,
    /// The command that compiles the IR, in which `%s` stands for its file.
    compile: Option<Vec<String>>,
}

impl Output {
    /// Refuses a folder in which it would replace an input, or a file that is not an earlier result.
    pub(super) fn new(
        arguments: &ReduceArguments,
        environment: &Environment,
        suites: &[Suite],
    ) -> Result<Self, Exit> {
        let mut options = Vec::new();
        if let Some(folder) = &environment.toolchain {
            options.extend(["--toolchain".to_owned(), folder.display().to_string()]);
        }
        if arguments.seed != 0 {
            options.extend(["--seed".to_owned(), arguments.seed.to_string()]);
        }
        let output =
            Self { folder: arguments.output.clone(), options, facts: Vec::new(), compile: None };
        let named = arguments.cases.suites.iter().map(Path::new);
        let inputs = named
            .chain(suites.iter().flat_map(Suite::files))
            .flat_map(fs::canonicalize)
            .collect_vec();
        let is_earlier_result =
            fs::read_to_string(output.folder.join(SUITE)).is_ok_and(|it| it.starts_with(MARK));
        for path in output.paths().filter(|path| path.symlink_metadata().is_ok()) {
            let is_input = path
                .canonicalize()
                .is_ok_and(|it| inputs.iter().any(|input| input.starts_with(&it)));
            if is_input || !is_earlier_result {
                let why =
                    format!("this would replace {}: name another folder with -o", path.display());
                return Err(Exit::unusable(why));
            }
        }
        Ok(output)
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        [IR_FILE, SUITE, DATA]
            .into_iter()
            .chain(Transcript::NAMES)
            .map(|name| self.folder.join(name))
    }

    /// Replaces an earlier result with the case as it is: its commands, its data and its suite.
    pub(super) fn begin(
        &self,
        workspace: &Workspace<'_>,
        transcript: &Transcript,
        finding: &Finding,
    ) -> Result<(), Exit> {
        let mut original = workspace.original.clone();
        let mut save = || {
            for path in self.paths().filter(|path| path.symlink_metadata().is_ok()) {
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            }
            transcript.save(&self.folder)?;
            for file in workspace.folder().join(DATA).read_dir().into_iter().flatten().flatten() {
                fs::create_dir_all(self.folder.join(DATA))?;
                fs::copy(file.path(), self.folder.join(DATA).join(file.file_name()))?;
            }
            match &transcript.copies_of_sources[..] {
                [] => {}
                [only] => original.test.source = one(only.display()),
                all => original.test.source = list(all.iter().map(|copy| copy.display())),
            }
            std::io::Result::Ok(())
        };
        save().map_err(|why| self.unwritable(why))?;
        self.save(&original, finding)
    }

    /// From now on, the `RUN` line compiles IR as `experiment` does.
    pub(super) fn compile_like(
        &mut self,
        workspace: &Workspace<'_>,
        experiment: &Experiment,
    ) -> Result<(), Exit> {
        let Experiment { target, lowering, opt, .. } = experiment;
        let (tool, form) = match lowering.llvm_pipeline() {
            Some(_) => (Tool::Opt, Some("-S")),
            None => (Tool::Llc, None),
        };
        let invocations = workspace.transcript(experiment)?.invocations;
        let invocation = invocations.into_iter().find(|it| it.tool == tool);
        let words = match invocation.filter(|_| tool == Tool::Opt || lowering.is_vendor()) {
            Some(it) => {
                let is_wanted =
                    |word: &&String| !word.starts_with("-filetype=") && *word != "-mattr=";
                let options =
                    it.words.iter().take_while(|word| *word != "kernel.ll").filter(is_wanted);
                options
                    .cloned()
                    .chain(form.into_iter().chain(["%s", "-o", "-"]).map(String::from))
                    .collect()
            }
            None => {
                let command =
                    format!("wavecheck lower %s --target {target} --opt {opt} --lowering");
                command.split(' ').map(String::from).chain([lowering.to_string()]).collect()
            }
        };
        self.compile = Some(words);
        Ok(())
    }

    pub(super) fn save(&self, experiment: &Experiment, finding: &Finding) -> Result<(), Exit> {
        let facts = self.facts.iter().map(|(label, fact)| format!("{label}: {fact}"));
        let about = facts
            .chain([format!("it finds: {finding}"), self.check_command(experiment)])
            .join("\n");
        let comment = |start| {
            about
                .lines()
                .map(|it| format!("{start} {}\n", it.replace(char::is_control, " ")))
                .join("")
        };
        if let Some(ir) = &experiment.ir {
            let body =
                ir.lines().skip_while(|line| line.starts_with("; ModuleID") || line.is_empty());
            self.replace(
                IR_FILE,
                &format!("{}{}\n{}\n", self.run_line(), comment(';'), body.format("\n")),
            )?;
        }
        self.replace(SUITE, &format!("{MARK}{}{}", comment('#'), experiment.suite().to_yaml()))
    }

    /// As in LLVM's own tests, which find their tools by name.
    fn run_line(&self) -> String {
        let Some([program, arguments @ ..]) = self.compile.as_deref() else { return String::new() };
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(char::is_numeric).trim_end_matches('-');
        let arguments = arguments.iter().map(|it| if it == "%s" { it.clone() } else { quoted(it) });
        format!("; RUN: {name} {}\n", arguments.format(" "))
    }

    /// The command that compiles the IR as the stage at fault does.
    pub(super) fn compile_command(&self) -> Option<String> {
        let ir = self.path(IR_FILE);
        Some(
            self.compile
                .as_ref()?
                .iter()
                .map(|it| quoted(if it == "%s" { &ir } else { it }))
                .join(" "),
        )
    }

    /// The command that shows the failure.
    pub(super) fn check_command(&self, experiment: &Experiment) -> String {
        let words =
            ["wavecheck", "--suite", &self.path(SUITE), "--device", &experiment.device].map(quoted);
        words.into_iter().chain(self.options.iter().map(|it| quoted(it))).join(" ")
    }

    pub(super) fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    fn replace(&self, name: &str, contents: &str) -> Result<(), Exit> {
        let draft = format!(".{name}.draft");
        write(&self.folder, &draft, contents)?;
        fs::rename(self.folder.join(draft), self.folder.join(name))
            .map_err(|why| self.unwritable(why))
    }

    fn unwritable(&self, why: std::io::Error) -> Exit {
        Exit::unusable(format!("cannot write to {}: {why}", self.folder.display()))
    }
}

/// `shlex` would also quote each `=` and `,`, which no shell needs in an argument.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=,+:@".contains(c);
    match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted.into_owned(),
        _ => word.to_owned(),
    }
}
