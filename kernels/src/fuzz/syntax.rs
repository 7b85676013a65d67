//! The small language that programs are written in.
//!
//! Every function has the same registers: a checksum `sum`, which each load is folded into and each
//! store is taken from, a small number `n`, and two pointers to `unsigned`, `p` and `q`.

/// The workgroups of every launch.
pub(super) const GRID: u32 = 2;

/// What a table in global memory holds. Nothing writes it.
pub(super) const SETTINGS: [u32; GRID as usize] = [2, 1];
/// Spreads the threads' first sums over all 32 bits.
pub(super) const START_MULTIPLIER: u32 = 2_654_435_761;
/// What the sum is multiplied by before a load is added.
pub(super) const LOAD_MULTIPLIER: u32 = 31;

/// A position in [`Module::variables`].
pub(super) type VariableId = usize;
/// A position in [`Module::functions`].
pub(super) type FunctionId = usize;

/// One source file. It may have races, until it has been repaired.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Module {
    /// The width and height of a workgroup, which has at most 128 threads.
    pub block: [u32; 2],
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub options: Vec<ClangOption>,
}

/// A way of compiling the source that changes its IR, and not its output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ClangOption {
    DebugInfo,
    /// Pointer arithmetic is not `inbounds`.
    WrappingPointers,
    /// The passes get the front end's IR as it is, and only the back end optimises.
    NoOptimizer,
}

/// An array with an element for each thread of a workgroup, or a scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Variable {
    pub storage: Storage,
    pub element: Element,
    pub shape: Shape,
    pub alignment: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
    /// LDS, declared in the function that uses it if there is only one.
    Function,
    /// LDS, declared for the whole file.
    File,
    /// A view of the dynamic LDS.
    Dynamic,
    /// Global memory, with a copy for each workgroup.
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Element {
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Vector,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Scalar,
    /// With this many unused elements at the end, for odd sizes.
    Flat(u32),
    /// Two dimensions, with rows of this length.
    Rows(u32),
    /// Structs, in which the element follows a byte.
    Records,
    /// More than 32 KiB, with the elements in use spread evenly over it.
    Sparse,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Function {
    pub role: Role,
    /// Whether `p` lives in a struct that was passed by value.
    pub is_by_value: bool,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// Launched once, with this `n`.
    Kernel(u32),
    Device {
        linkage: Linkage,
        may_inline: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Linkage {
    Static,
    External,
    Inline,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Statement {
    Load(Place),
    Store(Place),
    AtomicAdd(Place),
    /// Stores a pointer in a variable of pointers.
    StorePointer(VariableId, Index, Pointer),
    SetPointer(Register, Pointer),
    SetN(Value),
    /// Adds the low bits of the variable's address to the sum.
    CheckAlignment(VariableId),
    /// A load, a barrier and a store, through `__restrict__` parameters.
    RestrictCopy(Pointer, Pointer),
    /// Fills an array on the stack, overwrites one element, and loads another.
    UseStackArray(StackArray),
    /// Tells the compiler that the condition holds.
    Assume(Condition),
    /// Tells the compiler that the two variables are separate objects.
    AssumeSeparate([VariableId; 2]),
    /// Inline assembly that hands the sum back.
    Assembly,
    Barrier,
    /// `__syncwarp`, which is no barrier for the workgroup.
    WaveBarrier,
    /// `__threadfence_block`, which is none either.
    Fence,
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Runs the body that many times.
    Loop(Value, Vec<Statement>),
    /// Does nothing outside a loop.
    Break,
    Return,
    /// Passes the sum, `n` and `p`, and takes the sum back.
    Call(Callee, Value, Pointer),
}

/// An array of `unsigned`, which the AMD back end may move into registers or LDS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct StackArray {
    pub len: u32,
    /// Whether each element is in a struct, which keeps the array out of registers.
    pub has_records: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Callee {
    Direct(FunctionId),
    /// The sum is not taken back, so only its stores keep an optimiser from dropping the call.
    ResultUnused(FunctionId),
    /// The second function where the condition holds, and else the first.
    Indirect(Dispatch, Condition, [FunctionId; 2]),
}

/// How an indirect call finds its function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dispatch {
    Table(TableStorage, TableAccess),
    /// A virtual call in a class hierarchy.
    Virtual(Hierarchy),
    /// A union holds an object with a virtual function, or else a function pointer.
    ObjectOrPointer,
    /// A union is written as an integer and read as a function pointer.
    Punned,
    /// The two addresses are combined as integers, under a mask.
    Blended,
    /// A pointer to a member function, which is a virtual one for the second choice.
    MemberPointer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TableStorage {
    Constant,
    Mutable,
    Stack,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TableAccess {
    Indexed,
    /// The first entry is found by masking the address of the second.
    Masked,
    /// The call goes through a copy on the stack.
    Copied(CopyUnit),
}

/// What a table is copied by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CopyUnit {
    Bytes,
    Words,
    Vector,
    Memcpy,
}

/// A class that calls the first function, and one derived from it that calls the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hierarchy {
    pub inheritance: Inheritance,
    pub first_call: FirstCall,
    /// Whether the classes are in an anonymous namespace.
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Inheritance {
    Single,
    /// Another base comes first, so calls go through thunks.
    Multiple,
    VirtualBase,
    /// Two bases share a virtual one.
    Diamond,
}

/// How a virtual call comes to reach the base class's function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FirstCall {
    /// It is made on an object of the base class.
    OnBaseObject,
    /// The base's constructor makes it, on an object of the derived class.
    InConstructor,
    /// The base's destructor does.
    InDestructor,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Place {
    Element(VariableId, Index),
    Pointee(Pointer, Index),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Index {
    Fixed(u32),
    /// The thread's number plus this, wrapped around.
    Rotated(u32),
    Reversed,
    /// The thread's number, in a form that the compiler cannot tell from another.
    OwnInDisguise,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Register {
    P,
    Q,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pointer {
    Null,
    Register(Register),
    Address(VariableId, Index),
    /// What a variable of pointers holds.
    Loaded(VariableId, Index),
    /// In a kernel: a variable on its stack.
    Private,
    /// In a kernel: the thread's element of a buffer, from a field of the by-value argument.
    Buffer,
    /// In a kernel: the same, from a field that holds the address as an integer.
    BufferAsInteger,
    /// The second where the condition holds, and else the first.
    Select(Condition, Box<[Pointer; 2]>),
    /// The same address, by a way that an analysis has to follow or to give up on.
    Disguised(Disguise, Box<Pointer>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Disguise {
    /// Passed to a function and returned.
    Returned,
    /// The same as a reference, which promises that it is not null.
    Referenced,
    /// Cast to an integer and back.
    Integer,
    /// Given a tag in its lowest bit, which a function takes off.
    Tagged,
    /// Moved into its element, and masked back to the start.
    Masked,
    /// Moved far in front of its object, passed to a function, and moved back there.
    Biased,
    CopiedByBytes,
    AssumedAligned,
    /// Passed through inline assembly.
    Assembly,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Condition {
    Odd(Value),
    Above(Value, u32),
    Equals(Value, u32),
    Differ(Box<[Pointer; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Constant(u32),
    N,
    NMinusOne,
    /// The counter of the innermost loop, or 0 outside any.
    Round,
    RoundPlusN,
    Block,
    Thread,
    /// The thread's number over 32, so that waves of that width disagree and their lanes do not.
    Wave,
    /// Two bits of the sum.
    Data,
    /// The block's entry in [`SETTINGS`].
    BlockSetting,
    /// The entry there for the thread's lowest bit.
    ThreadSetting,
}

impl Value {
    /// Whether the threads of a workgroup can disagree about it, even if they agree about `n`.
    pub(super) fn is_divergent(self) -> bool {
        matches!(self, Self::Thread | Self::Wave | Self::Data | Self::ThreadSetting)
    }
}

impl Disguise {
    pub(super) fn accepts_null(self) -> bool {
        !matches!(self, Self::Referenced | Self::Masked | Self::Biased)
    }
}

impl Index {
    pub(super) const OWN: Self = Self::Rotated(0);
    pub(super) const ZERO: Self = Self::Fixed(0);
}

impl Variable {
    pub(super) const PLAIN: Self = Self {
        storage: Storage::File,
        element: Element::U32,
        shape: Shape::Flat(0),
        alignment: None,
    };
}

impl Function {
    pub(super) fn is_kernel(&self) -> bool {
        matches!(self.role, Role::Kernel(_))
    }
}

impl Callee {
    /// The functions that it can be.
    pub(super) fn choices(&self) -> &[FunctionId] {
        match self {
            Self::Direct(function) | Self::ResultUnused(function) => std::slice::from_ref(function),
            Self::Indirect(_, _, choices) => choices,
        }
    }
}
