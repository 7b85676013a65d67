//! One workgroup's memory, which refuses every access whose outcome is not certain.

use super::syntax::{Module, Shape, Storage, VariableId};

/// What is wrong with a statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Violation {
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
pub(super) enum Content {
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

/// A thread, and the variable through which it made an access. A compiler takes two views of
/// dynamic LDS for two objects, so even one thread needs a barrier between them.
type Accessor = (u32, Object);

#[derive(Clone, Copy, Default, PartialEq)]
enum Accessors {
    #[default]
    None,
    One(Accessor),
    Several,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    content: Content,
    /// The phase of its latest access.
    phase: u32,
    /// Who made each kind of access in that phase.
    accessors: [Accessors; 3],
}

pub(super) struct Memory<'a> {
    module: &'a Module,
    /// A row for the buffer, the stack variables, the dynamic LDS and each variable.
    cells: Vec<Cell>,
    /// How many barriers have been passed.
    phase: u32,
}

impl<'a> Memory<'a> {
    /// Memory in which a buffer element holds its index, and a stack variable 0.
    pub(super) fn new(module: &'a Module, block: u32) -> Self {
        let threads = module.threads();
        let known = (block * threads..).take(threads as usize).chain((0..threads).map(|_| 0));
        let mut cells: Vec<_> = known
            .map(|number| Cell { content: Content::Number(number), ..Cell::default() })
            .collect();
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
    ) -> Result<&mut Content, Violation> {
        let threads = self.module.threads();
        let (first, len) = match object {
            Object::Private(owner) if owner == thread && access != Access::Atomic => (owner, 1),
            Object::Private(_) => return Err(Violation::Undefined),
            Object::Variable(id) if self.module.variables[id].shape == Shape::Scalar => (0, 1),
            _ => (0, threads),
        };
        if index >= len {
            return Err(Violation::Undefined);
        }
        let at = self.row(object) * threads as usize + (first + index) as usize;
        let (cell, accessor) = (&mut self.cells[at], Accessors::One((thread, object)));
        if cell.phase != self.phase {
            (cell.phase, cell.accessors) = (self.phase, Default::default());
        }
        if access != Access::Write && cell.content == Content::Unwritten {
            return Err(Violation::Undefined);
        }
        for earlier in [Access::Read, Access::Write, Access::Atomic] {
            let commutes = earlier == access && access != Access::Write;
            if !commutes && ![Accessors::None, accessor].contains(&cell.accessors[earlier as usize])
            {
                return Err(Violation::Race);
            }
        }
        let accessors = &mut cell.accessors[access as usize];
        *accessors = if [Accessors::None, accessor].contains(accessors) {
            accessor
        } else {
            Accessors::Several
        };
        Ok(&mut cell.content)
    }

    fn row(&self, object: Object) -> usize {
        match object {
            Object::Buffer => 0,
            Object::Private(_) => 1,
            Object::Variable(id) if self.module.variables[id].storage == Storage::Dynamic => 2,
            Object::Variable(id) => 3 + id,
        }
    }
}
