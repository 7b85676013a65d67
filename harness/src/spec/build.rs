//! Short ways to build the commonest parts of a suite. Any other key is a public field.

use std::fmt::Display;

use super::keys::{Item, Launch, Matrix, Origin, SuiteSpec, Test};
use super::shapes::{At, Shape, Text};

/// A name, a number or an expression.
pub fn text(value: impl Display) -> Text {
    value.to_string().into()
}

/// A single value, for a key that could also take a list.
pub fn one<Map>(value: impl Display) -> At<Shape<Map>> {
    Shape::Scalar(value.to_string()).into()
}

/// A list of values.
pub fn list<Map>(values: impl IntoIterator<Item: Display>) -> At<Shape<Map>> {
    Shape::List(values.into_iter().map(text).collect()).into()
}

impl SuiteSpec {
    /// A suite with no tests yet.
    pub fn new(matrix: Matrix) -> Self {
        Self { matrix, ..Self::default() }
    }

    /// Adds a test.
    #[must_use]
    pub fn test(mut self, test: Test) -> Self {
        self.tests.0.push(test.into());
        self
    }
}

impl Matrix {
    /// Every combination of these.
    pub fn new(
        targets: impl IntoIterator<Item: Display>,
        lowerings: impl IntoIterator<Item: Display>,
        opts: impl IntoIterator<Item: Display>,
    ) -> Self {
        let (target, lowering, opt) = (list(targets), list(lowerings), list(opts));
        Self { target: Some(target), lowering: Some(lowering), opt: Some(opt), ..Self::default() }
    }
}

impl Test {
    /// A test that launches nothing yet. `source` is relative to the suite's folder.
    pub fn new(name: impl Display, source: impl Display) -> Self {
        Self { name: text(name), source: one(source), ..Self::default() }
    }

    /// Sets the test's one launch.
    #[must_use]
    pub fn launch(self, kernel: impl Display, launch: Launch) -> Self {
        Self { kernel: Some(text(kernel)), launch: Some(launch.into()), ..self }
    }

    /// Adds the launch's next argument: an [`Item`], a buffer's name as [`Shape::Scalar`], or
    /// [`Shape::Null`].
    #[must_use]
    pub fn arg(mut self, arg: impl Into<Shape<Item>>) -> Self {
        self.args.0.push(arg.into().into());
        self
    }
}

impl Launch {
    /// Each size has one to three dimensions.
    pub fn new(grid: &[u32], block: &[u32]) -> Self {
        let size = |size: &[u32]| if let [only] = size { one(only) } else { list(size) };
        Self { grid: size(grid), block: size(block), ..Self::default() }
    }
}

impl Item {
    /// A new buffer, which starts poisoned and is not checked.
    pub fn buffer(name: impl Display, element: impl Display, len: impl Display) -> Self {
        let (name, element, len) = (Some(text(name)), Some(text(element)), Some(text(len)));
        Self { name, element, len, ..Self::default() }
    }

    /// A value that is passed as it is.
    pub fn scalar(element: impl Display, value: impl Display) -> Self {
        Self { element: Some(text(element)), value: Some(text(value)), ..Self::default() }
    }

    /// Sets the buffer's contents at the start.
    #[must_use]
    pub fn init(self, contents: At<Shape<Origin>>) -> Self {
        Self { init: Some(contents), ..self }
    }

    /// Sets the contents that the buffer must have at the end.
    #[must_use]
    pub fn expect(self, contents: At<Shape<Origin>>) -> Self {
        Self { expect: Some(contents), ..self }
    }
}

impl From<Item> for Shape<Item> {
    fn from(item: Item) -> Self {
        Self::Map(item)
    }
}
