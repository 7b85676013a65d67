//! A worker's side of the protocol.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use device::{Device, DeviceInfo, DeviceType, Execution, Options};
use lowering::ir::Machine;
use lowering::{Build, Interface, Lowering, Toolchain};
use results::{Cause, Finding};

use super::buffers::Buffers;
use super::protocol::{Answer, Compiled, Form, FrontEnd, Input, Job, Ran, Task};
use super::reuse::Reuse;
use super::{Cache, Request, Response};
use crate::data::Recent;

/// Keeps `Instant` arithmetic in range, whatever the timeout.
const LONGEST_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Answers requests, in a process that may die of them.
pub struct Server {
    toolchain: Toolchain,
    reuse: Reuse,
    recent: Recent,
    devices: Devices,
}

impl Server {
    pub fn new(
        toolchain: Toolchain,
        cache: Cache,
        types: &'static [DeviceType],
        gpu: Option<DeviceInfo>,
    ) -> Self {
        let devices = Devices { types, gpu, open: HashMap::new() };
        Self { toolchain, reuse: Reuse::new(cache), recent: Recent::default(), devices }
    }

    pub fn serve(&mut self, Request(task): &Request) -> Response {
        Response(match task {
            Task::Probe(name) => Answer::Probed(
                self.devices.kind(name).and_then(|found| (found.find)(&self.toolchain)),
            ),
            Task::FrontEnd(request) => Answer::Compiled(self.front_end(request).map(Arc::new)),
            Task::Build(input) => Answer::Built(
                self.reuse.build(&self.toolchain.with(&input.toolchain), input).map(Arc::new),
            ),
            Task::Print(input, form) => Answer::Printed(self.print(input, *form)),
            Task::Survey(Input { name, ir, build, toolchain }) => Answer::Surveyed(
                self.toolchain
                    .with(toolchain)
                    .lower(&ir.ir, name, build)
                    .map(|(module, _)| lowering::survey(&module, build.target)),
            ),
            Task::Run(job) => self.run(job).map_or_else(Answer::Broken, Answer::Ran),
        })
    }

    fn front_end(&self, request: &FrontEnd) -> Result<Compiled, lowering::Error> {
        let toolchain = self.toolchain.with(&request.toolchain);
        let toolchain = if request.is_reference { toolchain.independent() } else { toolchain };
        self.reuse.front_end(&toolchain, request, || Self::compile(&toolchain, request))
    }

    fn compile(toolchain: &Toolchain, request: &FrontEnd) -> Result<Compiled, lowering::Error> {
        let &FrontEnd { ref source, target, opt, code_object, is_reference, .. } = request;
        let mut ir = toolchain.front_end(source, target, opt, code_object)?;
        if !is_reference && !toolchain.is_in_process() {
            return Ok(Compiled { ir, interface: Interface::default() });
        }
        let unlowered = Build::new(target, Lowering::default());
        let (module, _) = toolchain.lower(&ir, &source.file_name(), &unlowered)?;
        if !request.toolchain.features.is_empty() {
            ir.bytes = module.bitcode();
        }
        Ok(Compiled { ir, interface: Interface::of(&module) })
    }

    fn print(&self, input: &Input, form: Form) -> Result<(String, Vec<String>), lowering::Error> {
        let (Input { name, ir, build, .. }, toolchain) =
            (input, self.toolchain.with(&input.toolchain));
        if matches!(form, Form::Assembly) && !toolchain.is_in_process() {
            let artifact =
                toolchain.build(&ir.ir, name, &Build { assembly: true, ..build.clone() })?;
            return Ok((artifact.assembly.unwrap_or_default(), artifact.warnings));
        }
        let (mut module, _) = toolchain.lower(&ir.ir, name, build)?;
        let text = match form {
            Form::Ir => module.text(),
            Form::Assembly => Machine::new(build.target, build.opt)?.assembly(&mut module)?,
        };
        Ok((text, module.take_warnings()))
    }

    fn run(&mut self, job: &Job) -> Result<Ran, String> {
        let deadline = Instant::now() + job.time_limit.min(LONGEST_LIMIT);
        let bound = job.program.bind(&job.interface).map_err(|problem| problem.message)?;
        let device = self.devices.get(&job.device);
        let mut contents = Buffers::of(job, &mut self.recent);
        let mut buffers = contents.fill(bound.symbols)?;
        let execution = Execution {
            code: &job.code,
            buffers: &mut buffers,
            launches: &bound.launches,
            options: &Options { deadline: Some(deadline), ..job.options.clone() },
        };
        let (observed, failures) = match device.and_then(|device| device.execute(execution)) {
            Ok(observed) => (Some(observed), contents.check(&buffers)?),
            Err(failure) => (None, vec![failure]),
        };
        if let Some(folder) = job.keep_in.as_ref().filter(|_| !failures.is_empty()) {
            contents
                .save(folder, observed.as_ref().map(|_| &buffers[..]))
                .map_err(|why| format!("cannot write to {}: {why}", folder.display()))?;
        }
        Ok(Ran { observed, failures })
    }
}

/// The devices that a worker has opened.
struct Devices {
    types: &'static [DeviceType],
    /// The GPU that this worker launches on, whichever of its model a request names.
    gpu: Option<DeviceInfo>,
    open: HashMap<String, Box<dyn Device>>,
}

impl Devices {
    fn get(&mut self, named: &DeviceInfo) -> Result<&mut Box<dyn Device>, Finding> {
        let kind = self.kind(&named.name).map_err(|why| Cause::Fault.because(why))?;
        Ok(match self.open.entry(named.name.clone()) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => new.insert((kind.open)(self.gpu.as_ref().unwrap_or(named))?),
        })
    }

    fn kind(&self, name: &str) -> Result<&'static DeviceType, String> {
        let found = self.types.iter().find(|known| known.name == name);
        found.ok_or_else(|| format!("there is no device `{name}`"))
    }
}
