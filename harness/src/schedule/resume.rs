//! Whether a result from an earlier start of a run still speaks for its case.

use std::fs::File;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use results::{CaseResult, Cause, Results};

use super::plan::{self, Planned};
use super::settings::Settings;
use super::steps::Steps;
use super::stop::EarlyEnd;
use crate::cache::own_stamp;
use crate::matrix::Case;
use crate::protocol::Workers;

/// Those of the `earlier` results that running their cases again could not change.
pub fn unchanged(
    earlier: &Results,
    cases: &[Case<'_>],
    settings: &Settings,
    workers: &dyn Workers,
) -> Vec<CaseResult> {
    let (steps, earlier) = (Steps::new(settings, workers, cases.len()), earlier.by_key());
    let still_good = |planned: Planned<'_>| {
        let result = *earlier.get(&planned.case.key())?;
        // The timeout may be another now, and what killed a worker may be gone.
        let was_cut_short = matches!(result.cause, Some(Cause::Timeout | Cause::Crash));
        let is_in_time = result.seconds < steps.time_limit(planned.case).as_secs_f64();
        // A case that was not built has no digest.
        let then = result.inputs.as_ref().filter(|_| is_in_time && !was_cut_short)?;
        (*then == digest(&planned, &steps)?).then(|| result.clone())
    };
    plan::plan(cases).into_par_iter().filter_map(still_good).collect()
}

/// A digest of all that decides the verdict. The code that the case runs stands for everything that
/// made it: the source, its headers, the flags, the tools and any plugin.
pub(super) fn digest(planned: &Planned<'_>, steps: &Steps<'_>) -> Option<String> {
    let (case, built) = (planned.case, steps.build(planned).ok()?);
    let irs = [&planned.ir, &planned.reference.input];
    let irs = irs.map(|ir| steps.compile(case, ir).ok().map(|ir| ir.about.digest));
    let data = planned.data.get(|files| hash_files(files).map_err(EarlyEnd::environment)).ok()?;
    let run = (own_stamp(), steps.settings.timed_runs, case.device.record(), case.tests_a_back_end);
    let all = (
        run,
        case.suite.digest,
        irs,
        built.about.digest,
        &built.about.artifact.lds,
        data.as_bytes(),
    );
    Some(blake3::hash(&rmp_serde::to_vec(&all).ok()?).to_hex()[..16].to_owned())
}

fn hash_files(files: &[&Path]) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update_reader(File::open(file)?)?;
    }
    Ok(hasher.finalize())
}
