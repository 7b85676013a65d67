//! Compiles a kernel called `k`, and runs it on buffers of 32-bit words.

use cpu_devices::{ptx, sim};
use device::{Buffer, Code, Observed};
use itertools::iproduct;
use lowering::ir::{Machine, Module};
use lowering::{OptLevel, Source, Target, Toolchain, Vendor};
use results::{Cause, Finding};

pub(crate) use crate::job::{Job, assert_finding};

pub(crate) const BOTH: [&str; 2] = ["gfx942", "sm_90"];

pub(crate) fn target(name: &str) -> Target {
    name.parse().unwrap()
}

pub(crate) fn compile(source: &str, target: Target, opt: OptLevel) -> Module {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.hip");
    std::fs::write(
        &path,
        format!("#define KERNEL extern \"C\" __global__ void k\n#line 1 \"k.hip\"\n{source}"),
    )
    .unwrap();
    let source = Source { line_tables: true, ..Source::new(path) };
    let ir = Toolchain::find(None)
        .front_end(&source, target, opt, None)
        .unwrap_or_else(|why| panic!("{why}"));
    load(&ir, target)
}

pub(crate) fn load(ir: &[u8], target: Target) -> Module {
    Machine::new(target, OptLevel::O0)
        .unwrap()
        .load(ir, "k.ll")
        .unwrap_or_else(|why| panic!("{why}"))
}

fn last_words((buffers, _): (Vec<Buffer>, Observed)) -> Vec<i32> {
    let words = buffers.last().unwrap().bytes.as_chunks().0;
    words.iter().map(|&word| i32::from_le_bytes(word)).collect()
}

impl Job {
    pub(crate) fn execute(
        &self,
        module: &Module,
        target: Target,
    ) -> Result<(Vec<Buffer>, Observed), Finding> {
        self.execute_on(
            sim::ENGINE,
            &Code { target, ir: module.bitcode(), binary: None, ptx: None },
        )
    }

    /// The words of the last buffer.
    pub(crate) fn run(&self, module: &Module, target: Target) -> Result<Vec<i32>, Finding> {
        self.execute(module, target).map(last_words)
    }

    pub(crate) fn run_ptx(&self, text: &str) -> Result<Vec<i32>, Finding> {
        let (target, ptx) = (target("sm_90"), Some(text.to_owned()));
        self.execute_on(ptx::ENGINE, &Code { target, ir: Vec::new(), binary: None, ptx })
            .map(last_words)
    }

    /// The outcome on each target, unoptimised and optimised.
    pub(crate) fn outcomes(
        &self,
        targets: &[&str],
        source: &str,
    ) -> Vec<(String, Result<Vec<i32>, Finding>)> {
        let run = |name, opt| {
            (format!("{name} {opt}"), self.run(&compile(source, target(name), opt), target(name)))
        };
        targets
            .iter()
            .flat_map(|name| [OptLevel::O0, OptLevel::O2].map(|opt| run(name, opt)))
            .collect()
    }

    /// For NVIDIA, the back end's PTX must give the same as the IR.
    #[track_caller]
    pub(crate) fn gives_on(
        &self,
        targets: &[&str],
        source: &str,
        expected: impl IntoIterator<Item = i32>,
    ) {
        let expected = Ok(expected.into_iter().collect());
        for (name, opt) in iproduct!(targets, [OptLevel::O0, OptLevel::O2]) {
            let mut module = compile(source, target(name), opt);
            assert_eq!(self.run(&module, target(name)), expected, "{name} {opt}");
            if target(name).vendor() == Vendor::Nvidia {
                let text = Machine::new(target(name), opt).unwrap().assembly(&mut module).unwrap();
                assert_eq!(self.run_ptx(&text), expected, "{name} {opt} on ptx");
            }
        }
    }

    #[track_caller]
    pub(crate) fn gives(&self, source: &str, expected: impl IntoIterator<Item = i32>) {
        self.gives_on(&BOTH, source, expected);
    }

    #[track_caller]
    pub(crate) fn finds_on(&self, targets: &[&str], source: &str, kind: Cause, phrases: &[&str]) {
        for (build, outcome) in self.outcomes(targets, source) {
            assert_finding(&build, outcome, kind, phrases);
        }
    }

    #[track_caller]
    pub(crate) fn finds(&self, source: &str, kind: Cause, phrases: &[&str]) {
        self.finds_on(&BOTH, source, kind, phrases);
    }
}
