//! What a code object must declare, or not, for ROCm to run it as the CPU devices do.
//!
//! Neither change alters an instruction.

use rustc_hash::FxHashSet;

use crate::Target;
use crate::analysis::Context;
use crate::ir::{Module, Opcode, Place, Space, Value};

pub(super) fn meet(module: &Module, target: Target) {
    export_variables(module);
    drop_unused_hostcall(module, target);
}

/// ROCr's loader skips local symbols, so the host could not find a `static __device__` variable.
fn export_variables(module: &Module) {
    for variable in module.variables() {
        let is_data = variable.is_defined()
            && [Some(Space::GLOBAL), Some(Space::CONSTANT)].contains(&variable.space());
        let is_source_name =
            variable.name().starts_with(|first: char| first.is_alphabetic() || first == '_')
                && !variable.name().starts_with("llvm.");
        // A table of addresses that nothing uses must not come to keep its functions alive.
        if is_data && is_source_name && !variable.initializer().is_some_and(holds_address) {
            variable.export();
        }
    }
}

fn holds_address(constant: Value<'_>) -> bool {
    constant.as_symbol().is_some() || constant.operands().any(holds_address)
}

/// Unoptimised kernels, and those that call through a pointer, ask for a hostcall buffer whether
/// or not they use it. HIP refuses to launch them on a host without PCIe atomics.
fn drop_unused_hostcall(module: &Module, target: Target) {
    let is_version_4 =
        module.flag("amdhsa_code_object_version").is_some_and(|version| version < 500);
    let slot = if is_version_4 { 24 } else { 80 };
    let calls = module.function("llvm.amdgcn.implicitarg.ptr").map(|getter| getter.users());
    let readers = calls.into_iter().flatten().filter(|&call| may_read(call, slot));
    let readers: Vec<_> =
        readers.filter_map(|call| Some(call.as_instruction()?.function())).collect();
    let mut in_need = FxHashSet::default();
    if !readers.is_empty() {
        let Context { graph, .. } = Context::of(module, target);
        let kernels =
            readers.iter().flat_map(|&reader| graph.kernels_reaching(graph.id(reader)).ones());
        in_need.extend(kernels.map(|position| graph.functions[graph.kernels[position]]));
    }
    for kernel in module.kernels().filter(|kernel| !in_need.contains(kernel)) {
        kernel.attributes(Place::Function).set_text("amdgpu-no-hostcall-ptr", "");
    }
}

/// Whether the 8 bytes at `slot` may be read through `pointer`.
fn may_read(pointer: Value<'_>, slot: i64) -> bool {
    pointer.users().into_iter().any(|user| match user.operation() {
        Some(Opcode::Load) => slot > -8 && slot < user.ty().store_size() as i64,
        Some(Opcode::Select | Opcode::AddrSpaceCast) => may_read(user, slot),
        _ => {
            let step = user.displacement().and_then(|displacement| displacement.fixed());
            step.is_none_or(|step| may_read(user, slot.wrapping_sub(step)))
        }
    })
}
