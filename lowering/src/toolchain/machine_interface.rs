//! The kernels and variables of machine code that came without IR.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind};

use super::kernel_metadata;
use crate::{Error, Field, Interface, Parameter, Signature, Usage};

/// `binary` is a code object, or the cubin of `ptx`.
pub(super) fn read(binary: Option<&[u8]>, ptx: Option<&str>) -> Result<Interface, Error> {
    let kernels = match ptx {
        Some(ptx) => ptx.split(".entry ").skip(1).filter_map(ptx_signature).collect(),
        None => amd_signatures(binary.unwrap_or_default())?,
    };
    let variables = binary.map(variables).transpose();
    let variables = variables
        .map_err(|why| Error::Invalid(format!("cannot read the machine code's symbols: {why}")))?;
    Ok(Interface { kernels, variables: variables.unwrap_or_default(), ..Interface::default() })
}

fn amd_signatures(code_object: &[u8]) -> Result<Vec<Signature>, Error> {
    let signatures = kernel_metadata(code_object)?.into_iter().map(|kernel| {
        let parameters = kernel.explicit_arguments().map(|argument| match argument.kind.as_str() {
            "global_buffer" => parameter(8, Field::Pointer),
            "by_value" => parameter(argument.size as u64, Field::Untyped(argument.size as u64)),
            other => parameter(argument.size as u64, Field::Unsupported(other.to_owned())),
        });
        Signature { parameters: parameters.collect(), symbol: kernel.name }
    });
    Ok(signatures.collect())
}

/// Reads `name(.param .u64 a, .param .align 8 .b8 b[16])`.
fn ptx_signature(entry: &str) -> Option<Signature> {
    let (symbol, rest) = entry.split_once('(')?;
    let parameters = rest.split_once(')')?.0.split(".param").skip(1).map(|declaration| {
        let bits: u64 = declaration
            .split_whitespace()
            .find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
        let count =
            declaration.split(['[', ']']).nth(1).map_or(Some(1), |count| count.parse().ok())?;
        Some(parameter(bits / 8 * count, Field::Untyped(bits / 8 * count)))
    });
    Some(Signature {
        symbol: symbol.trim().to_owned(),
        parameters: parameters.collect::<Option<_>>()?,
    })
}

fn parameter(size: u64, field: Field) -> Parameter {
    Parameter { size, fields: vec![(field, 0)], usage: Usage::default() }
}

fn variables(binary: &[u8]) -> object::Result<Vec<(String, u64)>> {
    let file = ElfFile64::<Endianness>::parse(binary)?;
    let data =
        file.symbols().filter(|symbol| symbol.size() > 0 && symbol.kind() != SymbolKind::Text);
    let named = data.filter_map(|symbol| Some((symbol.name().ok()?.to_owned(), symbol.size())));
    // Kernel descriptors and the assembler's own symbols have a dot.
    Ok(named.filter(|(name, _)| !name.contains('.')).collect())
}
