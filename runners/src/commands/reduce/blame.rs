//! Finding the pass of LLVM's that breaks a case.
//!
//! `-opt-bisect-limit=N` makes a tool run only the first N of its optional passes, and list them all.
//! Passes that a lowering names one by one are left out by cutting its pipeline short instead, which
//! also finds one that a plugin declares to be required.

use std::fmt;

use itertools::Itertools;
use lowering::{Lowering, Tool};
use results::Finding;

use super::experiment::{Experiment, Workspace};
use super::symptom::resembles;
use crate::outcome::Exit;

pub(super) struct Blame {
    pub verdict: Verdict,
    /// The pass that the tool was running, if it crashed.
    crashed_in: Option<String>,
}

pub(super) enum Verdict {
    /// The case fails from this pass on.
    Pass(Box<Pass>),
    /// It fails with every optional pass left out.
    NoOptionalPass,
    /// It does not fail when the tool is asked to count its passes.
    Unknown(Tool),
}

pub(super) struct Pass {
    pub name: String,
    /// Where in the pipeline it is, in words.
    place: String,
    /// The experiment that ends just before it.
    pub before: Experiment,
}

/// An experiment that fails, with its finding.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub workspace: &'a Workspace<'a>,
    pub experiment: &'a Experiment,
    pub finding: &'a Finding,
}

impl Search<'_> {
    /// Among the optional passes of clang, `opt` or `llc`.
    pub(super) fn in_tool(self, tool: Tool) -> Result<Blame, Exit> {
        let limited = |limit: &dyn fmt::Display| {
            self.experiment.with_option(tool, &format!("-opt-bisect-limit={limit}"))
        };
        let invocations = self.workspace.transcript(&limited(&-1))?.invocations;
        let said = invocations.iter().rfind(|it| it.tool == tool).map_or("", |it| &it.stderr);
        let passes = said.lines().filter_map(listed_pass).collect_vec();
        let verdict = match self.first_failing(passes.len() + 1, |limit| limited(&limit))? {
            None => Verdict::Unknown(tool),
            Some(0) => Verdict::NoOptionalPass,
            Some(number) => {
                let (name, unit) = passes[number - 1];
                let place = format!("on {unit}, at -opt-bisect-limit={number} of {}", passes.len());
                Verdict::Pass(Box::new(Pass {
                    name: name.to_owned(),
                    place,
                    before: limited(&(number - 1)),
                }))
            }
        };
        Ok(Blame {
            verdict,
            crashed_in: said.lines().rev().find_map(running_pass).map(str::to_owned),
        })
    }

    /// Among the passes of the experiment's one `llvm:` stage.
    pub(super) fn in_lowering(self) -> Result<Option<Blame>, Exit> {
        let Some((pipeline, plugin)) = self.experiment.lowering.llvm_pipeline() else {
            return Ok(None);
        };
        let beginnings = beginnings(pipeline);
        let with_first = |count: usize| {
            let last = count.checked_sub(1).map(|last| &beginnings[last].pipeline);
            let lowering = last.map(|pipeline| Lowering::llvm(pipeline, plugin.map(Into::into)));
            Experiment { lowering: lowering.unwrap_or_default(), ..self.experiment.clone() }
        };
        let first = self.first_failing(beginnings.len(), |last| with_first(last + 1))?;
        let Some(position) = first else { return self.in_tool(Tool::Opt).map(Some) };
        let name = beginnings[position].last_pass;
        if stands_for_many(name) {
            return Search { experiment: &with_first(position + 1), ..self }
                .in_tool(Tool::Opt)
                .map(Some);
        }
        let place = format!("pass {} of {} in its pipeline", position + 1, beginnings.len());
        let pass = Pass { name: name.to_owned(), place, before: with_first(position) };
        Ok(Some(Blame { verdict: Verdict::Pass(Box::new(pass)), crashed_in: None }))
    }

    /// The first of `count` ever longer experiments that fails, if the last one does.
    fn first_failing(
        self,
        count: usize,
        nth: impl Fn(usize) -> Experiment,
    ) -> Result<Option<usize>, Exit> {
        let fails = |position: usize| -> Result<bool, Exit> {
            let findings = self.workspace.run(&nth(position))?.findings;
            Ok(findings.iter().any(|found| resembles(self.finding, found)))
        };
        let (mut passing, mut failing) = (0, count - 1);
        if fails(0)? {
            return Ok(Some(0));
        } else if !fails(failing)? {
            return Ok(None);
        }
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            *(if fails(middle)? { &mut failing } else { &mut passing }) = middle;
        }
        Ok(Some(failing))
    }
}

/// The pass and what it ran on, in `BISECT: running pass (7) sroa on f`.
fn listed_pass(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("BISECT: running pass (")?.split_once(") ")?.1.split_once(" on ")
}

/// The pass in a line of a stack dump, such as `3. Running pass 'Machine code sinking' on function '@k'`.
fn running_pass(line: &str) -> Option<&str> {
    line.split_once("Running pass ")?.1.split(['\'', '"']).nth(1)
}

/// Whether it is a whole pipeline, such as `default<O2>` or `lto<O3>`.
fn stands_for_many(name: &str) -> bool {
    name.contains("<O")
}

/// A pipeline up to one of its passes.
#[derive(Debug, PartialEq)]
struct Beginning<'a> {
    pipeline: String,
    last_pass: &'a str,
}

fn beginnings(pipeline: &str) -> Vec<Beginning<'_>> {
    let ends = pipeline.match_indices(',').map(|(at, _)| at).chain([pipeline.len()]);
    let beginning = |text| {
        let count = |bracket| str::matches(text, bracket).count();
        let closing = ")".repeat(count('(').saturating_sub(count(')')));
        let last_pass = text.trim_end_matches(')').rsplit([',', '(']).next().unwrap_or(text);
        Beginning { pipeline: format!("{text}{closing}"), last_pass }
    };
    ends.map(|end| beginning(&pipeline[..end])).collect()
}

impl fmt::Display for Blame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.verdict {
            Verdict::Pass(pass) => write!(out, "{}, {}", pass.name, pass.place),
            Verdict::NoOptionalPass => write!(out, "no optional pass is to blame"),
            Verdict::Unknown(tool) => {
                write!(out, "unknown: the case does not fail when {} lists its passes", tool.name())
            }
        }?;
        self.crashed_in.iter().try_for_each(|name| write!(out, "; the crash is in `{name}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_beginning_of_a_nested_pipeline_is_a_pipeline() {
        let found = beginnings("globalopt,function(sroa,loop(licm),gvn<pre>)");
        let found = found.iter().map(|it| (it.pipeline.as_str(), it.last_pass)).collect_vec();
        let wanted = [
            ("globalopt", "globalopt"),
            ("globalopt,function(sroa)", "sroa"),
            ("globalopt,function(sroa,loop(licm))", "licm"),
            ("globalopt,function(sroa,loop(licm),gvn<pre>)", "gvn<pre>"),
        ];
        assert_eq!(found, wanted);
    }
}
