//! What instructions compute. Each value was worked out from the PTX manual.

use results::Cause::{Barrier, Fault, OutOfBounds, Uninitialized, Unsupported};

use super::block;
use crate::support::{Job, load, target};

/// Each piece of code leaves its result in `r0`.
#[track_caller]
fn check(cases: &[(&str, u32)]) {
    for &(code, expected) in cases {
        block(1, 1).body_gives(&format!("{code}; st.u32 [out], r0;"), [expected as i32]);
    }
}

#[test]
fn integers() {
    check(&[
        ("add.sat.s32 r0, 0x7fffffff, 1", 0x7fff_ffff),
        ("add.s16x2 r0, 0x1ffff, 0x20001", 0x3_0000),
        ("add.cc.u32 r1, -1, 1; addc.u32 r0, 5, 0", 6),
        ("sub.cc.u32 r1, 0, 1; subc.u32 r0, 5, 0", 4),
        ("mad.lo.cc.u32 r1, -1, -1, -1; madc.hi.u32 r0, -1, -1, 0", 0xffff_ffff),
        ("mul.hi.s32 r0, -2, 3", 0xffff_ffff),
        ("mul.wide.s16 r0, -2, 3", -6i32 as u32),
        ("mad.wide.u32 w0, -1, 2, 3; mov.b64 {_, r0}, w0", 2),
        ("mul24.lo.s32 r0, 0x1ffffff, 7", -7i32 as u32),
        ("mul24.hi.u32 r0, 0x800000, 0x40", 0x2000),
        ("sad.s32 r0, -3, 4, 10", 17),
        ("rem.s32 r0, -7, 4", -3i32 as u32),
        ("max.s16x2.relu r0, 0xfffe0001, 0xffff0002", 2),
        ("dp4a.s32.u32 r0, 0xff020304, 0xff010101, 1000", 754),
        ("dp2a.hi.u32.s32 r0, 0x30002, 0xff010000, 10", 9),
        ("vsub4.s32.s32.s32.sat r0, 0x80017f00, 0x0102ff00, 0", 0x80ff_7f00),
        ("vset4.u32.u32.ne r0, 0x01020304, 0x01000300, 0", 0x1_0001),
        ("vabsdiff2.u32.u32.u32.add r0, 0x50001, 0x10004, 100", 107),
        ("mov.b32 r1, 0x8000; vshr.s32.s32.u32.clamp.add r0, r1.b1, 4, 1", -7i32 as u32),
    ]);
}

#[test]
fn bits() {
    check(&[
        ("shr.s32 r0, -8, 40", 0xffff_ffff),
        ("shl.b32 r0, 1, 32", 0),
        ("bfe.s32 r0, 0x580, 7, 3", 3),
        ("bfe.s32 r0, 0x80000000, 30, 9", -2i32 as u32),
        ("bfe.s32 r0, -1, 4, 0", 0),
        ("bfi.b32 r0, 0xabc, -1, 28, 8", 0xcfff_ffff),
        ("bfind.s32 r0, -5", 2),
        ("bfind.shiftamt.u64 r0, 8", 60),
        ("bfind.u32 r0, 0", 0xffff_ffff),
        ("fns.b32 r0, 0xaaaaaaaa, 3, -2", 1),
        ("fns.b32 r0, 0xaaaaaaaa, 2, 2", 5),
        ("bmsk.wrap.b32 r0, 33, 2", 6),
        ("szext.clamp.s32 r0, 0x1c, 4", -4i32 as u32),
        ("lop3.b32 r0, 0xf0, 0xcc, 0xaa, 0x1b", 0xffff_ff1b),
        ("shf.l.wrap.b32 r0, 0x80000000, 1, 33", 3),
        ("shf.r.clamp.b32 r0, 1, 2, 99", 2),
        ("prmt.b32 r0, 0x44338211, 0x88776655, 0x7490", 0x8855_ff11),
        ("prmt.b32.b4e r0, 0x03020100, 0x07060504, 1", 0x0607_0001),
        ("mov.b16 h0, 1; mov.b32 r0, {h0, 2}", 0x2_0001),
        ("mov.b32 r1, 1; mov.b32 r0, 2; mov.v2.b32 {r0, r1}, {r1, r0}; shl.b32 r0, r1, r0", 4),
        ("st.shared.u8 [tile], 200; ld.shared.s8 r0, [tile]", -56i32 as u32),
        ("cvta.shared.u64 w0, tile; isspacep.shared p0, w0; selp.b32 r0, 1, 2, p0", 1),
    ]);
}

#[test]
fn floats() {
    check(&[
        ("add.rp.f32 r0, 1.0, 0f00000001", 0x3f80_0001),
        ("add.rp.ftz.f32 r0, 1.0, 0f00000001", 0x3f80_0000),
        ("sub.rm.f32 r0, 1.0, 1.0", 0x8000_0000),
        ("mul.ftz.f32 r0, 0f80800000, 0.5", 0x8000_0000),
        ("div.rz.f32 r0, 1.0, 3.0", 0x3eaa_aaaa),
        ("div.approx.f32 r0, 0f7f000000, 0f7f000000", 0),
        ("sqrt.rp.f32 r0, 2.0", 0x3fb5_04f4),
        ("fma.rn.sat.f32 r0, 2.0, 3.0, -4.5", 0x3f80_0000),
        ("rcp.rp.f64 w0, 3.0; mov.b64 {r0, _}, w0", 0x5555_5556),
        ("min.f32 r0, 0f7fc00000, 2.0", 0x4000_0000),
        ("min.NaN.f32 r0, 0f7fc00000, 2.0", 0x7fff_ffff),
        ("max.xorsign.abs.f32 r0, -3.0, -2.0", 0x4040_0000),
        ("copysign.f32 r0, -1.0, 2.0", 0xc000_0000),
        (
            "mov.b32 r1, 0x40003c00; mov.b32 r2, 0xbc00c200; fma.rn.relu.f16x2 r0, r1, r1, r2",
            0x4200_0000,
        ),
        ("mov.b32 r1, 0x40003f80; set.gt.bf16x2.bf16x2 r0, r1, 0", 0x3f80_3f80),
        ("setp.ltu.or.f32 p0|p1, 0f7fc00000, 1.0, 0; selp.b32 r0, 1, 2, p1", 2),
        ("slct.b32.f32 r0, 1, 2, 0f80000000", 1),
        ("testp.subnormal.f32 p0, 0f00000001; selp.b32 r0, 1, 2, p0", 1),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.sat.s8.s32 r0, -200", -128i32 as u32),
        ("cvt.sat.u16.s64 r0, -1", 0),
        ("cvt.sat.s32.u32 r0, -1", 0x7fff_ffff),
        ("cvt.rni.s32.f32 r0, 2.5", 2),
        ("cvt.rmi.s32.f32 r0, -0.25", 0xffff_ffff),
        ("cvt.rzi.u8.f32 r0, 300.0", 255),
        ("cvt.rzi.s32.f32 r0, 0f7fc00000", 0),
        ("cvt.rzi.s32.f64 r0, 0d7ff8000000000000", 0x8000_0000),
        ("cvt.rz.f32.u32 r0, -1", 0x4f7f_ffff),
        ("cvt.rpi.f32.f32 r0, 1.25", 0x4000_0000),
        ("cvt.rm.f32.f64 r0, 0.1", 0x3dcc_cccc),
        ("cvt.rn.f16x2.f32 r0, 1.0, 1e9", 0x3c00_7c00),
        ("cvt.rn.relu.satfinite.f16x2.f32 r0, -1.0, 1e9", 0x7bff),
        ("cvt.rna.tf32.f32 r0, 0f3f801000", 0x3f80_2000),
        ("cvt.rn.satfinite.e4m3x2.f32 h0, 1e9, -1.5; cvt.u32.u16 r0, h0", 0x7ebc),
        ("cvt.rn.f16x2.e5m2x2 r0, 0x3cc0", 0x3c00_c000),
        ("cvt.pack.sat.u8.s32.b32 r0, 300, -4, 0x1234", 0x1234_ff00),
    ]);
}

#[test]
fn atomics() {
    let after =
        |code: &str| format!("st.shared.u32 [tile], 0x3c000005; {code}; ld.shared.u32 r0, [tile]");
    check(&[
        (&after("atom.shared.cas.b32 r1, [tile], 0x3c000005, 9"), 9),
        (&after("atom.shared.cas.b32 r1, [tile], 9, 7"), 0x3c00_0005),
        (&after("red.relaxed.cta.shared.min.s32 [tile], -1"), 0xffff_ffff),
        (&after("atom.shared.inc.u32 r1, [tile], 4"), 0),
        (&after("mov.b32 r1, 0x3c000001; red.shared.add.noftz.f16x2 [tile], r1"), 0x4000_0006),
        ("st.u32 [out], 1; red.global.add.f32 [out], 0f00000001; ld.u32 r0, [out]", 0),
    ]);
}

#[test]
fn warps() {
    let check = |code: &str, value: fn(i32) -> i32| {
        block(32, 32).body_gives(&format!("{code}; st.u32 [own], r0;"), (0..32).map(value));
    };
    check("shfl.sync.up.b32 r0|p0, t, 2, 0, -1; @p0 add.u32 r0, r0, 100", |t| {
        if t < 2 { t } else { t + 98 }
    });
    check("setp.lt.u32 p0, t, 3; vote.sync.ballot.b32 r0, !p0, -1", |_| !7);
    check("shr.u32 r1, t, 4; match.any.sync.b32 r0, r1, -1", |t| 0xffff << (t & 16));
    check("sub.s32 r1, t, 9; redux.sync.min.s32 r0, r1, -1", |_| -9);
    check("elect.sync _|p0, -1; selp.b32 r0, 1, 0, p0", |t| (t == 0).into());
    check("mov.u32 r0, %lanemask_gt", |t| -2 << t);
    block(32, 1).body_finds("bar.warp.sync 1;", Barrier, &["leaves it out"]);
}

#[test]
fn lanes_meet_again_whatever_the_order_of_the_text() {
    let code = "mov.u32 r1, 0; bra test;
        done: activemask.b32 r0; add.u32 r0, r0, r1; st.u32 [own], r0; bra end;
        again: add.u32 r1, r1, 1;
        test: setp.lt.u32 p0, r1, t; @p0 bra again; bra done;
        end:";
    block(32, 32).body_gives(code, -1..31);
}

#[test]
fn a_label_or_a_register_belongs_to_its_braces() {
    let part = "{ .reg .b32 r0; mov.u32 r0, 3; l: sub.u32 r0, r0, 1; add.u32 r1, r1, 1; setp.ne.u32 p0, r0, 0; @p0 bra l; }";
    check(&[(&format!("mov.u32 r0, 10; mov.u32 r1, 0; {part} {part} add.u32 r0, r0, r1"), 16)]);
}

#[test]
fn a_register_that_a_predicate_kept_from_being_set_is_undefined() {
    for set in ["mov.u32 r0, 1", "ld.u32 r0, [in]"] {
        let code = format!("setp.lt.u32 p0, t, 4; @p0 {set}; min.u32 r0, r0, 1; st.u32 [own], r0;");
        block(4, 4).body_gives(&code, [1; 4]);
        block(5, 5).body_finds(&code, Uninitialized, &["thread 4", "the register `r0`"]);
    }
}

#[test]
fn accesses_are_checked() {
    block(1, 1).body_finds("ld.v4.u32 {r0, r1, r2, r3}, [in + 8];", OutOfBounds, &["misaligned"]);
    block(1, 1).body_finds("st.shared.u32 [tile + 2048], 1;", OutOfBounds, &["`tile`", "2048"]);
    block(1, 1).body_finds(
        "cvta.shared.u64 w0, tile; st.global.u32 [w0], 1;",
        OutOfBounds,
        &["global pointer"],
    );
    block(1, 1).body_finds("div.u32 r0, 1, t;", Fault, &["divides by zero"]);
}

#[test]
fn what_is_not_understood_is_named_once_a_thread_reaches_it() {
    for (code, name) in [
        ("tex.1d.v4.u32.s32 {r0, r1, r2, r3}, [w0, {t}]", "tex.1d.v4.u32.s32"),
        ("add.novel.s32 r0, t, t", "add.novel.s32"),
        ("add.s32 r0, t, t, t", "add.s32"),
        ("mov.u32 r0, %clusterid.x", "%clusterid.x"),
        ("barrier.cluster.arrive", "barrier.cluster.arrive"),
    ] {
        let code = format!("setp.eq.u32 p0, t, 1; @p0 {code}; st.u32 [own], 7;");
        block(1, 1).body_gives(&code, [7]);
        block(2, 2).body_finds(&code, Unsupported, &["thread 1", name]);
    }
}

#[test]
fn assembly_shares_registers_and_the_carry_with_later_assembly() {
    let ir = r#"define ptx_kernel void @k(ptr %out) {
          call void asm sideeffect "{ .reg .b32 kept$$1;", ""()
          %low = call i32 asm sideeffect "add.cc.u32 $0, $1, ${2}; mov.b32 kept$$1, $0;", "=r,r,n"(i32 8, i32 -1)
          %high = call i32 asm sideeffect "addc.u32 $0, $0, kept$$1; }", "=r,0"(i32 100)
          store i32 %high, ptr %out
          ret void
        }"#;
    let sm_90 = target("sm_90");
    assert_eq!(Job::new(1, 1).out(1).run(&load(ir.as_bytes(), sm_90), sm_90), Ok(vec![108]));
}

/// Each runs on `sim` as we spell it, and on `ptx` as the back end does.
#[test]
fn intrinsics() {
    let cases = [
        ("__nvvm_f2i_rm(-0.5f * x)", -2),
        ("__nvvm_f2ui_rn(__nvvm_div_rz_f(x, 2))", 2),
        ("__nvvm_d2i_hi(__nvvm_lohi_i2d(1, x))", 3),
        ("__nvvm_d2i_lo(__nvvm_rcp_rp_d(x))", 0x5555_5556),
        ("__nvvm_mulhi_ull(-1, x)", 2),
        ("__nvvm_sad_i(-x, 4, 1)", 8),
        ("__nvvm_fns(0xf0, x, 2)", 5),
        ("__nvvm_saturate_f(x) + __nvvm_ceil_ftz_f(x / 2.f)", 3),
        ("__nvvm_fmin_xorsign_abs_f(-x, 2)", -2),
        ("__nvvm_f2tf32_rna(x)", 0x4040_0000),
        ("__builtin_bit_cast(int, __nvvm_ff2bf16x2_rz(x, 1))", 0x4040_3f80),
        ("__nvvm_redux_sync_umax(x, 1)", 3),
        ("__nvvm_read_ptx_sreg_lanemask_le()", 1),
        ("(__nvvm_atom_cta_add_gen_i(in, 4), __nvvm_atom_sys_cas_gen_i(in, 7, 1))", 7),
    ];
    let stores: String = cases.iter().map(|(value, _)| format!("*out++ = {value};")).collect();
    let source = format!("KERNEL(int* in, int* out) {{ int x = *in; {stores} }}");
    let job = Job::new(1, 1).given("in", [3]).out(cases.len());
    job.gives_on(&["sm_90"], &source, cases.map(|(_, value)| value));
}
