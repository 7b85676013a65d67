//! The work of `compare` and `report`, from files to files, at sizes ten times apart.
//!
//! It counts time on the CPU, which other work on the machine disturbs less than the clock's.

use std::fs;
use std::path::Path;

use results::{CaseResult, Comparison, FORMATS, Results, Run, Shard, terminal, write_atomically};

const SHARDS: u64 = 4;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    println!("{:>7} {:>9} {:>9}", "cases", "compare", "report");
    for size in [1_000, 10_000, 100_000] {
        let (old, new) = (night(size, 1), night(size, 2));
        let mut inputs = vec![file("old.json")];
        fs::write(file("old.json"), old.to_json()).unwrap();
        fs::write(file("new.json"), new.to_json()).unwrap();
        for (cases, index) in new.cases.chunks(size / SHARDS as usize).zip(1..) {
            let shard = Some(Shard { index, count: SHARDS });
            let run = Run { shard, selected: cases.len(), ..new.run.clone() };
            let path = file(&format!("{index}.json"));
            fs::write(&path, Results { run, cases: cases.to_vec(), ..old }.to_json()).unwrap();
            inputs.push(path);
        }

        let compare = cpu_seconds(|| {
            let [old, new] =
                ["old.json", "new.json"].map(|name| Results::read(&file(name)).unwrap());
            let comparison = Comparison::of(&old, &new, 5.0);
            assert_eq!(comparison.compared, size);
            std::hint::black_box(terminal::comparison(&comparison, true));
        });
        let report = cpu_seconds(|| {
            let read = inputs.iter().map(|path| (String::new(), Results::read(path).unwrap()));
            let history = results::merge(read.collect()).unwrap();
            std::hint::black_box(terminal::summary(&history.latest));
            for format in FORMATS {
                write_atomically(&file(format.name), (format.render)(&history).as_bytes()).unwrap();
            }
        });
        println!("{size:>7} {compare:>7.2} s {report:>7.2} s");
    }
}

/// The fixture's cases over and over, a quarter of them failing, and other ones each day.
fn night(size: usize, day: usize) -> Results {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1.json");
    let mut results = Results::read(&fixture).unwrap();
    let models = results.cases.iter().cycle().skip(day).take(size).enumerate();
    let numbered = |(number, model): (usize, &CaseResult)| CaseResult {
        id: format!("reduce/sum[gfx942,{},O2,N={}]", number % 2, number / 2),
        lowering: (number % 2).to_string(),
        ..model.clone()
    };
    results.cases = models.map(numbered).collect();
    (results.run.started, results.run.selected) = (format!("2026-01-0{day}T02:00:00Z"), size);
    results
}

fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let nanoseconds = || -> f64 {
        let statistics = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        statistics.split(' ').next().unwrap().parse().unwrap()
    };
    let before = nanoseconds();
    work();
    (nanoseconds() - before) / 1e9
}
