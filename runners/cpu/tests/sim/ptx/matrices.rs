//! Matrix instructions. The layouts here are the PTX manual's formulas, one for each shape.

use itertools::Itertools;
use results::Cause::OutOfBounds;

use super::block;
use crate::support::Job;

/// Given a lane's group of four, its place in that, and one of its elements: the row and column.
type Place = fn(usize, usize, usize) -> (usize, usize);

const C: Place = |group, own, i| (group + i / 2 * 8, 2 * own + i % 2);

fn a(row: usize, column: usize) -> i32 {
    ((row * 5 + column * column) % 7) as i32 - 3
}

fn b(row: usize, column: usize) -> i32 {
    ((row * row + column * 3 + row * column) % 5) as i32 - 2
}

fn half(value: i32) -> Vec<u8> {
    half::f16::from_f32(value as f32).to_le_bytes().into()
}

fn single(value: i32) -> Vec<u8> {
    (value as f32).to_le_bytes().into()
}

#[test]
fn mma() {
    let e4m3 = |value: i32| {
        vec![[0, 0x38, 0x40, 0x44][value.unsigned_abs() as usize] | u8::from(value < 0) << 7]
    };
    let bytes: [Place; 2] = [
        |group, own, i| (group + i / 4 % 2 * 8, 4 * own + i % 4 + i / 8 * 16),
        |group, own, i| (4 * own + i % 4 + i / 4 * 16, group),
    ];
    let halves: [Place; 2] = [
        |group, own, i| (group + i / 2 % 2 * 8, 2 * own + i % 2 + i / 4 * 8),
        |group, own, i| (2 * own + i % 2 + i / 2 * 8, group),
    ];
    let words: [Place; 2] = [
        |group, own, i| (group + i % 2 * 8, own + i / 2 * 4),
        |group, own, i| (own + 4 * i, group),
    ];
    for (k, types, encode, [place_a, place_b]) in [
        (16, "f32.f16.f16.f32", half as fn(_) -> _, halves),
        (16, "f32.bf16.bf16.f32", |value| single(value)[2..].into(), halves),
        (8, "f32.tf32.tf32.f32", single, words),
        (32, "f32.e4m3.e4m3.f32", e4m3, bytes),
        (32, "s32.s8.s8.s32", |value| vec![value as u8], bytes),
    ] {
        let elements = |lane: usize| {
            let own =
                move |place: Place, count| (0..count).map(move |i| place(lane / 4, lane % 4, i));
            own(place_a, k / 2)
                .map(|(i, j)| a(i, j))
                .chain(own(place_b, k / 4).map(|(i, j)| b(i, j)))
        };
        let given = (0..32).flat_map(elements).flat_map(encode).collect_vec();
        let code = format!(
            "mad.wide.u32 w0, t, 24, in; ld.v2.b32 {{r0, r1}}, [w0]; ld.v2.b32 {{r2, r3}}, [w0 + 8];
            ld.v2.b32 {{r4, r5}}, [w0 + 16];
            mma.sync.aligned.m16n8k{k}.row.col.{types} {{r0, r1, r2, r3}}, {{r0, r1, r2, r3}}, {{r4, r5}}, {{0, 0, 0, 0}};
            mad.wide.u32 w0, t, 16, out; st.v4.b32 [w0], {{r0, r1, r2, r3}};"
        );
        let expected = (0..128).map(|at| {
            let (row, column) = C(at / 16, at / 4 % 4, at % 4);
            let sum: i32 = (0..k).map(|step| a(row, step) * b(step, column)).sum();
            if types.starts_with('s') { sum } else { (sum as f32).to_bits() as i32 }
        });
        Job::new(1, 32)
            .bytes("in", given, device::Start::Given)
            .out(128)
            .body_gives(&code, expected);
    }
}

#[test]
fn voltas_mma_makes_four_products() {
    // A is the lane's number at the start of its row, and B's first row is 1, 2, 3, 4 in each half.
    let code = "cvt.rn.f16.u32 h0, t; cvt.u32.u16 r0, h0; and.b32 r1, t, 3; setp.eq.u32 p0, r1, 0;
        selp.b32 r1, 0x40003c00, 0, p0; selp.b32 r2, 0x44004200, 0, p0;
        mma.sync.aligned.m8n8k4.row.row.f32.f16.f16.f32 {r0, r1, r2, r3, r4, r5, r6, r7},
            {r0, 0}, {r1, r2}, {0, 0, 0, 0, 0, 0, 0, 0};
        cvt.rni.s32.f32 r0, r3; st.u32 [own], r0;";
    // Element 3 is in row 2 or 3, and in column 1 or 3.
    block(32, 32).body_gives(code, (0..32).map(|t| (t | 2) * (2 + (t & 2))));
}

#[test]
fn tiles_are_loaded_stored_and_transposed() {
    // Each half of the tile holds its own index. Lanes give the rows in reverse.
    let fill = "mad.lo.u32 r0, t, 0x20002, 0x10000; st.shared.u32 [cell], r0;
        mov.u32 r1, tile; mad.lo.s32 r1, t, -16, r1;";
    let check = |code: &str, half: fn(i32, i32) -> i32| {
        let expected = (0..32).map(|t| half(t / 4, t % 4 * 2) | half(t / 4, t % 4 * 2 + 1) << 16);
        block(32, 32).body_gives(&format!("{fill} {code}; st.u32 [own], r0;"), expected);
    };
    check("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [r1 + 112]", |row, column| {
        8 * (7 - row) + column
    });
    check("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {r0}, [r1 + 112]", |row, column| {
        8 * (7 - column) + row
    });
    check("movmatrix.sync.aligned.m8n8.trans.b16 r0, r0", |row, column| 8 * column + row);
    let store = "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [r1 + 240], {0, r0}; ld.shared.u32 r0, [cell]";
    check(store, |row, column| 8 * column + 7 - row);
    let misaligned = format!("{fill} ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{r0}}, [r1 + 116];");
    block(32, 32).body_finds(&misaligned, OutOfBounds, &["no multiple of 16"]);
}

#[test]
fn wmma_in_every_shape_and_order() {
    for ([m, n], builtin, element, load, sum, multiply) in [
        ([16, 16], "hmma", "_Float16", "", "float", "f32f32"),
        ([32, 8], "hmma", "_Float16", "", "float", "f32f32"),
        ([8, 32], "imma", "signed char", "_s8", "int", "s8"),
    ] {
        let (name, c) =
            (format!("__{builtin}_m{m}n{n}k16"), if sum == "int" { "i32" } else { "f32" });
        let product = |by_columns: usize| {
            let (at, flipped) = (["i * 32 + j", "j * 32 + i"][by_columns], 3 * by_columns);
            format!(
                "for (int i = 0, j = threadIdx.x; i < 32; i++)
                  x[{at}] = (i * 5 + j * j) % 7 - 3, y[{at}] = (i * i + j * 3 + i * j) % 5 - 2, z[{at}] = i;
                __syncthreads();
                {name}_ld_a{load}(a, (int*)x, 32, {by_columns}); {name}_ld_b{load}(b, (int*)y, 32, {by_columns});
                {name}_ld_c{}(c, z, 32, {by_columns}); {name}_mma_{multiply}(c, a, b, c, {flipped}, 0);
                {name}_st_c_{c}(z, c, 32, {by_columns});
                __syncthreads();
                for (int i = 0, j = threadIdx.x; i < {m} && j < {n}; i++) out[({by_columns} * {m} + i) * {n} + j] = z[{at}];
                __syncthreads();",
                if sum == "int" { "" } else { "_f32" }
            )
        };
        let source = format!(
            "KERNEL(int* out) {{ __shared__ __align__(32) {element} x[1024], y[1024]; __shared__ __align__(32) {sum} z[1024];
            int a[8], b[8]; {sum} c[8]; {} {} }}",
            product(0),
            product(1)
        );
        let expected = (0..2 * m * n).map(|at| {
            let (row, column) = (at / n % m, at % n);
            row as i32 + (0..16).map(|step| a(row, step) * b(step, column)).sum::<i32>()
        });
        Job::new(1, 32).out(2 * m * n).gives_on(&["sm_80"], &source, expected);
    }
}

#[test]
fn wgmma_reads_b_through_its_descriptor() {
    // Each byte of `tile` is its offset over 16, so B shows which 16-byte piece each column got.
    let product = |descriptor: u64| {
        format!(
            "mul.lo.u32 r0, t, 0x01010101; mad.lo.u32 cell, t, 12, cell;
            st.shared.v4.u32 [cell], {{r0, r0, r0, r0}}; bar.sync 0; wgmma.fence.sync.aligned;
            wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {{r0, r1, r2, r3}}, {{0, 0, 1, 0}}, {descriptor}, 0;
            wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; st.u32 [own], r1;"
        )
    };
    // A picks four bytes of the second piece of each column.
    let check = |descriptor, piece: fn(i32) -> i32| {
        block(128, 128)
            .body_gives(&product(descriptor), (0..128).map(|t| 4 * piece(t % 4 * 2 + 1)));
    };
    check(40 << 16 | 3, |column| 3 + column + 40);
    check(1 << 62, |column| 8 * column + (1 ^ column));
    check(2 << 62, |column| 4 * column + (1 ^ (column / 2)));
    check(3 << 62, |column| 2 * column + (1 ^ (column / 4)));
}
