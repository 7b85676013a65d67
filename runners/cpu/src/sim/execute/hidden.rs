//! The read-only memory that a launch comes with.

use device::Launch;
use results::{Cause, Finding};

use crate::memory::{Object, address};
use crate::sim::program::{LaunchObject, Program};

/// The objects of [`LaunchObject`], in its order. The launch's
/// arguments point into the first `buffers` objects.
pub(crate) fn launch_objects(
    program: &Program,
    launch: &Launch,
    buffers: usize,
) -> Result<[Object; LaunchObject::COUNT], Finding> {
    Ok([
        Object::constant(
            "the kernel's arguments".to_owned(),
            &arguments(program, launch, buffers)?,
        )?,
        Object::constant("the hidden arguments".to_owned(), &hidden_arguments(launch))?,
        Object::constant("the dispatch packet".to_owned(), &dispatch_packet(program, launch))?,
    ])
}

fn arguments(program: &Program, launch: &Launch, buffers: usize) -> Result<Vec<u8>, Finding> {
    let misfit = || {
        Cause::Fault
            .because(format!("the arguments do not fit the parameters of `{}`", launch.kernel))
    };
    if launch.arguments.len() != program.argument_offsets.len() {
        return Err(misfit());
    }
    let mut segment = vec![0; program.argument_bytes as usize];
    for (argument, &offset) in launch.arguments.iter().zip(&program.argument_offsets) {
        let room = segment[offset as usize..].get_mut(..argument.bytes.len());
        let is_sound = argument.pointers.iter().all(|pointer| {
            pointer.buffer < buffers && pointer.at.saturating_add(8) <= argument.bytes.len()
        });
        room.filter(|_| is_sound)
            .ok_or_else(misfit)?
            .copy_from_slice(&argument.resolve(address::of_object));
    }
    Ok(segment)
}

fn put(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}

fn dimensions(launch: &Launch) -> u64 {
    (1..3)
        .rev()
        .find(|&axis| launch.grid[axis] > 1 || launch.block[axis] > 1)
        .map_or(1, |axis| axis as u64 + 1)
}

/// The implicit arguments of AMD code object versions 5 and 6.
fn hidden_arguments(launch: &Launch) -> [u8; 256] {
    const BLOCK_COUNT: usize = 0;
    const GROUP_SIZE: usize = 12;
    const GRID_DIMS: usize = 64;
    const DYNAMIC_LDS_SIZE: usize = 120;
    let mut bytes = [0; 256];
    for axis in 0..3 {
        put(&mut bytes, BLOCK_COUNT + 4 * axis, 4, launch.grid[axis].into());
        put(&mut bytes, GROUP_SIZE + 2 * axis, 2, launch.block[axis].into());
    }
    put(&mut bytes, GRID_DIMS, 2, dimensions(launch));
    put(&mut bytes, DYNAMIC_LDS_SIZE, 4, launch.dynamic_lds.into());
    bytes
}

/// HSA's `hsa_kernel_dispatch_packet_t`.
fn dispatch_packet(program: &Program, launch: &Launch) -> [u8; 64] {
    const SETUP: usize = 2;
    const WORKGROUP_SIZE: usize = 4;
    const GRID_SIZE: usize = 12;
    const GROUP_SEGMENT_SIZE: usize = 28;
    let mut bytes = [0; 64];
    put(&mut bytes, SETUP, 2, dimensions(launch));
    for axis in 0..3 {
        put(&mut bytes, WORKGROUP_SIZE + 2 * axis, 2, launch.block[axis].into());
        put(
            &mut bytes,
            GRID_SIZE + 4 * axis,
            4,
            u64::from(launch.grid[axis]) * u64::from(launch.block[axis]),
        );
    }
    put(
        &mut bytes,
        GROUP_SEGMENT_SIZE,
        4,
        program.placed_lds + program.unplaced_lds + u64::from(launch.dynamic_lds),
    );
    bytes
}
