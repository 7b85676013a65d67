//! Linking a whole program and running it, in a worker.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, thread};

use device::{DeviceInfo, ProgramRun, ProgramSettings, RunProgram};
use itertools::{EitherOrBoth, Itertools};
use lowering::{Error, Toolchain, Unit};
use results::{Cause, Finding};
use tempfile::TempDir;

use crate::protocol::{Link, Start};
use crate::suite::Run;

/// The most that a program may print to each stream.
const MOST_OUTPUT: u64 = 256 << 20;
/// The last lines of each stream that a finding quotes, and the characters of each.
const QUOTED_LINES: usize = 8;
const QUOTED_CHARACTERS: usize = 300;

/// Compiles the host side of each source around its device code, and links them.
pub(super) fn link(request: &Link, toolchain: &Toolchain) -> Result<(), Error> {
    let Link { sources, build, output, .. } = request;
    let (toolchain, mut objects) = (toolchain.with(&request.toolchain), Vec::<OsString>::new());
    for (number, (source, code)) in sources.iter().enumerate() {
        let object = output.with_extension(format!("{number}.o"));
        let (unit, arguments) =
            (Unit::of(source), ["-c".into(), "-o".into(), object.clone().into()]);
        match code.as_ref().map(|file| file.read().map_err(Error::Toolchain)).transpose()? {
            Some(code) => {
                let fat_binary = toolchain.fat_binary(
                    build.target,
                    code.binary.as_deref(),
                    code.ptx.as_deref(),
                )?;
                toolchain.host_code(&unit, build, Some((&fat_binary, &code.ir)), &arguments)?
            }
            None => toolchain.plain_code(&unit, build, &arguments)?,
        };
        objects.push(object.into());
    }
    let Some((first, _)) = sources.first() else { return Ok(()) };
    objects.extend(first.flags.iter().map(Into::into).chain(["-o".into(), output.into()]));
    toolchain.link_program(first.folder(), build.target, &objects).map(drop)
}

/// Runs a program in a folder of its own. The findings include a wrong status or output.
pub(super) fn start(
    request: &Start,
    device: &DeviceInfo,
    toolchain: &Toolchain,
    run_program: RunProgram,
) -> Result<ProgramRun, String> {
    let Start { executable, run, target, keep_in, .. } = request;
    let failed = |why: io::Error| format!("cannot run a program: {why}");
    let folder = TempDir::with_prefix("wavecheck-").map_err(failed)?;
    for file in &run.files {
        let copy = folder.path().join(file.file_name().unwrap_or_default());
        fs::copy(file, copy).map_err(|why| format!("cannot copy {}: {why}", file.display()))?;
    }
    let [(stdout, to_stdout), (stderr, to_stderr)] =
        [io::pipe().map_err(failed)?, io::pipe().map_err(failed)?];
    let mut command = Command::new(executable);
    // Output that names the program must be the same in every run.
    command.arg0("./program").args(&run.arguments).current_dir(folder.path());
    command.stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr);
    let options = device::Options {
        deadline: super::execute::deadline(request.time_limit),
        ..request.options.clone()
    };
    let settings = ProgramSettings { target: Some(*target), options, toolchain: toolchain.clone() };
    let (ran, [stdout, stderr]) = thread::scope(|scope| {
        let readers = [stdout, stderr].map(|pipe| {
            scope.spawn(move || {
                let mut bytes = Vec::new();
                _ = pipe.take(MOST_OUTPUT + 1).read_to_end(&mut bytes);
                bytes
            })
        });
        (run_program(device, command, settings), readers.map(|it| it.join().unwrap_or_default()))
    });
    let mut ran = ran.map_err(|why| why.to_string())?;

    if stdout.len().max(stderr.len()) as u64 > MOST_OUTPUT {
        ran.findings = vec![
            Cause::Mismatch
                .because(format!("the program printed more than {} MiB", MOST_OUTPUT >> 20)),
        ];
    } else if ran.findings.is_empty() {
        let printed = String::from_utf8_lossy(&stdout);
        let wrong = ran.wrong_end(run.exit).or(wrong_output(run, &printed)?);
        let warnings = ran.warnings.iter().map(|warning| format!("\nwarning: {warning}")).join("");
        let context = [
            warnings,
            quote("output", &printed),
            quote("error output", &String::from_utf8_lossy(&stderr)),
        ]
        .concat();
        ran.findings.extend(wrong.map(|it| Finding { message: it.message + &context, ..it }));
    }
    if let Some(folder) = keep_in.as_ref().filter(|_| !ran.findings.is_empty()) {
        keep(folder, executable, [&stdout, &stderr])
            .map_err(|why| format!("cannot write to {}: {why}", folder.display()))?;
    }
    Ok(ran)
}

fn keep(folder: &Path, executable: &Path, [stdout, stderr]: [&[u8]; 2]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::copy(executable, folder.join("program"))?;
    fs::write(folder.join("stdout.txt"), stdout)
        .and_then(|()| fs::write(folder.join("stderr.txt"), stderr))
}

fn shortened(line: &str) -> String {
    line.chars().take(QUOTED_CHARACTERS).collect()
}

fn quote(name: &str, text: &str) -> String {
    let lines = text
        .trim_end()
        .lines()
        .tail(QUOTED_LINES)
        .map(|line| format!("\n  {}", shortened(line)))
        .join("");
    if lines.is_empty() { lines } else { format!("\nits {name} ends with:{lines}") }
}

fn wrong_output(run: &Run, printed: &str) -> Result<Option<Finding>, String> {
    let missing = run
        .contains
        .iter()
        .find(|text| !printed.contains(*text))
        .map(|text| format!("the output lacks `{text}`"));
    let unwanted = run.lacks.iter().find_map(|text| {
        let start = printed[..printed.find(text)?].rfind('\n').map_or(0, |end| end + 1);
        Some(format!(
            "the output has `{text}`, in `{}`",
            shortened(printed[start..].lines().next()?)
        ))
    });
    let different = run.equals.as_ref().map(|file| {
        let expected =
            fs::read(file).map_err(|why| format!("cannot read {}: {why}", file.display()))?;
        Ok::<_, String>(first_difference(printed, &String::from_utf8_lossy(&expected)))
    });
    Ok(missing
        .or(unwanted)
        .or(different.transpose()?.flatten())
        .map(|why| Cause::Mismatch.because(why)))
}

/// Compares by lines, so that it does not matter how an editor has saved the file.
fn first_difference(printed: &str, expected: &str) -> Option<String> {
    let [printed, expected] = [printed, expected]
        .map(|text| text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).lines());
    (1..).zip(printed.zip_longest(expected)).find_map(|(number, pair)| {
        match pair.map_any(|it| (it, shortened(it)), |it| (it, shortened(it))) {
            EitherOrBoth::Both((a, _), (b, _)) if a == b => None,
            EitherOrBoth::Both((_, a), (_, b)) => {
                Some(format!("line {number} of the output is `{a}`, not `{b}`"))
            }
            EitherOrBoth::Left((_, a)) => {
                Some(format!("the output goes on in line {number}, with `{a}`"))
            }
            EitherOrBoth::Right((_, b)) => {
                Some(format!("the output ends before line {number}, `{b}`"))
            }
        }
    })
}
