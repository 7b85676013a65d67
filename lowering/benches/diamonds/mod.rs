//! The module is a stack of diamonds, so the number of call paths is exponential in its size. Every
//! tenth function owns an LDS variable, every function passes a pointer on, and each of ten kernels
//! enters the stack at another depth.

use std::fmt::Write;

const KERNELS: usize = 10;

pub(crate) fn stacked_diamonds(functions: usize) -> Result<String, std::fmt::Error> {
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
