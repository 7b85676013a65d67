//! A suite file as it is written. `docs/suites.md` describes each key.

use indexmap::IndexMap;
use serde::Deserialize;

use super::yaml::{At, Entries, Many, Shape, Text};

/// Axes, params or `device` and `llvm`, each with the values that match.
pub(super) type When = IndexMap<String, Many>;

/// A wavecheck suite.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct SuiteFile {
    pub name: Option<Text>,
    #[serde(default)]
    pub matrix: Matrix,
    #[serde(default)]
    pub toolchains: IndexMap<String, At<Toolchain>>,
    #[serde(default)]
    pub defines: IndexMap<String, Text>,
    pub include: Option<Many>,
    pub flags: Option<Many>,
    pub sdk: Option<bool>,
    pub tests: Entries<Test>,
}

/// A compiler, with its back-end flags and target features.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Toolchain {
    pub folder: Option<Text>,
    pub compiler: Option<Text>,
    pub flags: Option<Many>,
    pub features: Option<Many>,
}

/// The ways to compile each test.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Matrix {
    pub target: Option<Many>,
    pub lowering: Option<Many>,
    pub opt: Option<Many>,
    pub toolchain: Option<Many>,
    #[serde(default)]
    pub exclude: Entries<When>,
}

/// A source file, what to launch from it, and what to check.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Test {
    pub name: Text,
    pub source: Text,
    #[serde(default)]
    pub matrix: Matrix,
    #[serde(default)]
    pub params: IndexMap<String, Many>,
    #[serde(default)]
    pub defines: IndexMap<String, Text>,
    pub include: Option<Many>,
    pub flags: Option<Many>,
    pub sdk: Option<bool>,
    pub kernel: Option<Text>,
    pub launch: Option<At<Launch>>,
    #[serde(default)]
    pub args: Entries<Shape<Item>>,
    #[serde(default)]
    pub buffers: IndexMap<String, At<Item>>,
    #[serde(default)]
    pub globals: IndexMap<String, At<Item>>,
    #[serde(default)]
    pub steps: Entries<Step>,
    #[serde(default)]
    pub lds: Entries<LdsRule>,
    #[serde(default)]
    pub code: Entries<CodeRule>,
    #[serde(default)]
    pub xfail: Entries<Xfail>,
    pub sanitize: Option<bool>,
    pub timeout: Option<Text>,
}

/// The size of a launch.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Launch {
    pub grid: Many,
    pub block: Many,
    pub dynamic_lds: Option<Text>,
    pub stack: Option<Text>,
}

/// One launch, or steps of its own, which `for` repeats.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    #[serde(rename = "for", default)]
    pub repeat: IndexMap<String, Many>,
    pub kernel: Option<Text>,
    pub launch: Option<At<Launch>>,
    #[serde(default)]
    pub args: Entries<Shape<Item>>,
    #[serde(default)]
    pub steps: Entries<Step>,
}

/// A buffer, a scalar, or a pointer into a buffer.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Item {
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
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Origin {
    pub file: Option<Text>,
    pub random: Option<Many>,
}

/// How far an element may be from the one that is expected.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Tolerance {
    pub ulp: Option<Text>,
    pub abs: Option<Text>,
    pub rel: Option<Text>,
}

/// Bounds on the bytes of static LDS.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct LdsRule {
    #[serde(default)]
    pub when: When,
    pub kernel: Option<Text>,
    pub min: Option<Text>,
    pub max: Option<Text>,
    pub equals: Option<Text>,
}

/// Instructions that a function must or must not have.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct CodeRule {
    #[serde(default)]
    pub when: When,
    pub function: Text,
    pub require: Option<Many>,
    pub forbid: Option<Many>,
}

/// A failure that is expected.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Xfail {
    #[serde(default)]
    pub when: When,
    pub cause: Option<Text>,
    pub message: Option<String>,
    pub reason: Option<String>,
}
