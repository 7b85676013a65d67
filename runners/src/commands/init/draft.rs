//! A first suite.

use harness::spec::{
    self, At, BoundRule, Item, Matrix, Origin, Shape, SuiteSpec, Test, Tolerance, list, one,
};
use itertools::Itertools;
use lowering::{Field, Parameter, Signature, Source, Target};
use results::Finding;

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

    const FALLBACK: Self = Self { block: [256, 1], count: 256 };
}

/// What trying the guesses has given for a kernel.
pub(super) enum Launch {
    /// It stores something, and has no finding. `unchecked` names the buffers that it leaves alone.
    Clean {
        guess: Guess,
        unchecked: Vec<String>,
    },
    Faulty(Guess, Finding),
    Unsupported(Guess, Finding),
    None,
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

/// The suite's file. The paths in `source` are as the suite is to give them.
pub(super) fn text(
    source: &Source,
    targets: &[Target],
    kernels: &[Kernel],
    launches: &[Launch],
) -> String {
    let tests = kernels.iter().zip(launches).map(|(kernel, launch)| {
        let test = match launch {
            Launch::Clean { guess, unchecked } => launched(source, kernel, *guess, unchecked),
            Launch::Faulty(guess, _) | Launch::Unsupported(guess, _) => {
                launched(source, kernel, *guess, &[])
            }
            Launch::None => compiled(source, kernel),
        };
        Test { lds: kernel.lds.map(lds_rule).into_iter().collect(), ..test }
    });
    let matrix = Matrix::new(targets, ["vendor", "full"], ["O0", "O2"]);
    let suite = SuiteSpec { tests: tests.collect(), ..heading(source, matrix) };

    let idle = kernels.iter().zip(launches).filter(|(_, launch)| matches!(launch, Launch::None));
    let tests = idle.map(|(kernel, _)| launched(source, kernel, Guess::FALLBACK, &[])).collect();
    let drafts = SuiteSpec { tests, ..SuiteSpec::default() }.to_yaml();
    let drafts = drafts.lines().skip(1).map(|line| format!("# {line}\n")).join("");
    let about_drafts = "\n# These launches store nothing. Put in sizes that do, and use them in place of the tests above.\n";
    [
        "# The launches and sizes are guesses, and `reference` is only what the unoptimised kernel gives:\n\
         # put in your own, and the values that you know to be right.\n",
        &suite.to_yaml(),
        if drafts.is_empty() { "" } else { about_drafts },
        &drafts,
    ]
    .concat()
}

/// Everything but the tests.
pub(super) fn heading(source: &Source, matrix: Matrix) -> SuiteSpec {
    let defines = source.defines.iter().map(|(name, value)| (name.clone(), spec::text(value)));
    let include = source.include.iter().map(|folder| folder.display());
    let flags = source.flags.iter().flat_map(|flag| shlex::try_quote(flag));
    SuiteSpec {
        defines: defines.collect(),
        include: (!source.include.is_empty()).then(|| list(include)),
        flags: (!source.flags.is_empty()).then(|| list(flags)),
        ..SuiteSpec::new(matrix)
    }
}

fn compiled(source: &Source, kernel: &Kernel) -> Test {
    Test {
        kernel: Some(spec::text(&kernel.name)),
        ..Test::new(&kernel.label, source.path.display())
    }
}

/// A test that checks each buffer which the kernel may write, but for the `unchecked`.
pub(super) fn launched(
    source: &Source,
    kernel: &Kernel,
    guess: Guess,
    unchecked: &[String],
) -> Test {
    let block @ [x, y] = guess.block;
    let launch = spec::Launch {
        dynamic_lds: kernel.has_dynamic_lds.then(|| spec::text(16 * x * y)),
        ..spec::Launch::new(&[1], &block[..if y == 1 { 1 } else { 2 }])
    };
    let args = arguments(kernel, guess).map(|arg| match &arg.name {
        Some(name) if unchecked.contains(name) => Item { expect: None, tolerance: None, ..arg },
        _ => arg,
    });
    args.fold(compiled(source, kernel).launch(&kernel.name, launch), Test::arg)
}

/// How many buffers the kernel may write.
pub(super) fn outputs(kernel: &Kernel) -> usize {
    arguments(kernel, Guess::FALLBACK).filter(|arg| arg.expect.is_some()).count()
}

fn lds_rule(bytes: u64) -> BoundRule {
    let when =
        [("lowering", "vendor"), ("opt", "O2")].map(|(axis, value)| (axis.to_owned(), one(value)));
    BoundRule { when: when.into(), max: Some(spec::text(bytes)), ..BoundRule::default() }
}

/// One argument for each field of each parameter.
fn arguments(kernel: &Kernel, guess: Guess) -> impl Iterator<Item = Item> {
    (1..).zip(&kernel.signature.parameters).flat_map(move |(number, parameter)| {
        let Parameter { fields, usage, .. } = parameter;
        let stem = if usage.name.is_empty() { format!("arg{number}") } else { usage.name.clone() };
        fields.iter().enumerate().map(move |(position, (field, _))| {
            let name = if fields.len() == 1 { stem.clone() } else { format!("{stem}_{position}") };
            match field {
                Field::Pointer => buffer(
                    name,
                    usage.element.as_ref().unwrap_or(&Field::Int(4)),
                    usage.is_read_only,
                ),
                _ => Item { name: Some(spec::text(name)), ..scalar(field, guess) },
            }
        })
    })
}

fn scalar(field: &Field, guess: Guess) -> Item {
    match type_of(field) {
        (float, true) => Item::scalar(float, 0.5),
        (byte, _) if byte == "u8" => Item::scalar(byte, 1),
        (integer, _) => Item::scalar(integer, guess.count),
    }
}

fn buffer(name: String, element: &Field, is_read_only: bool) -> Item {
    let (ty, is_float) = type_of(element);
    // Small integers are safe to use as indices.
    let small = Origin { random: Some(list([0, 15])), file: None };
    let input = Item::buffer(name, ty, ELEMENTS).init(if is_float {
        one("random")
    } else {
        Shape::Map(small).into()
    });
    if is_read_only {
        return input;
    }
    let some = |value: &str| Some(spec::text(value));
    let tolerance = match element {
        Field::Float(2) | Field::BFloat => {
            Some(Tolerance { ulp: some("4"), ..Tolerance::default() })
        }
        Field::Float(_) => Some(Tolerance { rel: some("0.0001"), abs: some("0.00001"), ulp: None }),
        _ => None,
    };
    Item { tolerance: tolerance.map(At::from), ..input.expect(one("reference")) }
}

/// The type's name in a suite, and whether it is a float.
fn type_of(field: &Field) -> (String, bool) {
    match field {
        Field::Float(bytes) => (format!("f{}", 8 * bytes), true),
        Field::BFloat => ("bf16".to_owned(), true),
        Field::Int(bytes @ (2 | 4 | 8)) | Field::Untyped(bytes @ (2 | 4 | 8)) => {
            (format!("i{}", 8 * bytes), false)
        }
        _ => ("u8".to_owned(), false),
    }
}
