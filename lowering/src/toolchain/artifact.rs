//! What a build makes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LdsUsage, kernel_metadata, machine_interface};
use crate::{Error, Interface, Plan, Resources, Target, Vendor};

/// What a [`Build`](super::Build) makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    /// The GPU that it is for.
    pub target: Target,
    /// The lowered IR, as bitcode. It is empty if the compiler made none that our LLVM can read.
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
    /// The linked code object or the cubin. There is no cubin without `ptxas`.
    #[serde(with = "serde_bytes")]
    pub binary: Option<Vec<u8>>,
    /// PTX, or AMD assembly if it was asked for.
    pub assembly: Option<String>,
    /// The kernels and variables.
    pub interface: Interface,
    /// The LDS layout, if the lowering decided one.
    pub plan: Option<Plan>,
    /// Each kernel's LDS, by symbol.
    pub lds: BTreeMap<String, LdsUsage>,
    /// Each kernel's registers, spills and stack. There are none for PTX that was not assembled.
    pub resources: BTreeMap<String, Resources>,
    /// What LLVM warned of.
    pub warnings: Vec<String>,
}

/// The part of an [`Artifact`] that the back end makes.
#[derive(Serialize, Deserialize)]
pub(super) struct MachineCode {
    #[serde(with = "serde_bytes")]
    pub binary: Option<Vec<u8>>,
    pub assembly: Option<String>,
    pub lds: BTreeMap<String, LdsUsage>,
    pub resources: BTreeMap<String, Resources>,
    pub warnings: Vec<String>,
}

impl MachineCode {
    /// `reported` has each kernel's bytes of LDS, and its other figures.
    pub(super) fn new(
        binary: Option<Vec<u8>>,
        assembly: Option<String>,
        reported: impl IntoIterator<Item = (String, (u64, Resources))>,
    ) -> Self {
        let usage = |bytes| LdsUsage { reported: Some(bytes), ..LdsUsage::UNKNOWN };
        let (lds, resources) = (reported.into_iter())
            .map(|(kernel, (bytes, resources))| {
                ((kernel.clone(), usage(bytes)), (kernel, resources))
            })
            .unzip();
        Self { binary, assembly, lds, resources, warnings: Vec::new() }
    }

    pub(super) fn of_code_object(code: Vec<u8>, assembly: Option<String>) -> Result<Self, Error> {
        let kernels = kernel_metadata(&code)?.into_iter();
        let reported = kernels.map(|it| (it.name.clone(), (it.lds_bytes, it.resources())));
        Ok(Self::new(Some(code), assembly, reported))
    }

    /// With the interface that the code itself shows.
    pub(super) fn without_ir(self, target: Target) -> Result<Artifact, Error> {
        let ptx = self.assembly.as_deref().filter(|_| target.vendor() == Vendor::Nvidia);
        let interface = machine_interface::read(self.binary.as_deref(), ptx)?;
        Ok(self.with_interface(target, interface))
    }

    pub(super) fn with_interface(self, target: Target, interface: Interface) -> Artifact {
        let Self { binary, assembly, mut lds, resources, warnings } = self;
        for kernel in &interface.kernels {
            lds.entry(kernel.symbol.clone()).or_insert(LdsUsage::UNKNOWN);
        }
        Artifact {
            target,
            bitcode: Vec::new(),
            binary,
            assembly,
            interface,
            plan: None,
            lds,
            resources,
            warnings,
        }
    }
}
