//! Compiles a kernel called `k` to a code object, and runs it on buffers of 32-bit words.

use cpu_devices::emu;
use device::{Buffer, Code};
use lowering::{Artifact, Build, OptLevel, Source, Target, Toolchain};
use results::{Cause, Finding};

pub(crate) use crate::job::{Job, assert_finding};

/// A target of each kind that `emu` treats differently.
pub(crate) fn targets() -> impl Iterator<Item = Target> {
    let names = [
        "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151",
        "gfx1201",
    ];
    names.into_iter().map(|name| name.parse().unwrap())
}

pub(crate) fn vendor(target: Target, opt: OptLevel) -> Build {
    Build { opt, ..Build::new(target, "vendor".parse().unwrap()) }
}

pub(crate) fn optimised(target: &str) -> Build {
    vendor(target.parse().unwrap(), OptLevel::O2)
}

/// Each of those targets optimised, and one of each way to reach the stack unoptimised too.
pub(crate) fn builds() -> impl Iterator<Item = Build> {
    let unoptimised = ["gfx908", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
        .map(|name| vendor(name.parse().unwrap(), OptLevel::O0));
    targets().map(|target| vendor(target, OptLevel::O2)).chain(unoptimised)
}

pub(crate) fn compile_file(source: &Source, build: &Build) -> Artifact {
    let toolchain = Toolchain::find(None);
    let ir = toolchain.front_end(source, build.target, build.opt, build.code_object);
    ir.and_then(|ir| toolchain.build(&ir, "k", build)).unwrap_or_else(|why| panic!("{why}"))
}

/// HIP source, or IR if it defines a kernel in IR's way.
pub(crate) fn compile(text: &str, build: &Build) -> Artifact {
    let folder = tempfile::tempdir().unwrap();
    let (name, text) = match text.contains("amdgpu_kernel") {
        true => ("k.ll", text.to_owned()),
        false => ("k.hip", format!("#define KERNEL extern \"C\" __global__ void k\n{text}")),
    };
    std::fs::write(folder.path().join(name), text).unwrap();
    compile_file(&Source::new(folder.path().join(name)), build)
}

/// Runs the job, and gives its buffers.
pub(crate) fn execute(job: &Job, artifact: &Artifact) -> Result<Vec<Buffer>, Finding> {
    let binary = artifact.binary.clone();
    let code = Code { target: artifact.target, ir: artifact.bitcode.clone(), binary, ptx: None };
    job.execute_on(emu::ENGINE, &code).map(|(buffers, _)| buffers)
}

/// The words of the job's last buffer.
pub(crate) fn run(job: &Job, artifact: &Artifact) -> Result<Vec<i32>, Finding> {
    let bytes = execute(job, artifact)?.pop().unwrap().bytes;
    Ok(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect())
}

fn label(build: &Build) -> String {
    format!("{} {}", build.target, build.opt)
}

#[track_caller]
pub(crate) fn gives(
    job: &Job,
    builds: impl IntoIterator<Item = Build>,
    source: &str,
    expected: impl IntoIterator<Item = i32>,
) {
    let expected = Ok(expected.into_iter().collect());
    for build in builds {
        assert_eq!(run(job, &compile(source, &build)), expected, "{}", label(&build));
    }
}

#[track_caller]
pub(crate) fn finds(
    job: &Job,
    builds: impl IntoIterator<Item = Build>,
    source: &str,
    kind: Cause,
    phrases: &[&str],
) {
    for build in builds {
        assert_finding(&label(&build), run(job, &compile(source, &build)), kind, phrases);
    }
}
