//! `sim` accepts an LDS plan whose variables take turns, and refuses one whose variables do not.

use cpu_devices::sim;
use device::{Code, Device, Execution, Launch, Options, Overlay};
use results::{Cause, Finding};

/// Runs a kernel against the plan that `a` and `b` share bytes. In `script`, a letter is a store to
/// that variable and `|` is a barrier.
fn check(script: &str) -> Result<(), Finding> {
    let step = |letter| match letter {
        '|' => "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n".to_owned(),
        _ => format!("store i32 1, ptr addrspace(3) @{letter}\n"),
    };
    let variables = ["a", "b", "c"]
        .map(|name| format!("@{name} = internal addrspace(3) global i32 poison\n"))
        .concat();
    let ir = format!(
        "{variables}define ptx_kernel void @kernel() {{\n{}ret void\n}}",
        script.chars().map(step).collect::<String>()
    );
    let code = Code { target: "sm_90".parse().unwrap(), ir: ir.into(), binary: None, ptx: None };
    let launch = Launch {
        kernel: "kernel".to_owned(),
        grid: [2, 1, 1],
        block: [1; 3],
        dynamic_lds: 0,
        stack: 0,
        arguments: Vec::new(),
    };
    let overlay = Overlay { kernel: "kernel".to_owned(), variables: ["a", "b"].map(str::to_owned) };
    let options = &Options { overlays: vec![overlay], ..Options::default() };
    let mut device = sim::ENGINE;
    device
        .execute(Execution { code: &code, buffers: &mut [], launches: &[launch], options })
        .map(drop)
}

#[test]
fn variables_that_take_turns_may_share() {
    for script in ["a|b", "b|b|ac|c|a", "ac|bc"] {
        assert_eq!(check(script), Ok(()), "{script}");
    }
}

#[test]
fn a_wrong_plan_is_a_finding() {
    for (script, wanted) in [
        ("ab", "accesses `b` with no barrier since an access of `a`"),
        ("b|ba", "accesses `a` with no barrier since an access of `b`"),
        ("a|b|c|a", "accesses `a` again after an access of `b`"),
    ] {
        let finding = check(script).unwrap_err();
        assert!(
            finding.cause == Cause::Lds && finding.message.contains(wanted),
            "{script}: {finding}"
        );
    }
}
