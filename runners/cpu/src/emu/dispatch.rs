//! One launch: what the runtime puts in memory for it, and what the hardware puts in each wave.

use device::Launch;
use lowering::KernelMetadata;
use results::{Cause, Finding};

use super::descriptor::{Descriptor, Preset};
use super::image::{Image, malformed};
use super::isa::Generation;
use super::program::Program;
use super::row::{self, Row, join};
use super::wave::{Wave, named};
use crate::memory::address::{self, CODE, LDS_APERTURE, Region, STACK_APERTURE};
use crate::memory::{Object, zeroed};
use crate::schedule::{Geometry, check_lds_fits};

// The runtime's own objects follow the code object, 4 GiB apart.
const ARGUMENTS: u64 = CODE + (1 << 32);
const PACKET: u64 = CODE + (2 << 32);
const QUEUE: u64 = CODE + (3 << 32);

/// Where a wave's scratch starts in the dispatch's. It is not 0, so that a kernel has to add it.
const WAVE_OFFSET: u32 = 0x1000;
const SCRATCH_BASE: u64 = STACK_APERTURE - WAVE_OFFSET as u64;
/// The bit of a buffer resource's first two words that interleaves the lanes, and the other two.
const SWIZZLED: u64 = 1 << 63;
const SCRATCH_FORMAT: u64 = 0x00e0_0000_ffff_ffff;

/// No target's scratch size field can say more for one lane.
const MOST_SCRATCH: u32 = 2 << 20;

pub(super) struct Dispatch<'a> {
    pub image: &'a Image,
    pub descriptor: &'a Descriptor,
    pub program: &'a Program,
    pub geometry: Geometry,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub is_concurrent: bool,
    buffers: &'a [Object],
    /// The arguments, the dispatch packet and the queue.
    runtime: [Object; 3],
    /// Each thread's coordinates, in ten bits each.
    thread_ids: Vec<u32>,
}

/// A kernel that is ready to be launched.
pub(super) struct Kernel {
    pub metadata: KernelMetadata,
    pub descriptor: Descriptor,
    pub program: Program,
}

/// What the runtime passes for a hidden argument. Services that are not emulated get null.
fn hidden_argument(kind: &str, launch: &Launch) -> u64 {
    let along = |sides: [u32; 3], prefix| {
        let axis =
            ["x", "y", "z"].iter().position(|axis| kind.strip_prefix(prefix) == Some(axis))?;
        Some(sides[axis].into())
    };
    let is_used = |axis: &usize| launch.grid[*axis] > 1 || launch.block[*axis] > 1;
    match kind {
        "grid_dims" => (0..3).rfind(is_used).unwrap_or(0) as u64 + 1,
        "dynamic_lds_size" => launch.dynamic_lds.into(),
        "private_base" => STACK_APERTURE >> 32,
        "shared_base" => LDS_APERTURE >> 32,
        "queue_ptr" => QUEUE,
        _ => along(launch.grid, "block_count_").or(along(launch.block, "group_size_")).unwrap_or(0),
    }
}

fn arguments(kernel: &KernelMetadata, launch: &Launch, explicit: &[u8]) -> Result<Object, Finding> {
    // Scalar loads round up, and the runtime's allocation is padded enough for them.
    let len = u32::try_from(kernel.argument_bytes).map_err(malformed)? as usize;
    let mut bytes: Vec<u8> = zeroed(len.next_multiple_of(64))?;
    for argument in &kernel.arguments {
        let extent = argument.offset..argument.offset.saturating_add(argument.size);
        let place = bytes
            .get_mut(extent.clone())
            .ok_or_else(|| malformed("an argument is out of place"))?;
        if let Some(kind) = argument.kind.strip_prefix("hidden_") {
            let value = hidden_argument(kind, launch).to_le_bytes();
            place.iter_mut().zip(value).for_each(|(place, byte)| *place = byte);
        } else {
            let too_few = || {
                Cause::Fault.because(format!(
                    "`{}` takes more than {} bytes of arguments",
                    kernel.name,
                    explicit.len()
                ))
            };
            place.copy_from_slice(explicit.get(extent).ok_or_else(too_few)?);
        }
    }
    Object::constant("the kernel's arguments".to_owned(), &bytes)
}

/// A read-only object of 256 bytes that has these fields, as offset, size and value.
fn record(
    name: &str,
    fields: impl IntoIterator<Item = (u64, u32, u64)>,
) -> Result<Object, Finding> {
    let object = Object::constant(name.to_owned(), &[0; 256])?;
    fields.into_iter().for_each(|(offset, size, value)| object.store.write(offset, size, value));
    Ok(object)
}

impl<'a> Dispatch<'a> {
    /// `explicit` holds the arguments that the host passes, each at its offset.
    pub(super) fn new(
        image: &'a Image,
        Kernel { metadata, descriptor, program }: &'a Kernel,
        (launch, explicit): (&Launch, &[u8]),
        buffers: &'a [Object],
        is_concurrent: bool,
    ) -> Result<Self, Finding> {
        let geometry = Geometry::new(launch, None)?;
        check_lds_fits(launch, descriptor.lds_bytes.into(), descriptor.decoder.isa.target)?;
        if geometry.threads > metadata.most_threads {
            let (name, most, threads) = (&metadata.name, metadata.most_threads, geometry.threads);
            return Err(Cause::Fault
                .because(format!("`{name}` allows {most} threads in a block, not {threads}")));
        }
        let lds_bytes = descriptor.lds_bytes + launch.dynamic_lds;
        let extra_stack = if descriptor.has_dynamic_stack { launch.stack } else { 0 };
        let scratch_bytes = match descriptor.has_scratch {
            true => descriptor
                .scratch_bytes
                .saturating_add(extra_stack)
                .min(MOST_SCRATCH)
                .next_multiple_of(4),
            false => 0,
        };

        let mut packet =
            vec![(2, 2, hidden_argument("grid_dims", launch)), (24, 4, scratch_bytes.into())];
        packet.extend([(28, 4, lds_bytes.into()), (32, 8, descriptor.address), (40, 8, ARGUMENTS)]);
        for (axis, (block, grid)) in (0..).zip(launch.block.into_iter().zip(launch.grid)) {
            let too_large = || {
                Cause::Fault.because(format!("a grid of {:?} has too many threads", launch.grid))
            };
            let threads = block.checked_mul(grid).ok_or_else(too_large)?;
            packet.extend([(4 + 2 * axis, 2, block.into()), (12 + 4 * axis, 4, threads.into())]);
        }
        let apertures = [(0x40, 4, LDS_APERTURE >> 32), (0x44, 4, STACK_APERTURE >> 32)];
        let runtime = [
            arguments(metadata, launch, explicit)?,
            record("the dispatch packet", packet)?,
            record("the queue", apertures)?,
        ];
        let packed = |thread| {
            let coordinates =
                geometry.thread_id(thread).into_iter().take(descriptor.thread_id_axes);
            coordinates.rfold(0, |packed, coordinate| packed << 10 | coordinate)
        };
        let thread_ids = (0..geometry.threads).map(packed).collect();
        Ok(Self {
            image,
            descriptor,
            program,
            geometry,
            lds_bytes,
            scratch_bytes,
            is_concurrent,
            buffers,
            runtime,
            thread_ids,
        })
    }

    /// The object in global memory that `address` is in or near, and the distance from its start.
    #[inline(always)]
    pub(super) fn object_near(&self, address: u64) -> Option<(&Object, i64)> {
        match address::locate(address) {
            (Region::Object(index), offset) => Some((self.buffers.get(index)?, offset)),
            (Region::Code, offset) => match offset >> 32 {
                ..1 => Some((&self.image.memory, offset)),
                number => Some((self.runtime.get(number as usize - 1)?, (offset as u32).into())),
            },
            _ => None,
        }
    }

    /// The lanes of `mask` that may not write at their offset in `object`.
    #[inline(always)]
    pub(super) fn read_only_lanes(&self, object: &Object, offsets: &Row, mask: u64) -> u64 {
        if std::ptr::eq(object, &self.image.memory) {
            return row::select(offsets, mask, |offset| {
                u64::from(offset) < self.image.writable_from
            });
        }
        if object.read_only { mask } else { 0 }
    }

    /// Fails unless a buffer resource is the one for scratch, moved to the wave's own part.
    #[inline(always)]
    pub(super) fn check_scratch_resource(&self, resource: [u64; 2]) -> Result<(), Finding> {
        match resource {
            [base, SCRATCH_FORMAT] if base == SWIZZLED | STACK_APERTURE => Ok(()),
            [_, SCRATCH_FORMAT] => {
                Err(Cause::Fault.because("the buffer resource does not point at the wave's stack"))
            }
            _ => Err(Cause::Unsupported
                .because("buffer resources other than the stack's are not emulated")),
        }
    }

    fn preset(&self, preset: Preset) -> impl Iterator<Item = u32> {
        let (values, words) = match preset {
            Preset::ScratchResource => ([SWIZZLED | SCRATCH_BASE, SCRATCH_FORMAT], 4),
            Preset::DispatchPacket => ([PACKET, 0], 2),
            Preset::Queue => ([QUEUE, 0], 2),
            Preset::Arguments => ([ARGUMENTS, 0], 2),
            Preset::DispatchId => ([0, 0], 2),
            Preset::FlatScratch => ([SCRATCH_BASE, 0], 2),
            Preset::ScratchSize => ([self.scratch_bytes.into(), 0], 1),
        };
        values.into_iter().flat_map(|value| [value as u32, (value >> 32) as u32]).take(words)
    }

    /// Makes `wave` the wave with that number in the workgroup with that ordinal.
    pub(super) fn start_wave(&self, wave: &mut Wave, ordinal: u64, number: u32) {
        let (descriptor, [x, y, z]) = (self.descriptor, self.geometry.workgroup_id(ordinal));
        let (isa, wave_size) = (descriptor.decoder.isa, descriptor.decoder.wave_size);
        wave.poison();
        (wave.pc, wave.mode) = (descriptor.entry, descriptor.mode);
        wave.set_word(named::SCC, 0);

        let presets = descriptor.presets.iter().flat_map(|&preset| self.preset(preset));
        (0..).zip(presets).for_each(|(register, word)| wave.set_word(register, word));
        let info = u32::from(number == 0) << 31 | self.geometry.threads.div_ceil(wave_size);
        let ids = [x, y, z].into_iter().zip(descriptor.wants_workgroup_id);
        let offset = (WAVE_OFFSET, descriptor.has_scratch && !isa.architected_scratch);
        let system = ids
            .chain([(info, descriptor.wants_workgroup_info), offset])
            .filter(|&(_, wanted)| wanted);
        (descriptor.first_system_register..)
            .zip(system)
            .for_each(|(register, (word, _))| wave.set_word(register, word));
        if isa.architected_scratch {
            wave.write(named::FLAT_SCRATCH, true, STACK_APERTURE);
        }
        if isa.generation == Generation::Gfx12 {
            wave.write(named::TTMP + 7, true, join(z << 16 | y & 0xffff, number << 25));
            wave.set_word(named::TTMP + 9, x);
        }

        let first = number * wave_size;
        let count = (self.geometry.threads - first).min(wave_size);
        wave.write(named::EXEC, true, u64::MAX >> (64 - count));
        wave.row_mut(0)[..count as usize]
            .copy_from_slice(&self.thread_ids[first as usize..][..count as usize]);
    }
}
