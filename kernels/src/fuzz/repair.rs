//! Making a draft free of races and of undefined behaviour.

use std::ptr;

use super::interpret::{Fault, launch};
use super::syntax::{Module, Statement};

/// Changes `module` until every kernel runs without a fault, and returns what each puts out.
///
/// Up to `spare_barriers` races get a barrier. Every other fault is cured by dropping its
/// statement, so the loop ends.
pub(super) fn repair(module: &mut Module, mut spare_barriers: usize) -> Vec<Vec<u32>> {
    let mut last_barrier = None;
    loop {
        let outputs = module.kernels().map(|(kernel, n)| launch(module, kernel, n)).collect();
        let Fault { statement, needs_barrier } = match outputs {
            Ok(outputs) => return outputs,
            Err(fault) => fault,
        };
        let site =
            module.statements().into_iter().take_while(|&it| !ptr::eq(it, statement)).count();
        // If it still races right after getting a barrier, its own threads race with each other.
        let is_curable = needs_barrier && last_barrier.is_none_or(|barrier| site != barrier + 1);
        let mut cure = Vec::new();
        if is_curable && spare_barriers > 0 {
            cure = vec![Statement::Barrier, statement.clone()];
            (last_barrier, spare_barriers) = (Some(site), spare_barriers - 1);
        }
        module.replace(site, cure);
    }
}
