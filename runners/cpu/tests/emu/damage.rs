//! Code objects that are wrong in themselves.

use std::time::{Duration, Instant};

use lowering::Artifact;
use object::{Object, ObjectSection, ObjectSymbol};
use results::Cause::{Fault, OutOfBounds, Unsupported};

use crate::support::{Job, assert_finding, builds, compile, optimised, run, targets, vendor};

/// The damaged copies that a test runs.
const RUNS: usize = 2000;

const REVERSE: &str = "
    __device__ int step = 1;
    __device__ int* where = &step;
    KERNEL(int* out) {
      __shared__ int cells[64];
      cells[threadIdx.x] = threadIdx.x * *where;
      __syncthreads();
      out[threadIdx.x] = cells[63 - threadIdx.x];
    }";

/// The code object's bytes from a symbol on.
fn bytes_at<'a>(artifact: &'a mut Artifact, name: &str) -> &'a mut [u8] {
    let bytes = artifact.binary.as_mut().unwrap();
    let file = object::File::parse(&**bytes).unwrap();
    let symbol = file.symbol_by_name(name).unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    let offset = section.file_range().unwrap().0 + symbol.address() - section.address();
    &mut bytes[offset as usize..]
}

#[test]
fn lds_that_is_cut_by_four_bytes_is_overrun() {
    let job = Job::new(1, 64).out(64);
    for build in builds() {
        let mut artifact = compile(REVERSE, &build);
        assert_eq!(run(&job, &artifact), Ok((0..64).rev().collect()));
        let size = &mut bytes_at(&mut artifact, "k.kd")[..4];
        assert_eq!(size, 256u32.to_le_bytes());
        size.copy_from_slice(&252u32.to_le_bytes());
        assert_finding(
            "cut",
            run(&job, &artifact),
            OutOfBounds,
            &["LDS at byte 252", "its 252 bytes"],
        );
    }
}

#[test]
fn a_register_that_the_descriptor_does_not_ask_for_is_a_fault() {
    let mut artifact = compile(
        "KERNEL(int* out) { asm volatile(\"v_mov_b32 v8, 0\" ::: \"v8\"); }",
        &optimised("gfx1100"),
    );
    let job = Job::new(1, 1).given("out", [3]);
    assert_eq!(run(&job, &artifact), Ok(vec![3]));
    bytes_at(&mut artifact, "k.kd")[48] -= 1;
    assert_finding("cut", run(&job, &artifact), Fault, &["`v8` is beyond the 8 vector registers"]);
}

#[test]
fn a_code_object_runs_only_on_its_own_target() {
    let (job, artifact) = (Job::new(1, 64).out(64), compile(REVERSE, &optimised("gfx942")));
    let on =
        |target: &str| run(&job, &Artifact { target: target.parse().unwrap(), ..artifact.clone() });
    assert_finding("other", on("gfx90a"), Fault, &["it is not for gfx90a"]);
    assert_finding("unknown", on("sm_90"), Unsupported, &["sm_90 is not emulated"]);
}

/// Runs many damaged copies, and counts those that gave a finding.
fn findings_after(
    artifact: &Artifact,
    runs: usize,
    mut damage: impl FnMut(&mut Artifact),
) -> usize {
    let is_found = |_: &usize| {
        let mut damaged = artifact.clone();
        damage(&mut damaged);
        let soon = Instant::now() + Duration::from_millis(20);
        run(
            &Job::new(1, 64).given("out", [0; 64]).with(|job| job.options.deadline = Some(soon)),
            &damaged,
        )
        .is_err()
    };
    (0..runs).filter(is_found).count()
}

#[test]
fn damage_anywhere_gives_a_finding_or_a_result_and_never_a_panic() {
    let (artifact, mut random) =
        (compile(REVERSE, &optimised("gfx90a")), fastrand::Rng::with_seed(1));
    let found = findings_after(&artifact, RUNS, |damaged| {
        let bytes = damaged.binary.as_mut().unwrap();
        for _ in 0..4 {
            let at = random.usize(..bytes.len());
            bytes[at] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
    });
    assert!(found > RUNS / 10, "{found}");
}

#[test]
fn any_instruction_gives_a_finding_or_a_result_and_never_a_panic() {
    let source = "KERNEL(int* out) { asm volatile(\".rept 8\\ns_nop 0\\n.endr\" ::: \"v255\"); }";
    let mut random = fastrand::Rng::with_seed(1);
    for target in targets() {
        let artifact = compile(source, &vendor(target, Default::default()));
        let found = findings_after(&artifact, RUNS, |damaged| {
            // Most long encodings start with two set bits, and most of their fields are zero.
            let first =
                random.u32(..) & (random.u32(..) | 0xffff_0000) | (random.u32(..2) * 0xc000_0000);
            let words = [first, random.u32(..) & random.u32(..)].map(u32::to_le_bytes);
            bytes_at(damaged, "k")[..8].copy_from_slice(words.as_flattened());
        });
        assert!((RUNS / 10..RUNS * 9 / 10).contains(&found), "{target}: {found}");
    }
}
