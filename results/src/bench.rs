//! Each lowering's time, LDS and occupancy beside those of `vendor`.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::BASELINE;
use crate::terminal::table;
use crate::{CaseResult, Results, Status, Timing};

/// A table of the cases that passed and were timed; `None` if there are none.
pub fn bench_table(results: &Results) -> Option<String> {
    let timed = results
        .cases
        .iter()
        .filter(|case| case.status == Status::Pass)
        .filter_map(|case| Some((case, case.timing?)));
    let baselines: HashMap<_, _> = timed
        .clone()
        .filter(|(case, _)| case.lowering == BASELINE)
        .map(|(case, timing)| (case.peers(), timing))
        .collect();
    let or_dash =
        |figure: Option<u64>| figure.map_or_else(|| "-".to_owned(), |figure| figure.to_string());
    let row = |(case, timing): (&CaseResult, Timing)| {
        let baseline = baselines.get(&case.peers()).filter(|_| case.lowering != BASELINE);
        vec![
            case.id.clone(),
            format!("{:.1}", timing.median_us),
            format!("{:.1}", timing.spread_us),
            baseline.map(|vendor| speedup(*vendor, timing)).unwrap_or_default(),
            or_dash(case.lds.reported.or(case.lds.driver)),
            or_dash(case.lds.occupancy),
        ]
    };
    let header = [
        "case",
        "median µs",
        "spread µs",
        "speed against vendor",
        "LDS bytes",
        "workgroups per unit",
    ];
    let rows = [header.map(str::to_owned).to_vec()].into_iter().chain(timed.map(row)).collect_vec();
    (rows.len() > 1).then(|| table(&rows, &[0]))
}

fn speedup(vendor: Timing, own: Timing) -> String {
    let is_noise = (vendor.median_us - own.median_us).abs() <= vendor.spread_us + own.spread_us;
    format!("{}{:.2}x", if is_noise { "(noise) " } else { "" }, vendor.median_us / own.median_us)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FORMAT, Lds, Run};

    #[test]
    fn lowerings_are_set_against_vendor_and_failures_are_left_out() {
        let case = |lowering: &str, status, samples: [f64; 5], bytes| CaseResult {
            id: format!("perf/stages[sm_90,{lowering},O2]"),
            lowering: lowering.to_owned(),
            status,
            timing: Timing::of(samples.to_vec()),
            lds: Lds { reported: Some(bytes), occupancy: Some(200_000 / bytes), ..Lds::default() },
            ..CaseResult::default()
        };
        let cases = vec![
            case("vendor", Status::Pass, [99.0, 98.0, 100.0, 101.0, 500.0], 40_000),
            case("lds-args", Status::Pass, [101.0; 5], 40_000),
            case("lds-module", Status::Fail, [1.0; 5], 40_000),
            case("full", Status::Pass, [40.0; 5], 10_000),
        ];
        console::set_colors_enabled(false);
        insta::assert_snapshot!(bench_table(&Results { format: FORMAT, run: Run::default(), cases }).unwrap(), @"
        case                            median µs  spread µs  speed against vendor  LDS bytes  workgroups per unit
        perf/stages[sm_90,vendor,O2]        100.0        2.0                            40000                    5
        perf/stages[sm_90,lds-args,O2]      101.0        0.0         (noise) 0.99x      40000                    5
        perf/stages[sm_90,full,O2]           40.0        0.0                 2.50x      10000                   20
        ");
    }
}
