//! Finding the work that cases can share.

use std::path::Path;
use std::ptr;
use std::sync::Arc;

use lowering::{Build, OptLevel, Source};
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
    /// For a whole program, its other sources that have device code.
    others: Vec<Self>,
    /// For a whole program, the folder that it is linked in.
    pub linked: Option<Arc<Shared<(), Arc<TempDir>>>>,
}

impl Planned<'_> {
    /// One for each source that is built on its own.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.others)
    }
}

pub(super) fn plan<'a>(cases: &'a [Case<'a>]) -> Vec<Planned<'a>> {
    let (mut irs, mut builds, mut references) = (Sharing::new(), Sharing::new(), Sharing::new());
    let (mut data, mut linked) = (Sharing::new(), Sharing::new());
    let mut plan_source = |case: &'a Case<'a>, source: &'a Source| {
        let &Case { variant, target, opt, .. } = case;
        let toolchain = &case.toolchain.overrides;
        let own = FrontEnd::of(case, source);
        let code_object = own.code_object;
        let build = Build {
            opt,
            code_object,
            // A program has no reference run to give its findings their lines.
            strip: source.line_tables && !source.is_of_a_program,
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
                ..FrontEnd::of(case, source)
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
            others: Vec::new(),
            linked: None,
        }
    };
    let plan = |case: &'a Case<'a>| {
        let mut planned = plan_source(case, &case.variant.source);
        if let Some(whole) = &case.variant.whole {
            let (with_device_code, plain) = whole.others(case.target.vendor());
            planned.others = with_device_code.into_iter().map(|it| plan_source(case, it)).collect();
            let builds: Vec<_> = planned.sources().map(|it| Arc::as_ptr(&it.built)).collect();
            planned.linked = Some(linked.of((builds, plain), || ()));
        }
        planned
    };
    cases.iter().map(plan).collect()
}

impl FrontEnd {
    /// The run of the front end that one of `case`'s sources starts with.
    pub(super) fn of(case: &Case<'_>, source: &Source) -> Self {
        Self {
            source: source.clone(),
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
