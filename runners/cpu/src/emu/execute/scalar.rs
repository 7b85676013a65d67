//! The scalar unit.

use std::array;
use std::sync::atomic::{Ordering, fence};

use results::Finding;

use crate::emu::instruction::{Effect, ScalarOp, StateOp};
use crate::emu::semantics::{Type, flush_single};
use crate::emu::wave::{Mode, Sgpr, Uniform, Wave, named};

impl ScalarOp {
    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave) {
        let operands = array::from_fn(|position| wave.read(self.sources[position]));
        let (mut value, flag) = match wave.mode.flushes_singles() {
            true => self.flushing(operands),
            false => self.formula.once(&operands),
        };
        match self.effect {
            Effect::None => {}
            Effect::Flag => wave.set_word(named::SCC, flag.into()),
            effect => {
                wave.set_word(named::SCC, (value != 0).into());
                if effect != Effect::NonZero {
                    wave.write(named::EXEC, self.wide, value);
                }
                if effect == Effect::SaveExec {
                    value = operands[1];
                }
            }
        }
        wave.write(self.destination, self.wide, value);
    }

    #[cold]
    fn flushing(&self, mut operands: [u64; 4]) -> (u64, bool) {
        let flush = |value: u64, of| {
            if of == Some(Type::SINGLE) { flush_single(value as u32).into() } else { value }
        };
        for (operand, &of) in operands.iter_mut().zip(self.formula.sources()) {
            *operand = flush(*operand, Some(of));
        }
        let (value, flag) = self.formula.once(&operands);
        (flush(value, self.formula.result()), flag)
    }
}

impl StateOp {
    pub(super) fn execute(&self, wave: &mut Wave) -> Result<(), Finding> {
        match *self {
            Self::ReadMode(register, field) => {
                wave.set_word(register, (wave.mode.bits() & field.mask()) >> field.offset)
            }
            Self::WriteMode(value, field) => {
                let written = (wave.read(value) as u32) << field.offset & field.mask();
                wave.mode = Mode::new(wave.mode.bits() & !field.mask() | written)?;
            }
            Self::Index(operands, index) => {
                wave.indexed = operands;
                if let Some(index) = index {
                    let kept = wave.word(named::M0) & !0xf0ff;
                    wave.set_word(
                        named::M0,
                        kept | u32::from(operands) << 12 | wave.read(index) as u32 & 0xff,
                    );
                }
            }
            Self::MoveIndexed { destination, source, wide, reads } => {
                // Beyond the general registers, the hardware reads the first and writes none.
                let offset = |register: Sgpr| {
                    let register = register.checked_add(wave.word(named::M0).try_into().ok()?)?;
                    (register < named::VCC).then_some(register)
                };
                let (destination, source) = match source {
                    Uniform::Register(first) if reads => {
                        (destination, Uniform::Register(offset(first).unwrap_or(0)))
                    }
                    _ => (offset(destination).unwrap_or(named::DISCARD), source),
                };
                wave.write(destination, wide, wave.read(source));
            }
            Self::ReadClock(register) => wave.write(register, true, wave.executed),
            Self::Arrive => wave.arrivals += 1,
            Self::Fence => fence(Ordering::SeqCst),
        }
        Ok(())
    }
}
