//! The keys of a suite. `docs/suites.md` describes each.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::shapes::{At, Entries, Many, Shape, Text};

/// Axes, params or `device` and `llvm`, each with the values that match.
pub type When = IndexMap<String, Many>;

/// Declares maps that refuse an unknown key, and from which an empty value is left out.
macro_rules! maps {
    ($($(#[$doc:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        $(#[$doc])*
        #[serde_with::apply(
            Option => #[serde(skip_serializing_if = "Option::is_none")],
            Entries => #[serde(default, skip_serializing_if = "Entries::is_empty")],
            IndexMap => #[serde(default, skip_serializing_if = "IndexMap::is_empty")],
        )]
        #[derive(Clone, Debug, Default, Deserialize, Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($fields)* }
    )*};
}

maps! {
    /// A wavecheck suite.
    pub struct SuiteSpec {
        pub name: Option<Text>,
        #[serde(default, skip_serializing_if = "Matrix::is_empty")]
        pub matrix: Matrix,
        pub toolchains: IndexMap<String, At<Toolchain>>,
        pub defines: IndexMap<String, Text>,
        pub include: Option<Many>,
        pub flags: Option<Many>,
        pub sdk: Option<bool>,
        #[serde_with(skip_apply)]
        pub tests: Entries<Test>,
    }

    /// A compiler, with its back-end flags and target features.
    pub struct Toolchain {
        pub folder: Option<Text>,
        pub compiler: Option<Text>,
        pub flags: Option<Many>,
        pub opt_flags: Option<Many>,
        pub features: Option<Many>,
    }

    /// The ways to compile each test.
    pub struct Matrix {
        pub target: Option<Many>,
        pub lowering: Option<Many>,
        pub opt: Option<Many>,
        pub toolchain: Option<Many>,
        pub exclude: Entries<When>,
    }

    /// A source file and what to launch from it, or a whole program, and what to check.
    pub struct Test {
        pub name: Text,
        #[serde(default, skip_serializing_if = "is_left_out")]
        pub source: Many,
        pub program: Option<Many>,
        #[serde(default, skip_serializing_if = "Matrix::is_empty")]
        pub matrix: Matrix,
        pub params: IndexMap<String, Many>,
        pub defines: IndexMap<String, Text>,
        pub include: Option<Many>,
        pub flags: Option<Many>,
        pub sdk: Option<bool>,
        pub kernel: Option<Text>,
        pub launch: Option<At<Launch>>,
        pub args: Entries<Shape<Item>>,
        pub buffers: IndexMap<String, At<Item>>,
        pub globals: IndexMap<String, At<Item>>,
        pub steps: Entries<Step>,
        pub arguments: Option<Many>,
        pub files: Option<Many>,
        pub stdout: Option<At<Output>>,
        pub exit: Option<Text>,
        pub lds: Entries<BoundRule>,
        pub resources: Option<At<Resources>>,
        pub code: Entries<CodeRule>,
        pub xfail: Entries<Xfail>,
        pub sanitize: Option<Text>,
        pub timeout: Option<Text>,
    }

    /// What a program must print.
    pub struct Output {
        pub contains: Option<Many>,
        pub lacks: Option<Many>,
        pub file: Option<Text>,
    }

    /// The size of a launch.
    pub struct Launch {
        pub grid: Many,
        pub block: Many,
        pub dynamic_lds: Option<Text>,
        pub stack: Option<Text>,
    }

    /// One launch, or steps of its own, which `for` repeats.
    pub struct Step {
        #[serde(rename = "for")]
        pub repeat: IndexMap<String, Many>,
        pub kernel: Option<Text>,
        pub launch: Option<At<Launch>>,
        pub args: Entries<Shape<Item>>,
        pub steps: Entries<Step>,
    }

    /// A buffer, a scalar, or a pointer into a buffer.
    pub struct Item {
        pub name: Option<Text>,
        #[serde(rename = "type")]
        pub element: Option<Text>,
        pub value: Option<Text>,
        pub len: Option<Text>,
        pub init: Option<At<Shape<Origin>>>,
        pub expect: Option<At<Shape<Origin>>>,
        pub tolerance: Option<At<Tolerance>>,
        pub range: Option<Many>,
        pub order: Option<Text>,
        pub buffer: Option<Text>,
        pub offset: Option<Text>,
    }

    /// Contents from a file, or random ones between two bounds.
    pub struct Origin {
        pub file: Option<Text>,
        pub random: Option<Many>,
    }

    /// How far an element may be from the one that is expected.
    pub struct Tolerance {
        pub ulp: Option<Text>,
        pub abs: Option<Text>,
        pub rel: Option<Text>,
    }

    /// Bounds on what a kernel takes besides LDS.
    pub struct Resources {
        pub registers: Entries<BoundRule>,
        pub scalar_registers: Entries<BoundRule>,
        pub spills: Entries<BoundRule>,
        pub stack: Entries<BoundRule>,
        pub occupancy: Entries<BoundRule>,
    }

    /// Bounds on one figure, such as the bytes of static LDS.
    pub struct BoundRule {
        pub when: IndexMap<String, Many>,
        pub kernel: Option<Text>,
        pub min: Option<Text>,
        pub max: Option<Text>,
        pub equals: Option<Text>,
    }

    /// Instructions that a function must or must not have.
    pub struct CodeRule {
        pub when: IndexMap<String, Many>,
        pub function: Text,
        pub require: Option<Many>,
        pub forbid: Option<Many>,
    }

    /// A failure that is expected.
    pub struct Xfail {
        pub when: IndexMap<String, Many>,
        pub cause: Option<Text>,
        pub message: Option<String>,
        pub reason: Option<String>,
    }
}

pub(crate) fn is_left_out(source: &Many) -> bool {
    matches!(source.value, Shape::Null)
}

impl Matrix {
    fn is_empty(&self) -> bool {
        let axes = [&self.target, &self.lowering, &self.opt, &self.toolchain];
        axes.into_iter().all(Option::is_none) && self.exclude.is_empty()
    }
}
