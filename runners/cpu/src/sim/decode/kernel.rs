//! Decodes a kernel and every function that it can call into one program.

use std::ops::Range;

use itertools::Itertools;
use lowering::ir::{Function, Opcode, Place, Type};
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::control::{Body, Places};
use super::decoder::Decoder;
use super::emitter::Scalar;
use super::globals::Globals;
use super::layout::Layout;
use super::lds::Lds;
use super::rows;
use super::shape::{self, Decoded, Unsupported};
use crate::lanes::MAX_LANES;
use crate::machine::dispatch::LaunchObject;
use crate::sim::program::{Action, Op, Pc, Program, Routine, Signature, SourceBlock};

/// The most operations in a program.
const MAX_OPS: usize = 1 << 22;
/// The most bytes of kernel arguments.
const MAX_ARGUMENT_BYTES: u64 = 1 << 20;
/// What a call takes on any GPU, for its return address.
const CALL_STACK_BYTES: u64 = 8;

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
    let mut linker =
        Linker { decoder, code: Code::default(), parameters: Vec::new(), argument_bytes: 0 };
    linker.link(kernel).map_err(|Unsupported(what)| {
        Cause::Unsupported.because(format!("`sim` cannot execute {what}"))
    })
}

#[derive(Default)]
struct Code {
    ops: Vec<Op>,
    places: Places,
    place_of: Vec<u32>,
    slot_names: Vec<(Pc, String)>,
    source_blocks: Vec<SourceBlock>,
}

struct Linker<'a, 'm> {
    decoder: Decoder<'a, 'm>,
    code: Code,
    parameters: Vec<Range<usize>>,
    argument_bytes: u64,
}

impl<'m> Linker<'_, 'm> {
    fn link(&mut self, kernel: Function<'m>) -> Decoded<Program> {
        let globals = self.decoder.globals;
        let entry = self.routine(kernel)?;
        let mut routines: Vec<_> = (0..globals.function_count()).map(|_| None).collect();
        self.add_callees(&mut routines)?;
        let unplaced_lds = self.decoder.lds.as_ref().map_or(0, |lds| lds.unplaced_bytes);
        if self.decoder.calls_indirectly {
            self.decoder.callees.extend(
                globals.module.functions().filter(|&function| may_be_called_indirectly(function)),
            );
            self.add_callees(&mut routines)?;
        }
        let (placed_lds, lds) =
            self.decoder.lds.take().map(|lds| (lds.placed_bytes, lds.slots)).unwrap_or_default();
        let constants = self
            .decoder
            .emit
            .constants
            .iter()
            .sorted_by_key(|(_, index)| **index)
            .map(|(value, _)| *value);
        let Code { ops, places, place_of, slot_names, source_blocks } =
            std::mem::take(&mut self.code);
        Ok(Program {
            ops,
            constants: [0].into_iter().chain(constants).map(|value| [value; MAX_LANES]).collect(),
            routines,
            code_start: globals.code_start,
            entry: entry.entry,
            passing_rows: self.decoder.passing_rows,
            kernel_rows: entry.rows,
            wave_size: self.decoder.wave_size,
            lanes_are_independent: !self.decoder.is_amd(),
            max_threads: max_threads(kernel),
            parameters: std::mem::take(&mut self.parameters),
            argument_bytes: self.argument_bytes,
            lds,
            placed_lds,
            unplaced_lds,
            source_blocks,
            place_of,
            places: places
                .0
                .into_iter()
                .sorted_by_key(|(_, index)| *index)
                .map(|(place, _)| place)
                .collect(),
            slot_names,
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
        let emit = &mut self.decoder.emit;
        let anywhere = results::Place { function: Some(name.clone()), ..Default::default() };
        (emit.rows, emit.block, emit.place) = (0, 0, self.code.places.intern(anywhere));
        self.decoder.values.clear();
        self.decoder.variable_rows.clear();
        let layout = Layout::new(function)?;
        let arguments = if function.is_kernel() {
            self.kernel_arguments(function)
        } else {
            self.passed_arguments(function)
        };
        let parameters = arguments.iter().flatten().map(|parts| parts.len() as u32).sum();
        let decoded = arguments.and_then(|arguments| {
            Body::new(&mut self.decoder, &mut self.code.places, function, &layout).decode(arguments)
        });
        decoded.unwrap_or_else(|why| self.decoder.give_up(why));
        let results = shape::parts(function.return_type()).map_or(0, |parts| parts.len() as u32);
        let entry = self.code.ops.len() as Pc;
        let rows = self.append(&layout, function.attributes(Place::Function).has("optnone"));
        if self.code.ops.len() > MAX_OPS {
            return Err(Unsupported(format!("a kernel of more than {MAX_OPS} operations")));
        }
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
            let parts = self.decoder.receive(next, &shape::widths(parameter.ty())?);
            next += parts.len() as u32;
            Ok(parts)
        };
        function.parameters().map(receive).collect()
    }

    /// Lays the arguments out as both vendors do: in order, each at its alignment.
    fn kernel_arguments(&mut self, kernel: Function<'m>) -> Decoded<Vec<Vec<Scalar>>> {
        let segment = LaunchObject::Arguments.address();
        let mut arguments = Vec::new();
        for (at, parameter) in kernel.parameters().enumerate() {
            let attributes = kernel.attributes(Place::Parameter(at));
            let pointee = attributes.ty("byval").or(attributes.ty("byref"));
            let ty = pointee.unwrap_or(parameter.ty());
            let start = self.argument_bytes.next_multiple_of(
                pointee.and(attributes.number("align")).unwrap_or(ty.alignment()),
            );
            if start.saturating_add(ty.size()) > MAX_ARGUMENT_BYTES {
                return Err(Unsupported(format!(
                    "more than {MAX_ARGUMENT_BYTES} bytes of arguments"
                )));
            }
            self.argument_bytes = start + ty.size();
            self.parameters.push(start as usize..self.argument_bytes as usize);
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

    /// Moves the emitter's function to the end of the program. Gives the rows in its frame.
    fn append(&mut self, layout: &Layout<'m>, is_unoptimised: bool) -> u32 {
        let mut drafts = std::mem::take(&mut self.decoder.emit.drafts);
        let rows = rows::allocate(&mut drafts, self.decoder.emit.rows);
        let first = self.code.ops.len() as Pc;
        let labels: FxHashMap<_, _> = (first..)
            .zip(&drafts)
            .flat_map(|(pc, draft)| draft.labels.iter().map(move |&label| (label, pc)))
            .collect();
        if is_unoptimised {
            let post_dominators = layout.post_dominators();
            let mut start = first;
            for block in drafts.chunk_by(|a, b| a.block == b.block) {
                let rejoin = post_dominators
                    .get(block[0].block as usize)
                    .and_then(|&found| labels.get(&found?).copied());
                self.code.source_blocks.push(SourceBlock {
                    start,
                    end: start + block.len() as Pc,
                    rejoin,
                });
                start += block.len() as Pc;
            }
        }
        for (pc, mut draft) in (first..).zip(drafts) {
            draft.op.action.targets_mut().into_iter().for_each(|target| *target = labels[target]);
            self.code.ops.push(draft.op);
            self.code.place_of.push(draft.place);
            self.code.slot_names.extend(draft.slot_name.map(|name| (pc, name)));
        }
        rows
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
