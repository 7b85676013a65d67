//! The memory that a launch comes with: its arguments, and on AMD the hidden arguments and what they
//! point to.

use device::Launch;

use crate::memory::address::{self, LDS_APERTURE, STACK_APERTURE};
use crate::schedule::Geometry;

/// These have the same addresses in every launch.
#[derive(Clone, Copy)]
pub(crate) enum LaunchObject {
    Arguments,
    /// For IR only. In a code object the hidden arguments follow the others.
    HiddenArguments,
    DispatchPacket,
    Queue,
    /// This and the next are writable, and empty unless a kernel calls the host.
    Hostcalls,
    /// Where ROCm's `malloc` keeps its state from one launch to the next.
    Allocator,
}

impl LaunchObject {
    pub(super) const ALL: [Self; 6] = [
        Self::Arguments,
        Self::HiddenArguments,
        Self::DispatchPacket,
        Self::Queue,
        Self::Hostcalls,
        Self::Allocator,
    ];

    pub(crate) const fn address(self) -> u64 {
        address::of_allocation(self as usize)
    }

    pub(super) fn name(self) -> String {
        let name = match self {
            Self::Arguments => "the kernel's arguments",
            Self::HiddenArguments => "the hidden arguments",
            Self::DispatchPacket => "the dispatch packet",
            Self::Queue => "the queue",
            Self::Hostcalls => "the hostcall buffer",
            Self::Allocator => "the state of `malloc`",
        };
        name.to_owned()
    }
}

fn dimensions(launch: &Launch) -> u64 {
    let is_used = |&axis: &usize| launch.grid[axis] > 1 || launch.block[axis] > 1;
    (0..3).rfind(is_used).unwrap_or(0) as u64 + 1
}

/// The value of a hidden argument, by its kind in a code object's metadata without `hidden_`.
/// Services that the machine lacks get null.
pub(crate) fn hidden_argument(kind: &str, launch: &Launch, geometry: &Geometry) -> u64 {
    match kind {
        "block_count_x" => launch.grid[0].into(),
        "block_count_y" => launch.grid[1].into(),
        "block_count_z" => launch.grid[2].into(),
        "group_size_x" => launch.block[0].into(),
        "group_size_y" => launch.block[1].into(),
        "group_size_z" => launch.block[2].into(),
        "grid_dims" => dimensions(launch),
        "dynamic_lds_size" => launch.dynamic_lds.into(),
        "private_base" => STACK_APERTURE >> 32,
        "shared_base" => LDS_APERTURE >> 32,
        "queue_ptr" => LaunchObject::Queue.address(),
        "hostcall_buffer" => LaunchObject::Hostcalls.address(),
        "multigrid_sync_arg" => geometry.workspace,
        "heap_v1" => LaunchObject::Allocator.address(),
        _ => 0,
    }
}

/// `len` bytes with these fields, as offset, size and value.
fn record(len: usize, fields: impl IntoIterator<Item = (usize, usize, u64)>) -> Vec<u8> {
    let mut bytes = vec![0; len];
    for (offset, size, value) in fields {
        bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    bytes
}

/// The hidden arguments, laid out as in code object versions 5 and 6.
pub(crate) fn hidden_arguments(launch: &Launch, geometry: &Geometry) -> Vec<u8> {
    const LAYOUT: [(usize, usize, &str); 16] = [
        (0, 4, "block_count_x"),
        (4, 4, "block_count_y"),
        (8, 4, "block_count_z"),
        (12, 2, "group_size_x"),
        (14, 2, "group_size_y"),
        (16, 2, "group_size_z"),
        // Their places in version 4, which later versions leave empty.
        (24, 8, "hostcall_buffer"),
        (48, 8, "multigrid_sync_arg"),
        (64, 2, "grid_dims"),
        (80, 8, "hostcall_buffer"),
        (88, 8, "multigrid_sync_arg"),
        (96, 8, "heap_v1"),
        (120, 4, "dynamic_lds_size"),
        (192, 4, "private_base"),
        (196, 4, "shared_base"),
        (200, 8, "queue_ptr"),
    ];
    record(
        256,
        LAYOUT.map(|(offset, size, kind)| (offset, size, hidden_argument(kind, launch, geometry))),
    )
}

/// What a dispatch packet says beyond the shape of the launch.
pub(crate) struct Packet {
    /// Static and dynamic LDS together.
    pub lds_bytes: u64,
    pub stack_bytes: u64,
    /// The address of the kernel's descriptor.
    pub descriptor: u64,
}

impl Packet {
    /// HSA's `hsa_kernel_dispatch_packet_t`.
    pub(crate) fn bytes(&self, launch: &Launch) -> Vec<u8> {
        let sizes = (0..3).flat_map(|axis| {
            let (block, grid) = (u64::from(launch.block[axis]), u64::from(launch.grid[axis]));
            [(4 + 2 * axis, 2, block), (12 + 4 * axis, 4, block * grid)]
        });
        let others = [
            (2, 2, dimensions(launch)),
            (24, 4, self.stack_bytes),
            (28, 4, self.lds_bytes),
            (32, 8, self.descriptor),
            (40, 8, LaunchObject::Arguments.address()),
        ];
        record(64, sizes.chain(others))
    }
}

/// The workspace of a cooperative launch. ROCm's `mg_info` has the count of workgroups at byte 40,
/// and all else starts as zero, as does the whole of CUDA's.
pub(super) fn workspace(launch: &Launch) -> Vec<u8> {
    record(64, [(40, 4, launch.grid.into_iter().map(u64::from).fold(1, u64::saturating_mul))])
}

/// ROCm's `amd_queue_t`, of which kernels read only the apertures.
pub(crate) fn queue() -> Vec<u8> {
    record(256, [(0x40, 4, LDS_APERTURE >> 32), (0x44, 4, STACK_APERTURE >> 32)])
}
