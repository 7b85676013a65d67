//! What names stand for, scope by scope.

use lowering::ptx::{Space, Variable};
use rustc_hash::FxHashMap;

use super::statements::{Problem, Translated};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::decode::flow::Register;

const MAX_DEPTH: usize = 256;
/// The most bytes in a parameter that is passed to a function.
const MAX_PARAMETER_BYTES: u64 = 1 << 16;

#[derive(Clone)]
pub(crate) enum Binding {
    /// A row for each element of a vector, or for each half of 128 bits.
    Register(Vec<Scalar>),
    /// A `.param` of a call or of a function, in rows of 8 bytes.
    Parameter(Vec<Scalar>),
    /// An intrinsic's argument, which stands where a register can be read.
    Value(Scalar),
    /// A kernel's parameter.
    Argument {
        offset: u64,
        size: u64,
    },
    /// A variable, with its address in its own space.
    Memory {
        space: Space,
        address: Scalar,
    },
    Function {
        address: u64,
        is_defined: bool,
    },
    Label(u32),
    Targets(Vec<String>),
}

#[derive(Default)]
struct Scope {
    bindings: FxHashMap<String, Binding>,
    /// Declarations such as `%r<100>`, whose registers get rows when they are first named.
    ranges: FxHashMap<String, Variable>,
    /// Indices into [`Names::registers`].
    own: Vec<usize>,
}

/// The names of one function. Inline assembly can declare one for later assembly to use.
pub(crate) struct Names {
    scopes: Vec<Scope>,
    /// The rows that have been given out since the last call of `take_registers`.
    registers: Vec<Register>,
    carry: Option<Scalar>,
}

impl Default for Names {
    fn default() -> Self {
        Self { scopes: vec![Scope::default()], registers: Vec::new(), carry: None }
    }
}

impl Names {
    pub(super) fn open(&mut self) -> Translated<()> {
        if self.scopes.len() == MAX_DEPTH {
            return Err(Problem::Invalid(format!("braces nest more than {MAX_DEPTH} deep")));
        }
        self.scopes.push(Scope::default());
        Ok(())
    }

    pub(super) fn close(&mut self) {
        let closed = self.scopes.drain(self.scopes.len().max(2) - 1..);
        for index in closed.flat_map(|scope| scope.own) {
            self.registers[index].outlives = false;
        }
    }

    /// `is_final` if no more code follows.
    pub(super) fn take_registers(&mut self, is_final: bool) -> Vec<Register> {
        self.scopes.iter_mut().for_each(|scope| scope.own.clear());
        self.registers.iter_mut().for_each(|register| register.outlives &= !is_final);
        std::mem::take(&mut self.registers)
    }

    pub(super) fn bind(&mut self, name: &str, binding: Binding) {
        let depth = self.scopes.len() - 1;
        self.scopes[depth].bindings.insert(name.to_owned(), binding);
    }

    /// Binds a name that no scope's end takes away.
    pub(super) fn bind_outermost(&mut self, name: &str, binding: Binding) {
        self.scopes[0].bindings.insert(name.to_owned(), binding);
    }

    /// A row that lasts only as long as the current region.
    pub(super) fn new_register(&mut self, emit: &mut Emitter, name: String, width: u32) -> Scalar {
        let row = emit.new_row();
        self.registers.push(Register { row, width, name, outlives: false });
        Scalar::row(row, width)
    }

    fn new_rows(
        &mut self,
        emit: &mut Emitter,
        depth: usize,
        name: &str,
        widths: &[u32],
    ) -> Vec<Scalar> {
        let first = self.registers.len();
        let rows =
            widths.iter().map(|&width| self.new_register(emit, name.to_owned(), width)).collect();
        self.registers[first..].iter_mut().for_each(|register| register.outlives = true);
        self.scopes[depth].own.extend(first..self.registers.len());
        rows
    }

    /// Declares a `.reg` or a `.param`, and gives its rows. A range has none yet.
    pub(super) fn declare(
        &mut self,
        emit: &mut Emitter,
        variable: &Variable,
    ) -> Translated<Vec<Scalar>> {
        let depth = self.scopes.len() - 1;
        if variable.range.is_some() {
            self.scopes[depth].ranges.insert(variable.name.clone(), variable.clone());
            return Ok(Vec::new());
        }
        self.declare_as(emit, depth, &variable.name, variable)
    }

    fn declare_as(
        &mut self,
        emit: &mut Emitter,
        depth: usize,
        name: &str,
        variable: &Variable,
    ) -> Translated<Vec<Scalar>> {
        let is_register = variable.space == Space::Register;
        if variable.size > MAX_PARAMETER_BYTES || (is_register && variable.is_array) {
            return Err(Problem::Unsupported(format!("`{name}`, of {} bytes,", variable.size)));
        }
        let pieces = |bits: u32| (0..bits).step_by(64).map(move |low| (bits - low).min(64));
        let (noun, widths): (_, Vec<_>) = if is_register {
            ("register", (0..variable.vector).flat_map(|_| pieces(variable.ty.bits())).collect())
        } else {
            ("parameter", pieces(8 * variable.size as u32).collect())
        };
        let rows = self.new_rows(emit, depth, &format!("the {noun} `{name}`"), &widths);
        let binding = if is_register { Binding::Register } else { Binding::Parameter };
        self.scopes[depth].bindings.insert(name.to_owned(), binding(rows.clone()));
        Ok(rows)
    }

    pub(super) fn find(&mut self, emit: &mut Emitter, name: &str) -> Translated<Option<Binding>> {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if !scope.bindings.contains_key(name) {
                let in_range = |at: usize| {
                    let range = scope.ranges.get(&name[..at])?;
                    (name[at..].parse::<u64>().ok()? < range.range?).then(|| range.clone())
                };
                let Some(range) = (stem..name.len()).take(20).find_map(in_range) else { continue };
                self.declare_as(emit, depth, name, &range)?;
            }
            return Ok(self.scopes[depth].bindings.get(name).cloned());
        }
        Ok(None)
    }

    /// The flag that `add.cc` sets.
    pub(super) fn carry(&mut self, emit: &mut Emitter) -> Scalar {
        let carry = self.carry.unwrap_or_else(|| self.new_rows(emit, 0, "the carry flag", &[1])[0]);
        *self.carry.insert(carry)
    }
}
