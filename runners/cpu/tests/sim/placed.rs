//! LDS whose layout a pass has fixed.

use results::{Cause, Finding};

use crate::support::{Job, assert_finding, load, target};

fn run(name: &str, ir: &str, dynamic_lds: u32) -> Result<Vec<i32>, Finding> {
    Job::new(1, 1)
        .out(1)
        .with(|job| job.launches[0].dynamic_lds = dynamic_lds)
        .run(&load(ir.as_bytes(), target(name)), target(name))
}

#[test]
fn amd_variables_lie_at_their_stated_addresses() {
    let ir = r#"
        @frame = internal addrspace(3) global [8 x i8] poison, align 4, !absolute_symbol !0
        @rest = external addrspace(3) global [0 x i32], align 4, !absolute_symbol !1
        define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-lds-size"="8,8" {
          %short = trunc i32 ptrtoint (ptr addrspace(3) @rest to i32) to i16
          %back = inttoptr i16 %short to ptr addrspace(3)
          store i32 77, ptr addrspace(3) %back
          %flat = addrspacecast ptr addrspace(3) @frame to ptr
          %next = getelementptr i8, ptr %flat, i64 8
          %v = load i32, ptr %next
          store i32 %v, ptr addrspace(1) %out
          ret void
        }
        !0 = !{i32 0, i32 1}
        !1 = !{i32 8, i32 9}"#;
    assert_eq!(run("gfx942", ir, 4), Ok(vec![77]));
    assert_finding(
        "gfx942",
        run("gfx942", ir, 0),
        Cause::OutOfBounds,
        &["the kernel's LDS at byte 8"],
    );
}

#[test]
fn nvidia_frames_are_packed_without_those_of_other_kernels() {
    let ir = "
        @other = internal addrspace(3) global [40000 x i8] undef, align 4, !wavecheck.placed !0
        @own = internal addrspace(3) global [12 x i8] undef, align 4, !wavecheck.placed !0
        @__lds_common = internal addrspace(3) global [2 x i8] undef, align 2, !wavecheck.placed !0
        @rest = external addrspace(3) global [0 x i32], align 4
        define ptx_kernel void @another() {
          store i8 0, ptr addrspace(3) @other
          ret void
        }
        define ptx_kernel void @k(ptr %out) {
          store i32 0, ptr addrspace(3) @own
          store i32 0, ptr addrspace(3) @rest
          %v = sub i32 ptrtoint (ptr addrspace(3) @rest to i32), ptrtoint (ptr addrspace(3) @__lds_common to i32)
          store i32 %v, ptr %out
          ret void
        }
        !0 = !{}";
    assert_eq!(run("sm_90", ir, 4), Ok(vec![16]));
}

#[test]
fn a_pointer_cast_to_the_wrong_space_cannot_be_used() {
    let ir = |space: u32, pointer: &str| {
        format!(
            "@cell = addrspace(3) global i32 poison
            define amdgpu_kernel void @k(ptr %out) {{
              %lds = addrspacecast ptr addrspace(3) @cell to ptr
              %cast = addrspacecast ptr {pointer} to ptr addrspace({space})
              store i32 1, ptr addrspace({space}) %cast
              ret void
            }}"
        )
    };
    assert_eq!(run("gfx942", &ir(1, "%out"), 0), Ok(vec![1]));
    assert_finding(
        "global",
        run("gfx942", &ir(1, "%lds"), 0),
        Cause::OutOfBounds,
        &["global pointer"],
    );
    assert_finding(
        "LDS",
        run("gfx942", &ir(3, "%out"), 0),
        Cause::OutOfBounds,
        &["cast to the wrong address space"],
    );
}
