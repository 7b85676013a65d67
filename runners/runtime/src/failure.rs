//! Why a call does not succeed.

use std::io;

use results::Finding;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// The vendor's runtime would refuse the call too, and the program may handle that.
    Status(Status),
    /// The program is stopped.
    Finding(Finding),
    /// The program has ended in the middle of the call.
    Lost,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self::Finding(finding)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::OutOfMemory => Status::OutOfMemory.into(),
            _ => Self::Lost,
        }
    }
}

/// Fails with `status` unless `condition` holds.
pub(crate) fn require(condition: bool, status: Status) -> Outcome {
    if condition { Ok(()) } else { Err(status.into()) }
}

/// The error codes. HIP and both of CUDA's APIs number them alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
    #[default]
    Success = 0,
    InvalidValue = 1,
    OutOfMemory = 2,
    InvalidConfiguration = 9,
    InvalidPitchValue = 12,
    InvalidSymbol = 13,
    InvalidMemcpyDirection = 21,
    MissingConfiguration = 52,
    InvalidDeviceFunction = 98,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidImage = 200,
    NoBinaryForGpu = 209,
    UnsupportedLimit = 215,
    FileNotFound = 301,
    InvalidHandle = 400,
    NotFound = 500,
    LaunchOutOfResources = 701,
    Assert = 710,
    AlreadyRegistered = 712,
    NotRegistered = 713,
    LaunchFailure = 719,
    CooperativeLaunchTooLarge = 720,
}

/// An error's number, its name in HIP, its name in CUDA's runtime if that differs, and its meaning.
/// A program may ask about codes that it is never given.
#[rustfmt::skip]
const ERRORS: [(u32, &str, &str, &str); 27] = [
    (1, "InvalidValue", "", "invalid argument"),
    (2, "OutOfMemory", "MemoryAllocation", "out of memory"),
    (3, "NotInitialized", "InitializationError", "initialization error"),
    (9, "InvalidConfiguration", "", "invalid configuration argument"),
    (12, "InvalidPitchValue", "", "invalid pitch argument"),
    (13, "InvalidSymbol", "", "invalid device symbol"),
    (17, "InvalidDevicePointer", "", "invalid device pointer"),
    (21, "InvalidMemcpyDirection", "", "invalid copy direction for memcpy"),
    (52, "MissingConfiguration", "", "__global__ function call is not configured"),
    (98, "InvalidDeviceFunction", "", "invalid device function"),
    (100, "NoDevice", "", "no device is detected"),
    (101, "InvalidDevice", "", "invalid device ordinal"),
    (200, "InvalidImage", "InvalidKernelImage", "device kernel image is invalid"),
    (209, "NoBinaryForGpu", "NoKernelImageForDevice", "no kernel image is available for execution on the device"),
    (215, "UnsupportedLimit", "", "limit is not supported on this architecture"),
    (301, "FileNotFound", "", "file not found"),
    (400, "InvalidHandle", "InvalidResourceHandle", "invalid resource handle"),
    (500, "NotFound", "SymbolNotFound", "named symbol not found"),
    (600, "NotReady", "", "device not ready"),
    (700, "IllegalAddress", "", "an illegal memory access was encountered"),
    (701, "LaunchOutOfResources", "", "too many resources requested for launch"),
    (710, "Assert", "", "device-side assert triggered"),
    (712, "HostMemoryAlreadyRegistered", "", "part or all of the requested memory range is already mapped"),
    (713, "HostMemoryNotRegistered", "", "pointer does not correspond to a registered memory region"),
    (719, "LaunchFailure", "", "unspecified launch failure"),
    (720, "CooperativeLaunchTooLarge", "", "too many blocks in cooperative launch"),
    (801, "NotSupported", "", "operation not supported"),
];

/// One of the three C interfaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interface {
    Hip,
    CudaRuntime,
    CudaDriver,
}

impl Interface {
    /// The one that a function's name belongs to.
    pub(crate) fn of(function: &str) -> Option<Self> {
        let name = function.trim_start_matches('_');
        let starts = |prefix| {
            name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase))
        };
        let all = [("hip", Self::Hip), ("cuda", Self::CudaRuntime), ("cu", Self::CudaDriver)];
        all.into_iter().find_map(|(prefix, interface)| starts(prefix).then_some(interface))
    }

    pub(crate) fn error_name(self, code: u32) -> String {
        let known = ERRORS.iter().find(|error| error.0 == code);
        let (hip, cuda) = known.map_or(("Unknown", ""), |error| (error.1, error.2));
        let kind = if code == 0 { "Success".to_owned() } else { format!("Error{hip}") };
        match self {
            Self::Hip => format!("hip{kind}"),
            Self::CudaRuntime if cuda.is_empty() => format!("cuda{kind}"),
            Self::CudaRuntime => format!("cudaError{cuda}"),
            Self::CudaDriver => {
                let spaced = |letter: char| [letter.is_uppercase().then_some('_'), Some(letter)];
                let words: String = kind.chars().flat_map(spaced).flatten().collect();
                format!("CUDA{}", words.to_uppercase())
            }
        }
    }
}

pub(crate) fn error_text(code: u32) -> &'static str {
    let known = ERRORS.iter().find(|error| error.0 == code);
    known.map_or(if code == 0 { "no error" } else { "unknown error" }, |error| error.3)
}
