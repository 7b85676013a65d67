//! The instructions in which a warp's lanes exchange values.

use super::atomics::update;
use super::statements::{Problem, Translated};
use super::step::{B32, PREDICATE, Step};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::formula::formula;
use crate::sim::program::{Action, InactiveLane, Special};

const SHUFFLE_MODES: [&str; 4] = ["up", "down", "bfly", "idx"];

impl Emitter {
    fn votes(&mut self, vote: Scalar) -> Scalar {
        self.produce(Action::Ballot, &[vote], 32)
    }

    fn active_lanes(&mut self) -> Scalar {
        self.votes(Scalar::constant(1, 1))
    }

    pub(super) fn read_lane(&mut self, value: Scalar, lane: Scalar) -> Scalar {
        let action = Action::ReadLane { width: value.width, inactive: InactiveLane::Undefined };
        self.produce(action, &[value, lane], value.width)
    }
}

impl Step<'_, '_> {
    /// Waits for the lanes that an operand names, and gives them. Without `.sync`, they are those
    /// that happen to be active.
    fn members(&mut self, at: usize) -> Translated<Scalar> {
        if !self.has("sync") {
            return Ok(self.emit().active_lanes());
        }
        let members = self.input(at, B32)?;
        self.emit().effect(Action::Converge { orders_memory: false }, &[members]);
        Ok(members)
    }

    pub(super) fn shuffle(&mut self) -> Translated<()> {
        let mode = self.take(|word| SHUFFLE_MODES.iter().position(|&it| it == word));
        let (mode, _) = (mode.ok_or(Problem::Unknown)? as u64, self.one_of(&["b32"])?);
        self.members(4)?;
        let ([value, by, bounds], lane) = (self.inputs(B32)?, self.special(Special::Lane));
        let source =
            formula!(|[lane, by, bounds, _], mode| shuffle_source(mode, lane, by, bounds)
                .unwrap_or(lane));
        let source = self.emit().compute(source.giving(32).with(mode), &[lane, by, bounds]);
        let read = self.emit().read_lane(value, source);
        self.result_pair(read, |emit| {
            let in_range =
                formula!(|[lane, by, bounds, _], mode| shuffle_source(mode, lane, by, bounds)
                    .is_some()
                    .into());
            emit.compute(in_range.giving(1).with(mode), &[lane, by, bounds])
        })
    }

    pub(super) fn vote(&mut self) -> Translated<()> {
        self.integer_type()?;
        if self.mnemonic == "activemask" {
            let active = self.emit().active_lanes();
            return self.result(active);
        }
        let (mode, members) = (self.one_of(&["all", "any", "uni", "ballot"])?, self.members(2)?);
        let ([vote], emit) = (self.inputs(PREDICATE)?, self.emit());
        let tally = |emit: &mut Emitter, wanted: bool| {
            let counted = if wanted { vote } else { emit.not(vote) };
            let votes = emit.votes(counted);
            emit.and(votes, members)
        };
        let counted = tally(emit, mode != "all");
        let result = match mode {
            "ballot" => counted,
            "uni" => {
                let noes = tally(emit, false);
                let (nobody, everybody) = (emit.is_zero(counted), emit.is_zero(noes));
                emit.or(nobody, everybody)
            }
            _ => emit.equality(counted, Scalar::constant(0, 32), mode == "all"),
        };
        self.result(result)
    }

    pub(super) fn over_members(&mut self) -> Translated<()> {
        let members = self.members(self.operand_count().max(1) - 1)?;
        if self.mnemonic == "elect" {
            let (lane, emit) = (self.special(Special::Lane), self.emit());
            let active = emit.active_lanes();
            let present = emit.and(active, members);
            let leader = emit.arithmetic("cttz", present, present)?;
            return self.result_pair(leader, |emit| emit.equality(lane, leader, true));
        }
        let operation = self.one_of(&["any", "all", "add", "min", "max", "and", "or", "xor"])?;
        let ty = self.integer_type()?;
        let ([value], is_match) = (self.inputs(ty)?, self.mnemonic == "match");
        let action =
            if is_match { Some(Action::Match) } else { update(operation, ty).map(Action::Reduce) };
        let emit = self.emit();
        let result = emit.produce(action.ok_or(Problem::Unknown)?, &[value, members], 32);
        if operation != "all" {
            return self.result(result);
        }
        let active = emit.active_lanes();
        let present = emit.and(active, members);
        let all_match = emit.equality(result, present, true);
        let result = emit.select(all_match, present, Scalar::constant(0, 32));
        self.result_pair(result, |_| all_match)
    }
}

/// The lane that `shfl.sync` reads, if that is in range. `bounds` packs a segment mask and a clamp.
fn shuffle_source(mode: u64, lane: u64, by: u64, bounds: u64) -> Option<u64> {
    let (lane, by, segment) = (lane & 31, by & 31, (bounds >> 8) & 31);
    let limit = (lane & segment) | (bounds & 31 & !segment);
    let source = match mode {
        0 => return lane.checked_sub(by).filter(|&source| source >= limit),
        1 => lane + by,
        2 => lane ^ by,
        _ => (lane & segment) | (by & !segment),
    };
    (source <= limit).then_some(source)
}
