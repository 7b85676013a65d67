//! Running a test's launches on a GPU.

use std::collections::BTreeMap;

use device::{Buffer, Device, Execution, Observed, Start};
use itertools::Itertools;
use results::{Cause, Finding};

use super::{Driver, DriverResult};

/// The bytes before and after each buffer. A multiple of 256 keeps the drivers' alignment.
pub(super) const GUARD_BYTES: usize = 4096;
const GUARD: [u8; GUARD_BYTES] = [0x7d; GUARD_BYTES];

/// Untimed runs, after the first, that bring the clocks up.
const WARM_UP_RUNS: usize = 3;

pub(crate) struct GpuDevice<D> {
    driver: D,
    /// The stack size that has been set. It only grows, because changing it is slow.
    stack: u64,
}

/// Where a buffer is on the GPU. Memory that was allocated for it is freed on drop.
struct Resident<'a, D: Driver> {
    driver: &'a D,
    address: u64,
    has_guards: bool,
}

impl<D: Driver> GpuDevice<D> {
    pub(crate) fn new(driver: D) -> Self {
        Self { driver, stack: 0 }
    }
}

impl<D: Driver> Device for GpuDevice<D> {
    fn execute(
        &mut self,
        Execution { code, buffers, launches, options }: Execution<'_>,
    ) -> Result<Observed, Finding> {
        let (driver, mut observed) = (&self.driver, Observed::default());
        let module = driver.load(code)?;
        let (mut kernels, mut stack) = (BTreeMap::new(), 0);
        for launch in launches.iter().unique_by(|launch| (&launch.kernel, launch.stack)) {
            let kernel = driver.kernel(&module, &launch.kernel)?;
            let footprint = driver.footprint(&kernel)?;
            // A driver reserves the stack for every thread that the GPU can hold, which is gigabytes.
            if footprint.has_dynamic_stack {
                stack = stack.max(footprint.stack + u64::from(launch.stack));
            }
            observed.driver_lds.extend(footprint.lds.map(|lds| (launch.kernel.clone(), lds)));
            kernels.insert(&launch.kernel, kernel);
        }
        if stack > self.stack {
            driver.set_stack(stack)?;
            self.stack = stack;
        }

        let residents: Vec<_> = buffers
            .iter_mut()
            .map(|buffer| Resident::new(driver, &module, buffer))
            .try_collect()?;
        let resolve = |launch: &device::Launch| {
            launch
                .arguments
                .iter()
                .map(|each| each.resolve(|buffer| residents[buffer].address))
                .collect_vec()
        };
        let mut arguments = launches.iter().map(resolve).collect_vec();
        let mut queue = || {
            launches.iter().zip(&mut arguments).try_for_each(|(launch, arguments)| {
                driver.launch(&kernels[&launch.kernel], launch, arguments)
            })
        };

        // Every run starts from the same inputs, so the last one's outputs can be checked.
        let untimed = if options.timed_runs == 0 { 1 } else { 1 + WARM_UP_RUNS };
        for run in 0..untimed + options.timed_runs {
            residents.iter().zip(&*buffers).try_for_each(|(resident, buffer)| {
                driver.upload(resident.address, &buffer.bytes)
            })?;
            if run < untimed {
                queue()?;
            } else {
                observed.microseconds.push(1e3 * f64::from(driver.time(&mut queue)?));
            }
            driver.synchronize()?;
        }

        for (resident, buffer) in residents.iter().zip(buffers) {
            resident.check_guards(buffer)?;
            if buffer.read_back.is_some() {
                driver.download(resident.address, &mut buffer.bytes)?;
            }
        }
        Ok(observed)
    }
}

impl<'a, D: Driver> Resident<'a, D> {
    fn new(driver: &'a D, module: &D::Module, buffer: &mut Buffer) -> DriverResult<Self> {
        if let Some(symbol) = &buffer.symbol {
            let address = driver.variable(module, symbol)?;
            if buffer.start == Start::Initializer {
                driver.download(address, &mut buffer.bytes)?;
            }
            return Ok(Self { driver, address, has_guards: false });
        }
        let address = driver.allocate(buffer.bytes.len() + 2 * GUARD_BYTES)? + GUARD_BYTES as u64;
        let resident = Self { driver, address, has_guards: true };
        resident
            .guard_offsets(buffer)
            .into_iter()
            .try_for_each(|offset| driver.upload(address.wrapping_add_signed(offset), &GUARD))?;
        Ok(resident)
    }

    fn guard_offsets(&self, buffer: &Buffer) -> Vec<i64> {
        if self.has_guards {
            vec![buffer.bytes.len() as i64, -(GUARD_BYTES as i64)]
        } else {
            Vec::new()
        }
    }

    fn check_guards(&self, buffer: &Buffer) -> Result<(), Finding> {
        for offset in self.guard_offsets(buffer) {
            let mut found = GUARD;
            self.driver.download(self.address.wrapping_add_signed(offset), &mut found)?;
            if let Some(at) = found.iter().zip(GUARD).position(|(&found, guard)| found != guard) {
                let (name, size) = (&buffer.name, buffer.element_size);
                let (index, len) =
                    ((offset + at as i64).div_euclid(size as i64), buffer.bytes.len() / size);
                return Err(Cause::OutOfBounds.because(format!(
                    "a kernel wrote `{name}[{index}]`, outside its {len} elements"
                )));
            }
        }
        Ok(())
    }
}

impl<D: Driver> Drop for Resident<'_, D> {
    fn drop(&mut self) {
        if self.has_guards {
            self.driver.free(self.address - GUARD_BYTES as u64);
        }
    }
}
