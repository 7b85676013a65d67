//! Compares the checker with a naive happens-before oracle, on random traces.

mod oracle;
mod trace;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use results::Cause;

use self::oracle::{Oracle, Verdict};
use self::trace::{Act, OBJECT_BYTES, Step, WAVE_SIZE, WAVES, WORKGROUPS};
use super::{
    Access, Checker, Detail, Footprint, Interrupt, Kind, Shape, WorkgroupChecker, run_checked,
};
use crate::lanes::{MAX_LANES, lanes};

/// Plays the part of an executor whose kernel uses every value that it reads.
fn execute(trace: &[Step], checker: &Checker<'_>) -> Result<(), Interrupt> {
    let mut workgroups = [(); WORKGROUPS].map(|()| WorkgroupChecker::new(checker));
    (0..).zip(&mut workgroups).for_each(|(ordinal, checks)| checks.start(ordinal));
    for (site, &Step { workgroup, wave, mask, act }) in (0..).zip(trace) {
        let checks = &mut workgroups[workgroup];
        let (touch, value, order) = match act {
            Act::Barrier { needs_fence } => {
                checks.barrier(|_| if needs_fence { u64::MAX } else { 0 })?;
                continue;
            }
            Act::Synchronise => {
                let is_whole_wave = mask.count_ones() as usize == WAVE_SIZE;
                checks.synchronise(wave, mask, is_whole_wave, super::Spaces::ALL)?;
                continue;
            }
            Act::Fence(order) => {
                checks.fence(wave, mask, order)?;
                continue;
            }
            Act::Access { touch, value, order } => (touch, value, order),
        };
        let mut offsets = [0; MAX_LANES];
        lanes(mask).for_each(|lane| offsets[lane] = touch.bytes(lane).start);
        let (memory, offset) = (touch.memory, |lane: usize| offsets[lane]);
        if let Some(order) = order {
            checks.acquire_from((wave, mask), order, memory, offset)?;
        }
        let racy = checks.access(&Access {
            wave,
            // Loops make one instruction access an element again and again.
            site: site % 3,
            kind: touch.kind,
            is_volatile: false,
            memory,
            len: OBJECT_BYTES,
            footprint: Footprint { mask, offsets: &offsets, size: touch.size },
            stored: &|_, _| value,
        })?;
        if !racy.is_empty() {
            return Err(Cause::Race.because("").into());
        }
        if let (Some(order), Kind::AtomicWrite(_)) = (order, touch.kind) {
            checks.release_into((wave, mask), order, memory, offset, true)?;
        }
    }
    Ok(())
}

fn finds_race(trace: &[Step], is_lockstep: bool) -> bool {
    let shape = Shape {
        workspace: None,
        workgroups: WORKGROUPS as u64,
        threads: (WAVES * WAVE_SIZE) as u32,
        wave_size: WAVE_SIZE as u32,
        is_lockstep,
        checks_races: true,
    };
    run_checked(&mut Detail::default(), shape, |checker| execute(trace, checker)).is_err()
}

/// A random trace races within a few steps. So each step that races is tried and then left out,
/// and the trace grows on without it.
fn agrees(steps: Vec<Step>, is_lockstep: bool) -> Result<(), TestCaseError> {
    let (mut oracle, mut trace) = (Oracle::new(is_lockstep), Vec::new());
    for step in steps {
        let mut next = oracle.clone();
        trace.push(step);
        match next.play(step) {
            Verdict::Clean => {
                oracle = next;
                continue;
            }
            Verdict::Race => prop_assert!(finds_race(&trace, is_lockstep), "missed: {trace:#?}"),
            Verdict::Either => {}
        }
        trace.pop();
    }
    prop_assert!(!finds_race(&trace, is_lockstep), "false alarm: {trace:#?}");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn barriers_fences_and_atomics(steps in trace::with_atomics(), is_lockstep: bool) {
        agrees(steps, is_lockstep)?;
    }

    #[test]
    fn barriers_that_need_a_fence(steps in trace::with_bare_barriers(), is_lockstep: bool) {
        agrees(steps, is_lockstep)?;
    }
}
