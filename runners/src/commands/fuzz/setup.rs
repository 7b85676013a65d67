//! One way of compiling and running a program, and the suite that says so.

use harness::spec::{self, Item, Matrix, Shape, SuiteSpec, Test, list, one, text};
use kernels::fuzz::{Launch, Program};
use lowering::{Driver, Lowering, OptLevel, Target};

use crate::devices::REFERENCE;

/// The name of a program's file.
pub(super) const SOURCE: &str = "program.hip";

/// One run of the front end, and what is done with its output.
#[derive(Clone)]
pub(super) struct Setup {
    pub target: Target,
    pub opt: OptLevel,
    pub compiler: Driver,
    pub lowerings: Vec<Lowering>,
    /// The names of the devices.
    pub devices: Vec<String>,
    /// Arguments for clang, besides the program's own.
    pub clang_flags: Vec<&'static str>,
    /// Options for `llc`, or for `nvcc` or `hipcc`.
    pub toolchain_flags: Vec<&'static str>,
}

impl Setup {
    /// The first of the devices.
    pub(super) fn device(&self) -> &str {
        self.devices.first().map_or(REFERENCE, String::as_str)
    }

    /// A test for each kernel, named after it.
    pub(super) fn suite(&self, program: &Program) -> SuiteSpec {
        let mut suite = SuiteSpec::new(Matrix::new([self.target], &self.lowerings, [self.opt]));
        suite.name = Some(text("fuzz"));
        let flags = non_empty(self.toolchain_flags.clone());
        let mut toolchain = spec::Toolchain { flags, ..spec::Toolchain::default() };
        if self.compiler == Driver::Clang {
            let flags = program.clang_flags();
            let flags = flags.iter().map(String::as_str).chain(self.clang_flags.iter().copied());
            suite.flags = non_empty(flags.collect());
        } else {
            toolchain.compiler = Some(text(self.compiler.tool().name()));
        }
        if toolchain.flags.is_some() || toolchain.compiler.is_some() {
            suite.toolchains.insert(self.compiler.tool().name().to_owned(), toolchain.into());
        }
        program.launches().map(test).fold(suite, SuiteSpec::test)
    }
}

fn non_empty(flags: Vec<&str>) -> Option<spec::Many> {
    (!flags.is_empty()).then(|| list(flags))
}

fn test(Launch { kernel, grid, block, dynamic_lds, n, output }: Launch<'_>) -> Test {
    let mut size = spec::Launch::new(&[grid], &block);
    size.dynamic_lds = (dynamic_lds > 0).then(|| text(dynamic_lds));
    Test::new(&kernel, SOURCE)
        .launch(&kernel, size)
        .arg(Item::scalar("u32", n))
        .arg(Item::buffer("data", "u32", output.len()).init(one("i")))
        .arg(Shape::Scalar("data".to_owned()))
        .arg(Shape::Null)
        .arg(Item::buffer("out", "u32", output.len()).expect(list(output)))
}
