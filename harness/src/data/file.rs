//! Buffers in files: NumPy's `.npy`, and raw little-endian bytes.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use npyz::{DType, NpyHeader, Order, WriterBuilder};

use super::Element;

/// The extensions of formats that hold numbers in some other way than as raw elements.
#[rustfmt::skip]
const NOT_RAW: [&str; 20] = [
    "npz", "csv", "tsv", "xls", "xlsx", "mat", "mtx", "h5", "hdf5", "pt", "pth", "pkl", "pickle",
    "safetensors", "parquet", "gz", "bz2", "xz", "zst", "zip",
];
const TEXT: [&str; 4] = ["txt", "json", "yaml", "yml"];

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
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    // Text is a fair input for a kernel that reads bytes.
    if NOT_RAW.contains(&&*extension) || (TEXT.contains(&&*extension) && size > 1) {
        return Err(format!(
            "{name} is a .{extension} file, which wavecheck does not read: save the array with \
             `numpy.save`, or call the file .bin if its raw bytes are meant"
        ));
    } else if extension != "npy" {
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

/// `name` as one file name. If it had to be changed, a hash keeps it apart from others.
pub(crate) fn file_name(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=".contains(c);
    let plain: String = name.chars().take(160).map(|c| if is_plain(c) { c } else { '_' }).collect();
    if plain == name {
        plain
    } else {
        format!("{plain}{:08x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32)
    }
}
