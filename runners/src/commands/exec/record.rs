//! A program's launches as a suite that stands alone.

use std::path::Path;
use std::sync::Arc;

use device::Code;
use gpu_runtime::{RecordedBuffer, RecordedLaunch, Recording};
use harness::spec::{
    self, At, BoundRule, Item, Matrix, Origin, Shape, SuiteSpec, Test, Tolerance, text,
};
use itertools::Itertools;
use lowering::{Build, Field, Interface, Lowering, Parameter, Source, Toolchain, source_name};
use xxhash_rust::xxh3::xxh3_128;

use crate::outcome::{Exit, complain};

const SUITE: &str = "recorded.yaml";

const UNWRITABLE: &str = "a suite cannot pass their arguments";

struct Writer<'a> {
    folder: &'a Path,
    toolchain: &'a Toolchain,
    /// Each module that has been written, with its file's name.
    modules: Vec<(Arc<Code>, String, Interface)>,
}

/// Writes the suite with its code and data, and says what it has.
pub(super) fn write(
    mut recording: Recording,
    folder: &Path,
    toolchain: &Toolchain,
) -> Result<(), Exit> {
    let mut writer = Writer { folder, toolchain, modules: Vec::new() };
    let mut suite = SuiteSpec::default();
    for launch in std::mem::take(&mut recording.launches) {
        match writer.test(&launch, suite.tests.0.len())? {
            Some(test) => suite = suite.test(test),
            None => recording.leave_out(UNWRITABLE),
        }
    }
    let (path, count) = (folder.join(SUITE), suite.tests.0.len());
    for (why, count) in recording.left_out {
        complain(format_args!("wavecheck: {} not recorded: {why}", launches(count as usize)));
    }
    let Some((code, ..)) = writer.modules.first().filter(|_| count > 0) else {
        complain("wavecheck: there is no launch to record");
        return Ok(());
    };
    suite.matrix = Matrix::new([code.target], ["vendor"], ["O3"]);
    results::write_atomically(&path, suite.to_yaml().as_bytes())?;
    complain(format_args!("wavecheck: {} recorded in {}", launches(count), path.display()));
    Ok(())
}

fn launches(count: usize) -> String {
    if count == 1 { "1 launch is".to_owned() } else { format!("{count} launches are") }
}

impl Writer<'_> {
    /// Writes a module once: as IR if there is any, so that every lowering can be tried on it.
    fn module(&mut self, code: &Arc<Code>) -> Result<usize, Exit> {
        if let Some(known) = self.modules.iter().position(|(known, ..)| Arc::ptr_eq(known, code)) {
            return Ok(known);
        }
        let (extension, bytes) = match (&code.ptx, &code.binary) {
            _ if !code.ir.is_empty() => ("bc", &code.ir[..]),
            (Some(ptx), _) => ("ptx", ptx.as_bytes()),
            (None, binary) => ("hsaco", binary.as_deref().unwrap_or_default()),
        };
        let name = format!("module-{}.{extension}", self.modules.len() + 1);
        let (source, build) =
            (Source::new(self.folder.join(&name)), Build::new(code.target, Lowering::default()));
        results::write_atomically(&source.path, bytes)?;
        let read = self.toolchain.front_end(&source, code.target, build.opt, None);
        let built = read
            .and_then(|read| self.toolchain.build(&read, &name, &build))
            .map_err(Exit::unusable)?;
        self.modules.push((Arc::clone(code), name, built.interface));
        Ok(self.modules.len() - 1)
    }

    /// Equal contents share a file.
    fn contents(&self, bytes: &[u8]) -> Result<At<Shape<Origin>>, Exit> {
        let name = format!("data/{:032x}.bin", xxh3_128(bytes));
        results::prepare_folder(&self.folder.join("data"))?;
        results::write_atomically(&self.folder.join(&name), bytes)?;
        Ok(Shape::Map(Origin { file: Some(text(name)), random: None }).into())
    }

    fn test(&mut self, recorded: &RecordedLaunch, earlier: usize) -> Result<Option<Test>, Exit> {
        let module = self.module(&recorded.code)?;
        let ((_, source, interface), launch) = (&self.modules[module], &recorded.launch);
        let Ok(signature) = interface.kernel(&launch.kernel) else { return Ok(None) };
        let buffers = recorded
            .buffers
            .iter()
            .enumerate()
            .map(|(number, it)| Named::new(number, it, recorded))
            .collect_vec();
        let args =
            signature.parameters.iter().zip(&recorded.arguments).flat_map(|(parameter, bytes)| {
                fields(parameter)
                    .map(|(field, at)| argument(&field, bytes.get(at as usize..)?, &buffers))
            });
        let Some(args) = args.collect() else { return Ok(None) };

        let kernel = source_name(&launch.kernel);
        let kernel = kernel
            .split(['<', '('])
            .next()
            .unwrap_or_default()
            .replace(|c: char| !c.is_alphanumeric(), "_");
        let shape = spec::Launch {
            dynamic_lds: (launch.dynamic_lds > 0).then(|| text(launch.dynamic_lds)),
            stack: Some(text(launch.stack)),
            ..spec::Launch::new(dimensions(&launch.grid), dimensions(&launch.block))
        };
        // The numbers start again in each process of a program.
        let number = (recorded.number as usize).max(earlier + 1);
        let mut test = Test {
            args,
            ..Test::new(format!("{number}-{kernel}"), source).launch(&launch.kernel, shape)
        };
        for Named { name, element, size, buffer } in buffers {
            let item = Item {
                name: None,
                init: buffer.before.as_deref().map(|bytes| self.contents(bytes)).transpose()?,
                expect: buffer.after.as_deref().map(|bytes| self.contents(bytes)).transpose()?,
                tolerance: (buffer.is_accumulated && element.starts_with('f'))
                    .then(|| Tolerance { rel: Some(text("1e-4")), ..Tolerance::default() }.into()),
                ..Item::buffer("", element, (buffer.addresses.end - buffer.addresses.start) / size)
            };
            if buffer.symbol.is_some() { &mut test.globals } else { &mut test.buffers }
                .insert(name, item.into());
        }
        if recorded.has_failed {
            // It has no right values, and a test has to check something.
            let max = Some(text(recorded.code.target.static_lds_limit()));
            test.lds = [BoundRule { max, ..BoundRule::default() }].into_iter().collect();
        }
        Ok(Some(test))
    }
}

fn dimensions(sides: &[u32; 3]) -> &[u32] {
    &sides[..=sides.iter().rposition(|&side| side > 1).unwrap_or(0)]
}

/// A buffer as the suite has it.
struct Named<'a> {
    name: String,
    element: &'static str,
    size: u64,
    buffer: &'a RecordedBuffer,
}

impl<'a> Named<'a> {
    /// Device code has no types for its buffers, so this takes floats for what looks like floats.
    fn new(number: usize, buffer: &'a RecordedBuffer, launch: &RecordedLaunch) -> Self {
        let words = launch
            .arguments
            .iter()
            .flat_map(|bytes| bytes.as_chunks().0)
            .map(|&word| u64::from_le_bytes(word));
        let offsets =
            words.filter(|word| buffer.addresses.contains(word)).chain([buffer.addresses.end]);
        let alignment = 1
            << offsets.fold(8, |bits, end| bits | (end - buffer.addresses.start)).trailing_zeros();
        let bytes = buffer.after.as_deref().or(buffer.before.as_deref()).unwrap_or_default();
        let is_usual = |value: f64| value == 0.0 || (1e-20..1e20).contains(&value.abs());
        let is_zero = bytes.iter().all(|&byte| byte == 0);
        let (element, size) = match alignment {
            ..4 => ("u8", 1),
            _ if is_zero => ("i32", 4),
            _ if bytes.as_chunks().0.iter().all(|&it| is_usual(f32::from_le_bytes(it).into())) => {
                ("f32", 4)
            }
            8.. if bytes.as_chunks().0.iter().all(|&it| is_usual(f64::from_le_bytes(it))) => {
                ("f64", 8)
            }
            _ => ("i32", 4),
        };
        let name = buffer.symbol.clone().unwrap_or_else(|| format!("buffer{}", number + 1));
        Self { name, element, size, buffer }
    }
}

/// A parameter's fields with their offsets. One that has only a size is cut into the widest pieces.
fn fields(parameter: &Parameter) -> impl Iterator<Item = (Field, u64)> {
    parameter.fields.iter().flat_map(|(field, at)| match *field {
        Field::Untyped(size) => {
            let piece = 1 << (size | 8).trailing_zeros();
            (0..size).step_by(piece).map(|more| (Field::Untyped(piece as u64), at + more)).collect()
        }
        _ => vec![(field.clone(), *at)],
    })
}

/// The value that `bytes` start with.
fn argument(field: &Field, bytes: &[u8], buffers: &[Named<'_>]) -> Option<Shape<Item>> {
    let size = match *field {
        Field::Pointer => 8,
        Field::Int(size) | Field::Float(size) | Field::Untyped(size) => size,
        Field::BFloat => 2,
        Field::ByteOrPadding => 1,
        Field::Unsupported(_) => return None,
    };
    let bits = bytes
        .get(..size as usize)
        .filter(|_| size <= 8)?
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let holds = |it: &&Named<'_>| {
        size == 8 && (it.buffer.addresses.start..=it.buffer.addresses.end).contains(&bits)
    };
    let holder = buffers.iter().filter(holds).min_by_key(|it| it.buffer.addresses.end == bits);
    let float = |element: &str, value: f64| match value {
        _ if value.is_nan() => Item::scalar(element, "0.0 / 0.0"),
        _ if value.is_infinite() => Item::scalar(element, format!("{:?} / 0.0", value.signum())),
        _ => Item::scalar(element, format!("{value:?}")),
    };
    Some(Shape::Map(match (field, holder) {
        (Field::Float(2), _) => float("f16", half::f16::from_bits(bits as u16).into()),
        (Field::Float(4), _) => float("f32", f32::from_bits(bits as u32).into()),
        (Field::Float(_), _) => float("f64", f64::from_bits(bits)),
        (Field::BFloat, _) => float("bf16", half::bf16::from_bits(bits as u16).into()),
        (_, Some(Named { name, size, buffer, .. })) => match (bits - buffer.addresses.start) / size
        {
            0 => return Some(Shape::Scalar(name.clone())),
            offset => {
                Item { buffer: Some(text(name)), offset: Some(text(offset)), ..Item::default() }
            }
        },
        // What is in no buffer cannot have been accessed without a finding.
        (Field::Pointer, None) => return Some(Shape::Null),
        _ => Item::scalar(
            format!("i{}", 8 * size),
            (bits << (64 - 8 * size)) as i64 >> (64 - 8 * size),
        ),
    }))
}
