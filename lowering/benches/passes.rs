//! Times each pass on generated modules: `cargo bench -p lowering`.
//!
//! The module is a stack of diamonds, so the number of call paths is exponential in its size. Every
//! tenth function owns an LDS variable, every function passes a pointer on, and each of ten kernels
//! enters the stack at another depth.

use std::fmt::Write;
use std::time::{Duration, Instant};

use lowering::ir::Machine;
use lowering::{Lowering, OptLevel, PASSES};

const SIZES: [usize; 2] = [1_000, 10_000];
const KERNELS: usize = 10;
const REPEATS: usize = 5;

fn stacked_diamonds(functions: usize) -> Result<String, std::fmt::Error> {
    let mut ir = String::new();
    for id in 0..functions {
        writeln!(ir, "define internal void @f{id}(ptr %p) noinline {{\n  store i32 {id}, ptr %p")?;
        if id % 10 == 0 {
            writeln!(
                ir,
                "  store i32 1, ptr addrspace(3) getelementptr ([4 x i32], ptr addrspace(3) @v{id}, i32 0, i32 1)"
            )?;
        }
        // The tip of a diamond calls its two sides, and they call the next tip.
        let callees = if id % 3 == 0 {
            id + 1..id + 3
        } else {
            id.next_multiple_of(3)..id.next_multiple_of(3) + 1
        };
        for callee in callees.filter(|&callee| callee < functions) {
            writeln!(ir, "  call void @f{callee}(ptr %p)")?;
        }
        writeln!(ir, "  ret void\n}}")?;
        if id % 10 == 0 {
            writeln!(ir, "@v{id} = internal addrspace(3) global [4 x i32] poison")?;
        }
    }
    for kernel in 0..KERNELS {
        let entry = kernel * functions / KERNELS / 3 * 3;
        writeln!(ir, "define amdgpu_kernel void @k{kernel}(ptr addrspace(1) %out) {{")?;
        writeln!(
            ir,
            "  %p = addrspacecast ptr addrspace(1) %out to ptr\n  call void @f{entry}(ptr %p)\n  ret void\n}}"
        )?;
    }
    Ok(ir)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let machine = Machine::new("gfx942".parse()?, OptLevel::O2)?;
    let modules = [stacked_diamonds(SIZES[0])?, stacked_diamonds(SIZES[1])?];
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
