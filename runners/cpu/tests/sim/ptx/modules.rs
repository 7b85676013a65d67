//! What only a whole module has: functions, variables, places, and text that may be wrong.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use results::Cause::{Compile, Fault, OutOfBounds, Race, Unsupported};

use super::{block, module};
use crate::support::{Job, assert_finding};

/// Thread `t` gives `t! + 7` if `t` is even, and otherwise the `t`th word of a struct.
const CALLS: &str = r#".version 8.0
.target sm_90
.address_size 64
.func (.param .b32 r) factorial(.param .b32 n);
.const .u32 seven[2] = {0, 7};
.global .u64 table[2] = {factorial, generic(seven) + 4};
.func (.param .b32 r) factorial(.param .b32 n) {
    .reg .b32 a, b; .reg .pred p;
    ld.param.u32 a, [n]; mov.u32 b, 1; setp.eq.u32 p, a, 0; @p bra done;
    { .param .b32 less, rest; st.param.b32 [less], a + -1; call (rest), factorial, (less); ld.param.b32 b, [rest]; }
    mul.lo.u32 b, b, a;
done: st.param.b32 [r], b; ret;
}
.func (.reg .b32 word) pick(.param .align 4 .b8 s[20], .reg .b32 at) {
    .reg .b64 a;
    mov.b64 a, s; mad.wide.u32 a, at, 4, a; ld.local.u32 word, [a];
}
.visible .entry k(.param .u64 out) .maxntid 8 {
    .reg .b32 %r<4>; .reg .b64 %rd<3>;
    mov.u32 %r0, %tid.x; and.b32 %r1, %r0, 1;
    cases: .branchtargets even, odd;
    brx.idx %r1, cases;
odd: { .param .align 4 .b8 s[20];
    st.param.v2.b16 [s + 4], {1, 2}; st.param.b32 [s + 12], 30;
    call (%r2), pick, (s, %r0); } bra end;
even: { .param .b32 n, r;
    type: .callprototype (.param .b32 _) _ (.param .b32 _);
    ld.global.v2.u64 {%rd0, %rd1}, [table]; st.param.b32 [n], %r0; call (r), %rd0, (n), type;
    ld.param.b32 %r2, [r]; ld.u32 %r3, [%rd1]; add.u32 %r2, %r2, %r3; }
end: ld.param.u64 %rd2, [out]; mad.wide.u32 %rd2, %r0, 4, %rd2;
    .loc 1 12 3
    st.global.u32 [%rd2], %r2;
}
.file 1 "k.cu""#;

#[test]
fn functions_are_called_with_registers_and_parameters() {
    assert_eq!(Job::new(1, 5).out(5).run_ptx(CALLS), Ok(vec![8, 0x2_0001, 9, 30, 31]));
}

#[test]
fn a_finding_has_its_line_in_the_source_or_else_in_the_ptx() {
    let finds =
        |job: Job, cause, phrases| assert_finding("ptx", job.run_ptx(CALLS), cause, phrases);
    finds(Job::new(1, 5).out(4), OutOfBounds, &["with `st.global.u32` at k.cu:12"]);
    finds(Job::new(1, 6).out(6), OutOfBounds, &["at PTX:16", "a parameter of `pick`"]);
    finds(Job::new(1, 9).out(9), Fault, &["launch bound of 8"]);
}

#[test]
fn bad_ptx_is_refused_with_its_line() {
    for (good, bad, cause, message) in [
        ("%r2, %r3;", "%r2, %r4;", Compile, "line 29 of the PTX: `%r4` has not been declared"),
        ("bra end;", "bra ends;", Compile, "line 25 of the PTX: `ends` has not been declared"),
        ("done: st", "done: done: st", Compile, "line 12 of the PTX: `done` is declared twice"),
        ("b, b, a;", "b, b a;", Compile, "line 11 of the PTX: expected `,` or `;`"),
        ("size 64", "size 32", Unsupported, "`.address_size 64`"),
        (".maxntid", ".reqnctapercluster", Unsupported, "`.reqnctapercluster`"),
    ] {
        let outcome = Job::new(1, 5).out(5).run_ptx(&CALLS.replace(good, bad));
        assert_finding(bad, outcome, cause, &[message]);
    }
}

#[test]
fn scopes_and_orders_are_those_of_ptx() {
    let two_blocks = Job::new(2, 1).given("in", [0]).given("out", [0]);
    let run = |body: &str| two_blocks.run_ptx(&module(body));
    assert_eq!(run("red.add.u32 [out], 1;"), Ok(vec![2]));
    assert_finding("cta", run("red.cta.add.u32 [out], 1;"), Race, &["scopes"]);
    let hand_over = |store, load| {
        run(&format!(
            "mov.u32 r0, %ctaid.x; setp.eq.u32 p0, r0, 0; @p0 bra wait; st.u32 [out], 4; {store}.u32 [in], 1; ret;
            wait: {load}.u32 r0, [in]; setp.eq.u32 p0, r0, 0; @p0 bra wait;
            ld.u32 r1, [out]; st.u32 [out], r1 + 1;"
        ))
    };
    assert_eq!(hand_over("st.release.gpu", "ld.acquire.sys"), Ok(vec![5]));
    assert_eq!(hand_over("fence.sc.gpu; st.volatile", "ld.acquire.gpu"), Ok(vec![5]));
    assert_finding("relaxed", hand_over("st.relaxed.gpu", "ld.acquire.gpu"), Race, &["`out`"]);
}

#[test]
fn bytes_that_llvm_says_are_unused_are_not_loaded() {
    let code =
        r#".pragma "used_bytes_mask 0xf"; ld.global.v2.b32 {r0, r1}, [in]; st.u32 [out], r0;"#;
    assert_eq!(Job::new(1, 1).given("in", [6]).out(1).run_ptx(&module(code)), Ok(vec![6]));
}

/// Instructions whose modifiers and operands the tests below shuffle.
const SAMPLES: [&str; 30] = [
    "mad.hi.sat.s32 r0, r1, t, 3",
    "addc.cc.u64 w0, w1, 1",
    "mul24.hi.u32 r0, t, t",
    "min.relu.s16x2 r0, t, r1",
    "dp2a.lo.u32.s32 r0, t, t, t",
    "bfe.s64 w0, in, t, 9",
    "bfind.shiftamt.s32 r0, t",
    "szext.wrap.u32 r0, t, t",
    "shr.b16 h0, h1, t",
    "vadd2.u32.s32.u32.sat r0, t, t, t",
    "fma.rz.ftz.f32 r0, t, 1.0, r1",
    "abs.bf16x2 r0, t",
    "set.lt.and.u32.f16x2 r0, t, t, !p0",
    "setp.hs.u8 p0|p1, t, 1",
    "slct.f64.s32 w0, w1, w2, t",
    "cvt.rn.satfinite.e2m1x2.f32 h0, t, t",
    "cvt.rzi.sat.s8.f16 r0, h0",
    "mov.b64 {r0, r1}, in",
    "ld.relaxed.gpu.v2.b128 {w0, w1, w2, w3}, [in]",
    "st.param.v4.u8 [first + 4], {1, 2, 3, t}",
    "atom.shared.cas.b16 h0, [cell], 1, 2",
    "redux.sync.xor.b32 r0, t, -1",
    "bar.red.and.pred p0, t, 32, p1",
    "cp.async.cg.shared.global [tile], [in], 16, t",
    "mbarrier.arrive.expect_tx.b64 _, [own], t",
    "call (r0), in, (t)",
    "wmma.load.b.sync.col.m8n8k32.u4 {r0}, [in], t",
    "ldmatrix.sync.x2.trans.m8n8.b16 {r0, r1}, [in]",
    "mma.sync.m8n8k4.row.col.f64.f64.f64.f64 {w0, w1}, {in}, {in}, {in, in}",
    "l: @p0 bra l",
];

/// A sample in which some words have been replaced by those of others.
fn mutant() -> impl Strategy<Value = String> {
    let words = |at: usize| {
        SAMPLES[at]
            .split_inclusive(['.', ' '])
            .map(|it| it.split_at(it.len() - usize::from(it.ends_with(['.', ' ']))))
    };
    let edits = prop::collection::vec((0..12usize, 0..SAMPLES.len(), 0..12usize), 0..3);
    (0..SAMPLES.len(), edits).prop_map(move |(sample, edits)| {
        let mut own: Vec<_> = words(sample).collect();
        for (at, other, from) in edits {
            let at = at % own.len();
            let alike =
                words(other).filter(|(word, _)| word.ends_with(',') == own[at].0.ends_with(','));
            own[at].0 = alike.cycle().nth(from).map_or("", |(word, _)| word);
        }
        own.into_iter().flat_map(|(word, separator)| [word, separator]).collect()
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_damaged_instruction_runs_or_gives_a_finding(code in mutant()) {
        let job = block(32, 1).with(|job| job.options.deadline = Some(Instant::now() + Duration::from_millis(50)));
        let outcome = job.run_ptx(&module(&format!("{code}; st.u32 [out], 1;")));
        prop_assert!(outcome.is_err() || outcome == Ok(vec![1]));
    }

    #[test]
    fn a_module_with_lines_out_of_place_runs_or_gives_a_finding(moves in prop::collection::vec((3..33usize, 3..33usize), 1..3)) {
        let mut lines: Vec<_> = CALLS.lines().collect();
        moves.into_iter().for_each(|(from, to)| lines[to] = lines[from]);
        let job = Job::new(1, 5).out(5).with(|job| job.options.deadline = Some(Instant::now() + Duration::from_millis(50)));
        if let Err(finding) = job.run_ptx(&lines.join("\n")) {
            prop_assert!(finding.cause != Compile || finding.message.contains("of the PTX"), "{finding}");
        }
    }
}
