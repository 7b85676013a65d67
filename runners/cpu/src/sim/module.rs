//! A module of IR in the machine.

use std::ops::Range;

use device::Code;
use lowering::{OptLevel, Target, ir};
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::decode::{Addresses, Globals, decode_kernel};
use super::kernel::Kernel;
use crate::machine::{self, Engine, Loader, Memory};

/// Executes [`Code::ir`].
pub static ENGINE: Engine = Engine {
    load,
    is_lockstep: false,
    checks_races: true,
    checks_definedness: true,
    can_sample: true,
};

struct Module {
    ir: ir::Module,
    target: Target,
    addresses: Addresses,
    variables: FxHashMap<String, Range<u64>>,
}

fn load(code: &Code, loader: &mut Loader<'_>) -> Result<Box<dyn machine::Module>, Finding> {
    let ir = ir::Machine::new(code.target, OptLevel::O0)
        .and_then(|machine| machine.load(&code.ir, "kernel"))
        .map_err(|why| Cause::Compile.because(why.to_string()))?;
    let addresses = Addresses::load(&ir, code.target, loader)?;
    let variables = addresses
        .variables(&ir)
        .map(|(variable, start)| (variable.name(), start..start + variable.size()))
        .collect();
    Ok(Box::new(Module { ir, target: code.target, addresses, variables }))
}

impl machine::Module for Module {
    fn variable(&self, symbol: &str) -> Result<Range<u64>, Finding> {
        self.variables.get(symbol).cloned().ok_or_else(|| {
            Cause::Fault.because(format!("the module has no global variable `{symbol}`"))
        })
    }

    fn kernel(&self, symbol: &str, _: &Memory) -> Result<Box<dyn machine::Kernel>, Finding> {
        let program = decode_kernel(&Globals::new(&self.ir, self.target, &self.addresses), symbol)?;
        Ok(Box::new(Kernel::new(program, self.target)))
    }
}
