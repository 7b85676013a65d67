//! What the GPU says about itself. Limits are the target's. Its size and clocks are not any model's.

use lowering::{Target, Vendor};

use crate::failure::Interface;

/// Programs size their grids by this, so a small GPU keeps them quick.
pub(crate) const COMPUTE_UNITS: u64 = 8;
pub(crate) const MEMORY_BYTES: u64 = 16 << 30;
pub(crate) const MOST_THREADS: u64 = 1024;
/// The LDS that an NVIDIA kernel may have without asking.
const DEFAULT_NVIDIA_LDS: u64 = 48 << 10;

/// The layouts of `hipDeviceProp_t` and `cudaDeviceProp`.
#[derive(Clone, Copy)]
pub(crate) enum Layout {
    Hip5,
    Hip6,
    Cuda12,
    Cuda13,
}

/// A property's value, its attribute's number in HIP and in CUDA, its size, and its offset in each
/// [`Layout`].
type Property = (u64, [i32; 2], usize, [i32; 4]);
const NONE: i32 = -1;

pub(crate) fn name(target: Target) -> String {
    format!("wavecheck {} on the CPU", target.name())
}

/// The major and the minor compute capability.
pub(crate) fn capability(target: Target) -> (u64, u64) {
    let digits = target.name().trim_start_matches("gfx");
    let amd = || digits[..digits.len() - 1].parse().unwrap_or(0);
    let both = u64::from(target.capability().unwrap_or_else(amd));
    (both / 10, both % 10)
}

pub(crate) fn default_lds_limit(target: Target) -> u64 {
    if target.vendor() == Vendor::Nvidia { DEFAULT_NVIDIA_LDS } else { target.lds_limit() }
}

pub(crate) fn most_block(target: Target) -> [u64; 3] {
    [MOST_THREADS, MOST_THREADS, if target.vendor() == Vendor::Nvidia { 64 } else { MOST_THREADS }]
}

pub(crate) fn most_grid(target: Target) -> [u64; 3] {
    let most = i32::MAX as u64;
    if target.vendor() == Vendor::Nvidia { [most, 65535, 65535] } else { [most; 3] }
}

/// The threads and the workgroups that a compute unit holds at once.
fn residency(target: Target) -> (u64, u64) {
    match (target.vendor(), capability(target)) {
        (Vendor::Nvidia, (7, 5)) => (1024, 16),
        (Vendor::Nvidia, (8, 6..=8)) => (1536, 16),
        (Vendor::Nvidia, (8, 9) | (11.., _)) => (1536, 24),
        (Vendor::Amd, _) if ["gfx900", "gfx906", "gfx908"].contains(&target.name()) => (2560, 40),
        _ => (2048, 32),
    }
}

/// The workgroups that fit a compute unit, by their threads and their LDS.
pub(crate) fn occupancy(target: Target, threads: u64, lds_bytes: u64) -> u64 {
    let (most_threads, most_workgroups) = residency(target);
    let by_threads = most_threads / threads.max(1).next_multiple_of(target.wave_size().into());
    by_threads.min(most_workgroups).min(target.workgroups_per_unit(lds_bytes).unwrap_or(u64::MAX))
}

#[rustfmt::skip]
fn properties(target: Target) -> Vec<Property> {
    let ((major, minor), (unit_threads, unit_workgroups)) = (capability(target), residency(target));
    let (block, grid) = (most_block(target), most_grid(target));
    let (unit_lds, is_nvidia) = (target.lds_per_unit(), target.vendor() == Vendor::Nvidia);
    let reserved_lds = if is_nvidia { unit_lds - target.lds_limit() } else { 0 };
    vec![
        (MEMORY_BYTES,              [NONE, NONE],  8, [256, 288, 288, 288]),     // totalGlobalMem
        (default_lds_limit(target), [74, 8],       8, [264, 296, 296, 296]),     // sharedMemPerBlock
        (target.lds_limit(),        [75, 97],      8, [NONE, 696, 696, 672]),    // sharedMemPerBlockOptin
        (unit_lds,                  [76, 81],      8, [NONE, 640, 640, 624]),    // sharedMemPerMultiprocessor
        (unit_lds,                  [10002, NONE], 8, [376, 1416, NONE, NONE]),  // maxSharedMemoryPerMultiProcessor
        (reserved_lds,              [73, 111],     8, [NONE, 720, 720, 696]),    // reservedSharedMemPerBlock
        (65536,                     [83, 9],       8, [320, 352, 352, 352]),     // totalConstMem
        (65536,                     [71, 12],      4, [272, 304, 304, 304]),     // regsPerBlock
        (65536,                     [72, 82],      4, [NONE, 648, 648, 632]),    // regsPerMultiprocessor
        (target.wave_size().into(), [87, 10],      4, [276, 308, 308, 308]),     // warpSize
        (MOST_THREADS,              [56, 1],       4, [280, 320, 320, 320]),     // maxThreadsPerBlock
        (block[0],                  [26, 2],       4, [284, 324, 324, 324]),     // maxThreadsDim
        (block[1],                  [27, 3],       4, [288, 328, 328, 328]),
        (block[2],                  [28, 4],       4, [292, 332, 332, 332]),
        (grid[0],                   [29, 5],       4, [296, 336, 336, 336]),     // maxGridSize
        (grid[1],                   [30, 6],       4, [300, 340, 340, 340]),
        (grid[2],                   [31, 7],       4, [304, 344, 344, 344]),
        (major,                     [23, 75],      4, [328, 360, 360, 360]),
        (minor,                     [61, 76],      4, [332, 364, 364, 364]),
        (COMPUTE_UNITS,             [63, 16],      4, [336, 388, 388, 384]),     // multiProcessorCount
        (COMPUTE_UNITS,             [10015, NONE], 4, [NONE; 4]),                // PhysicalMultiProcessorCount
        (unit_threads,              [57, 39],      4, [344, 624, 624, 604]),     // maxThreadsPerMultiProcessor
        (unit_workgroups,           [25, 106],     4, [NONE, 712, 712, 688]),    // maxBlocksPerMultiProcessor
        (1000,                      [5, 13],       4, [308, 348, 348, NONE]),    // clockRate, in kHz
        (1000,                      [10000, NONE], 4, [352, 1424, NONE, NONE]),  // clockInstructionRate
        (1000,                      [10017, NONE], 4, [NONE; 4]),                // WallClockRate
        (1_000_000,                 [60, 36],      4, [312, 608, 608, NONE]),    // memoryClockRate
        (64,                        [59, 37],      4, [316, 612, 612, 592]),     // memoryBusWidth
        (4 << 20,                   [19, 38],      4, [340, 616, 616, 596]),     // l2CacheSize
        (i32::MAX as u64,           [58, 11],      8, [712, 312, 312, 312]),     // memPitch
        (256,                       [81, 14],      8, [720, 368, 368, 368]),     // textureAlignment
        (32,                        [82, 51],      8, [728, 376, 376, 376]),     // texturePitchAlignment
        (2,                         [2, 40],       4, [NONE, 600, 600, 584]),    // asyncEngineCount
        (2,                         [77, 87],      4, [NONE, 668, 668, NONE]),   // singleToDoublePrecisionPerfRatio
        (1,                         [12, 15],      4, [NONE, 384, 384, NONE]),   // deviceOverlap
        (1,                         [8, 31],       4, [360, 576, 576, 560]),     // concurrentKernels
        (1,                         [3, 19],       4, [388, 400, 400, 392]),     // canMapHostMemory
        (1,                         [85, 41],      4, [NONE, 604, 604, 588]),    // unifiedAddressing
        (1,                         [24, 83],      4, [772, 652, 652, 636]),     // managedMemory
        (1,                         [9, 89],       4, [780, 676, 676, 656]),     // concurrentManagedAccess
        (1,                         [10, 95],      4, [656, 688, 688, 668]),     // cooperativeLaunch
        (1,                         [78, 78],      4, [NONE, 628, 628, 608]),    // streamPrioritiesSupported
        (1,                         [90, 99],      4, [NONE, 728, 728, 704]),    // hostRegisterSupported
        (1,                         [4, 91],       4, [NONE, 684, 684, 664]),    // canUseHostPointerForRegisteredMem
        (1,                         [88, 115],     4, [NONE, 744, 744, 720]),    // memoryPoolsSupported
        (0x1ffff,                   [NONE, NONE],  4, [356, 1428, NONE, NONE]),  // arch: 17 features
    ]
}

/// An attribute's value. Any other is of a feature that this GPU lacks, and so is 0.
pub(crate) fn attribute(target: Target, interface: Interface, number: i32) -> u64 {
    let column = usize::from(interface != Interface::Hip);
    let found = properties(target).into_iter().find(|property| property.1[column] == number);
    found.map_or(0, |property| property.0)
}

pub(crate) fn device_properties(target: Target, layout: Layout) -> Vec<u8> {
    let mut bytes = vec![0; [792, 1472, 1032, 1008][layout as usize]];
    let mut put = |offsets: [i32; 4], value: &[u8]| {
        if let Ok(offset) = usize::try_from(offsets[layout as usize]) {
            bytes[offset..][..value.len()].copy_from_slice(value);
        }
    };
    put([0; 4], name(target).as_bytes());
    put([396, 1160, NONE, NONE], target.to_string().as_bytes());
    for (value, _, size, offsets) in properties(target) {
        put(offsets, &value.to_le_bytes()[..size]);
    }
    bytes
}
