//! Runs a test's steps on any driver: load, allocate, upload, launch, check and download.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use lowering::names::demangle;
use results::{Cause, Finding};

use crate::device::{Device, Execution, Observed};
use crate::driver::Driver;
use crate::launch::{Buffer, Launch, Start};

/// The bytes before and after each buffer on a GPU. A multiple of 256 keeps the drivers' alignment.
const GUARD_BYTES: usize = 4096;
const GUARD: [u8; GUARD_BYTES] = [0x7d; GUARD_BYTES];

/// Untimed runs, after the first, that bring a GPU's clocks up.
const WARM_UP_RUNS: usize = 3;

/// A [`Device`] made of a [`Driver`].
pub struct Runner<D> {
    driver: D,
    /// Whether the driver sees no accesses, so that only guard zones can show an overrun.
    is_gpu: bool,
    /// What the current test has allocated.
    allocations: Vec<u64>,
}

/// A launch with its arguments resolved.
struct Step<'a, K> {
    launch: &'a Launch,
    kernel: &'a K,
    arguments: Vec<Vec<u8>>,
}

impl<D: Driver> Device for Runner<D>
where
    Finding: From<D::Error>,
{
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Finding> {
        let outcome = self.run(execution);
        for address in self.allocations.drain(..) {
            // After a fault a GPU refuses every call, and the fault is what matters.
            _ = self.driver.free(address);
        }
        outcome
    }
}

impl<D: Driver> Runner<D>
where
    Finding: From<D::Error>,
{
    pub fn new(mut driver: D) -> Self {
        Self { is_gpu: driver.inspect().is_none(), driver, allocations: Vec::new() }
    }

    pub fn into_driver(self) -> D {
        self.driver
    }

    fn run(&mut self, execution: Execution<'_>) -> Result<Observed, Finding> {
        let Execution { code, buffers, launches, options } = execution;
        let (module, mut observed) = (self.driver.load(code)?, Observed::default());
        let addresses = buffers.iter_mut().map(|buffer| self.place(&module, buffer));
        let addresses = addresses.collect::<Result<Vec<_>, _>>()?;

        let mut kernels = BTreeMap::new();
        for (position, launch) in launches.iter().enumerate() {
            let Entry::Vacant(entry) = kernels.entry(&launch.kernel) else { continue };
            let kernel = self.driver.kernel(&module, &launch.kernel);
            let kernel = entry.insert(kernel.map_err(|why| name_launch(why, launches, position))?);
            let lds = self.driver.lds(kernel)?;
            observed.driver_lds.extend(lds.map(|bytes| (launch.kernel.clone(), bytes)));
        }
        let mut steps = Vec::new();
        for launch in launches {
            let arguments = resolve(launch, &addresses)?;
            steps.push(Step { launch, kernel: &kernels[&launch.kernel], arguments });
        }

        // Every run starts from the same inputs, so the last one's outputs can be checked.
        let timed = if self.is_gpu { options.timed_runs } else { 0 };
        let untimed = if timed == 0 { 1 } else { 1 + WARM_UP_RUNS };
        for run in 0..untimed + timed {
            for (&address, buffer) in addresses.iter().zip(&*buffers) {
                self.upload(address, buffer)?;
            }
            if run < untimed {
                for (position, step) in steps.iter_mut().enumerate() {
                    step.queue(&mut self.driver)
                        .map_err(|why| name_launch(why, launches, position))?;
                }
            } else {
                let queue =
                    |driver: &mut D| steps.iter_mut().try_for_each(|step| step.queue(driver));
                observed.microseconds.push(1e3 * f64::from(self.driver.time(queue)?));
            }
            self.driver.synchronize()?;
        }

        for (&address, buffer) in addresses.iter().zip(&mut *buffers) {
            self.check(address, buffer)?;
        }
        for (&address, buffer) in addresses.iter().zip(buffers) {
            if buffer.read_back.is_some() {
                self.driver.download(address, &mut buffer.bytes)?;
            }
        }
        if let Some(device) = self.driver.inspect() {
            observed.sampled = device.has_sampled();
            observed.checked_races = device.has_checked_races();
            observed.stored = addresses.iter().map(|&at| device.was_stored(at)).collect();
        }
        Ok(observed)
    }

    /// Finds or allocates a buffer's memory, and gives its address.
    fn place(&mut self, module: &D::Module, buffer: &mut Buffer) -> Result<u64, Finding> {
        let len = buffer.bytes.len();
        let address = match &buffer.symbol {
            Some(symbol) => {
                let variable = self.driver.variable(module, symbol)?;
                let size = variable.end - variable.start;
                if size < len as u64 {
                    let why = format!("`{symbol}` has {size} bytes, not the {len} of its buffer");
                    return Err(Cause::Fault.because(why));
                }
                variable.start
            }
            None => {
                let guard = if self.is_gpu { GUARD_BYTES } else { 0 };
                let start = self.driver.allocate(len + 2 * guard)?;
                self.allocations.push(start);
                start + guard as u64
            }
        };
        for offset in self.guard_offsets(buffer) {
            self.driver.upload(address.wrapping_add_signed(offset), &GUARD)?;
        }
        match self.driver.inspect() {
            Some(device) => device.watch(address, buffer)?,
            // Timed runs have to put the initial value back.
            None if buffer.start == Start::Initializer => {
                self.driver.download(address, &mut buffer.bytes)?;
            }
            None => {}
        }
        Ok(address)
    }

    fn upload(&mut self, address: u64, buffer: &Buffer) -> Result<(), Finding> {
        match (buffer.start, self.driver.inspect()) {
            (Start::Initializer, Some(_)) => Ok(()),
            (Start::Poisoned, Some(device)) => device.upload_filler(address, &buffer.bytes),
            _ => Ok(self.driver.upload(address, &buffer.bytes)?),
        }
    }

    /// Where a buffer's guard zones start, if it has any.
    fn guard_offsets(&self, buffer: &Buffer) -> impl Iterator<Item = i64> + use<D> {
        let offsets = [buffer.bytes.len() as i64, -(GUARD_BYTES as i64)];
        (self.is_gpu && buffer.symbol.is_none()).then_some(offsets).into_iter().flatten()
    }

    /// Fails if the launches have written a guard zone, or left a result undefined.
    fn check(&mut self, address: u64, buffer: &mut Buffer) -> Result<(), Finding> {
        for offset in self.guard_offsets(buffer) {
            let mut found = GUARD;
            self.driver.download(address.wrapping_add_signed(offset), &mut found)?;
            if let Some(at) = found.iter().zip(GUARD).position(|(&found, guard)| found != guard) {
                let (name, size) = (&buffer.name, buffer.element_size);
                let (index, len) =
                    ((offset + at as i64).div_euclid(size as i64), buffer.bytes.len() / size);
                return Err(Cause::OutOfBounds.because(format!(
                    "a kernel wrote `{name}[{index}]`, outside its {len} elements"
                )));
            }
        }
        match (&buffer.read_back, self.driver.inspect()) {
            (Some(bytes), Some(device)) => device.require_defined(
                address + bytes.start as u64,
                bytes.len(),
                &mut buffer.padding,
            ),
            _ => Ok(()),
        }
    }
}

impl<K> Step<'_, K> {
    fn queue<D: Driver<Kernel = K>>(&mut self, driver: &mut D) -> Result<(), D::Error> {
        driver.launch(self.kernel, self.launch, &mut self.arguments)
    }
}

/// The bytes of a launch's arguments, given the address of each buffer.
fn resolve(launch: &Launch, addresses: &[u64]) -> Result<Vec<Vec<u8>>, Finding> {
    let arguments = launch.arguments.iter().map(|argument| argument.resolve(addresses));
    arguments.collect::<Option<_>>().ok_or_else(|| {
        let kernel = &launch.kernel;
        Cause::Fault.because(format!("the arguments do not fit the parameters of `{kernel}`"))
    })
}

/// Says which launch a finding is from, if there are several.
fn name_launch(why: impl Into<Finding>, launches: &[Launch], position: usize) -> Finding {
    let (mut finding, count) = (why.into(), launches.len());
    if count > 1 {
        let kernel = demangle(&launches[position].kernel);
        finding.message += &format!(" (launch {} of {count}, `{kernel}`)", position + 1);
    }
    finding
}
