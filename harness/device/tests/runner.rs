//! The steps of a test, on a driver whose GPU is a byte array.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use device::{
    Argument, Buffer, Code, Device, Driver, Execution, Launch, Observed, Options, Pointer, Runner,
    Start,
};
use results::{Cause, Finding};

type DriverResult<T = ()> = Result<T, Finding>;

/// Its one kernel adds 1 to the byte at its first argument plus its second.
#[derive(Default)]
struct Toy {
    memory: RefCell<Vec<u8>>,
    allocations: Cell<i32>,
    faulted: Cell<bool>,
}

impl Driver for &Toy {
    type Module = ();
    type Kernel = ();
    type Error = Finding;

    fn load(&mut self, _: &Code) -> DriverResult {
        Ok(())
    }

    fn kernel(&mut self, (): &(), _: &str) -> DriverResult {
        Ok(())
    }

    fn lds(&self, (): &()) -> DriverResult<Option<u64>> {
        Ok(Some(256))
    }

    fn variable(&self, (): &(), _: &str) -> DriverResult<Range<u64>> {
        let start = self.memory.borrow().len() as u64;
        self.memory.borrow_mut().extend([40; 4]);
        Ok(start..start + 4)
    }

    fn allocate(&mut self, bytes: usize) -> DriverResult<u64> {
        self.allocations.update(|count| count + 1);
        let start = self.memory.borrow().len();
        self.memory.borrow_mut().resize(start + bytes, 0);
        Ok(start as u64)
    }

    fn free(&mut self, _: u64) -> DriverResult {
        self.allocations.update(|count| count - 1);
        Ok(())
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> DriverResult {
        self.memory.borrow_mut()[address as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn download(&self, address: u64, bytes: &mut [u8]) -> DriverResult {
        bytes.copy_from_slice(&self.memory.borrow()[address as usize..][..bytes.len()]);
        Ok(())
    }

    fn launch(&mut self, (): &(), _: &Launch, arguments: &mut [Vec<u8>]) -> DriverResult {
        let address: i64 =
            arguments.iter().map(|bytes| i64::from_le_bytes(bytes[..].try_into().unwrap())).sum();
        match self.memory.borrow_mut().get_mut(address as usize) {
            Some(byte) => *byte += 1,
            None => self.faulted.set(true),
        }
        Ok(())
    }

    fn synchronize(&mut self) -> DriverResult {
        if self.faulted.get() {
            Err(Cause::Fault.because("synchronize failed with ILLEGAL_ADDRESS"))
        } else {
            Ok(())
        }
    }

    fn time(&mut self, queue: impl FnOnce(&mut Self) -> DriverResult) -> DriverResult<f32> {
        queue(self).map(|()| 0.5)
    }
}

/// Launches twice at `offset` from a buffer of four bytes, or from a variable.
fn run(
    offset: i64,
    symbol: Option<&str>,
    timed_runs: usize,
) -> Result<(Vec<u8>, Observed), Finding> {
    let toy = Toy::default();
    let start = if symbol.is_some() { Start::Initializer } else { Start::Given };
    let mut buffers = [Buffer {
        name: "data".to_owned(),
        symbol: symbol.map(str::to_owned),
        bytes: vec![10; 4],
        element_size: 2,
        start,
        read_back: Some(0..4),
        padding: Vec::new(),
    }];
    let arguments = vec![
        Argument { bytes: vec![0; 8], pointers: vec![Pointer { at: 0, buffer: 0, offset: 0 }] },
        Argument { bytes: offset.to_le_bytes().to_vec(), pointers: Vec::new() },
    ];
    let launch = Launch {
        kernel: "bump".to_owned(),
        grid: [1; 3],
        block: [1; 3],
        dynamic_lds: 0,
        stack: 1000,
        arguments,
    };
    let code = Code { target: "sm_90".parse().unwrap(), ir: Vec::new(), binary: None, ptx: None };
    let (launches, options) =
        ([launch.clone(), launch], Options { timed_runs, ..Options::default() });
    let observed = Runner::new(&toy).execute(Execution {
        code: &code,
        buffers: &mut buffers,
        launches: &launches,
        options: &options,
    });
    assert_eq!(toy.allocations.get(), 0, "memory is freed");
    Ok((buffers[0].bytes.clone(), observed?))
}

#[test]
fn launches_run_in_order_and_the_driver_reports_lds() {
    let (bytes, observed) = run(3, None, 0).unwrap();
    assert_eq!((bytes, observed.driver_lds["bump"]), (vec![10, 10, 10, 12], 256));
}

#[test]
fn every_timed_run_starts_from_the_inputs() {
    let (bytes, observed) = run(1, Some("total"), 3).unwrap();
    assert_eq!((bytes, observed.microseconds), (vec![40, 42, 40, 40], vec![500.0; 3]));
}

#[test]
fn writes_into_either_guard_zone_are_found() {
    for (offset, element) in [(4, "`data[2]`"), (-1, "`data[-1]`")] {
        let failure = run(offset, None, 0).unwrap_err();
        assert!(
            failure.cause == Cause::OutOfBounds && failure.message.contains(element),
            "{failure:?}"
        );
    }
}

#[test]
fn a_driver_error_is_a_fault() {
    assert_eq!(
        run(1 << 20, None, 0).unwrap_err(),
        Cause::Fault.because("synchronize failed with ILLEGAL_ADDRESS")
    );
}
