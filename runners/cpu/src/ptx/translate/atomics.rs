//! Atomics, fences and barriers.

use lowering::ir::SyncScope;
use lowering::ptx::{Space, Type};

use super::floats::{flushing_add, kind_of};
use super::memory::Elements;
use super::statements::{Problem, Translated};
use super::step::{B32, PREDICATE, Step, is_float, is_signed};
use crate::arith::int;
use crate::sim::decode::emitter::Scalar;
use crate::sim::decode::float;
use crate::sim::decode::integer::IntegerOp;
use crate::sim::formula::{Computation, formula};
use crate::sim::program::{Action, Atomic, AtomicEffect, Order, Special};

impl Step<'_, '_> {
    /// Every cluster here has one block.
    fn scope(&mut self) -> Option<SyncScope> {
        self.take(|word| match word {
            "cta" | "cluster" => Some(SyncScope::Workgroup),
            "gpu" | "gl" | "sys" => Some(SyncScope::Device),
            _ => None,
        })
    }

    /// Takes what the opcode says of its ordering and its scope, with the rest from `usual`.
    pub(super) fn order_or(&mut self, usual: Order) -> Order {
        let scope = self.scope().unwrap_or(usual.scope);
        self.semantics().map_or(Order { scope, ..usual }, |(acquires, releases)| {
            Order::new(acquires, releases, scope)
        })
    }

    pub(super) fn order(&mut self) -> Option<Order> {
        let (acquires, releases) = self.semantics()?;
        Some(Order::new(acquires, releases, self.scope().unwrap_or(SyncScope::Device)))
    }

    /// Whether it acquires, and whether it releases.
    fn semantics(&mut self) -> Option<(bool, bool)> {
        self.take(|word| match word {
            "relaxed" => Some((false, false)),
            "acquire" => Some((true, false)),
            "release" => Some((false, true)),
            "acq_rel" | "sc" => Some((true, true)),
            _ => None,
        })
    }

    /// Each number of a vector or of a packed pair is updated on its own, as PTX allows.
    pub(super) fn atomic(&mut self) -> Translated<()> {
        let order = self.order_or(Order::new(false, false, SyncScope::Device));
        let operation =
            self.one_of(&["and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"])?;
        if self.has("b128") {
            return Err(Problem::Unknown);
        }
        let (space, Elements { ty, count }) = (self.space(), self.byte_elements()?);
        self.has("noftz");
        self.skip_cache_hints()?;
        let effect = match operation {
            "cas" => AtomicEffect::CompareExchange,
            "exch" => AtomicEffect::Exchange,
            "add" if is_float(ty) && ty.width == 32 && space == Some(Space::Global) => {
                AtomicEffect::Update(flushing_add())
            }
            _ => AtomicEffect::Update(update(operation, ty).ok_or(Problem::Unknown)?),
        };
        let first = usize::from(self.mnemonic == "atom");
        let (address, mut operands) =
            (self.address(first, space)?, self.read_vector(first + 1, ty, count)?);
        let expected = if operation == "cas" {
            std::mem::replace(&mut operands, self.read_vector(first + 2, ty, count)?)
        } else {
            Vec::new()
        };
        let numbers = Elements { ty: Type { count: 1, ..ty }, count: count * ty.count as usize };
        let (emit, mut olds) = (self.emit(), Vec::new());
        for (at, operand) in
            emit.regroup(&operands, 0, &vec![ty.width; numbers.count]).into_iter().enumerate()
        {
            let action =
                Action::Atomic(numbers.access(address, at), Box::new(Atomic { effect, order }));
            let inputs: Vec<_> =
                [address.pointer, operand].into_iter().chain(expected.get(at).copied()).collect();
            olds.push(emit.produce(action, &inputs, ty.width));
        }
        let olds = emit.regroup(&olds, 0, &vec![ty.bits(); count]);
        if first == 0 { Ok(()) } else { self.results(&olds, ty) }
    }

    pub(super) fn fence(&mut self) -> Translated<()> {
        // Accesses through different proxies are taken to be ordered as any others are.
        if self.any_of(&["proxy", "mbarrier_init"]).is_some() {
            self.ignore_rest();
            return Ok(());
        }
        let order = self.order_or(Order::new(true, true, SyncScope::Device));
        self.emit().effect(Action::Fence(order), &[]);
        Ok(())
    }

    pub(super) fn barrier(&mut self) -> Translated<()> {
        let (operation, is_aligned) =
            (self.one_of(&["sync", "arrive", "red"])?, self.has("aligned"));
        if self.has("warp") {
            let members = self.input(0, B32)?;
            self.emit().effect(Action::Converge { orders_memory: true }, &[members]);
            return Ok(());
        }
        self.has("cta");
        if operation != "red" {
            return self.meet(
                Scalar::constant(0, 1),
                0..self.operand_count(),
                operation == "sync",
                is_aligned,
            );
        }
        let (tally, last) = (self.one_of(&["popc", "and", "or"])?, self.operand_count().max(1) - 1);
        self.integer_type()?;
        let vote = self.input(last, PREDICATE)?;
        let counted = if tally == "and" { self.emit().not(vote) } else { vote };
        self.meet(counted, 1..last, true, is_aligned)?;
        let mut result = self.special(Special::BarrierVotes);
        if tally != "popc" {
            result = self.emit().equality(result, Scalar::constant(0, 32), tally == "and");
        }
        self.result(result)
    }

    /// `operands` are the barrier's number, and any count of threads.
    fn meet(
        &mut self,
        vote: Scalar,
        operands: std::ops::Range<usize>,
        waits: bool,
        is_aligned: bool,
    ) -> Translated<()> {
        let number = self.input(operands.start, B32)?;
        let threads = if operands.len() > 1 {
            self.input(operands.start + 1, B32)?
        } else {
            Scalar::constant(0, 32)
        };
        let is_aligned = is_aligned || self.mnemonic == "bar";
        self.emit().effect(Action::NamedBarrier { waits, is_aligned }, &[vote, number, threads]);
        Ok(())
    }
}

/// What `atom` or `redux` makes of two numbers.
pub(super) fn update(operation: &str, ty: Type) -> Option<Computation> {
    let name = match (operation, is_float(ty), is_signed(ty)) {
        ("add", true, _) => return float::operation("fadd", kind_of(ty)?),
        ("min" | "max", true, _) => {
            return float::operation(&format!("{operation}num"), kind_of(ty)?);
        }
        (_, true, _) => return None,
        ("inc", ..) => {
            return Some(
                formula!(|[old, limit, ..], _| int::increment_wrapping(old, limit))
                    .giving(ty.width),
            );
        }
        ("dec", ..) => {
            return Some(
                formula!(|[old, limit, ..], _| int::decrement_wrapping(old, limit))
                    .giving(ty.width),
            );
        }
        ("min" | "max", _, true) => &format!("s{operation}"),
        ("min" | "max", _, false) => &format!("u{operation}"),
        _ => operation,
    };
    Some(IntegerOp::named(name)?.narrow(ty.width))
}
