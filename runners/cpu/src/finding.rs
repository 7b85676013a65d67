//! What a CPU device has to say against a kernel.

/// The reason that a run stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Finding {
    /// The check that failed.
    pub kind: FindingKind,
    /// What happened, where, and in which threads.
    pub message: String,
}

/// The check that a [`Finding`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Two threads touch one location, at least one writes, and nothing orders them.
    Race,
    /// An access outside its object, or a misaligned one.
    OutOfBounds,
    /// An undefined value reaches a branch, an address or a result.
    Uninitialized,
    /// The threads of a wave do not meet at one barrier.
    Barrier,
    /// Two LDS variables that a plan gives the same bytes are in use together.
    Overlay,
    /// A trap, a stack overflow, a division by zero, or a launch that a GPU would refuse.
    Fault,
    /// The deadline passed.
    Timeout,
    /// The device cannot execute the kernel.
    Unsupported,
}

impl FindingKind {
    /// A finding of this kind.
    pub fn because(self, message: impl Into<String>) -> Finding {
        Finding { kind: self, message: message.into() }
    }
}
