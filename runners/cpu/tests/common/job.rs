//! Launches of a kernel called `k` on buffers of 32-bit words, for any device.

use std::time::{Duration, Instant};

use cpu_devices::Engine;
use device::{
    Argument, Buffer, Code, Device, Execution, Launch, Observed, Options, Pointer, Start,
};
use results::{Cause, Finding};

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
            read_back: Some(0..bytes.len()),
            padding: Vec::new(),
            bytes,
            element_size: 4,
            start,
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

    /// Runs the launches on a new machine, and gives the buffers.
    pub(crate) fn execute_on(
        &self,
        mut engine: Engine,
        code: &Code,
    ) -> Result<(Vec<Buffer>, Observed), Finding> {
        let (mut buffers, options) = (self.buffers.clone(), &self.options());
        let execution =
            Execution { code, buffers: &mut buffers, launches: &self.launches, options };
        engine.execute(execution).map(|observed| (buffers, observed))
    }

    /// With a deadline, so that a test which would hang does not hold up the others.
    pub(crate) fn options(&self) -> Options {
        let patience = Instant::now() + Duration::from_secs(120);
        Options { deadline: self.options.deadline.or(Some(patience)), ..self.options.clone() }
    }
}

#[track_caller]
pub(crate) fn assert_finding(
    build: &str,
    outcome: Result<Vec<i32>, Finding>,
    kind: Cause,
    phrases: &[&str],
) {
    let Err(finding) = outcome else { panic!("{build}: no finding") };
    println!("{build}: {finding}");
    assert_eq!(finding.cause, kind, "{build}: {finding}");
    for phrase in phrases {
        assert!(finding.message.contains(phrase), "{build}: no {phrase:?} in: {finding}");
    }
}
