//! Launches, and what a program can ask or say about a kernel.

use std::ops::Range;

use cpu_devices::KernelInfo;
use device::{Driver, Launch};
use itertools::Itertools;
use lowering::{Target, Vendor, source_name};

use super::streams::record;
use super::table::{Out, Table, give};
use crate::call::Call;
use crate::failure::{Interface, Outcome, Status, require};
use crate::lock;
use crate::properties::{self, COMPUTE_UNITS, MOST_THREADS};
use crate::recording::RecordedLaunch;
use crate::state::{Configuration, Function, Mirror, Operation};

/// The least stack that a kernel gets. Frames on the CPU devices need not be as small as a GPU's.
const LEAST_STACK: u64 = 16 << 10;
// Of `hipFuncAttribute`, `cudaFuncAttribute` and `CUfunction_attribute`.
const MOST_DYNAMIC_LDS: u32 = 8;
const PREFERRED_CARVEOUT: u32 = 9;

type Dim3 = [u32; 3];

#[derive(Clone, Copy)]
enum Arguments {
    /// The address of a pointer to each.
    Pointers(u64),
    /// The address of the module API's list of keys and values, which names one packed buffer.
    Extra(u64),
}

#[rustfmt::skip]
pub(super) fn add(table: &mut Table) {
    table.add("__PushCallConfiguration", |call: &mut Call<'_>, grid: Dim3, block: Dim3, dynamic_lds: u64, stream: u64| {
        call.thread.configurations.push(Configuration { grid, block, dynamic_lds, stream, site: call.site });
        Ok(())
    });
    table.add("__PopCallConfiguration", pop_configuration);
    for (names, is_cooperative) in [("LaunchKernel __cudaLaunchKernel", false), ("LaunchCooperativeKernel", true)] {
        table.add(names, move |call: &mut Call<'_>, function: u64, grid: Dim3, block: Dim3, arguments: u64, lds: u32, stream: u64| {
            let site = call.thread.launch_site.take().unwrap_or(call.site);
            let configuration = Configuration { grid, block, dynamic_lds: lds.into(), stream, site };
            call.launch(function, configuration, Arguments::Pointers(arguments), is_cooperative)
        });
    }
    for (names, is_cooperative) in [
        ("hipModuleLaunchKernel cuLaunchKernel", false),
        ("hipModuleLaunchCooperativeKernel cuLaunchCooperativeKernel", true),
    ] {
        table.add(names, move |call: &mut Call<'_>, function: u64, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32,
                               lds: u32, stream: u64, pointers: u64, extra: u64| {
            let (grid, block) = ([x, y, z], [width, height, depth]);
            let configuration = Configuration { grid, block, dynamic_lds: lds.into(), stream, site: call.site };
            let is_packed = pointers == 0 && !is_cooperative;
            let arguments = if is_packed { Arguments::Extra(extra) } else { Arguments::Pointers(pointers) };
            call.launch(function, configuration, arguments, is_cooperative)
        });
    }
    table.add("hipExtLaunchKernel", |call: &mut Call<'_>, function: u64, grid: Dim3, block: Dim3, arguments: u64,
                                     dynamic_lds: u64, stream: u64, start: u64, stop: u64| {
        let mark = |call: &mut Call<'_>, event| if event == 0 { Ok(()) } else { record(call, event, stream) };
        mark(call, start)?;
        let configuration = Configuration { grid, block, dynamic_lds, stream, site: call.site };
        call.launch(function, configuration, Arguments::Pointers(arguments), false)?;
        mark(call, stop)
    });
    table.add("cudaLaunchKernelExC", launch_with_attributes);

    table.add("FuncSetAttribute cuFuncSetAttribute", set_attribute);
    table.add("FuncGetAttributes", attributes);
    table.add("hipFuncGetAttribute cuFuncGetAttribute", attribute);
    table.add(
        "OccupancyMaxActiveBlocksPerMultiprocessor OccupancyMaxActiveBlocksPerMultiprocessorWithFlags \
         hipModuleOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxActiveBlocksPerMultiprocessor",
        occupancy,
    );
    table.add("hipOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSize", best_block);
    table.add("cuOccupancyMaxPotentialBlockSize", |call: &mut Call<'_>, grid: Out<u32>, block: Out<u32>, function: u64,
                                                   lds_of_block: u64, lds: u64, limit: u32| {
        if lds_of_block != 0 {
            return Err(call.unsupported("a function that gives the dynamic LDS is not supported"));
        }
        best_block(call, grid, block, function, lds, limit)
    });
}

fn pop_configuration(
    call: &mut Call<'_>,
    grid: u64,
    block: u64,
    lds: Out<u64>,
    stream: Out<u64>,
) -> Outcome {
    let popped = call.thread.configurations.pop().ok_or(Status::MissingConfiguration)?;
    call.thread.launch_site = Some(popped.site);
    give(call, grid, popped.grid.map(u32::to_le_bytes).as_flattened())?;
    give(call, block, popped.block.map(u32::to_le_bytes).as_flattened())?;
    lds.set(call, popped.dynamic_lds).and_then(|()| stream.set(call, popped.stream))
}

fn launch_with_attributes(
    call: &mut Call<'_>,
    configuration: u64,
    function: u64,
    arguments: u64,
) -> Outcome {
    const ATTRIBUTE_WORDS: usize = 9;
    const COOPERATIVE: u32 = 2;
    const CLUSTER: u32 = 4;
    require(configuration != 0, Status::InvalidValue)?;
    let words = call.caller.read_words(configuration, 7)?;
    let sides: [u32; 6] = std::array::from_fn(|at| (words[at / 2] >> (at % 2 * 32)) as u32);
    let attributes =
        call.caller.read_words(words[5], ATTRIBUTE_WORDS * words[6] as u32 as usize)?;
    let has = |id| {
        attributes.chunks(ATTRIBUTE_WORDS).any(|each| each[0] as u32 == id && each[1] as u32 != 0)
    };
    if has(CLUSTER) {
        return Err(call.unsupported("clusters are not supported"));
    }
    let (grid, block) = ([sides[0], sides[1], sides[2]], [sides[3], sides[4], sides[5]]);
    let configuration =
        Configuration { grid, block, dynamic_lds: words[3], stream: words[4], site: call.site };
    call.launch(function, configuration, Arguments::Pointers(arguments), has(COOPERATIVE))
}

/// A kernel, with all that limits its launches.
struct Limits {
    target: Target,
    info: KernelInfo,
    most_threads: u64,
    most_dynamic_lds: u64,
}

impl Limits {
    /// The workgroups that fit a compute unit.
    fn occupancy(&self, threads: u64, dynamic_lds: u64) -> u64 {
        let fits = threads <= self.most_threads && dynamic_lds <= self.most_dynamic_lds;
        if fits {
            properties::occupancy(self.target, threads, self.info.lds_bytes + dynamic_lds)
        } else {
            0
        }
    }

    /// Why the vendor's runtime would refuse the launch.
    fn refusal(
        &self,
        configuration: &Configuration,
        is_cooperative: bool,
    ) -> Option<(Status, String)> {
        let &Configuration { grid, block, dynamic_lds, .. } = configuration;
        let is_amd = self.target.vendor() == Vendor::Amd;
        let volume = |sides: Dim3| sides.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let within = |sides: Dim3, most: [u64; 3]| {
            (0..3).all(|axis| (1..=most[axis]).contains(&sides[axis].into()))
        };
        let overflows = is_amd && (0..3).any(|axis| grid[axis].checked_mul(block[axis]).is_none());
        let (threads, most_resident) =
            (volume(block), || COMPUTE_UNITS * self.occupancy(volume(block), dynamic_lds));
        Some(if !within(block, properties::most_block(self.target)) || threads > MOST_THREADS {
            (Status::InvalidConfiguration, format!("no block can be {block:?}"))
        } else if !within(grid, properties::most_grid(self.target)) || overflows {
            (Status::InvalidConfiguration, format!("no grid can be {grid:?}"))
        } else if threads > self.most_threads {
            let status = if is_amd { Status::LaunchFailure } else { Status::LaunchOutOfResources };
            (
                status,
                format!("{threads} threads are over the kernel's bound of {}", self.most_threads),
            )
        } else if dynamic_lds > self.most_dynamic_lds {
            let most = self.most_dynamic_lds;
            (
                Status::InvalidValue,
                format!("{dynamic_lds} bytes of dynamic LDS are over the {most} that it may have"),
            )
        } else if is_cooperative && volume(grid) > most_resident() {
            (
                Status::CooperativeLaunchTooLarge,
                format!("only {} workgroups fit at once", most_resident()),
            )
        } else {
            return None;
        })
    }
}

impl Call<'_> {
    fn limits(&mut self, function: &Function) -> Outcome<Limits> {
        let (kernel, target) = (self.kernel(function)?, self.target()?);
        let info = self.checked(self.process.machine.kernel_info(kernel).cloned())?;
        // IR does not say which of its variables the back end will overlay.
        let default = properties::default_lds_limit(target).saturating_sub(info.lds_bytes);
        Ok(Limits {
            target,
            most_threads: info.max_threads.unwrap_or(MOST_THREADS),
            most_dynamic_lds: function.most_dynamic_lds.unwrap_or(default),
            info,
        })
    }

    fn limits_of(&mut self, handle: u64) -> Outcome<Limits> {
        self.function(handle).and_then(|function| self.limits(&function))
    }

    fn read_arguments(
        &mut self,
        arguments: Arguments,
        parameters: &[Range<usize>],
    ) -> Outcome<Vec<Vec<u8>>> {
        match arguments {
            _ if parameters.is_empty() => Ok(Vec::new()),
            Arguments::Pointers(0) | Arguments::Extra(0) => Err(Status::InvalidValue.into()),
            Arguments::Pointers(list) => {
                let pointers = self.caller.read_words(list, parameters.len())?;
                let pieces = pointers
                    .into_iter()
                    .zip(parameters)
                    .map(|(at, bytes)| (at, bytes.len() as u64));
                Ok(self.caller.read_each(&pieces.collect_vec())?)
            }
            Arguments::Extra(list) => {
                let (buffer, size) = match self.caller.read_words(list, 4)?[..] {
                    [1, buffer, 2, size] | [2, size, 1, buffer] => (buffer, size),
                    _ => return Err(Status::InvalidValue.into()),
                };
                let (len, needed) =
                    (self.caller.read_words(size, 1)?[0], parameters[parameters.len() - 1].end);
                let mut packed = self.caller.read(buffer, len.min(needed as u64))?;
                packed.resize(needed, 0);
                Ok(parameters
                    .iter()
                    .map(|bytes| packed.get(bytes.clone()).unwrap_or_default().to_vec())
                    .collect())
            }
        }
    }

    fn launch(
        &mut self,
        handle: u64,
        configuration: Configuration,
        arguments: Arguments,
        is_cooperative: bool,
    ) -> Outcome {
        let Configuration { grid, block, dynamic_lds, stream, site } = configuration;
        let (stream, function) = (self.stream(stream)?, self.function(handle)?);
        self.site = site;
        let (kernel, limits) = (self.kernel(&function)?, self.limits(&function)?);
        self.process.launches += 1;
        let name =
            format!("launch {} of `{}`", self.process.launches, source_name(&function.symbol));
        let operation = Operation { name, site };
        if let Some((status, why)) = limits.refusal(&configuration, is_cooperative) {
            self.warn(&operation, &format!("is refused: {why}"));
            let is_renamed =
                self.interface == Interface::CudaDriver && status == Status::InvalidConfiguration;
            return Err(if is_renamed { Status::InvalidValue } else { status }.into());
        }
        let mut arguments = self.read_arguments(arguments, &limits.info.parameters)?;
        for word in arguments.iter().flat_map(|bytes| bytes.as_chunks().0) {
            self.process.allocations.expose(u64::from_le_bytes(*word));
        }
        let stack = self.process.limits[0].max(LEAST_STACK) as u32;
        let (symbol, dynamic_lds) = (function.symbol.clone(), dynamic_lds as u32);
        let launch =
            Launch { kernel: symbol, grid, block, dynamic_lds, stack, arguments: Vec::new() };

        let mirrored = self.fill_mirrors()?;
        lock(self.report).note_launch(self.process.device, limits.target, &launch);
        let recorded = self.start_recording(&function, &launch, &arguments)?;
        let machine = &mut self.process.machine;
        machine.note_touches(self.process.streams.can_overlap || recorded.is_some());
        let outcome = match is_cooperative {
            true => machine.launch_cooperatively(kernel, &launch, &arguments),
            false => machine.launch(&kernel, &launch, &mut arguments),
        };
        let (touches, printed) = (machine.take_touches(), machine.take_printed());
        if let Some(recorded) = recorded {
            let touches = outcome.is_ok().then_some(&touches[..]);
            lock(self.report).recording.finish(recorded, touches, machine);
        }
        self.caller.print(&printed.stdout, false)?;
        self.caller.print(&printed.stderr, true)?;
        if let Err(finding) = outcome.map_err(|finding| self.blame(&operation, finding)) {
            // CUDA tells the program of a failed assertion, and HIP ends it.
            if !printed.has_failed_assertion || self.process.vendor == Vendor::Amd {
                return Err(finding.into());
            }
            lock(self.report).run.findings.push(finding);
            self.process.fault = Some(Status::Assert);
            return Ok(());
        }
        self.queue(stream, &operation, touches)?;
        self.write_back(mirrored)
    }

    fn start_recording(
        &mut self,
        function: &Function,
        launch: &Launch,
        arguments: &[Vec<u8>],
    ) -> Outcome<Option<RecordedLaunch>> {
        if !self.settings.records {
            return Ok(None);
        }
        let ((module, code), process) = (self.loaded(function.module)?, &*self.process);
        let symbols = process.modules.variables_of(function.module).sorted();
        let variables = symbols.filter_map(|symbol| {
            Some((symbol.clone(), process.machine.variable(&module, symbol).ok()?))
        });
        let new = RecordedLaunch::new(
            (process.launches, code),
            (launch, arguments),
            variables.collect(),
            &process.machine,
        );
        Ok(lock(self.report).recording.start(new, &process.machine))
    }

    /// Gives the machine the program's bytes for every mirror, and keeps them to compare with.
    fn fill_mirrors(&mut self) -> Outcome<Vec<(u64, Mirror, Vec<u8>)>> {
        let mut all = Vec::new();
        for (host, mirror) in self.process.allocations.mirrors.clone() {
            let bytes = self.caller.read(host, mirror.len)?;
            let uploaded = self.process.machine.upload(mirror.device, &bytes);
            self.checked(uploaded)?;
            all.push((host, mirror, bytes));
        }
        Ok(all)
    }

    /// Writes only what has changed, since other threads of the program may be using the rest.
    fn write_back(&mut self, mirrored: Vec<(u64, Mirror, Vec<u8>)>) -> Outcome {
        for (host, mirror, old) in mirrored {
            let (new, mut at) =
                (self.checked(self.process.machine.read(mirror.device, mirror.len))?, 0);
            for (len, has_changed) in
                old.iter().zip(&new).map(|(old, new)| old != new).dedup_with_count()
            {
                if has_changed {
                    self.caller.write(host + at as u64, &new[at..at + len])?;
                }
                at += len;
            }
        }
        Ok(())
    }
}

fn set_attribute(call: &mut Call<'_>, handle: u64, attribute: u32, value: u32) -> Outcome {
    let Limits { target, info, .. } = call.limits_of(handle)?;
    match attribute {
        MOST_DYNAMIC_LDS => {
            require(info.lds_bytes + u64::from(value) <= target.lds_limit(), Status::InvalidValue)?;
            let function = call.process.modules.functions.get_mut(&handle);
            // AMD's kernels need not ask, and are not held to what they have said.
            function.filter(|_| target.vendor() == Vendor::Nvidia).into_iter().for_each(
                |function| {
                    function.most_dynamic_lds = Some(value.into());
                },
            );
            Ok(())
        }
        PREFERRED_CARVEOUT => Ok(()),
        _ => Err(call.unsupported(&format!("attribute {attribute} is not supported"))),
    }
}

/// In the order of `CUfunction_attribute`. Registers and constant memory are not counted.
fn attribute_values(limits: &Limits) -> [u64; 10] {
    let (major, minor) = properties::capability(limits.target);
    let (KernelInfo { lds_bytes, stack_bytes, .. }, version) = (&limits.info, 10 * major + minor);
    [
        limits.most_threads,
        *lds_bytes,
        0,
        *stack_bytes,
        0,
        version,
        version,
        0,
        limits.most_dynamic_lds,
        u64::MAX,
    ]
}

fn attribute(call: &mut Call<'_>, out: Out<u32>, attribute: u32, handle: u64) -> Outcome {
    let values = attribute_values(&call.limits_of(handle)?);
    out.set(call, *values.get(attribute as usize).ok_or(Status::InvalidValue)? as u32)
}

fn attributes(call: &mut Call<'_>, out: u64, handle: u64) -> Outcome {
    const SIZES: [usize; 10] = [4, 8, 8, 8, 4, 4, 4, 4, 4, 4];
    let (len, offsets) = match call.interface {
        Interface::Hip => (56, [28, 48, 8, 16, 32, 40, 0, 4, 24, 36]),
        _ => (144, [24, 0, 8, 16, 28, 32, 36, 40, 44, 48]),
    };
    let mut bytes = vec![0; len];
    for (value, offset, size) in
        itertools::izip!(attribute_values(&call.limits_of(handle)?), offsets, SIZES)
    {
        bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    give(call, out, &bytes)
}

fn occupancy(
    call: &mut Call<'_>,
    out: Out<u32>,
    handle: u64,
    threads: i32,
    dynamic_lds: u64,
) -> Outcome {
    require(threads > 0, Status::InvalidValue)?;
    let workgroups = call.limits_of(handle)?.occupancy(threads as u64, dynamic_lds);
    out.set(call, workgroups as u32)
}

/// The largest block that keeps the most threads resident, and the grid that fills the GPU with it.
fn best_block(
    call: &mut Call<'_>,
    grid: Out<u32>,
    block: Out<u32>,
    handle: u64,
    dynamic_lds: u64,
    limit: u32,
) -> Outcome {
    let limits = call.limits_of(handle)?;
    let most = if limit == 0 { limits.most_threads } else { limits.most_threads.min(limit.into()) };
    let whole_waves = (0..most).step_by(limits.target.wave_size() as usize).skip(1).chain([most]);
    let threads = whole_waves
        .max_by_key(|&threads| threads * limits.occupancy(threads, dynamic_lds))
        .unwrap_or(most);
    grid.set(call, (COMPUTE_UNITS * limits.occupancy(threads, dynamic_lds)) as u32)?;
    block.set(call, threads as u32)
}
