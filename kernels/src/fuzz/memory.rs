//! One workgroup's memory, which refuses every access whose outcome is not certain.

use super::syntax::{Home, Module, Shape, VariableId};

/// Why a statement cannot stay as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flaw {
    /// A barrier in front of it would cure this.
    Race,
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Object {
    Variable(VariableId),
    Buffer,
    /// The stack variable of this thread.
    Private(u32),
}

/// An object, and an element of it.
pub(super) type Address = (Object, u32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Datum {
    #[default]
    Unwritten,
    Number(u32),
    Pointer(Option<Address>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
    Atomic,
}

/// A thread, and the name that it used. A compiler takes two views of dynamic LDS for two objects,
/// so even one thread needs a barrier between them.
type Agent = (u32, Object);

#[derive(Clone, Copy, Default, PartialEq)]
enum Agents {
    #[default]
    None,
    One(Agent),
    Several,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    datum: Datum,
    phase: u32,
    /// Who made each kind of access in that phase.
    agents: [Agents; 3],
}

pub(super) struct Memory<'a> {
    module: &'a Module,
    /// A row for the buffer, the stack variables, the dynamic LDS and each variable.
    cells: Vec<Cell>,
    /// The barriers so far.
    phase: u32,
}

impl<'a> Memory<'a> {
    /// Memory in which a buffer element holds its index, and a stack variable 0.
    pub(super) fn new(module: &'a Module, block: u32) -> Self {
        let threads = module.threads();
        let known = (block * threads..).take(threads as usize).chain((0..threads).map(|_| 0));
        let mut cells: Vec<_> =
            known.map(|number| Cell { datum: Datum::Number(number), ..Cell::default() }).collect();
        cells.resize((3 + module.variables.len()) * threads as usize, Cell::default());
        Self { module, cells, phase: 0 }
    }

    pub(super) fn barrier(&mut self) {
        self.phase += 1;
    }

    /// Whether two objects are the same memory.
    pub(super) fn overlap(&self, a: Object, b: Object) -> bool {
        self.row(a) == self.row(b)
    }

    pub(super) fn access(
        &mut self,
        thread: u32,
        (object, index): Address,
        access: Access,
    ) -> Result<&mut Datum, Flaw> {
        let threads = self.module.threads();
        let (first, len) = match object {
            Object::Private(owner) if owner == thread && access != Access::Atomic => (owner, 1),
            Object::Private(_) => return Err(Flaw::Undefined),
            Object::Variable(id) if self.module.variables[id].shape == Shape::Scalar => (0, 1),
            _ => (0, threads),
        };
        if index >= len {
            return Err(Flaw::Undefined);
        }
        let at = self.row(object) * threads as usize + (first + index) as usize;
        let (cell, agent) = (&mut self.cells[at], Agents::One((thread, object)));
        if cell.phase != self.phase {
            (cell.phase, cell.agents) = (self.phase, Default::default());
        }
        if access != Access::Write && cell.datum == Datum::Unwritten {
            return Err(Flaw::Undefined);
        }
        for earlier in [Access::Read, Access::Write, Access::Atomic] {
            let commutes = earlier == access && access != Access::Write;
            if !commutes && ![Agents::None, agent].contains(&cell.agents[earlier as usize]) {
                return Err(Flaw::Race);
            }
        }
        let agents = &mut cell.agents[access as usize];
        *agents = if [Agents::None, agent].contains(agents) { agent } else { Agents::Several };
        Ok(&mut cell.datum)
    }

    fn row(&self, object: Object) -> usize {
        match object {
            Object::Buffer => 0,
            Object::Private(_) => 1,
            Object::Variable(id) if self.module.variables[id].home == Home::Dynamic => 2,
            Object::Variable(id) => 3 + id,
        }
    }
}
