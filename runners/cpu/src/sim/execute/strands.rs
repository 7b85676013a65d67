//! The groups of a wave's lanes that are at the same place.

use crate::sim::program::Pc;

/// A call in progress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Frame {
    pub call: Pc,
    /// The callee's first operation and first row, and the row after its last.
    pub entry: Pc,
    pub base: u32,
    pub end: u32,
    /// The stack, up to here, that a compiler could not have foreseen.
    pub dynamic_stack: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Ready,
    /// Polling memory, and letting the others run first.
    Yielded,
    AtBarrier,
    /// Waiting for these lanes.
    Converging(u64),
}

#[derive(Clone, Default)]
pub(super) struct Strand {
    pub frames: Vec<Frame>,
    /// The next operation, or the one that it waits at.
    pub pc: Pc,
    pub mask: u64,
    pub state: State,
}

impl Strand {
    /// Where it is in the kernel, then in each function that has been called.
    pub(super) fn path(&self) -> impl Iterator<Item = Pc> {
        self.frames.iter().map(|frame| frame.call).chain([self.pc])
    }
}

/// Lanes reconverge because the strand that is furthest behind runs, and strands that meet merge.
#[derive(Default)]
pub(super) struct Strands(pub Vec<Strand>);

impl Strands {
    pub(super) fn insert(&mut self, strand: Strand) {
        match self.0.iter_mut().find(|other| other.pc == strand.pc && other.frames == strand.frames)
        {
            Some(other) => {
                other.mask |= strand.mask;
                // One that was waiting executes its operation again, with the new lanes.
                if (other.state, strand.state) != (State::Yielded, State::Yielded) {
                    other.state = State::Ready;
                }
            }
            None => self.0.push(strand),
        }
    }

    pub(super) fn take_next(&mut self) -> Option<Strand> {
        let ready = self.0.iter().enumerate().filter(|(_, strand)| strand.state == State::Ready);
        let (at, _) = ready.min_by(|(_, a), (_, b)| a.path().cmp(b.path()))?;
        Some(self.0.swap_remove(at))
    }

    /// Makes ready the strands in some states, and says whether there were any.
    pub(super) fn wake(&mut self, is_woken: impl Fn(State) -> bool) -> bool {
        self.0
            .iter_mut()
            .filter(|strand| is_woken(strand.state))
            .map(|strand| strand.state = State::Ready)
            .count()
            > 0
    }

    pub(super) fn at_barrier(&self) -> impl Iterator<Item = &Strand> {
        self.0.iter().filter(|strand| strand.state == State::AtBarrier)
    }
}
