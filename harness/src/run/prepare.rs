//! Before anything runs: finding what cases can share, and the mistakes that only a compiler shows.

use std::collections::HashMap;
use std::path::Path;
use std::ptr;
use std::sync::Arc;

use itertools::Itertools;
use lowering::{Artifact, Build, OptLevel, Vendor};
use rayon::prelude::*;

use super::Stopped;
use super::case::{Halt, Reference, Runner};
use super::protocol::{Compiled, FrontEnd};
use super::shared::{Shared, Sharing};
use crate::Case;
use crate::suite::Problem;

pub(super) type SharedIr = Arc<Shared<FrontEnd, Result<Arc<Compiled>, Halt>>>;

/// A case, with the work that it shares with others.
pub(super) struct Planned<'a> {
    pub case: &'a Case<'a>,
    pub ir: SharedIr,
    pub artifact: Arc<Shared<Build, Result<Arc<Artifact>, Halt>>>,
    /// The reference run, whose input is the unoptimised IR.
    pub reference: Arc<Shared<SharedIr, Reference>>,
    /// The files that its buffers are read from, and their hash.
    pub data: Arc<Shared<Vec<&'a Path>, blake3::Hash>>,
}

/// Cases with equal keys share a reference run. Waves of another width can race differently.
fn reference_key<'a>(case: &Case<'a>) -> (usize, Vendor, u32, &'a [String]) {
    let Case { variant, target, toolchain, .. } = *case;
    (
        ptr::from_ref(variant).addr(),
        target.vendor(),
        target.wave_size(),
        &toolchain.overrides.features,
    )
}

pub(super) fn plan<'a>(cases: &'a [Case<'a>]) -> Vec<Planned<'a>> {
    // The target with the most LDS, so that the reference run refuses no launch that another allows.
    let mut reference_models = HashMap::new();
    for case in cases {
        let model = reference_models.entry(reference_key(case)).or_insert(case);
        *model = std::cmp::max_by_key(case, *model, |case| case.target.lds_limit());
    }
    let (mut irs, mut artifacts, mut references) = (Sharing::new(), Sharing::new(), Sharing::new());
    let mut data = Sharing::new();
    let plan = |case: &'a Case<'a>| {
        let (source, target, opt) = (&case.variant.source, case.target, case.opt);
        let code_object = case.device.gpu.as_ref().and_then(|gpu| gpu.code_object);
        let mut ir_for = |like: &'a Case<'a>, opt, code_object, wants_reference: bool| {
            let (target, toolchain) = (like.target, &like.toolchain.overrides);
            // With the installed tools, an unoptimised case and the reference run share their IR.
            let is_reference = wants_reference || like.has_installed_tools;
            irs.of((source, target, opt, code_object, toolchain, is_reference), || FrontEnd {
                toolchain: Arc::clone(toolchain),
                is_reference,
                source: source.clone(),
                target,
                opt,
                code_object,
            })
        };
        let assembly = !case.variant.code.is_empty();
        let build = Build {
            opt,
            code_object,
            strip: source.line_tables,
            assembly,
            ..Build::new(target, case.lowering.clone().with_plugins_from(&case.suite.folder))
        };
        let (key, files) = (reference_key(case), case.variant.program.files());
        Planned {
            case,
            ir: ir_for(case, opt, code_object, false),
            artifact: artifacts.of((source, &case.toolchain.overrides, build.clone()), || build),
            reference: references
                .of(key, || ir_for(reference_models[&key], OptLevel::O0, None, true)),
            data: data.of(files.clone(), || files),
        }
    };
    cases.iter().map(plan).collect()
}

/// Refuses a formula that fails at some index, and a test that does not fit its kernels.
pub(super) fn check(planned: &[Planned<'_>], runner: &Runner<'_>) -> Result<(), Stopped> {
    let variants =
        planned.iter().map(|each| each.case).unique_by(|case| ptr::from_ref(case.variant));
    let contents = variants.flat_map(|case| {
        case.variant
            .program
            .contents()
            .map(move |(buffer, key, values)| (case, buffer, key, values))
    });
    let failing =
        contents.collect_vec().into_par_iter().find_map_first(|(case, buffer, key, values)| {
            let why = values.check(buffer.element, buffer.len).err()?;
            Some(case.suite.mistake(
                buffer.span.problem(format!("the `{key}` of `{}` fails {why}", buffer.name)),
            ))
        });
    failing.map_or(Ok(()), |mistake| Err(Stopped::Mistake(mistake)))?;

    let groups = planned.iter().unique_by(|each| Arc::as_ptr(&each.reference)).collect_vec();
    let misfit = groups.into_par_iter().with_max_len(1).find_map_first(
        |Planned { case, reference, .. }| match runner.compile(case, &reference.input) {
            Ok(compiled) => case
                .variant
                .kernels(&compiled.interface)
                .err()
                .map(|problem| Problem {
                    advice: compiled.ir.instance_error.clone().or(problem.advice),
                    ..problem
                })
                .map(|problem| Stopped::Mistake(case.suite.mistake(problem))),
            Err(Halt::Stop(stop)) => Some(stop.into()),
            // Each case finds that out for itself, and may expect it.
            Err(Halt::Fail(_) | Halt::Skip(_)) => None,
        },
    );
    misfit.map_or(Ok(()), Err)
}
