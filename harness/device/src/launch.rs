//! What any device needs in order to run compiled kernels: memory, and launches over it.

use std::ops::Range;

/// A buffer, or a `__device__` or `__constant__` variable, that lives across launches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// What messages call it.
    pub name: String,
    /// The module's variable that this stands for; `None` for memory that the host allocates.
    pub symbol: Option<String>,
    /// The contents: before the first launch as `start` says, and after the last if `read_back`.
    pub bytes: Vec<u8>,
    /// The bytes in one element, so that messages can give an index.
    pub element_size: usize,
    /// What the first launch finds in it.
    pub start: Start,
    /// The bytes that are checked after the last launch, if any are.
    pub read_back: Option<Range<usize>>,
    /// For each of those, whether it is a struct's padding and so need not be defined; or empty if
    /// none is. A device that can tell adds what it finds.
    pub padding: Vec<bool>,
}

/// What a [`Buffer`] holds before the first launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Its `bytes`.
    Given,
    /// Its `bytes`, which are filler that no kernel may depend on.
    Poisoned,
    /// The initialiser of the module's variable.
    Initializer,
}

/// The value of one kernel parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The value, with zeros where addresses go. For a struct passed by value, the whole struct.
    pub bytes: Vec<u8>,
    /// The addresses that the device fills in.
    pub pointers: Vec<Pointer>,
}

/// An address inside an [`Argument`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// Where in the argument's bytes the 64-bit address goes.
    pub at: usize,
    /// The index of the buffer that it points into.
    pub buffer: usize,
    /// The bytes from that buffer's start.
    pub offset: u64,
}

impl Argument {
    /// The bytes to pass, given the address of each buffer. `None` if a pointer is out of place.
    pub fn resolve(&self, addresses: &[u64]) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for pointer in &self.pointers {
            let address = addresses.get(pointer.buffer)?.wrapping_add(pointer.offset);
            *bytes.get_mut(pointer.at..)?.first_chunk_mut()? = address.to_le_bytes();
        }
        Some(bytes)
    }
}

/// One launch of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The kernel's symbol.
    pub kernel: String,
    /// Workgroups along x, y and z.
    pub grid: [u32; 3],
    /// A workgroup's threads along x, y and z.
    pub block: [u32; 3],
    /// Bytes of LDS for `extern __shared__` arrays.
    pub dynamic_lds: u32,
    /// Bytes of stack for each thread, on top of what the compiler can tell that it needs.
    pub stack: u32,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
}
