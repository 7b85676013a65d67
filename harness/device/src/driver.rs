//! The operations that both vendors' drivers have, and the machine under the CPU devices too.

use std::ops::Range;

use results::Finding;

use crate::device::Code;
use crate::launch::{Buffer, Launch};

/// One GPU, with a context that is current on this thread, or the CPU in its place. All work goes
/// to the default stream.
pub trait Driver {
    /// Loaded code. A GPU unloads it on drop.
    type Module;
    /// A kernel of a module, which it must not outlive.
    type Kernel;
    /// Why a call failed. A [`Runner`](crate::Runner) needs it to convert to a [`Finding`].
    type Error;

    fn load(&mut self, code: &Code) -> Result<Self::Module, Self::Error>;
    fn kernel(&mut self, module: &Self::Module, symbol: &str) -> Result<Self::Kernel, Self::Error>;
    /// The kernel's static LDS by the driver's account, if that can be compared with the compiler's.
    fn lds(&self, kernel: &Self::Kernel) -> Result<Option<u64>, Self::Error>;
    /// The addresses of a module's variable.
    fn variable(&self, module: &Self::Module, symbol: &str) -> Result<Range<u64>, Self::Error>;

    /// Allocates memory whose contents are undefined, and gives its address.
    fn allocate(&mut self, bytes: usize) -> Result<u64, Self::Error>;
    fn free(&mut self, address: u64) -> Result<(), Self::Error>;
    fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error>;
    fn download(&self, address: u64, bytes: &mut [u8]) -> Result<(), Self::Error>;

    /// Queues a launch, with the stack that it asks for. `arguments` takes the place of the
    /// launch's own, and has the bytes of each of the kernel's parameters.
    fn launch(
        &mut self,
        kernel: &Self::Kernel,
        launch: &Launch,
        arguments: &mut [Vec<u8>],
    ) -> Result<(), Self::Error>;
    /// Waits for all launches. On a GPU, this is where a kernel's fault shows.
    fn synchronize(&mut self) -> Result<(), Self::Error>;
    /// The milliseconds that the device takes over what `queue` launches.
    fn time(
        &mut self,
        queue: impl FnOnce(&mut Self) -> Result<(), Self::Error>,
    ) -> Result<f32, Self::Error>;

    /// What the device knows of its memory, if it sees every access.
    fn inspect(&mut self) -> Option<&mut dyn Inspect> {
        None
    }
}

/// What a device that sees every access can do beyond a [`Driver`]. It needs no guard zones.
pub trait Inspect {
    /// Says that `buffer` is at `address`, so that findings name it and stores to it are noted.
    fn watch(&mut self, address: u64, buffer: &Buffer) -> Result<(), Finding>;
    /// Uploads bytes that no kernel may depend on.
    fn upload_filler(&mut self, address: u64, bytes: &[u8]) -> Result<(), Finding>;
    /// Whether a launch has stored to the buffer that is watched at `address`.
    fn was_stored(&self, address: u64) -> bool;
    /// Fails if any of `len` bytes of a result is undefined, but for [`Buffer::padding`].
    fn require_defined(
        &self,
        address: u64,
        len: usize,
        padding: &mut Vec<bool>,
    ) -> Result<(), Finding>;
    /// Whether a launch has run only a sample of its workgroups.
    fn has_sampled(&self) -> bool;
    /// Whether launches are checked for races.
    fn has_checked_races(&self) -> bool;
}
