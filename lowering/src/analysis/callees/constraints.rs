//! How each instruction moves addresses.

use indexmap::IndexSet;

use super::solver::{Rule, Solver, Span};
use super::targets::{Cell, Target, WORD, is_words};
use crate::analysis::Flow;
use crate::ir::{Call, Function, Instruction, Module, Opcode, Place, Shape, Value};

struct Reader<'a, 'm> {
    solver: &'a mut Solver<'m>,
    /// The lists of parameters that indirect calls and address-taken functions have.
    signatures: IndexSet<Vec<Shape>>,
    /// Whether code outside the module can run, and so call or be called with anything.
    calls_out: bool,
}

pub(super) fn add_all<'m>(solver: &mut Solver<'m>, module: &'m Module, flow: &Flow<'m>) {
    let is_used = |function: Function<'m>| !function.users().is_empty();
    let calls_out = module.functions().any(|each| each.may_call_back() && is_used(each));
    let mut reader = Reader { solver, signatures: IndexSet::new(), calls_out };
    for function in module.functions() {
        let exposure = flow.exposure(function);
        if function.is_kernel() || exposure.address_taken || (exposure.exported && calls_out) {
            function.parameters().for_each(|parameter| reader.give_up_on(parameter));
        }
        if exposure.address_taken {
            reader.receive_indirect_calls(function);
        }
        function.instructions().for_each(|instruction| reader.read(instruction));
    }
}

impl<'m> Reader<'_, 'm> {
    fn read(&mut self, instruction: Instruction<'m>) {
        use Opcode::*;
        let result = Cell::of(instruction.value());
        let operand = |position| Cell::of(instruction.operand(position));
        let span = |value: Value<'m>| span(Some(value.ty().store_size()), instruction.alignment());
        match instruction.opcode() {
            Alloca if instruction.alignment() >= WORD => {
                self.solver.add_target(result, Target::Stack(instruction, Some(0)));
            }
            GetElementPtr => {
                let step = instruction.displacement().and_then(|step| step.fixed());
                self.solver.add_rule(operand(0), Rule::Move(result, step));
                instruction.operands().skip(1).for_each(|index| self.send_outside(index));
            }
            Load => self.solver.add_rule(operand(0), Rule::Load(result, span(instruction.value()))),
            Store => {
                let rule = Rule::Store(operand(0), span(instruction.operand(0)));
                self.solver.add_rule(operand(1), rule);
            }
            AddrSpaceCast | Phi | Freeze | InsertValue | ExtractValue | ShuffleVector => {
                self.copy(instruction.operands(), result);
            }
            BitCast | PtrToInt | IntToPtr
                if is_words(instruction.ty()) && is_words(instruction.operand(0).ty()) =>
            {
                self.copy(instruction.operands(), result);
            }
            Select => self.copy(instruction.operands().skip(1), result),
            ExtractElement => self.copy(instruction.operands().take(1), result),
            InsertElement => self.copy(instruction.operands().take(2), result),
            Return => self.copy(instruction.operands(), Cell::Return(instruction.function())),
            ICmp => {}
            _ => match instruction.as_call() {
                Some(call) => self.read_call(call),
                None => self.give_up(instruction),
            },
        }
    }

    fn read_call(&mut self, call: Call<'m>) {
        let result = Cell::of(call.value());
        let is_visible = |callee: &Function<'m>| {
            callee.is_definitive() && callee.value_type() == call.callee_type()
        };
        match (call.intrinsic_name().as_deref(), call.target().filter(is_visible)) {
            (Some("memcpy" | "memcpy.inline" | "memmove"), _) => {
                let copied = Cell::Value(call.value());
                self.solver
                    .add_rule(Cell::of(call.operand(1)), Rule::Load(copied, span_of(call, 1)));
                self.solver
                    .add_rule(Cell::of(call.operand(0)), Rule::Store(copied, span_of(call, 0)));
            }
            (Some("memset" | "memset.inline"), _) if call.operand(1).as_unsigned().is_some() => {
                let filling = Cell::Value(call.operand(1));
                self.solver
                    .add_rule(Cell::of(call.operand(0)), Rule::Store(filling, span_of(call, 0)));
            }
            (Some("launder.invariant.group" | "strip.invariant.group"), _) => {
                self.copy(call.arguments(), result);
            }
            (Some("lifetime.start" | "lifetime.end" | "invariant.start" | "assume"), _) => {}
            (None, Some(callee)) => {
                self.pass(call, |position| receiver(callee, position));
                self.solver.add_copy(Cell::Return(callee), result);
                let copies = callee.parameters().enumerate();
                for (_, copy) in copies.filter(|&(at, _)| callee.passed_in_memory(at).is_some()) {
                    self.give_up_on(copy);
                }
            }
            (None, None) if call.is_indirect() && !self.calls_out => {
                let shapes = call.callee_type().parameter_shapes();
                let (count, (signature, _)) = (shapes.len(), self.signatures.insert_full(shapes));
                self.pass(call, |at| {
                    if at < count { Cell::Argument(signature, at) } else { Cell::Outside }
                });
                self.give_up_on(call.value());
            }
            _ => {
                self.give_up(*call);
                // It is called all the same, with whatever its parameters make of the arguments.
                let parameters = call.target().into_iter().flat_map(Function::parameters);
                parameters.for_each(|parameter| self.give_up_on(parameter));
                if let Some(callee) = call.target() {
                    self.solver.add_copy(Cell::Return(callee), Cell::Outside);
                }
            }
        }
    }

    /// Any indirect call with the function's parameters may be a call of it.
    fn receive_indirect_calls(&mut self, function: Function<'m>) {
        let (signature, _) = self.signatures.insert_full(function.value_type().parameter_shapes());
        for position in 0..function.parameters().len() {
            self.solver.add_copy(Cell::Argument(signature, position), receiver(function, position));
        }
        self.solver.add_copy(Cell::Return(function), Cell::Outside);
    }

    fn pass(&mut self, call: Call<'m>, receiver: impl Fn(usize) -> Cell<'m>) {
        for (position, argument) in call.arguments().enumerate() {
            self.solver.add_copy(Cell::of(argument), receiver(position));
        }
        let bundled = call.operands().skip(call.arguments().len());
        bundled.filter(|&operand| operand != call.callee()).for_each(|it| self.send_outside(it));
    }

    fn copy(&mut self, sources: impl Iterator<Item = Value<'m>>, to: Cell<'m>) {
        sources.for_each(|source| self.solver.add_copy(Cell::of(source), to));
    }

    fn give_up(&mut self, instruction: Instruction<'m>) {
        instruction.operands().for_each(|operand| self.send_outside(operand));
        self.give_up_on(instruction.value());
    }

    fn give_up_on(&mut self, value: Value<'m>) {
        self.solver.add_copy(Cell::Outside, Cell::of(value));
    }

    fn send_outside(&mut self, value: Value<'m>) {
        if !value.is_constant() {
            self.solver.add_copy(Cell::of(value), Cell::Outside);
        }
    }
}

/// The cell that gets a function's argument. That is outside if it is not followed from there.
fn receiver(function: Function<'_>, position: usize) -> Cell<'_> {
    let is_followed = function.is_definitive() && function.passed_in_memory(position).is_none();
    function.parameters().nth(position).filter(|_| is_followed).map_or(Cell::Outside, Cell::of)
}

fn span(bytes: Option<u64>, alignment: u64) -> Span {
    Span { bytes, is_whole: alignment >= WORD && bytes.is_some_and(|bytes| bytes % WORD == 0) }
}

/// What a memory intrinsic touches through the argument at `position`.
fn span_of(call: Call<'_>, position: usize) -> Span {
    let alignment = call.attributes(Place::Parameter(position)).number("align");
    span(call.operand(2).as_unsigned(), alignment.unwrap_or(1))
}
