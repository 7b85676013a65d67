//! The `llvm.nvvm` intrinsics, each spelt as the PTX that the back end makes of it.

use std::ops::Range;

use itertools::Itertools;
use lowering::ir::{Call, FloatKind, Space, Type, TypeKind};

use super::casts::NVPTX_CLUSTER;
use super::decoder::Decoder;
use super::emitter::Scalar;
use super::inline_ptx::result_types;
use super::intrinsics::Intrinsic;
use super::shape::{self, Decoded};
use crate::matrix::nvidia::{HALF_REGISTERS, WARP, shape_named};

impl<'m> Decoder<'_, 'm> {
    pub(super) fn nvptx_intrinsic(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let (call, words) = (intrinsic.call, name.split('.').collect_vec());
        let spell = [
            arithmetic,
            conversion,
            bit_operation,
            collective,
            synchronisation,
            memory,
            matrix,
            asynchronous,
        ];
        let text = spell.iter().find_map(|spell| spell(&words, call));
        self.intrinsic_as_ptx(call, &(text.ok_or_else(|| intrinsic.unsupported())? + ";"))
    }
}

/// The arguments from the one at `first` on.
fn arguments(call: Call<'_>, first: usize) -> impl Iterator<Item = String> {
    (first..call.arguments().len()).map(|at| format!("a{at}"))
}

/// An instruction that takes the result and the arguments in their order.
fn in_order(opcode: &str, call: Call<'_>) -> String {
    let result = result_types(call).into_iter().map(|_| "r0".to_owned());
    format!("{opcode} {}", result.chain(arguments(call, 0)).join(", "))
}

/// An opcode with these modifiers.
fn modified(opcode: &str, modifiers: &[&str]) -> String {
    [opcode].iter().chain(modifiers).join(".")
}

/// The name of a type, in which integers start with `letter`.
fn type_name(ty: Type<'_>, letter: &str) -> String {
    let (element, count) = shape::elements(ty);
    let letter = match element.kind() {
        TypeKind::Float(FloatKind::BFloat) => "bf",
        TypeKind::Float(_) => "f",
        _ => letter,
    };
    format!("{letter}{}{}", element.bits(), if count == 2 { "x2" } else { "" })
}

/// The state space of an argument that is a pointer, with its dot.
fn space(call: Call<'_>, at: usize) -> &'static str {
    match call.arguments().nth(at).and_then(|argument| argument.ty().space()) {
        Some(Space::GLOBAL) => ".global",
        Some(Space::LDS | NVPTX_CLUSTER) => ".shared",
        _ => "",
    }
}

fn arithmetic(words: &[&str], call: Call<'_>) -> Option<String> {
    let (&name, rest) = words.split_first()?;
    let is_type =
        |word: &str| matches!(word, "f" | "d") || lowering::ptx::Type::named(word).is_some();
    let modifiers = rest.iter().filter(|word| !is_type(word));
    let modifiers = modifiers.map(|&word| if word == "nan" { "NaN" } else { word }).collect_vec();
    let (opcode, types) = match name {
        "add" | "mul" | "fma" | "div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "ex2"
        | "lg2" | "neg" => (name, 1),
        "fmin" | "fmax" | "fabs" => (&name[1..], 1),
        "floor" => ("cvt.rmi", 2),
        "ceil" => ("cvt.rpi", 2),
        "trunc" => ("cvt.rzi", 2),
        "round" => ("cvt.rni", 2),
        "saturate" => ("cvt.sat", 2),
        _ => return None,
    };
    let types = format!(".{}", type_name(call.ty(), "b")).repeat(types);
    Some(in_order(&(modified(opcode, &modifiers) + &types), call))
}

fn conversion(words: &[&str], call: Call<'_>) -> Option<String> {
    let (from, to, modifiers) = match *words {
        ["d2i", "lo"] => return Some("mov.b64 {r0, _}, a0".to_owned()),
        ["d2i", "hi"] => return Some("mov.b64 {_, r0}, a0".to_owned()),
        ["lohi", "i2d"] => return Some("mov.b64 r0, {a0, a1}".to_owned()),
        [from, "to", to, ref rest @ ..] => (from, to, rest),
        [name, ref rest @ ..] => name.split_once('2').map(|(from, to)| (from, to, rest))?,
        [] => return None,
    };
    fn spelt(name: &str) -> Option<&str> {
        Some(match name {
            "f" | "ff" => "f32",
            "d" => "f64",
            "h" => "f16",
            "i" => "s32",
            "ui" => "u32",
            "ll" => "s64",
            "ull" => "u64",
            _ if name.ends_with("x2") || ["f16", "bf16", "tf32"].contains(&name) => name,
            _ => return None,
        })
    }
    let (from, to) = (spelt(from)?, spelt(to)?);
    let (rounding, modifiers) = modifiers.split_first()?;
    let whole = if to.starts_with(['s', 'u']) { "i" } else { "" };
    // Only the names of conversions to 8-bit floats leave this out.
    let finite =
        if to.starts_with('e') && !modifiers.contains(&"satfinite") { ".satfinite" } else { "" };
    let opcode = modified(&format!("cvt.{rounding}{whole}{finite}"), modifiers);
    Some(in_order(&format!("{opcode}.{to}.{from}"), call))
}

fn bit_operation(words: &[&str], call: Call<'_>) -> Option<String> {
    let first = || call.arguments().next().map(|argument| argument.ty());
    let typed =
        |suffix: &str| Some(type_name(first()?, if suffix.starts_with('u') { "u" } else { "s" }));
    let opcode = match *words {
        ["mulhi", suffix] => format!("mul.hi.{}", typed(suffix)?),
        ["mul24", suffix] => format!("mul24.lo.{}", typed(suffix)?),
        ["sad", suffix] => format!("sad.{}", typed(suffix)?),
        ["flo", sign] => {
            let from_top =
                if call.arguments().nth(1)?.as_unsigned()? == 0 { "" } else { ".shiftamt" };
            return Some(format!("bfind{from_top}.{} r0, a0", typed(sign)?));
        }
        ["prmt", "rc8" | "rc16" | "ecl" | "ecr"] => {
            return Some(format!("prmt.b32.{} r0, a0, 0, a1", words[1]));
        }
        ["prmt", ref mode @ ..] => modified("prmt.b32", mode),
        ["fns"] => "fns.b32".to_owned(),
        ["bmsk", mode] => format!("bmsk.{mode}.b32"),
        ["sext", mode] => format!("szext.{mode}.s32"),
        ["zext", mode] => format!("szext.{mode}.u32"),
        [name @ ("fshl" | "fshr"), "clamp"] => {
            return Some(format!("shf.{}.clamp.b32 r0, a1, a0, a2", &name[3..]));
        }
        ["idp4a", a, b] => format!("dp4a.{a}32.{b}32"),
        ["idp2a", a, b] => {
            let half = if call.arguments().nth(2)?.as_unsigned()? == 0 { "lo" } else { "hi" };
            return Some(format!("dp2a.{half}.{a}32.{b}32 r0, a0, a1, a3"));
        }
        ["move", _] | ["internal", "addrspace", "wrap"] => format!("mov.b{}", call.ty().bits()),
        ["read", "ptx", "sreg", ref register @ ..] => {
            let name = match register {
                ["warpsize"] => "WARP_SZ".to_owned(),
                [_, "x" | "y" | "z" | "w"] => format!("%{}", register.join(".")),
                _ => format!("%{}", register.join("_")),
            };
            return Some(format!("mov.b{} r0, {name}", call.ty().bits()));
        }
        _ => return None,
    };
    Some(in_order(&opcode, call))
}

/// Most of these take the members first, and PTX takes them last.
fn collective(words: &[&str], call: Call<'_>) -> Option<String> {
    let opcode = match *words {
        ["activemask"] => return Some(in_order("activemask.b32", call)),
        ["redux", "sync", operation] => {
            let (operation, ty) =
                operation.strip_prefix('u').map_or((operation, "s32"), |it| (it, "u32"));
            return Some(in_order(&format!("redux.sync.{operation}.{ty}"), call));
        }
        ["shfl", ref modifiers @ .., _] => modified("shfl", modifiers) + ".b32",
        ["vote", "ballot", ..] => words.join(".") + ".b32",
        ["vote", ..] => words.join(".") + ".pred",
        ["match", mode, "sync", ty] => {
            format!("match.{mode}.sync.b{}", ty.trim_matches(['i', 'p']))
        }
        ["elect", "sync"] => words.join("."),
        _ => return None,
    };
    let results = if result_types(call).len() == 2 { "r0|r1" } else { "r0" };
    let members = words.contains(&"sync").then(|| "a0".to_owned());
    let mut inputs = arguments(call, members.iter().len()).chain(members);
    Some(format!("{opcode} {results}, {}", inputs.join(", ")))
}

fn synchronisation(words: &[&str], call: Call<'_>) -> Option<String> {
    let opcode = match *words {
        ["barrier", "cta", "red", tally, ref aligned @ .., _] => {
            let ty = if tally == "popc" { "u32" } else { "pred" };
            modified(&format!("barrier.red.{tally}.{ty}"), aligned)
        }
        ["barrier", "cta", ref modifiers @ .., _] => modified("barrier", modifiers),
        ["bar", "warp", "sync"]
        | ["membar", _]
        | ["wgmma", ..]
        | ["fence", "proxy" | "mbarrier_init" | "sc", ..]
        | ["exit"] => words.join("."),
        [
            "nanosleep" | "griddepcontrol" | "setmaxnreg" | "applypriority" | "prefetch"
            | "prefetchu",
            ..,
        ] => words[0].to_owned(),
        _ => return None,
    };
    Some(in_order(&opcode, call))
}

fn memory(words: &[&str], call: Call<'_>) -> Option<String> {
    Some(match *words {
        ["isspacep", name, ..] => format!("isspacep.{name} r0, a0"),
        ["ldu", "global", _] => format!("ldu{}.b{} r0, [a0]", space(call, 0), call.ty().bits()),
        // The back end takes the signed minimum and maximum, whatever the source's type was.
        ["atomic", operation, "gen", _, scope] => {
            let (space, ty) = (space(call, 0), type_name(call.ty(), "s"));
            format!(
                "atom.{scope}{space}.{operation}.{ty} r0, [a0], {}",
                arguments(call, 1).join(", ")
            )
        }
        _ => return None,
    })
}

fn asynchronous(words: &[&str], call: Call<'_>) -> Option<String> {
    let listed =
        |first: &str, from| [first.to_owned()].into_iter().chain(arguments(call, from)).join(", ");
    let (space, is_at) = (space(call, 0), |word| words.contains(&word));
    Some(match *words {
        ["cp", "async", level @ ("ca" | "cg"), "shared", "global", size, ..] => {
            listed(&format!("cp.async.{level}.shared.global [a0], [a1], {size}"), 2)
        }
        ["cp", "async", "mbarrier", "arrive", ..] => {
            format!(
                "cp.async.mbarrier.arrive{}{space}.b64 [a0]",
                if is_at("noinc") { ".noinc" } else { "" }
            )
        }
        ["cp", "async", "bulk", "global", "to", "shared", _] => {
            // The cluster's form has a flag for multicasts, before that for a cache policy.
            let multicast = call.arguments().nth(6).filter(|_| is_at("cluster"));
            multicast.is_none_or(|flag| flag.as_unsigned() == Some(0)).then_some(())?;
            "cp.async.bulk.shared.global.mbarrier::complete_tx::bytes [a0], [a2], a3, [a1]"
                .to_owned()
        }
        ["cp", "async", "bulk", "shared", "cta", "to", "global"] => {
            "cp.async.bulk.global.shared.bulk_group [a0], [a1], a2".to_owned()
        }
        ["cp", "async", ..] if is_at("commit") || is_at("wait") || is_at("prefetch") => {
            in_order(&words.join(".").replace(".group", "_group").replace(".all", "_all"), call)
        }
        ["mbarrier", "pending", "count"] => in_order("mbarrier.pending_count.b64", call),
        ["mbarrier", ..] => {
            let kept = words.iter().take_while(|&&word| word != "space");
            let opcode = kept.filter(|word| !["scope", "shared", "tl"].contains(word)).join(".");
            let opcode = ["drop", "tx", "wait"]
                .iter()
                .fold(opcode, |all, it| all.replace(&format!(".{it}"), &format!("_{it}")));
            let result = match result_types(call).len() {
                0 if words[1] == "arrive" => "_, ",
                0 => "",
                _ => "r0, ",
            };
            listed(&format!("{opcode}{space}.b64 {result}[a0]"), 1)
        }
        _ => return None,
    })
}

fn matrix(words: &[&str], call: Call<'_>) -> Option<String> {
    let braced = |prefix: &str, range: Range<usize>| {
        format!("{{{}}}", range.map(|at| format!("{prefix}{at}")).join(", "))
    };
    let (count, results) = (call.arguments().len(), result_types(call).len());
    let (space, result) = (space(call, 0), braced("r", 0..results));
    let has_stride = words.contains(&"stride");
    let stride = if has_stride { format!(", a{}", count - 1) } else { String::new() };
    let opcode =
        words.iter().filter(|&&word| !["stride", "sync"].contains(&word)).join(".") + ".sync";
    let stored = || braced("a", 1..count - usize::from(has_stride));
    match *words {
        ["ldmatrix", ..] | ["wmma", _, "load", ..] => {
            Some(format!("{opcode}{space} {result}, [a0]{stride}"))
        }
        ["stmatrix", ..] | ["wmma", _, "store", ..] => {
            Some(format!("{opcode}{space} [a0], {}{stride}", stored()))
        }
        ["mma" | "wmma", ..] => {
            let (types, [a, b]) = multiplication(words)?;
            let modifiers = opcode.split('.').filter(|word| element_bits(word).is_none()).join(".");
            let operands = [0..a, a..a + b, a + b..count].map(|range| braced("a", range));
            Some(format!("{modifiers}.{} {result}, {}", types.join("."), operands.join(", ")))
        }
        _ => None,
    }
}

fn element_bits(word: &str) -> Option<usize> {
    match word {
        "e4m3" | "e5m2" => Some(8),
        _ => ["f", "bf", "tf", "s", "u", "b"]
            .iter()
            .find_map(|it| word.strip_prefix(it)?.parse().ok()),
    }
}

/// The types of D, A, B and C, of which a name has only those that tell it from others; and the
/// registers of A and of B.
fn multiplication<'w>(words: &[&'w str]) -> Option<([&'w str; 4], [usize; 2])> {
    let named = words.iter().copied().filter(|word| element_bits(word).is_some()).collect_vec();
    let types = match named[..] {
        [d, a, b, c] => [d, a, b, c],
        [d @ ("f16" | "f32"), c] => [d, "f16", "f16", c],
        ["f64"] => ["f64"; 4],
        [a @ ("bf16" | "tf32")] => ["f32", a, a, "f32"],
        [a] => ["s32", a, a, "s32"],
        [a, b] => ["s32", a, b, "s32"],
        _ => return None,
    };
    let [m, n, k] = words.iter().find_map(|word| shape_named(word))?;
    let bits = element_bits(types[1])?;
    let registers = |lines: usize| match (words[0], types[1], k) {
        ("wmma", "f16", _) => HALF_REGISTERS,
        (_, "f16", 4) => 2,
        _ => lines * k * bits / bits.max(32) / WARP,
    };
    Some((types, [m, n].map(registers)))
}
