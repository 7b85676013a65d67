//! The scalar unit.

use std::array;

use crate::emu::instruction::{Effect, Hardware, IndexedMove, ScalarOp, StateOp};
use crate::emu::wave::{Sgpr, Uniform, Wave, named};

impl ScalarOp {
    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave) {
        let operands = array::from_fn(|position| wave.read(self.sources[position]));
        let (mut value, flag) = self.formula.once(&operands);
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
}

impl StateOp {
    pub(super) fn execute(&self, wave: &mut Wave) {
        match *self {
            Self::ReadHardware(register, hardware, field) => {
                let word = match hardware {
                    Hardware::Uniform(operand) => wave.read(operand),
                    Hardware::Clock { high } => wave.executed >> if high { 32 } else { 0 },
                };
                wave.set_word(register, (word as u32 & field.mask()) >> field.offset);
            }
            Self::WriteField(register, value, field) => {
                wave.set_word(register, field.insert(wave.word(register), wave.read(value) as u32));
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
            Self::MoveIndexed(indexed) => {
                let (destination, source) = indexed.operands(wave);
                wave.write(destination, indexed.wide, wave.read(source));
            }
            Self::ReadClock(register) => wave.write(register, true, wave.executed),
            Self::Arrive | Self::Interrupt => {}
        }
    }
}

impl IndexedMove {
    /// Beyond the general registers, the hardware reads the first and writes none.
    pub(in crate::emu) fn operands(self, wave: &Wave) -> (Sgpr, Uniform) {
        let offset = |register: Sgpr| {
            let register = register.checked_add(wave.word(named::M0).try_into().ok()?)?;
            (register < named::VCC).then_some(register)
        };
        match self.source {
            Uniform::Register(first) if self.reads => {
                (self.destination, Uniform::Register(offset(first).unwrap_or(0)))
            }
            source => (offset(self.destination).unwrap_or(named::DISCARD), source),
        }
    }
}
