//! Compiles `forward.c` with a stub for each function.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use itertools::{Itertools, iproduct};
use lowering::{Error, Toolchain};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};

use crate::api::{Export, exports};

const DRIVER: &str = "libcuda.so.1";

/// The files that programs ask the loader for. All are the same library.
const ALIASES: [&str; 7] = [
    "libamdhip64.so",
    "libamdhip64.so.5",
    "libamdhip64.so.6",
    "libamdhip64.so.7",
    "libcudart.so.12",
    "libcudart.so.13",
    "libcuda.so",
];

/// The symbols that an ELF file leaves to libraries. Any other file has none.
pub(crate) fn imports(program: &Path) -> Vec<String> {
    let Ok(file) = fs::File::open(program).map(ReadCache::new) else { return Vec::new() };
    let Ok(elf) = ElfFile64::<Endianness, _>::parse(&file) else { return Vec::new() };
    // A function that a library such as hipBLAS provides is not ours to stand in for.
    let versions = elf.elf_section_table().versions(elf.endian(), &file).ok().flatten();
    let is_ours = |index| {
        let Some(table) = &versions else { return true };
        let version = table.version(table.version_index(elf.endian(), index).index());
        let library = version.ok().flatten().and_then(|version| version.file());
        library.is_none_or(|name| ALIASES.iter().any(|alias| alias.as_bytes() == name))
    };
    let wanted = elf.dynamic_symbols().filter(|each| each.is_undefined() && is_ours(each.index()));
    wanted.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect()
}

fn stub(number: usize, export: &Export) -> String {
    let (mut parameters, mut words) = (Vec::new(), Vec::new());
    for (at, &size) in export.parameter_words().iter().enumerate() {
        if size == 1 {
            parameters.push(format!("word p{at}"));
            words.push(format!("p{at}"));
        } else {
            parameters.push(format!("words{size} p{at}"));
            words.extend((0..size).map(|part| format!("p{at}.at[{part}]")));
        }
    }
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    format!("word {}({parameters}) {{ FORWARD({number}, {}) }}\n", export.name, words.join(", "))
}

/// The loader wants each version that a program names to exist, and then takes any symbol for it.
fn versions() -> String {
    let hip = iproduct!(4..=7, 0..=9).map(|(major, minor)| format!("hip_{major}.{minor}"));
    let cuda = ALIASES.iter().filter(|name| name.contains("cudart")).map(|&name| name.to_owned());
    hip.chain(cuda).map(|version| format!("{version} {{}};\n")).collect()
}

fn compile(
    folder: &Path,
    exports: &[Export],
    flags: &[&str],
    toolchain: &Toolchain,
) -> Result<(), Error> {
    let stubs = exports.iter().enumerate().map(|(number, export)| stub(number, export)).join("");
    let unwritable = |why| Error::Toolchain(format!("cannot write to {}: {why}", folder.display()));
    fs::write(folder.join("forward.c"), [include_str!("forward.c"), &stubs].concat())
        .and_then(|()| fs::write(folder.join("versions"), versions()))
        .and_then(|()| ALIASES.iter().try_for_each(|alias| symlink(DRIVER, folder.join(alias))))
        .map_err(unwritable)?;
    let common =
        ["-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete", "forward.c", "-ldl", "-o", DRIVER];
    toolchain.run_host_compiler(folder, &[flags, &common].concat()).map(drop)
}

/// Writes the libraries into an empty folder.
pub(crate) fn write_libraries(
    folder: &Path,
    exports: &[Export],
    toolchain: &Toolchain,
) -> Result<(), Error> {
    compile(folder, exports, &["-Wl,--version-script=versions"], toolchain)
}

/// Writes a `libcuda.so` into an empty folder, to link with where no driver is installed.
pub fn write_driver_library(folder: &Path, toolchain: &Toolchain) -> Result<(), Error> {
    let mut exports = exports(Vec::new());
    exports.retain(Export::is_of_the_driver);
    compile(folder, &exports, &[&format!("-Wl,-soname,{DRIVER}")], toolchain)
}
