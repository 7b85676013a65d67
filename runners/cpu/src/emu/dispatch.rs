//! One launch, and what the hardware puts in each of its waves.

use std::sync::{Arc, Mutex};

use device::Launch;
use lowering::KernelMetadata;
use rustc_hash::{FxHashMap, FxHashSet};

use super::atomicity::Intent;
use super::descriptor::{Descriptor, Preset};
use super::flight::Counter;
use super::image::Image;
use super::isa::{Generation, Isa};
use super::program::{Code, Program};
use super::row::join;
use super::wave::{Wave, named};
use crate::check::{MemoryId, Site};
use crate::lock;
use crate::machine::dispatch::LaunchObject;
use crate::machine::{Allocation, Attempt, KernelInfo};
use crate::memory::address::STACK_APERTURE;
use crate::schedule::Geometry;

const ARGUMENTS: u64 = LaunchObject::Arguments.address();
const PACKET: u64 = LaunchObject::DispatchPacket.address();
const QUEUE: u64 = LaunchObject::Queue.address();

/// Where a wave's scratch starts in the dispatch's. It is not 0, so that a kernel has to add it.
const WAVE_OFFSET: u32 = 0x1000;
const SCRATCH_BASE: u64 = STACK_APERTURE - WAVE_OFFSET as u64;
/// The bit of a buffer resource's first two words that interleaves the lanes, and the other two.
pub(super) const SWIZZLED: u64 = 1 << 63;
pub(super) const SCRATCH_FORMAT: u64 = 0x00e0_0000_ffff_ffff;

/// No target's scratch size field can say more for one lane.
const MOST_SCRATCH: u32 = 2 << 20;

pub(super) struct Dispatch<'a> {
    pub attempt: &'a Attempt<'a>,
    pub kernel: &'a Kernel,
    pub image: &'a Image,
    pub descriptor: &'a Descriptor,
    pub program: &'a Program,
    pub geometry: Geometry,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub is_concurrent: bool,
    /// Whether to look for races and for undefined values in memory.
    pub checks_races: bool,
    /// The kernel's `atomics`, as they were when the attempt started.
    pub atomics: FxHashSet<Site>,
    /// By store: an atomic that it has been in flight at, and what counts the store.
    pub late_for_atomic: Mutex<FxHashMap<Site, (Site, Counter)>>,
    /// Each thread's coordinates, in ten bits each.
    thread_ids: Vec<u32>,
}

/// A kernel that is ready to be launched.
pub(super) struct Kernel {
    pub image: Arc<Image>,
    pub metadata: KernelMetadata,
    pub info: KernelInfo,
    pub descriptor: Descriptor,
    pub program: Program,
    pub intent: Arc<Intent>,
    /// The unmarked loads and stores that are taken to be atomic.
    pub atomics: Mutex<FxHashSet<Site>>,
}

impl Kernel {
    /// A workgroup's static and dynamic LDS.
    pub(super) fn lds_bytes(&self, launch: &Launch) -> u32 {
        self.descriptor.lds_bytes + launch.dynamic_lds
    }

    /// A thread's stack.
    pub(super) fn scratch_bytes(&self, launch: &Launch) -> u32 {
        let descriptor = &self.descriptor;
        if !descriptor.has_scratch {
            return 0;
        }
        let extra_stack = if descriptor.has_dynamic_stack { launch.stack } else { 0 };
        descriptor.scratch_bytes.saturating_add(extra_stack).min(MOST_SCRATCH).next_multiple_of(4)
    }
}

impl<'a> Dispatch<'a> {
    pub(super) fn new(kernel: &'a Kernel, attempt: &'a Attempt<'a>) -> Self {
        let (Kernel { image, descriptor, program, .. }, geometry) = (kernel, attempt.geometry);
        let packed = |thread| {
            let coordinates =
                geometry.thread_id(thread).into_iter().take(descriptor.thread_id_axes);
            coordinates.rfold(0, |packed, coordinate| packed << 10 | coordinate)
        };
        Self {
            attempt,
            kernel,
            image,
            descriptor,
            program,
            geometry,
            lds_bytes: kernel.lds_bytes(attempt.launch),
            scratch_bytes: kernel.scratch_bytes(attempt.launch),
            is_concurrent: attempt.scheduler.is_concurrent(),
            checks_races: attempt.options.check_races,
            atomics: lock(&kernel.atomics).clone(),
            late_for_atomic: Mutex::default(),
            thread_ids: (0..geometry.threads).map(packed).collect(),
        }
    }

    /// The allocation that `address` is in or near, and the distance from its start.
    #[inline(always)]
    pub(super) fn object_near(&self, address: u64) -> Option<(&'a Allocation, i64)> {
        self.attempt.memory.near(address)
    }

    pub(super) fn memory<'m>(
        &'m self,
        id: MemoryId,
        lds: &'m Allocation,
    ) -> Option<&'m Allocation> {
        match id {
            MemoryId::Lds(_) | MemoryId::Stack(_) => Some(lds),
            _ => self.attempt.memory.get(id),
        }
    }

    #[inline(always)]
    pub(super) fn isa(&self) -> Isa {
        self.descriptor.decoder.isa
    }

    pub(super) fn code(&self) -> Code<'a> {
        Code { image: self.image, program: self.program }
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

    /// Starts a wave of the workgroup with that ordinal.
    pub(super) fn start_wave(&self, wave: &mut Wave, ordinal: u64) {
        let number = wave.number as u32;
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
        if !isa.packs_thread_ids {
            wave.unpack_thread_ids(descriptor.thread_id_axes);
        }
    }
}
