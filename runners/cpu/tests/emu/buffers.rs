//! Buffer resources and apertures.

use results::Cause::OutOfBounds;

use crate::support::{Job, finds, gives, optimised};

/// A raw resource `r` over the first `bytes` of `data`, as each generation wants it.
fn with_resource(bytes: u32, body: &str) -> String {
    format!(
        "typedef unsigned Four __attribute__((ext_vector_type(4)));
        KERNEL(int* data, Four* out) {{
        #ifdef __GFX9__
          auto r = __builtin_amdgcn_make_buffer_rsrc(data, 0, {bytes}, 0x27000);
        #else
          auto r = __builtin_amdgcn_make_buffer_rsrc(data, 0, {bytes}, 0x31027000);
        #endif
          {body}
        }}"
    )
}

fn builds() -> impl Iterator<Item = lowering::Build> {
    ["gfx90a", "gfx942", "gfx1030", "gfx1201"].map(optimised).into_iter()
}

#[test]
fn words_beyond_a_resources_range_read_as_zero_and_are_not_written() {
    let job = Job::new(1, 3).given("data", 1..=6).out(12);
    let load =
        "out[threadIdx.x] = __builtin_amdgcn_raw_buffer_load_b128(r, 16 * threadIdx.x, 0, 0);";
    gives(&job, builds(), &with_resource(24, load), [1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0]);
    let store = "__builtin_amdgcn_raw_buffer_store_b128(Four(9), r, 16 * threadIdx.x, 0, 0);";
    let job = Job::new(1, 3).given("data", 1..=6).with(|job| {
        let data = job.launches[0].arguments[0].clone();
        job.launches[0].arguments.push(data);
    });
    gives(&job, builds(), &with_resource(20, store), [9, 9, 9, 9, 9, 6]);
}

#[test]
fn a_range_that_is_longer_than_the_buffer_does_not_hide_an_overrun() {
    let load = "out->x = __builtin_amdgcn_raw_buffer_load_b32(r, 4, 20, 0);";
    let job = Job::new(1, 1).given("data", 1..=6).out(4);
    finds(&job, builds(), &with_resource(64, load), OutOfBounds, &["`data` at byte 24"]);
}

#[test]
fn buffer_atomics_and_indexed_records_work() {
    let source = "
        declare ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1), i16, i64, i32)
        define amdgpu_kernel void @k(ptr addrspace(1) %data) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 8, i64 2, i32 159744)
          %old = call i32 @llvm.amdgcn.struct.ptr.buffer.atomic.add.i32(i32 10, ptr addrspace(8) %r, i32 %id, i32 4, i32 0, i32 0)
          %place = getelementptr [2 x i32], ptr addrspace(1) %data, i32 %id
          store i32 %old, ptr addrspace(1) %place
          ret void
        }";
    gives(&Job::new(1, 3).given("data", 1..=6), builds(), source, [2, 12, 4, 14, 0, 6]);
}

#[test]
fn a_flat_address_chooses_its_aperture_before_the_offset_is_added() {
    let source = |back: u32| {
        format!(
            "KERNEL(int* out) {{
              __shared__ int cells[4];
              cells[3] = 7;
              asm volatile(\"flat_load_dword %0, %1 offset:{back}\\ns_waitcnt 0\"
                : \"=v\"(*out) : \"v\"((char*)(cells + 3) - {back}) : \"memory\");
            }}"
        )
    };
    let (job, builds) = (Job::new(1, 1).out(1), || ["gfx90a", "gfx1030"].map(optimised));
    gives(&job, builds(), &source(12), [7]);
    finds(&job, builds(), &source(16), OutOfBounds, &["meant for LDS", "the offset of 16"]);
}
