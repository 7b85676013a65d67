//! Translates a kernel and every function that it can call into one program.

use lowering::ptx::{Function, Operand, Space, Statement, Variable};
use results::{Cause, Finding, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::module::{Module, declarations, display_name, element_size};
use super::translate::{Binding, Names, Problem, Surroundings, Translated, Translator};
use crate::sim::decode::code::CALL_STACK_BYTES;
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::decode::slots::Slots;
use crate::sim::program::{LdsVariable, Program, Routine};

/// What the LDS passes call the variables that they have placed.
const COMMON_BLOCK: &str = "__lds_common";
const FRAME_PREFIX: &str = "__lds_frame_";

pub(super) fn link(module: &Module, kernel: &Function) -> Result<Program, Finding> {
    let linker = Linker {
        module,
        slots: Slots::new(),
        shared: FxHashMap::default(),
        named_bytes: FxHashMap::default(),
        callees: Vec::new(),
        calls_indirectly: false,
        function_name: String::new(),
    };
    linker.link(kernel).map_err(|problem| match problem {
        Problem::Invalid(why) => Cause::Compile.because(why),
        other => Cause::Unsupported.because(format!("`ptx` cannot execute {}", other.naming("it"))),
    })
}

struct Linker<'m> {
    module: &'m Module,
    slots: Slots,
    /// The addresses of shared variables, by name and line.
    shared: FxHashMap<(String, u32), u64>,
    /// The sizes of those that the code so far names, by address.
    named_bytes: FxHashMap<u64, u64>,
    /// The functions that it names.
    callees: Vec<usize>,
    calls_indirectly: bool,
    function_name: String,
}

impl Linker<'_> {
    fn link(mut self, kernel: &Function) -> Translated<Program> {
        let cluster = kernel.directives.get("reqnctapercluster");
        if cluster.is_some_and(|sizes| sizes.iter().any(|&blocks| blocks > 1)) {
            return Err(Problem::Unsupported("clusters of `.reqnctapercluster` blocks".to_owned()));
        }
        let (mut program, mut emit) = (Program::default(), Emitter::default());
        program.routines.resize_with(self.module.syntax.functions.len(), || None);
        self.pack_placed(kernel);
        let entry = self.routine(kernel, &mut program, &mut emit)?;
        self.add_callees(&mut program, &mut emit)?;
        let placed_lds = self.named_bytes.values().sum();
        if self.calls_indirectly {
            self.callees = self.address_taken();
            self.add_callees(&mut program, &mut emit)?;
        }
        let bound = ["reqntid", "maxntid"].iter().find_map(|&name| kernel.directives.get(name));
        Ok(Program {
            code_start: self.module.code_start,
            entry: entry.entry,
            kernel_rows: entry.rows,
            wave_size: self.module.target.wave_size(),
            lanes_are_independent: true,
            max_threads: bound.map(|sizes| sizes.iter().copied().fold(1, u64::saturating_mul)),
            lds: self.slots.variables,
            placed_lds,
            ..program.finish(emit)
        })
    }

    fn pack_placed(&mut self, kernel: &Function) {
        let syntax = &self.module.syntax;
        let outer = syntax.variables.iter().map(|variable| (0, variable));
        let shared = outer.chain(declarations(kernel)).filter(|(_, it)| it.space == Space::Shared);
        let frame = format!("{FRAME_PREFIX}{}", kernel.name);
        let find = |name: &str| shared.clone().find(|(_, variable)| variable.name == name);
        let placed: Vec<_> = [COMMON_BLOCK, &frame].into_iter().filter_map(find).collect();
        if placed.is_empty() {
            return;
        }
        let dynamic = shared.filter(|(_, variable)| is_dynamic(variable));
        let alignment = dynamic.map(|(_, variable)| variable.alignment).max().unwrap_or(1);
        let extents: Vec<_> = placed.iter().map(|(_, it)| (it.size, it.alignment)).collect();
        let keys = placed.iter().map(|(line, variable)| (variable.name.clone(), *line));
        self.shared.extend(keys.zip(self.slots.pack(&extents, alignment)));
    }

    fn add_callees(&mut self, program: &mut Program, emit: &mut Emitter) -> Translated<()> {
        while let Some(index) = self.callees.pop() {
            let function = &self.module.syntax.functions[index];
            if program.routines[index].is_none() && function.body.is_some() && !function.is_kernel {
                program.routines[index] = Some(self.routine(function, program, emit)?);
            }
        }
        Ok(())
    }

    /// Any kernel may have left such a function's address in memory.
    fn address_taken(&self) -> Vec<usize> {
        let syntax = &self.module.syntax;
        let stored = syntax.variables.iter().flat_map(|it| &it.relocations).map(|it| &*it.symbol);
        let moved = syntax.functions.iter().flat_map(moved_names);
        stored.chain(moved).filter_map(|name| self.module.functions.get(name).copied()).collect()
    }

    fn routine(
        &mut self,
        function: &Function,
        program: &mut Program,
        emit: &mut Emitter,
    ) -> Translated<Routine> {
        let name = display_name(&function.name);
        self.function_name.clone_from(&name);
        emit.locate(Place { function: Some(name.clone()), ..Place::default() });
        let locals: Vec<_> =
            declarations(function).filter(|(_, it)| it.space == Space::Local).collect();
        let mut offsets = Vec::new();
        for parameter in function.parameters.iter().filter(|_| function.is_kernel) {
            offsets.push(program.add_parameter(parameter.size, parameter.alignment)?);
        }
        let addressed: FxHashSet<_> = moved_names(function).collect();
        let signature = Translator::new(emit, &mut Names::default(), self)
            .function(function, &name, &offsets, &locals, &addressed)?;
        let (entry, rows) = program.append(emit, None)?;
        let stack_bytes =
            locals.iter().map(|(_, it)| it.size).fold(CALL_STACK_BYTES, u64::saturating_add);
        Ok(Routine { name, signature, entry, rows, stack_bytes })
    }
}

impl Surroundings for Linker<'_> {
    fn device(&self) -> &'static str {
        "ptx"
    }

    fn symbol(&mut self, name: &str) -> Translated<Binding> {
        let module = self.module;
        if let Some(&index) = module.variables.get(name) {
            return self.variable(&module.syntax.variables[index], 0);
        }
        let undeclared = || Problem::Invalid(format!("`{name}` has not been declared"));
        let &index = module.functions.get(name).ok_or_else(undeclared)?;
        self.callees.push(index);
        let is_defined = module.syntax.functions[index].body.is_some();
        Ok(Binding::Function { address: module.function_address(index), is_defined })
    }

    fn variable(&mut self, variable: &Variable, line: u32) -> Translated<Binding> {
        let (key, space) = ((variable.name.clone(), line), variable.space);
        let address = match (self.module.addresses.get(&key), self.shared.get(&key)) {
            (Some(&address), _) | (_, Some(&address)) => address,
            _ if space == Space::Shared && variable.initial.is_empty() => {
                let address = self.slots.add(LdsVariable {
                    name: format!("`{}`", display_name(&variable.name)),
                    static_bytes: variable.size,
                    element_size: element_size(variable),
                    is_dynamic: is_dynamic(variable),
                    ..LdsVariable::default()
                })?;
                *self.shared.entry(key).or_insert(address)
            }
            _ => return Err(Problem::Unsupported(format!("the variable `{}`", variable.name))),
        };
        if space == Space::Shared {
            self.named_bytes.entry(address).or_insert(variable.size);
        }
        Ok(Binding::Memory { space, address: Scalar::constant(address, 64) })
    }

    fn slots(&mut self) -> Option<&mut Slots> {
        Some(&mut self.slots)
    }

    fn note_indirect_call(&mut self) {
        self.calls_indirectly = true;
    }

    fn place(&self, opcode: &str, line: u32, source: Option<(u64, u64)>) -> Option<Place> {
        let files = &self.module.syntax.files;
        let source =
            source.and_then(|(file, line)| Some((files.get(&file)?.as_str(), line as u32)));
        let (file, line) = source.filter(|&(_, line)| line != 0).unwrap_or(("PTX", line));
        Some(Place {
            function: Some(self.function_name.clone()),
            file: Some(file.to_owned()),
            line: Some(line),
            text: None,
            instruction: Some(opcode.to_owned()),
            offset: None,
        })
    }
}

fn is_dynamic(variable: &Variable) -> bool {
    variable.is_extern && variable.size == 0
}

/// The names of which a function may take the address.
fn moved_names(function: &Function) -> impl Iterator<Item = &str> {
    function.body.iter().flatten().filter_map(|(_, statement)| {
        let Statement::Instruction(instruction) = statement else { return None };
        let (Operand::Name(name) | Operand::Sum(name, _) | Operand::Element(name, _)) =
            instruction.operands.last()?
        else {
            return None;
        };
        ["mov", "cvta", "st"].iter().any(|it| instruction.opcode.starts_with(it)).then_some(&**name)
    })
}
