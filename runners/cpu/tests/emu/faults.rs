//! What `emu` reports, and where it says that it happened.

use std::time::{Duration, Instant};

use results::Cause::{Fault, OutOfBounds, Timeout, Uninitialized, Unsupported};

use crate::support::{Job, assert_finding, builds, compile, finds, gives, optimised, run};

#[test]
fn an_access_past_a_buffer_names_the_element_the_function_and_the_thread() {
    let source = "
        __device__ __attribute__((noinline)) void put(int* at) { *at = 1; }
        KERNEL(int* out) { put(out + blockIdx.x * 64 + threadIdx.x); }";
    gives(&Job::new(2, 64).out(128), [optimised("gfx942")], source, [1; 128]);
    let phrases = [
        "store of 4 bytes",
        "`out` at byte 508 (element 127)",
        "`flat_store_",
        "`put(int*)`+0x",
        "thread 63 of workgroup 1",
    ];
    finds(&Job::new(2, 64).out(127), builds(), source, OutOfBounds, &phrases);
}

#[test]
fn wild_addresses_are_reported() {
    for (statement, kind, phrase) in [
        ("out[int(threadIdx.x) - 1] = 1;", OutOfBounds, "`out` at byte -4"),
        ("out[0] = in[4 + blockIdx.x];", OutOfBounds, "scalar load of 4 bytes in `in` at byte 16"),
        (
            "out[0] = *(int*)(size_t)in[threadIdx.x];",
            OutOfBounds,
            "address 0x0 is outside every buffer",
        ),
        ("atomicAdd((int*)((char*)out + 2), in[0]);", OutOfBounds, "at byte 2 is misaligned"),
        ("((volatile int*)table)[in[0]] = 1;", Fault, "read-only"),
        ("((void (*)())out)();", Fault, "there is no code at address"),
        ("volatile int own[4]; own[in[0] + 100] = 1;", OutOfBounds, "in the stack at byte 400"),
    ] {
        let source = format!(
            "
            __device__ const int table[] = {{1, 2, 3}};
            KERNEL(const int* __restrict__ in, int* __restrict__ out) {{ {statement} }}"
        );
        finds(
            &Job::new(1, 1).given("in", [0; 4]).out(4),
            [optimised("gfx1100")],
            &source,
            kind,
            &[phrase],
        );
    }
}

#[test]
fn dynamic_lds_is_exactly_what_the_launch_asks_for() {
    let source = "
        KERNEL(int* out) {
          extern __shared__ int cells[];
          cells[threadIdx.x] = threadIdx.x;
          __syncthreads();
          out[threadIdx.x] = cells[63 - threadIdx.x];
        }";
    let job = |bytes| Job::new(1, 64).out(64).with(|job| job.launches[0].dynamic_lds = bytes);
    gives(&job(256), [optimised("gfx90a")], source, (0..64).rev());
    finds(
        &job(255),
        builds(),
        source,
        OutOfBounds,
        &["LDS at byte 252", "its 255 bytes", "thread 63"],
    );
    finds(&job(65537), [optimised("gfx90a")], source, Fault, &["more than the 65536"]);
}

#[test]
fn the_trap_that_llvm_makes_of_an_alias_of_lds_is_caught() {
    let source = "
        @whole = internal addrspace(3) global [2 x i32] poison
        @second = internal alias i32, getelementptr (i8, ptr addrspace(3) @whole, i32 4)
        define internal void @fill(i32 %index) noinline {
          %cell = getelementptr i32, ptr addrspace(3) @second, i32 %index
          store i32 1, ptr addrspace(3) %cell
          ret void
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %thread = call i32 @llvm.amdgcn.workitem.id.x()
          call void @fill(i32 %thread)
          %value = load i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @whole, i32 4)
          store i32 %value, ptr addrspace(1) %out
          ret void
        }";
    finds(&Job::new(1, 1).out(1), builds(), source, Fault, &["trapped", "`s_trap 2` at `fill`+0x"]);
}

#[test]
fn recursion_has_the_stack_that_the_launch_gives_it() {
    let source = "
        __device__ __attribute__((noinline)) int depth(int n) {
          volatile int kept = n;
          return n ? (depth(n - 1) ^ 1) + (kept > 0) : 0;
        }
        KERNEL(int* out) { out[0] = depth(out[0]); }";
    let job = |stack| Job::new(1, 1).given("out", [100]).with(|job| job.launches[0].stack = stack);
    gives(&job(16384), builds(), source, [200]);
    finds(&job(256), builds(), source, Fault, &["stack overflow", "`depth(int)`"]);
}

#[test]
fn a_flat_access_to_the_stack_needs_the_set_up_that_gfx90a_leaves_to_the_kernel() {
    let source = |attributes| {
        format!(
            "
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {attributes} {{
          %own = alloca i32, addrspace(5)
          %flat = addrspacecast ptr addrspace(5) %own to ptr
          store volatile i32 7, ptr %flat
          %value = load volatile i32, ptr addrspace(5) %own
          store i32 %value, ptr addrspace(1) %out
          ret void
        }}"
        )
    };
    let (job, without) = (Job::new(1, 1).out(1), source("\"amdgpu-no-flat-scratch-init\""));
    gives(&job, [optimised("gfx90a")], &source(""), [7]);
    gives(&job, [optimised("gfx942")], &without, [7]);
    finds(&job, [optimised("gfx90a")], &without, Fault, &["FLAT_SCRATCH"]);
}

#[test]
fn what_is_not_emulated_is_unsupported_once_it_is_reached() {
    for (instruction, phrase) in [
        ("v_screen_partition_4se_b32 v0, v0", "the instruction `v_screen_partition_4se_b32"),
        ("v_sad_u8 v0, v0, v0, v0 clamp", "the instruction `v_sad_u8`"),
        ("v_mov_b32 v0, src_vccz", "the operand `src_vccz`"),
        ("s_getreg_b32 s20, hwreg(HW_REG_TRAPSTS)", "the hardware register `TRAPSTS`"),
        ("buffer_load_format_x v0, off, s[0:3], 0", "the instruction `buffer_load_format_x`"),
    ] {
        let source = format!(
            "KERNEL(int* out) {{ if (*out) asm volatile(\"{instruction}\" ::: \"v0\"); *out = 5; }}"
        );
        let artifact = compile(&source, &optimised("gfx942"));
        assert_eq!(run(&Job::new(1, 1).given("out", [0]), &artifact), Ok(vec![5]));
        assert_finding(
            instruction,
            run(&Job::new(1, 1).given("out", [1]), &artifact),
            Unsupported,
            &[phrase, "`k`+0x"],
        );
    }
}

#[test]
fn an_endless_loop_ends_at_the_deadline() {
    let artifact =
        compile("KERNEL(volatile int* out) { while (*out == 0) {} }", &optimised("gfx1201"));
    let soon = Instant::now() + Duration::from_millis(200);
    let job = Job::new(1, 64).given("out", [0]).with(|job| job.options.deadline = Some(soon));
    assert_finding("gfx1201", run(&job, &artifact), Timeout, &["wave 0 is at", "`k`+0x"]);
}

#[test]
fn a_workgroup_never_finds_what_the_last_one_left_in_lds() {
    let source = "KERNEL(int* out) {
        __shared__ volatile int cell;
        out[blockIdx.x] = blockIdx.x ? cell : 0;
        cell = 0;
    }";
    finds(&Job::new(3, 1).out(3), [optimised("gfx942")], source, Uninitialized, &["element 1"]);
}
