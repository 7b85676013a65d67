//! Runs a broad set of operations on `emu` and on `sim`, which share no decoding or control flow.

use std::path::Path;

use cpu_devices::sim;
use device::{Buffer, Code, Start};
use lowering::ir::Module;
use lowering::{Artifact, Build, Source, Toolchain};

use crate::support::{Job, builds, compile_file, execute, optimised};

/// The words that each thread may write.
const RESULTS: usize = 128;

/// Bits that are awkward as integers, or as floats of the width in a kernel's name.
fn operand(random: &mut fastrand::Rng, kernel: &str) -> u64 {
    let (width, fraction) = match kernel {
        _ if kernel.contains("16") => (16, 10),
        _ if kernel.contains("64") => (64, 52),
        _ => (32, 23),
    };
    let top = (1u64 << (width - fraction - 1)) - 1;
    let exponent = match random.u8(..8) {
        0 => return random.u64(..),
        1 => return random.u64(..) >> random.u32(..64),
        2 => return (1u64 << random.u32(..64)).wrapping_add_signed(random.i64(-2..2)),
        3 => return random.i64(-3..70) as u64,
        4 => [0, 1, top - 1, top][random.usize(..4)],
        _ => top / 2 + random.u64(..12) - 3,
    };
    let digits = random.u64(..1 << fraction) >> [0, 0, fraction - 3, fraction][random.usize(..4)];
    let digits = digits << (fraction - (64 - digits.leading_zeros()).max(3).min(fraction))
        & ((1 << fraction) - 1);
    random.u64(..) << (width - 1) | exponent << fraction | digits
}

fn job(kernel: &str) -> Job {
    // The last wave of a workgroup is partly empty.
    let (grid, block) = if kernel.ends_with("_uniform") { (96, 1) } else { (4, 96) };
    let (threads, random) = ((grid * block) as usize, &mut fastrand::Rng::with_seed(1));
    let operands = (0..3 * threads).flat_map(|_| operand(random, kernel).to_le_bytes());
    let mut job = Job::new(grid, block)
        .bytes("in", operands.collect(), Start::Given)
        .bytes("out", vec![0; 8 * RESULTS * threads], Start::Given)
        .bytes("work", vec![0; 32 * threads], Start::Given);
    (job.launches[0].kernel, job.launches[0].dynamic_lds) = (kernel.to_owned(), 32 * block);
    job
}

fn words(buffer: &Buffer) -> Vec<u64> {
    buffer.bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

/// How the two devices disagree on a kernel, if they do.
fn disagreement(kernel: &str, artifact: &Artifact, module: &Module) -> Option<String> {
    let job = job(kernel);
    let code = Code { target: artifact.target, ir: module.bitcode(), binary: None, ptx: None };
    let (got, wanted) = match (execute(&job, artifact), job.execute_on(sim::ENGINE, &code)) {
        (Ok(emulated), Ok((simulated, _))) => (words(&emulated[1]), words(&simulated[1])),
        (emulated, simulated) => {
            return Some(format!("emu: {:?}, sim: {:?}", emulated.err(), simulated.err()));
        }
    };
    assert!(wanted.iter().filter(|&&word| word != 0).count() > 96, "{kernel} wrote too little");
    let at = (0..got.len()).find(|&at| got[at] != wanted[at])?;
    let (result, operands) = (at % RESULTS, &words(&job.buffers[0])[at / RESULTS * 3..][..3]);
    Some(format!(
        "result {result} of {operands:x?} is {:x} on emu and {:x} on sim",
        got[at], wanted[at]
    ))
}

fn source(part: usize) -> Source {
    let defines = [("PART", part), ("RESULTS", RESULTS)]
        .map(|(name, value)| (name.to_owned(), value.to_string()));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emu/operations.hip");
    Source { defines: defines.into(), ..Source::new(path) }
}

fn assert_agreement(artifacts: impl Iterator<Item = (Artifact, Build)>) {
    let mut found = Vec::new();
    for (artifact, Build { target, opt, .. }) in artifacts {
        let module = Module::parse(&artifact.bitcode, "operations").unwrap();
        assert!(!artifact.lds.is_empty());
        for kernel in artifact.lds.keys() {
            let how = disagreement(kernel, &artifact, &module);
            found.extend(how.map(|how| format!("{kernel} for {target} at {opt}: {how}")));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

fn check(part: usize) {
    assert_agreement(builds().map(|build| (compile_file(&source(part), &build), build)));
}

#[test]
fn integers_of_every_width_agree() {
    check(0);
}

#[test]
fn floats_and_short_vectors_agree() {
    check(1);
}

#[test]
fn atomics_in_every_memory_agree() {
    check(2);
}

#[test]
fn shuffles_calls_and_moves_agree() {
    check(3);
}

#[test]
fn waves_of_64_lanes_agree_where_32_is_the_default() {
    let toolchain = Toolchain::find(None);
    let widened = |(part, target)| {
        let build = optimised(target);
        let ir = toolchain.front_end(&source(part), build.target, build.opt, None).unwrap();
        let text = Module::parse(&ir, "operations").unwrap().text();
        assert!(text.contains("+wavefrontsize32"));
        let text = text.replace("+wavefrontsize32", "+wavefrontsize64");
        (toolchain.build(text.as_bytes(), "operations", &build).unwrap(), build)
    };
    assert_agreement(
        [(0, "gfx1100"), (1, "gfx1201"), (2, "gfx1100"), (2, "gfx1201")].into_iter().map(widened),
    );
}
