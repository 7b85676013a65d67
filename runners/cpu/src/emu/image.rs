//! Loads a code object into memory, as the runtime's loader does.

use std::ops::Range;

use lowering::names::demangle;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object as _, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget, SectionKind, SymbolKind, elf};
use results::{Cause, Finding, Location};

use super::isa::Isa;
use super::lines::Lines;
use crate::machine::{Loader, Owner};
use crate::memory::Object;
use crate::memory::address::MAX_ALLOCATION;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// A function or a variable.
struct Symbol {
    name: String,
    extent: Range<u64>,
    is_function: bool,
}

/// A loaded code object. Offsets count from its start.
pub(super) struct Image {
    /// Its address.
    pub start: u64,
    /// The instructions, and the offset of the first.
    pub code: (Vec<u8>, u64),
    pub lines: Lines,
    symbols: Vec<Symbol>,
}

pub(super) fn malformed<Why: std::fmt::Display>(why: Why) -> Finding {
    Cause::Fault.because(format!("the code object cannot be loaded: {why}"))
}

/// Copies the segments to new memory, and gives its address.
fn load_segments(file: &Elf<'_>, loader: &mut Loader<'_>) -> Result<u64, Finding> {
    let segments = || {
        file.elf_program_headers()
            .iter()
            .filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD)
    };
    let ends = segments()
        .map(|segment| segment.p_vaddr(LittleEndian).saturating_add(segment.p_memsz(LittleEndian)));
    let len = ends
        .max()
        .filter(|&len| len <= MAX_ALLOCATION)
        .ok_or_else(|| malformed("it has no segments, or too large ones"))?;
    let address = loader.allocate("the code object".to_owned(), len, Owner::Code)?;
    let store = &mut loader.allocation(address)?.object.store;
    for segment in segments() {
        let data = segment
            .data(LittleEndian, file.data())
            .map_err(|()| malformed("a segment is cut short"))?;
        let start = segment.p_vaddr(LittleEndian);
        if start + data.len() as u64 > len {
            return Err(malformed("a segment is too long"));
        }
        store.copy_in(start, data);
    }
    Ok(address)
}

fn relocate(file: &Elf<'_>, memory: &Object, start: u64) -> Result<(), Finding> {
    for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
        let base = match (r_type.0, relocation.target(), file.dynamic_symbol_table()) {
            (R_AMDGPU_RELATIVE64, ..) => 0,
            (R_AMDGPU_ABS64, RelocationTarget::Symbol(index), Some(symbols)) => {
                let symbol = symbols.symbol_by_index(index).map_err(malformed)?;
                if symbol.is_undefined() {
                    return Err(malformed(format!(
                        "`{}` is undefined",
                        symbol.name().unwrap_or_default()
                    )));
                }
                symbol.address()
            }
            (other, ..) => {
                return Err(
                    Cause::Unsupported.because(format!("relocation type {other} is not emulated"))
                );
            }
        };
        if offset.saturating_add(8) > memory.len {
            return Err(malformed("a relocation is outside its segments"));
        }
        memory.store.write(
            offset,
            8,
            start.wrapping_add(base).wrapping_add_signed(relocation.addend()),
        );
    }
    Ok(())
}

impl Image {
    pub(super) fn load(
        code_object: &[u8],
        isa: Isa,
        loader: &mut Loader<'_>,
    ) -> Result<Self, Finding> {
        let file = Elf::parse(code_object).map_err(malformed)?;
        let header = file.elf_header();
        if header.e_machine(LittleEndian) != elf::EM_AMDGPU
            || header.e_flags(LittleEndian).0 as u8 != isa.machine
        {
            return Err(malformed(format!("it is not for {}", isa.target)));
        }
        let start = load_segments(&file, loader)?;
        let allocation = loader.allocation(start)?;
        let memory = &allocation.object;
        relocate(&file, memory, start)?;

        let text =
            file.section_by_name(".text").map(|text| Ok((text.data()?.to_vec(), text.address())));
        let code = text.transpose().map_err(malformed::<object::Error>)?.unwrap_or_default();
        let is_variables =
            |kind| matches!(kind, SectionKind::Data | SectionKind::UninitializedData);
        let variables = file
            .sections()
            .filter(|section| is_variables(section.kind()) && section.name() != Ok(".data.rel.ro"));
        allocation.writable_from =
            variables.map(|section| section.address()).min().unwrap_or(memory.len);
        let listed =
            if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
        let symbols =
            listed.filter(|symbol| symbol.section_index().is_some()).filter_map(|symbol| {
                let extent = symbol.address()..symbol.address().checked_add(symbol.size())?;
                let (name, is_function) =
                    (symbol.name().ok()?.to_owned(), symbol.kind() == SymbolKind::Text);
                (extent.end <= memory.len).then_some(Symbol { name, extent, is_function })
            });
        Ok(Self { symbols: symbols.collect(), start, code, lines: Lines::new(&file) })
    }

    pub(super) fn extent_of(&self, name: &str) -> Option<Range<u64>> {
        self.symbols.iter().find(|symbol| symbol.name == name).map(|symbol| symbol.extent.clone())
    }

    /// The function or the variable that holds an offset, and the offset in it.
    fn symbol_at(&self, offset: u64, is_function: bool) -> Option<(String, u64)> {
        let holds = |it: &&Symbol| it.is_function == is_function && it.extent.contains(&offset);
        let symbol = self.symbols.iter().find(holds)?;
        Some((demangle(&symbol.name).to_string(), offset - symbol.extent.start))
    }

    pub(super) fn function_at(&self, offset: u64) -> Option<(String, u64)> {
        self.symbol_at(offset, true)
    }

    pub(super) fn variable_at(&self, offset: u64) -> Option<Location> {
        let (name, offset) = self.symbol_at(offset, false)?;
        Some(Location { name: format!("`{name}`"), offset: offset as i64, element: None })
    }
}
