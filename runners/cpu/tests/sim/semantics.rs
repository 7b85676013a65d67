//! Instructions against LLVM's constant folder, on seeded random operands.
//!
//! Each case is written twice: as a kernel that loads its operands, which `sim` runs with one set
//! for each lane, and as functions with the same operands as constants, which LLVM folds.

use std::fmt::Write;

use device::Start;
use itertools::Itertools;
use lowering::OptLevel;
use lowering::ir::{Machine, ValueKind};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::{Job, load, target};

const LANES: usize = 64;
const INTEGERS: [u32; 7] = [1, 8, 24, 32, 64, 65, 128];
const FLOATS: [&str; 4] = ["half", "bfloat", "float", "double"];

fn bits_of(ty: &str) -> u32 {
    match ty {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" => 64,
        _ => match ty.trim_matches(['<', '>']).split_once(" x ") {
            Some((len, element)) => len.parse::<u32>().unwrap() * bits_of(element),
            None => ty[1..].parse().unwrap(),
        },
    }
}

fn fraction_bits(ty: &str) -> Option<u32> {
    FLOATS.iter().position(|&float| float == ty).map(|at| [10, 7, 23, 52][at])
}

/// Bit patterns that favour the edges of a type.
fn operand(ty: &str) -> BoxedStrategy<u128> {
    let bits = bits_of(ty);
    let (all, sign) = (u128::MAX >> (128 - bits), 1u128 << (bits - 1));
    let near_power =
        (0..bits, -2..3i128).prop_map(|(power, by)| (1u128 << power).wrapping_add_signed(by));
    let special = match fraction_bits(ty) {
        None => (0..u128::from(bits)).boxed(),
        Some(fraction) => {
            let (infinity, one) =
                ((sign - 1) >> fraction << fraction, (sign - 1) >> (fraction + 1) << fraction);
            // Short fractions make ties.
            let moderate =
                (0..14u128, 0..fraction, any::<u64>()).prop_map(move |(exponent, kept, random)| {
                    one + (exponent << fraction) - (2 << fraction)
                        + ((u128::from(random) % (1 << fraction)) >> kept << kept)
                });
            prop_oneof![1 => prop::sample::select(vec![0, infinity, infinity - 1, infinity | 1 << (fraction - 1), one]), 5 => moderate].boxed()
        }
    };
    let negate = if fraction_bits(ty).is_some() { sign } else { all };
    (prop_oneof![1 => any::<u128>(), 1 => near_power, 2 => special], prop::bool::weighted(0.3))
        .prop_map(move |(value, negated)| (value ^ if negated { negate } else { 0 }) & all)
        .boxed()
}

/// `body` computes `%r`, of type `result`, from `%a`, `%b` and `%c`. `is_defined` says for which
/// operands it neither traps nor leaves the choice of result open.
fn check_where(operands: &[&str], result: &str, body: &str, is_defined: impl Fn(&[u128]) -> bool) {
    let (strategy, mut runner) =
        (operands.iter().map(|ty| operand(ty)).collect_vec(), TestRunner::deterministic());
    let samples = std::iter::repeat_with(|| strategy.new_tree(&mut runner).unwrap().current());
    let samples = samples.filter(|sample| is_defined(sample)).take(LANES).collect_vec();
    let (names, width) = (["a", "b", "c"], bits_of(result));
    let function = |define: &dyn Fn(usize, u32) -> String| {
        let each = operands.iter().zip(names).enumerate().map(|(at, (ty, name))| {
            format!(
                "%{name}.bits = {}\n%{name} = bitcast i{} %{name}.bits to {ty}\n",
                define(at, bits_of(ty)),
                bits_of(ty)
            )
        });
        format!("{}{body}\n%bits = bitcast {result} %r to i{width}\n", each.format(""))
    };

    let mut constants = String::new();
    for (lane, sample) in samples.iter().enumerate() {
        let code = function(&|at, bits| format!("or i{bits} {}, 0", sample[at]));
        writeln!(constants, "define i{width} @f{lane}() {{\n{code}ret i{width} %bits\n}}").unwrap();
    }
    let target = target("sm_90");
    let mut folded = load(constants.as_bytes(), target);
    Machine::new(target, OptLevel::O0).unwrap().run_passes(&mut folded, "instsimplify").unwrap();

    let code = function(&|at, bits| format!("load i{bits}, ptr %p{at}, align 16"));
    let pointers = (0..3)
        .map(|at| format!("%p{at} = getelementptr [3 x i128], ptr %in, i32 %t, i32 {at}\n"))
        .join("");
    let kernel = format!(
        "define ptx_kernel void @k(ptr %in, ptr %out) {{\n%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n{pointers}{code}\
         %to = getelementptr i128, ptr %out, i32 %t\nstore i{width} %bits, ptr %to, align 16\nret void\n}}"
    );
    let input = samples
        .iter()
        .flat_map(|sample| (0..3).flat_map(|at| sample.get(at).unwrap_or(&0).to_le_bytes()))
        .collect();
    let job = Job::new(1, LANES as u32).bytes("in", input, Start::Given).bytes(
        "out",
        vec![0; 16 * LANES],
        Start::Given,
    );
    let (buffers, _) = job
        .execute(&load(kernel.as_bytes(), target), target)
        .unwrap_or_else(|finding| panic!("{body}: {finding}"));

    let is_nan = |value: u128| {
        fraction_bits(result).is_some_and(|fraction| {
            value % (1 << (width - 1)) > (u128::MAX >> (129 - width)) >> fraction << fraction
        })
    };
    let mut compared = 0;
    for (lane, &got) in buffers[1].bytes.as_chunks().0.iter().enumerate() {
        let returned =
            folded.function(&format!("f{lane}")).unwrap().instructions().last().unwrap().operand(0);
        if returned.kind() == ValueKind::Number {
            let wanted = returned
                .number_words()
                .unwrap()
                .iter()
                .rev()
                .fold(0, |value, &word| value << 64 | u128::from(word));
            let got = u128::from_le_bytes(got);
            assert!(
                got == wanted || (is_nan(got) && is_nan(wanted)),
                "{body} on {:#x?}: {got:#x}, not {wanted:#x}",
                samples[lane]
            );
            compared += 1;
        }
    }
    assert!(compared >= LANES / 10, "LLVM folded only {compared} cases of {body}");
}

fn check(operands: &[&str], result: &str, body: &str) {
    check_where(operands, result, body, |_| true);
}

fn call(name: &str, operands: &[&str], result: &str, flags: &str) -> String {
    format!(
        "%r = call {result} @llvm.{name}({}{flags})",
        operands.iter().zip(["a", "b", "c"]).map(|(ty, name)| format!("{ty} %{name}")).join(", ")
    )
}

fn check_intrinsic(name: &str, operands: &[&str], result: &str) {
    check(operands, result, &call(name, operands, result, ""));
}

fn integers() -> impl Iterator<Item = (u32, &'static str)> + Clone {
    INTEGERS.into_iter().map(|bits| (bits, &*format!("i{bits}").leak()))
}

#[test]
fn integer_instructions() {
    for (bits, ty) in integers() {
        for name in ["add", "sub", "mul", "and", "or", "xor"] {
            check(&[ty, ty], ty, &format!("%r = {name} {ty} %a, %b"));
        }
        for name in ["shl", "lshr", "ashr"] {
            check_where(&[ty, ty], ty, &format!("%r = {name} {ty} %a, %b"), |operands| {
                operands[1] < bits.into()
            });
        }
        for name in ["udiv", "sdiv", "urem", "srem"] {
            check_where(&[ty, ty], ty, &format!("%r = {name} {ty} %a, %b"), |operands| {
                operands[1] != 0
            });
        }
        for (name, constant) in ["shl", "lshr", "ashr", "udiv", "urem"]
            .into_iter()
            .cartesian_product([1, 4, 64])
            .filter(|&(_, constant)| constant < bits)
        {
            check(&[ty], ty, &format!("%r = {name} {ty} %a, {constant}"));
        }
        for predicate in ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"] {
            check(
                &[ty, ty, "i1"],
                "i1",
                &format!("%x = select i1 %c, {ty} %a, {ty} %b\n%r = icmp {predicate} {ty} %a, %x"),
            );
        }
    }
}

#[test]
fn integer_intrinsics() {
    for (bits, ty) in integers() {
        for name in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]
        {
            check_intrinsic(name, &[ty, ty], ty);
        }
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let both = format!(
                "%both = call {{{ty}, i1}} @llvm.{name}.with.overflow({ty} %a, {ty} %b)\n%r = extractvalue {{{ty}, i1}} %both"
            );
            check(&[ty, ty], ty, &format!("{both}, 0"));
            check(&[ty, ty], "i1", &format!("{both}, 1"));
        }
        ["abs", "ctlz", "cttz"]
            .into_iter()
            .for_each(|name| check(&[ty], ty, &call(name, &[ty], ty, ", i1 false")));
        ["ctpop", "bitreverse"]
            .into_iter()
            .chain((bits % 16 == 0).then_some("bswap"))
            .for_each(|name| check_intrinsic(name, &[ty], ty));
        ["scmp", "ucmp"].into_iter().for_each(|name| check_intrinsic(name, &[ty, ty], "i8"));
        ["fshl", "fshr"].into_iter().for_each(|name| check_intrinsic(name, &[ty; 3], ty));
    }
}

#[test]
fn float_instructions() {
    for ty in FLOATS {
        for name in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            check(&[ty, ty], ty, &format!("%r = {name} {ty} %a, %b"));
        }
        check(&[ty], ty, &format!("%r = fneg {ty} %a"));
        for predicate in
            "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(' ')
        {
            check(
                &[ty, ty, "i1"],
                "i1",
                &format!("%x = select i1 %c, {ty} %a, {ty} %b\n%r = fcmp {predicate} {ty} %a, %x"),
            );
        }
    }
}

#[test]
fn float_intrinsics() {
    for ty in FLOATS {
        // LLVM does not fold these on `bfloat`.
        for name in ["fabs", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint"]
            .into_iter()
            .filter(|_| ty != "bfloat")
        {
            check_intrinsic(name, &[ty], ty);
        }
        ["copysign", "minimum", "maximum", "minimumnum", "maximumnum"]
            .into_iter()
            .for_each(|name| check_intrinsic(name, &[ty, ty], ty));
        // Whether a signalling NaN is ignored is left open.
        let is_quiet = |operands: &[u128]| {
            operands.iter().all(|bits| bits >> (fraction_bits(ty).unwrap() - 1) & 1 == 1)
        };
        ["minnum", "maxnum"]
            .into_iter()
            .for_each(|name| check_where(&[ty, ty], ty, &call(name, &[ty, ty], ty, ""), is_quiet));
        check_intrinsic("fma", &[ty; 3], ty);
        check(
            &[ty, "i9"],
            ty,
            &format!("%e = sext i9 %b to i32\n%r = call {ty} @llvm.ldexp({ty} %a, i32 %e)"),
        );
        let split = format!(
            "%both = call {{{ty}, i32}} @llvm.frexp({ty} %a)\n%r = extractvalue {{{ty}, i32}} %both"
        );
        check(&[ty], ty, &format!("{split}, 0"));
        check(&[ty], "i32", &format!("{split}, 1"));
        (0..10).for_each(|class| {
            check(&[ty], "i1", &call("is.fpclass", &[ty], "i1", &format!(", i32 {}", 1 << class)))
        });
    }
    // LLVM folds these with the host's library on doubles, so only narrower results are exact.
    for name in ["sqrt", "sin", "cos", "exp", "exp2", "log", "log2", "log10"] {
        check_intrinsic(name, &["float"], "float");
    }
}

#[test]
fn conversions() {
    for ((from_bits, from), (to_bits, to)) in integers().cartesian_product(integers()) {
        let names: &[&str] = if from_bits > to_bits { &["trunc"] } else { &["zext", "sext"] };
        names
            .iter()
            .filter(|_| from != to)
            .for_each(|name| check(&[from], to, &format!("%r = {name} {from} %a to {to}")));
    }
    for (from, to) in FLOATS
        .into_iter()
        .cartesian_product(FLOATS)
        .filter(|(from, to)| bits_of(from) != bits_of(to))
    {
        check(
            &[from],
            to,
            &format!(
                "%r = {} {from} %a to {to}",
                if bits_of(from) < bits_of(to) { "fpext" } else { "fptrunc" }
            ),
        );
    }
    for (float, (_, integer)) in FLOATS.into_iter().cartesian_product(integers()) {
        for sign in ["s", "u"] {
            check(&[integer], float, &format!("%r = {sign}itofp {integer} %a to {float}"));
            check(&[float], integer, &format!("%r = fpto{sign}i {float} %a to {integer}"));
            check_intrinsic(&format!("fpto{sign}i.sat"), &[float], integer);
        }
    }
}

#[test]
fn vectors_and_aggregates() {
    for (ty, element, flags) in [
        ("<4 x i32>", "i32", "<4 x i1>"),
        ("<3 x i7>", "i7", "<3 x i1>"),
        ("<8 x i1>", "i1", "<8 x i1>"),
    ] {
        check(&[ty, ty], ty, &format!("%r = mul {ty} %a, %b"));
        check(&[ty, ty], flags, &format!("%r = icmp slt {ty} %a, %b"));
        check(&[flags, ty, ty], ty, &format!("%r = select {flags} %a, {ty} %b, {ty} %c"));
        check(&[ty, "i2"], element, &format!("%r = extractelement {ty} %a, i2 %b"));
        check(
            &[ty, element, "i2"],
            ty,
            &format!("%r = insertelement {ty} %a, {element} %b, i2 %c"),
        );
        check(
            &[ty, ty],
            &format!("<2 x {element}>"),
            &format!("%r = shufflevector {ty} %a, {ty} %b, <2 x i32> <i32 5, i32 1>"),
        );
        check_intrinsic("umax", &[ty, ty], ty);
        ["add", "mul", "xor", "smin"]
            .into_iter()
            .for_each(|name| check_intrinsic(&format!("vector.reduce.{name}"), &[ty], element));
    }
    check(&["<2 x half>"], "<2 x i16>", "%r = call <2 x i16> @llvm.fptosi.sat(<2 x half> %a)");
    let nested = "{i8, [2 x {i65, i16}]}";
    let build = format!(
        "%x = insertvalue {nested} zeroinitializer, i65 %a, 1, 1, 0\n%y = insertvalue {nested} %x, i16 %b, 1, 0, 1"
    );
    check(&["i65", "i16"], "i65", &format!("{build}\n%r = extractvalue {nested} %y, 1, 1, 0"));
    check(
        &["i16", "i32"],
        "i64",
        "%p = getelementptr {i8, [3 x i32]}, ptr null, i16 %a, i32 1, i32 %b\n%r = ptrtoint ptr %p to i64",
    );
}
