//! Checks an LDS plan on the unlowered kernel: variables that are to share bytes must take turns.
//!
//! This watches what really happens, and knows nothing of how the plan was made. A variable is in
//! use from its first access to its last. Another may take its bytes only after a barrier that
//! orders memory, and then the first must never come back.

use device::Overlay;
use results::Cause;

use super::step::{Cpu, Stop};
use crate::check::{Space, Time};
use crate::lanes::first_lane;
use crate::sim::program::Program;

/// For each LDS slot, the slots that share bytes with it.
pub(super) type Rivals = Vec<Vec<usize>>;

/// What one workgroup has done with a variable.
#[derive(Clone, Copy, Default)]
pub(super) struct Tenancy {
    /// The time of its latest access.
    used_at: Option<Time>,
    /// A variable that has had its bytes since.
    evicted_by: Option<usize>,
}

pub(super) fn rivals(program: &Program, kernel: &str, overlays: &[Overlay]) -> Rivals {
    let slot = |symbol: &String| {
        program.lds.iter().position(|variable| !symbol.is_empty() && variable.symbol == *symbol)
    };
    let mut rivals = Rivals::new();
    for overlay in overlays.iter().filter(|overlay| overlay.kernel == kernel) {
        if let [Some(a), Some(b)] = overlay.variables.each_ref().map(slot) {
            rivals.resize(program.lds.len(), Vec::new());
            rivals[a].push(b);
            rivals[b].push(a);
        }
    }
    rivals
}

impl Cpu<'_, '_> {
    /// Notes that the lanes in `mask` access the variable in `slot`.
    pub(super) fn check_overlays(&mut self, slot: usize, mask: u64) -> Result<(), Stop> {
        let Some(rivals) = self.grid.rivals.get(slot) else { return Ok(()) };
        let (tenancies, now) = (&mut self.common.tenancies, Some(self.checks.now()));
        let settled = Some(self.checks.settled(Space::Lds));
        tenancies.resize(self.grid.rivals.len(), Tenancy::default());
        let concurrent = rivals.iter().copied().find(|&rival| tenancies[rival].used_at >= settled);
        let (rival, when) = match (tenancies[slot].evicted_by, concurrent) {
            (_, Some(rival)) => (rival, "with no barrier since an access of"),
            (Some(rival), _) => (rival, "again after an access of"),
            (None, None) => {
                for &rival in rivals {
                    tenancies[rival].evicted_by = tenancies[rival].used_at.map(|_| slot);
                }
                tenancies[slot].used_at = now;
                return Ok(());
            }
        };
        let [own, rival] = [slot, rival].map(|slot| &self.program.lds[slot].name);
        let does = format!("accesses {own} {when} {rival}, and the plan gives both the same bytes");
        Err(self.blame(first_lane(mask), Cause::Lds, &does))
    }
}
