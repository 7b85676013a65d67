//! The text of a first suite.

use itertools::Itertools;
use lowering::{Field, Parameter, Signature, Source, Target};

/// Room for a square matrix whose side is a typical workgroup.
const ELEMENTS: u32 = 1 << 16;

/// A guess at how a kernel is launched.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    block: [u32; 2],
    /// What every integer argument gets.
    count: u32,
}

impl Guess {
    /// The likeliest first: a kernel that is written for two dimensions is only half tested in one,
    /// and one that is not races there.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let blocks =
            [[16, 16], [32, 32], [8, 8], [256, 1], [128, 1], [64, 1], [32, 1], [512, 1], [1024, 1]];
        let with_count = move |count: Option<u32>| {
            blocks.map(|block| Self { block, count: count.unwrap_or(block[0]) })
        };
        [None, Some(4)].into_iter().flat_map(with_count)
    }

    pub(super) fn fallback() -> Self {
        Self { block: [256, 1], count: 256 }
    }
}

/// A kernel to write a test for.
pub(super) struct Kernel {
    /// The test's name.
    pub label: String,
    /// What `kernel:` calls it.
    pub name: String,
    pub signature: Signature,
    pub has_dynamic_lds: bool,
    /// The most static LDS that it takes on any target.
    pub lds: Option<u64>,
}

/// Everything above the tests. The paths in `source` are as the suite is to give them.
pub(super) fn heading(source: &Source, targets: &[Target]) -> String {
    let mut text = format!(
        "# The launches and sizes are guesses, and `reference` is only what the unoptimised kernel gives:\n\
         # put in your own, and the values that you know to be right.\n\
         matrix:\n  target: [{}]\n  lowering: [vendor, full]\n  opt: [O0, O2]\n",
        targets.iter().join(", ")
    );
    let defines =
        source.defines.iter().map(|(name, value)| format!("{}: {}", quoted(name), quoted(value)));
    let include = source.include.iter().map(|folder| quoted(&folder.to_string_lossy()));
    let flags =
        source.flags.iter().flat_map(|flag| shlex::try_quote(flag)).map(|flag| quoted(&flag));
    let lists = [
        ("defines: {", defines.collect_vec(), '}'),
        ("include: [", include.collect(), ']'),
        ("flags: [", flags.collect(), ']'),
    ];
    for (open, items, close) in lists.into_iter().filter(|(_, items, _)| !items.is_empty()) {
        text += &format!("{open}{}{close}\n", items.join(", "));
    }
    text + "tests:\n"
}

pub(super) fn test(label: &str, source: &Source, kernel: &Kernel, guess: Guess) -> String {
    let [x, y] = guess.block;
    let block = if y == 1 { x.to_string() } else { format!("[{x}, {y}]") };
    let dynamic = if kernel.has_dynamic_lds {
        format!(", dynamic_lds: {}", 16 * x * y)
    } else {
        String::new()
    };
    let mut lines = vec![
        format!("  - name: {}", quoted(label)),
        format!("source: {}", quoted(&source.path.to_string_lossy())),
        format!("kernel: {}", quoted(&kernel.name)),
        format!("launch: {{ grid: 1, block: {block}{dynamic} }}"),
    ];
    let args = (1..)
        .zip(&kernel.signature.parameters)
        .flat_map(|(number, each)| arguments(number, each, guess));
    let args = args.map(|arg| format!("\n      - {{ {arg} }}")).join("");
    lines.extend((!args.is_empty()).then(|| format!("args:{args}")));
    lines.extend(kernel.lds.map(|bytes| {
        format!("lds:\n      - {{ when: {{ lowering: vendor, opt: O2 }}, max: {bytes} }}")
    }));
    lines.join("\n    ") + "\n"
}

/// One argument for each of the parameter's fields.
fn arguments(
    number: usize,
    Parameter { fields, usage, .. }: &Parameter,
    guess: Guess,
) -> Vec<String> {
    let stem = if usage.name.is_empty() { format!("arg{number}") } else { usage.name.clone() };
    let argument = |(position, (field, _)): (usize, &(Field, u64))| {
        let name =
            quoted(&if fields.len() == 1 { stem.clone() } else { format!("{stem}_{position}") });
        let element = if *field == Field::Pointer {
            usage.element.as_ref().unwrap_or(&Field::Int(4))
        } else {
            field
        };
        let (ty, is_float) = match element {
            Field::Float(bytes) => (format!("f{}", 8 * bytes), true),
            Field::BFloat => ("bf16".to_owned(), true),
            Field::Int(bytes @ (2 | 4 | 8)) | Field::Untyped(bytes @ (2 | 4 | 8)) => {
                (format!("i{}", 8 * bytes), false)
            }
            _ => ("u8".to_owned(), false),
        };
        let contents = match (field, is_float) {
            // Small integers are safe to use as indices.
            (Field::Pointer, false) => format!("len: {ELEMENTS}, init: {{ random: [0, 15] }}"),
            (Field::Pointer, true) => format!("len: {ELEMENTS}, init: random"),
            (_, true) => "value: 0.5".to_owned(),
            _ => format!("value: {}", if ty == "u8" { 1 } else { guess.count }),
        };
        let check = match element {
            _ if *field != Field::Pointer || usage.is_read_only => "",
            Field::Float(2) | Field::BFloat => ", expect: reference, tolerance: { ulp: 4 }",
            Field::Float(_) => ", expect: reference, tolerance: { rel: 1e-4, abs: 1e-5 }",
            _ => ", expect: reference",
        };
        format!("name: {name}, type: {ty}, {contents}{check}")
    };
    fields.iter().enumerate().map(argument).collect()
}

/// `text` as a YAML string.
fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "_./-".contains(c))
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}
