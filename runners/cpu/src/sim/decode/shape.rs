//! How a value of some type is split over rows.

use lowering::ir::{Type, TypeKind};

/// The most rows that one value may take.
const MAX_PARTS: u64 = 4096;

/// What the decoder has no translation for, as a noun phrase.
pub(crate) struct Unsupported(pub String);

pub(crate) type Decoded<T> = Result<T, Unsupported>;

/// At most 64 bits of a value, and where they are when the value is in memory.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub bit_offset: u64,
    pub width: u32,
}

pub(super) fn parts(ty: Type<'_>) -> Decoded<Vec<Part>> {
    let mut found = Vec::new();
    collect(ty, 0, &mut found).ok_or_else(|| Unsupported(format!("a value of type `{ty}`")))?;
    Ok(found)
}

pub(super) fn widths(ty: Type<'_>) -> Decoded<Vec<u32>> {
    Ok(parts(ty)?.iter().map(|part| part.width).collect())
}

/// The widths of the parts of an integer, from the least significant.
pub(super) fn limbs(bits: u32) -> Vec<u32> {
    (0..bits).step_by(64).map(|low| (bits - low).min(64)).collect()
}

/// A vector's element type and length; any other type counts as one element.
pub(super) fn elements(ty: Type<'_>) -> (Type<'_>, usize) {
    match ty.kind() {
        TypeKind::Vector(element, len) => (element, len as usize),
        _ => (ty, 1),
    }
}

fn collect(ty: Type<'_>, bit_offset: u64, found: &mut Vec<Part>) -> Option<()> {
    if ty.size() > 64 * MAX_PARTS {
        return None;
    }
    match ty.kind() {
        TypeKind::Void => {}
        TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Pointer(_) => {
            let offsets = (bit_offset..).step_by(64);
            found.extend(
                offsets
                    .zip(limbs(ty.bits() as u32))
                    .map(|(bit_offset, width)| Part { bit_offset, width }),
            );
        }
        TypeKind::Vector(element, len) => {
            (0..len).try_for_each(|at| collect(element, bit_offset + at * element.bits(), found))?
        }
        _ if ty.size() == 0 && ty.kind() != TypeKind::Other => {}
        TypeKind::Array(..) | TypeKind::Struct(_) => {
            ty.members()
                .into_iter()
                .try_for_each(|(member, offset)| collect(member, bit_offset + 8 * offset, found))?;
        }
        TypeKind::Other => return None,
    }
    (found.len() as u64 <= MAX_PARTS).then_some(())
}
