//! Whether a result from an earlier start of a run still speaks for its case.

use std::fs::File;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use results::{CaseResult, Results};

use super::case::Runner;
use super::prepare::{self, Planned};
use super::protocol::Compiled;
use super::{Settings, Workers};
use crate::Case;

/// Those of the `earlier` results whose suite, source, headers and data have not changed since.
pub fn unchanged(
    earlier: &Results,
    cases: &[Case<'_>],
    settings: &Settings,
    workers: &dyn Workers,
) -> Vec<CaseResult> {
    let (runner, earlier) = (Runner::new(settings, workers, cases.len()), earlier.by_key());
    let still_good = |planned: Planned<'_>| {
        let result = *earlier.get(&planned.case.key())?;
        // A case that ended before its source was compiled has no digest, and is quick to repeat.
        let then = result.inputs.as_ref()?;
        let compiled = runner.compile(planned.case, &planned.ir).ok()?;
        (*then == digest(&planned, &compiled, settings)?).then(|| result.clone())
    };
    prepare::plan(cases).into_par_iter().filter_map(still_good).collect()
}

/// The front end's output stands for the source, its macros and every header that it read.
pub(super) fn digest(
    planned: &Planned<'_>,
    compiled: &Compiled,
    settings: &Settings,
) -> Option<String> {
    let data = planned.data.get(|files| hash_files(files)).ok()?;
    let digest = blake3::Hasher::new()
        .update(&planned.case.suite.digest.to_le_bytes())
        .update(&settings.timed_runs.to_le_bytes())
        .update(data.as_bytes())
        .update(&compiled.ir)
        .finalize();
    Some(digest.to_hex()[..16].to_owned())
}

fn hash_files(files: &[&Path]) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update_reader(File::open(file)?)?;
    }
    Ok(hasher.finalize())
}
