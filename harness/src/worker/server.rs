//! Answering the scheduler's questions.

use device::{DeviceInfo, DeviceType, RunProgram};
use lowering::Toolchain;
use results::Cause;

use super::compile::Compilers;
use super::execute::Executor;
use super::whole_program;
use crate::cache::{Cache, Reuse};
use crate::protocol::{CheckFormulas, Request, Response, Task, Version};

/// Answers requests, in a process that may die of them.
pub struct Server {
    compilers: Compilers,
    executor: Executor,
    run_program: RunProgram,
}

impl Server {
    /// `gpu` is the one that this worker launches on, if it has one.
    pub fn new(
        toolchain: Toolchain,
        cache: Cache,
        types: &'static [DeviceType],
        run_program: RunProgram,
        gpu: Option<DeviceInfo>,
    ) -> Self {
        let compilers = Compilers { toolchain, reuse: Reuse::new(cache) };
        Self { compilers, executor: Executor::new(types, gpu), run_program }
    }

    pub fn serve(&mut self, Request(task): &Request) -> Response {
        let Self { compilers, executor, run_program } = self;
        match task {
            Task::FindDevices(it) => {
                let found = executor.kind(&it.0).and_then(|kind| (kind.find)(&compilers.toolchain));
                Response::to(&**it, Ok(found))
            }
            Task::Version(it) => {
                let Version { toolchain, tool } = &**it;
                Response::to(&**it, Ok(compilers.toolchain.with(toolchain).version(*tool).ok()))
            }
            Task::CheckFormulas(it) => Response::to(&**it, Ok(check_formulas(it))),
            Task::Compile(it) => Response::to(&**it, Ok(compilers.compile(it))),
            Task::Assemble(it) => Response::to(&**it, Ok(compilers.assemble(it))),
            Task::Print(it) => Response::to(&**it, Ok(compilers.print(it))),
            Task::Survey(it) => Response::to(&**it, Ok(compilers.survey(it))),
            Task::Transcribe(it) => Response::to(&**it, Ok(compilers.transcribe(it))),
            Task::SaveInputs(it) => Response::to(&**it, executor.save_inputs(it)),
            Task::Link(it) => {
                Response::to(&**it, Ok(whole_program::link(it, &compilers.toolchain)))
            }
            Task::Start(it) => {
                let device = executor.gpu.as_ref().filter(|_| it.device.gpu.is_some());
                let device = device.unwrap_or(&it.device);
                Response::to(
                    &**it,
                    whole_program::start(it, device, &compilers.toolchain, *run_program),
                )
            }
            Task::Job(it) => {
                let ran = executor.run(it);
                let mut findings = ran.iter().flat_map(|ran| &ran.findings);
                let is_fault = findings.any(|finding| finding.cause == Cause::Fault);
                let mut response = Response::to(&**it, ran);
                response.is_fault = is_fault;
                response
            }
        }
    }
}

fn check_formulas(CheckFormulas(buffer): &CheckFormulas) -> Result<(), String> {
    buffer.contents().try_for_each(|(key, values)| {
        let checked = values.check(buffer.element, buffer.len);
        checked.map_err(|why| format!("the `{key}` of `{}` fails {why}", buffer.name))
    })
}
