//! The calls that both vendors' drivers have.

use std::ffi::CString;

use device::{Code, Launch};
use results::{Cause, Finding};

/// A call that failed.
#[derive(Debug, thiserror::Error)]
#[error("{call} failed with {error}")]
pub(crate) struct DriverError {
    pub call: &'static str,
    /// The error's name in the vendor's documentation.
    pub error: String,
}

pub(crate) type DriverResult<T = ()> = Result<T, DriverError>;

impl From<DriverError> for Finding {
    fn from(error: DriverError) -> Self {
        Cause::Fault.because(error.to_string())
    }
}

/// What the driver says a kernel needs, in bytes.
pub(crate) struct Footprint {
    /// `None` if the driver has compiled the kernel anew, so that it cannot speak for ours.
    pub lds: Option<u64>,
    pub stack: u64,
    /// Whether it may need more stack than that, through recursion, an indirect call or `alloca`.
    pub has_dynamic_stack: bool,
}

/// One GPU, with a context that is current on this thread. All work goes to the default stream.
pub(crate) trait Driver {
    /// Loaded code, unloaded on drop.
    type Module;
    /// A kernel of a module, which it must not outlive.
    type Kernel;

    fn load(&self, code: &Code) -> DriverResult<Self::Module>;
    fn kernel(&self, module: &Self::Module, symbol: &str) -> DriverResult<Self::Kernel>;
    fn footprint(&self, kernel: &Self::Kernel) -> DriverResult<Footprint>;
    /// The address of a module's variable.
    fn variable(&self, module: &Self::Module, symbol: &str) -> DriverResult<u64>;

    fn allocate(&self, bytes: usize) -> DriverResult<u64>;
    fn free(&self, address: u64);
    fn upload(&self, address: u64, bytes: &[u8]) -> DriverResult;
    fn download(&self, address: u64, bytes: &mut [u8]) -> DriverResult;

    /// Sets each thread's stack for kernels whose need the compiler cannot count.
    fn set_stack(&self, bytes: u64) -> DriverResult;
    /// Queues a launch. `arguments` has the bytes of each of the kernel's parameters.
    fn launch(
        &self,
        kernel: &Self::Kernel,
        launch: &Launch,
        arguments: &mut [Vec<u8>],
    ) -> DriverResult;
    /// Waits for all launches. This is where a kernel's fault shows.
    fn synchronize(&self) -> DriverResult;
    /// The milliseconds that the GPU takes over what `queue` launches, between two events.
    fn time(&self, queue: impl FnOnce() -> DriverResult) -> DriverResult<f32>;
}

pub(crate) fn c_string(text: &str) -> DriverResult<CString> {
    CString::new(text).map_err(|_| DriverError {
        call: "passing text to the driver",
        error: "a NUL byte in it".to_owned(),
    })
}
