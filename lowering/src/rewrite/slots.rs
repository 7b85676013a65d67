//! Passing an address through LDS: the kernel stores it in a slot, and a function loads it.
//!
//! AMDGPU's slots hold the address, read back unsigned. NVIDIA's shared addresses can have high
//! bits set, so there a slot holds the signed distance from the common block.

use super::bundles::BundleId;
use super::frames::Frames;
use crate::Vendor;
use crate::ir::{AtomicOrdering, Builder, Function, IntPredicate, Opcode, Place, Type, Value};

pub(super) struct Slots<'a, 'm> {
    pub vendor: Vendor,
    pub frames: &'a Frames,
    pub common: Value<'m>,
}

impl<'m> Slots<'_, 'm> {
    /// Loads the address of `bundle`.
    pub(super) fn read(&self, builder: &Builder<'m>, bundle: BundleId) -> Value<'m> {
        let held = builder.load(self.slot_type(), self.slot(builder, bundle));
        let mut address = builder.resize(held, self.address_type(), self.vendor == Vendor::Nvidia);
        if let Some(origin) = self.origin(builder) {
            address = builder.binary(Opcode::Add, origin, address);
        }
        // Not an offset from the common block, which would tell LLVM that it points into it.
        builder.cast(Opcode::IntToPtr, address, self.common.ty())
    }

    /// Starts `kernel` with its first thread filling the slots, and all threads waiting for that.
    pub(super) fn fill(
        &self,
        kernel: Function<'m>,
        addresses: impl Iterator<Item = (BundleId, Value<'m>)>,
    ) {
        let Some(body) = kernel.blocks().next() else { return };
        let [entry, fill, wait] =
            ["lds.entry", "lds.fill", "lds.wait"].map(|name| body.insert_before(name));

        let builder = Builder::at_end(entry);
        let allocas: Vec<_> =
            body.instructions().filter(|instruction| instruction.is_fixed_alloca()).collect();
        allocas.into_iter().for_each(|alloca| builder.take(alloca));
        let [x, y, z] = ["x", "y", "z"].map(|axis| match self.vendor {
            Vendor::Amd => {
                kernel.attributes(Place::Function).remove(&format!("amdgpu-no-workitem-id-{axis}"));
                builder.intrinsic(&format!("llvm.amdgcn.workitem.id.{axis}"), &[])
            }
            Vendor::Nvidia => {
                builder.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.tid.{axis}"), &[])
            }
        });
        let (any, zero) =
            (builder.binary(Opcode::Or, builder.binary(Opcode::Or, x, y), z), x.ty().constant(0));
        builder.branch(builder.compare(IntPredicate::EQ, any, zero), fill, wait);

        let builder = Builder::at_end(fill);
        for (bundle, address) in addresses {
            let mut held = builder.cast(Opcode::PtrToInt, address, self.address_type());
            if let Some(origin) = self.origin(&builder) {
                held = builder.binary(Opcode::Sub, held, origin);
            }
            builder
                .store(builder.resize(held, self.slot_type(), false), self.slot(&builder, bundle));
        }
        builder.jump(wait);

        let builder = Builder::at_end(wait);
        match self.vendor {
            Vendor::Amd => {
                builder.fence(AtomicOrdering::Release, "workgroup");
                builder.intrinsic("llvm.amdgcn.s.barrier", &[]);
                builder.fence(AtomicOrdering::Acquire, "workgroup");
            }
            Vendor::Nvidia => {
                _ = builder.intrinsic("llvm.nvvm.barrier.cta.sync.aligned.all", &[zero])
            }
        }
        builder.jump(body);
        kernel.attributes(Place::Function).remove("nosync");
        kernel.attributes(Place::Function).add("convergent");
    }

    fn slot(&self, builder: &Builder<'m>, bundle: BundleId) -> Value<'m> {
        builder.offset(self.common, self.frames.slot_offsets[&bundle])
    }

    fn origin(&self, builder: &Builder<'m>) -> Option<Value<'m>> {
        (self.vendor == Vendor::Nvidia)
            .then(|| builder.cast(Opcode::PtrToInt, self.common, self.address_type()))
    }

    fn slot_type(&self) -> Type<'m> {
        self.common.module().int_type(8 * self.frames.slot_size as u32)
    }

    fn address_type(&self) -> Type<'m> {
        self.common.module().int_type(self.common.ty().bits() as u32)
    }
}
