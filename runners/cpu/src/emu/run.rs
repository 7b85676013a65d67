//! Runs a test's launches over its buffers.

use std::ops::Range;

use device::{Buffer, Launch, Options, Start};
use lowering::Target;
use results::{Cause, Finding};

use super::Module;
use crate::memory::Object;
use crate::memory::address::{self, CODE};

/// Runs the launches in order, and writes back the buffers that are to be read back.
pub fn run(
    code_object: &[u8],
    target: Target,
    buffers: &mut [Buffer],
    launches: &[Launch],
    options: &Options,
) -> Result<(), Finding> {
    let mut module = Module::load(code_object, target, options)?;
    let (mut objects, mut variables) = (Vec::new(), Vec::new());
    for buffer in buffers.iter() {
        let variable = buffer
            .symbol
            .as_ref()
            .map(|symbol| set_variable(&module, symbol, buffer))
            .transpose()?;
        // A variable's object stays empty, and keeps the others at their buffers' indices.
        let len = if variable.is_some() { 0 } else { buffer.bytes.len() as u64 };
        if len > u32::MAX.into() {
            return Err(Cause::Unsupported.because(format!("`{}` has 4 GiB or more", buffer.name)));
        }
        let mut object = Object::new(String::new(), len, module.is_concurrent())?;
        if variable.is_none() {
            object.adopt(buffer);
        }
        objects.push(object);
        variables.push(variable);
    }

    let address_of = |index: usize| match variables.get(index) {
        Some(Some(variable)) => CODE + variable.start,
        _ => address::of_object(index),
    };
    for launch in launches {
        let explicit: Vec<_> =
            launch.arguments.iter().map(|argument| argument.resolve(address_of)).collect();
        let arguments = module.kernel(&launch.kernel)?.pack_arguments(&explicit);
        let arguments = arguments.map_err(|why| Cause::Fault.because(why.to_string()))?;
        module.launch(launch, &arguments, &objects)?;
    }

    for ((buffer, object), variable) in buffers.iter_mut().zip(objects).zip(variables) {
        match variable {
            _ if buffer.read_back.is_none() => {}
            Some(extent) => {
                buffer.bytes =
                    extent.map(|offset| module.memory().store.read(offset, 1) as u8).collect()
            }
            None => object.store.copy_out(&mut buffer.bytes),
        }
    }
    Ok(())
}

/// Gives a variable what its buffer starts with, and says which of its bytes the buffer covers.
fn set_variable(module: &Module, symbol: &str, buffer: &Buffer) -> Result<Range<u64>, Finding> {
    let Range { start, end } = module.variable(symbol)?;
    let len = buffer.bytes.len() as u64;
    if len > end - start {
        return Err(
            Cause::Fault.because(format!("`{symbol}` has {} bytes, not {len}", end - start))
        );
    }
    if buffer.start != Start::Initializer {
        (start..)
            .zip(&buffer.bytes)
            .for_each(|(offset, &byte)| module.memory().store.write(offset, 1, byte.into()));
    }
    Ok(start..start + len)
}
