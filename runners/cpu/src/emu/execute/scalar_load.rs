//! Loads by the scalar unit.

use super::access::{outside, unmapped};
use super::buffer::Resource;
use super::executor::{Executed, Executor};
use crate::check::{Kind, Origin, RacyLane};
use crate::emu::flight::Counter;
use crate::emu::instruction::{Element, ScalarLoad};
use crate::emu::uses::Span;
use crate::emu::wave::Uniform;
use crate::machine::Allocation;
use crate::memory::POISON;

impl Executor<'_, '_> {
    pub(super) fn scalar_load(&mut self, load: &ScalarLoad) -> Executed {
        let (wave, Element { bytes, .. }) = (&mut *self.wave, load.element);
        let index = match load.index {
            Uniform::Register(register) => wave.word(register).into(),
            Uniform::Constant(offset) => offset,
        };
        let (offset, size) = (index.wrapping_add_signed(load.offset), bytes.min(4));
        let (base, in_range) = if load.is_buffer {
            let resource = Resource::read(wave, load.base);
            let len = u64::from(resource.records()) * u64::from(resource.stride().max(1));
            (resource.base(), len.saturating_sub(offset).min(bytes.into()) as u32 / size * size)
        } else {
            (wave.pair(load.base), bytes)
        };
        let registers = Span::scalar(load.destination, load.element.words());
        let ticket = wave.flight.issue(Counter::Scalar);
        wave.flight.add_load(ticket, self.site, registers, 1);
        wave.taints.clear(registers, 1);
        registers.slots().for_each(|slot| wave.words_mut(slot).fill(0));
        if in_range == 0 {
            return Ok(());
        }

        let address = base.wrapping_add(offset) & !u64::from(size - 1);
        let what = || format!("a scalar load of {bytes} bytes");
        let Some((memory, offset)) = self.dispatch.object_near(address) else {
            return Err(self.fault(0, unmapped(&what(), address)));
        };
        // The back end widens an aligned load to a whole word or to a power of two.
        let needed = match in_range {
            4 => 1,
            8 | 16 | 32 | 64 if address.is_multiple_of(in_range.into()) => in_range / 2 + 1,
            _ => in_range,
        };
        let object = &memory.object;
        if !object.contains(offset, needed) {
            return Err(self.fault(0, outside(&what(), object, offset)));
        }
        let offset = offset as u64;
        for (slot, offset) in
            registers.slots().zip((offset..offset + u64::from(in_range)).step_by(4))
        {
            let word =
                if offset < object.len { object.store.read(offset, size) as u32 } else { POISON };
            self.wave.words_mut(slot).fill(load.element.extend(word));
        }
        if object.read_only || self.wave.exec() == 0 {
            return Ok(());
        }
        self.check_scalar_load(
            load,
            memory,
            offset,
            (object.len - offset).min(in_range.into()) as u32,
        )
    }

    fn check_scalar_load(
        &mut self,
        load: &ScalarLoad,
        memory: &Allocation,
        offset: u64,
        size: u32,
    ) -> Executed {
        let registers = Span::scalar(load.destination, load.element.words());
        self.taint_undefined((registers, load.element), 0, memory, offset, size);
        let mask = self.wave.exec();
        let kind = self.kind_of(false, load.coherent);
        if kind != Kind::Read {
            self.acquire(memory, mask, |_| offset)?;
            self.wave.polls.note(offset ^ u64::from(self.wave.word(load.destination)) << 32);
        }
        self.note_access(kind, memory, (mask, size), |_| offset);
        let racy = self.record((self.site, kind), memory, (mask, size), |_| offset, None)?;
        for RacyLane { bytes, race, .. } in racy {
            self.taint_bytes((registers, load.element), 0, bytes, Origin::Race(race));
        }
        Ok(())
    }
}
