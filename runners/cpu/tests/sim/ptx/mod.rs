//! PTX, both as a module on the `ptx` device and as inline assembly on `sim`.

mod barriers;
mod copies;
mod instructions;
mod matrices;
mod modules;

use results::{Cause, Finding};

use crate::support::{Job, assert_finding, load, target};

/// What a body may use, besides the 2 KiB of `tile`. `t` is the thread's index, `own` the address
/// of its word of `out`, and `cell` that of its word of `tile`.
const REGISTERS: &str = ".reg .b32 t, cell, r<24>; .reg .b64 in, out, own, w<4>; .reg .b16 h<4>;
    .reg .pred p<4>;";
const START: &str = "mov.u32 t, %tid.x; mad.wide.u32 own, t, 4, out;
    mov.u32 cell, tile; mad.lo.u32 cell, t, 4, cell;";

fn module(body: &str) -> String {
    format!(
        ".version 8.0 .target sm_90 .address_size 64 .shared .align 16 .b8 tile[2048];
        .entry k(.param .u64 first, .param .u64 second) {{ {REGISTERS}
        ld.param.u64 in, [first]; ld.param.u64 out, [second]; {START}\n{body} }}"
    )
}

fn inline(body: &str) -> String {
    let text = format!("{{ {REGISTERS} mov.b64 in, $0; mov.b64 out, $1; {START} {body} }}");
    format!(
        r#"@tile = addrspace(3) global [2048 x i8] poison, align 16
        define ptx_kernel void @k(ptr %in, ptr %out) {{
          call void asm sideeffect "{text}", "l,l"(ptr %in, ptr %out)
          ret void
        }}"#
    )
}

/// One block, whose `in` holds 1000, 1001 and so on.
fn block(threads: u32, results: usize) -> Job {
    Job::new(1, threads).given("in", 1000..1512).out(results)
}

impl Job {
    /// On both devices, with the waves in several orders.
    fn body_outcomes(&self, body: &str) -> Vec<(String, Result<Vec<i32>, Finding>)> {
        let ir = load(inline(body).as_bytes(), target("sm_90"));
        let both = |seed| {
            let job = self.clone().with(|job| job.options.seed = seed);
            let outcomes =
                [("ptx", job.run_ptx(&module(body))), ("sim", job.run(&ir, target("sm_90")))];
            outcomes.map(|(device, outcome)| (format!("{device}, seed {seed}"), outcome))
        };
        (0..3).flat_map(both).collect()
    }

    #[track_caller]
    fn body_gives(&self, body: &str, expected: impl IntoIterator<Item = i32>) {
        let expected = Ok(expected.into_iter().collect());
        for (run, outcome) in self.body_outcomes(body) {
            assert_eq!(outcome, expected, "{run}: {body}");
        }
    }

    #[track_caller]
    fn body_finds(&self, body: &str, cause: Cause, phrases: &[&str]) {
        for (run, outcome) in self.body_outcomes(body) {
            assert_finding(&format!("{run}: {body}"), outcome, cause, phrases);
        }
    }
}
