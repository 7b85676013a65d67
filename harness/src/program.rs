//! What one test does for one choice of its params: buffers, and the launches over them.

use std::path::Path;

use device::{Argument, Launch, Pointer};
use lowering::{Field, Interface, Parameter, Signature, Target, Vendor, source_name};
use serde::{Deserialize, Serialize};

use crate::data::{Criteria, Element, Values};
use crate::mistake::{Problem, Span};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub buffers: Vec<BufferSpec>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BufferSpec {
    pub name: String,
    /// Whether this is one of the module's variables.
    pub is_global: bool,
    pub element: Element,
    pub len: usize,
    pub init: Option<Values>,
    pub expect: Option<Expectation>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Expectation {
    /// `None` for whatever the reference run gives.
    pub values: Option<Values>,
    pub criteria: Criteria,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds: u32,
    pub stack: u32,
    pub args: Vec<(Arg, Span)>,
    /// Where its kernel is named.
    pub span: Span,
    pub launch_span: Span,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Arg {
    /// A position in [`Program::buffers`], and the bytes from that buffer's start.
    Buffer(usize, u64),
    Null,
    Scalar(Element, u64),
}

/// A [`Program`] fitted to a module.
pub(crate) struct Bound {
    pub launches: Vec<Launch>,
    /// For each buffer that is a variable of the module, its symbol.
    pub symbols: Vec<Option<String>>,
}

impl Program {
    pub(crate) fn expects_reference(&self) -> bool {
        self.buffers.iter().any(BufferSpec::expects_reference)
    }

    /// The files that buffers are read from.
    pub(crate) fn files(&self) -> Vec<&Path> {
        let files =
            self.buffers.iter().flat_map(BufferSpec::contents).filter_map(
                |(_, values)| match values {
                    Values::File(path) => Some(path.as_path()),
                    _ => None,
                },
            );
        files.collect()
    }

    /// Fails on a launch that `target`'s driver would refuse, though the other vendor's would not.
    pub(crate) fn fit(&self, target: Target) -> Result<(), Problem> {
        self.steps.iter().try_for_each(|&Step { grid, block, launch_span, .. }| {
            let threads = std::iter::zip(grid, block).map(|(a, b)| u64::from(a) * u64::from(b));
            let limit = match target.vendor() {
                Vendor::Nvidia if block[2] > 64 => "a block has at most 64 threads along z",
                Vendor::Amd if threads.max() > Some(u32::MAX.into()) => {
                    "a grid has at most 4,294,967,295 threads along each axis"
                }
                _ => return Ok(()),
            };
            let advice = "change the launch, or `exclude` the target";
            Err(launch_span.problem(format!("on {target}, {limit}")).advise(advice))
        })
    }

    /// Finds the kernels and variables, and lays the arguments out as the kernels take them.
    pub(crate) fn bind(&self, interface: &Interface) -> Result<Bound, Problem> {
        let symbols = self
            .buffers
            .iter()
            .map(|buffer| buffer.is_global.then(|| buffer.symbol(interface)).transpose());
        let launches = self.steps.iter().map(|step| step.bind(interface));
        Ok(Bound {
            symbols: symbols.collect::<Result<_, _>>()?,
            launches: launches.collect::<Result<_, _>>()?,
        })
    }
}

impl BufferSpec {
    pub(crate) fn size(&self) -> usize {
        self.len * self.element.size()
    }

    /// Its `init` and its `expect`, each with that key, where they give values.
    pub(crate) fn contents(&self) -> impl Iterator<Item = (&'static str, &Values)> {
        let expected = self.expect.as_ref().and_then(|expect| expect.values.as_ref());
        let both = [("init", self.init.as_ref()), ("expect", expected)];
        both.into_iter().filter_map(|(key, values)| Some((key, values?)))
    }

    pub(crate) fn expects_reference(&self) -> bool {
        self.expect.as_ref().is_some_and(|expect| expect.values.is_none())
    }

    fn symbol(&self, interface: &Interface) -> Result<String, Problem> {
        let (symbol, size) =
            interface.variable(&self.name).map_err(|why| self.span.problem(why))?;
        if self.size() as u64 > *size {
            let Self { name, len, element, .. } = self;
            return Err(self.span.problem(format!(
                "`{name}` has {size} bytes, too few for {len} elements of {element}"
            )));
        }
        Ok(symbol.clone())
    }
}

impl Step {
    fn bind(&self, interface: &Interface) -> Result<Launch, Problem> {
        let signature = interface.kernel(&self.kernel).map_err(|why| self.span.problem(why))?;
        let misfit = |span: Span, why: String| span.problem(why).advise(describe(signature));
        let mut args = self.args.iter().copied().peekable();
        let mut arguments = Vec::new();
        for parameter in &signature.parameters {
            let mut argument =
                Argument { bytes: vec![0; parameter.size as usize], pointers: Vec::new() };
            let later = signature.parameters.len() - arguments.len() - 1;
            for (field, at) in &typed_fields(parameter, args.clone().map(|(arg, _)| arg), later) {
                let at = *at as usize;
                match args.next_if(|(arg, _)| arg.fits(field)) {
                    Some((Arg::Buffer(buffer, offset), _)) => {
                        argument.pointers.push(Pointer { at, buffer, offset })
                    }
                    Some((Arg::Scalar(element, bits), _)) => {
                        argument.bytes[at..][..element.size()]
                            .copy_from_slice(&bits.to_le_bytes()[..element.size()]);
                    }
                    Some((Arg::Null, _)) => {}
                    None if *field == Field::ByteOrPadding => {}
                    None => {
                        let wanted = describe_field(field);
                        return Err(match args.peek() {
                            Some((arg, span)) => misfit(
                                *span,
                                format!(
                                    "this is {}, but the kernel takes {wanted} here",
                                    arg.describe()
                                ),
                            ),
                            None => misfit(
                                self.span,
                                format!("there are too few arguments: the next would be {wanted}"),
                            ),
                        });
                    }
                }
            }
            arguments.push(argument);
        }
        if let Some((_, span)) = args.next() {
            return Err(misfit(span, "the kernel does not take this many arguments".to_owned()));
        }
        let &Self { grid, block, dynamic_lds, stack, .. } = self;
        Ok(Launch { kernel: signature.symbol.clone(), grid, block, dynamic_lds, stack, arguments })
    }
}

/// The parameter's fields. Where only its size is known, `args` are laid out as C would until they
/// fill it, leaving one for each of the `later` parameters.
fn typed_fields(
    parameter: &Parameter,
    args: impl ExactSizeIterator<Item = Arg>,
    later: usize,
) -> Vec<(Field, u64)> {
    let [(Field::Untyped(size), _)] = parameter.fields[..] else {
        return parameter.fields.clone();
    };
    let (mut fields, mut end, mut alignment) = (Vec::new(), 0u64, 1);
    let available = args.len().saturating_sub(later).max(1);
    for bytes in args.take(available).map(Arg::size) {
        let at = end.next_multiple_of(bytes);
        if at + bytes > size {
            break;
        }
        fields.push((Field::Untyped(bytes), at));
        (end, alignment) = (at + bytes, alignment.max(bytes));
    }
    if end.next_multiple_of(alignment) < size {
        fields.push((Field::Untyped(size - end), end));
    }
    fields
}

impl Arg {
    pub(crate) fn buffer(self) -> Option<usize> {
        if let Self::Buffer(buffer, _) = self { Some(buffer) } else { None }
    }

    fn size(self) -> u64 {
        match self {
            Self::Scalar(element, _) => element.size() as u64,
            Self::Buffer(..) | Self::Null => 8,
        }
    }

    fn fits(self, field: &Field) -> bool {
        if let Field::Untyped(size) = field {
            return *size == self.size();
        }
        let Self::Scalar(element, _) = self else {
            // An address may be passed as an integer.
            return matches!(field, Field::Pointer | Field::Int(8));
        };
        let size = self.size();
        match (element, element.integers()) {
            (_, Some(_)) => {
                *field == Field::Int(size) || (*field == Field::ByteOrPadding && size == 1)
            }
            // The SDKs wrap 16-bit floats in a struct that holds their bits.
            (Element::Bf16, _) => matches!(field, Field::BFloat | Field::Int(2)),
            (Element::F16, _) => matches!(field, Field::Float(2) | Field::Int(2)),
            _ => *field == Field::Float(size),
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Buffer(..) => "a buffer".to_owned(),
            Self::Null => "a null pointer".to_owned(),
            Self::Scalar(element, _) => format!("a scalar {element}"),
        }
    }
}

fn describe(signature: &Signature) -> String {
    let parameters = signature.parameters.iter().map(|parameter| {
        let fields = parameter
            .fields
            .iter()
            .map(|(field, _)| describe_field(field))
            .collect::<Vec<_>>()
            .join(", ");
        if parameter.fields.len() == 1 { fields } else { format!("{{ {fields} }}") }
    });
    format!(
        "`{}` takes ({})",
        source_name(&signature.symbol),
        parameters.collect::<Vec<_>>().join(", ")
    )
}

fn describe_field(field: &Field) -> String {
    match field {
        Field::Pointer => "a pointer".to_owned(),
        Field::Int(bytes) => format!("an i{0} or u{0}", 8 * bytes),
        Field::Float(bytes) => format!("an f{}", 8 * bytes),
        Field::BFloat => "a bf16".to_owned(),
        Field::ByteOrPadding => "a byte or padding".to_owned(),
        Field::Untyped(bytes) => format!("{bytes} bytes"),
        Field::Unsupported(ty) => format!("a `{ty}`, which a suite cannot pass"),
    }
}
