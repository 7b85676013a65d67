//! The allocations in global memory, and which one an address means.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use results::{Cause, Finding};

use super::allocation::{Allocation, Owner};
use super::dispatch::LaunchObject;
use super::heap::Heap;
use super::host::hostcall_buffer;
use crate::check::MemoryId;
use crate::lock;
use crate::memory::address::{self, ARENA, MAX_ALLOCATION, REGIONS};
use crate::memory::{Object, Store};

/// A freed allocation's address is used again only after this many later ones have been freed.
const QUARANTINE: usize = 256;
/// The bytes between neighbours in the arena. No power of two leads from one to the next.
const GAP: u64 = 33 << 20;
/// What HIP sets aside for the state of `malloc`.
const ALLOCATOR_BYTES: u64 = 128 << 10;

pub(crate) struct Memory {
    /// By index, which gives most of them their address. The launch objects come first.
    allocations: Vec<Allocation>,
    /// The indices of host memory and of what is in the arena, by their address.
    placed: BTreeMap<u64, usize>,
    /// Where in the arena the search for room goes on.
    cursor: u64,
    /// The indices of freed allocations, oldest first.
    freed: VecDeque<usize>,
    /// The indices of the allocations that the current attempt has written.
    written: Mutex<Vec<usize>>,
    pub(super) heap: Heap,
    /// Whether several CPU threads run workgroups at once.
    pub(super) is_concurrent: bool,
}

fn empty(name: String) -> Object {
    Object::over(name, 0, Store::default())
}

fn allocation(index: usize, start: u64, object: Object, owner: Owner) -> Allocation {
    let mut allocation = Allocation::new(object, MemoryId::Global(index as u32));
    (allocation.start, allocation.owner) = (start, owner);
    allocation.is_reachable = owner == Owner::Variable;
    allocation
}

impl Memory {
    pub(super) fn new(is_concurrent: bool) -> Self {
        let unset = |object: LaunchObject| {
            allocation(object as usize, object.address(), empty(object.name()), Owner::Launch)
        };
        Self {
            allocations: LaunchObject::ALL.map(unset).into(),
            placed: BTreeMap::new(),
            cursor: ARENA.start,
            freed: VecDeque::new(),
            written: Mutex::default(),
            heap: Heap::new(is_concurrent),
            is_concurrent,
        }
    }

    /// The piece of global memory that the checks know by `id`.
    pub(crate) fn get(&self, id: MemoryId) -> Option<&Allocation> {
        match id {
            MemoryId::Global(index) => self.allocations.get(index as usize),
            MemoryId::Slab(0) => self.allocations.get(LaunchObject::Allocator as usize),
            MemoryId::Heap(number) | MemoryId::Slab(number) => self.heap.get(number),
            MemoryId::Hostcalls => self.allocations.get(LaunchObject::Hostcalls as usize),
            MemoryId::Lds(_) | MemoryId::Stack(_) => None,
        }
    }

    pub(crate) fn launch_object(&self, object: LaunchObject) -> &Object {
        &self.allocations[object as usize].object
    }

    /// The allocation that `address` is in or near, and the distance from its start.
    #[inline(always)]
    pub(crate) fn near(&self, address: u64) -> Option<(&Allocation, i64)> {
        let allocation = match self.index_near(address) {
            Some(index) => &self.allocations[index],
            None => self.heap.near(address)?,
        };
        Some((allocation, address.wrapping_sub(allocation.start) as i64))
    }

    pub(super) fn near_mut(&mut self, address: u64) -> Option<&mut Allocation> {
        self.index_near(address).map(|index| &mut self.allocations[index])
    }

    #[inline(always)]
    fn index_near(&self, address: u64) -> Option<usize> {
        let holds = |each: &Allocation| address.wrapping_sub(each.start) < each.object.len;
        match address::allocation_index(address) {
            Some(index) if self.allocations.get(index).is_some_and(holds) => Some(index),
            region => self.placed_near(address).or_else(|| {
                let is_there = |each: &Allocation| address::allocation_index(each.start) == region;
                region.filter(|&index| self.allocations.get(index).is_some_and(is_there))
            }),
        }
    }

    fn placed_near(&self, address: u64) -> Option<usize> {
        let below = self.placed.range(..=address).next_back();
        let below = below.map(|(_, &index)| (address.saturating_sub(self.end(index) - 1), index));
        if let Some((0, index)) = below {
            return Some(index);
        }
        let above = self.placed.range(address..).next();
        let above = above.map(|(start, &index)| (start - address, index));
        let (distance, index) = below.into_iter().chain(above).min()?;
        (distance <= GAP / 2).then_some(index)
    }

    fn end(&self, index: usize) -> u64 {
        self.allocations[index].start + self.allocations[index].object.len
    }

    /// The allocation that holds all of `len` bytes at `address`, and their offsets in it.
    pub(super) fn span(&self, address: u64, len: u64) -> Result<(usize, Range<u64>), Finding> {
        let outside = |what| Cause::OutOfBounds.because(format!("a copy of {len} bytes {what}"));
        let index = self
            .index_near(address)
            .ok_or_else(|| outside(format!("at address {address:#x} is outside every buffer")))?;
        let Allocation { object, start, .. } = &self.allocations[index];
        let offset = address.wrapping_sub(*start);
        if offset.checked_add(len).is_some_and(|end| end <= object.len) {
            return Ok((index, offset..offset + len));
        }
        let place = object.describe(offset as i64);
        Err(outside(format!("in {place} is outside its {} bytes", object.len)).about(place))
    }

    /// A new object of defined zeros that suits this memory.
    pub(super) fn new_object(&self, name: String, len: u64) -> Result<Object, Finding> {
        if len > MAX_ALLOCATION {
            let limit = MAX_ALLOCATION >> 30;
            return Err(Cause::Unsupported.because(format!("{name} has more than {limit} GiB")));
        }
        Object::new(name, len, self.is_concurrent)
    }

    /// An index for a new allocation. Regions that have never been used come first.
    fn take_index(&mut self) -> usize {
        let reuses = self.allocations.len() >= REGIONS && self.freed.len() > QUARANTINE;
        let Some(index) = reuses.then(|| self.freed.pop_front()).flatten() else {
            return self.allocations.len();
        };
        let start = self.allocations[index].start;
        if self.placed.get(&start) == Some(&index) {
            self.placed.remove(&start);
        }
        index
    }

    fn set(&mut self, index: usize, start: u64, object: Object, owner: Owner) {
        let new = allocation(index, start, object, owner);
        match self.allocations.get_mut(index) {
            Some(old) => *old = new,
            None => self.allocations.push(new),
        }
    }

    /// The first address from `start` on at which `len` bytes have a gap on both sides.
    fn room_in_arena(&self, mut start: u64, len: u64) -> Option<u64> {
        while start + len <= ARENA.end {
            let last = self.placed.range(..start + len + GAP).next_back();
            match last.map(|(_, &index)| (self.end(index) + GAP).next_multiple_of(1 << 16)) {
                Some(free) if free > start => start = free,
                _ => return Some(start),
            }
        }
        None
    }

    /// Finds an address for an object.
    pub(super) fn add(&mut self, object: Object, owner: Owner) -> Result<u64, Finding> {
        let index = self.take_index();
        if index < REGIONS && owner != Owner::Code {
            self.set(index, address::of_allocation(index), object, owner);
            return Ok(address::of_allocation(index));
        }
        let room = |start| self.room_in_arena(start, object.len);
        let start = room(self.cursor).or_else(|| room(ARENA.start)).ok_or_else(|| {
            Cause::Unsupported.because(format!("no address is left for {}", object.name))
        })?;
        self.cursor = start;
        self.placed.insert(start, index);
        self.set(index, start, object, owner);
        Ok(start)
    }

    /// Puts the host's memory at `start`, unless another allocation has some of those bytes.
    pub(super) fn add_host(&mut self, object: Object, start: u64) -> Result<(), Finding> {
        let end = start + object.len;
        let placed = self.placed.range(..end).next_back().map(|(_, &index)| index);
        let in_regions = [start, end].into_iter().filter_map(address::allocation_index);
        let overlaps =
            |other: &&Allocation| other.start < end && start < other.start + other.object.len;
        let mut others =
            placed.into_iter().chain(in_regions).filter_map(|index| self.allocations.get(index));
        if let Some(other) = others.find(overlaps) {
            let (name, other) = (object.name, &other.object.name);
            return Err(Cause::Fault.because(format!("{name} overlaps {other}")));
        }
        let index = self.take_index();
        self.placed.insert(start, index);
        self.set(index, start, object, Owner::Host);
        Ok(())
    }

    /// Frees the allocation that starts at `start`, if one of `owners` has it.
    pub(super) fn free(&mut self, start: u64, owners: [Owner; 2]) -> Result<(), Finding> {
        let refusal = |what| Cause::OutOfBounds.because(format!("{what} cannot be freed"));
        let index = self.index_near(start).ok_or_else(|| refusal(format!("address {start:#x}")))?;
        let old = &mut self.allocations[index];
        if old.start != start || !owners.contains(&old.owner) {
            let place = old.object.describe(start.wrapping_sub(old.start) as i64);
            return Err(refusal(place.to_string()));
        }
        if old.owner == Owner::Host {
            self.placed.remove(&start);
        }
        *old = allocation(index, start, empty(format!("freed {}", old.object.name)), Owner::Nobody);
        self.freed.push_back(index);
        Ok(())
    }

    pub(super) fn set_launch_object(
        &mut self,
        object: LaunchObject,
        bytes: &[u8],
    ) -> Result<(), Finding> {
        let old = &mut self.allocations[object as usize].object;
        *old = Object::constant(std::mem::take(&mut old.name), bytes)?;
        Ok(())
    }

    /// Gives an attempt in which `waves` can run at once what it needs to call the host.
    pub(super) fn prepare_hostcalls(&mut self, waves: u64) -> Result<(), Finding> {
        let buffer = &mut self.allocations[LaunchObject::Hostcalls as usize];
        buffer.object = hostcall_buffer(LaunchObject::Hostcalls.name(), waves, self.is_concurrent)?;
        buffer.id = MemoryId::Hostcalls;
        if self.launch_object(LaunchObject::Allocator).len == 0 {
            let state = self.new_object(LaunchObject::Allocator.name(), ALLOCATOR_BYTES)?;
            self.allocations[LaunchObject::Allocator as usize].object = state;
        }
        let state = &mut self.allocations[LaunchObject::Allocator as usize];
        state.id = MemoryId::Slab(0);
        // Stores to it are not noted, so every attempt counts as having written it.
        lock(&self.written).push(LaunchObject::Allocator as usize);
        Ok(())
    }

    /// Notes that the end of the current attempt has to clean up after an allocation.
    #[inline]
    pub(super) fn note_write(&self, allocation: &Allocation) {
        if let MemoryId::Global(index) = allocation.id
            && !allocation.is_written.load(Relaxed)
            && !allocation.is_written.swap(true, Relaxed)
        {
            lock(&self.written).push(index as usize);
        }
    }

    /// Puts back what the current attempt has overwritten.
    pub(super) fn undo_attempt(&mut self) {
        self.heap.undo_attempt();
        for allocation in lock(&self.written).iter().map(|&index| &self.allocations[index]) {
            allocation.undo.restore(&allocation.object.store);
        }
    }

    /// Drops what was kept for the current attempt. Allocations that it did not write cost nothing.
    pub(super) fn end_attempt(&mut self) -> Result<(), Finding> {
        for index in lock(&self.written).drain(..) {
            let allocation = &mut self.allocations[index];
            allocation.undo.clear();
            *allocation.is_written.get_mut() = false;
            // The host writes its memory unseen, so no byte of it can stay marked as undefined.
            if allocation.owner == Owner::Host {
                allocation.set_defined(0..allocation.object.len, true)?;
            }
        }
        Ok(())
    }

    /// Marks all that a launch may have written, had it run whole.
    pub(super) fn distrust_reachable(&mut self) {
        for allocation in self.allocations.iter_mut().filter(|each| each.is_reachable) {
            *allocation.is_uncertain.get_mut() = !allocation.object.read_only;
        }
    }
}

impl std::ops::Index<usize> for Memory {
    type Output = Allocation;

    fn index(&self, index: usize) -> &Allocation {
        &self.allocations[index]
    }
}

impl std::ops::IndexMut<usize> for Memory {
    fn index_mut(&mut self, index: usize) -> &mut Allocation {
        &mut self.allocations[index]
    }
}
