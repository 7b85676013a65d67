//! Large modules. Every tenth function owns an LDS variable, every function passes a pointer on, and
//! each of ten kernels enters the call graph at another place.

use std::fmt::Write;
use std::ops::Range;

const KERNELS: usize = 10;

/// The tip of a diamond calls its two sides, and they call the next tip. So the number of call paths
/// is exponential in the module's size.
pub(crate) fn stacked_diamonds(id: usize) -> Range<usize> {
    let next_tip = id.next_multiple_of(3);
    if id == next_tip { id + 1..id + 3 } else { next_tip..next_tip + 1 }
}

/// `callees` gives the functions that each one calls.
pub(crate) fn module(
    functions: usize,
    callees: fn(usize) -> Range<usize>,
) -> Result<String, std::fmt::Error> {
    let mut ir = String::new();
    for id in 0..functions {
        writeln!(ir, "define internal void @f{id}(ptr %p) noinline {{\n  store i32 {id}, ptr %p")?;
        if id % 10 == 0 {
            writeln!(
                ir,
                "  store i32 1, ptr addrspace(3) getelementptr ([4 x i32], ptr addrspace(3) @v{id}, i32 0, i32 1)"
            )?;
        }
        for callee in callees(id).filter(|&callee| callee < functions) {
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
