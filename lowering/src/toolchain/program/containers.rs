//! How a host object carries its device code.
//!
//! The vendor's fat binary is exactly what its runtime expects. The lowered IR, which `sim` runs,
//! goes into a section of its own, as one record for each fat binary: that binary's length and hash,
//! the IR's length, and the IR.

use std::fs::File;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ReadCache};
use xxhash_rust::xxh3::xxh3_64;

use crate::toolchain::Toolchain;
use crate::toolchain::tool::Scratch;
use crate::{Error, Target, Vendor};

const SECTION: &str = ".wavecheck_ir";
/// HIP's runtime maps a code object where it lies.
const PAGE: usize = 4096;

/// Clang's offload bundle of one code object, with the empty entry for the host that it always has.
pub fn offload_bundle(target: Target, code_object: &[u8]) -> Vec<u8> {
    let entries = [
        (format!("host-{}-unknown-linux-gnu-", std::env::consts::ARCH), 0),
        (format!("hipv4-amdgcn-amd-amdhsa--{target}"), code_object.len()),
    ];
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &2u64.to_le_bytes()].concat();
    for (id, len) in entries {
        bundle.extend(
            [PAGE, len, id.len()].map(|number| (number as u64).to_le_bytes()).as_flattened(),
        );
        bundle.extend(id.as_bytes());
    }
    bundle.resize(PAGE, 0);
    [&bundle, code_object].concat()
}

impl Toolchain {
    /// The machine code in the container that the vendor's runtime takes.
    pub fn fat_binary(
        &self,
        target: Target,
        binary: Option<&[u8]>,
        ptx: Option<&str>,
    ) -> Result<Vec<u8>, Error> {
        if target.vendor() == Vendor::Amd {
            return Ok(offload_bundle(target, binary.unwrap_or_default()));
        }
        let (scratch, number) = (Scratch::new()?, target.name().trim_start_matches("sm_"));
        let mut arguments = vec!["--64".to_owned(), "--create=fatbin".to_owned()];
        // `ptxas` has assembled the PTX of a GPU that it no longer knows for another.
        let cubin = binary.filter(|_| target.capability() >= Some(crate::toolchain::ptxas::OLDEST));
        for (kind, bytes) in [("elf", cubin), ("ptx", ptx.map(str::as_bytes))] {
            if let Some(bytes) = bytes {
                scratch.write(kind, bytes)?;
                arguments.push(format!("--image3=kind={kind},sm={number},file={kind}"));
            }
        }
        let tool = self.sdk_for_programs(target).map(|_| self.sdk(Vendor::Nvidia))?;
        let tool = tool.unwrap_or(Path::new("")).join("bin/fatbinary");
        Self::run_program(&tool, |fatbinary| {
            fatbinary.current_dir(scratch.path()).args(arguments)
        })?;
        scratch.read("fatbin")
    }
}

/// Writes a header that puts the IR into the object whose source includes it, and gives its path.
pub(super) fn ir_header(
    scratch: &Scratch,
    fat_binary: &[u8],
    ir: &[u8],
) -> Result<std::path::PathBuf, Error> {
    let numbers = [fat_binary.len() as u64, xxh3_64(fat_binary), ir.len() as u64];
    scratch.write("ir", &[numbers.map(u64::to_le_bytes).as_flattened(), ir].concat())?;
    let header = format!(
        "#pragma clang system_header\n\
         __attribute__((section(\"{SECTION}\"), aligned(1), used, retain))\n\
         static const unsigned char __wavecheck_ir[] = {{\n#embed \"ir\"\n}};\n"
    );
    scratch.write("ir.h", header.as_bytes())
}

/// The lowered IR of the fat binary that an executable or a library has at `address`.
pub fn embedded_ir(file: &Path, address: u64) -> Option<Vec<u8>> {
    let file = ReadCache::new(File::open(file).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
    let mut records = elf.section_by_name(SECTION)?.data().ok()?;
    let holder = elf
        .sections()
        .find(|it| address.wrapping_sub(it.address()) < it.size() && it.address() > 0)?;
    let fat_binary = holder.data().ok()?.get((address - holder.address()) as usize..)?;
    loop {
        let mut number = || Some(u64::from_le_bytes(records.split_off(..8)?.try_into().ok()?));
        let (len, hash, ir_len) = (number()?, number()?, number()?);
        let ir = records.split_off(..ir_len as usize)?;
        if fat_binary.get(..len as usize).map(xxh3_64) == Some(hash) {
            return Some(ir.to_vec());
        }
    }
}
