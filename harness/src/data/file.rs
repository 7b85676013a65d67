//! Buffers in files: NumPy's `.npy`, and raw little-endian bytes under any other extension.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use npyz::{DType, NpyHeader, Order, WriterBuilder};

use super::Element;

/// NumPy's name for the type, without the byte order. It has no bfloat, so that goes as its bits.
fn numpy_type(element: Element) -> String {
    let kind = match element.integers() {
        _ if element == Element::Bool => 'b',
        Some(range) if *range.start() < 0 => 'i',
        None if element != Element::Bf16 => 'f',
        _ => 'u',
    };
    format!("{kind}{}", element.size())
}

/// The elements in the file.
pub(crate) fn file_len(path: &Path, element: Element) -> Result<usize, String> {
    open(path, element).map(|(_, len)| len)
}

pub(super) fn read(path: &Path, element: Element, len: usize) -> Result<Vec<u8>, String> {
    let mut bytes = vec![0; len * element.size()];
    open(path, element)?.0.read_exact(&mut bytes).map_err(|why| unreadable(path, why))?;
    Ok(bytes)
}

/// The file at its first element, and how many it has.
fn open(path: &Path, element: Element) -> Result<(impl Read, usize), String> {
    let file = File::open(path).map_err(|why| unreadable(path, why))?;
    let file_size = file.metadata().map_err(|why| unreadable(path, why))?.len();
    let (mut reader, size, name) = (BufReader::new(file), element.size() as u64, path.display());
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        let whole = (file_size % size == 0).then_some((reader, (file_size / size) as usize));
        return whole.ok_or_else(|| {
            format!("{name} has {file_size} bytes, which is no whole number of {element} elements")
        });
    }

    let header = NpyHeader::from_reader(&mut reader)
        .map_err(|why| format!("{name} is truncated or not a .npy file: {why}"))?;
    let (found, wanted) = (header.dtype().descr().replace('\'', ""), numpy_type(element));
    if found.trim_start_matches(['<', '|']) != wanted {
        return Err(format!(
            "{name} holds `{found}`, but {element} needs `<{wanted}`: save it with `.astype('<{wanted}')`"
        ));
    }
    if header.order() == Order::Fortran
        && header.shape().iter().filter(|&&extent| extent > 1).count() > 1
    {
        return Err(format!(
            "{name} is in Fortran order: save it through `numpy.ascontiguousarray`"
        ));
    }
    let present = file_size
        .saturating_sub(reader.stream_position().map_err(|why| unreadable(path, why))?)
        / size;
    if present < header.len() {
        return Err(format!(
            "{name} is truncated: it has {present} of its {} elements",
            header.len()
        ));
    }
    Ok((reader, header.len() as usize))
}

fn unreadable(path: &Path, why: io::Error) -> String {
    format!("cannot read {}: {why}", path.display())
}

/// Saves `bytes` as a one-dimensional array.
pub(crate) fn write_npy(path: &Path, element: Element, bytes: &[u8]) -> io::Result<()> {
    let order = if element.size() == 1 { '|' } else { '<' };
    let dtype =
        DType::Plain(format!("{order}{}", numpy_type(element)).parse().map_err(io::Error::other)?);
    let mut file = BufWriter::new(File::create(path)?);
    let shape = [(bytes.len() / element.size()) as u64];
    npyz::WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&shape)
        .writer(&mut file)
        .write_header_only()?;
    file.write_all(bytes)?;
    file.flush()
}
