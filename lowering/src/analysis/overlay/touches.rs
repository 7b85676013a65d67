//! The instructions that can touch each LDS variable.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Context, FunctionId, Node, VariableId};
use crate::ir::{Call, Function, Instruction, Opcode, Value, ValueKind};

/// How the names start of the intrinsics that only load or store, and are done at the next barrier.
/// Of the `wmma` family, only the loads and stores take an address.
const PLAIN_ACCESSES: [&str; 8] = [
    "memcpy",
    "memmove",
    "memset",
    "nvvm.wmma.",
    "nvvm.ldmatrix.",
    "nvvm.stmatrix.",
    "amdgcn.ds.read.tr",
    "amdgcn.ds.load.tr",
];

#[derive(Default)]
pub(super) struct Touches<'m> {
    /// The variables that an instruction accesses, or that a call hands to its callee.
    pub by_instruction: FxHashMap<Instruction<'m>, Vec<VariableId>>,
    /// What puts a variable's address out of sight, by the function that does it; `None` for what
    /// a constant does. An address is of no use to another launch, so other kernels are unaffected.
    pub escapes: FxHashMap<Option<FunctionId>, Vec<(VariableId, &'static str)>>,
    /// Each variable, with a function that does more with its address than pass it on or compare it.
    pub uses: FxHashSet<(VariableId, Option<FunctionId>)>,
    /// For each variable, the parameters that can point to it and the instructions that use it.
    pub carriers: Vec<Vec<Value<'m>>>,
}

/// Something that holds the variable's address.
///
/// A parameter that is given more than one variable *borrows* them. An access through it would
/// count as a use of them all at once, so each call counts as a use of the one that it passes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Reference<'m> {
    node: Node<'m>,
    is_borrowed: bool,
}

/// What one user does with an address.
enum Use<'m> {
    Nothing,
    Access,
    Copy(Node<'m>),
    Pass(Vec<Value<'m>>),
    Escape(&'static str),
}

impl<'m> Touches<'m> {
    pub(super) fn of(context: &Context<'m>) -> Self {
        let first_look = Self::with_borrowers(context, &FxHashSet::default());
        let parameters = first_look
            .carriers
            .iter()
            .flat_map(|carriers| carriers.iter().unique())
            .filter(|it| it.kind() == ValueKind::Parameter);
        let borrowers: FxHashSet<_> = parameters.duplicates().copied().collect();
        if borrowers.is_empty() { first_look } else { Self::with_borrowers(context, &borrowers) }
    }

    fn with_borrowers(context: &Context<'m>, borrowers: &FxHashSet<Value<'m>>) -> Self {
        let mut touches = Self::default();
        for (id, variable) in context.uses.variables.iter().enumerate() {
            touches.carriers.push(Vec::new());
            touches.follow(context, borrowers, id, variable.variable.value());
        }
        touches
    }

    fn follow(
        &mut self,
        context: &Context<'m>,
        borrowers: &FxHashSet<Value<'m>>,
        id: VariableId,
        variable: Value<'m>,
    ) {
        let mut seen = FxHashSet::default();
        let mut pending = vec![Reference { node: Node::Value(variable), is_borrowed: false }];
        while let Some(reference @ Reference { node, is_borrowed }) = pending.pop() {
            if !seen.insert(reference) {
                continue;
            }
            let held = |value, is_borrowed| Reference { node: Node::Value(value), is_borrowed };
            let address = match node {
                Node::Value(address) => address,
                Node::Slot(slot) => {
                    pending.extend(
                        context.flow.loads_of(slot).iter().map(|&load| held(load, is_borrowed)),
                    );
                    continue;
                }
                Node::Return(function) => {
                    let exposure = context.flow.exposure(function);
                    if !exposure.has_only_plain_calls() {
                        let how = "returned by a function whose callers are not all known";
                        self.escapes
                            .entry(Some(context.graph.id(function)))
                            .or_default()
                            .push((id, how));
                    }
                    pending.extend(exposure.calls.iter().map(|call| held(call.value(), false)));
                    continue;
                }
            };
            for user in address.users() {
                let instruction = user.as_instruction();
                let function = instruction.map(|at| context.graph.id(at.function()));
                if function
                    .is_some_and(|function| context.graph.kernels_reaching(function).is_clear())
                {
                    continue;
                }
                let usage = classify(context, address, user);
                if matches!(usage, Use::Access | Use::Escape(_))
                    && user.operation() != Some(Opcode::ICmp)
                {
                    self.uses.insert((id, function));
                }
                let is_touched = match usage {
                    Use::Nothing => continue,
                    Use::Copy(node) => {
                        if let Node::Return(_) = node {
                            self.carriers[id].push(user);
                        }
                        pending.push(Reference { node, is_borrowed });
                        continue;
                    }
                    Use::Escape(how) => {
                        self.escapes.entry(function).or_default().push((id, how));
                        true
                    }
                    Use::Access => true,
                    Use::Pass(parameters) => {
                        let is_lent =
                            parameters.iter().any(|parameter| borrowers.contains(parameter));
                        pending.extend(
                            parameters
                                .iter()
                                .map(|&parameter| held(parameter, is_borrowed || is_lent)),
                        );
                        self.carriers[id].extend(parameters);
                        is_lent
                    }
                };
                self.carriers[id].push(user);
                if let Some(instruction) = instruction.filter(|_| is_touched && !is_borrowed) {
                    self.by_instruction.entry(instruction).or_default().push(id);
                }
            }
        }
    }
}

fn classify<'m>(context: &Context<'m>, address: Value<'m>, user: Value<'m>) -> Use<'m> {
    use Opcode::*;
    let copy = Use::Copy(Node::Value(user));
    match (user.operation(), user.as_instruction()) {
        (Some(GetElementPtr | AddrSpaceCast | BitCast | Phi | Select | Freeze), _)
            if user.space().is_some() =>
        {
            copy
        }
        (None, _) if user.kind() == ValueKind::Alias => copy,
        (Some(ICmp), _) => Use::Escape("compared"),
        (Some(Return), Some(at)) => Use::Copy(Node::Return(at.function())),
        (Some(Store), Some(at)) if at.operand(0) == address => {
            match context.flow.slot_accessed_by(at) {
                Some(slot) => Use::Copy(Node::Slot(slot)),
                None => Use::Escape("stored in memory"),
            }
        }
        (Some(Load | Store | AtomicRMW | AtomicCmpXchg), Some(at)) => {
            let is_data =
                |(position, operand)| operand == address && Some(position) != at.address_operand();
            if at.operands().enumerate().any(is_data) {
                Use::Escape("stored in memory")
            } else {
                Use::Access
            }
        }
        (Some(Call), _) => {
            user.as_call().map_or(Use::Nothing, |call| classify_argument(call, address))
        }
        (_, None) if !is_in_code(user) => Use::Nothing,
        _ => Use::Escape("turned into an integer or put in an aggregate"),
    }
}

fn classify_argument<'m>(call: Call<'m>, address: Value<'m>) -> Use<'m> {
    let is_visible = |callee: &Function<'m>| {
        callee.is_definitive() && !callee.is_variadic() && callee.value_type() == call.callee_type()
    };
    match (call.intrinsic_name().as_deref(), call.target().filter(is_visible)) {
        (Some(name), _) if PLAIN_ACCESSES.iter().any(|prefix| name.starts_with(prefix)) => {
            Use::Access
        }
        (Some("ptrmask" | "launder.invariant.group" | "strip.invariant.group"), _) => {
            Use::Copy(Node::Value(call.value()))
        }
        (Some("assume" | "amdgcn.is.shared" | "amdgcn.is.private"), _) => Use::Nothing,
        (Some(_), _) => Use::Escape("given to an intrinsic, such as an asynchronous copy"),
        // The call itself reads an argument that is passed in memory.
        (None, Some(callee))
            if call
                .arguments()
                .positions(|argument| argument == address)
                .any(|at| callee.passed_in_memory(at).is_some()) =>
        {
            Use::Escape("passed by value")
        }
        (None, Some(callee)) => {
            let given = call
                .arguments()
                .zip(callee.parameters())
                .filter(|&(argument, _)| argument == address);
            Use::Pass(given.map(|(_, parameter)| parameter).collect())
        }
        (None, None) => Use::Escape("given to code that cannot be seen"),
    }
}

/// Whether an instruction uses the constant. A used list is the only other thing that can.
fn is_in_code(constant: Value<'_>) -> bool {
    constant.kind() != ValueKind::Variable
        && constant
            .users()
            .into_iter()
            .any(|user| user.as_instruction().is_some() || is_in_code(user))
}
