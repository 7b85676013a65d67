//! A kernel, decoded once into flat operations that each run over a whole wave.
//!
//! Every value lives in rows: one 64-bit number for each lane, zero-extended from its width. A
//! vector, an aggregate or a wider integer takes several rows. Nothing here refers to LLVM's
//! objects, so CPU threads can share a program.

use std::ops::Range;

use results::{Finding, Place};

use super::formula::Computation;
pub(crate) use crate::check::Order;
use crate::check::Site;
use crate::machine::SystemCall;
use crate::matrix::Product;
use crate::memory::address::{LDS_APERTURE, STACK_APERTURE};

/// The index of an operation.
pub(crate) type Pc = Site;

/// A row of a wave's registers, or of the program's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Row(u32);

impl Row {
    /// The top two bits name the bank.
    pub(crate) const BANKS: usize = 4;
    const IN_FRAME: u32 = 1 << 30;
    const CONSTANT: u32 = 2 << 30;
    const SCRATCH: u32 = 3 << 30;
    pub(crate) const SCRATCH_ROWS: u32 = 48;
    /// The scratch row that is kept for an operation's own use.
    pub(crate) const TEMPORARY: Self = Self::scratch(0);
    /// The constant 0, which also stands where an operation has no input or no output.
    pub(crate) const ZERO: Self = Self::constant(0);

    pub(crate) const fn constant(index: u32) -> Self {
        Self(Self::CONSTANT | index)
    }

    /// A row counted from the start of the current call's frame.
    pub(crate) const fn in_frame(index: u32) -> Self {
        Self(Self::IN_FRAME | index)
    }

    /// A row counted from the start of the registers. The first ones, below every frame, carry
    /// arguments and results, and are free for other uses between calls.
    pub(crate) const fn absolute(index: u32) -> Self {
        Self(index)
    }

    /// A row for a value that is dead before any other lanes get to run, so that writing it need not
    /// keep theirs.
    pub(crate) const fn scratch(index: u32) -> Self {
        Self(Self::SCRATCH | index)
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn bank(self) -> usize {
        (self.0 / Self::IN_FRAME) as usize
    }

    pub(crate) fn is_constant(self) -> bool {
        self.bank() == Self::constant(0).bank()
    }

    pub(crate) fn is_in_frame(self) -> bool {
        self.bank() == Self::in_frame(0).bank()
    }

    pub(crate) fn is_scratch(self) -> bool {
        self.bank() == Self::scratch(0).bank()
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        (self.0 & (Self::IN_FRAME - 1)) as usize
    }

    /// The same row, for a frame that starts at `base`.
    #[inline]
    pub(crate) fn resolve(self, base: u32) -> Self {
        if self.is_in_frame() { Self(self.0 - Self::IN_FRAME + base) } else { self }
    }
}

pub(crate) struct Op {
    pub action: Action,
    /// Never one of the inputs.
    pub out: Row,
    pub inputs: [Row; 4],
}

/// What an operation does. Its inputs are listed in brackets.
pub(crate) enum Action {
    Compute(Computation),
    Checked(Box<Checked>),
    /// Makes `width` bits undefined: a local variable, or a literal `undef`.
    Undefine {
        width: u32,
        is_variable: bool,
    },
    Read(Special),
    /// Reads from the kernel's arguments.
    Argument {
        offset: u64,
        size: u32,
    },
    /// \[divisor\]
    RequireNonZero,
    Stop(Box<Finding>),
    /// \[its arguments\]
    SystemCall(SystemCall),
    InterruptHost,

    /// \[address\]
    Load(Access),
    /// \[address, value\]
    Store(Access),
    /// \[address, value, expected\]
    Atomic(Access, Box<Atomic>),
    /// \[destination, source, bytes\]; without a source access, the source is the repeated byte.
    Transfer {
        to: Access,
        from: Option<Box<Access>>,
    },
    /// \[address\] Marks those bytes as padding that are undefined. It is no access.
    Pad(Access),
    Fence(Order),
    /// \[bytes\] Gives the offset of a new stack slot.
    Allocate {
        is_dynamic: bool,
    },
    SaveStack,
    /// \[what `SaveStack` gave\]
    RestoreStack,

    Jump(Pc),
    /// \[condition\]
    Branch {
        taken: Pc,
        otherwise: Pc,
    },
    /// \[value\] The cases are sorted.
    Switch {
        cases: Box<[(u64, Pc)]>,
        default: Pc,
    },
    /// \[function's address\]
    Call(Signature),
    Return,
    Exit,

    /// \[vote\] `needs_fence` if it orders only what a release fence has published.
    Barrier {
        needs_fence: bool,
    },
    /// \[vote, number, threads\] One of NVIDIA's barriers; 0 threads are all of them. The lanes
    /// of a wave must meet at the same instruction if it `is_aligned`.
    NamedBarrier {
        waits: bool,
        is_aligned: bool,
    },
    Copies(Box<CopyStep>),
    /// \[members\] Waits for the lanes that any lane names.
    Converge {
        orders_memory: bool,
    },
    /// Orders the active lanes' accesses, if a fence has published them.
    WaveBarrier,
    /// \[vote\]
    Ballot,
    /// \[value, source lane, what an inactive source gives\]
    ReadLane {
        width: u32,
        inactive: InactiveLane,
    },
    /// \[value, members\] Gives the members that hold the same value.
    Match,
    /// \[value, members\]
    Reduce(Computation),
    /// Multiplies the matrices in the passing rows.
    Multiply(Box<Product>),
}

/// A computation whose result is undefined for some inputs.
pub(crate) struct Checked {
    pub computation: Computation,
    /// Gives the bits that are.
    pub spoilt: Computation,
    /// What messages call the cause.
    pub cause: &'static str,
}

impl Action {
    /// Whether it does nothing but give a result.
    pub(crate) fn is_pure(&self) -> bool {
        use Action::*;
        matches!(self, Compute(_) | Checked(_) | Undefine { .. } | Read(_) | Argument { .. })
    }

    /// Whether the same lanes are sure to go straight on to the next operation.
    pub(crate) fn goes_straight_on(&self) -> bool {
        use Action::*;
        self.is_pure()
            || matches!(self, RequireNonZero | Load(_) | Store(_) | Atomic(..) | Fence(_))
            || matches!(self, Allocate { .. } | Pad(_) | Ballot | ReadLane { .. } | Multiply(_))
    }

    /// The operations that this one can go to.
    pub(crate) fn targets_mut(&mut self) -> Vec<&mut Pc> {
        match self {
            Self::Jump(target) => vec![target],
            Self::Branch { taken, otherwise } => vec![taken, otherwise],
            Self::Switch { cases, default } => {
                cases.iter_mut().map(|(_, target)| target).chain([default]).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// A step in the life of asynchronous copies. Every access is to LDS.
pub(crate) enum CopyStep {
    /// \[address, bytes\] What has just been copied joins the queue's open group.
    Start(Access, Queue),
    Commit(Queue),
    Wait {
        queue: Queue,
        groups_left: u64,
    },
    /// \[address, bytes, mbarrier\] What has just been copied in counts towards an mbarrier.
    StartBulk(Access, Access),
    /// \[mbarrier\] Arrives once the thread's plain copies so far have ended.
    ArriveLater(Access),
    /// \[mbarrier, whether the awaited phase has ended\] Ends the copies that it is waiting for.
    Hurry(Access),
}

/// A thread's groups of copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    /// Into LDS.
    Plain,
    /// Out of LDS.
    Bulk,
}

/// What reading from a lane that is not active gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InactiveLane {
    Undefined,
    Fallback,
}

/// A number that the launch or the hardware supplies. Axes count from x.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    Workgroup(usize),
    BlockSize(usize),
    GridSize(usize),
    Lane,
    Wave,
    DynamicLds,
    /// The address of a cooperative launch's workspace, from this bit on.
    Workspace(u32),
    Clock,
    /// The threads that voted at the last barrier.
    BarrierVotes,
}

/// The memory that a pointer's type lets it reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Flat,
    Global,
    Lds,
    Stack,
}

impl Reach {
    /// What makes a flat address of such a pointer.
    pub(crate) fn aperture(self) -> u64 {
        match self {
            Self::Flat | Self::Global => 0,
            Self::Lds => LDS_APERTURE,
            Self::Stack => STACK_APERTURE,
        }
    }
}

/// An access of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub reach: Reach,
    pub is_volatile: bool,
    pub size: u32,
    pub alignment: u32,
    /// Added to the pointer, which wraps within `pointer_mask`.
    pub offset: u64,
    pub pointer_mask: u64,
}

pub(crate) struct Atomic {
    pub effect: AtomicEffect,
    pub order: Order,
}

#[derive(Clone, Copy)]
pub(crate) enum AtomicEffect {
    Load,
    Store,
    Exchange,
    CompareExchange,
    /// Stores this function of the old value and the operand.
    Update(Computation),
}

/// The rows that a call passes and gets back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Signature {
    pub parameters: u32,
    pub results: u32,
}

pub(crate) struct Routine {
    pub name: String,
    pub signature: Signature,
    pub entry: Pc,
    pub rows: u32,
    /// The least stack that a call of it takes on a GPU.
    pub stack_bytes: u64,
}

/// A basic block of a function that has not been optimised.
pub(crate) struct SourceBlock {
    pub start: Pc,
    pub end: Pc,
    /// The start of the nearest block that every path from here goes through.
    pub rejoin: Option<Pc>,
}

/// LDS variables and stack slots each start a megabyte after the last, within 32 bits.
pub(crate) mod slot {
    const SHIFT: u32 = 20;
    pub(crate) const COUNT: usize = 1 << (32 - SHIFT);
    pub(crate) const MAX_BYTES: u64 = 1 << (SHIFT - 1);
    /// An offset that is in no slot.
    pub(crate) const NOWHERE: u64 = (1 << 31) - MAX_BYTES;

    pub(crate) fn is_near_nowhere(offset: i64) -> bool {
        offset.abs_diff(NOWHERE as i64) < MAX_BYTES
    }

    pub(crate) fn start(index: usize) -> u64 {
        (index as u64) << SHIFT
    }

    /// The nearest slot, and the distance from its start.
    #[inline]
    pub(crate) fn locate(offset: i64) -> (usize, i64) {
        let nearest = (offset + MAX_BYTES as i64) >> SHIFT;
        let index = nearest as usize % COUNT;
        // A 32-bit pointer just below slot 0 has wrapped.
        (index, offset - (start(if nearest as usize == COUNT { COUNT } else { index }) as i64))
    }
}

/// The part of a workgroup's LDS that is in one slot.
#[derive(Clone, Default)]
pub(crate) struct LdsVariable {
    pub symbol: String,
    pub name: String,
    pub static_bytes: u64,
    pub element_size: u64,
    /// Whether the launch's dynamic bytes follow.
    pub is_dynamic: bool,
    /// Otherwise it starts undefined.
    pub starts_zeroed: bool,
}

/// Functions are this far apart, which leaves the low bits to member pointers.
pub(crate) const FUNCTION_SPACING: u64 = 256;

#[derive(Default)]
pub(crate) struct Program {
    pub ops: Vec<Op>,
    pub constants: Vec<u64>,
    /// By index in the module; `None` for a function that the kernel cannot call.
    pub routines: Vec<Option<Routine>>,
    /// The address of the module's first function.
    pub code_start: u64,
    pub entry: Pc,
    /// The rows below every frame, and those of the kernel's frame.
    pub passing_rows: u32,
    pub kernel_rows: u32,
    pub wave_size: u32,
    /// Whether lanes that wait for each other across a branch make progress.
    pub lanes_are_independent: bool,
    pub max_threads: Option<u64>,
    /// The bytes that each parameter takes among the arguments.
    pub parameters: Vec<Range<usize>>,
    pub argument_bytes: u64,
    /// By slot.
    pub lds: Vec<LdsVariable>,
    /// The bytes of LDS that have a fixed place, and of those that the back end has yet to place.
    pub placed_lds: u64,
    pub unplaced_lds: u64,
    /// Sorted by `start`.
    pub source_blocks: Vec<SourceBlock>,
    /// For each operation, an index into `places`.
    pub place_of: Vec<u32>,
    pub places: Vec<Place>,
    /// What to call the stack slot or the variable that an operation makes; sorted.
    pub slot_names: Vec<(Pc, String)>,
}

impl Program {
    /// Where an operation came from.
    pub(crate) fn place(&self, pc: Pc) -> &Place {
        &self.places[self.place_of[pc as usize] as usize]
    }

    pub(crate) fn slot_name(&self, pc: Pc) -> &str {
        self.slot_names
            .binary_search_by_key(&pc, |(pc, _)| *pc)
            .map_or("a stack slot", |at| &self.slot_names[at].1)
    }

    pub(crate) fn routine_at(&self, address: u64) -> Option<&Routine> {
        let offset =
            address.checked_sub(self.code_start).filter(|offset| offset % FUNCTION_SPACING == 0)?;
        self.routines.get((offset / FUNCTION_SPACING) as usize)?.as_ref()
    }

    /// The starts of the blocks that every path from `pc` goes through, in unoptimised code.
    pub(crate) fn rejoins(&self, pc: Pc) -> impl Iterator<Item = Pc> {
        let rejoin = |pc: Pc| {
            let at = self.source_blocks.partition_point(|block| block.end <= pc);
            self.source_blocks.get(at).filter(|block| block.start <= pc)?.rejoin
        };
        std::iter::successors(rejoin(pc), move |&pc| rejoin(pc))
    }
}
