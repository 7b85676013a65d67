//! Making a program smaller for as long as it keeps failing.

use itertools::Itertools;

use super::Program;
use super::syntax::{
    Callee, Function, Index, Linkage, Module, Place, Pointer, Role, Shape, Statement, Storage,
    Variable,
};

/// The smallest workgroup that the generator's fixed indices fit.
const SMALL_BLOCK: [u32; 2] = [8, 1];

pub(super) fn shrink(mut best: Program, mut still_fails: impl FnMut(&Program) -> bool) -> Program {
    // After a success the search goes on from the same position, since earlier ones were just tried.
    let (mut position, mut tried) = (0, 0);
    let mut drafts = simpler(&best.module);
    let mut seen = vec![best.source()];
    while tried < drafts.len() {
        position %= drafts.len();
        let candidate = Program::repaired(drafts[position].clone(), 0).filter(|candidate| {
            let source = candidate.source();
            let is_new = !seen.contains(&source);
            seen.push(source);
            is_new && still_fails(candidate)
        });
        match candidate {
            Some(smaller) => (drafts, best, tried) = (simpler(&smaller.module), smaller, 0),
            None => (position, tried) = (position + 1, tried + 1),
        }
    }
    best
}

/// Every module that is one step simpler, the largest steps first.
fn simpler(module: &Module) -> Vec<Module> {
    let mut drafts = Vec::new();
    let mut add = |change: &dyn Fn(&mut Module)| {
        let mut draft = module.clone();
        change(&mut draft);
        drafts.extend((draft != *module).then_some(draft));
    };
    add(&|draft| draft.block = SMALL_BLOCK);
    (0..module.options.len()).for_each(|at| add(&|draft| _ = draft.options.remove(at)));
    (0..module.functions.len()).for_each(|id| add(&|draft| draft.functions[id].body.clear()));
    let statements = module.statements();
    (0..statements.len()).for_each(|site| add(&|draft| draft.replace(site, Vec::new())));
    for (site, statement) in statements.into_iter().enumerate() {
        for replacement in replacements(statement) {
            add(&|draft| draft.replace(site, replacement.clone()));
        }
    }
    // Functions that share a table must keep sharing a signature, so all change together.
    add(&|draft| draft.functions.iter_mut().for_each(|function| function.is_by_value = false));
    for id in module.functions.iter().positions(|function: &Function| !function.is_kernel()) {
        let role = Role::Device { linkage: Linkage::Static, may_inline: false };
        add(&|draft| draft.functions[id].role = role);
    }
    for (id, &variable) in module.variables.iter().enumerate() {
        let plainer = [
            Variable { alignment: None, ..variable },
            Variable { storage: Storage::File, ..variable },
            Variable { shape: Shape::Flat(0), ..variable },
        ];
        plainer.into_iter().for_each(|plain| add(&|draft| draft.variables[id] = plain));
    }
    drafts
}

/// The simpler blocks that can stand for `statement`.
fn replacements(statement: &Statement) -> Vec<Vec<Statement>> {
    let with_pointer = |pointer: &Pointer, rebuild: &dyn Fn(Pointer) -> Statement| {
        parts(pointer).iter().map(|part| vec![rebuild(part.clone())]).collect_vec()
    };
    let with_place = |place: &Place, rebuild: fn(Place) -> Statement| match place {
        Place::Pointee(Pointer::Address(variable, index), Index::ZERO)
        | Place::Pointee(Pointer::Address(variable, Index::ZERO), index) => {
            vec![vec![rebuild(Place::Element(*variable, *index))]]
        }
        Place::Pointee(pointer, index) => {
            with_pointer(pointer, &|part| rebuild(Place::Pointee(part, *index)))
        }
        Place::Element(..) => Vec::new(),
    };
    match statement {
        Statement::If(_, then, otherwise) => vec![then.clone(), otherwise.clone()],
        Statement::Loop(_, body) => vec![body.clone()],
        Statement::Call(callee @ Callee::Indirect(..), n, pointer) => {
            let direct = |&id| vec![Statement::Call(Callee::Direct(id), *n, pointer.clone())];
            callee.choices().iter().map(direct).collect()
        }
        Statement::Call(callee, n, pointer) => {
            with_pointer(pointer, &|part| Statement::Call(callee.clone(), *n, part))
        }
        Statement::SetPointer(register, pointer) => {
            with_pointer(pointer, &|part| Statement::SetPointer(*register, part))
        }
        Statement::Load(place) => with_place(place, Statement::Load),
        Statement::Store(place) => with_place(place, Statement::Store),
        Statement::AtomicAdd(place) => with_place(place, Statement::AtomicAdd),
        _ => Vec::new(),
    }
}

/// The pointers that `pointer` is made from.
fn parts(pointer: &Pointer) -> &[Pointer] {
    match pointer {
        Pointer::Select(_, choices) => &choices[..],
        Pointer::Disguised(_, inner) => std::slice::from_ref(inner),
        _ => &[],
    }
}
