//! Named and counted barriers.

use results::Cause::{Barrier, Race};

use super::block;

/// Warp 0 writes `tile` and does `first`; the others do `second` and read what it wrote.
fn hand_over(first: &str, second: &str) -> String {
    format!(
        "setp.lt.u32 p0, t, 32; shr.u32 r2, t, 5; @!p0 bra read;
        st.shared.u32 [cell], t; st.u32 [own], t; {first}; bra end;
        read: {second}; mad.lo.u32 cell, r2, -128, cell; ld.shared.u32 r0, [cell]; st.u32 [own], r0;
        end:"
    )
}

#[test]
fn a_counted_barrier_orders_the_warps_that_it_counts() {
    let lanes = |threads| (0..threads).map(|t| t % 32);
    block(64, 64).body_gives(&hand_over("bar.arrive 3, 64", "bar.sync 3, 64"), lanes(64));
    let in_turn = hand_over("bar.sync 1, 64; bar.sync 2, 64", "bar.sync r2, 64");
    block(96, 96).body_gives(&in_turn, lanes(96));
    let leaves_one_out = hand_over("bar.sync 1, 64", "setp.eq.u32 p1, r2, 1; @p1 bar.sync 1, 64");
    block(96, 96).body_finds(&leaves_one_out, Race, &["`tile`"]);
}

#[test]
fn arriving_orders_nothing_for_the_warp_that_goes_on() {
    let code = hand_over("bar.sync 1, 64", "bar.arrive 1, 64");
    block(64, 64).body_finds(&code, Race, &["`tile`"]);
}

#[test]
fn a_barrier_that_never_fills_is_a_finding() {
    for (first, second) in [("bar.sync 1, 96", "bar.sync 1, 96"), ("bar.sync 0", "bar.sync 1")] {
        block(64, 64).body_finds(&hand_over(first, second), Barrier, &["no barrier gets all"]);
    }
}

#[test]
fn votes_are_counted_for_each_barrier() {
    let code = "shr.u32 r1, t, 6; setp.lt.u32 p0, t, 70; bar.red.popc.u32 r0, r1, 64, p0; st.u32 [own], r0;";
    block(128, 128).body_gives(code, (0..128).map(|t| if t < 64 { 64 } else { 6 }));
}

#[test]
fn lanes_may_meet_at_two_barriers_only_if_those_are_not_aligned() {
    let code = |barrier| {
        format!(
            "st.shared.u32 [cell], t; setp.lt.u32 p0, t, 5; @!p0 bra other; {barrier} 0; bra end;
            other: {barrier} 0; end: ld.shared.u32 r0, [tile + 28]; st.u32 [own], r0;"
        )
    };
    block(32, 32).body_gives(&code("barrier.sync"), [7; 32]);
    block(32, 32).body_finds(&code("bar.sync"), Barrier, &["waits at the barrier"]);
}

#[test]
fn a_shuffle_passes_on_what_a_lane_has_acquired_but_orders_nothing_else() {
    let start = "setp.eq.u32 p1, t, 0; @p1 st.shared.u32 [tile + 1024], 0; bar.sync 0;";
    let release = "bar.warp.sync -1; @p1 st.release.cta.shared.u32 [tile + 1024], 1";
    let acquire = "setp.eq.u32 p2, t, 32; spin: @p2 ld.acquire.cta.shared.u32 r1, [tile + 1024];
        @p2 setp.eq.u32 p2, r1, 0; @p2 bra spin";
    let shuffle = "shfl.sync.idx.b32 r1, t, 0, 31, -1";
    let code = |second: &str| format!("{start} {}", hand_over(release, second));
    block(64, 64).body_gives(&code(&format!("{acquire}; {shuffle}")), (0..64).map(|t| t % 32));
    block(64, 64).body_finds(&code(acquire), Race, &["`tile`"]);
    let own =
        format!("st.shared.u32 [cell], t; {shuffle}; ld.shared.u32 r0, [tile]; st.u32 [own], r0;");
    block(32, 32).body_finds(&own, Race, &["`tile`"]);
}
