//! Running the `wavecheck` binary on files in a temporary folder.
#![allow(dead_code, unreachable_pub, reason = "each test file uses only a part of this")]

use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use results::{CaseResult, Results};
use rustix::process::Pid;
use tempfile::TempDir;

/// A folder of suites and sources, in which commands run.
pub struct Project(TempDir);

/// A command that has ended.
pub struct Finished {
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub text: String,
}

impl Project {
    /// A project with these files, each a name and its contents.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, contents)| project.write(name, contents));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `wavecheck` with these arguments, split as a shell would, and with a cache of its own.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavecheck"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command.env("XDG_CACHE_HOME", self.path(".cache")).env("NO_COLOR", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs suites, and reads the result file.
    pub fn results(&self, arguments: &str) -> (Finished, Vec<CaseResult>) {
        let finished = self.run(&format!("{arguments} --json results.json"));
        assert!(self.path("results.json").exists(), "{}", finished.text);
        (finished, self.cases_in("results.json"))
    }

    pub fn cases_in(&self, file: &str) -> Vec<CaseResult> {
        serde_json::from_str::<Results>(&self.read(file)).unwrap().cases
    }
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        }
    }
}

impl Finished {
    /// Checks the exit status, and that the output has each of `parts`.
    #[track_caller]
    pub fn expect(&self, code: i32, parts: &[&str]) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        for part in parts {
            assert!(self.text.contains(part), "`{part}` is not in:\n{}", self.text);
        }
        self
    }
}

/// The workers that a running `wavecheck` has now.
pub fn workers_of(parent: &Child) -> Vec<Pid> {
    let threads =
        fs::read_dir(format!("/proc/{}/task", parent.id())).into_iter().flatten().flatten();
    let lists: Vec<_> =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists
        .iter()
        .flat_map(|list| list.split_whitespace())
        .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
        .collect()
}

/// Field `index` of a process's status, counted from its state; `None` once it is gone.
fn process_status(pid: Pid, index: usize) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    status.rsplit_once(") ")?.1.split(' ').nth(index).map(str::to_owned)
}

pub fn is_running(pid: Pid) -> bool {
    process_status(pid, 0).is_some_and(|state| state != "Z")
}

/// The hundredths of a second that a process has computed for.
pub fn cpu_ticks(pid: Pid) -> u64 {
    process_status(pid, 11).and_then(|ticks| ticks.parse().ok()).unwrap_or(0)
}

/// Polls until `found` gives something. The limit is generous, for machines under load.
#[track_caller]
pub fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}
