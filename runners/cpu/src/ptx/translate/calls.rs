//! Functions, calls and branches. Parameters and results travel in the passing rows.

use lowering::ptx::{Function, Kind, Number, Operand, Space, Statement, Type, Variable};
use results::Cause;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Address;
use super::names::Binding;
use super::statements::{Problem, Translated, Translator};
use super::step::{B32, B64, Guard, Step};
use crate::machine::{SystemCall, undefined_function};
use crate::sim::decode::emitter::Scalar;
use crate::sim::program::{Action, Reach, Row, Signature};

/// What a function keeps until it returns.
pub(super) struct Frame {
    pub is_kernel: bool,
    /// The offsets of its `.local` variables, by name and line.
    pub locals: FxHashMap<(String, u32), Scalar>,
    results: Vec<Scalar>,
    stack_mark: Option<Scalar>,
}

impl Translator<'_> {
    /// A whole function, which messages call `name`. A kernel's parameters are at `offsets`. Those
    /// of another function are kept in memory if they are `addressed`.
    pub(crate) fn function(
        mut self,
        function: &Function,
        name: &str,
        offsets: &[u64],
        locals: &[(u32, &Variable)],
        addressed: &FxHashSet<&str>,
    ) -> Translated<Signature> {
        let (region, is_kernel) = (self.emit.open_region(), function.is_kernel);
        let body = function.body.as_deref().unwrap_or_default();
        let is_in_memory = |it: &Variable| {
            !is_kernel && it.space == Space::Parameter && addressed.contains(&*it.name)
        };
        let allocates = body.iter().any(|(_, statement)| {
            matches!(statement, Statement::Instruction(it) if it.opcode.starts_with("alloca"))
        });
        let takes_stack =
            allocates || !locals.is_empty() || function.parameters.iter().any(is_in_memory);
        let stack_mark = takes_stack.then(|| self.emit.produce(Action::SaveStack, &[], 32));

        let mut passed = 0;
        for (at, parameter) in function.parameters.iter().enumerate() {
            if let Some(&offset) = offsets.get(at) {
                self.names
                    .bind(&parameter.name, Binding::Argument { offset, size: parameter.size });
                continue;
            }
            let rows = self.names.declare(self.emit, parameter)?;
            for &row in &rows {
                let value = self.received(passed, row.width);
                self.assign(row, value);
                passed += 1;
            }
            if is_in_memory(parameter) {
                let address = self.allocate(parameter, &format!("a parameter of `{name}`"));
                self.spill(&rows, address);
                self.names.bind(&parameter.name, Binding::Memory { space: Space::Local, address });
            }
        }
        let mut results = Vec::new();
        for result in &function.results {
            results.extend(self.names.declare(self.emit, result)?);
        }
        let signature = Signature { parameters: passed, results: results.len() as u32 };
        let allocate = |&(line, variable): &(u32, &Variable)| {
            let description = match &variable.name {
                depot if depot.starts_with("__local_depot") => {
                    format!("the local variables of `{name}`")
                }
                own => format!("the local variable `{own}` of `{name}`"),
            };
            ((variable.name.clone(), line), self.allocate(variable, &description))
        };
        let locals = locals.iter().map(allocate).collect();
        self.frame = Some(Frame { is_kernel, locals, results, stack_mark });
        self.statements(body)?;
        self.return_from_function()?;
        self.emit.close_region(region, &self.names.take_registers(true))?;
        Ok(signature)
    }

    /// What is in a passing row. The other side may have thought it wider.
    fn received(&mut self, at: u32, width: u32) -> Scalar {
        self.emit.passing_rows = self.emit.passing_rows.max(at + 1);
        let passed = Scalar::row(Row::absolute(at), 64);
        if width < 64 { self.emit.extract(passed, 0, width) } else { self.emit.snapshot(passed) }
    }

    fn allocate(&mut self, variable: &Variable, description: &str) -> Scalar {
        let bytes = Scalar::constant(variable.size, 64);
        let offset = self.emit.produce(Action::Allocate { is_dynamic: false }, &[bytes], 64);
        self.emit.name_slot(description);
        offset
    }

    fn spill(&mut self, rows: &[Scalar], pointer: Scalar) {
        let (address, mut offset) = (Address { pointer, reach: Reach::Stack, offset: 0 }, 0);
        for &row in rows {
            let width = 1 << row.width.trailing_zeros();
            for piece in self.emit.regroup(&[row], 0, &vec![width; (row.width / width) as usize]) {
                self.emit
                    .effect(Action::Store(address.access(offset, width / 8, 1)), &[pointer, piece]);
                offset += u64::from(width / 8);
            }
        }
    }

    fn return_from_function(&mut self) -> Translated<()> {
        let frame = self.frame.as_ref().ok_or(Problem::Unknown)?;
        self.emit.pass(&frame.results);
        frame
            .stack_mark
            .into_iter()
            .for_each(|mark| self.emit.effect(Action::RestoreStack, &[mark]));
        self.emit.effect(Action::Return, &[]);
        Ok(())
    }
}

impl Step<'_, '_> {
    fn label(&mut self, name: &str) -> Translated<u32> {
        match self.binding(name)? {
            Binding::Label(label) => Ok(label),
            _ => Err(Problem::Invalid(format!("`{name}` is no label"))),
        }
    }

    pub(super) fn branch(&mut self, guard: Option<Guard>) -> Translated<()> {
        self.has("uni");
        let Operand::Name(name) = self.operand(0)? else { return Err(Problem::Unknown) };
        let target = self.label(name)?;
        match guard {
            Some((condition, wanted)) => self.emit().jump_if(condition, wanted, target),
            None => self.emit().effect(Action::Jump(target), &[]),
        }
        self.translator.start_block();
        Ok(())
    }

    pub(super) fn branch_by_index(&mut self) -> Translated<()> {
        self.one_of(&["idx"])?;
        self.has("uni");
        let (index, Operand::Name(table)) = (self.input(0, B32)?, self.operand(1)?) else {
            return Err(Problem::Unknown);
        };
        let Binding::Targets(names) = self.binding(table)? else { return Err(Problem::Unknown) };
        let cases = (0..).zip(&names).map(|(case, name)| Ok((case, self.label(name)?)));
        let (cases, emit) = (cases.collect::<Translated<_>>()?, self.emit());
        let default = emit.new_label();
        emit.effect(Action::Switch { cases, default }, &[index]);
        emit.bind(default);
        emit.stop(Cause::Fault, "branches by an index that is past its table");
        self.translator.start_block();
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Translated<()> {
        self.has("uni");
        match self.mnemonic {
            "ret" => self.translator.return_from_function()?,
            "exit" => self.emit().effect(Action::Exit, &[]),
            _ => self.emit().stop(Cause::Fault, "traps"),
        }
        Ok(())
    }

    /// `call (results), callee, (arguments), prototype`, in which all but the callee may be left out.
    pub(super) fn call(&mut self) -> Translated<()> {
        let has_results = matches!(self.operand(0)?, Operand::List(_));
        let at = usize::from(has_results);
        let Operand::Name(name) = self.operand(at)? else { return Err(Problem::Unknown) };
        let (results, arguments) = (self.listed(0)?, self.listed(at + 1)?);
        self.ignore_rest();
        let callee = match self.binding(name)? {
            Binding::Function { is_defined: false, .. } => {
                return self.call_external(name, &arguments, &results);
            }
            Binding::Function { address, .. } => Scalar::constant(address, 64),
            _ => {
                self.translator.surroundings.note_indirect_call();
                self.value_of(name)?
            }
        };
        self.emit().pass(&arguments);
        let signature =
            Signature { parameters: arguments.len() as u32, results: results.len() as u32 };
        self.emit().effect(Action::Call(signature), &[callee]);
        for (at, row) in (0..).zip(results) {
            let value = self.translator.received(at, row.width);
            self.writes.push((row, value));
        }
        Ok(())
    }

    /// The rows of a call's results or arguments, if that operand is such a list.
    fn listed(&mut self, at: usize) -> Translated<Vec<Scalar>> {
        let Ok(Operand::List(items)) = self.operand(at) else { return Ok(Vec::new()) };
        let mut rows = Vec::new();
        for item in items {
            let binding =
                if let Operand::Name(name) = item { Some(self.binding(name)?) } else { None };
            match (binding, item) {
                (Some(Binding::Register(own) | Binding::Parameter(own)), _) => rows.extend(own),
                (_, Operand::Number(Number::Single(_))) => {
                    rows.push(self.read(item, Type::new(Kind::Float, 32))?);
                }
                _ => rows.push(self.read(item, B64)?),
            }
        }
        Ok(rows)
    }

    fn call_external(
        &mut self,
        name: &str,
        arguments: &[Scalar],
        results: &[Scalar],
    ) -> Translated<()> {
        let call = SystemCall::named(name)
            .ok_or_else(|| Problem::Unsupported(undefined_function(name)))?;
        let result = self.emit().system_call(call, arguments);
        let widths: Vec<_> = results.iter().map(|row| row.width).collect();
        let values = self.emit().regroup(&[result], 0, &widths);
        self.writes.extend(results.iter().copied().zip(values));
        Ok(())
    }

    pub(super) fn stack(&mut self) -> Translated<()> {
        let ty = self.integer_type()?;
        let result = match self.mnemonic {
            "stackrestore" => {
                let mark = self.input(0, ty)?;
                self.emit().effect(Action::RestoreStack, &[mark]);
                return Ok(());
            }
            "stacksave" => self.emit().produce(Action::SaveStack, &[], 32),
            _ => {
                // Every slot is aligned to more than can be asked for.
                let bytes = self.input(1, ty)?;
                self.ignore_rest();
                let offset =
                    self.emit().produce(Action::Allocate { is_dynamic: true }, &[bytes], 32);
                self.emit().name_slot("the memory of an `alloca`");
                offset
            }
        };
        self.result(result)
    }
}
