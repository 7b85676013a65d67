//! Times each pass on generated modules: `cargo bench --profile dev -p lowering --bench passes`.

mod generated;

use std::time::{Duration, Instant};

use lowering::ir::Machine;
use lowering::{Lowering, OptLevel, PASSES};

use crate::generated::stacked_diamonds;

const SIZES: [usize; 2] = [1_000, 10_000];
const REPEATS: usize = 5;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let machine = Machine::new("gfx942".parse()?, OptLevel::O2)?;
    let modules = [
        generated::module(SIZES[0], stacked_diamonds)?,
        generated::module(SIZES[1], stacked_diamonds)?,
    ];
    println!("{:<16}{:>12} functions{:>12} functions   growth", "pass", SIZES[0], SIZES[1]);
    for name in
        PASSES.iter().map(|pass| pass.name()).filter(|name| !["vendor", "optimize"].contains(name))
    {
        let lowering: Lowering = name.parse()?;
        let mut best = [Duration::MAX; 2];
        for (ir, best) in modules.iter().zip(&mut best) {
            for _ in 0..REPEATS {
                let mut module = machine.load(ir.as_bytes(), "generated.ll")?;
                let start = Instant::now();
                lowering.run(&mut module, &machine)?;
                *best = start.elapsed().min(*best);
            }
        }
        let [small, large] = best.map(|time| time.as_secs_f64() * 1e3);
        println!("{name:<16}{small:>19.1} ms{large:>19.1} ms{:>8.1}x", large / small);
    }
    Ok(())
}
