//! The metadata note of an AMD code object, as LLVM's AMDGPU usage guide lays it out.

use object::Endianness;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use serde::Deserialize;

use crate::{Error, Resources};

/// What a code object says of one kernel.
#[derive(Clone, Debug, Deserialize)]
pub struct KernelMetadata {
    /// The kernel's symbol.
    #[serde(rename = ".name")]
    pub name: String,
    /// The bytes of static LDS.
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u64,
    /// The bytes of stack that the compiler could count.
    #[serde(rename = ".private_segment_fixed_size")]
    pub stack_bytes: u64,
    /// Whether it may need more stack, through recursion, an indirect call or `alloca`.
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub has_dynamic_stack: bool,
    /// The bytes of all arguments, hidden ones included.
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: usize,
    /// The explicit arguments, then the hidden ones.
    #[serde(rename = ".args", default)]
    pub arguments: Vec<ArgumentMetadata>,
    /// The most threads that a workgroup may have.
    #[serde(rename = ".max_flat_workgroup_size")]
    pub most_threads: u32,
    #[serde(rename = ".vgpr_count", default)]
    registers: u64,
    #[serde(rename = ".sgpr_count", default)]
    scalar_registers: u64,
    #[serde(rename = ".vgpr_spill_count", default)]
    spills: u64,
    #[serde(rename = ".sgpr_spill_count", default)]
    scalar_spills: u64,
    #[serde(rename = ".wavefront_size", default)]
    wave_size: Option<u64>,
}

/// The place of one argument.
#[derive(Clone, Debug, Deserialize)]
pub struct ArgumentMetadata {
    /// The first byte.
    #[serde(rename = ".offset")]
    pub offset: usize,
    /// The number of bytes.
    #[serde(rename = ".size")]
    pub size: usize,
    /// `by_value`, `global_buffer`, `hidden_block_count_x` and so on.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl KernelMetadata {
    /// What the kernel takes besides LDS.
    pub fn resources(&self) -> Resources {
        Resources {
            registers: self.registers,
            scalar_registers: Some(self.scalar_registers),
            spills: self.spills.saturating_add(self.scalar_spills),
            stack: self.stack_bytes,
            wave_size: self.wave_size,
        }
    }

    /// The arguments that the host passes. The runtime fills in the others.
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &ArgumentMetadata> {
        self.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"))
    }

    /// Whether it has an argument of that kind.
    pub fn takes(&self, kind: &str) -> bool {
        self.arguments.iter().any(|argument| argument.kind == kind)
    }

    /// The bytes of all arguments: each of the `explicit` ones at its offset, and zeros elsewhere.
    pub fn pack_arguments(&self, explicit: &[Vec<u8>]) -> Result<Vec<u8>, Error> {
        let misfit = || Error::Invalid(format!("the arguments do not fit `{}`", self.name));
        if explicit.len() != self.explicit_arguments().count() || self.argument_bytes > 1 << 24 {
            return Err(misfit());
        }
        let mut packed = vec![0; self.argument_bytes];
        for (place, bytes) in self.explicit_arguments().zip(explicit) {
            let room = packed.get_mut(place.offset..).filter(|_| bytes.len() <= place.size);
            room.and_then(|room| room.get_mut(..bytes.len()))
                .ok_or_else(misfit)?
                .copy_from_slice(bytes);
        }
        Ok(packed)
    }
}

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.target", default)]
    target: Option<String>,
}

/// Reads the metadata of every kernel in a code object.
pub fn kernel_metadata(code_object: &[u8]) -> Result<Vec<KernelMetadata>, Error> {
    Ok(read_note(code_object)?.kernels)
}

/// Such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
pub(super) fn target_id(code_object: &[u8]) -> Result<String, Error> {
    let too_old = || {
        Error::Invalid("the code object names no target: it must be version 4 or later".to_owned())
    };
    read_note(code_object)?.target.ok_or_else(too_old)
}

fn read_note(code_object: &[u8]) -> Result<Note, Error> {
    let unreadable = |why: &dyn std::fmt::Display| {
        Error::Invalid(format!("cannot read the code object's metadata: {why}"))
    };
    let note = metadata_note(code_object)
        .map_err(|why| unreadable(&why))?
        .ok_or_else(|| unreadable(&"there is none"))?;
    rmp_serde::from_slice(note).map_err(|why| unreadable(&why))
}

fn metadata_note(code_object: &[u8]) -> object::Result<Option<&[u8]>> {
    let header = FileHeader64::<Endianness>::parse(code_object)?;
    let endian = header.endian()?;
    for section in header.section_headers(endian, code_object)? {
        for note in section.notes(endian, code_object)?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}
