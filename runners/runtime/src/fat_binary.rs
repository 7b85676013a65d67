//! The containers in which programs carry device code.
//!
//! HIP's is clang's offload bundle, which its guide describes. NVIDIA does not document its own, so
//! the fields here are those that `fatbinary` 12 and 13 are seen to write.

use std::io::Read;

use lowering::{Target, Vendor};

use crate::failure::{Outcome, Status};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
const ELF: &[u8] = b"\x7fELF";
const FATBIN: &[u8] = &0xba55_ed50u32.to_le_bytes();
/// The structs that point to a fat binary, in HIP and in CUDA.
const WRAPPERS: [&[u8]; 2] = [b"FPIH", &0x4662_43b1u32.to_le_bytes()];
const PTX_ENTRY: u64 = 1;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// The most bytes in a container, packed or not.
const MOST_BYTES: u64 = 4 << 30;

/// Bytes whose end is not known beforehand, as the runtimes get only a pointer.
pub(crate) trait Source {
    fn bytes(&mut self, at: u64, len: u64) -> Outcome<Vec<u8>>;
    /// The bytes up to a NUL.
    fn text(&mut self, at: u64) -> Outcome<Vec<u8>>;

    fn number(&mut self, at: u64, size: u64) -> Outcome<u64> {
        Ok(self.bytes(at, size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// A length or an offset, which may safely be added to an address.
    fn size(&mut self, at: u64, size: u64) -> Outcome<u64> {
        Ok(Some(self.number(at, size)?).filter(|&n| n <= MOST_BYTES).ok_or(Status::InvalidImage)?)
    }
}

impl Source for &[u8] {
    fn bytes(&mut self, at: u64, len: u64) -> Outcome<Vec<u8>> {
        let found = self.get(at as usize..).and_then(|rest| rest.get(..len as usize));
        Ok(found.ok_or(Status::InvalidImage)?.to_vec())
    }

    fn text(&mut self, at: u64) -> Outcome<Vec<u8>> {
        Ok(self.iter().skip(at as usize).copied().take_while(|&byte| byte != 0).collect())
    }
}

/// The code for one architecture.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Image {
    /// Such as `gfx90a:xnack-` or `sm_75`. A bare code object or cubin has none here.
    pub architecture: Option<String>,
    pub code: ImageCode,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ImageCode {
    CodeObject(Vec<u8>),
    Ptx(Vec<u8>),
    /// No CPU device runs this.
    Cubin,
}

impl Image {
    fn capability(&self) -> Option<u32> {
        let digits = self.architecture.as_ref()?.strip_prefix("sm_")?;
        digits.trim_end_matches(char::is_alphabetic).parse().ok()
    }

    /// The oldest known GPU that it is for.
    pub(crate) fn target(&self) -> Option<Target> {
        let named = self.architecture.as_ref()?.parse().ok();
        named.or_else(|| {
            let least = self.capability()?;
            Target::all().find(|target| target.capability() >= Some(least))
        })
    }

    fn runs_on(&self, gpu: Target) -> bool {
        match (&self.code, gpu.vendor()) {
            (ImageCode::CodeObject(_), Vendor::Amd) => {
                self.architecture.is_none() || self.target().is_some_and(|own| own.runs_on(gpu))
            }
            (ImageCode::Ptx(_), Vendor::Nvidia) => self.capability() <= gpu.capability(),
            _ => false,
        }
    }
}

/// The image that a CPU device should run as `gpu`: the newest that fits.
pub(crate) fn best_for(images: &[Image], gpu: Target) -> Option<&Image> {
    images.iter().filter(|image| image.runs_on(gpu)).max_by_key(|image| image.capability())
}

/// Where the container is, given its address or that of the struct which compilers wrap it in.
pub(crate) fn unwrap(source: &mut impl Source, at: u64) -> Outcome<u64> {
    let is_wrapped = WRAPPERS.contains(&&source.bytes(at, 4)?[..]);
    Ok(if is_wrapped { source.number(at + 8, 8)? & (u64::MAX >> 1) } else { at })
}

/// Reads whatever a runtime takes as a module: a container, a code object, a cubin or PTX.
pub(crate) fn read(source: &mut impl Source, at: u64) -> Outcome<Vec<Image>> {
    let at = unwrap(source, at)?;
    match &source.bytes(at, 4)?[..] {
        magic if BUNDLE.starts_with(magic) => read_bundle(source, at),
        COMPRESSED_BUNDLE => read_bundle(&mut &unpack_bundle(source, at)?[..], 0),
        FATBIN => read_fatbin(source, at),
        ELF => Ok(vec![read_elf(source, at)?]),
        _ => {
            let ptx = source.text(at)?;
            let architecture = Some(ptx_target(&ptx).ok_or(Status::InvalidImage)?);
            Ok(vec![Image { architecture, code: ImageCode::Ptx(ptx) }])
        }
    }
}

fn ptx_target(ptx: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(ptx);
    let listed = text.lines().find_map(|line| line.trim_start().strip_prefix(".target"))?;
    listed.split([',', ' ', '\t']).find(|word| word.starts_with("sm_")).map(str::to_owned)
}

fn read_elf(source: &mut impl Source, at: u64) -> Outcome<Image> {
    const AMDGPU: u64 = 224;
    if source.number(at + 18, 2)? != AMDGPU {
        return Ok(Image { architecture: None, code: ImageCode::Cubin });
    }
    // As HIP does, this trusts that the section headers come last.
    let len = source.size(at + 40, 8)? + 64 * source.size(at + 60, 2)?;
    Ok(Image { architecture: None, code: ImageCode::CodeObject(source.bytes(at, len)?) })
}

fn read_bundle(source: &mut impl Source, start: u64) -> Outcome<Vec<Image>> {
    let (mut images, mut at) = (Vec::new(), start + BUNDLE.len() as u64 + 8);
    for _ in 0..source.size(at - 8, 8)? {
        let (offset, len) = (source.size(at, 8)?, source.size(at + 8, 8)?);
        let id_len = source.size(at + 16, 8)?;
        let id = String::from_utf8_lossy(&source.bytes(at + 24, id_len)?).into_owned();
        at += 24 + id_len;
        if let Some(name) = id.find("-gfx").filter(|_| len > 0) {
            let code = ImageCode::CodeObject(source.bytes(start + offset, len)?);
            images.push(Image { architecture: Some(id[name + 1..].to_owned()), code });
        }
    }
    Ok(images)
}

fn unpack_bundle(source: &mut impl Source, at: u64) -> Outcome<Vec<u8>> {
    // The header has the whole size, the unpacked size and a hash. The sizes grew in version 3.
    let width = match source.number(at + 4, 2)? {
        2 => 4,
        3 => 8,
        _ => return Err(Status::InvalidImage.into()),
    };
    let (header, len) = (16 + 2 * width, source.size(at + 8 + width, width)?);
    let packed_len = source.size(at + 8, width)?.saturating_sub(header);
    let packed = source.bytes(at + header, packed_len)?;
    let unpacked = match source.number(at + 6, 2)? {
        0 => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, len as usize).ok(),
        _ => unpack_zstd(&packed, len),
    };
    Ok(unpacked.ok_or(Status::InvalidImage)?)
}

fn unpack_zstd(packed: &[u8], len: u64) -> Option<Vec<u8>> {
    let mut unpacked = Vec::new();
    let decoder = ruzstd::decoding::StreamingDecoder::new(packed).ok()?;
    decoder.take(len).read_to_end(&mut unpacked).ok().map(|_| unpacked)
}

fn read_fatbin(source: &mut impl Source, start: u64) -> Outcome<Vec<Image>> {
    let (mut images, mut at) = (Vec::new(), start + source.size(start + 6, 2)?);
    let end = at + source.size(start + 8, 8)?;
    while at < end {
        let (payload, len) = (at + source.size(at + 4, 4)?.max(64), source.size(at + 8, 8)?);
        images.push(match source.number(at, 2)? {
            PTX_ENTRY => {
                let ptx = unpack_ptx(source, at, payload, len)?;
                Image { architecture: ptx_target(&ptx), code: ImageCode::Ptx(ptx) }
            }
            _ => {
                let architecture = Some(format!("sm_{}", source.number(at + 28, 4)?));
                Image { architecture, code: ImageCode::Cubin }
            }
        });
        at = payload + len;
    }
    Ok(images)
}

fn unpack_ptx(source: &mut impl Source, entry: u64, payload: u64, len: u64) -> Outcome<Vec<u8>> {
    let (flags, packed_len) = (source.number(entry + 40, 8)?, source.size(entry + 16, 4)?);
    let unpacked_len = source.size(entry + 56, 8)?;
    let text = if flags & ZSTD != 0 {
        unpack_zstd(&source.bytes(payload, packed_len)?, unpacked_len)
    } else if flags & LZ4 != 0 {
        lz4_flex::decompress(&source.bytes(payload, packed_len)?, unpacked_len as usize).ok()
    } else {
        Some(source.bytes(payload, len)?)
    };
    (&text.ok_or(Status::InvalidImage)?[..]).text(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn bundle() -> Vec<u8> {
        lowering::offload_bundle("gfx90a:xnack-".parse().unwrap(), b"code")
    }

    #[test]
    fn a_bundle_gives_its_code_to_the_gpus_that_can_run_it() {
        let images = read(&mut &bundle()[..], 0).ok().unwrap();
        let best = |gpu: &str| best_for(&images, gpu.parse().unwrap()).map(|image| &image.code);
        assert_eq!(best("gfx90a"), Some(&ImageCode::CodeObject(b"code".to_vec())));
        assert_eq!([best("gfx90a:xnack+"), best("gfx942"), best("sm_90")], [None; 3]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_damaged_container_causes_no_panic(
            magic in prop::sample::select(vec![BUNDLE, COMPRESSED_BUNDLE, ELF, FATBIN, WRAPPERS[0]]),
            damage in prop::collection::vec((4..140usize, any::<u8>()), 0..8),
        ) {
            let mut bytes = bundle();
            bytes[..magic.len()].copy_from_slice(magic);
            damage.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            _ = read(&mut &bytes[..], 0);
        }
    }
}
