//! The steps of `wavecheck reduce`, and what it says after each.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use harness::{Case, Transcript};
use lowering::{Driver, Lowering, Tool};
use results::Finding;

use super::arguments::ReduceArguments;
use super::blame::{Blame, Search, Verdict};
use super::cure::Cure;
use super::experiment::{Experiment, IR_FILE, Workspace};
use super::isolate::{Isolated, Split};
use super::output::Output;
use super::shrink::Shrinker;
use crate::commands::culprit::{Culprit, FailedCase};
use crate::commands::runner::Runner;
use crate::commands::start_session;
use crate::outcome::{Exit, Outcome, complain, say};
use crate::session::Environment;

/// The least time between two lines about the shrinking.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

struct Reduction<'a> {
    workspace: &'a Workspace<'a>,
    output: Output,
    /// What the case itself found.
    finding: &'a Finding,
    /// The pass plugin that the case gives clang.
    plugin: Option<PathBuf>,
    /// The smallest experiment so far that fails, and its finding. The output holds it.
    best: (Experiment, Finding),
}

pub(in crate::commands) fn reduce(
    arguments: &ReduceArguments,
    environment: &Environment,
) -> Outcome {
    // Thousands of candidates would only push useful entries out of the cache.
    let session = start_session(&Environment { no_cache: true, ..environment.clone() })?;
    let (started, pool, time) = (Instant::now(), Arc::clone(&session.pool), arguments.time);
    thread::spawn(move || {
        thread::sleep(time);
        pool.stop();
    });
    let is_out_of_time = |end: &Exit| matches!(end, Exit::Interrupted) && started.elapsed() >= time;

    let run = || {
        let (suites, selection) = session.select(&arguments.cases)?;
        let output = Output::new(arguments, environment, &suites)?;
        let mut runner = Runner::new(&session, "auto")?;
        runner.settings.seed = arguments.seed;
        let cases = selection.cases(&suites)?;
        let (case, finding) = first_failure(&runner, &cases)?;
        if case.is_a_program() {
            let why = "is a whole program: `wavecheck exec --record` makes tests of its launches";
            return Err(Exit::unusable(format!("{} {why}", case.id)));
        }
        let workspace = &Workspace::new(&runner, case)?;
        let (plugin, best) = (clang_plugin(case), (workspace.original.clone(), finding.clone()));
        let mut reduction = Reduction { workspace, output, finding: &finding, plugin, best };
        reduction.tell("case", format!("{} on {}: {}", case.id, case.device.name, finding.cause));
        let transcript = Transcript::of(case, &runner.settings, &*session.pool)?;
        reduction.output.begin(workspace, &transcript, &finding)?;
        let outcome = match reduction.run() {
            Err(end) if is_out_of_time(&end) => {
                complain("the time is up: --time allows more");
                Ok(())
            }
            outcome => outcome,
        };
        reduction.conclude();
        outcome
    };
    run().map_err(|end| match is_out_of_time(&end) {
        true => Exit::unusable("the time was up before a case had failed: --time allows more"),
        false => end,
    })
}

/// The first of the cases that has a finding, whether or not its suite expects one.
fn first_failure<'a>(
    runner: &Runner<'_>,
    cases: &'a [Case<'a>],
) -> Result<(&'a Case<'a>, Finding), Exit> {
    for batch in cases.chunks(runner.settings.jobs) {
        let mut results = batch.iter().zip(runner.run_cases(batch)?);
        if let Some(failure) =
            results.find_map(|(case, it)| Some((case, it.findings.into_iter().next()?)))
        {
            return Ok(failure);
        }
    }
    Err(Exit::unusable(match cases {
        [] => "no case matches: `wavecheck list` shows the ids".to_owned(),
        [only] => format!(
            "{} does not fail on {}, so there is nothing to reduce",
            only.id, only.device.name
        ),
        _ => format!("none of the {} cases fails, so there is nothing to reduce", cases.len()),
    }))
}

fn clang_plugin(case: &Case<'_>) -> Option<PathBuf> {
    let name = case.source().flags.iter().find_map(|flag| flag.strip_prefix("-fpass-plugin="))?;
    std::path::absolute(case.source().folder().join(name)).ok()
}

impl Reduction<'_> {
    fn run(&mut self) -> Outcome {
        let workspace = self.workspace;
        complain("finding the stage");
        let culprit = self.culprit()?;
        self.tell("stage", culprit.to_string());
        if workspace.compiler != Driver::Clang || workspace.language.is_machine_code() {
            return Ok(());
        }
        let isolated = self.isolate(Split::before(&culprit, workspace, self.plugin.clone()))?;
        complain("finding the pass");
        let blame = self.blame(&culprit, isolated.as_ref())?;
        let or_else = || "none: the failure does not come from one of LLVM's passes".to_owned();
        self.tell("LLVM pass", blame.as_ref().map_or_else(or_else, Blame::to_string));
        let pass = blame
            .and_then(|it| if let Verdict::Pass(pass) = it.verdict { Some(pass) } else { None });

        let is_in_the_ir = matches!(culprit, Culprit::Optimizer | Culprit::Pass { .. });
        let alone = pass.as_ref().filter(|_| is_in_the_ir).map(|pass| {
            let plugin = isolated.as_ref().and_then(|it| it.experiment.lowering.plugins().next());
            let lowering = Lowering::llvm(&pass.name, plugin.map(Into::into));
            Split { before: pass.before.clone(), lowering, device: pass.before.device.clone() }
        });
        match (self.isolate(alone)?, isolated) {
            // Leaving the one pass out is what the reference run does.
            (Some(start), _) => self.shrink(&Shrinker { workspace, start: &start, cure: None }),
            (None, Some(start)) if culprit == Culprit::FrontEnd => {
                self.shrink(&Shrinker { workspace, start: &start, cure: None })
            }
            (None, Some(start)) => {
                let cure =
                    Cure::find(workspace, &start.experiment, pass.as_ref().map(|it| &*it.name))?;
                self.tell(
                    "cured by",
                    cure.as_ref().map_or("nothing that was tried".to_owned(), Cure::to_string),
                );
                self.shrink(&Shrinker { workspace, start: &start, cure })
            }
            (None, None) => self.keep_unshrunk(),
        }
    }

    fn culprit(&self) -> Result<Culprit, Exit> {
        let (workspace, original) = (self.workspace, &self.workspace.original);
        if workspace.language.is_machine_code() {
            return Ok(Culprit::FrontEnd);
        }
        let Experiment { opt, lowering, device, .. } = original;
        let case = FailedCase {
            finding: self.finding,
            compiler: workspace.compiler,
            opt: *opt,
            lowering,
            device,
        };
        case.culprit(|opt, lowering| {
            Ok(workspace.run(&Experiment { opt, ..original.on_sim(lowering) })?.findings)
        })
    }

    /// Makes the second half of `split` the result, if it fails.
    fn isolate(&mut self, split: Option<Split>) -> Result<Option<Isolated>, Exit> {
        let isolated =
            split.map(|it| it.isolate(self.finding, self.workspace)).transpose()?.flatten();
        if let Some(Isolated { experiment, finding, .. }) = &isolated {
            self.output.compile_like(self.workspace, experiment)?;
            self.keep(experiment.clone(), finding)?;
        }
        Ok(isolated)
    }

    fn blame(&self, culprit: &Culprit, isolated: Option<&Isolated>) -> Result<Option<Blame>, Exit> {
        let (workspace, original) = (self.workspace, &self.workspace.original);
        let whole = Search { workspace, experiment: original, finding: self.finding };
        let part = isolated.map(|Isolated { experiment, finding, .. }| Search {
            workspace,
            experiment,
            finding,
        });
        match culprit {
            Culprit::Optimizer => {
                Search { experiment: &original.on_sim(Lowering::default()), ..whole }
                    .in_tool(Tool::Clang)
                    .map(Some)
            }
            Culprit::Pass { .. } => part.map_or(Ok(None), Search::in_lowering),
            Culprit::BackEnd | Culprit::MachineCode(_) | Culprit::Unknown => {
                part.unwrap_or(whole).in_tool(Tool::Llc).map(Some)
            }
            Culprit::FrontEnd | Culprit::Layout(_) | Culprit::Compiler(_) => Ok(None),
        }
    }

    fn shrink(&mut self, shrinker: &Shrinker<'_>) -> Outcome {
        self.output.save(&self.best.0, &self.best.1)?;
        complain(format_args!("shrinking {} lines of IR", self.lines()));
        let (mut tries, mut shown) = (0, Instant::now());
        let last_words = shrinker.shrink(|better| {
            tries += 1;
            if let Some((ir, finding)) = better {
                self.keep(shrinker.start.experiment.starting_from(ir.to_owned()), finding)?;
            }
            if shown.elapsed() > PROGRESS_INTERVAL {
                complain(format_args!("{} lines after {tries} tries", self.lines()));
                shown = Instant::now();
            }
            Ok(())
        })?;
        last_words.iter().for_each(|words| complain(format_args!("llvm-reduce gave up: {words}")));
        Ok(())
    }

    /// The failure needs the test's own expectations or rules, which smaller IR would not meet.
    fn keep_unshrunk(&mut self) -> Outcome {
        let (workspace, original) = (self.workspace, &self.workspace.original);
        let unlowered = Experiment { lowering: Lowering::default(), ..original.clone() };
        let Some(ir) = workspace.ir(&unlowered)? else { return Ok(()) };
        self.tell("not shrunk", "no comparison with sim shows the failure".to_owned());
        let experiment = original.starting_from(ir);
        let findings = workspace.run(&experiment)?.findings;
        match findings.iter().find(|found| found.cause == self.finding.cause) {
            Some(finding) => {
                self.output.compile_like(workspace, &experiment)?;
                self.keep(experiment, finding)
            }
            None => Ok(()),
        }
    }

    fn keep(&mut self, experiment: Experiment, finding: &Finding) -> Outcome {
        self.best = (experiment, finding.clone());
        self.output.save(&self.best.0, finding)
    }

    fn lines(&self) -> usize {
        let lines = self.best.0.ir.iter().flat_map(|ir| ir.lines());
        lines.filter(|line| !line.is_empty() && !line.starts_with(';')).count()
    }

    fn tell(&mut self, label: &'static str, fact: String) {
        show(label, &fact);
        self.output.facts.push((label, fact));
    }

    fn conclude(&self) {
        if let Some(command) = self.output.compile_command().filter(|_| self.best.0.ir.is_some()) {
            show("IR", &format!("{}, {} lines", self.output.path(IR_FILE), self.lines()));
            show("compile", &command);
        }
        show("check", &self.output.check_command(&self.best.0));
        show("commands", &self.output.path(Transcript::NAMES[0]));
    }
}

fn show(label: &str, fact: &str) {
    say(format_args!("{:<11} {fact}", format!("{label}:")));
}
