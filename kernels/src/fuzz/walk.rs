//! Finding and replacing the parts of a module.

use std::collections::BTreeSet;

use super::syntax::{FunctionId, Module, Role, Statement};

impl Module {
    pub(super) fn threads(&self) -> u32 {
        self.block[0] * self.block[1]
    }

    /// Each kernel that does anything, with its `n`.
    pub(super) fn kernels(&self) -> impl Iterator<Item = (FunctionId, u32)> {
        self.functions.iter().enumerate().filter_map(|(id, function)| match function.role {
            Role::Kernel(n) if !function.body.is_empty() => Some((id, n)),
            _ => None,
        })
    }

    /// Every statement, each before those inside it. A position in this list is a site.
    pub(super) fn statements(&self) -> Vec<&Statement> {
        self.functions.iter().flat_map(|function| flattened(&function.body)).collect()
    }

    /// Whether some function can call itself, directly or not.
    pub(super) fn is_recursive(&self) -> bool {
        (0..self.functions.len()).any(|start| {
            let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
            while let Some(caller) = pending.pop() {
                let body = flattened(&self.functions[caller].body);
                pending.extend(callees(body).filter(|&callee| reached.insert(callee)));
            }
            reached.contains(&start)
        })
    }

    /// Puts `with` in the place of the statement at `site`.
    pub(super) fn replace(&mut self, mut site: usize, mut with: Vec<Statement>) {
        fn search(block: &mut Vec<Statement>, site: &mut usize, with: &mut Vec<Statement>) -> bool {
            (0..block.len()).any(|at| {
                let Some(later) = site.checked_sub(1) else {
                    block.splice(at..=at, with.drain(..));
                    return true;
                };
                *site = later;
                match &mut block[at] {
                    Statement::If(_, then, otherwise) => {
                        search(then, site, with) || search(otherwise, site, with)
                    }
                    Statement::Loop(_, body) => search(body, site, with),
                    _ => false,
                }
            })
        }
        self.functions.iter_mut().any(|function| search(&mut function.body, &mut site, &mut with));
    }
}

/// The statements of `block`, each before those inside it.
fn flattened(block: &[Statement]) -> Vec<&Statement> {
    let mut all = Vec::new();
    for statement in block {
        all.push(statement);
        match statement {
            Statement::If(_, then, otherwise) => {
                all.extend(flattened(then));
                all.extend(flattened(otherwise));
            }
            Statement::Loop(_, body) => all.extend(flattened(body)),
            _ => {}
        }
    }
    all
}

/// The functions that the calls among `statements` can reach.
pub(super) fn callees(statements: Vec<&Statement>) -> impl Iterator<Item = FunctionId> {
    statements.into_iter().flat_map(|statement| match statement {
        Statement::Call(callee, ..) => callee.choices().iter().copied(),
        _ => [].iter().copied(),
    })
}
