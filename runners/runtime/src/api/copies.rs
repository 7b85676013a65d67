//! Copies and fills, in one to three dimensions.

use std::ops::Range;

use cpu_devices::{Owner, Touch, Unset};
use device::Driver;
use itertools::iproduct;
use results::{AccessKind, Cause};

use super::table::Table;
use crate::call::Call;
use crate::failure::{Interface, Outcome, Status, require};
use crate::properties::MEMORY_BYTES;
use crate::state::HostKind;

// Of `hipMemcpyKind` and `cudaMemcpyKind`.
const TO_DEVICE: u32 = 1;
const TO_HOST: u32 = 2;
const WITHIN_DEVICE: u32 = 3;
const INFERRED: u32 = 4;
/// `hipMemcpyDeviceToDeviceNoCU`
const WITHIN_DEVICE_BY_ENGINE: u32 = 1024;

/// One end of a copy: its first byte, and the distances between its rows and between its slices.
#[derive(Clone, Copy)]
struct End(u64, [u64; 2]);

/// The bytes in a row, the rows in a slice, and the slices.
type Extent = [u64; 3];

impl End {
    fn rows(start: u64, pitch: u64) -> Self {
        Self(start, [pitch, 0])
    }

    /// From a `hipPitchedPtr` and a `hipPos`.
    fn volume([start, pitch, _, height]: [u64; 4], [x, y, z]: [u64; 3]) -> Self {
        let whole = Self(start.wrapping_add(x), [pitch, pitch.wrapping_mul(height)]);
        Self(whole.row(y, z), whole.1)
    }

    fn row(self, y: u64, z: u64) -> u64 {
        self.0.wrapping_add(y.wrapping_mul(self.1[0])).wrapping_add(z.wrapping_mul(self.1[1]))
    }

    fn ranges(self, [width, height, depth]: Extent) -> impl Iterator<Item = Range<u64>> {
        iproduct!(0..depth, 0..height)
            .map(move |(z, y)| self.row(y, z)..self.row(y, z).saturating_add(width))
    }

    /// Says whether there is anything to do.
    fn check(self, extent @ [width, height, _]: Extent) -> Outcome<bool> {
        let bytes = extent.into_iter().fold(1, u64::saturating_mul);
        require(height <= 1 || width <= self.1[0], Status::InvalidPitchValue)?;
        require(
            bytes == 0 || (self.0 != 0 && (height == 1 || bytes <= MEMORY_BYTES)),
            Status::InvalidValue,
        )?;
        Ok(bytes > 0)
    }

    fn touch(self, kind: AccessKind, extent: Extent) -> Touch {
        Touch { kind, addresses: self.ranges(extent).collect(), places: Vec::new() }
    }
}

/// How a call gives its stream: not at all, and then it waits, or as its last argument.
#[derive(Clone, Copy)]
enum Queue {
    Waiting(u64),
    Async(u64),
}

/// Who holds the bytes at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Device,
    /// Pinned or managed memory.
    Shared,
    Registered,
    Pageable,
}

impl Side {
    fn is_in_machine(self) -> bool {
        matches!(self, Self::Device | Self::Shared)
    }
}

/// Adds a function, and its twin that takes a stream as well.
macro_rules! both {
    ($table:ident, $waiting:expr, $queued:expr, |$call:ident, $queue:ident, $($name:ident: $ty:ty),*| $body:expr) => {
        let run = move |$call: &mut Call<'_>, $queue: Queue, $($name: $ty),*| $body;
        $table.add($waiting, move |call: &mut Call<'_>, $($name: $ty),*| {
            run(call, Queue::Waiting(0), $($name),*)
        });
        $table.add($queued, move |call: &mut Call<'_>, $($name: $ty,)* stream: u64| {
            run(call, Queue::Async(stream), $($name),*)
        });
    };
}

#[rustfmt::skip]
pub(super) fn add(table: &mut Table) {
    both!(table, "Memcpy", "MemcpyAsync",
        |call, queue, to: u64, from: u64, len: u64, kind: u32| call.copy_bytes(to, from, len, kind, queue));
    table.add("hipMemcpyWithStream", |call: &mut Call<'_>, to: u64, from: u64, len: u64, kind: u32, stream: u64| {
        call.copy_bytes(to, from, len, kind, Queue::Waiting(stream))
    });
    for (waiting, queued, kind) in [
        ("hipMemcpyHtoD cuMemcpyHtoD_v2", "hipMemcpyHtoDAsync cuMemcpyHtoDAsync_v2", TO_DEVICE),
        ("hipMemcpyDtoH cuMemcpyDtoH_v2", "hipMemcpyDtoHAsync cuMemcpyDtoHAsync_v2", TO_HOST),
        ("hipMemcpyDtoD cuMemcpyDtoD_v2", "hipMemcpyDtoDAsync cuMemcpyDtoDAsync_v2", WITHIN_DEVICE),
        ("cuMemcpy", "cuMemcpyAsync", INFERRED),
    ] {
        both!(table, waiting, queued, |call, queue, to: u64, from: u64, len: u64| call.copy_bytes(to, from, len, kind, queue));
    }
    both!(table, "MemcpyPeer", "MemcpyPeerAsync", |call, queue, to: u64, to_device: i32, from: u64, from_device: i32, len: u64| {
        require(to_device | from_device == 0, Status::InvalidDevice)?;
        call.copy_bytes(to, from, len, WITHIN_DEVICE, queue)
    });
    both!(table, "MemcpyToSymbol", "MemcpyToSymbolAsync", |call, queue, symbol: u64, from: u64, len: u64, offset: u64, kind: u32| {
        let to = call.symbol_bytes(symbol, offset, len)?;
        call.copy_bytes(to, from, len, kind, queue)
    });
    both!(table, "MemcpyFromSymbol", "MemcpyFromSymbolAsync", |call, queue, to: u64, symbol: u64, len: u64, offset: u64, kind: u32| {
        let from = call.symbol_bytes(symbol, offset, len)?;
        call.copy_bytes(to, from, len, kind, queue)
    });
    both!(table, "Memcpy2D", "Memcpy2DAsync", |call, queue, to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, height: u64, kind: u32| {
        call.copy(End::rows(to, to_pitch), End::rows(from, from_pitch), [width, height, 1], kind, queue)
    });
    both!(table, "Memcpy3D", "Memcpy3DAsync", |call, queue, parameters: u64| call.copy_volume(parameters, queue));

    both!(table, "Memset hipMemsetD8 cuMemsetD8_v2", "MemsetAsync hipMemsetD8Async cuMemsetD8Async",
        |call, queue, to: u64, value: u8, len: u64| call.fill(End::rows(to, 0), &[value], [len, 1, 1], queue));
    both!(table, "hipMemsetD16 cuMemsetD16_v2", "hipMemsetD16Async cuMemsetD16Async", |call, queue, to: u64, value: u16, count: u64| {
        call.fill(End::rows(to, 0), &value.to_le_bytes(), [count.saturating_mul(2), 1, 1], queue)
    });
    both!(table, "hipMemsetD32 cuMemsetD32_v2", "hipMemsetD32Async cuMemsetD32Async", |call, queue, to: u64, value: u32, count: u64| {
        call.fill(End::rows(to, 0), &value.to_le_bytes(), [count.saturating_mul(4), 1, 1], queue)
    });
    both!(table, "Memset2D", "Memset2DAsync", |call, queue, to: u64, pitch: u64, value: u8, width: u64, height: u64| {
        call.fill(End::rows(to, pitch), &[value], [width, height, 1], queue)
    });
    both!(table, "Memset3D", "Memset3DAsync",
        |call, queue, to: [u64; 4], value: u8, extent: Extent| call.fill(End::volume(to, [0; 3]), &[value], extent, queue));
}

impl Call<'_> {
    fn side(&self, address: u64) -> Side {
        match self.process.allocations.host_at(address) {
            Some((_, host)) if host.kind == HostKind::Registered => Side::Registered,
            Some(_) => Side::Shared,
            None => match self.process.machine.owner_near(address) {
                None | Some(Owner::Host) => Side::Pageable,
                Some(_) => Side::Device,
            },
        }
    }

    /// The address of `len` bytes of a variable.
    fn symbol_bytes(&mut self, symbol: u64, offset: u64, len: u64) -> Outcome<u64> {
        let (name, addresses) = self.registered_variable(symbol)?;
        let size = addresses.end - addresses.start;
        if offset.saturating_add(len) > size {
            let name = lowering::names::demangle(&name);
            return self.checked(Err(Cause::OutOfBounds.because(format!(
                "a copy of {len} bytes in `{name}` at byte {offset} is outside its {size} bytes"
            ))));
        }
        Ok(addresses.start + offset)
    }

    fn copy_bytes(&mut self, to: u64, from: u64, len: u64, kind: u32, queue: Queue) -> Outcome {
        self.copy(End::rows(to, 0), End::rows(from, 0), [len, 1, 1], kind, queue)
    }

    fn copy_volume(&mut self, parameters: u64, queue: Queue) -> Outcome {
        require(parameters != 0, Status::InvalidValue)?;
        let words = self.caller.read_words(parameters, 20)?;
        if words[0] | words[8] != 0 {
            return Err(self.unsupported("arrays, which are for textures, are not supported"));
        }
        let three = |at: usize| [words[at], words[at + 1], words[at + 2]];
        let end = |at: usize| {
            End::volume(std::array::from_fn(|part| words[at + 4 + part]), three(at + 1))
        };
        self.copy(end(8), end(0), three(16), words[19] as u32, queue)
    }

    fn copy(&mut self, to: End, from: End, extent: Extent, kind: u32, queue: Queue) -> Outcome {
        let (Queue::Waiting(stream) | Queue::Async(stream)) = queue;
        let stream = self.stream(stream)?;
        require(
            kind <= INFERRED || kind == WITHIN_DEVICE_BY_ENGINE,
            Status::InvalidMemcpyDirection,
        )?;
        if !(to.check(extent)? & from.check(extent)?) {
            return Ok(());
        }
        let sides = [self.side(to.0), self.side(from.0)];
        // HIP goes by the addresses alone, and CUDA refuses pageable memory as the device's.
        let on_device = [[TO_DEVICE, WITHIN_DEVICE], [TO_HOST, WITHIN_DEVICE]]
            .map(|kinds| kinds.contains(&kind));
        let is_misnamed = (0..2).any(|end| on_device[end] && sides[end] == Side::Pageable);
        if is_misnamed && self.interface != Interface::Hip {
            self.warn(&self.operation(), "is refused: it names host memory as the device's");
            return Err(Status::InvalidValue.into());
        }
        if self.process.streams.can_overlap {
            let ends = [(to, AccessKind::Write), (from, AccessKind::Read)].into_iter().zip(sides);
            let touches = ends.filter(|&(_, side)| side != Side::Pageable);
            let touches = touches.map(|((end, kind), _)| end.touch(kind, extent)).collect();
            self.queue(stream, &self.operation(), touches)?;
        }
        if sides[1] == Side::Device
            && sides[0] != Side::Device
            && self.settings.program.options.check_races
        {
            self.require_set(from, extent)?;
        }
        for (to, from) in to.ranges(extent).zip(from.ranges(extent)) {
            self.copy_row([to.start, from.start], sides, extent[0])?;
        }
        // The host waits for any copy into pageable memory, and for none within the device.
        let waits = matches!(queue, Queue::Waiting(_)) && sides != [Side::Device; 2];
        if waits || sides[0] == Side::Pageable {
            self.process.streams.wait_for(stream);
        }
        Ok(())
    }

    /// Programs often copy a whole buffer back and read a part, so bytes that nothing has written
    /// are a finding only if there are no others.
    fn require_set(&mut self, from: End, extent: Extent) -> Outcome {
        let (mut unset, mut has_set_bytes) = (None, false);
        for row in from.ranges(extent) {
            let found = self.process.machine.unset_bytes(row.start, extent[0]);
            let found = self.checked(found)?;
            has_set_bytes |= found.as_ref().is_none_or(|unset| !unset.is_all);
            unset = unset.or(found);
        }
        match unset {
            Some(Unset { first, .. }) if has_set_bytes => {
                let what = format!(
                    "copies bytes that nothing has set, first in {first}, and they arrive as filler"
                );
                self.warn(&self.operation(), &what);
                Ok(())
            }
            Some(Unset { first, .. }) => {
                let message =
                    format!("nothing has set any of the bytes that are copied from {first}");
                self.checked(Err(Cause::Uninitialized.because(message).about(first)))
            }
            None => Ok(()),
        }
    }

    fn copy_row(&mut self, [to, from]: [u64; 2], sides: [Side; 2], len: u64) -> Outcome {
        for (address, side) in [to, from].into_iter().zip(sides) {
            if side.is_in_machine() {
                self.checked(self.process.machine.require_inside(address, len))?;
            }
        }
        if sides == [Side::Device; 2] {
            let copied = self.process.machine.copy(to, from, len);
            return self.checked(copied);
        }
        let bytes = match sides[1].is_in_machine() {
            true => self.checked(self.process.machine.read(from, len))?,
            false => self.caller.read(from, len)?,
        };
        if !sides[0].is_in_machine() {
            return Ok(self.caller.write(to, &bytes)?);
        }
        let uploaded = self.process.machine.upload(to, &bytes);
        self.checked(uploaded)
    }

    fn fill(&mut self, to: End, pattern: &[u8], extent: Extent, queue: Queue) -> Outcome {
        let (Queue::Waiting(stream) | Queue::Async(stream)) = queue;
        let (stream, side) = (self.stream(stream)?, self.side(to.0));
        if !to.check(extent)? {
            return Ok(());
        }
        require(side != Side::Pageable, Status::InvalidValue)?;
        if self.process.streams.can_overlap {
            self.queue(stream, &self.operation(), vec![to.touch(AccessKind::Write, extent)])?;
        }
        for row in to.ranges(extent) {
            let filled = self.process.machine.fill(row.start, extent[0], pattern);
            self.checked(filled)?;
            if side == Side::Registered {
                self.caller
                    .write(row.start, &pattern.repeat(extent[0] as usize / pattern.len()))?;
            }
        }
        if side != Side::Device && matches!(queue, Queue::Waiting(_)) {
            self.process.streams.wait_for(stream);
        }
        Ok(())
    }
}
