//! The kernel descriptor: the 64 bytes that tell the hardware how to start a kernel's waves.
//!
//! The fields are those of "Code Object V3 Kernel Descriptor" in LLVM's AMDGPU usage guide.

use results::{Cause, Finding};

use super::decode::Decoder;
use super::image::Image;
use super::isa::{Accumulators, Generation, Isa};
use super::mode::Mode;
use super::wave::{Sgpr, Vgpr};
use crate::memory::Store;

/// What the first scalar registers may hold, in their order.
#[derive(Clone, Copy)]
pub(super) enum Preset {
    ScratchResource,
    DispatchPacket,
    Queue,
    Arguments,
    DispatchId,
    FlatScratch,
    ScratchSize,
}

const PRESETS: [Preset; 7] = [
    Preset::ScratchResource,
    Preset::DispatchPacket,
    Preset::Queue,
    Preset::Arguments,
    Preset::DispatchId,
    Preset::FlatScratch,
    Preset::ScratchSize,
];

pub(super) struct Descriptor {
    pub address: u64,
    pub entry: u64,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub has_scratch: bool,
    pub has_dynamic_stack: bool,
    pub presets: Vec<Preset>,
    /// The register after the presets and any preloaded arguments.
    pub first_system_register: Sgpr,
    pub wants_workgroup_id: [bool; 3],
    pub wants_workgroup_info: bool,
    /// How many of a thread's three coordinates it is given.
    pub thread_id_axes: usize,
    /// Whether a workgroup's waves may be on compute units with different caches. Only then do
    /// they have to wait for their stores to global memory before they can rely on each other's.
    pub spans_caches: bool,
    pub mode: Mode,
    pub decoder: Decoder,
}

impl Descriptor {
    pub(super) fn read(
        image: &Image,
        store: &Store,
        kernel: &str,
        isa: Isa,
    ) -> Result<Self, Finding> {
        let extent = image
            .extent_of(&format!("{kernel}.kd"))
            .filter(|extent| extent.end - extent.start == 64);
        let missing =
            || Cause::Fault.because(format!("the code object has no descriptor for `{kernel}`"));
        let start = extent.ok_or_else(missing)?.start;
        let word = |byte: u64| store.read(start + byte, 4) as u32;
        let bits = |word: u32, first: u32, count: u32| word >> first & !(u32::MAX << count);
        let is_set = |word: u32, bit: u32| bits(word, bit, 1) != 0;
        let (rsrc3, rsrc1, rsrc2, properties) = (word(44), word(48), word(52), word(56));

        let is_gfx9 = isa.generation == Generation::Gfx9;
        let wave_size = if is_set(properties, 10) && !is_gfx9 { 32 } else { 64 };
        let is_unified = isa.accumulators == Accumulators::Unified;
        let granule = if is_unified || wave_size == 32 { 8 } else { 4 };
        let general_registers = (bits(rsrc1, 0, 6) as Vgpr + 1) * granule;
        let (first_accumulator, vector_registers) = match isa.accumulators {
            Accumulators::Separate => (general_registers, 2 * general_registers),
            _ => ((bits(rsrc3, 0, 6) as Vgpr + 1) * 4, general_registers),
        };
        let switches = [(21, Mode::DX10_CLAMP), (23, Mode::IEEE), (26, Mode::SATURATES)];
        let switched = switches.map(|(bit, switch)| if is_set(rsrc1, bit) { switch } else { 0 });
        let mode = Mode(bits(rsrc1, 12, 8) | switched.iter().sum::<u32>());
        Ok(Self {
            address: image.start + start,
            entry: (image.start + start).wrapping_add(store.read(start + 16, 8)),
            lds_bytes: word(0),
            scratch_bytes: word(4),
            has_scratch: is_set(rsrc2, 0),
            has_dynamic_stack: is_set(properties, 11),
            presets: (0..)
                .zip(PRESETS)
                .filter(|&(bit, _)| is_set(properties, bit))
                .map(|(_, preset)| preset)
                .collect(),
            first_system_register: bits(rsrc2, 1, 5) as Sgpr,
            wants_workgroup_id: [7, 8, 9].map(|bit| is_set(rsrc2, bit)),
            wants_workgroup_info: is_set(rsrc2, 10),
            thread_id_axes: bits(rsrc2, 11, 2) as usize + 1,
            spans_caches: if is_gfx9 { is_unified && is_set(rsrc3, 16) } else { is_set(rsrc1, 29) },
            mode,
            decoder: Decoder {
                isa,
                wave_size,
                general_registers,
                vector_registers,
                first_accumulator,
                mode,
            },
        })
    }
}
