//! Decoded instructions. Every register in them is one that the wave has.

use results::Finding;

use super::flight::Counter;
use super::semantics::{Formula, MAX_SOURCES, Type};
use super::uses::Span;
use super::wave::{Sgpr, Uniform, Vgpr};
use crate::lanes::MAX_LANES;
use crate::matrix::Product;

pub(super) enum Instruction {
    /// It changes only the timing.
    Hint,
    Step(Step),
    Exit(Exit),
}

/// An instruction that the next one follows.
pub(super) enum Step {
    Scalar(ScalarOp),
    Vector(Box<VectorOp>),
    /// Two operations that both read before either writes: dual issue, packed halves, or a swap.
    Pair(Box<[VectorOp; 2]>),
    Lanes(LaneOp),
    ScalarLoad(ScalarLoad),
    Access(Access),
    Matrix(Box<MatrixOp>),
    State(StateOp),
    Counted(Box<Counted>),
    /// By [`Counter`]: how many operations may be left in flight.
    Wait([Option<u8>; 4]),
    Cache(CacheOp),
}

/// A step that uses no memory, but whose result has to be waited for like that of a load.
pub(super) struct Counted {
    pub step: Step,
    pub counter: Counter,
    pub written: Span,
}

#[derive(Clone, Copy)]
pub(super) struct CacheOp {
    pub counter: Option<Counter>,
    /// Whether later loads see what other workgroups have stored.
    pub acquires: bool,
}

/// An instruction that ends a basic block.
pub(super) enum Exit {
    Branch {
        condition: Condition,
        target: u64,
    },
    /// A call saves the address after it in `link`.
    Jump {
        target: Uniform,
        link: Option<Sgpr>,
    },
    /// Waits for the workgroup's other waves, having told them so if `arrives`.
    Barrier {
        arrives: bool,
    },
    /// The instructions after it are decoded for the new mode.
    SetMode(Uniform, Field),
    End,
    Fail(Finding),
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Always,
    Scc(bool),
    /// Whether the lane mask in that register has any lane.
    AnyLane(Sgpr, bool),
}

pub(super) struct ScalarOp {
    pub formula: Formula,
    pub sources: [Uniform; MAX_SOURCES],
    pub destination: Sgpr,
    pub wide: bool,
    pub effect: Effect,
}

/// What a scalar operation does besides giving its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    /// SCC takes the formula's flag.
    Flag,
    /// SCC says whether the value is not zero, as it does for those below.
    NonZero,
    /// EXEC takes the value, and the destination takes the old EXEC.
    SaveExec,
    /// EXEC takes the value too.
    WriteExec,
}

pub(super) struct VectorOp {
    pub formula: Formula,
    pub operands: Operands,
    /// The scalar register that takes the formula's flags.
    pub flags: Option<Sgpr>,
    /// Whether EXEC takes them too.
    pub narrows_exec: bool,
    /// The lanes from which one source comes, if not each lane's own.
    pub shuffle: Option<Box<Shuffle>>,
    /// The operands whose register number is offset by M0: a bit for each source, then [`DESTINATION`].
    pub indexed: u8,
}

/// The destination's bit in a set of indexed operands.
pub(super) const DESTINATION: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub sources: [Option<Source>; MAX_SOURCES],
    pub destination: Option<Destination>,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub place: Place,
    pub of: Type,
    /// Applies to the word that holds the sign.
    pub adjustment: Adjustment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Vector(Vgpr),
    Uniform(Uniform),
    /// Each lane's own bit of a mask.
    Flag(Uniform),
    /// The low or the high word of the mask of the lanes below each lane.
    LowerLanes {
        high: bool,
    },
}

/// Some of a word's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub offset: u8,
    pub width: u8,
}

impl Field {
    pub(super) const WORD: Self = Self { offset: 0, width: 32 };

    pub(super) const fn half(high: bool) -> Self {
        Self { offset: if high { 16 } else { 0 }, width: 16 }
    }

    pub(super) fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width) << self.offset
    }

    /// `word`, with this field holding `value`.
    pub(super) fn insert(self, word: u32, value: u32) -> u32 {
        word & !self.mask() | value << self.offset & self.mask()
    }
}

/// What modifiers do to an operand: take a field of it, then clear and flip its sign bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Adjustment {
    pub field: Field,
    pub sign_extends: bool,
    pub clear: u32,
    pub flip: u32,
}

impl Adjustment {
    pub(super) const NONE: Self =
        Self { field: Field::WORD, sign_extends: false, clear: 0, flip: 0 };
}

#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub register: Register,
    pub holds: Type,
    pub field: Field,
    pub rest: Rest,
}

#[derive(Clone, Copy)]
pub(super) enum Register {
    Vector(Vgpr),
    /// The operation runs once, whatever EXEC holds.
    Scalar(Sgpr),
}

/// What becomes of a register's bits outside the field that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    Zeroed,
    SignExtended,
    Kept,
}

/// A fixed pattern in which lanes read other lanes.
pub(super) struct Shuffle {
    /// The position of the source that is shuffled.
    pub source: usize,
    pub from: [Option<u8>; MAX_LANES],
    /// The lanes that may be written.
    pub enabled: u64,
    pub policy: Absent,
}

/// What a lane does whose source lane is inactive or does not exist.
#[derive(Clone, Copy)]
pub(super) struct Absent {
    pub reads_inactive: bool,
    /// Otherwise it keeps its old value.
    pub reads_zero: bool,
}

/// Moves between lanes, or between a lane and a scalar register.
pub(super) enum LaneOp {
    /// Without a lane, the first active one.
    Read {
        destination: Sgpr,
        source: Vgpr,
        lane: Option<Uniform>,
    },
    Write {
        destination: Vgpr,
        source: Uniform,
        lane: Uniform,
    },
    /// Swaps the odd groups of `span` lanes in the first register with the even ones in the second.
    Swap {
        registers: [Vgpr; 2],
        span: usize,
    },
    /// Within rows of 16 lanes, or from the neighbouring row.
    Rows {
        destination: Vgpr,
        source: Vgpr,
        selectors: Selectors,
        crosses: bool,
        policy: Absent,
    },
    /// Within groups of `span` lanes, by byte addresses. Each lane reads, or else it sends.
    Permute {
        destination: Vgpr,
        source: Vgpr,
        address: Vgpr,
        offset: u32,
        span: usize,
        reads: bool,
    },
}

/// The position in a row of 16 lanes that each lane reads.
#[derive(Clone, Copy)]
pub(super) enum Selectors {
    /// Sixteen of four bits each, for every row alike.
    Packed([Uniform; 2]),
    PerLane(Vgpr),
}

pub(super) struct MatrixOp {
    pub product: Product,
    pub sources: [MatrixSource; 3],
    /// The first register, and how many there are.
    pub destination: (Vgpr, usize),
}

/// An operand of so many words.
#[derive(Clone, Copy)]
pub(super) enum MatrixSource {
    Registers(Vgpr, usize),
    /// The even words, and the odd ones.
    Constant([u32; 2], usize),
}

pub(super) struct ScalarLoad {
    pub destination: Sgpr,
    /// An address, or a buffer resource.
    pub base: Sgpr,
    pub is_buffer: bool,
    pub coherent: bool,
    pub index: Uniform,
    pub offset: i64,
    pub element: Element,
}

/// What one lane loads or stores.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub bytes: u32,
    pub signed: bool,
    /// The part of a register that an element of less than a word goes to or comes from.
    pub field: Field,
}

impl Element {
    /// Whole words.
    pub(super) fn whole(bytes: u32) -> Self {
        Self { bytes, signed: false, field: Field::WORD }
    }

    pub(super) fn words(self) -> usize {
        self.bytes.div_ceil(4) as usize
    }
}

pub(super) struct Access {
    pub address: Address,
    /// Each transfer with its offset. Only LDS has instructions with two.
    pub transfers: Box<[(i32, Transfer)]>,
    /// Whether it bypasses caches, as atomic and volatile accesses do.
    pub coherent: bool,
    /// What counts it, unless it goes to LDS.
    pub counter: Counter,
    /// Whether what it loads goes on to LDS, at M0.
    pub to_lds: bool,
}

impl Access {
    /// Whether it is a store that other threads can see.
    pub(super) fn is_shared_store(&self) -> bool {
        matches!(self.address, Address::Lds(_) | Address::Global(..))
            && matches!(self.transfers[0].1, Transfer::Store(..))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Address {
    Lds(Vgpr),
    /// 64 bits, which the apertures may redirect to LDS or scratch.
    Flat(Vgpr),
    /// 64 bits, or 32 bits from a scalar base.
    Global(Vgpr, Option<Sgpr>),
    Scratch(Option<Vgpr>, Uniform),
    Buffer(Buffer),
}

/// A place in what a buffer resource describes. Before gfx942 and gfx11, the stack is such a buffer.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub resource: Sgpr,
    pub index: Option<Vgpr>,
    pub offset: Option<Vgpr>,
    pub scalar: Uniform,
}

pub(super) enum Transfer {
    Load(Vgpr, Element),
    Store(Vgpr, Element),
    Atomic(Atomic),
}

impl Transfer {
    pub(super) fn bytes(&self) -> u32 {
        match self {
            Self::Load(_, element) | Self::Store(_, element) => element.bytes,
            Self::Atomic(atomic) => atomic.bytes,
        }
    }

    /// The registers that it writes.
    #[inline(always)]
    pub(super) fn loaded(&self) -> Option<Span> {
        match *self {
            Self::Load(first, element) => Some(Span::element(first, element)),
            Self::Store(..) => None,
            Self::Atomic(ref atomic) => Some(Span::vector(atomic.old_value?, atomic.words())),
        }
    }
}

/// How an atomic's new value follows from the old one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Update {
    Swap,
    CompareSwap,
    Combine,
}

pub(super) struct Atomic {
    pub update: Update,
    /// Takes the memory's value, then the operands.
    pub formula: Formula,
    pub bytes: u32,
    pub operands: [Vgpr; 2],
    pub old_value: Option<Vgpr>,
}

impl Atomic {
    pub(super) fn words(&self) -> usize {
        self.bytes as usize / 4
    }
}

/// `s_movrels` if it `reads`, else `s_movreld`.
#[derive(Clone, Copy)]
pub(super) struct IndexedMove {
    pub destination: Sgpr,
    pub source: Uniform,
    pub wide: bool,
    pub reads: bool,
}

/// What `s_getreg` can read.
#[derive(Clone, Copy)]
pub(super) enum Hardware {
    Uniform(Uniform),
    /// The low or the high word of the count of cycles.
    Clock {
        high: bool,
    },
}

/// Reads or changes the state of a wave that is not in its general registers.
pub(super) enum StateOp {
    ReadHardware(Sgpr, Hardware, Field),
    /// Writes part of a register that only `s_setreg` reaches on this target.
    WriteField(Sgpr, Uniform, Field),
    /// Starts offsetting those operands of vector operations by that index, or with none, stops.
    Index(u8, Option<Uniform>),
    MoveIndexed(IndexedMove),
    ReadClock(Sgpr),
    /// The first half of a split barrier.
    Arrive,
    /// Tells the host that a request is waiting for it.
    Interrupt,
}
