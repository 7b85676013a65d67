//! What a lowering decided.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The LDS layout of every kernel, by the kernel's symbol.
pub type Plan = BTreeMap<String, KernelPlan>;

/// The LDS layout of one kernel. On NVIDIA, offsets count from wherever `ptxas` puts the first byte.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelPlan {
    /// The static bytes, with the padding in front of dynamic LDS.
    pub bytes: u64,
    /// What is in them, by offset. Dynamic arrays come last, with size 0.
    pub variables: Vec<PlannedVariable>,
    /// What shares bytes with what, and what keeps the others apart.
    pub notes: Vec<String>,
}

/// A variable's place in one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedVariable {
    /// Its symbol before the lowering. Empty for an unnamed variable, and for what the pass added.
    pub symbol: String,
    /// The name, demangled.
    pub name: String,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
}
