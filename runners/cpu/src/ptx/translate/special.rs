//! The special registers.

use super::statements::{Problem, Translated};
use super::step::Step;
use crate::arith::int::{self, ones};
use crate::sim::decode::emitter::Scalar;
use crate::sim::formula::formula;
use crate::sim::program::{Action, Special};

/// The starts of the names of those that describe hardware, or a launch that none here is.
const UNSUPPORTED: [&str; 13] = [
    "smid",
    "nsmid",
    "nwarpid",
    "gridid",
    "pm",
    "envreg",
    "cluster",
    "ncluster",
    "is_explicit",
    "total_smem",
    "aggr_smem",
    "reserved_smem",
    "current_graph",
];

impl Step<'_, '_> {
    pub(super) fn special(&mut self, special: Special) -> Scalar {
        self.emit().produce(Action::Read(special), &[], 32)
    }

    pub(super) fn special_register(&mut self, name: &str) -> Translated<Option<Scalar>> {
        let Some(name) = name.strip_prefix('%') else { return Ok(None) };
        let (stem, axis) = name.split_once('.').unwrap_or((name, ""));
        let axis = ["x", "y", "z", "w"].iter().position(|&known| known == axis);
        Ok(Some(match (stem, axis) {
            ("tid" | "ctaid" | "ntid" | "nctaid", Some(3)) => Scalar::constant(0, 32),
            ("tid", Some(axis)) => self.special(Special::Thread(axis)),
            ("ctaid", Some(axis)) => self.special(Special::Workgroup(axis)),
            ("ntid", Some(axis)) => self.special(Special::BlockSize(axis)),
            ("nctaid", Some(axis)) => self.special(Special::GridSize(axis)),
            ("envreg1", _) => self.special(Special::Workspace(32)),
            ("envreg2", _) => self.special(Special::Workspace(0)),
            ("laneid", _) => self.special(Special::Lane),
            ("warpid", _) => self.special(Special::Wave),
            ("dynamic_smem_size", _) => self.special(Special::DynamicLds),
            ("clock" | "clock64" | "globaltimer" | "globaltimer_lo", _) => self.clock(),
            ("clock_hi" | "globaltimer_hi", _) => {
                let clock = self.clock();
                self.emit().extract(clock, 32, 32)
            }
            ("reserved_smem_offset_1", _) => {
                let slots = self.translator.surroundings.slots().ok_or(Problem::Unknown)?;
                Scalar::constant(slots.reserved()?, 32)
            }
            _ if UNSUPPORTED.iter().any(|start| name.starts_with(start)) => {
                return Err(Problem::Unsupported(format!("the special register `%{name}`")));
            }
            _ => return Ok(self.lane_mask(name)),
        }))
    }

    fn clock(&mut self) -> Scalar {
        Scalar { width: 64, ..self.special(Special::Clock) }
    }

    fn lane_mask(&mut self, name: &str) -> Option<Scalar> {
        let mask = match name.strip_prefix("lanemask_")? {
            "eq" => formula!(|[lane, ..], _| int::shl(1, lane, 32)),
            "lt" => formula!(|[lane, ..], _| ones(lane as u32 % 32)),
            "le" => formula!(|[lane, ..], _| ones(lane as u32 % 32 + 1)),
            "ge" => formula!(|[lane, ..], _| int::shl(u64::MAX, lane, 32)),
            "gt" => formula!(|[lane, ..], _| int::shl(u64::MAX - 1, lane, 32)),
            _ => return None,
        };
        let lane = self.special(Special::Lane);
        Some(self.emit().compute(mask.giving(32), &[lane]))
    }
}
