//! Decodes a kernel and every function that it can call into one program.

use lowering::ir::{Function, Opcode, Place, Type};
use results::{Cause, Finding};

use super::code::CALL_STACK_BYTES;
use super::control::Body;
use super::decoder::Decoder;
use super::emitter::Scalar;
use super::globals::Globals;
use super::layout::Layout;
use super::lds::Lds;
use super::shape::{self, Decoded, Unsupported};
use crate::machine::dispatch::LaunchObject;
use crate::sim::program::{Action, Program, Routine, Signature};

pub(crate) fn decode_kernel(globals: &Globals<'_>, name: &str) -> Result<Program, Finding> {
    let (module, target) = (globals.module, globals.target);
    let kernel =
        module.function(name).filter(|function| function.is_kernel() && function.is_defined());
    let kernel =
        kernel.ok_or_else(|| Cause::Fault.because(format!("the module has no kernel `{name}`")))?;
    let mut decoder = Decoder::new(target, globals);
    decoder.lds = Some(Lds::new(module, kernel, target.vendor()));
    let features = kernel.attributes(Place::Function).text("target-features").unwrap_or_default();
    if decoder.is_amd() && features.contains("+wavefrontsize64") {
        decoder.wave_size = 64;
    }
    let linker = Linker { decoder, program: Program::default() };
    linker.link(kernel).map_err(|Unsupported(what)| {
        Cause::Unsupported.because(format!("`sim` cannot execute {what}"))
    })
}

struct Linker<'a, 'm> {
    decoder: Decoder<'a, 'm>,
    program: Program,
}

impl<'m> Linker<'_, 'm> {
    fn link(mut self, kernel: Function<'m>) -> Decoded<Program> {
        let globals = self.decoder.globals;
        let entry = self.routine(kernel)?;
        let mut routines: Vec<_> = (0..globals.function_count()).map(|_| None).collect();
        self.add_callees(&mut routines)?;
        let unplaced_lds = self.decoder.lds.as_ref().map_or(0, |lds| lds.slots.unplaced_bytes);
        if self.decoder.calls_indirectly {
            self.decoder.callees.extend(
                globals.module.functions().filter(|&function| may_be_called_indirectly(function)),
            );
            self.add_callees(&mut routines)?;
        }
        let slots = self.decoder.lds.take().map(|lds| lds.slots);
        let (placed_lds, lds) = slots.map(|it| (it.placed_bytes, it.variables)).unwrap_or_default();
        Ok(Program {
            routines,
            code_start: globals.code_start,
            entry: entry.entry,
            kernel_rows: entry.rows,
            wave_size: self.decoder.wave_size,
            lanes_are_independent: !self.decoder.is_amd(),
            max_threads: max_threads(kernel),
            lds,
            placed_lds,
            unplaced_lds,
            ..self.program.finish(self.decoder.emit)
        })
    }

    fn add_callees(&mut self, routines: &mut [Option<Routine>]) -> Decoded<()> {
        while let Some(function) = self.decoder.callees.pop() {
            let routine = &mut routines[self.decoder.globals.function_index(function)];
            if routine.is_none() {
                *routine = Some(self.routine(function)?);
            }
        }
        Ok(())
    }

    fn routine(&mut self, function: Function<'m>) -> Decoded<Routine> {
        let name = function.display_name();
        let anywhere = results::Place { function: Some(name.clone()), ..Default::default() };
        self.decoder.emit.locate(anywhere);
        self.decoder.emit.block = 0;
        self.decoder.values.clear();
        self.decoder.ptx_names = Default::default();
        self.decoder.variable_rows.clear();
        let layout = Layout::new(function)?;
        let arguments = if function.is_kernel() {
            self.kernel_arguments(function)
        } else {
            self.passed_arguments(function)
        };
        let parameters = arguments.iter().flatten().map(|parts| parts.len() as u32).sum();
        let decoded = arguments.and_then(|arguments| {
            Body::new(&mut self.decoder, function, &layout).decode(arguments)
        });
        decoded.unwrap_or_else(|why| self.decoder.give_up(why));
        let results = shape::parts(function.return_type()).map_or(0, |parts| parts.len() as u32);
        let is_unoptimised = function.attributes(Place::Function).has("optnone");
        let post_dominators = is_unoptimised.then(|| layout.post_dominators());
        let (entry, rows) = self.program.append(&mut self.decoder.emit, post_dominators)?;
        let in_memory = layout.blocks[0].instructions().filter(|&at| {
            at.opcode() == Opcode::Alloca && Decoder::variable_accesses(at).is_none()
        });
        let stack_bytes = in_memory
            .filter_map(|alloca| alloca.allocated_type())
            .map(Type::size)
            .fold(CALL_STACK_BYTES, u64::saturating_add);
        Ok(Routine { name, signature: Signature { parameters, results }, entry, rows, stack_bytes })
    }

    fn passed_arguments(&mut self, function: Function<'m>) -> Decoded<Vec<Vec<Scalar>>> {
        let mut next = 0;
        let receive = |parameter: lowering::ir::Value<'m>| {
            let parts = self.decoder.emit.receive(next, &shape::widths(parameter.ty())?);
            next += parts.len() as u32;
            Ok(parts)
        };
        function.parameters().map(receive).collect()
    }

    fn kernel_arguments(&mut self, kernel: Function<'m>) -> Decoded<Vec<Vec<Scalar>>> {
        let segment = LaunchObject::Arguments.address();
        let mut arguments = Vec::new();
        for (at, parameter) in kernel.parameters().enumerate() {
            let attributes = kernel.attributes(Place::Parameter(at));
            let pointee = attributes.ty("byval").or(attributes.ty("byref"));
            let ty = pointee.unwrap_or(parameter.ty());
            let alignment = pointee.and(attributes.number("align")).unwrap_or(ty.alignment());
            let start = self.program.add_parameter(ty.size(), alignment)?;
            arguments.push(match pointee {
                Some(_) => vec![Scalar::constant(segment + start, 64)],
                None => self.decoder.load(ty, |decoder, offset, size| {
                    decoder.emit.produce(
                        Action::Argument { offset: start + offset, size },
                        &[],
                        8 * size,
                    )
                })?,
            });
        }
        Ok(arguments)
    }
}

fn may_be_called_indirectly(function: Function<'_>) -> bool {
    let only_calls = |user: lowering::ir::Value<'_>| {
        user.as_call()
            .is_some_and(|call| call.arguments().all(|argument| argument != function.value()))
    };
    function.is_defined()
        && !function.is_kernel()
        && !function.is_variadic()
        && !function.users().into_iter().all(only_calls)
}

/// The most threads that the kernel was compiled for.
fn max_threads(kernel: Function<'_>) -> Option<u64> {
    let numbers = |name| {
        let text = kernel.attributes(Place::Function).text(name)?;
        text.split(',').map(|number| number.trim().parse::<u64>().ok()).collect::<Option<Vec<_>>>()
    };
    let amd = numbers("amdgpu-flat-work-group-size").and_then(|range| range.last().copied());
    amd.or_else(|| {
        Some(
            numbers("nvvm.maxntid")
                .or_else(|| numbers("nvvm.reqntid"))?
                .into_iter()
                .fold(1, u64::saturating_mul),
        )
    })
}
