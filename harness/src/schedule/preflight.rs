//! Before any case runs: the mistakes that take a worker to find.

use std::path::Path;
use std::ptr;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::plan::Planned;
use super::steps::Steps;
use super::stop::{EarlyEnd, Stopped};
use crate::data::Values;
use crate::matrix::Case;
use crate::mistake::{Mistake, Problem};
use crate::program::BufferSpec;
use crate::protocol::CheckFormulas;

/// Refuses a formula that fails at some index, a test that does not fit its kernels, and a report
/// that would replace an input.
pub(super) fn check(planned: &[Planned<'_>], steps: &Steps<'_>) -> Result<(), Stopped> {
    let outputs = results::Outputs::new(&steps.settings.outputs);
    let spare = |input: &Path| {
        outputs.spare(input).map_err(|why| Stopped::from(Mistake::new(why.to_string())))
    };
    for Planned { built, .. } in planned.iter().unique_by(|each| Arc::as_ptr(&each.built)) {
        built.input.lowering.plugins().try_for_each(spare)?;
    }

    let variants = planned.iter().map(|it| it.case).unique_by(|case| ptr::from_ref(case.variant));
    let buffers =
        variants.flat_map(|case| case.variant.program.buffers.iter().map(move |it| (case, it)));
    let formulas = buffers.filter_map(|(case, buffer)| Some((case, buffer, formulas(buffer)?)));
    let distinct = formulas.unique_by(|(.., formulas)| *formulas).collect_vec();
    first_error(distinct, |(case, buffer, _)| check_formulas(case, buffer, steps))?;

    let groups = planned.iter().unique_by(|each| Arc::as_ptr(&each.reference)).collect_vec();
    first_error(groups, |planned @ Planned { case, reference, .. }| {
        if case.variant.whole.is_some() {
            return planned.sources().try_for_each(|Planned { ir, .. }| {
                let read =
                    steps.compile(case, ir).into_iter().flat_map(|it| it.about.files.clone());
                read.into_iter().try_for_each(|file| spare(&ir.input.source.folder().join(file)))
            });
        }
        let compiled = match steps.compile(case, &reference.input) {
            Ok(compiled) => compiled,
            Err(EarlyEnd::RunStopped(stopped)) => return Err(stopped),
            // Each case finds that out for itself, and may expect it.
            Err(EarlyEnd::Failed(_) | EarlyEnd::Skipped(_)) => return Ok(()),
        };
        let (about, folder) = (&compiled.about, case.variant.source.folder());
        about.files.iter().try_for_each(|file| spare(&folder.join(file)))?;
        case.variant.kernels(&about.interface).map(drop).map_err(|problem| {
            let advice = about.instance_error.clone().or(problem.advice);
            case.suite.mistake(Problem { advice, ..problem }).into()
        })
    })
}

/// A hash of the buffer's formulas, with its type and length, if it has any.
fn formulas(buffer: &BufferSpec) -> Option<blake3::Hash> {
    let all = buffer.contents().filter(|(_, values)| matches!(values, Values::Formula(_)));
    let all = Some(all.collect_vec()).filter(|all| !all.is_empty())?;
    Some(blake3::hash(&rmp_serde::to_vec(&(all, buffer.element, buffer.len)).ok()?))
}

fn check_formulas(case: &Case<'_>, buffer: &BufferSpec, steps: &Steps<'_>) -> Result<(), Stopped> {
    let what = format!("computing the contents of `{}`", buffer.name);
    let problem = match steps.ask(case, CheckFormulas(buffer.clone()), &what) {
        Ok(Ok(())) | Err(EarlyEnd::Skipped(_)) => return Ok(()),
        Ok(Err(why)) => buffer.span.problem(why),
        Err(EarlyEnd::RunStopped(stopped)) => return Err(stopped),
        Err(EarlyEnd::Failed(finding)) => (buffer.span.problem(finding.to_string()))
            .advise("give the values in a .npy file, or the test a longer `timeout`"),
    };
    Err(case.suite.mistake(problem).into())
}

/// Checks the items in parallel. The error is the same on every run.
fn first_error<T: Send>(
    items: Vec<T>,
    check: impl Fn(T) -> Result<(), Stopped> + Sync,
) -> Result<(), Stopped> {
    items.into_par_iter().with_max_len(1).find_map_first(|it| check(it).err()).map_or(Ok(()), Err)
}
