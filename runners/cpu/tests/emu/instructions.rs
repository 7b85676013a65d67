//! Instructions that only intrinsics or assembly reach, against what AMD's manuals say of them.

use crate::support::{Job, compile, optimised, run};

/// What each lane's `%0` holds after the assembly. It starts at -1, and `%1` is 100 plus the lane.
fn lanes_after(target: &str, lanes: u32, assembly: &str) -> Vec<i32> {
    let source = format!("
        KERNEL(int* out) {{
          int result = -1, value = 100 + threadIdx.x;
          asm volatile(R\"({assembly}\ns_waitcnt 0)\" : \"+&v\"(result) : \"v\"(value) : \"s20\", \"s21\", \"vcc\", \"scc\");
          out[threadIdx.x] = result;
        }}");
    let outcome =
        run(&Job::new(1, lanes).out(lanes as usize), &compile(&source, &optimised(target)));
    outcome.unwrap_or_else(|finding| panic!("{finding}"))
}

#[test]
fn lanes_read_the_lanes_that_the_pattern_names() {
    const KEPT: i32 = -101;
    const ZERO: i32 = -100;
    type From = fn(i32) -> i32;
    let patterns: [(&str, u32, &str, From); 18] = [
        ("gfx942", 64, "v_mov_b32_dpp %0, %1 quad_perm:[3,0,0,1]", |lane| {
            lane / 4 * 4 + [3, 0, 0, 1][lane as usize % 4]
        }),
        ("gfx942", 64, "v_mov_b32_dpp %0, %1 row_shr:3", |lane| {
            if lane % 16 < 3 { KEPT } else { lane - 3 }
        }),
        ("gfx942", 40, "v_mov_b32_dpp %0, %1 row_shl:1 bound_ctrl:1", |lane| {
            if lane % 16 == 15 || lane == 39 { ZERO } else { lane + 1 }
        }),
        ("gfx942", 64, "v_mov_b32_dpp %0, %1 row_bcast:15 row_mask:0xa", |lane| {
            [KEPT, 15, KEPT, 47][lane as usize / 16]
        }),
        ("gfx942", 64, "v_mov_b32_dpp %0, %1 row_bcast:31 row_mask:0xc", |lane| {
            if lane < 32 { KEPT } else { 31 }
        }),
        ("gfx942", 64, "v_mov_b32_dpp %0, %1 wave_ror:1", |lane| (lane + 63) % 64),
        ("gfx942", 16, "v_mov_b32_dpp %0, %1 row_mirror bank_mask:0x1", |lane| {
            if lane < 4 { 15 - lane } else { KEPT }
        }),
        ("gfx942", 64, "v_subrev_u32_dpp %0, %1, %0 row_ror:1\nv_not_b32 %0, %0", |lane| {
            lane / 16 * 16 + (lane + 15) % 16
        }),
        ("gfx942", 64, "ds_swizzle_b32 %0, %1 offset:swizzle(BITMASK_PERM,\"01ip0\")", |lane| {
            lane & 32 | 8 | !lane & 4 | lane & 2
        }),
        ("gfx942", 64, "ds_swizzle_b32 %0, %1 offset:swizzle(BROADCAST,8,5)", |lane| {
            lane / 8 * 8 + 5
        }),
        ("gfx942", 64, "v_lshlrev_b32 %0, 2, %1\nds_permute_b32 %0, %0, %1 offset:4", |lane| {
            (lane + 27) % 64
        }),
        ("gfx1100", 32, "v_mov_b32_dpp %0, %1 row_xmask:5", |lane| lane ^ 5),
        ("gfx1100", 32, "v_mov_b32_dpp %0, %1 row_share:2", |lane| lane / 16 * 16 + 2),
        ("gfx1100", 32, "v_mov_b32_dpp %0, %1 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
        ("gfx1201", 32, "v_permlanex16_b32 %0, %1, 3, -1", |lane| {
            (16 - lane / 16 * 16) + [3, 0, 15][(lane % 16).min(1) as usize + lane as usize % 16 / 8]
        }),
        ("gfx1201", 32, "v_not_b32 %0, %1\nv_permlane16_var_b32 %0, %1, %0", |lane| {
            lane & 16 | (11 - lane) & 15
        }),
        (
            "gfx950",
            64,
            "v_permlane32_swap_b32 %0, %1",
            |lane| if lane < 32 { KEPT } else { lane - 32 },
        ),
        ("gfx1201", 32, "v_mov_b32 %0, 0\nv_swap_b32 %0, %1", |lane| lane),
    ];
    for (target, lanes, assembly, from) in patterns {
        let expected: Vec<_> = (0..lanes as i32).map(|lane| 100 + from(lane)).collect();
        assert_eq!(lanes_after(target, lanes, assembly), expected, "{assembly}");
    }
}

#[test]
fn single_instructions_give_the_manuals_results() {
    let results: [(&str, &str, u32); 28] = [
        ("gfx942", "s_getreg_b32 s20, hwreg(HW_REG_HW_ID)\nv_mov_b32 %0, s20", 0),
        ("gfx942", "v_add_u16 %0, 1, %1", 101),
        ("gfx942", "v_mad_u16 %0, %1, 2, 1", 0xffff_00c9),
        ("gfx942", "v_mad_u16 %0, %0, 2, %1 op_sel:[1,0,0,1]", 0x0062_ffff),
        ("gfx1201", "v_add_nc_u16 %0, 1, %1", 0xffff_0065),
        ("gfx942", "v_not_b32_sdwa %0, %1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", 0xffff_9b00),
        ("gfx942", "v_mov_b32_sdwa %0, %1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", 0xff64_ffff),
        ("gfx942", "v_sad_u8 %0, %0, %1, 1", 3 * 255 + 155 + 1),
        ("gfx942", "v_msad_u8 %0, %0, %1, 1", 155 + 1),
        ("gfx1030", "v_add_co_u32 %0, vcc_lo, %0, %1 clamp", u32::MAX),
        ("gfx1030", "v_fma_legacy_f32 %0, 0, %0, 2.0", 0x4000_0000),
        ("gfx1100", "v_div_scale_f32 %0, vcc_lo, 1.0, 0, 1.0\nv_mov_b32 %0, vcc_lo", 1),
        ("gfx1100", "v_div_scale_f32 %0, vcc_lo, 1.0, 1.0, 0x800000\nv_mov_b32 %0, vcc_lo", 1),
        ("gfx942", "v_dot4_i32_i8 %0, %0, %1, 7", -93i32 as u32),
        ("gfx1100", "v_dot4_i32_iu8 %0, %0, %1, 7 neg_lo:[0,1,0]", 25507),
        ("gfx942", "v_alignbyte_b32 %0, %1, %0, 3", 0x64ff),
        ("gfx942", "v_cvt_pk_u16_u32 %0, %1, %0", 0xffff_0064),
        ("gfx942", "v_mov_b32 %0, 0x7f7fffff\nv_cvt_pkrtz_f16_f32 %0, %0, -1.0", 0xbc00_7bff),
        ("gfx942", "v_sin_f32 %0, 0x3f400000", 0xbf80_0000),
        ("gfx942", "v_cos_f32 %0, 0.5", 0xbf80_0000),
        ("gfx942", "v_exp_f32 %0, -2.0", 0x3e80_0000),
        ("gfx942", "v_log_f32 %0, 1", 0xff80_0000),
        ("gfx942", "v_fract_f32 %0, 0x80800000", 0x3f7f_ffff),
        ("gfx942", "v_mov_b32 %0, 1.0\nv_max_f32 %0, 0x7f800001, %0", 0x7fc0_0001),
        ("gfx1201", "v_max_num_f32 %0, 0x7f800001, 1.0", 0x3f80_0000),
        ("gfx942", "s_bfe_i32 s20, 64, 0x30004\nv_mov_b32 %0, s20", -4i32 as u32),
        (
            "gfx942",
            "s_movk_i32 s20, -3\ns_mulk_i32 s20, 5\ns_cmpk_lt_i32 s20, -14\ns_cmovk_i32 s20, 9\nv_mov_b32 %0, s20",
            9,
        ),
        ("gfx942", "s_max_u32 s20, 4, 4\ns_addc_u32 s20, s20, 0\nv_mov_b32 %0, s20", 5),
    ];
    for (target, assembly, expected) in results {
        assert_eq!(lanes_after(target, 1, assembly), [expected as i32], "{assembly}");
    }
}

#[test]
fn the_mode_decides_rounding_denormals_and_output_modifiers() {
    const MODE: &str = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10),";
    // 1 + 2^-30, then 2^-126 / 2, then 1 + 2 doubled.
    let (sum, tiny) =
        ("v_mov_b32 %0, 1.0\nv_add_f32 %0, 0x30800000, %0", "v_mul_f32 %0, 0x800000, 0.5");
    let doubled = "v_add_f32_e64 %0, 1.0, 2.0 mul:2";
    let results: [(u32, &str, u32); 12] = [
        (0x3f0, sum, 0x3f80_0000),
        (0x3f1, sum, 0x3f80_0001),
        (0x3f4, sum, 0x3f80_0000),
        (0x3f2, "v_cvt_f32_i32 %0, -0x1000001", 0xcb80_0001),
        (0x3f3, "v_cvt_f32_i32 %0, -0x1000003", 0xcb80_0001),
        (0x3f0, tiny, 0x40_0000),
        (0x3d0, tiny, 0),
        (0x3e0, "v_mul_f32 %0, 0x400000, 4.0", 0),
        (0x1c0, doubled, 6f32.to_bits()),
        (0x3c0, doubled, 3f32.to_bits()),
        (0x3f0, "v_max_f32_e64 %0, %0, %0 clamp", 0),
        (0x2f0, "v_max_f32_e64 %0, %0, %0 clamp", u32::MAX),
    ];
    for (mode, assembly, expected) in results {
        let lanes = lanes_after("gfx1030", 1, &format!("{MODE} {mode}\n{assembly}"));
        assert_eq!(lanes, [expected as i32], "{mode:#x}: {assembly}");
    }
}

#[test]
fn eight_bit_floats_have_their_targets_formats() {
    let (narrow, large) =
        ("v_cvt_pk_fp8_f32 %0, 1.0, -2.0", "v_mov_b32 %0, 0x49000000\nv_cvt_pk_bf8_f32 %0, %0, 0");
    let saturating = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\n{large}");
    // 1.0625 is halfway between two numbers.
    let stochastic =
        |random| format!("v_mov_b32 %0, 0x3f880000\nv_cvt_sr_fp8_f32 %0, %0, {random} byte_sel:1");
    let results: [(&str, &str, u32); 9] = [
        ("gfx942", narrow, 0xffff_c840),
        ("gfx950", narrow, 0xffff_c038),
        ("gfx942", large, 0x4900_0080),
        ("gfx1201", large, 0x4900_007c),
        ("gfx1201", &saturating, 0x4900_007b),
        ("gfx942", "v_cvt_f32_fp8 %0, %1", 24f32.to_bits()),
        ("gfx1201", "v_lshlrev_b32 %0, 16, %1\nv_cvt_f32_fp8 %0, %0 byte_sel:2", 48f32.to_bits()),
        ("gfx1201", &stochastic("0x7f000000"), 0x3f88_3800),
        ("gfx1201", &stochastic("0x80000000"), 0x3f88_3900),
    ];
    for (target, assembly, expected) in results {
        assert_eq!(lanes_after(target, 1, assembly), [expected as i32], "{target}: {assembly}");
    }
}
