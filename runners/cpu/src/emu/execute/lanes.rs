//! Moves between lanes.

use crate::emu::instruction::{Absent, LaneOp, Selectors};
use crate::emu::row::{self, Row};
use crate::emu::wave::{Uniform, Wave};
use crate::lanes::{MAX_LANES, first_lane, lanes, lanes_where};
use crate::permute::permute_partner;

/// What each active lane reads from the lane that `from` names, and the lanes that got a value.
pub(super) fn gather(
    source: &Row,
    wave: &Wave,
    policy: Absent,
    from: impl Fn(usize) -> Option<usize>,
) -> (Row, u64) {
    let readable = if policy.reads_inactive { wave.all_lanes } else { wave.exec() };
    let mut gathered = [0; MAX_LANES];
    let valid = lanes_where(wave.exec(), |lane| {
        let from = from(lane).map(|from| from % MAX_LANES).filter(|from| readable >> from & 1 != 0);
        gathered[lane] = from.map_or(0, |from| source[from]);
        from.is_some() || policy.reads_zero
    });
    (gathered, valid)
}

impl LaneOp {
    pub(super) fn execute(&self, wave: &mut Wave) {
        let last_lane = wave.all_lanes.trailing_ones() as usize - 1;
        let numbered = |lane: Uniform| wave.read(lane) as usize & last_lane;
        let (destination, (values, mask)) = match *self {
            Self::Read { destination, source, lane } => {
                let lane = lane.map_or_else(|| first_lane(wave.exec()), numbered);
                return wave.set_word(destination, wave.row(source)[lane]);
            }
            Self::Write { destination, source, lane } => {
                let (lane, value) = (numbered(lane), wave.read(source) as u32);
                return wave.row_mut(destination)[lane] = value;
            }
            Self::Swap { registers, span } => {
                let [first, second] = registers.map(|register| *wave.row(register));
                for lane in lanes(wave.exec()) {
                    let (to, from) = if lane & span != 0 { (0, second) } else { (1, first) };
                    wave.row_mut(registers[to])[lane] = from[lane ^ span];
                }
                return;
            }
            Self::Rows { destination, source, selectors, crosses, policy } => {
                let position = |lane: usize| match selectors {
                    Selectors::Packed(words) => wave.read(words[lane % 16 / 8]) >> (lane % 8 * 4),
                    Selectors::PerLane(register) => wave.row(register)[lane].into(),
                };
                let row = |lane: usize| lane & !15 ^ if crosses { 16 } else { 0 };
                let from = |lane| Some(row(lane) | position(lane) as usize & 15);
                (destination, gather(wave.row(source), wave, policy, from))
            }
            Self::Permute { destination, source, address, offset, span, reads } => {
                let (source, address) = (wave.row(source), wave.row(address));
                let other = |lane: usize| {
                    let byte = address[lane].wrapping_add(offset);
                    permute_partner(lane as u64, byte.into(), span as u64) as usize
                };
                if reads {
                    let policy = Absent { reads_inactive: false, reads_zero: true };
                    (destination, gather(source, wave, policy, |lane| Some(other(lane))))
                } else {
                    let mut sent = [0; MAX_LANES];
                    lanes(wave.exec()).for_each(|lane| sent[other(lane)] = source[lane]);
                    (destination, (sent, wave.exec()))
                }
            }
        };
        row::blend(wave.row_mut(destination), mask, &values);
    }
}
