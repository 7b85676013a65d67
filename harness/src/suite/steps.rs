//! From a test's buffers, steps or short form to its [`Program`].

use std::collections::HashSet;
use std::path::Path;
use std::ptr;

use lowering::names::suggest;

use super::buffers::{BufferReader, element, scalar};
use super::scope::{RANGE_ADVICE, Scope};
use crate::mistake::{Problem, Span};
use crate::program::{Arg, BufferSpec, Program, Step};
use crate::spec::{self, At, Entries, Item, Many, Shape, Text};

const MOST_LAUNCHES: usize = 100_000;
const MOST_BYTES_IN_ALL: usize = 16 << 30;
const MOST_THREADS: u64 = 1024;
const MOST_LDS: i64 = 1 << 20;
const MOST_STACK: i64 = 1 << 17;
/// Enough for some dozens of unoptimised frames, and small enough for every thread of a large GPU.
const DEFAULT_STACK: u32 = 8 << 10;

/// The steps that have run, for any of a test's params.
#[derive(Default)]
pub(super) struct Reached(HashSet<*const spec::Step>);

impl Reached {
    /// Fails on a step whose loop is empty every time.
    pub(super) fn require_all(&self, steps: &Entries<spec::Step>) -> Result<(), Problem> {
        steps.0.iter().try_for_each(|step| match self.0.contains(&ptr::from_ref(&step.value)) {
            true => self.require_all(&step.steps),
            false => Err(step.span.problem("this step never runs").advise(RANGE_ADVICE)),
        })
    }
}

pub(super) fn program(
    test: &spec::Test,
    scope: &Scope,
    folder: &Path,
    reached: &mut Reached,
) -> Result<Program, Problem> {
    let mut reader = StepReader {
        program: Program::default(),
        folder,
        default_kernel: test.kernel.as_ref(),
        rounds: 0,
        reached,
    };
    for (declared, is_global) in [(&test.buffers, false), (&test.globals, true)] {
        for (name, item) in declared {
            if let Some(stray) = item.name.as_ref().or(item.offset.as_ref()) {
                return Err(stray
                    .span
                    .problem("`name` and `offset` belong in `args`")
                    .advise("here the key is the name"));
            }
            reader.declare(BufferReader { scope, folder }.read(name, item, is_global)?)?;
        }
    }
    match (&test.launch, test.steps.0.first()) {
        (Some(launch), Some(_)) => {
            return Err(launch.span.problem("a test has `launch` or `steps`, not both"));
        }
        (Some(launch), None) => reader.launch(scope, None, launch, &test.args)?,
        (None, first) => {
            let unused = test.args.0.first().map(|arg| arg.span).or(reader
                .program
                .buffers
                .first()
                .filter(|_| first.is_none())
                .map(|it| it.span));
            if let Some(span) = unused {
                return Err(span
                    .problem("nothing is launched with this")
                    .advise("add `launch: { grid: 1, block: 64 }`"));
            }
            reader.steps(scope, &test.steps)?;
        }
    }
    require_launches(test, &reader.program).map(|()| reader.program)
}

/// An `expect` that no launch has a part in would only be compared with the buffer's `init`.
fn require_launches(test: &spec::Test, program: &Program) -> Result<(), Problem> {
    if let Some(step) = test.steps.0.first().filter(|_| program.steps.is_empty()) {
        return Err(step.span.problem("these steps launch nothing").advise(RANGE_ADVICE));
    }
    let args = program.steps.iter().flat_map(|step| &step.args);
    let passed: HashSet<_> = args.filter_map(|(arg, _)| arg.buffer()).collect();
    let mut checked = (0..).zip(&program.buffers).filter(|(_, buffer)| buffer.expect.is_some());
    match checked.find(|(index, buffer)| !buffer.is_global && !passed.contains(index)) {
        Some((_, BufferSpec { name, span, .. })) => {
            Err(span.problem(format!("`{name}` has an `expect`, but no launch is given it")))
        }
        None => Ok(()),
    }
}

struct StepReader<'a> {
    program: Program,
    folder: &'a Path,
    default_kernel: Option<&'a Text>,
    /// The loop rounds so far, which also bounds loops that launch nothing.
    rounds: usize,
    reached: &'a mut Reached,
}

impl StepReader<'_> {
    fn steps(&mut self, scope: &Scope, steps: &Entries<spec::Step>) -> Result<(), Problem> {
        for step in &steps.0 {
            for scope in scope.expand(&step.repeat, Scope::loop_values)? {
                self.reached.0.insert(ptr::from_ref(&step.value));
                self.rounds += 1;
                if self.rounds > MOST_LAUNCHES {
                    return Err(step
                        .span
                        .problem(format!("the test has more than {MOST_LAUNCHES} steps")));
                }
                match (&step.launch, step.steps.0.is_empty()) {
                    (Some(launch), true) => {
                        self.launch(&scope, step.kernel.as_ref(), launch, &step.args)?
                    }
                    (None, false) if step.kernel.is_none() && step.args.0.is_empty() => {
                        self.steps(&scope, &step.steps)?
                    }
                    _ => return Err(step.span.problem(
                        "a step has either `kernel`, `launch` and `args`, or `steps` of its own",
                    )),
                }
            }
        }
        Ok(())
    }

    fn launch(
        &mut self,
        scope: &Scope,
        kernel: Option<&Text>,
        launch: &At<spec::Launch>,
        args: &Entries<Shape<Item>>,
    ) -> Result<(), Problem> {
        let kernel = kernel
            .or(self.default_kernel)
            .ok_or_else(|| launch.span.problem("this launch has no `kernel`"))?;
        let grid =
            dimensions(scope, &launch.grid, "a grid's size", [i32::MAX.into(), 65_535, 65_535])?;
        let block = dimensions(scope, &launch.block, "a block's size", [MOST_THREADS as i64; 3])?;
        let threads: u64 = block.into_iter().map(u64::from).product();
        if threads > MOST_THREADS {
            return Err(launch
                .block
                .span
                .problem(format!("a block has at most {MOST_THREADS} threads, not {threads}")));
        }
        let bytes = |given: &Option<Text>, what, most| {
            given.as_ref().map(|text| Ok(scope.integer(text, what, 0..=most)? as u32)).transpose()
        };
        let step = Step {
            kernel: scope.substitute(kernel)?,
            grid,
            block,
            dynamic_lds: bytes(&launch.dynamic_lds, "`dynamic_lds`", MOST_LDS)?.unwrap_or(0),
            stack: bytes(&launch.stack, "`stack`", MOST_STACK)?.unwrap_or(DEFAULT_STACK),
            args: (1..)
                .zip(&args.0)
                .map(|(number, arg)| Ok((self.arg(scope, arg, number)?, arg.span)))
                .collect::<Result<_, _>>()?,
            span: kernel.span,
            launch_span: launch.span,
        };
        self.program.steps.push(step);
        Ok(())
    }

    fn arg(&mut self, scope: &Scope, arg: &At<Shape<Item>>, number: usize) -> Result<Arg, Problem> {
        let item = match &arg.value {
            Shape::Null => return Ok(Arg::Null),
            Shape::Scalar(name) => {
                return Ok(Arg::Buffer(
                    self.find(scope, &Text { value: name.clone(), span: arg.span })?,
                    0,
                ));
            }
            Shape::List(_) => {
                return Err(arg
                    .span
                    .problem("an argument is not a list")
                    .advise("write a struct as its fields, in order"));
            }
            Shape::Map(item) => At { value: item.clone(), span: arg.span },
        };
        let describes_buffer = item.len.is_some()
            || item.init.is_some()
            || item.expect.is_some()
            || item.tolerance.is_some()
            || item.range.is_some()
            || item.order.is_some();
        let buffer = match (&item.value.value, &item.buffer) {
            (Some(value), None) if !describes_buffer && item.offset.is_none() => {
                let element = element(scope, &item)?;
                return Ok(Arg::Scalar(element, scalar(scope, value, element)?));
            }
            (None, Some(name)) if !describes_buffer => self.find(scope, name)?,
            _ => {
                let name = item
                    .name
                    .as_ref()
                    .map_or_else(|| Ok(format!("arg{number}")), |name| scope.substitute(name))?;
                self.declare(
                    BufferReader { scope, folder: self.folder }.read(&name, &item, false)?,
                )?
            }
        };
        let BufferSpec { len, element, .. } = self.program.buffers[buffer];
        let offset = item
            .offset
            .as_ref()
            .map_or(Ok(0), |offset| scope.integer(offset, "`offset`", 0..=len as i64))?;
        Ok(Arg::Buffer(buffer, offset as u64 * element.size() as u64))
    }

    fn find(&self, scope: &Scope, name: &Text) -> Result<usize, Problem> {
        let (wanted, names) =
            (scope.substitute(name)?, self.program.buffers.iter().map(|buffer| &buffer.name));
        names.clone().position(|known| *known == wanted).ok_or_else(|| {
            let advice = match scope.number(name) {
                Ok(_) => format!("a scalar is written `{{ type: i32, value: {} }}`", name.value),
                Err(_) => suggest(&wanted, names),
            };
            name.span.problem(format!("there is no buffer `{wanted}`")).advise(advice)
        })
    }

    fn declare(&mut self, buffer: BufferSpec) -> Result<usize, Problem> {
        let (buffers, span): (_, Span) = (&mut self.program.buffers, buffer.span);
        if buffers.iter().any(|other| other.name == buffer.name) {
            let advice = "declare it once, under `buffers`, and pass it by its name";
            return Err(span
                .problem(format!("there is already a buffer `{}`", buffer.name))
                .advise(advice));
        }
        buffers.push(buffer);
        if buffers.iter().map(BufferSpec::size).sum::<usize>() > MOST_BYTES_IN_ALL {
            return Err(span.problem(format!(
                "the test's buffers come to more than {} GiB",
                MOST_BYTES_IN_ALL >> 30
            )));
        }
        Ok(buffers.len() - 1)
    }
}

fn dimensions(
    scope: &Scope,
    given: &Many,
    what: &str,
    most: [i64; 3],
) -> Result<[u32; 3], Problem> {
    let (items, mut sizes) = (given.items()?, [1; 3]);
    if items.len() > 3 {
        return Err(given.span.problem("expected a number or [x, y, z]"));
    }
    for (axis, item) in items.iter().enumerate() {
        sizes[axis] = scope.integer(item, what, 1..=most[axis])? as u32;
    }
    Ok(sizes)
}
