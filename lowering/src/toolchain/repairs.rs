//! `__shared__` variables of a class with a constructor or a destructor, such as `cuda::barrier`.
//!
//! nvcc leaves both out, with a warning. Clang refuses, and no option changes that. So the
//! declarations that it names are edited, in copies that it reads in place of their files:
//!
//! ```text
//! __shared__ T gate;   to   static __shared__ T gate [[clang::loader_uninitialized]];
//! ```
//!
//! That attribute takes any array, but a single object only if its constructor is trivial. If clang
//! refuses again, the object becomes an array of one, and its name a reference.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::directives::is_in_name;
use super::tool::Scratch;
use crate::Error;

const INITIALISED: &str = ": error: initialization is not supported for __shared__ variables";
const NOT_TRIVIAL: &str =
    ": error: variable with 'loader_uninitialized' attribute must have a trivial default";
const ATTRIBUTE: &str = " [[clang::loader_uninitialized]]";
/// A macro for `static __shared__`. It is as long as `__shared__`, so that it moves no column.
const STATIC: &str = "__static__";

/// The edited lines of each file.
#[derive(Default)]
pub(super) struct Repairs(BTreeMap<String, Vec<Vec<u8>>>);

impl Repairs {
    /// Answers what clang `said` in `folder`, and tells whether that has changed anything.
    pub(super) fn answer(&mut self, said: &str, folder: &Path) -> bool {
        let complaints = said.lines().filter_map(|line| {
            let (place, _) = line.split_once(INITIALISED).or(line.split_once(NOT_TRIVIAL))?;
            let (column, number, file) = place.rsplitn(3, ':').collect_tuple()?;
            let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
            Some((file, index(number)?, index(column)?, line.contains(NOT_TRIVIAL)))
        });
        // From the right, so that an edit moves no column that is still to come.
        let complaints = complaints.sorted().rev().dedup();
        let repaired = complaints.filter_map(|(file, number, column, is_second_time)| {
            if !self.0.contains_key(file) {
                let text = fs::read(folder.join(file)).ok()?;
                let lines = text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec);
                self.0.insert(file.to_owned(), lines.collect());
            }
            let lines = self.0.get_mut(file)?.get_mut(..=number)?;
            add_attribute(&mut lines[number], column, is_second_time)?;
            make_static(lines, column)
        });
        repaired.count() > 0
    }

    /// Writes the copies into `scratch`, and returns clang's arguments for them.
    pub(super) fn arguments(&self, scratch: &Scratch) -> Result<Vec<OsString>, Error> {
        let remap = |(number, (file, lines)): (usize, (&String, &Vec<Vec<u8>>))| {
            let mut pair = OsString::from(format!("{file};"));
            pair.push(scratch.write(&format!("repaired-{number}"), &lines.concat())?);
            Ok(["-Xclang".into(), "-remap-file".into(), "-Xclang".into(), pair])
        };
        let define = (!self.0.is_empty()).then(|| format!("-D{STATIC}=static __shared__").into());
        self.0.iter().enumerate().map(remap).flatten_ok().chain(define.map(Ok)).collect()
    }
}

/// Edits the declaration whose name starts at `column`.
fn add_attribute(line: &mut Vec<u8>, column: usize, is_second_time: bool) -> Option<()> {
    let rest = line.get(column..)?;
    let length = rest.iter().position(|&byte| !is_in_name(byte.into()))?;
    let (name, after) = (str::from_utf8(&rest[..length]).ok()?, &rest[length..]);
    let (replaced, text) = match after.strip_prefix(ATTRIBUTE.as_bytes()) {
        Some(after) if is_second_time && after.starts_with(b";") => {
            (length + ATTRIBUTE.len(), format!("{name}_{ATTRIBUTE} [1]; auto& {name} = *{name}_"))
        }
        None if after.trim_ascii_start().first().is_some_and(|next| b";,[".contains(next)) => {
            (length, format!("{name}{ATTRIBUTE}"))
        }
        _ => return None,
    };
    line.splice(column..column + replaced, text.into_bytes());
    Some(())
}

/// Edits the nearest `__shared__` before `column` of the last line. The attribute is ignored on a
/// variable that is only implied to be static.
fn make_static(lines: &mut [Vec<u8>], column: usize) -> Option<()> {
    let (last, earlier) = lines.split_last_mut()?;
    let earlier = earlier.iter_mut().rev().map(Vec::as_mut_slice);
    [&mut last[..column]].into_iter().chain(earlier).find_map(|line| {
        let is_keyword = |word: &[u8]| word == b"__shared__" || word == STATIC.as_bytes();
        let at = line.windows(STATIC.len()).rposition(is_keyword)?;
        line[at..][..STATIC.len()].copy_from_slice(STATIC.as_bytes());
        Some(())
    })
}
