//! The uses of a racy value that everyday code makes, and that do no harm.
//!
//! - A **seed** is the first guess of a compare-and-swap of the same location, which checks it.
//! - A **guard** decides whether an atomic of the same location is worth making.
//! - A **poll** is a volatile read that decides whether to go on waiting. Both vendors treat it,
//!   and the volatile store that it waits for, as relaxed atomics.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::step::{Cpu, Stop};
use crate::check::{Kind, MemoryId, Origin, Race};
use crate::lock;
use crate::sim::program::{Action, AtomicEffect, Op, Pc, Program, Row};

/// A pointer's row and the offset from it. In one function, equal ones are the same address.
type Address = (Row, u64);

/// What a branch decides: the operations between it and the place where its paths meet.
#[derive(Default)]
pub(super) struct Region {
    has_store: bool,
    has_loop: bool,
    has_volatile_load: bool,
    /// Whether the branch can come again.
    is_repeated: bool,
    /// Each with its address, unless it is in a function that the region calls.
    atomics: Vec<Option<Address>>,
}

fn address(op: &Op) -> Option<Address> {
    let (Action::Load(access) | Action::Atomic(access, _)) = &op.action else { return None };
    Some((op.inputs[0], access.offset)).filter(|(row, _)| !row.is_scratch())
}

fn successors(program: &Program, pc: Pc) -> Vec<Pc> {
    match &program.ops[pc as usize].action {
        &Action::Jump(target) => vec![target],
        &Action::Branch { taken, otherwise } => vec![taken, otherwise],
        Action::Switch { cases, default } => {
            cases.iter().map(|it| it.1).chain([*default]).collect()
        }
        Action::Return | Action::Exit => vec![Pc::MAX],
        Action::Stop(_) => Vec::new(),
        _ => vec![pc + 1],
    }
}

impl Region {
    /// Follows all paths, the one that is furthest behind first, as a wave's lanes do.
    fn of(program: &Program, branch: Pc) -> Self {
        let (mut region, mut visited) = (Self::default(), FxHashSet::default());
        let mut frontier: BTreeSet<_> = successors(program, branch).into_iter().collect();
        while frontier.len() > 1
            && let Some(pc) = frontier.pop_first()
        {
            if visited.insert(pc) {
                let (op, next) = (&program.ops[pc as usize], successors(program, pc));
                region.has_store |= matches!(op.action, Action::Store(_) | Action::Transfer { .. });
                region.has_loop |= next.iter().any(|&next| next <= pc);
                region.add(program, op, &mut visited);
                frontier.extend(next);
            }
        }
        region.is_repeated = visited.contains(&branch);
        // In unoptimised code, the paths of `a && b` meet only to branch again.
        let is_empty = !region.has_store && !region.has_loop && region.atomics.is_empty();
        let after = frontier.first().filter(|&&pc| is_empty && pc > branch && pc != Pc::MAX);
        match after.map(|&pc| (pc, &program.ops[pc as usize].action)) {
            Some((pc, Action::Branch { .. })) => Self::of(program, pc),
            _ => region,
        }
    }

    /// Whether the branch leaves a loop that polls, or decides whether to enter one.
    fn is_wait(&self) -> bool {
        self.has_volatile_load && (self.is_repeated || (self.has_loop && !self.has_store))
    }

    /// Notes an operation, and all those of the functions that it calls.
    fn add(&mut self, program: &Program, first: &Op, visited: &mut FxHashSet<Pc>) {
        let mut pending = vec![(first, address(first))];
        while let Some((op, address)) = pending.pop() {
            match &op.action {
                Action::Load(access) => self.has_volatile_load |= access.is_volatile,
                Action::Atomic(_, atomic) if !matches!(atomic.effect, AtomicEffect::Load) => {
                    self.atomics.push(address);
                }
                Action::Call(_) => {
                    let callee = Some(op.inputs[0]).filter(|row| row.is_constant());
                    let callee =
                        callee.and_then(|row| program.routine_at(program.constants[row.index()]));
                    let mut next: Vec<_> = callee.iter().map(|routine| routine.entry).collect();
                    while let Some(pc) = next.pop() {
                        if pc != Pc::MAX && visited.insert(pc) {
                            pending.push((&program.ops[pc as usize], None));
                            next.extend(successors(program, pc));
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

fn is_with_atomic(race: Race) -> bool {
    matches!(race.other.kind, Kind::AtomicWrite(_)) && race.own.kind == Kind::Read
}

fn is_between_volatiles(program: &Program, race: Race) -> bool {
    let is_volatile = |site: Pc| match &program.ops[site as usize].action {
        Action::Load(access) | Action::Store(access) => access.is_volatile,
        _ => false,
    };
    is_volatile(race.own.site) && (is_with_atomic(race) || is_volatile(race.other.site))
}

impl Cpu<'_, '_> {
    /// Fails if the running lanes branch on a tainted value, unless that is a guard or a poll.
    #[cold]
    pub(super) fn check_condition(&mut self, condition: Row) -> Result<(), Stop> {
        let (program, pc, mut rest) = (self.program, self.strand.pc, self.strand.mask);
        let mut guard = None;
        while let Some((lane, taint)) = self.wave.registers.first_taint(condition, rest) {
            rest &= !(1 << lane);
            let Origin::Race(race) = taint.origin else {
                return Err(self.misuse(lane, taint, "branches on"));
            };
            if is_with_atomic(race) && guard == Some(race.own.site) {
                continue;
            }
            let new = || Arc::new(Region::of(program, pc));
            let region = lock(&self.grid.regions).entry(pc).or_insert_with(new).clone();
            if region.is_wait() && is_between_volatiles(program, race) {
                self.forgive(self.strand.mask, |other| {
                    other.memory == race.memory && is_between_volatiles(program, other)
                });
                continue;
            }
            if !is_with_atomic(race) || (region.has_store && region.atomics.is_empty()) {
                return Err(self.misuse(lane, taint, "branches on"));
            }
            let read = address(&program.ops[race.own.site as usize]);
            if read.is_none() || !region.atomics.contains(&read) {
                let finding = || self.used_race(race, lane, "branches on");
                self.checks.report_unless_guard(race.own.site, finding);
            }
            guard = Some(race.own.site);
        }
        Ok(())
    }

    /// A compare-and-swap of these bytes is about to check what the lane expects there.
    #[cold]
    pub(super) fn forgive_seed(&mut self, lane: usize, memory: MemoryId, offset: u64, size: u32) {
        let bytes = offset..offset + u64::from(size);
        self.forgive(1 << lane, |race| {
            is_with_atomic(race) && race.memory == memory && bytes.contains(&race.offset)
        });
    }

    fn forgive(&mut self, mask: u64, is_forgiven: impl Fn(Race) -> bool) {
        let is_forgiven = |origin| matches!(origin, Origin::Race(race) if is_forgiven(race));
        self.wave.registers.forgive(mask, is_forgiven);
        self.wave.stacks.forgive(mask, is_forgiven);
    }
}
