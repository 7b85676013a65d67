//! Device code in several files, linked into one module as under `-fgpu-rdc`.

use std::path::PathBuf;

use itertools::Itertools;

use super::{FrontEndOutput, Source};
use crate::ir::{Linkage, Machine};
use crate::{Error, OptLevel, Target};

/// What clang adds to the name of a static kernel or variable, in order to make it unique.
const UNIQUE_ENDINGS: [&str; 4] = [".intern.", "__intern__", ".static.", "__static__"];

/// Links what was made of each file. The first one's folder is the one that paths start from.
pub(super) fn link(
    parts: &[(Source, FrontEndOutput)],
    target: Target,
) -> Result<FrontEndOutput, Error> {
    let machine = Machine::new(target, OptLevel::O0)?;
    let mut modules = parts.iter().map(|(source, made)| machine.load(made, &source.file_name()));
    let Some(mut whole) = modules.next().transpose()? else { return Ok(FrontEndOutput::default()) };
    for part in modules {
        let part = part?;
        // Every file of HIP defines this one.
        part.variable("__hip_cuid_").inspect(|mark| mark.set_linkage(Linkage::Internal));
        whole.link(&part)?;
    }
    let symbols = whole.functions().map(|it| *it).chain(whole.variables().map(|it| *it));
    for symbol in symbols {
        let name = symbol.name();
        if let Some((plain, _)) = UNIQUE_ENDINGS.iter().find_map(|end| name.split_once(end)) {
            symbol.set_name(plain);
        }
    }
    // The program is whole now, so every caller is known. HIP's headers define much that has none.
    for function in whole.functions().filter(|it| it.is_defined() && !it.is_kernel()) {
        function.set_linkage(Linkage::Internal);
    }
    machine.run_passes(&mut whole, "globaldce")?;

    let paths = |of: fn(&FrontEndOutput) -> &Vec<PathBuf>| {
        let each = parts.iter().flat_map(|(source, made)| {
            let folder = parts[0].0.seen_from_folder(source.folder());
            let folder = folder.strip_prefix(".").unwrap_or(&folder).to_owned();
            of(made).iter().map(move |path| folder.join(path))
        });
        each.unique().collect()
    };
    let headers = parts.iter().flat_map(|(_, made)| &made.headers).unique().join(" and ");
    // A template need only be in one of the files.
    let instance_errors = parts.iter().map(|(_, made)| made.instance_error.as_ref());
    let instance_errors: Option<Vec<_>> = instance_errors.collect();
    Ok(FrontEndOutput {
        bytes: whole.bitcode(),
        files: paths(|made| &made.files),
        searched: paths(|made| &made.searched),
        instance_error: instance_errors.map(|errors| errors.iter().unique().join("\n")),
        headers: Some(headers).filter(|names| !names.is_empty()),
    })
}
