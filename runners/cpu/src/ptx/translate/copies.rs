//! `cp.async`, its bulk form, and the `mbarrier`s that they complete on.

use lowering::ir::{IntPredicate, SyncScope};
use lowering::ptx::{Operand, Space};
use results::Cause;

use super::memory::Address;
use super::statements::{Problem, Translated};
use super::step::{B32, B64, Step};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::formula::{Formula, formula};
use crate::sim::mbarrier::Mbarrier;
use crate::sim::program::{Access, Action, Atomic, AtomicEffect, CopyStep, Order, Queue};

/// What the addresses and the size of a bulk copy are multiples of.
const BULK_UNIT: u32 = 16;

fn word(mbarrier: Address) -> Access {
    mbarrier.access(0, 8, 8)
}

impl Emitter {
    fn copy_step(&mut self, step: CopyStep, inputs: &[Scalar]) {
        self.effect(Action::Copies(Box::new(step)), inputs);
    }

    pub(super) fn forbid(&mut self, condition: Scalar, cause: Cause, what: &str) {
        if condition.known() != Some(0) {
            self.when((condition, true), |emit| emit.stop(cause, what));
        }
    }

    /// The address, with its offset added.
    pub(super) fn start_of(&mut self, address: Address) -> Translated<Scalar> {
        self.arithmetic(
            "add",
            address.pointer,
            Scalar::constant(address.offset, address.pointer.width),
        )
    }

    /// Copies a number of bytes that is not known yet. The addresses are multiples of `unit`.
    fn copy_any(&mut self, to: Address, from: Address, bytes: Scalar, unit: u32) -> Translated<()> {
        let (target, source) = (self.start_of(to)?, self.start_of(from)?);
        let strays = formula!(|[to, from, bytes, _], unit| ((to | from) & (unit - 1) != 0
            && bytes != 0)
            .into());
        let strays = self.compute(strays.giving(1).with(unit), &[target, source, bytes]);
        self.forbid(
            strays,
            Cause::OutOfBounds,
            &format!("copies between addresses that are not both multiples of {unit}"),
        );
        let size = unit.min(8);
        let action = Action::Transfer {
            to: to.access(0, size, size),
            from: Some(Box::new(from.access(0, size, size))),
        };
        self.effect(action, &[to.pointer, from.pointer, bytes]);
        Ok(())
    }

    /// Updates an mbarrier by a function of its word and `amount`. Gives the old word.
    fn update_mbarrier(
        &mut self,
        mbarrier: Address,
        update: Formula,
        amount: Scalar,
        order: Order,
    ) -> Scalar {
        let atomic = Atomic { effect: AtomicEffect::Update(update.giving(64)), order };
        self.produce(
            Action::Atomic(word(mbarrier), Box::new(atomic)),
            &[mbarrier.pointer, amount],
            64,
        )
    }

    fn pending_count(&mut self, state: Scalar) -> Scalar {
        self.compute(formula!(|[word, ..], _| Mbarrier::of(word).pending).giving(32), &[state])
    }
}

impl Step<'_, '_> {
    pub(super) fn copy(&mut self) -> Translated<()> {
        self.one_of(&["async"])?;
        let queue = if self.has("bulk") { Queue::Bulk } else { Queue::Plain };
        let steps = match self.any_of(&[
            "commit_group",
            "wait_group",
            "wait_all",
            "mbarrier",
            "prefetch",
        ]) {
            None if queue == Queue::Plain => return self.plain_copy(),
            None => return self.bulk_copy(),
            Some("mbarrier") => return self.arrive_after_copies(),
            Some("commit_group") => vec![CopyStep::Commit(queue)],
            Some("wait_all") => {
                vec![CopyStep::Commit(queue), CopyStep::Wait { queue, groups_left: 0 }]
            }
            Some("wait_group") => {
                self.has("read");
                vec![CopyStep::Wait {
                    queue,
                    groups_left: self.immediate(0)? & u64::from(u32::MAX),
                }]
            }
            Some(_) => {
                self.ignore_rest();
                Vec::new()
            }
        };
        steps.into_iter().for_each(|step| self.emit().copy_step(step, &[]));
        Ok(())
    }

    /// The bytes past those that the source gives are zero.
    fn plain_copy(&mut self) -> Translated<()> {
        let (spaces, operands) = ([self.space(), self.space()], self.skip_cache_hints()?);
        let size = self.immediate(2)?;
        if spaces != [Some(Space::Shared), Some(Space::Global)] || !matches!(size, 4 | 8 | 16) {
            return Err(Problem::Unknown);
        }
        let (to, from, size) =
            (self.address(0, spaces[0])?, self.address(1, spaces[1])?, size as u32);
        let (all, none) = (Scalar::constant(size.into(), 32), Scalar::constant(0, 32));
        let given = match (operands > 3).then(|| self.operand(3)).transpose()? {
            None => all,
            Some(operand @ Operand::Name(name)) if self.value_of(name)?.width == 1 => {
                let is_ignored = self.read(operand, super::step::PREDICATE)?;
                self.emit().select(is_ignored, none, all)
            }
            Some(operand) => self.read(operand, B32)?,
        };
        let (emit, piece) = (self.emit(), size.min(8));
        if given == all {
            for offset in (0..size.into()).step_by(piece as usize) {
                let value = emit.produce(
                    Action::Load(from.access(offset, piece, size)),
                    &[from.pointer],
                    8 * piece,
                );
                emit.effect(Action::Store(to.access(offset, piece, size)), &[to.pointer, value]);
            }
        } else {
            let is_too_many = emit.compare(IntPredicate::UGT, &[given], &[all]);
            emit.forbid(
                is_too_many,
                Cause::Fault,
                "takes more bytes from the source than its copy has",
            );
            emit.copy_any(to, from, given, size)?;
            let (rest, zeros) =
                (emit.arithmetic("add", to.pointer, given)?, emit.arithmetic("sub", all, given)?);
            emit.effect(
                Action::Transfer { to: to.access(0, piece, piece), from: None },
                &[rest, none, zeros],
            );
        }
        emit.copy_step(CopyStep::Start(to.access(0, size, size), Queue::Plain), &[to.pointer, all]);
        Ok(())
    }

    fn bulk_copy(&mut self) -> Translated<()> {
        let spaces = [self.space(), self.space()];
        self.skip_cache_hints()?;
        let (to, from, bytes) =
            (self.address(0, spaces[0])?, self.address(1, spaces[1])?, self.input(2, B32)?);
        let start = |address: Address| address.access(0, 0, BULK_UNIT);
        let (step, inputs) =
            match (spaces, self.one_of(&["mbarrier::complete_tx::bytes", "bulk_group"])?) {
                ([Some(Space::Global), Some(Space::Shared)], "bulk_group") => {
                    (CopyStep::Start(start(from), Queue::Bulk), vec![from.pointer, bytes])
                }
                ([Some(Space::Shared), Some(Space::Global)], "mbarrier::complete_tx::bytes") => {
                    let mbarrier = self.address(3, Some(Space::Shared))?;
                    (
                        CopyStep::StartBulk(start(to), word(mbarrier)),
                        vec![to.pointer, bytes, mbarrier.pointer],
                    )
                }
                _ => return Err(Problem::Unknown),
            };
        let emit = self.emit();
        let odd_bytes = emit.and(bytes, Scalar::constant((BULK_UNIT - 1).into(), 32));
        let is_odd = emit.equality(odd_bytes, Scalar::constant(0, 32), false);
        emit.forbid(
            is_odd,
            Cause::Fault,
            &format!("copies a number of bytes that is no multiple of {BULK_UNIT}"),
        );
        emit.copy_any(to, from, bytes, BULK_UNIT)?;
        emit.copy_step(step, &inputs);
        Ok(())
    }

    fn mbarrier_at(&mut self, at: usize) -> Translated<Address> {
        let space = self.space();
        self.one_of(&["b64"])?;
        self.address(at, space)
    }

    fn arrive_after_copies(&mut self) -> Translated<()> {
        self.one_of(&["arrive"])?;
        let (is_counted, mbarrier) = (self.has("noinc"), self.mbarrier_at(0)?);
        if !is_counted {
            let expect_one = formula!(|[word, ..], _| Mbarrier::of(word).after(u64::MAX, 0));
            let relaxed = Order::new(false, false, SyncScope::Workgroup);
            self.emit().update_mbarrier(mbarrier, expect_one, Scalar::constant(0, 32), relaxed);
        }
        self.emit().copy_step(CopyStep::ArriveLater(word(mbarrier)), &[mbarrier.pointer]);
        Ok(())
    }

    pub(super) fn mbarrier(&mut self) -> Translated<()> {
        let operation = self.take(Some).ok_or(Problem::Unknown)?;
        match operation {
            "arrive" | "arrive_drop" => self.arrive(operation == "arrive_drop"),
            "test_wait" | "try_wait" => self.test_phase(),
            "pending_count" => {
                let (_, [state]) = (self.one_of(&["b64"])?, self.inputs(B64)?);
                let count = self.emit().pending_count(state);
                self.result(count)
            }
            "init" => {
                let (mbarrier, count) = (self.mbarrier_at(0)?, self.input(1, B32)?);
                let fresh = formula!(|[count, ..], _| {
                    Mbarrier { expected: count, pending: count, ..Mbarrier::of(0) }.after(0, 0)
                });
                let value = self.emit().compute(fresh.giving(64), &[count]);
                self.emit().effect(Action::Store(word(mbarrier)), &[mbarrier.pointer, value]);
                Ok(())
            }
            // It is atomic, since `cuda::pipeline` does not order it after the last arrivals.
            "inval" => {
                let mbarrier = self.mbarrier_at(0)?;
                let order = Order::new(false, false, SyncScope::Workgroup);
                let store = Box::new(Atomic { effect: AtomicEffect::Store, order });
                let inputs = [mbarrier.pointer, Scalar::undefined(64)];
                self.emit().produce(Action::Atomic(word(mbarrier), store), &inputs, 64);
                Ok(())
            }
            "expect_tx" | "complete_tx" => {
                let order = self.order_or(Order::new(false, false, SyncScope::Workgroup));
                let (mbarrier, bytes) = (self.mbarrier_at(0)?, self.input(1, B32)?);
                let complete = formula!(|[word, bytes, ..], _| Mbarrier::of(word).after(0, bytes));
                let update = if operation == "expect_tx" { expect_bytes() } else { complete };
                self.emit().update_mbarrier(mbarrier, update, bytes, order);
                Ok(())
            }
            _ => Err(Problem::Unknown),
        }
    }

    fn arrive(&mut self, drops_out: bool) -> Translated<()> {
        let order = self.order_or(Order::new(false, true, SyncScope::Workgroup));
        let (_, expects_bytes, mbarrier) =
            (self.has("noComplete"), self.has("expect_tx"), self.mbarrier_at(1)?);
        let one = Scalar::constant(1, 32);
        let mut count = if self.operand_count() > 2 { self.input(2, B32)? } else { one };
        let emit = self.emit();
        if expects_bytes {
            let bytes = std::mem::replace(&mut count, one);
            emit.update_mbarrier(
                mbarrier,
                expect_bytes(),
                bytes,
                Order { releases: false, ..order },
            );
        }
        let arrive = if drops_out {
            formula!(|[word, count, ..], _| {
                let old = Mbarrier::of(word);
                Mbarrier { expected: old.expected.wrapping_sub(count), ..old }.after(count, 0)
            })
        } else {
            formula!(|[word, count, ..], _| Mbarrier::of(word).after(count, 0))
        };
        let state = emit.update_mbarrier(mbarrier, arrive, count, order);
        let pending = emit.pending_count(state);
        let is_too_many = emit.compare(IntPredicate::UGT, &[count], &[pending]);
        emit.forbid(
            is_too_many,
            Cause::Barrier,
            "arrives at an mbarrier more often than its phase expects",
        );
        self.result(state)
    }

    /// A test that fails ends the copies that the phase waits for, so the next may succeed.
    fn test_phase(&mut self) -> Translated<()> {
        let order = self.order_or(Order::new(true, false, SyncScope::Workgroup));
        let (is_parity, mbarrier) = (self.has("parity"), self.mbarrier_at(1)?);
        let awaited = self.input(2, if is_parity { B32 } else { B64 })?;
        // The limit on how long `try_wait` may suspend.
        self.operand(3).ok();
        let emit = self.emit();
        let load = Box::new(Atomic { effect: AtomicEffect::Load, order });
        let now = emit.produce(Action::Atomic(word(mbarrier), load), &[mbarrier.pointer], 64);
        let has_ended = formula!(|[now, awaited, ..], is_parity| {
            Mbarrier::of(now).parity
                ^ if is_parity == 0 { Mbarrier::of(awaited).parity } else { awaited & 1 }
        });
        let has_ended = emit.compute(has_ended.giving(1).with(is_parity), &[now, awaited]);
        emit.copy_step(CopyStep::Hurry(word(mbarrier)), &[mbarrier.pointer, has_ended]);
        self.result(has_ended)
    }
}

fn expect_bytes() -> Formula {
    formula!(|[word, bytes, ..], _| Mbarrier::of(word).after(0, bytes.wrapping_neg()))
}
