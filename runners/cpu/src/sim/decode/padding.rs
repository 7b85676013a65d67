//! Marks a struct's padding when one of its fields is stored to.
//!
//! The padding stays undefined, but holds a byte that tells it from a field that was never set.
//! Copies carry both along, so a result's padding is known however it got there.

use std::ops::Range;

use lowering::ir::{Module, Type, TypeKind, Value};

use super::access::pieces;
use super::decoder::Decoder;
use super::shape::Decoded;
use crate::sim::program::Action;

/// The most bytes in one gap. Alignment leaves no more.
const MAX_GAP: u64 = 256;

/// The struct that a pointer selects a field of, and the field's index.
fn selected_field(pointer: Value<'_>) -> Option<(Type<'_>, u64)> {
    let ty = pointer.indexed_type().filter(|ty| matches!(ty.kind(), TypeKind::Struct(_)))?;
    let [_, element, field] = pointer.operands().collect::<Vec<_>>()[..] else { return None };
    element.as_unsigned().filter(|&element| element == 0).and(Some((ty, field.as_unsigned()?)))
}

/// The bytes between and after a struct's fields. For `alignas`, clang spells them as an array of
/// bytes that no instruction selects.
fn gaps<'m>(ty: Type<'m>, module: &'m Module) -> Vec<Range<u64>> {
    let is_filler = |index: u64, field: Type<'m>| {
        let mut all = module.functions().flat_map(|function| function.instructions());
        matches!(field.kind(), TypeKind::Array(element, _) if element.size() == 1)
            && index > 0
            && !all.any(|it| selected_field(it.value()) == Some((ty, index)))
    };
    let fields = (0..).zip(ty.members()).filter(|&(index, (field, _))| !is_filler(index, field));
    let used = fields.map(|(_, (field, offset))| offset..offset + field.size());
    let mut end = 0;
    let gap_before = |next: Range<u64>| std::mem::replace(&mut end, next.end)..next.start;
    let all = used.chain(std::iter::once(ty.size()..ty.size())).map(gap_before);
    all.filter(|gap| !gap.is_empty() && gap.end - gap.start <= MAX_GAP).collect()
}

impl<'m> Decoder<'_, 'm> {
    /// Marks the padding of every struct that a store through `pointer` is inside of.
    pub(super) fn mark_padding(&mut self, mut pointer: Value<'m>) -> Decoded<()> {
        while pointer.indexed_type().is_some() {
            let (selected, module) = (selected_field(pointer), self.globals.module);
            pointer = pointer.operand(0);
            let Some((ty, _)) = selected else { continue };
            for gap in self.gaps.entry(ty).or_insert_with(|| gaps(ty, module)).clone() {
                let location = self.location(pointer, 1)?;
                for (offset, size) in pieces(gap.start, gap.end - gap.start, 8) {
                    self.emit
                        .effect(Action::Pad(location.access(offset, size)), &[location.pointer]);
                }
            }
        }
        Ok(())
    }
}
