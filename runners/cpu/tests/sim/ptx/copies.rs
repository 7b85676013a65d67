//! Asynchronous copies and mbarriers.

use results::Cause::{Barrier, OutOfBounds, Race, Uninitialized};

use super::block;

const COPY: &str = "mad.wide.u32 w0, t, 4, in; cp.async.ca.shared.global [cell], [w0], 4;";
const READ_OWN: &str = "ld.shared.u32 r0, [cell]; st.u32 [own], r0;";
/// Reads the word of a thread in the other warp.
const READ_OTHER: &str = "xor.b32 r1, cell, 128; ld.shared.u32 r0, [r1]; st.u32 [own], r0;";
const UNFINISHED: &[&str] = &["`tile`", "an asynchronous copy ends only when it is waited for"];

fn others() -> impl Iterator<Item = i32> {
    (0..64).map(|t| 1000 + (t ^ 32))
}

#[test]
fn a_copy_is_seen_by_its_thread_after_the_wait_and_by_others_after_a_barrier() {
    let job = block(64, 64);
    job.body_gives(&format!("{COPY} cp.async.wait_all; {READ_OWN}"), 1000..1064);
    job.body_gives(&format!("{COPY} cp.async.wait_all; bar.sync 0; {READ_OTHER}"), others());
    for early in [
        format!("{COPY} {READ_OWN}"),
        format!("{COPY} cp.async.wait_group 0; {READ_OWN}"),
        format!("{COPY} bar.sync 0; cp.async.wait_all; {READ_OTHER}"),
        format!("{COPY} bar.sync 0; {READ_OTHER} bar.sync 0; cp.async.wait_all;"),
        format!("{COPY} st.shared.u32 [cell], 0;"),
    ] {
        job.body_finds(&early, Race, UNFINISHED);
    }
}

#[test]
fn a_wait_leaves_the_latest_groups_in_flight() {
    let code = |read| {
        format!(
            "{COPY} cp.async.commit_group; cp.async.ca.shared.global [cell + 256], [w0], 4;
            cp.async.commit_group; cp.async.wait_group 1; ld.shared.u32 r0, [cell + {read}]; st.u32 [own], r0;"
        )
    };
    block(64, 64).body_gives(&code(0), 1000..1064);
    block(64, 64).body_finds(&code(256), Race, UNFINISHED);
}

#[test]
fn a_copy_must_not_start_while_others_still_read_its_place() {
    let code = format!(
        "st.shared.u32 [cell], t; bar.sync 0; {READ_OTHER} {COPY} bar.sync 0; cp.async.wait_all;"
    );
    block(64, 64).body_finds(&code, Race, &["`tile`"]);
}

#[test]
fn without_race_checks_an_early_read_gets_garbage() {
    let job = block(1, 1).with(|job| job.options.check_races = false);
    job.body_gives(&format!("{COPY} {READ_OWN}"), [0xffba_dbadu32 as i32]);
}

#[test]
fn what_the_source_does_not_give_is_zero() {
    let code = |source| {
        format!(
            "mul.lo.u32 r1, t, 12; add.u32 cell, cell, r1; cp.async.cg.shared.global [cell], [in + {source}], 16, r1;
            cp.async.wait_all; ld.shared.v4.u32 {{r0, r1, r2, r3}}, [cell];
            mad.wide.u32 w0, t, 16, out; st.v4.u32 [w0], {{r0, r1, r2, r3}};"
        )
    };
    block(2, 8).body_gives(&code(0), [0, 0, 0, 0, 1000, 1001, 1002, 0]);
    block(1, 4).body_gives(&code(1 << 20), [0; 4]);
    block(2, 8).body_finds(&code(4), OutOfBounds, &["multiples of 16"]);
}

/// Thread 0, for which `p0` holds, sets up an mbarrier for that many arrivals.
fn mbarrier(arrivals: u32) -> String {
    format!(
        "setp.eq.u32 p0, t, 0; @p0 mbarrier.init.shared.b64 [tile + 1024], {arrivals}; bar.sync 0;"
    )
}

fn wait(parity: u32) -> String {
    format!(
        "{{ spin: mbarrier.try_wait.parity.shared.b64 p1, [tile + 1024], {parity}; @!p1 bra spin; }}"
    )
}

#[test]
fn an_mbarrier_orders_those_that_arrive_before_those_that_wait() {
    let arrive = "mbarrier.arrive.shared.b64 w1, [tile + 1024];";
    let by_state = "spin: mbarrier.test_wait.shared.b64 p1, [tile + 1024], w1; @!p1 bra spin;";
    let (start, write, job) =
        (mbarrier(64), "add.u32 r0, t, 1000; st.shared.u32 [cell], r0;", block(64, 64));
    job.body_gives(&format!("{start} {write} {arrive} {by_state} {READ_OTHER}"), others());
    job.body_finds(
        &format!("{start} {arrive} {} {write} {READ_OTHER}", wait(0)),
        Race,
        &["`tile`"],
    );
    let too_many = format!("{start} mbarrier.arrive.shared.b64 _, [tile + 1024], 65;");
    job.body_finds(&too_many, Barrier, &["more often than"]);
}

#[test]
fn an_mbarrier_may_be_invalidated_straight_after_its_arrivals_but_not_used_afterwards() {
    let start = format!("{} mbarrier.arrive.shared.b64 _, [tile + 1024];", mbarrier(32));
    let end = format!("{start} @p0 mbarrier.inval.shared.b64 [tile + 1024]; st.u32 [own], 1;");
    block(32, 32).body_gives(&end, [1; 32]);
    block(32, 32).body_finds(&format!("{end} {}", wait(0)), Uninitialized, &["`tile`"]);
}

#[test]
fn plain_copies_can_arrive_at_an_mbarrier() {
    for arrive in [
        "cp.async.mbarrier.arrive.noinc.shared.b64 [tile + 1024];",
        "cp.async.mbarrier.arrive.shared.b64 [tile + 1024]; mbarrier.arrive.shared.b64 _, [tile + 1024];",
    ] {
        let code = format!("{} {COPY} {arrive} {} {READ_OTHER}", mbarrier(64), wait(0));
        block(64, 64).body_gives(&code, others());
    }
    let forgets = format!(
        "{} {COPY} mbarrier.arrive.shared.b64 _, [tile + 1024]; {} {READ_OTHER}",
        mbarrier(64),
        wait(0)
    );
    block(64, 64).body_finds(&forgets, Race, UNFINISHED);
}

#[test]
fn a_bulk_copy_ends_with_its_phase() {
    let copy = |source| {
        format!(
            "@p0 mbarrier.arrive.expect_tx.shared.b64 _, [tile + 1024], 256;
            @p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [in + {source}], 256, [tile + 1024];"
        )
    };
    let first =
        format!("{} {} {} {READ_OWN} bar.sync 0; {}", mbarrier(1), copy(256), wait(0), copy(0));
    block(64, 64).body_gives(&format!("{first} {} {READ_OTHER}", wait(1)), others());
    block(64, 64).body_finds(
        &format!("{first} bar.sync 0; {} {READ_OTHER}", wait(0)),
        Race,
        UNFINISHED,
    );
}

#[test]
fn the_source_of_a_bulk_store_is_in_use_until_the_wait() {
    let code = |wait| {
        format!(
            "st.shared.u32 [cell], t; fence.proxy.async; bar.sync 0; setp.eq.u32 p0, t, 0;
            @p0 cp.async.bulk.global.shared::cta.bulk_group [out], [tile], 256;
            cp.async.bulk.commit_group; {wait} bar.sync 0; st.shared.u32 [cell], -1;"
        )
    };
    block(64, 64).body_gives(&code("cp.async.bulk.wait_group.read 0;"), 0..64);
    block(64, 64).body_finds(&code(""), Race, UNFINISHED);
}
