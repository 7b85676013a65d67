//! A worker's side of the protocol.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lowering::ir::Machine;
use lowering::launch::{Buffer, Start};
use lowering::{Build, Interface, Lowering, Toolchain};
use results::Cause;

use super::protocol::{Answer, Compiled, Form, FrontEnd, Input, Job, Ran, Task};
use super::reuse::Reuse;
use super::{Cache, Request, Response};
use crate::data::{POISON, Values, compare, write_npy};
use crate::program::BufferSpec;
use crate::{Device, DeviceInfo, DeviceType, Execution, Failure};

/// Keeps `Instant` arithmetic in range, whatever the timeout.
const LONGEST_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Answers requests, in a process that may die of them.
pub struct Server {
    toolchain: Toolchain,
    reuse: Reuse,
    types: &'static [DeviceType],
    /// The GPU that this worker launches on, whichever of its model a request names.
    gpu: Option<DeviceInfo>,
    open: Vec<(String, Box<dyn Device>)>,
}

impl Server {
    pub fn new(
        toolchain: Toolchain,
        cache: Cache,
        types: &'static [DeviceType],
        gpu: Option<DeviceInfo>,
    ) -> Self {
        Self { toolchain, reuse: Reuse::new(cache), types, gpu, open: Vec::new() }
    }

    pub fn serve(&mut self, Request(task): &Request) -> Response {
        Response(match task {
            Task::Probe(name) => Answer::Probed(
                self.device_type(name).and_then(|found| (found.find)(&self.toolchain)),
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
        let specs = &job.program.buffers;
        let mut buffers: Vec<_> = specs
            .iter()
            .zip(bound.symbols)
            .map(|(spec, symbol)| buffer(spec, symbol, job))
            .collect::<Result<_, _>>()?;
        let execution = Execution {
            code: &job.code,
            buffers: &mut buffers,
            launches: &bound.launches,
            mode: &job.mode,
            deadline,
        };
        let (observed, mut failures) =
            match self.device(&job.device).and_then(|device| device.execute(execution)) {
                Ok(observed) => (Some(observed), Vec::new()),
                Err(failure) => (None, vec![failure]),
            };

        for (index, (spec, buffer)) in
            specs.iter().zip(&buffers).enumerate().filter(|_| observed.is_some())
        {
            if job.is_reference && spec.expects_reference() {
                let path = reference_file(&job.reference, index);
                fs::write(&path, &buffer.bytes)
                    .map_err(|why| format!("cannot write {}: {why}", path.display()))?;
            } else if let Some(expect) = spec.expect.as_ref().filter(|_| !job.is_reference) {
                let wanted = expected(spec, index, job)?.unwrap_or_default();
                failures.extend(compare(
                    &spec.name,
                    spec.element,
                    &buffer.bytes,
                    &wanted,
                    &expect.criteria,
                    buffer.start == Start::Poisoned,
                ));
            }
        }
        if let Some(folder) = job.keep_in.as_ref().filter(|_| !failures.is_empty()) {
            keep(folder, job, observed.as_ref().map(|_| &buffers[..]))
                .map_err(|why| format!("cannot write to {}: {why}", folder.display()))?;
        }
        Ok(Ran { observed, failures })
    }

    fn device(&mut self, named: &DeviceInfo) -> Result<&mut Box<dyn Device>, Failure> {
        let position = match self.open.iter().position(|(name, _)| *name == named.name) {
            Some(position) => position,
            None => {
                let open = self
                    .device_type(&named.name)
                    .map_err(|why| Failure::new(Cause::Fault, why))?
                    .open;
                self.open.push((named.name.clone(), open(self.gpu.as_ref().unwrap_or(named))?));
                self.open.len() - 1
            }
        };
        Ok(&mut self.open[position].1)
    }

    fn device_type(&self, name: &str) -> Result<&'static DeviceType, String> {
        self.types
            .iter()
            .find(|known| known.name == name)
            .ok_or_else(|| format!("there is no device `{name}`"))
    }
}

fn buffer(spec: &BufferSpec, symbol: Option<String>, job: &Job) -> Result<Buffer, String> {
    let (bytes, start) = match &spec.init {
        Some(values) => (values.bytes(spec.element, spec.len, job.seed)?, Start::Given),
        None => (
            vec![POISON; spec.size()],
            if spec.is_global { Start::Initializer } else { Start::Poisoned },
        ),
    };
    let (size, checked) = (spec.element.size(), spec.expect.as_ref().map(|it| &it.criteria.range));
    let read_back = checked.map(|elements| elements.start * size..elements.end * size);
    Ok(Buffer { name: spec.name.clone(), symbol, bytes, element_size: size, start, read_back })
}

fn expected(spec: &BufferSpec, index: usize, job: &Job) -> Result<Option<Vec<u8>>, String> {
    let reference = Values::File(reference_file(&job.reference, index));
    spec.expect
        .as_ref()
        .map(|expect| {
            expect.values.as_ref().unwrap_or(&reference).bytes(spec.element, spec.len, job.seed)
        })
        .transpose()
}

fn reference_file(folder: &Path, buffer: usize) -> PathBuf {
    folder.join(format!("{buffer}.bin"))
}

/// Saves each buffer's input and, if the launches ended, what it held and should have held.
fn keep(
    folder: &Path,
    job: &Job,
    finished: Option<&[Buffer]>,
) -> Result<(), Box<dyn std::error::Error>> {
    fs::create_dir_all(folder)?;
    for (index, spec) in job.program.buffers.iter().enumerate() {
        let save = |role: &str, bytes: &[u8]| {
            write_npy(
                &folder.join(format!("{}.{role}.npy", super::case::file_name(&spec.name))),
                spec.element,
                bytes,
            )
        };
        if let Some(init) = &spec.init {
            save("init", &init.bytes(spec.element, spec.len, job.seed)?)?;
        }
        if let Some(buffers) = finished
            && let Some(wanted) = expected(spec, index, job)?
        {
            save("got", &buffers[index].bytes)?;
            save("wanted", &wanted)?;
        }
    }
    Ok(())
}
