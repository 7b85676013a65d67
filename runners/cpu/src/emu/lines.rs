//! The source lines of a code object that was compiled with line tables.

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

/// A copy of a code object's DWARF sections, which are read only for a finding.
pub(super) struct Lines(Vec<(String, Vec<u8>)>);

impl Lines {
    pub(super) fn new<'data>(file: &impl Object<'data>) -> Self {
        let sections = file.sections().filter_map(|section| {
            let name = section.name().ok().filter(|name| name.starts_with(".debug_"))?;
            Some((name.to_owned(), section.data().ok()?.to_vec()))
        });
        Self(sections.collect())
    }

    /// The file and the line of the instruction at an offset. If a header's function was inlined
    /// there, they are those of the call.
    pub(super) fn at(&self, offset: u64) -> Option<(String, u32)> {
        let section = |id: SectionId| {
            let found = self.0.iter().find(|(name, _)| name == id.name());
            Ok::<_, ()>(EndianSlice::new(found.map_or(&[][..], |(_, data)| data), LittleEndian))
        };
        let context = Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;
        let mut frames = context.find_frames(offset).skip_all_loads().ok()?;
        let locations = std::iter::from_fn(|| frames.next().ok()?).filter_map(|it| it.location);
        let lines: Vec<_> = locations.filter_map(|it| Some((it.file?, it.line?))).collect();
        let outermost = lines.last()?.0;
        let &(file, line) = lines.iter().find(|(file, _)| *file == outermost)?;
        Some((file.to_owned(), line))
    }
}
