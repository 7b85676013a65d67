//! What the host needs to know of a module in order to launch its kernels.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::ir::{FloatKind, Function, Module, Place, Space, Type, TypeKind};
use crate::names::{demangle, suggest};

/// No GPU takes more than 32 KiB of arguments.
const MOST_ARGUMENT_BYTES: u64 = 32 * 1024;

/// A kernel's attribute with the names that its symbol does not spell, each followed by `;`.
pub(crate) const INSTANCE_NAMES: &str = "wavecheck-names";

/// A module's kernels and variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// The kernels, in module order.
    pub kernels: Vec<Signature>,
    /// The `__device__` and `__constant__` variables, as symbol and size.
    pub variables: Vec<(String, u64)>,
    /// The instances of templates whose symbols do not spell their names, as name and symbol.
    pub instances: Vec<(String, String)>,
}

/// A kernel's name and parameters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The symbol.
    pub symbol: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
}

/// One kernel parameter: a scalar or pointer, which is one field, or a struct of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// The bytes that the host passes.
    pub size: u64,
    /// Each scalar or pointer in it, with its offset.
    pub fields: Vec<(Field, u64)>,
    /// What the kernel does with it.
    pub usage: Usage,
}

/// A scalar or pointer in a [`Parameter`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    /// The address of device memory.
    Pointer,
    /// An integer of this many bytes.
    Int(u64),
    /// A floating-point number of this many bytes.
    Float(u64),
    /// A `bfloat`.
    BFloat,
    /// An element of a byte array in a struct, which is also how clang spells padding.
    ByteOrPadding,
    /// A value of this many bytes, of which machine code gives only the size.
    Untyped(u64),
    /// Something that the host cannot pass, as the IR spells its type.
    Unsupported(String),
}

impl Interface {
    /// Reads the interface from IR.
    pub fn of(module: &Module) -> Self {
        let on_device = module
            .variables()
            .filter(|variable| variable.space() != Some(Space::LDS) && variable.is_defined());
        let variables = on_device
            .map(|variable| (variable.name(), variable.size()))
            .filter(|(name, _)| !name.starts_with("llvm."));
        let instances = module.kernels().flat_map(|kernel| {
            let names = kernel.attributes(Place::Function).text(INSTANCE_NAMES).unwrap_or_default();
            names.split_terminator(';').map(|name| (name.to_owned(), kernel.name())).collect_vec()
        });
        Self {
            instances: instances.collect(),
            kernels: module.kernels().map(Signature::of).collect(),
            variables: variables.collect(),
        }
    }

    /// The kernel with that symbol or C++ name, such as `sum<float, 256>`.
    pub fn kernel(&self, name: &str) -> Result<&Signature, String> {
        let instance = self.instances.iter().find(|(known, _)| known == name);
        let name = instance.map_or(name, |(_, symbol)| symbol);
        find("kernel", name, &self.kernels, |kernel| &kernel.symbol)
    }

    /// The symbol and size of the variable with that symbol or C++ name.
    pub fn variable(&self, name: &str) -> Result<&(String, u64), String> {
        find("variable", name, &self.variables, |(symbol, _)| symbol)
    }
}

fn find<'a, T>(
    what: &str,
    name: &str,
    all: &'a [T],
    symbol: impl Fn(&T) -> &String,
) -> Result<&'a T, String> {
    if let Some(exact) = all.iter().find(|each| symbol(each) == name) {
        return Ok(exact);
    }
    let wanted = canonical(name);
    let called = |matches: &dyn Fn(&str) -> bool| {
        let spellings = |each: &T| [source_name(symbol(each)), demangle(symbol(each))];
        all.iter()
            .filter(|each| spellings(each).iter().any(|known| matches(&canonical(known))))
            .collect_vec()
    };
    let mut found = called(&|known| known == wanted);
    if let Some(open) = wanted.strip_suffix('>').filter(|_| found.is_empty()) {
        // The rest of the template's arguments are its defaults.
        found = called(&|known| known.strip_prefix(open).is_some_and(|rest| rest.starts_with(',')));
    }
    match found[..] {
        [only] => Ok(only),
        [] if all.is_empty() && what == "kernel" && !name.contains('<') => Err(format!(
            "there is no kernel `{name}`: the file has none, and a template needs its arguments, as in `{name}<float, 256>`"
        )),
        [] => Err(format!(
            "there is no {what} `{name}`: {}",
            suggest(name, all.iter().map(|each| source_name(symbol(each))))
        )),
        ref several => {
            let names: Vec<_> = several.iter().map(|each| demangle(symbol(each))).collect();
            Err(format!(
                "`{name}` names more than one {what}: write one of `{}`",
                names.join("`, `")
            ))
        }
    }
}

/// One spelling for the many that C++ has of the same template arguments.
fn canonical(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let pieces = name.split_inclusive(['<', '>', ',']).map(|piece| {
        let (argument, delimiter) = piece.split_at(piece.trim_end_matches(['<', '>', ',']).len());
        let argument = argument.trim();
        // The demangler writes `256` as `(unsigned int)256` or `256u`.
        let uncast = argument.rsplit(')').next().unwrap_or_default();
        let number = uncast.trim_end_matches(['u', 'U', 'l', 'L']);
        let plain = match argument.trim_start_matches("std::") {
            _ if number.parse::<i128>().is_ok() => number,
            "true" => "1",
            "false" => "0",
            "int8_t" => "signed char",
            "uint8_t" => "unsigned char",
            "int16_t" => "short",
            "uint16_t" => "unsigned short",
            "int32_t" => "int",
            "unsigned" | "uint" | "uint32_t" => "unsigned int",
            "int64_t" => "long",
            "uint64_t" | "size_t" => "unsigned long",
            "half" => "__half",
            _ => argument,
        };
        plain.replace(' ', "") + delimiter
    });
    pieces.collect()
}

/// A symbol's C++ name without its result and parameter types.
pub fn source_name(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    parsed
        .and_then(|parsed| parsed.demangle_with_options(&options).ok())
        .unwrap_or_else(|| symbol.to_owned())
}

impl Signature {
    fn of(kernel: Function<'_>) -> Self {
        let parameters = kernel.parameters().enumerate().map(|(position, parameter)| {
            let ty = kernel.passed_in_memory(position).unwrap_or(parameter.ty());
            Parameter {
                size: ty.size(),
                fields: fields_of(ty),
                usage: Usage::of(kernel, position, parameter),
            }
        });
        Self { symbol: kernel.name(), parameters: parameters.collect() }
    }
}

pub(crate) fn fields_of(ty: Type<'_>) -> Vec<(Field, u64)> {
    let mut fields = Vec::new();
    flatten(ty, 0, &mut fields);
    fields
}

fn flatten(ty: Type<'_>, offset: u64, fields: &mut Vec<(Field, u64)>) {
    match ty.kind() {
        _ if ty.size() == 0 => {}
        _ if ty.size() > MOST_ARGUMENT_BYTES => {
            fields.push((Field::Unsupported(ty.to_string()), offset))
        }
        TypeKind::Array(element, len) if element.kind() == TypeKind::Int(8) => {
            fields.extend((0..len).map(|at| (Field::ByteOrPadding, offset + at)));
        }
        TypeKind::Struct(_) | TypeKind::Array(..) | TypeKind::Vector(..) => {
            ty.members().into_iter().for_each(|(member, at)| flatten(member, offset + at, fields));
        }
        TypeKind::Pointer(Space::GENERIC | Space::GLOBAL | Space::CONSTANT) => {
            fields.push((Field::Pointer, offset))
        }
        TypeKind::Int(_) => fields.push((Field::Int(ty.store_size()), offset)),
        TypeKind::Float(FloatKind::BFloat) => fields.push((Field::BFloat, offset)),
        TypeKind::Float(_) => fields.push((Field::Float(ty.size()), offset)),
        _ => fields.push((Field::Unsupported(ty.to_string()), offset)),
    }
}
