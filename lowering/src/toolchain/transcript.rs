//! A record of the programs that a compilation runs, from which each can be run again.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde::{Deserialize, Serialize};

use super::tool::{STDIN, Scratch};
use super::{Tool, Toolchain};
use crate::Error;

/// The file in each scratch folder that holds its [`Invocation`].
const RECORD: &str = "invocation";

/// One run of a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// The tool.
    pub tool: Tool,
    /// Its path, and then its arguments.
    pub words: Vec<String>,
    /// The folder that it ran in.
    pub current_dir: PathBuf,
    /// The folder with the files that were made for it, and those that it made.
    pub files: PathBuf,
    /// The one of them that was its standard input.
    pub stdin: Option<PathBuf>,
    /// What it wrote to standard error.
    pub stderr: String,
    /// Whether it ended, and with 0.
    pub has_succeeded: bool,
}

impl Toolchain {
    /// The same toolchain, which keeps each tool's files and [`Invocation`] in a numbered folder in
    /// `folder`. It runs `opt` and `llc` for what it would otherwise do in this process.
    #[must_use]
    pub fn recording_in(&self, folder: &Path) -> Self {
        let mut recording = self.clone();
        recording.transcript = Some(folder.to_owned());
        recording
    }
}

impl Invocation {
    /// What a toolchain has recorded in `folder`, in order. Only the tools' own files stay there.
    pub fn take_all(folder: &Path) -> Vec<Self> {
        let take = |files: PathBuf| {
            let bytes = fs::read(files.join(RECORD)).ok()?;
            _ = fs::remove_file(files.join(RECORD));
            rmp_serde::from_slice(&bytes).ok()
        };
        let numbered = (1..).map(|number: usize| folder.join(number.to_string()));
        numbered.take_while(|files| files.exists()).filter_map(take).collect()
    }

    /// Records `command` as it starts, since it may never end, and again with its `output`.
    pub(super) fn record(
        tool: Tool,
        command: &Command,
        scratch: &Scratch,
        output: Option<&Output>,
    ) -> Result<(), Error> {
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let stderr = output.map_or(&[][..], |output| &output.stderr);
        let invocation = Self {
            tool,
            words: [command.get_program()]
                .into_iter()
                .chain(command.get_args())
                .map(text)
                .collect(),
            current_dir: text(command.get_current_dir().unwrap_or(scratch.path()).as_ref()).into(),
            files: scratch.path().to_owned(),
            stdin: Some(scratch.path().join(STDIN)).filter(|file| file.exists()),
            stderr: String::from_utf8_lossy(stderr).into_owned(),
            has_succeeded: output.is_some_and(|output| output.status.success()),
        };
        let bytes =
            rmp_serde::to_vec(&invocation).map_err(|it| Error::Toolchain(it.to_string()))?;
        scratch.write(RECORD, &bytes)?;
        scratch.write("stderr", stderr).map(drop)
    }
}
