//! One function's body: its variables, blocks, branches, calls and returns.

use itertools::Itertools;
use lowering::ir::{
    Block, Call, Function, Instruction, Opcode, Place, SourceLine, Value, ValueKind,
};
use results::Cause;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Location, slot_name};
use super::decoder::Decoder;
use super::emitter::{Scalar, Source};
use super::instruction::unsupported_opcode;
use super::layout::{Item, Layout};
use super::shape::{self, Decoded, Unsupported};
use crate::machine::{SystemCall, undefined_function};
use crate::sim::program::{Action, Signature};

/// Decodes one function. Labels are the blocks' numbers, then their latches, then anything else.
pub(super) struct Body<'d, 'a, 'm> {
    pub decoder: &'d mut Decoder<'a, 'm>,
    pub function: Function<'m>,
    pub layout: &'d Layout<'m>,
    placed: FxHashSet<u32>,
    next_label: u32,
    /// The allocas that are kept in rows.
    promoted: FxHashSet<Instruction<'m>>,
    stack_mark: Option<Scalar>,
}

impl<'d, 'a, 'm> Body<'d, 'a, 'm> {
    pub(super) fn new(
        decoder: &'d mut Decoder<'a, 'm>,
        function: Function<'m>,
        layout: &'d Layout<'m>,
    ) -> Self {
        let next_label = 2 * layout.blocks.len() as u32;
        Self {
            decoder,
            function,
            layout,
            placed: FxHashSet::default(),
            next_label,
            promoted: FxHashSet::default(),
            stack_mark: None,
        }
    }

    /// Decodes the function, whose parameters have those values.
    pub(super) fn decode(mut self, arguments: Vec<Vec<Scalar>>) -> Decoded<()> {
        let (anywhere, name) = (self.decoder.emit.place, self.function.display_name());
        let place = |SourceLine { file, line }| results::Place {
            function: Some(name.clone()),
            file: Some(file),
            line: Some(line),
            ..Default::default()
        };
        self.declare_rows();
        self.bind_parameters(arguments)?;
        for &item in &self.layout.order {
            let (Item::Block(number) | Item::Latch(number)) = item;
            if item == Item::Latch(number) {
                self.decoder.emit.block = self.latch(number);
                self.decoder.emit.bind(self.decoder.emit.block);
                self.decoder.emit.effect(Action::Jump(number), &[]);
                continue;
            }
            self.placed.insert(number);
            self.decoder.emit.block = number;
            self.decoder.emit.bind(number);
            for instruction in self.layout.blocks[number as usize].instructions() {
                match instruction.source_lines().into_iter().next() {
                    Some(line) => self.decoder.emit.locate(place(line)),
                    None => self.decoder.emit.place = anywhere,
                }
                if let Err(why) = self.instruction(instruction) {
                    self.decoder.give_up(why);
                    let zeros =
                        Decoder::filled(instruction.ty(), |width| Scalar::constant(0, width));
                    self.decoder
                        .values
                        .extend(zeros.ok().map(|zeros| (instruction.value(), zeros)));
                }
            }
        }
        Ok(())
    }

    fn latch(&self, header: u32) -> u32 {
        self.layout.blocks.len() as u32 + header
    }

    /// Gives rows to the phis and to the local variables that need no address.
    fn declare_rows(&mut self) {
        for instruction in self.function.instructions() {
            if instruction.opcode() == Opcode::Phi
                && let Ok(widths) = shape::widths(instruction.ty())
            {
                let rows = widths
                    .into_iter()
                    .map(|width| Scalar::row(self.decoder.emit.new_row(), width))
                    .collect();
                self.decoder.values.insert(instruction.value(), rows);
            }
        }
        for alloca in self.layout.blocks[0].instructions() {
            let Some(accesses) = Decoder::variable_accesses(alloca) else { continue };
            let widths =
                alloca.allocated_type().and_then(|ty| shape::widths(ty).ok()).unwrap_or_default();
            let rows: Vec<_> = widths.iter().map(|_| self.decoder.emit.new_row()).collect();
            self.decoder
                .variable_rows
                .extend(accesses.iter().map(|access| (access.by, rows.clone())));
            self.promoted.insert(alloca);
            if self.may_be_read_first(accesses.iter().map(|access| access.by).collect()) {
                for (row, width) in rows.into_iter().zip(widths) {
                    self.decoder.emit.emit_into(
                        row,
                        Action::Undefine { width, is_variable: true },
                        &[],
                    );
                    self.decoder.emit.name_slot(&slot_name(alloca.value()));
                }
            }
        }
    }

    /// Whether one of a variable's loads can come before all of its stores.
    fn may_be_read_first(&self, accesses: FxHashSet<Instruction<'m>>) -> bool {
        let number = |block: Block<'m>| self.layout.numbers[&block];
        let is_store = |access: &Instruction<'m>| access.opcode() == Opcode::Store;
        let writing: FxHashSet<_> =
            accesses.iter().copied().filter(is_store).map(|store| number(store.block())).collect();
        let reads_first = |block: &Block<'m>| {
            !writing.contains(&number(*block))
                || block
                    .instructions()
                    .find(|at| accesses.contains(at))
                    .is_some_and(|first| !is_store(&first))
        };
        let reading = accesses
            .iter()
            .map(|access| access.block())
            .unique()
            .filter(reads_first)
            .map(number)
            .collect();
        self.layout.reaches_avoiding(reading, writing)
    }

    fn bind_parameters(&mut self, arguments: Vec<Vec<Scalar>>) -> Decoded<()> {
        let attributes = |at| self.function.attributes(Place::Parameter(at));
        let takes_stack = self
            .function
            .instructions()
            .any(|at| at.opcode() == Opcode::Alloca && !self.promoted.contains(&at))
            || (0..arguments.len()).any(|at| attributes(at).has("byval"));
        self.stack_mark =
            takes_stack.then(|| self.decoder.emit.produce(Action::SaveStack, &[], 32));
        for (at, (parameter, mut value)) in self.function.parameters().zip(arguments).enumerate() {
            if let (Some(ty), &[original]) = (attributes(at).ty("byval"), &value[..]) {
                let (reach, bytes) =
                    (self.decoder.reach(parameter.ty())?, Scalar::constant(ty.size(), 64));
                let alignment = attributes(at).number("align").unwrap_or(ty.alignment());
                let copy = self.decoder.allocate(parameter, bytes)?;
                self.decoder.copy_bytes(
                    Location::new(copy, reach, alignment),
                    Location::new(original, reach, alignment),
                    bytes,
                );
                value = vec![copy];
            }
            self.decoder.values.insert(parameter, value);
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: Instruction<'m>) -> Decoded<()> {
        let value = match instruction.opcode() {
            Opcode::Phi => return shape::parts(instruction.ty()).map(drop),
            _ if instruction.next().is_none() => return self.terminator(instruction),
            // Nothing that runs uses the address.
            _ if self.promoted.contains(&instruction) => {
                Decoder::filled(instruction.ty(), |width| Scalar::constant(0, width))?
            }
            _ => self.decoder.instruction(instruction)?,
        };
        if value.len() != shape::parts(instruction.ty())?.len() {
            return Err(Unsupported(format!("`{}`", instruction.value())));
        }
        self.decoder.values.insert(instruction.value(), value);
        Ok(())
    }

    fn terminator(&mut self, last: Instruction<'m>) -> Decoded<()> {
        let (from, successors) = (last.block(), last.block().successors());
        // An edge into a block with phis goes through a stub that sets them.
        let mut stubs = Vec::new();
        let mut labels = FxHashMap::default();
        for &to in successors.iter().unique() {
            let has_phis =
                to.instructions().next().is_some_and(|first| first.opcode() == Opcode::Phi);
            labels.insert(to, if has_phis { self.next_label } else { self.label_of(to) });
            if has_phis {
                stubs.push((self.next_label, to));
                self.next_label += 1;
            }
        }
        match (last.opcode(), &successors[..]) {
            (Opcode::Return, _) => self.return_from(last.operands().next())?,
            (Opcode::Unreachable, _) => self.decoder.fault("reaches `unreachable`"),
            (Opcode::Br, &[to]) => return self.take_edge(from, to),
            (Opcode::Br, [taken, otherwise]) => {
                let condition = self.decoder.scalar(last.operand(0))?;
                self.decoder.emit.effect(
                    Action::Branch { taken: labels[taken], otherwise: labels[otherwise] },
                    &[condition],
                );
            }
            (Opcode::Switch, [default, targets @ ..]) => {
                let value = self.decoder.scalar(last.operand(0))?;
                let cases = last
                    .case_values()
                    .into_iter()
                    .filter_map(Value::as_unsigned)
                    .zip(targets.iter().map(|to| labels[to]));
                self.decoder.emit.effect(
                    Action::Switch { cases: cases.sorted().collect(), default: labels[default] },
                    &[value],
                );
            }
            (opcode, _) => return Err(unsupported_opcode(opcode)),
        }
        for (label, to) in stubs {
            self.decoder.emit.bind(label);
            self.take_edge(from, to).unwrap_or_else(|why| self.decoder.give_up(why));
        }
        Ok(())
    }

    fn label_of(&self, block: Block<'m>) -> u32 {
        let number = self.layout.numbers[&block];
        if self.placed.contains(&number) { self.latch(number) } else { number }
    }

    /// Sets the phis of `to` all at once, and goes there.
    fn take_edge(&mut self, from: Block<'m>, to: Block<'m>) -> Decoded<()> {
        let mut moves = Vec::new();
        for phi in to.instructions().take_while(|at| at.opcode() == Opcode::Phi) {
            let Some((incoming, _)) = phi.incoming().into_iter().find(|&(_, block)| block == from)
            else {
                continue;
            };
            moves.extend(
                self.decoder.value(phi.value())?.into_iter().zip(self.decoder.value(incoming)?),
            );
        }
        let row_of =
            |scalar: Scalar| if let Source::Row(row) = scalar.source { Some(row) } else { None };
        let overwritten: FxHashSet<_> = moves.iter().filter_map(|&(phi, _)| row_of(phi)).collect();
        for (phi, incoming) in &mut moves {
            if phi.source != incoming.source
                && row_of(*incoming).is_some_and(|row| overwritten.contains(&row))
            {
                *incoming = self.decoder.emit.snapshot(*incoming);
            }
        }
        for (row, incoming) in
            moves.into_iter().filter_map(|(phi, incoming)| Some((row_of(phi)?, incoming)))
        {
            self.decoder.emit.assign(row, incoming);
        }
        self.decoder.emit.effect(Action::Jump(self.label_of(to)), &[]);
        Ok(())
    }

    fn return_from(&mut self, result: Option<Value<'m>>) -> Decoded<()> {
        let result = result.map_or(Ok(Vec::new()), |result| self.decoder.value(result))?;
        self.decoder.emit.pass(&result);
        if let Some(mark) = self.stack_mark {
            self.decoder.emit.effect(Action::RestoreStack, &[mark]);
        }
        self.decoder.emit.effect(Action::Return, &[]);
        Ok(())
    }
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn give_up(&mut self, Unsupported(what): Unsupported) {
        self.emit.stop(Cause::Unsupported, format!("reaches {what}, which `sim` cannot execute,"));
    }

    /// Stops the run; `what` follows the name of a thread.
    pub(super) fn fault(&mut self, what: &str) {
        self.emit.stop(Cause::Fault, what);
    }

    pub(super) fn call(&mut self, call: Call<'m>) -> Decoded<Vec<Scalar>> {
        if let Some(name) = call.intrinsic_name() {
            return self.intrinsic(&name, call);
        }
        if call.callee().kind() == ValueKind::InlineAsm {
            return self.inline_asm(call);
        }
        if let Some(system_call) = call.target().and_then(|callee| self.as_system_call(callee)) {
            return self.system_call(call, system_call);
        }
        let callee = match call.target() {
            Some(function) if !function.is_defined() => {
                return Err(Unsupported(undefined_function(&function.name())));
            }
            Some(function) if function.is_variadic() || function.is_kernel() => {
                return Err(Unsupported(format!(
                    "a call of the kernel or variadic function `{}`",
                    function.display_name()
                )));
            }
            Some(function) => {
                self.callees.push(function);
                Scalar::constant(self.globals.function_address(function), 64)
            }
            None => {
                self.calls_indirectly = true;
                self.scalar(call.callee())?
            }
        };
        let arguments = call
            .arguments()
            .map(|argument| self.value(argument))
            .collect::<Decoded<Vec<_>>>()?
            .concat();
        let results = shape::widths(call.ty())?;
        self.emit.pass(&arguments);
        self.emit.effect(
            Action::Call(Signature {
                parameters: arguments.len() as u32,
                results: results.len() as u32,
            }),
            &[callee],
        );
        Ok(self.emit.receive(0, &results))
    }

    /// The system call that a call of `function` is, if it is one.
    fn as_system_call(&self, function: Function<'m>) -> Option<SystemCall> {
        match self.is_amd() {
            // The optimiser may have removed the parameter.
            true => SystemCall::in_place_of(&function.name())
                .filter(|_| function.parameters().len() == 1),
            false => SystemCall::named(&function.name()).filter(|_| !function.is_defined()),
        }
    }

    fn system_call(&mut self, call: Call<'m>, system_call: SystemCall) -> Decoded<Vec<Scalar>> {
        let arguments = call.arguments().map(|argument| self.scalar(argument));
        let arguments = arguments.collect::<Decoded<Vec<_>>>()?;
        let widths = shape::widths(call.ty())?;
        let result = self.emit.system_call(system_call, &arguments);
        Ok(self.emit.regroup(&[result], 0, &widths))
    }

    /// Assembly without instructions only hides values from the optimiser.
    fn inline_asm(&mut self, call: Call<'m>) -> Decoded<Vec<Scalar>> {
        let (text, constraints) = call.callee().inline_asm().unwrap_or_default();
        let constants: Vec<_> = call.arguments().map(Value::as_unsigned).collect();
        if self.is_amd()
            && !constraints.contains('=')
            && self.waiting_assembly(&text, &constants).is_some()
        {
            return Ok(Vec::new());
        }
        let is_blank = |line: &str| {
            line.is_empty() || line.starts_with("//") || (self.is_amd() && line.starts_with(';'))
        };
        if !text.lines().map(str::trim).all(is_blank) {
            if !self.is_amd() {
                return self.inline_ptx(call, &text, &constraints);
            }
            return Err(Unsupported(format!("the inline assembly `{}`", text.trim())));
        }
        let is_result =
            |constraint: &&str| constraint.starts_with('=') && !constraint.contains('*');
        let outputs = constraints.split(',').filter(is_result).count();
        let types = if outputs > 1 {
            call.ty().members().into_iter().map(|(ty, _)| ty).collect()
        } else {
            vec![call.ty()]
        };
        let inputs: Vec<_> = constraints
            .split(',')
            .filter(|constraint| !is_result(constraint))
            .zip(call.arguments())
            .collect();
        let mut result = Vec::new();
        for (output, ty) in types.into_iter().enumerate() {
            result.extend(
                match inputs.iter().find(|(constraint, _)| constraint.parse() == Ok(output)) {
                    Some(&(_, tied)) => {
                        let parts = self.value(tied)?;
                        self.emit.regroup(&parts, 0, &shape::widths(ty)?)
                    }
                    None => Self::filled(ty, Scalar::undefined)?,
                },
            );
        }
        Ok(result)
    }
}
