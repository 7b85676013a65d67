//! `wavecheck devices`

use device::{DeviceInfo, Probe};
use itertools::Itertools;
use lowering::{Overrides, Target, Tool, Vendor};
use results::terminal::table;

use crate::commands::start_session;
use crate::outcome::{Outcome, say};
use crate::session::Environment;

pub(crate) fn devices(environment: &Environment) -> Outcome {
    let session = start_session(environment)?;
    let row = |cells: [&str; 3]| cells.map(str::to_owned).to_vec();

    let mut rows = vec![row(["device", "found", "detail"])];
    for Probe { name, found } in session.probe() {
        match found {
            Ok(devices) => {
                rows.extend(devices.iter().map(|device| row([name, "yes", &describe(device)])))
            }
            Err(why) => rows.push(row([name, "no", why])),
        }
    }
    say(table(&rows, &[0, 1, 2]));

    let mut rows = vec![
        row(["tool", "version", "where"]),
        row(["LLVM", &lowering::ir::llvm_version(), "linked into wavecheck"]),
    ];
    for tool in Tool::ALL {
        let version = session.version(&Overrides::default(), tool);
        rows.push(match session.toolchain.path(tool) {
            Ok(path) => row([
                tool.name(),
                version.as_deref().unwrap_or("no answer"),
                &path.display().to_string(),
            ]),
            Err(why) => row([tool.name(), "-", &why.to_string()]),
        });
    }
    for (name, vendor) in [("HIP SDK", Vendor::Amd), ("CUDA SDK", Vendor::Nvidia)] {
        let found = session.toolchain.sdk(vendor).map(|root| root.display().to_string());
        let none = "not found with its device libraries, so the built-in prelude stands in";
        rows.push(row([name, "-", found.as_deref().unwrap_or(none)]));
    }
    say(table(&rows, &[0, 1, 2]).trim_end());
    Ok(())
}

fn describe(device: &DeviceInfo) -> String {
    let targets = match device.targets.len() {
        0 => "no target that wavecheck knows".to_owned(),
        count if count == Target::all().count() => "every target".to_owned(),
        _ => device.targets.iter().join(", "),
    };
    match &device.gpu {
        Some(gpu) => format!(
            "GPU {}: {} ({}), driver {}, for {targets}",
            gpu.ordinal, gpu.model, gpu.architecture, gpu.driver
        ),
        None => format!("on the CPU, for {targets}"),
    }
}
