//! Shards add up to runs, and runs to nights.

mod support;

use itertools::Itertools;
use proptest::prelude::*;
use results::Status::Pass;
use results::{CaseResult, History, Results, Shard};
use support::{case, night, seeded, with_llvm};

fn shard(day: u8, index: u64, count: u64) -> Results {
    let mut results = night(day, vec![case(&format!("in-{index}"), Pass)]);
    results.run.shard = Some(Shard { index, count });
    results
}

fn on(device: &str, mut results: Results) -> Results {
    results.run.selection = Some(device.to_owned());
    results.cases.iter_mut().for_each(|case| case.device = device.to_owned());
    results
}

fn merge(files: impl IntoIterator<Item = Results>) -> Result<History, String> {
    let named = files.into_iter().enumerate().map(|(at, results)| (format!("{at}.json"), results));
    results::merge(named.collect()).map_err(|why| why.to_string())
}

#[test]
fn shards_that_are_no_whole_run_are_refused() {
    let second = |change: fn(&mut Results)| {
        let mut results = shard(1, 2, 2);
        change(&mut results);
        vec![shard(1, 1, 2), results]
    };
    for (files, why) in [
        (
            vec![shard(1, 1, 3), shard(1, 3, 3)],
            "shard 2/3 is missing from the run of 0.json, 1.json",
        ),
        (vec![shard(1, 1, u64::MAX)], "and 18446744073709551604 more are missing"),
        (vec![shard(1, 1, 2), shard(1, 2, 3)], "shard 2/2 is missing"),
        (vec![shard(1, 1, 2), shard(1, 2, 2), shard(2, 1, 2)], "missing from the run of 2.json"),
        (vec![shard(1, 1, 2), shard(1, 1, 2)], "0.json and 1.json hold the same results"),
        (vec![on("hip", shard(1, 1, 2)), on("cuda", shard(1, 2, 2))], "selected the same cases"),
        (vec![shard(1, 1, 2), with_llvm("23", shard(1, 2, 2))], "llvm: 22.1.0 -> 23"),
        (second(|results| results.run.seed = 7), "--seed 0 -> 7"),
        (second(|results| results.run.selected = 5), "1.json was cut short, with 1 of its 5"),
        (second(|results| results.cases = vec![case("in-1", Pass)]), "two shards have a result"),
    ] {
        let refusal = merge(files).unwrap_err();
        assert!(refusal.contains(why), "`{why}` is not in: {refusal}");
    }
}

/// Three nights of two machines, one with three shards and one with two.
fn three_nights() -> Vec<Results> {
    let files = |day| {
        let amd = (1..=3).map(move |index| on("hip", shard(day, index, 3)));
        amd.chain((1..=2).map(move |index| on("cuda", shard(day, index, 2))))
    };
    (1..=3).flat_map(files).collect()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn files_in_any_order_give_the_same_nights(files in Just(three_nights()).prop_shuffle()) {
        let History { earlier, latest } = merge(files).unwrap();
        let starts = earlier.iter().chain([&latest]).map(|night| &night.run.started[8..10]);
        prop_assert_eq!(starts.collect_vec(), ["01", "02", "03"]);
        prop_assert_eq!((latest.run.selected, latest.run.shard), (5, None));
        prop_assert_eq!(latest.cases.iter().map(CaseResult::key).unique().count(), 5);
        prop_assert!(earlier.iter().all(|night| night.cases == latest.cases));
    }

    #[test]
    fn any_missing_file_is_noticed(mut files in Just(three_nights()).prop_shuffle()) {
        files.pop();
        prop_assert!(merge(files).unwrap_err().contains("missing"));
    }
}
