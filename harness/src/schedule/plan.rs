//! Finding the work that cases can share.

use std::path::Path;
use std::ptr;
use std::sync::Arc;

use lowering::{Build, OptLevel};
use results::Finding;
use tempfile::TempDir;

use super::shared::{Shared, Sharing};
use crate::matrix::Case;
use crate::protocol::{Built, CodeFile, Compiled, FrontEnd, Input};

/// A worker's answer, with the code that it has left in a file.
pub(super) struct Made<Answer> {
    pub about: Answer,
    pub code: CodeFile,
}

pub(super) type SharedIr = Arc<Shared<FrontEnd, Arc<Made<Compiled>>>>;

/// What a reference run found.
#[derive(Clone, Default)]
pub(super) struct Reference {
    pub finding: Option<Finding>,
    /// Whether it left some workgroups out.
    pub is_sampled: bool,
    /// The buffers that say `expect: reference`.
    pub outputs: Option<Arc<TempDir>>,
    /// Those of them that any kernel would match, each with the reason.
    pub vacuous: Vec<(String, String)>,
    pub printed: String,
}

/// A case, with the work that it shares with others.
pub(super) struct Planned<'a> {
    pub case: &'a Case<'a>,
    pub ir: SharedIr,
    pub built: Arc<Shared<Build, Arc<Made<Built>>>>,
    /// The reference run, whose input is the unoptimised IR for the case's own target.
    pub reference: Arc<Shared<SharedIr, Reference>>,
    /// The files that its buffers are read from, and their hash.
    pub data: Arc<Shared<Vec<&'a Path>, blake3::Hash>>,
}

pub(super) fn plan<'a>(cases: &'a [Case<'a>]) -> Vec<Planned<'a>> {
    let (mut irs, mut builds, mut references) = (Sharing::new(), Sharing::new(), Sharing::new());
    let mut data = Sharing::new();
    let plan = |case: &'a Case<'a>| {
        let &Case { variant, target, opt, .. } = case;
        let (source, toolchain) = (&variant.source, &case.toolchain.overrides);
        let own = FrontEnd::of(case);
        let code_object = own.code_object;
        let build = Build {
            opt,
            code_object,
            strip: source.line_tables,
            assembly: !variant.code.is_empty(),
            ..Build::new(target, case.lowering.clone().with_plugins_from(&case.suite.folder))
        };
        let ir = irs.of((source, target, opt, code_object, toolchain, own.is_reference), || own);
        let unoptimised = || {
            let (opt, code_object, is_reference) = (OptLevel::O0, None, true);
            irs.of((source, target, opt, code_object, toolchain, is_reference), || FrontEnd {
                opt,
                code_object,
                is_reference,
                ..FrontEnd::of(case)
            })
        };
        // A toolchain's folder can bring its own SDK, and its flags do not reach the reference run.
        let reference = (ptr::from_ref(variant), target, &toolchain.folder, &toolchain.features);
        let files = variant.program.files();
        Planned {
            case,
            ir,
            built: builds.of((source, toolchain, build.clone()), || build),
            reference: references.of(reference, unoptimised),
            data: data.of(files.clone(), || files),
        }
    };
    cases.iter().map(plan).collect()
}

impl FrontEnd {
    /// The run of the front end that `case` starts with.
    pub(super) fn of(case: &Case<'_>) -> Self {
        Self {
            source: case.variant.source.clone(),
            target: case.target,
            opt: case.opt,
            code_object: case.device.gpu.as_ref().and_then(|gpu| gpu.code_object),
            toolchain: Arc::clone(&case.toolchain.overrides),
            // With the installed tools, an unoptimised case and the reference run share their IR.
            is_reference: case.has_installed_tools,
        }
    }

    /// How to take this run's output, `ir`, through `build`.
    pub(super) fn then(&self, ir: &Made<Compiled>, build: Build) -> Input {
        Input {
            name: self.source.file_name(),
            ir: ir.code.clone(),
            is_self_contained: ir.about.is_self_contained,
            build,
            toolchain: Arc::clone(&self.toolchain),
        }
    }
}
