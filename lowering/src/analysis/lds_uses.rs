//! The module's LDS variables: who uses each, and which kernels have to provide it.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{CallGraph, FunctionId, KernelSet, USED_LISTS};
use crate::ir::{Instruction, Module, Space, Symbol, Value, ValueKind, Variable};
use crate::layout::Extent;
use crate::{Error, Vendor};

/// A position in [`LdsUses::variables`].
pub(crate) type VariableId = usize;

pub(crate) struct LdsVariable<'m> {
    pub variable: Variable<'m>,
    /// The name for messages: demangled, or `@0` and so on as in the IR's text.
    pub name: String,
    pub size: u64,
    pub alignment: u64,
    /// The functions whose instructions name it, in module order.
    pub users: Vec<FunctionId>,
    pub kernels: KernelSet,
    /// A global whose initialiser holds its address.
    held_by: Option<Symbol<'m>>,
}

impl LdsVariable<'_> {
    pub(crate) fn extent(&self) -> Extent {
        Extent { size: self.size, alignment: self.alignment }
    }

    /// Whether this is an `extern` array, whose bytes the launch provides.
    pub(crate) fn is_dynamic(&self) -> bool {
        self.size == 0
    }
}

pub(crate) struct LdsUses<'m> {
    /// Every LDS variable, used or not, in module order.
    pub variables: Vec<LdsVariable<'m>>,
    /// The variables themselves, their aliases, and every constant made from one of them.
    pub constants: FxHashSet<Value<'m>>,
    vendor: Vendor,
}

impl<'m> LdsUses<'m> {
    pub(crate) fn of(module: &'m Module, graph: &CallGraph<'m>, vendor: Vendor) -> Self {
        let mut uses = Self { variables: Vec::new(), constants: FxHashSet::default(), vendor };
        let mut unnamed = 0;
        for variable in module.variables() {
            let is_named = !variable.name().is_empty();
            if variable.space() == Some(Space::LDS) && !variable.is_named_barrier() {
                let name = if is_named { variable.display_name() } else { format!("@{unnamed}") };
                uses.add(variable, name, graph);
            }
            unnamed += usize::from(!is_named);
        }
        if vendor == Vendor::Amd {
            uses.raise_unstated_alignments(module);
        }
        uses
    }

    /// LLVM's optimiser takes a large array of no stated alignment to be aligned to 16 bytes, and
    /// marks accesses accordingly. The AMDGPU back end makes that true, and so must a layout.
    fn raise_unstated_alignments(&mut self, module: &'m Module) {
        // The largest alignment that is claimed of each variable, or of one that cannot be told.
        let claims = LazyCell::new(|| {
            let claim = |access: Instruction<'m>| {
                let object = access.operand(access.address_operand()?).underlying_object();
                let may_be_lds = matches!(object.space(), Some(Space::LDS | Space::GENERIC));
                may_be_lds.then(|| (object.as_variable(), access.alignment()))
            };
            module.instructions().filter_map(claim).into_grouping_map().max()
        });
        for each in &mut self.variables {
            let preferred = each.variable.preferred_alignment();
            if preferred > each.alignment {
                let claimed = claims.get(&Some(each.variable)).max(claims.get(&None));
                each.alignment = claimed.map_or(1, |&bytes| bytes).clamp(each.alignment, preferred);
            }
        }
    }

    /// Refuses variables that no layout can serve.
    pub(crate) fn check(&self) -> Result<(), Error> {
        for LdsVariable { variable, name, users, held_by, .. } in &self.variables {
            let has_address = variable.metadata_numbers("absolute_symbol").is_some();
            let problem = if let Some(holder) = held_by.filter(|_| !has_address) {
                format!(
                    "is no link-time constant, but the initialiser of `{}` holds its address",
                    holder.display_name()
                )
            } else if users.is_empty() {
                continue;
            } else if variable.has_lds_initializer(self.vendor) {
                "has an initialiser, which no GPU applies: store the value in the kernel".to_owned()
            } else {
                continue;
            };
            return Err(Error::Refused(format!("the LDS variable `{name}` {problem}")));
        }
        Ok(())
    }

    fn add(&mut self, variable: Variable<'m>, name: String, graph: &CallGraph<'m>) {
        let (mut users, mut held_by) = (Vec::new(), None);
        let mut seen = FxHashSet::from_iter([variable.value()]);
        let mut pending = vec![variable.value()];
        while let Some(constant) = pending.pop() {
            for user in constant.users() {
                if let Some(instruction) = user.as_instruction() {
                    users.push(graph.id(instruction.function()));
                } else if matches!(user.kind(), ValueKind::Variable | ValueKind::Function) {
                    held_by = held_by.or(user
                        .as_symbol()
                        .filter(|holder| !USED_LISTS.contains(&&*holder.name())));
                } else if seen.insert(user) {
                    pending.push(user);
                }
            }
        }
        self.constants.extend(seen);
        users.sort_unstable();
        users.dedup();
        let mut kernels = KernelSet::with_capacity(graph.kernels.len());
        users.iter().for_each(|&user| kernels.union_with(graph.kernels_reaching(user)));
        let (size, alignment) = (variable.size(), variable.alignment());
        self.variables.push(LdsVariable {
            variable,
            name,
            size,
            alignment,
            users,
            kernels,
            held_by,
        });
    }
}
