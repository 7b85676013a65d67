//! Sources that are machine code already: PTX, AMD assembly and code objects.

use itertools::Itertools;
use object::LittleEndian;
use object::elf::{ET_REL, FileHeader64};
use object::read::elf::FileHeader;

use super::bundle::code_objects;
use super::code_object::target_id;
use super::{Language, Source, Tool, Toolchain};
use crate::{Error, Target, Vendor};

/// Each of AMD's generic targets, with the starts of the names of its processors.
const GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx101"]),
    ("gfx10-3-generic", &["gfx103"]),
    ("gfx11-generic", &["gfx11"]),
    ("gfx12-generic", &["gfx120"]),
];

impl Toolchain {
    /// The PTX or the linked code object that `source`, whose contents are `bytes`, has for `target`.
    pub(super) fn machine_source(
        &self,
        source: &Source,
        language: Language,
        bytes: &[u8],
        target: Target,
    ) -> Result<Vec<u8>, Error> {
        let vendor = if language == Language::Ptx { Vendor::Nvidia } else { Vendor::Amd };
        let other =
            |what: &dyn std::fmt::Display| Error::Inapplicable(format!("the code is for {what}"));
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match language {
            _ if vendor != target.vendor() => Err(other(&format_args!("{vendor} GPUs"))),
            Language::Ptx => match directive(text, ".target") {
                Some(own) if !ptx_fits(&own, target) => Err(other(&own)),
                _ => Ok(text.to_vec()),
            },
            Language::Assembly => {
                let own = directive(text, ".amdgcn_target").map(|it| processor_id(&it).to_owned());
                match own.unwrap_or_else(|| target.to_string()) {
                    own if amd_fits(&own, target) => {
                        self.link(&self.assemble_file(source, text, &own)?)
                    }
                    own => Err(other(&own)),
                }
            }
            _ => {
                let objects = code_objects(bytes)?;
                let ids: Vec<_> = objects.iter().map(|object| target_id(object)).try_collect()?;
                let ids = ids.iter().map(|id| processor_id(id)).collect_vec();
                match ids.iter().position(|id| amd_fits(id, target)).map(|at| objects[at]) {
                    Some(object) if is_unlinked(object) => self.link(object),
                    Some(object) => Ok(object.to_vec()),
                    None => Err(other(&ids.join(", "))),
                }
            }
        }
    }

    fn assemble_file(
        &self,
        source: &Source,
        text: &[u8],
        processor: &str,
    ) -> Result<Vec<u8>, Error> {
        // Under its own name, for the assembler's messages.
        let (scratch, name) = (self.scratch()?, format!("./{}", source.file_name()));
        scratch.write(&name, text)?;
        let folder = std::path::absolute(source.folder()).unwrap_or_default();
        self.run_in(Tool::Clang, &scratch, |clang| {
            clang
                .args(["-x", "assembler", "-target", Vendor::Amd.triple(), "-c", "-o", "output"])
                .args([&format!("-mcpu={processor}"), &name, "-I"])
                .arg(folder)
        })?;
        scratch.read("output")
    }
}

/// The first operand of the first `name` that starts a line.
fn directive(text: &[u8], name: &str) -> Option<String> {
    let operand = |line: &str| {
        let mut words = line.split([' ', '\t', ',', '"']).filter(|word| !word.is_empty());
        words.next().filter(|&first| first == name).and(words.next()).map(str::to_owned)
    };
    String::from_utf8_lossy(text).lines().find_map(operand)
}

/// `gfx90a:xnack+`, of `amdgcn-amd-amdhsa--gfx90a:xnack+`.
fn processor_id(id: &str) -> &str {
    id.find("gfx").map_or(id, |start| &id[start..])
}

/// PTX also runs on later GPUs, unless it is for one architecture (`a`) or one family (`f`).
fn ptx_fits(own: &str, target: Target) -> bool {
    let number = own.trim_start_matches("sm_").trim_end_matches(['a', 'f']).parse::<u32>();
    // `ptxas` has the better message for a name that is none.
    let (Ok(number), Some(capability)) = (number, target.capability()) else { return true };
    match own.chars().last() {
        Some('a') => number == capability,
        Some('f') => number <= capability && number / 10 == capability / 10,
        _ => number <= capability,
    }
}

fn amd_fits(own: &str, target: Target) -> bool {
    match GENERIC.iter().find(|(name, _)| own.split(':').next() == Some(name)) {
        Some((_, starts)) => starts.iter().any(|start| target.name().starts_with(start)),
        None => own.parse::<Target>().is_ok_and(|own| own.runs_on(target)),
    }
}

/// Whether it is what `llc` writes, by the type in its ELF header.
fn is_unlinked(object: &[u8]) -> bool {
    let header = FileHeader64::<LittleEndian>::parse(object);
    header.is_ok_and(|header| header.e_type(LittleEndian) == ET_REL)
}

/// The architecture to assemble `ptx` for: the target, in its `a` form if the PTX asks for that.
pub(super) fn ptx_architecture(ptx: &str, target: Target) -> Target {
    let own = directive(ptx.as_bytes(), ".target").and_then(|own| own.parse::<Target>().ok());
    own.filter(|own| own.name().strip_suffix('a') == Some(target.name())).unwrap_or(target)
}
