//! `wavecheck lds`

use std::collections::HashMap;

use console::style;
use itertools::Itertools;
use lowering::{
    Artifact, Error, KernelPlan, Lowering, PlannedVariable, Reach, Target, source_name,
};
use results::terminal::table;

use super::file::{front_end, refusal};
use crate::cli::LdsArguments;
use crate::commands::start_session;
use crate::outcome::{Exit, Outcome, complain, say};
use crate::session::Environment;

/// One lowering of the file.
struct Column {
    lowering: Lowering,
    artifact: Result<Artifact, Error>,
}

pub(crate) fn lds(arguments: &LdsArguments, environment: &Environment) -> Outcome {
    let session = start_session(environment)?;
    let compiler = front_end(&arguments.input, &session)?;
    let kernels = compiler.survey().map_err(refusal)?;
    let usual = lowering::PASSES
        .iter()
        .map(|pass| pass.name())
        .filter(|name| *name == "vendor" || name.starts_with("lds-"));
    let lowerings = if arguments.lowerings.is_empty() {
        usual.flat_map(str::parse).collect()
    } else {
        arguments.lowerings.clone()
    };
    let artifacts = compiler.build_each(&lowerings);
    let columns = lowerings
        .into_iter()
        .zip(artifacts)
        .map(|(lowering, artifact)| Column { lowering, artifact })
        .collect_vec();

    let refusals = columns.iter().filter(|column| column.artifact.is_err()).count();
    if refusals < columns.len() {
        let tables = kernels.iter().map(|(symbol, reached)| {
            kernel_table(symbol, reached, &columns, arguments.input.target)
        });
        say(if kernels.is_empty() {
            "The file has no kernel.".to_owned()
        } else {
            tables.format("\n").to_string()
        }
        .trim_end());
    }
    for Column { lowering, artifact } in &columns {
        match artifact {
            Ok(artifact) => artifact
                .warnings
                .iter()
                .for_each(|warning| complain(format_args!("{lowering}: warning: {warning}"))),
            Err(Error::Toolchain(why)) => return Err(Exit::unusable(why)),
            Err(why) => complain(format_args!("{lowering}: {why}")),
        }
    }
    // Among lowerings that nobody asked for by name, one that cannot fit the file is information.
    let tolerated = if arguments.lowerings.is_empty() { columns.len() - 1 } else { 0 };
    if refusals > tolerated { Err(Exit::Unexpected) } else { Ok(()) }
}

fn kernel_table(symbol: &str, reached: &[Reach], columns: &[Column], target: Target) -> String {
    let plans = columns
        .iter()
        .map(|column| column.artifact.as_ref().ok()?.plan.as_ref()?.get(symbol))
        .collect_vec();
    let places = plans.iter().map(|plan| plan.map(places).unwrap_or_default()).collect_vec();
    let row = |name: &str, size: String, cells: Vec<String>, path: String| {
        [vec![name.to_owned(), size], cells, vec![path]].concat()
    };

    // A lowering may also charge the kernel for slots, or for variables that it does not reach.
    let own =
        reached.iter().map(|each| ((&each.symbol, &each.name, each.size), each.path.join(" > ")));
    let planned = plans.iter().flatten().flat_map(|plan| &plan.variables);
    let charged = planned.map(|each| {
        (identity(each), if each.symbol.is_empty() { "" } else { "(not reached)" }.to_owned())
    });
    let variables = own.chain(charged).unique_by(|&(identity, _)| identity);

    let mut rows = vec![row(
        "variable",
        "bytes".to_owned(),
        columns.iter().map(|column| column.lowering.to_string()).collect(),
        "reached through".to_owned(),
    )];
    for (identity @ (_, name, size), path) in variables {
        let cells = places
            .iter()
            .map(|places| places.get(&identity).cloned().unwrap_or_else(|| "-".to_owned()));
        rows.push(row(
            name,
            if size == 0 { "dynamic".to_owned() } else { size.to_string() },
            cells.collect(),
            path,
        ));
    }
    let totals = columns.iter().map(|column| {
        let usage = column.artifact.as_ref().map_err(|_| "refused")?.lds.get(symbol).ok_or("-")?;
        usage.reported.or(usage.planned).ok_or("no ptxas")
    });
    let fitting = |bytes| {
        target
            .workgroups_per_unit(bytes)
            .map_or_else(|| "no limit".to_owned(), |count| count.to_string())
    };
    let summary = |title, show: &dyn Fn(u64) -> String| {
        row(
            title,
            String::new(),
            totals.clone().map(|total| total.map_or_else(str::to_owned, show)).collect(),
            String::new(),
        )
    };
    rows.extend([
        summary("static LDS", &|bytes| bytes.to_string()),
        summary("workgroups per compute unit", &fitting),
    ]);
    let notes = columns.iter().zip(&plans).flat_map(|(column, plan)| {
        plan.iter()
            .flat_map(|plan| &plan.notes)
            .map(|note| format!("{}: {note}\n", column.lowering))
    });
    format!(
        "{} on {target}\n{}{}",
        style(source_name(symbol)).bold().cyan(),
        table(&rows, &[0, columns.len() + 2]),
        notes.format("")
    )
}

/// A variable's symbol, name and size, which are the same under every lowering.
type Identity<'a> = (&'a String, &'a String, u64);

fn identity(variable: &PlannedVariable) -> Identity<'_> {
    (&variable.symbol, &variable.name, variable.size)
}

/// Each variable's offset, with the padding in front of it.
fn places<'a>(plan: &'a KernelPlan) -> HashMap<Identity<'a>, String> {
    let mut end = 0;
    let place = |variable: &'a PlannedVariable| {
        let padding = variable.offset.saturating_sub(end);
        end = end.max(variable.offset + variable.size);
        let padding = if padding > 0 { format!("(pad {padding}) ") } else { String::new() };
        (identity(variable), format!("{padding}at {}", variable.offset))
    };
    plan.variables.iter().map(place).collect()
}
