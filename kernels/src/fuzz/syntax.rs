//! The small language that programs are written in.
//!
//! Every function has the same registers: a checksum `sum`, which each load is folded into and each
//! store is taken from, a small number `n`, and two pointers to `unsigned`, `p` and `q`.

/// The workgroups of every launch.
pub(super) const GRID: u32 = 2;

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
}

/// An element for each thread of a workgroup, unless it is a scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Variable {
    pub home: Home,
    pub element: Element,
    pub shape: Shape,
    pub alignment: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Home {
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
    /// More than 32 KiB, of which every so-manieth element is used.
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
    Keep(VariableId, Index, Pointer),
    SetPointer(Register, Pointer),
    SetN(Value),
    /// Adds the low bits of the variable's address to the sum.
    CheckAlignment(VariableId),
    /// A load, a barrier and a store, through `__restrict__` parameters.
    Relay(Pointer, Pointer),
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

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Callee {
    Direct(FunctionId),
    /// The sum is not taken back, so only its stores keep an optimiser from dropping the call.
    ForEffect(FunctionId),
    /// The second function where the condition holds, and else the first.
    Chosen(Dispatch, Condition, [FunctionId; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dispatch {
    ConstantTable,
    MutableTable,
    StackTable,
    Virtual,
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
    Kept(VariableId, Index),
    /// In a kernel: a variable on its stack.
    Private,
    /// In a kernel: the thread's element of a buffer, from a field of the by-value argument.
    Buffer,
    /// In a kernel: the same, from a field that holds the address as an integer.
    BufferAsInteger,
    /// The second where the condition holds, and else the first.
    Select(Condition, Box<[Pointer; 2]>),
    /// Passed to a function and returned.
    Returned(Box<Pointer>),
    /// Cast to an integer and back.
    Recast(Box<Pointer>),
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
}

impl Index {
    pub(super) const OWN: Self = Self::Rotated(0);
    pub(super) const ZERO: Self = Self::Fixed(0);
}

impl Variable {
    pub(super) const PLAIN: Self =
        Self { home: Home::File, element: Element::U32, shape: Shape::Flat(0), alignment: None };
}

impl Function {
    pub(super) fn is_kernel(&self) -> bool {
        matches!(self.role, Role::Kernel(_))
    }
}

impl Callee {
    pub(super) fn choices(&self) -> &[FunctionId] {
        match self {
            Self::Direct(function) | Self::ForEffect(function) => std::slice::from_ref(function),
            Self::Chosen(_, _, choices) => choices,
        }
    }
}

impl Module {
    pub(super) fn threads(&self) -> u32 {
        self.block[0] * self.block[1]
    }

    /// Each kernel that does anything, with its `n`.
    pub(super) fn kernels(&self) -> impl Iterator<Item = (FunctionId, u32)> {
        self.functions.iter().enumerate().filter_map(|(id, function)| match function.role {
            Role::Kernel(n) if !function.body.is_empty() => Some((id, n)),
            _ => None,
        })
    }

    /// Every statement, each before those inside it. A position in this list is a site.
    pub(super) fn statements(&self) -> Vec<&Statement> {
        fn collect<'a>(block: &'a [Statement], all: &mut Vec<&'a Statement>) {
            for statement in block {
                all.push(statement);
                match statement {
                    Statement::If(_, then, otherwise) => {
                        collect(then, all);
                        collect(otherwise, all);
                    }
                    Statement::Loop(_, body) => collect(body, all),
                    _ => {}
                }
            }
        }
        let mut all = Vec::new();
        self.functions.iter().for_each(|function| collect(&function.body, &mut all));
        all
    }

    /// Puts `with` in the place of the statement at `site`.
    pub(super) fn replace(&mut self, mut site: usize, mut with: Vec<Statement>) {
        fn search(block: &mut Vec<Statement>, site: &mut usize, with: &mut Vec<Statement>) -> bool {
            (0..block.len()).any(|at| {
                let Some(later) = site.checked_sub(1) else {
                    block.splice(at..=at, with.drain(..));
                    return true;
                };
                *site = later;
                match &mut block[at] {
                    Statement::If(_, then, otherwise) => {
                        search(then, site, with) || search(otherwise, site, with)
                    }
                    Statement::Loop(_, body) => search(body, site, with),
                    _ => false,
                }
            })
        }
        self.functions.iter_mut().any(|function| search(&mut function.body, &mut site, &mut with));
    }
}
