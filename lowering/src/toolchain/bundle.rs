//! Clang's offload bundles, which hold a code object for each of several targets.

use crate::Error;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// The AMD code objects in a bundle. Anything else is taken for a single code object.
pub fn code_objects(file: &[u8]) -> Result<Vec<&[u8]>, Error> {
    if file.starts_with(COMPRESSED_MAGIC) {
        let why = "the bundle is compressed: build it with --no-offload-compress";
        return Err(Error::Invalid(why.to_owned()));
    }
    let Some(table) = file.strip_prefix(MAGIC) else { return Ok(vec![file]) };
    entries(table, file).ok_or_else(|| Error::Invalid("the bundle is cut short".to_owned()))
}

/// The table has a count, and then each entry's offset, size, and name with its length before it.
fn entries<'a>(mut table: &[u8], file: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    let number = |table: &mut &[u8]| {
        let bytes = table.split_off(..8)?.try_into().ok()?;
        usize::try_from(u64::from_le_bytes(bytes)).ok()
    };
    let mut found = Vec::new();
    for _ in 0..number(&mut table)? {
        let (offset, size, length) =
            (number(&mut table)?, number(&mut table)?, number(&mut table)?);
        if !table.split_off(..length)?.starts_with(b"host") {
            found.push(file.get(offset..)?.get(..size)?);
        }
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_bundle_gives_its_parts_and_a_cut_one_an_error(parts: Vec<[u8; 3]>, cut: prop::sample::Index) {
            let start = MAGIC.len() + 8 + parts.len() * 27;
            let mut file = [MAGIC, &(parts.len() as u64).to_le_bytes()].concat();
            for position in 0..parts.len() {
                file.extend([start + 3 * position, 3, 3].map(|it| (it as u64).to_le_bytes()).as_flattened());
                file.extend(b"hip");
            }
            file.extend(parts.as_flattened());
            prop_assert_eq!(code_objects(&file).unwrap(), Vec::from_iter(parts.iter().map(|it| &it[..])));
            prop_assert!(code_objects(&file[..MAGIC.len() + cut.index(file.len() - MAGIC.len())]).is_err());
        }
    }
}
