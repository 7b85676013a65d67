//! What an executor calls while it runs one workgroup.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::access::{Access, Kind, MemoryId, Order, Site, Space, Spaces};
use super::clock::{Clock, Time};
use super::detail::{Interrupt, Refinement};
use super::global::GlobalShadow;
use super::guards::LatestReads;
use super::history::{Judge, RacyLane};
use super::launch::Checker;
use super::ordering::{Fact, Graph, MAX_NODES, Observers, WaveAccess};
use super::screen::Screen;
use super::shadow::LdsShadow;
use crate::lanes::lanes;
use crate::lock;

/// The checks of one resident workgroup. It is reused for one workgroup after another.
///
/// An atomic access is up to three calls, with no other atomic on that location between them:
/// [`Self::acquire_from`] if it reads, [`Self::access`], and [`Self::release_into`] if it writes.
pub(crate) struct WorkgroupChecker<'a> {
    checker: &'a Checker<'a>,
    checks_races: bool,
    ordinal: u32,
    clock: Clock,
    /// Whether any of its threads has released.
    has_released: bool,
    lds: Vec<LdsShadow>,
    globals: FxHashMap<MemoryId, GlobalShadow>,
    latest_reads: LatestReads,
    /// By space, if its order is being followed.
    observers: [Option<Observers>; 2],
    lds_graph: Mutex<Graph>,
}

impl Drop for WorkgroupChecker<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl<'a> WorkgroupChecker<'a> {
    pub(crate) fn new(checker: &'a Checker<'a>) -> Self {
        let shape = checker.attempt.shape;
        let waves = shape.threads.div_ceil(shape.wave_size) as usize;
        Self {
            checker,
            checks_races: shape.checks_races,
            ordinal: 0,
            clock: Clock::new(waves),
            has_released: false,
            lds: Vec::new(),
            globals: FxHashMap::default(),
            latest_reads: LatestReads::default(),
            observers: [None, None],
            lds_graph: Mutex::default(),
        }
    }

    /// Becomes the workgroup with that ordinal.
    pub(crate) fn start(&mut self, ordinal: u64) {
        self.end();
        self.latest_reads.clear();
        let attempt = &self.checker.attempt;
        (self.ordinal, self.has_released) = (ordinal as u32, false);
        self.clock.restart();
        self.lds.iter_mut().for_each(LdsShadow::restart);
        let observers = || Observers::new(attempt.shape.threads as usize);
        self.observers = attempt.detail.follows_order.map(|follows| follows.then(observers));
        self.lds_graph = Mutex::default();
    }

    pub(crate) fn now(&self) -> Time {
        self.clock.now
    }

    /// Barriers have ordered every access to the space that was made before this time.
    pub(crate) fn settled(&self, space: Space) -> Time {
        self.clock.settled[space as usize]
    }

    /// Whether the last barrier left a write to the space incomplete.
    pub(crate) fn lacks_fence(&self, space: Space) -> bool {
        self.settled(space) < self.clock.barrier
    }

    /// Whether atomics are being followed, so that it matters in which order a wave's lanes make one.
    pub(crate) fn follows_order(&self) -> bool {
        self.observers.iter().any(Option::is_some)
    }

    /// Records an access, and gives the lanes in which it races.
    #[inline]
    pub(crate) fn access<Offset: Copy + Into<u64>>(
        &mut self,
        access: &Access<'_, Offset>,
    ) -> Result<Vec<RacyLane>, Interrupt> {
        let &Access { wave, kind, memory, len, footprint, .. } = access;
        match self.admit((wave, footprint.mask), kind, memory, len)? {
            true => Ok(self.record(access)?),
            false => Ok(Vec::new()),
        }
    }

    /// Deals with an access if that needs no offsets. Otherwise it gives true, and
    /// [`Self::access`] has to follow.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        (wave, mask): (usize, u64),
        kind: Kind,
        memory: MemoryId,
        len: u64,
    ) -> Result<bool, Interrupt> {
        if kind.writes() && memory != MemoryId::Hostcalls {
            self.clock.write(wave, mask, memory.space())?;
        }
        let is_recorded = match memory {
            _ if !self.checks_races => Some(false),
            MemoryId::Stack(_) | MemoryId::Slab(_) | MemoryId::Hostcalls => Some(false),
            MemoryId::Lds(index) => {
                let (now, settled) = (self.clock.now, self.settled(Space::Lds));
                if index as usize >= self.lds.len() {
                    self.add_lds_shadows(index);
                }
                self.lds[index as usize].admit(kind, now, settled)
            }
            MemoryId::Global(_) | MemoryId::Heap(_) => {
                let shared = || GlobalShadow::new(memory, self.checker.shadow(memory, len));
                self.globals.entry(memory).or_insert_with(shared).admit(kind)
            }
        };
        Ok(is_recorded.ok_or(Refinement::ScreenAll(memory))?)
    }

    #[cold]
    fn add_lds_shadows(&mut self, last: u32) {
        for next in self.lds.len() as u32..=last {
            let detail = self.checker.attempt.detail.objects.get(&MemoryId::Lds(next));
            self.lds.push(LdsShadow::new(&detail.cloned().unwrap_or_default()));
        }
    }

    /// The second half of [`Self::access`].
    pub(crate) fn record<Offset: Copy + Into<u64>>(
        &mut self,
        access: &Access<'_, Offset>,
    ) -> Result<Vec<RacyLane>, Refinement> {
        let Access { wave, site, kind, is_volatile, memory, len, footprint, stored } = *access;
        let (space, own) = (memory.space(), self.wave_access(wave, footprint.mask));
        let (attempt, graph) =
            (&self.checker.attempt, [&self.lds_graph, &self.checker.graph][space as usize]);
        if let Some(&refinement) = attempt.late_refinement.get() {
            return Err(refinement);
        }
        let mut judge = Judge {
            attempt,
            clock: &self.clock,
            order: self.observers[space as usize].as_mut().map(|observers| (observers, graph)),
            own,
            site,
            kind,
            is_volatile: is_volatile || !matches!(kind, Kind::Read | Kind::Write),
            memory,
            stored,
            racy: Vec::new(),
        };
        let times = [own.time, self.clock.settled[space as usize], judge.synchronised()];
        let screen = Screen::new((wave, attempt.shape.wave_size), kind, times);
        let keeps_histories = if let MemoryId::Lds(index) = memory {
            let shadow = &mut self.lds[index as usize];
            shadow.record(&mut judge, &screen, footprint, len)?;
            shadow.keeps_histories()
        } else if let Some(shadow) = self.globals.get_mut(&memory) {
            shadow.record(&mut judge, &screen, footprint)?;
            shadow.keeps_histories()
        } else {
            false
        };
        if keeps_histories {
            self.latest_reads.note(access, &attempt.guards);
        }
        Ok(judge.racy)
    }

    /// A thread branches on a read that races only with atomics. That is no finding if the
    /// instruction turns out to guard an atomic of the location that it reads.
    pub(crate) fn report_unless_guard(&self, read: Site, finding: impl FnOnce() -> Finding) {
        lock(&self.checker.attempt.guards).doubt(read, finding);
    }

    fn end(&mut self) {
        for shadow in self.globals.values_mut() {
            if let Err(refinement) = shadow.end_workgroup() {
                self.checker.attempt.late_refinement.get_or_init(|| refinement);
            }
        }
        // The next workgroup will use the same buffers, but other heap blocks.
        self.globals.retain(|memory, _| matches!(memory, MemoryId::Global(_)));
    }

    /// The workgroup passes a barrier. For each wave, `needs_fence` gives the lanes whose writes
    /// the barrier orders only if a release has followed them.
    pub(crate) fn barrier(&mut self, needs_fence: impl Fn(usize) -> u64) -> Result<(), Finding> {
        self.clock.pass_barrier(needs_fence)?;
        self.latest_reads.clear();
        self.in_graphs(Spaces::ALL, 0, |observers, graph, _| observers.barrier(graph))
    }

    /// Orders the accesses that these lanes have made before those that they will make.
    /// `is_whole_wave` if the wave's other lanes have all exited.
    pub(crate) fn synchronise(
        &mut self,
        wave: usize,
        together: u64,
        is_whole_wave: bool,
        spaces: Spaces,
    ) -> Result<(), Finding> {
        let (now, shape) = (self.clock.tick()?, self.checker.attempt.shape);
        if is_whole_wave {
            for space in spaces.iter() {
                self.clock.waves[space as usize][wave].synchronised = now;
            }
        } else {
            self.note_synchronisation();
        }
        self.in_graphs(spaces, wave, |observers, graph, past| {
            let threads = lanes(together).map(|lane| shape.actor(wave, lane));
            observers.synchronise(graph, threads, (!is_whole_wave).then(|| past(together)));
        })
    }

    /// These lanes learn what any of them has acquired. Their own accesses stay unordered.
    pub(crate) fn pass_on(&mut self, wave: usize, together: u64) -> Result<(), Finding> {
        let shape = self.checker.attempt.shape;
        self.in_graphs(Spaces::ALL, wave, |observers, graph, _| {
            observers.synchronise(graph, lanes(together).map(|lane| shape.actor(wave, lane)), None);
        })
    }

    /// The spaces in which a release fence follows every write of these lanes.
    pub(crate) fn fenced_spaces(&self, wave: usize, lanes: u64) -> Spaces {
        self.clock.fenced_spaces(wave, lanes)
    }

    pub(crate) fn fence(&mut self, wave: usize, mask: u64, order: Order) -> Result<(), Finding> {
        self.release(wave, mask, order)?;
        self.for_threads(wave, mask, order.spaces, |observers, graph, _, thread, past| {
            observers.fence(graph, thread, order, past);
        })
    }

    /// Each lane reads a location atomically, and so sees what was released into it.
    pub(crate) fn acquire_from(
        &mut self,
        (wave, mask): (usize, u64),
        order: Order,
        memory: MemoryId,
        offset: impl Fn(usize) -> u64,
    ) -> Result<(), Finding> {
        if memory == MemoryId::Hostcalls {
            return Ok(());
        }
        let order = self.checker.attempt.shape.order_of(order, memory);
        for space in Spaces::ALL.iter() {
            let order = order.within(space);
            self.for_threads(
                wave,
                mask,
                Spaces::only(space),
                |observers, graph, lane, thread, past| {
                    observers.atomic_read(
                        graph,
                        thread,
                        order,
                        (memory, offset(lane), past.own.workgroup),
                    );
                },
            )?;
        }
        Ok(())
    }

    /// Each lane writes a location atomically. `is_update` unless that is a mere store.
    pub(crate) fn release_into(
        &mut self,
        (wave, mask): (usize, u64),
        order: Order,
        memory: MemoryId,
        offset: impl Fn(usize) -> u64,
        is_update: bool,
    ) -> Result<(), Finding> {
        if memory == MemoryId::Hostcalls {
            return Ok(());
        }
        let order = self.checker.attempt.shape.order_of(order, memory);
        self.release(wave, mask, order)?;
        if self.has_released {
            self.note_synchronisation();
        }
        for space in Spaces::ALL.iter() {
            let order = order.within(space);
            self.for_threads(
                wave,
                mask,
                Spaces::only(space),
                |observers, graph, lane, thread, past| {
                    observers.atomic_write(
                        graph,
                        thread,
                        order,
                        (memory, offset(lane)),
                        past,
                        is_update,
                    );
                },
            )?;
        }
        Ok(())
    }

    /// Separates the accesses that a release covers from those that follow it.
    fn release(&mut self, wave: usize, mask: u64, order: Order) -> Result<(), Finding> {
        if order.releases {
            self.has_released = true;
            self.clock.release(wave, mask, order.scope, order.spaces);
            if self.follows_order() {
                self.clock.tick()?;
            }
        }
        Ok(())
    }

    fn note_synchronisation(&self) {
        // Loading first keeps CPU threads from taking the cache line from each other.
        if !self.checker.attempt.has_synchronised.load(SeqCst) {
            self.checker.attempt.has_synchronised.store(true, SeqCst);
        }
    }

    fn wave_access(&self, wave: usize, lanes: u64) -> WaveAccess {
        WaveAccess { workgroup: self.ordinal, wave: wave as u8, lanes, time: self.clock.now }
    }

    /// Calls `update` for each of the spaces whose order is being followed. Its last argument gives
    /// what some lanes of the wave have done so far, and what barriers have told them.
    #[inline]
    fn in_graphs(
        &mut self,
        spaces: Spaces,
        wave: usize,
        mut update: impl FnMut(&mut Observers, &mut Graph, &dyn Fn(u64) -> Fact),
    ) -> Result<(), Finding> {
        let own = self.wave_access(wave, 0);
        for space in spaces.iter().map(|space| space as usize) {
            let Some(observers) = &mut self.observers[space] else { continue };
            let mut graph = lock([&self.lds_graph, &self.checker.graph][space]);
            update(observers, &mut graph, &|lanes| Fact {
                own: WaveAccess { lanes, ..own },
                wave_time: self.clock.waves[space][wave].synchronised,
                barrier_time: self.clock.settled[space],
            });
            if graph.is_full() {
                return Err(Cause::Unsupported.because(format!(
                    "the launch synchronises through atomics or parts of waves more than the {MAX_NODES} times that can be followed"
                )));
            }
        }
        Ok(())
    }

    /// Like [`Self::in_graphs`], for every lane of `mask` with its thread and its past.
    #[inline]
    fn for_threads(
        &mut self,
        wave: usize,
        mask: u64,
        spaces: Spaces,
        mut each: impl FnMut(&mut Observers, &mut Graph, usize, usize, Fact),
    ) -> Result<(), Finding> {
        let shape = self.checker.attempt.shape;
        self.in_graphs(spaces, wave, |observers, graph, past| {
            for lane in lanes(mask) {
                let past = past(if shape.is_lockstep { u64::MAX } else { 1 << lane });
                each(observers, graph, lane, shape.actor(wave, lane), past);
            }
        })
    }
}
