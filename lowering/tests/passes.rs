//! Runs the IR files in `passes/`. `docs/passes.md` describes their directives.

use std::fs;
use std::path::Path;

use itertools::{Itertools, iproduct};
use libtest_mimic::{Arguments, Failed, Trial};
use lowering::{Build, Error, OptLevel, Target, Toolchain, Vendor, function_listing};

/// A comment of the form `; name: text` or `; name[selector selector]: text`.
struct Directive<'a> {
    name: &'a str,
    selectors: Vec<&'a str>,
    text: &'a str,
}

const NAMES: [&str; 10] =
    ["lowering", "target", "check", "not", "lds", "bytes", "asm", "no-asm", "warning", "error"];

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut trials = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted() {
        let text: &str = fs::read_to_string(&path).unwrap().leak();
        let listed = |name| {
            directives(text)
                .filter(move |it| it.name == name)
                .flat_map(|it| it.text.split_whitespace())
                .collect_vec()
        };
        let targets = Some(listed("target"))
            .filter(|named| !named.is_empty())
            .unwrap_or(vec!["gfx942", "sm_90"]);
        assert!(!listed("lowering").is_empty(), "{} names no lowering", path.display());
        for (lowering, target) in iproduct!(listed("lowering"), targets) {
            let name = format!("{}[{target},{lowering}]", path.file_stem().unwrap().display());
            trials.push(Trial::test(name, move || run(text, lowering, target.parse()?)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn directives(text: &str) -> impl Iterator<Item = Directive<'_>> {
    text.lines().filter_map(|line| {
        let (head, text) = line.split_once("; ")?.1.split_once(": ")?;
        let (name, selectors) = head.split_once('[').unwrap_or((head, ""));
        let selectors = selectors.trim_end_matches(']').split_whitespace().collect();
        NAMES.contains(&name).then_some(Directive { name, selectors, text: text.trim() })
    })
}

fn run(text: &str, lowering: &str, target: Target) -> Result<(), Failed> {
    let is_this_run = |selector: &str| {
        selector.split('|').any(|name| name == lowering || target.name().starts_with(name))
    };
    let wanted = directives(text)
        .filter(|it| it.selectors.iter().all(|selector| is_this_run(selector)))
        .collect_vec();
    let of_kind = |name| wanted.iter().filter(move |it| it.name == name).map(|it| it.text);
    // One file serves both vendors, whose kernels differ in the calling convention and little else.
    let ir = match target.vendor() {
        Vendor::Amd => text.to_owned(),
        Vendor::Nvidia => text
            .replace("amdgpu_kernel", "ptx_kernel")
            .replace("amdgcn.workitem.id.", "nvvm.read.ptx.sreg.tid."),
    };
    let build = Build { assembly: true, ..Build::new(target, lowering.parse()?) };
    let lower = |ir: &str| build.lower(ir.as_bytes(), "test.ll");

    let (module, plan) = match (lower(&ir), of_kind("error").next()) {
        (Err(Error::Refused(why)), Some(part)) if why.contains(part) => return Ok(()),
        (outcome, None) => outcome?,
        (outcome, Some(part)) => {
            return Err(format!("expected a refusal with `{part}`, not {:?}", outcome.err()).into());
        }
    };
    let output = module.text();
    let fail = |why: String| Err(format!("{why}\n\n{output}").into());
    if let Err(why) = find_in_order(&output, &wanted) {
        return fail(why);
    }
    for (kernel, bytes) in of_kind("lds").filter_map(|text| text.split_once(' ')) {
        let planned = plan.as_ref().and_then(|plan| plan.get(kernel)).map(|kernel| kernel.bytes);
        if planned != Some(bytes.parse()?) {
            return fail(format!("{kernel} should take {bytes} bytes, and takes {planned:?}"));
        }
    }

    // What holds for every pass, whatever the file says.
    if lower(&ir)?.0.text() != output {
        return fail("a second run gave another output".to_owned());
    }
    let reparsed =
        Build::new(target, Default::default()).lower(output.as_bytes(), "test.ll")?.0.text();
    let again = lower(&output)?.0.text();
    if !lowering.contains("optimize") && again != reparsed {
        return fail(format!("lowering the output changed it to\n\n{again}\nfrom"));
    }
    let optimized = Build {
        lowering: format!("{lowering}+optimize").parse()?,
        assembly: false,
        ..build.clone()
    };
    for (build, is_checked) in [
        (Build { opt: OptLevel::O0, assembly: false, ..build.clone() }, false),
        (optimized, false),
        (build.clone(), true),
    ] {
        let artifact = match Toolchain::find(None).build(ir.as_bytes(), "test.ll", &build) {
            // ptxas does not link, so it cannot take a call of a declaration.
            Err(Error::Refused(why)) if why.contains("Unresolved extern function") => continue,
            other => other?,
        };
        let warned = of_kind("warning").collect_vec();
        let has_its_warnings = artifact.warnings.len() == warned.len()
            && artifact.warnings.iter().zip(warned).all(|(warning, part)| warning.contains(part));
        let has_its_bytes =
            of_kind("bytes").filter_map(|text| text.split_once(' ')).all(|(kernel, bytes)| {
                !is_checked || artifact.lds[kernel].reported == bytes.parse().ok()
            });
        if !artifact.lds.values().all(|usage| usage.agrees) || !has_its_warnings || !has_its_bytes {
            return fail(format!(
                "{} at {}: {:?} {:?}",
                build.lowering, build.opt, artifact.lds, artifact.warnings
            ));
        }
        let assembly = artifact.assembly.unwrap_or_default();
        for directive in wanted.iter().filter(|it| is_checked && it.name.ends_with("asm")) {
            let (function, instruction) =
                directive.text.split_once(' ').ok_or("expected a function and an instruction")?;
            let listing = function_listing(&assembly, function).ok_or("no such function")?;
            if listing.iter().any(|line| line.contains(instruction)) != (directive.name == "asm") {
                return fail(format!(
                    "`{}: {}` does not hold for\n{}",
                    directive.name,
                    directive.text,
                    listing.join("\n")
                ));
            }
        }
    }
    Ok(())
}

/// Each `check` must follow the one before it, and no `not` may be between its two neighbours.
fn find_in_order(output: &str, directives: &[Directive<'_>]) -> Result<(), String> {
    let (mut rest, mut forbidden) = (output, Vec::new());
    let absent = |forbidden: &mut Vec<&str>, between: &str| match forbidden
        .drain(..)
        .find(|text| between.contains(text))
    {
        Some(text) => Err(format!("`not: {text}` does not hold")),
        None => Ok(()),
    };
    for &Directive { name, text, .. } in directives {
        if name == "not" {
            forbidden.push(text);
        } else if name == "check" {
            let (between, after) =
                rest.split_once(text).ok_or_else(|| format!("`check: {text}` does not hold"))?;
            absent(&mut forbidden, between)?;
            rest = after;
        }
    }
    absent(&mut forbidden, rest)
}
