//! Compiles a kernel called `k`, and runs it on buffers of 32-bit words.

use std::time::{Duration, Instant};

use cpu_devices::{Coverage, Finding, FindingKind, Options, sim};
use lowering::ir::{Machine, Module};
use lowering::launch::{Argument, Buffer, Launch, Pointer, Start};
use lowering::{OptLevel, Source, Target, Toolchain};

pub(crate) const BOTH: [&str; 2] = ["gfx942", "sm_90"];

/// Keeps a test that would hang from holding up the others.
const PATIENCE: Duration = Duration::from_secs(120);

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

/// Buffers, and a launch that is passed each of them.
#[derive(Clone)]
pub(crate) struct Job {
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
    pub options: Options,
}

impl Job {
    pub(crate) fn new(grid: u32, block: u32) -> Self {
        Self::shaped([grid, 1, 1], [block, 1, 1])
    }

    pub(crate) fn shaped(grid: [u32; 3], block: [u32; 3]) -> Self {
        let launch = Launch {
            kernel: "k".to_owned(),
            grid,
            block,
            dynamic_lds: 0,
            stack: 4096,
            arguments: Vec::new(),
        };
        Self { buffers: Vec::new(), launches: vec![launch], options: Options::default() }
    }

    pub(crate) fn bytes(mut self, name: &str, bytes: Vec<u8>, start: Start) -> Self {
        let pointer = Pointer { at: 0, buffer: self.buffers.len(), offset: 0 };
        self.launches[0].arguments.push(Argument { bytes: vec![0; 8], pointers: vec![pointer] });
        self.buffers.push(Buffer {
            name: name.to_owned(),
            symbol: None,
            bytes,
            element_size: 4,
            start,
            read_back: true,
        });
        self
    }

    pub(crate) fn given(self, name: &str, words: impl IntoIterator<Item = i32>) -> Self {
        self.bytes(name, words.into_iter().flat_map(i32::to_le_bytes).collect(), Start::Given)
    }

    /// A poisoned buffer called `out`.
    pub(crate) fn out(self, len: usize) -> Self {
        self.bytes("out", vec![0xcd; 4 * len], Start::Poisoned)
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub(crate) fn execute(
        &self,
        module: &Module,
        target: Target,
    ) -> Result<(Vec<Buffer>, Coverage), Finding> {
        let mut buffers = self.buffers.clone();
        let options = Options {
            deadline: self.options.deadline.or(Some(Instant::now() + PATIENCE)),
            ..self.options
        };
        sim::run(module, target, &mut buffers, &self.launches, &options)
            .map(|coverage| (buffers, coverage))
    }

    /// The words of the last buffer.
    pub(crate) fn run(&self, module: &Module, target: Target) -> Result<Vec<i32>, Finding> {
        let (buffers, _) = self.execute(module, target)?;
        Ok(buffers
            .last()
            .unwrap()
            .bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| i32::from_le_bytes(word))
            .collect())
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

    #[track_caller]
    pub(crate) fn gives_on(
        &self,
        targets: &[&str],
        source: &str,
        expected: impl IntoIterator<Item = i32>,
    ) {
        let expected = Ok(expected.into_iter().collect());
        for (build, outcome) in self.outcomes(targets, source) {
            assert_eq!(outcome, expected, "{build}");
        }
    }

    #[track_caller]
    pub(crate) fn gives(&self, source: &str, expected: impl IntoIterator<Item = i32>) {
        self.gives_on(&BOTH, source, expected);
    }

    #[track_caller]
    pub(crate) fn finds_on(
        &self,
        targets: &[&str],
        source: &str,
        kind: FindingKind,
        phrases: &[&str],
    ) {
        for (build, outcome) in self.outcomes(targets, source) {
            assert_finding(&build, outcome, kind, phrases);
        }
    }

    #[track_caller]
    pub(crate) fn finds(&self, source: &str, kind: FindingKind, phrases: &[&str]) {
        self.finds_on(&BOTH, source, kind, phrases);
    }
}

#[track_caller]
pub(crate) fn assert_finding(
    build: &str,
    outcome: Result<Vec<i32>, Finding>,
    kind: FindingKind,
    phrases: &[&str],
) {
    let Err(finding) = outcome else { panic!("{build}: no finding") };
    println!("{build}: {finding}");
    assert_eq!(finding.kind, kind, "{build}: {finding}");
    for phrase in phrases {
        assert!(finding.message.contains(phrase), "{build}: no {phrase:?} in: {finding}");
    }
}
