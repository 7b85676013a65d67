//! Scopes, labels, declarations and predicates, in a function or in inline assembly.

use lowering::ptx::{Instruction, Space, Statement, Variable};
use results::{Cause, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Frame;
use super::names::{Binding, Names};
use super::step::Step;
use crate::sim::decode::emitter::{Emitter, Scalar, Source};
use crate::sim::decode::shape::Unsupported;
use crate::sim::decode::slots::Slots;

/// Why something has no translation.
pub(crate) enum Problem {
    /// The instruction, or this form of it, is not known.
    Unknown,
    /// What cannot be executed, as a noun phrase.
    Unsupported(String),
    /// Why this is not valid PTX.
    Invalid(String),
}

pub(crate) type Translated<T> = Result<T, Problem>;

impl Problem {
    /// As a noun phrase, given one for the instruction.
    pub(crate) fn naming(self, instruction: &str) -> String {
        match self {
            Self::Unknown => instruction.to_owned(),
            Self::Unsupported(what) => what,
            Self::Invalid(why) => format!("PTX that is not valid ({why})"),
        }
    }
}

impl From<Unsupported> for Problem {
    fn from(Unsupported(what): Unsupported) -> Self {
        Self::Unsupported(what)
    }
}

/// The module of PTX or of IR that statements are in.
pub(crate) trait Surroundings {
    /// The name of the device that runs it.
    fn device(&self) -> &'static str;
    /// What a name stands for, if the function does not declare it.
    fn symbol(&mut self, name: &str) -> Translated<Binding>;
    /// Gives memory to a shared, global or constant variable that is declared on that line.
    fn variable(&mut self, variable: &Variable, line: u32) -> Translated<Binding>;
    fn slots(&mut self) -> Option<&mut Slots>;
    fn note_indirect_call(&mut self);
    /// Where an instruction is, given its own line and the file and line of the last `.loc`.
    /// `None` leaves the place as it is.
    fn place(&self, opcode: &str, line: u32, source: Option<(u64, u64)>) -> Option<Place>;
}

/// An operand of inline assembly.
pub(crate) struct Passed {
    pub name: String,
    /// The rows of its register. Without any, it can only be read.
    pub widths: Vec<u32>,
    /// What it starts with, unless it is only a result.
    pub value: Vec<Scalar>,
}

pub(crate) struct Translator<'a> {
    pub(super) emit: &'a mut Emitter,
    pub(super) names: &'a mut Names,
    pub(super) surroundings: &'a mut dyn Surroundings,
    /// `None` in inline assembly.
    pub(super) frame: Option<Frame>,
    /// The bytes of the next load that are used, if a pragma has said.
    pub(super) used_bytes: Option<u64>,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(
        emit: &'a mut Emitter,
        names: &'a mut Names,
        surroundings: &'a mut dyn Surroundings,
    ) -> Self {
        Self { emit, names, surroundings, frame: None, used_bytes: None }
    }

    /// Inline assembly. Gives what the first `results` operands end with.
    pub(crate) fn fragment(
        mut self,
        statements: &[(u32, Statement)],
        operands: &[Passed],
        results: usize,
    ) -> Translated<Vec<Vec<Scalar>>> {
        let (region, mut finals) = (self.emit.open_region(), Vec::new());
        for Passed { name, widths, value } in operands {
            let describe = || "a result of inline assembly".to_owned();
            let new = |&width| self.names.new_register(self.emit, describe(), width);
            let rows: Vec<_> = widths.iter().map(new).collect();
            if !value.is_empty() {
                let parts = self.emit.regroup(value, 0, widths);
                rows.iter().zip(parts).for_each(|(&row, part)| self.assign(row, part));
            }
            let binding = match (&rows[..], &value[..]) {
                ([], &[value]) => Binding::Value(value),
                _ => Binding::Register(rows.clone()),
            };
            self.names.bind_outermost(name, binding);
            finals.push(rows);
        }
        let outcome = self.statements(statements);
        finals.truncate(results);
        // These outlive the region's own registers, which may be merged away.
        finals.iter_mut().flatten().for_each(|row| *row = self.emit.snapshot(*row));
        self.emit.close_region(region, &self.names.take_registers(false))?;
        outcome.map(|()| finals)
    }

    pub(super) fn assign(&mut self, register: Scalar, value: Scalar) {
        if let Source::Row(row) = register.source {
            self.emit.assign(row, Scalar { width: register.width, ..value });
        }
    }

    pub(super) fn statements(&mut self, statements: &[(u32, Statement)]) -> Translated<()> {
        let (mut labels, mut source) = (labels_by_scope(statements), None);
        let mut bound = FxHashSet::default();
        self.declare_labels(labels.remove(&None));
        for (at, &(line, ref statement)) in statements.iter().enumerate() {
            let outcome = match statement {
                Statement::Open => {
                    self.names.open().map(|()| self.declare_labels(labels.remove(&Some(at))))
                }
                Statement::Declare(variable) => self.declare(variable, line),
                Statement::Instruction(instruction) => {
                    let place = self.surroundings.place(&instruction.opcode, line, source);
                    self.instruction(instruction, place)
                }
                Statement::Label(name) => self.label(name, &mut bound),
                other => {
                    self.note(other, &mut source);
                    Ok(())
                }
            };
            outcome.map_err(|problem| match problem {
                Problem::Invalid(why) => Problem::Invalid(format!("line {line} of the PTX: {why}")),
                other => other,
            })?;
        }
        Ok(())
    }

    /// The statements that emit nothing and cannot fail.
    fn note(&mut self, statement: &Statement, source: &mut Option<(u64, u64)>) {
        match statement {
            Statement::Close => self.names.close(),
            Statement::Targets(name, labels) => {
                self.names.bind(name, Binding::Targets(labels.clone()))
            }
            &Statement::Location(file, line) => *source = Some((file, line)),
            Statement::Pragma(text) => {
                self.used_bytes = text.strip_prefix("used_bytes_mask ").and_then(|mask| {
                    let hexadecimal = mask.strip_prefix("0x");
                    hexadecimal.map_or(mask.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
                });
            }
            _ => {}
        }
    }

    fn declare_labels(&mut self, names: Option<Vec<&str>>) {
        for name in names.unwrap_or_default() {
            self.names.bind(name, Binding::Label(self.emit.new_label()));
        }
    }

    fn label(&mut self, name: &str, bound: &mut FxHashSet<u32>) -> Translated<()> {
        let label = match self.names.find(self.emit, name)? {
            Some(Binding::Label(label)) if bound.insert(label) => label,
            _ => return Err(Problem::Invalid(format!("`{name}` is declared twice"))),
        };
        self.emit.bind(label);
        self.start_block();
        Ok(())
    }

    /// Keeps the rows of what came before from being shared with those of what follows.
    pub(super) fn start_block(&mut self) {
        self.emit.block = self.emit.new_label();
    }

    fn declare(&mut self, variable: &Variable, line: u32) -> Translated<()> {
        let local =
            self.frame.as_ref().and_then(|it| it.locals.get(&(variable.name.clone(), line)));
        let binding = match (variable.space, local) {
            (Space::Register | Space::Parameter, _) => {
                return self.names.declare(self.emit, variable).map(drop);
            }
            (space, Some(&address)) => Binding::Memory { space, address },
            _ => self.surroundings.variable(variable, line)?,
        };
        self.names.bind(&variable.name, binding);
        Ok(())
    }

    /// One that cannot be executed stops only the threads that reach it.
    fn instruction(&mut self, instruction: &Instruction, place: Option<Place>) -> Translated<()> {
        place.iter().for_each(|place| self.emit.locate(place.clone()));
        let guard = Step::new(self, instruction).guard()?;
        let start = self.emit.mark();
        // A predicated computation is a choice between two values, and a predicated jump is a
        // branch. Anything else is branched around.
        if guard.is_some() && Step::new(self, instruction).translate(guard).is_ok_and(|done| done) {
            return Ok(());
        }
        self.emit.rewind(start);
        let after = guard.map(|(condition, wanted)| self.emit.skip_unless(condition, wanted));
        let start = self.emit.mark();
        if let Err(problem) = Step::new(self, instruction).translate(None) {
            self.emit.rewind(start);
            if let Problem::Invalid(_) = problem {
                after.into_iter().for_each(|label| self.emit.bind(label));
                return Err(problem);
            }
            let what = problem.naming(&format!("the instruction `{}`", instruction.opcode));
            place.into_iter().for_each(|it| self.emit.locate(Place { instruction: None, ..it }));
            let device = self.surroundings.device();
            self.emit.stop(
                Cause::Unsupported,
                format!("reaches {what}, which `{device}` cannot execute,"),
            );
        }
        after.into_iter().for_each(|label| self.emit.bind(label));
        self.used_bytes = None;
        Ok(())
    }
}

/// The labels of each scope, by the index of its opening brace. A branch may precede its label.
fn labels_by_scope(statements: &[(u32, Statement)]) -> FxHashMap<Option<usize>, Vec<&str>> {
    let (mut labels, mut open) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for (at, (_, statement)) in statements.iter().enumerate() {
        match statement {
            Statement::Open => open.push(at),
            Statement::Close => drop(open.pop()),
            Statement::Label(name) => labels.entry(open.last().copied()).or_default().push(&**name),
            _ => {}
        }
    }
    labels
}
