//! What an executor tells the checker, and the races that it hears back.

use lowering::ir::SyncScope;
use results::AccessKind;

use crate::lanes::{MAX_LANES, for_lanes, lanes, vectorised};

/// The executor's number for an instruction.
pub(crate) type Site = u32;

/// A piece of memory with bounds of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MemoryId {
    /// An allocation or a variable, by its index.
    Global(u32),
    /// A block from a kernel's `malloc`, by its number.
    Heap(u32),
    /// A block that ROCm's `malloc` divides up itself, or with number 0 the rest of its state. It
    /// is not checked, because that code orders its accesses in ways that only the hardware knows.
    Slab(u32),
    /// The buffer through which AMD kernels talk to the host. It is not checked, and its atomics
    /// order nothing, or a `printf` would hide races.
    Hostcalls,
    /// An LDS variable or a whole block of LDS, by a small index.
    Lds(u32),
    /// The stack slot that this instruction allocates. Only one thread can reach it.
    Stack(Site),
}

impl MemoryId {
    /// Whether this is global memory that holds a program's data.
    pub(crate) fn is_global_data(self) -> bool {
        matches!(self, Self::Global(_) | Self::Heap(_) | Self::Slab(_))
    }

    /// What this memory shares its level of detail with. Heap blocks are too many for a replay each.
    pub(super) fn class(self) -> Self {
        if let Self::Heap(_) = self { Self::Heap(0) } else { self }
    }

    pub(crate) fn space(self) -> Space {
        if let Self::Lds(_) = self { Space::Lds } else { Space::Global }
    }
}

/// Memory that threads share. A fence or a wait can order one space and not the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Lds,
    Global,
}

/// A set of [`Space`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spaces {
    pub lds: bool,
    pub global: bool,
}

impl Spaces {
    pub(crate) const ALL: Self = Self { lds: true, global: true };

    pub(crate) fn only(space: Space) -> Self {
        Self { lds: space == Space::Lds, global: space == Space::Global }
    }

    pub(crate) fn contains(self, space: Space) -> bool {
        if space == Space::Lds { self.lds } else { self.global }
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Space> {
        self.lds.then_some(Space::Lds).into_iter().chain(self.global.then_some(Space::Global))
    }
}

/// The ordering that a fence or an atomic access gives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    pub acquires: bool,
    pub releases: bool,
    pub scope: SyncScope,
    /// The spaces whose accesses it orders.
    pub spaces: Spaces,
}

impl Order {
    /// An ordering of every space.
    pub(crate) fn new(acquires: bool, releases: bool, scope: SyncScope) -> Self {
        Self { acquires, releases, scope, spaces: Spaces::ALL }
    }

    /// The ordering as one space sees it: relaxed, unless it is among those that are ordered.
    pub(super) fn within(self, space: Space) -> Self {
        let applies = self.spaces.contains(space);
        Self { acquires: self.acquires && applies, releases: self.releases && applies, ..self }
    }
}

/// What an access does. An atomic update that stores counts as a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Read,
    Write,
    AtomicRead(SyncScope),
    AtomicWrite(SyncScope),
}

impl Kind {
    #[inline]
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite(_))
    }

    /// The threads towards which it is atomic.
    #[inline]
    pub(crate) fn scope(self) -> SyncScope {
        match self {
            Self::Read | Self::Write => SyncScope::Thread,
            Self::AtomicRead(scope) | Self::AtomicWrite(scope) => scope,
        }
    }

    /// Whether two threads conflict, if `distance` is the narrowest scope that includes both.
    #[inline]
    pub(super) fn conflicts(self, other: Self, distance: SyncScope) -> bool {
        (self.writes() || other.writes()) && self.scope().min(other.scope()) < distance
    }
}

impl From<Kind> for AccessKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Read => Self::Read,
            Kind::Write => Self::Write,
            Kind::AtomicRead(_) => Self::AtomicRead,
            Kind::AtomicWrite(_) => Self::AtomicWrite,
        }
    }
}

/// Where some lanes of a wave access one object. Each stays inside it.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a, Offset = u64> {
    pub mask: u64,
    pub offsets: &'a [Offset; MAX_LANES],
    /// The bytes that each lane accesses: 1 to 64.
    pub size: u32,
}

/// Neighbouring lanes that access neighbouring elements, or all the same one.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub lane: usize,
    pub count: usize,
    pub offset: u64,
    pub size: u64,
    /// `size`, or 0.
    pub stride: u64,
}

impl Segment {
    pub(super) fn single(lane: usize, offset: u64, size: u64) -> Self {
        Self { lane, count: 1, offset, size, stride: size }
    }
}

impl<Offset: Copy + Into<u64>> Footprint<'_, Offset> {
    /// Whether the first lanes are not neighbours, and each lane accesses one aligned element. Such
    /// an access is quicker to take lane by lane than in segments.
    #[inline(always)]
    pub(super) fn is_scattered(self) -> bool {
        let (size, mut first) = (u64::from(self.size), lanes(self.mask));
        let mut offset = || first.next().map(|lane| self.offsets[lane].into());
        let (Some(a), Some(b)) = (offset(), offset()) else { return false };
        if a == b || a + size == b || !matches!(size, 1 | 2 | 4 | 8) {
            return false;
        }
        let mut all_bits = 0;
        for_lanes(self.mask, |lane| all_bits |= self.offsets[lane].into());
        all_bits % size == 0
    }

    #[inline(always)]
    pub(super) fn segments(self) -> impl Iterator<Item = Segment> {
        let (mut rest, size) = (self.mask, u64::from(self.size));
        std::iter::from_fn(move || {
            let lane = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            let offsets = &self.offsets[lane..][..(rest >> lane).trailing_ones() as usize];
            let offset = offsets[0].into();
            let repeats = offsets.get(1).is_some_and(|&next| next.into() == offset);
            let stride = if repeats { 0 } else { size };
            let follows = |&(at, &next): &(u64, &Offset)| next.into() == offset + at * stride;
            let is_whole = offsets.len() > 2
                && offsets[offsets.len() - 1].into()
                    == offset + (offsets.len() as u64 - 1) * stride
                && vectorised(
                    #[inline(always)]
                    || (0..).zip(offsets).fold(true, |all, pair| all & follows(&pair)),
                );
            let count = match is_whole {
                true => offsets.len(),
                false => (0..).zip(offsets).take_while(follows).count(),
            };
            rest &= !(u64::MAX >> (MAX_LANES - count) << lane);
            Some(Segment { lane, count, offset, size, stride })
        })
    }
}

/// One instruction's access to one object.
pub(crate) struct Access<'a, Offset = u64> {
    pub wave: usize,
    pub site: Site,
    pub kind: Kind,
    /// A volatile access acquires what relaxed atomics have read, as CUDA's documented idioms assume.
    pub is_volatile: bool,
    pub memory: MemoryId,
    /// The bytes in the object.
    pub len: u64,
    pub footprint: Footprint<'a, Offset>,
    /// For a plain write, the byte that a lane stores at a position in its access. Seldom asked.
    pub stored: &'a dyn Fn(usize, u32) -> u8,
}

/// One thread's access, as a race names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    /// The workgroup's ordinal.
    pub workgroup: u32,
    pub thread: u16,
    pub site: Site,
    pub kind: Kind,
}

/// Two conflicting accesses that nothing orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Race {
    pub memory: MemoryId,
    pub offset: u64,
    /// The access that is being made.
    pub own: Event,
    /// A write, made earlier or still to come.
    pub other: Event,
}
