//! What PTX text says.

use std::collections::BTreeMap;

/// Why a text is not PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the PTX: {problem}")]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: u32,
    /// What is wrong there.
    pub problem: String,
}

/// A `.ptx` file.
#[derive(Debug, Default)]
pub struct Module {
    /// The bits in an address, if it says.
    pub address_size: Option<u64>,
    /// The names of the source files, by their numbers.
    pub files: BTreeMap<u64, String>,
    /// Those that are outside every function.
    pub variables: Vec<Variable>,
    /// In order. One may be declared before it is defined.
    pub functions: Vec<Function>,
    /// Other names for functions, each with the function's own.
    pub aliases: Vec<(String, String)>,
}

/// An `.entry` or a `.func`.
#[derive(Debug)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// Whether it is an `.entry`.
    pub is_kernel: bool,
    /// What it returns.
    pub results: Vec<Variable>,
    /// What it is passed.
    pub parameters: Vec<Variable>,
    /// Such as `maxntid`, each with its numbers.
    pub directives: BTreeMap<String, Vec<u64>>,
    /// Each statement with its line; `None` for a declaration.
    pub body: Option<Vec<(u32, Statement)>>,
}

/// A part of a function's body.
#[derive(Debug)]
pub enum Statement {
    /// `{`, which starts a scope.
    Open,
    /// `}`.
    Close,
    /// A register or a variable.
    Declare(Box<Variable>),
    /// A place to branch to.
    Label(String),
    /// A name for a table of labels.
    Targets(String, Vec<String>),
    /// `.loc`: the number of a source file, and the line there of what follows.
    Location(u64, u64),
    /// The text of a `.pragma`.
    Pragma(String),
    /// Something to execute.
    Instruction(Instruction),
}

/// Such as `@p ld.global.u32 r, [a];`.
#[derive(Debug)]
pub struct Instruction {
    /// The predicate that it runs under.
    pub guard: Option<Operand>,
    /// The mnemonic and its modifiers, with their dots.
    pub opcode: String,
    /// The results, then the inputs.
    pub operands: Vec<Operand>,
}

/// What an instruction works on.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A register, with any `.x`; a variable, a function or a label; or `_`.
    Name(String),
    /// `!p`.
    Not(String),
    /// A constant.
    Number(Number),
    /// `name + bytes`.
    Sum(String, i64),
    /// `name[index]`.
    Element(String, i64),
    /// `[a]`, or `[texture, coordinates]`.
    Address(Vec<Operand>),
    /// `{a, b}`.
    Vector(Vec<Operand>),
    /// A call's `(a, b)`.
    List(Vec<Operand>),
    /// `a|p`.
    Pair(Box<[Operand; 2]>),
    /// `-name`.
    Negated(String),
}

/// A constant, as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// In any base.
    Integer(i64),
    /// `0f`, and then these bits.
    Single(u32),
    /// `0d`, or a decimal fraction.
    Double(f64),
}

impl Number {
    /// Its bits as a value of that type, before they are cut to the type's width.
    pub fn bits(self, ty: Type) -> Option<u64> {
        let is_float = matches!(ty.kind, Kind::Float | Kind::BFloat);
        Some(match (self, ty.width) {
            (Self::Integer(value), _) if ty.kind == Kind::Predicate => (value != 0).into(),
            (Self::Integer(value), _) if !is_float || value == 0 => value as u64,
            (Self::Single(bits), 32) => bits.into(),
            (Self::Single(bits), 64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::Double(value), 32) => (value as f32).to_bits().into(),
            (Self::Double(value), 64) => value.to_bits(),
            _ => return None,
        })
    }
}

/// How a [`Type`]'s bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    BFloat,
}

/// Such as `.u32` or `.f16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// How its bits are read.
    pub kind: Kind,
    /// The bits in one number.
    pub width: u32,
    /// The numbers that are packed into it.
    pub count: u32,
}

impl Type {
    /// A type of one number.
    pub const fn new(kind: Kind, width: u32) -> Self {
        Self { kind, width, count: 1 }
    }

    /// The type that is spelt so, after the dot.
    pub fn named(name: &str) -> Option<Self> {
        if name == "pred" {
            return Some(Self::new(Kind::Predicate, 1));
        }
        let (name, count) = name.strip_suffix("x2").map_or((name, 1), |name| (name, 2));
        let (letters, digits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
        let kind = match (letters, digits) {
            ("b", "8" | "16" | "32" | "64" | "128") if count == 1 => Kind::Bits,
            ("u", "8" | "16" | "32" | "64") => Kind::Unsigned,
            ("s", "8" | "16" | "32" | "64") => Kind::Signed,
            ("f", "16" | "32" | "64") => Kind::Float,
            ("bf", "16") => Kind::BFloat,
            _ => return None,
        };
        Some(Self { kind, width: digits.parse().ok()?, count })
            .filter(|ty| count == 1 || ty.width < 64)
    }

    /// All its bits.
    pub fn bits(self) -> u32 {
        self.width * self.count
    }
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Space {
    Register,
    Parameter,
    Local,
    Shared,
    Global,
    Constant,
}

impl Space {
    /// The space that is spelt so, after the dot.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "param" | "param::entry" | "param::func" => Self::Parameter,
            "local" => Self::Local,
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "global" | "tex" => Self::Global,
            "const" => Self::Constant,
            _ => return None,
        })
    }
}

/// A declaration in any state space.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its symbol.
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// The type of its innermost elements.
    pub ty: Type,
    /// The length of its vector type, or 1.
    pub vector: u32,
    /// In bytes.
    pub alignment: u64,
    /// In bytes; 0 for an array whose length is left open.
    pub size: u64,
    /// Whether it is an array.
    pub is_array: bool,
    /// Whether it is `.extern`.
    pub is_extern: bool,
    /// For `name<count>`, the count.
    pub range: Option<u64>,
    /// Its first bytes. The rest are zero.
    pub initial: Vec<u8>,
    /// The addresses among those bytes.
    pub relocations: Vec<Relocation>,
}

/// An address in an initialiser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The offset of the element that holds it.
    pub at: u64,
    /// The variable or the function.
    pub symbol: String,
    /// What is added to its address.
    pub addend: i64,
    /// The bits of that sum which the element holds, moved to its low end.
    pub mask: u64,
}
