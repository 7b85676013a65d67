//! Runs an inner loop for several waves at once.
//!
//! Choosing an operation and finding its rows costs more than computing 64 lanes. So when whole
//! waves go round the same loop, they pause at its start and their rows are laid side by side. The
//! gang then computes, loads from uniform addresses, and branches where all its lanes agree. None
//! of that can be seen by another thread, so the order is one that a GPU could take. At anything
//! else the rows go back, and each wave carries on alone.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::register::{
    CLEAN, FITS, Form, Register, Spares, UNIFORM, common_forms, compute_lanes, compute_uniform,
};
use super::step::{Cpu, Stop};
use super::strands::State;
use super::wave::Wave;
use super::workgroup::Workgroup;
use crate::lanes::{HALF, MAX_LANES, vectorised};
use crate::sim::formula::Computation;
use crate::sim::program::{Action, Pc, Program, Row};

/// The most lanes in a gang. A loop's rows still fit in the first-level cache.
const GANG_LANES: usize = 256;
/// The most rows that a loop may mention, so that an index is a byte.
const ROWS: usize = 256;
/// The most times round a loop before the waves get their rows back.
const MOST_ROUNDS: u32 = 256;
/// With fewer rounds, moving the rows costs more than the gang saves.
const FEW_ROUNDS: u32 = 6;
/// The slices that each wave runs alone before the first try, and after the first poor one.
const FIRST_REST: u64 = 2;
const MOST_REST: u64 = 1 << 16;

/// The index of [`Row::TEMPORARY`] in every [`Body`]. [`Row::ZERO`] has 0.
const TEMPORARY: u8 = 1;

/// The rows of an operation, by their index in a [`Body`].
#[derive(Clone, Copy)]
struct Operands {
    out: u8,
    inputs: [u8; 4],
}

/// The operations from a loop's start to its backward jump.
struct Body {
    start: Pc,
    operands: Vec<Operands>,
    rows: Vec<Row>,
}

impl Body {
    fn of(program: &Program, jump: Pc) -> Option<Self> {
        let Action::Jump(start) = program.ops[jump as usize].action else { return None };
        let mut rows = vec![Row::ZERO, Row::TEMPORARY];
        let mut index = |row: Row| {
            let at = rows.iter().position(|&known| known == row).unwrap_or(rows.len());
            rows.extend((at == rows.len()).then_some(row));
            u8::try_from(at).ok()
        };
        let operands = program.ops[start as usize..=jump as usize].iter().map(|op| {
            let [a, b, c, d] = op.inputs.map(&mut index);
            Some(Operands { out: index(op.out)?, inputs: [a?, b?, c?, d?] })
        });
        Some(Self { start, operands: operands.collect::<Option<_>>()?, rows })
    }
}

struct Loop {
    /// The slice from which waves pause for a gang, and the slices to rest after the next poor try.
    ready_at: u64,
    rest: u64,
    body: Option<Rc<Body>>,
}

/// What is known of a kernel's loops.
#[derive(Default)]
pub(super) struct Loops {
    /// The slices that each wave has had. Going by it makes all waves pause in the same round.
    pub slice: u64,
    by_jump: FxHashMap<Pc, Loop>,
}

impl Loops {
    /// Whether a wave that takes this backward jump should pause to join a gang.
    #[inline]
    pub(super) fn wants_gang(&mut self, jump: Pc) -> bool {
        let new = || Loop { ready_at: self.slice + FIRST_REST, rest: FIRST_REST, body: None };
        self.by_jump.entry(jump).or_insert_with(new).ready_at <= self.slice
    }

    fn body(&mut self, program: &Program, jump: Pc) -> Option<Rc<Body>> {
        let known = self.by_jump.get_mut(&jump)?;
        known.body = known.body.take().or_else(|| Body::of(program, jump).map(Rc::new));
        known.body.clone()
    }

    fn note_try(&mut self, jump: Pc, rounds: u32) {
        let Some(known) = self.by_jump.get_mut(&jump) else { return };
        if rounds < FEW_ROUNDS {
            (known.ready_at, known.rest) = (self.slice + known.rest, MOST_REST.min(2 * known.rest));
        } else {
            known.rest = FIRST_REST;
        }
    }
}

pub(super) struct Gang {
    /// A row that has no form is one that the gang cannot read.
    rows: [Register<GANG_LANES>; ROWS],
    is_written: [bool; ROWS],
    spares: Spares<GANG_LANES>,
    lanes: usize,
}

impl Default for Gang {
    fn default() -> Self {
        let rows = std::array::from_fn(|_| Register::default());
        Self { rows, is_written: [false; ROWS], spares: Spares::default(), lanes: 0 }
    }
}

impl Wave<'_> {
    /// Whether both have paused whole at the start of the same loop, in the same call.
    fn can_join(&self, other: &Self) -> bool {
        let ([own], [others]) = (&self.strands.0[..], &other.strands.0[..]) else { return false };
        self.paused_after.is_some()
            && self.paused_after == other.paused_after
            && [own.state, others.state] == [State::Ready; 2]
            && own.frames == others.frames
    }
}

impl Gang {
    /// Lays the waves' rows side by side.
    fn gather(&mut self, body: &Body, waves: &mut [&mut Wave<'_>]) {
        let size = waves[0].program.wave_size as usize;
        (self.lanes, self.is_written) = (size * waves.len(), [false; ROWS]);
        for wave in &mut *waves {
            wave.registers.enter(wave.base(&wave.strands.0[0]), wave.live, wave.live);
        }
        for (index, &row) in body.rows.iter().enumerate() {
            let parts = || waves.iter().map(|wave| wave.registers.register(row));
            let forms = parts().fold(u8::MAX, |forms, part| forms & part.forms);
            let first = waves[0].registers.uniform(row);
            if row.is_scratch() || forms & CLEAN == 0 {
                self.rows[index].forms = 0;
            } else if let Some(value) = first.filter(|_| parts().all(|it| it.as_uniform() == first))
            {
                self.rows[index].set_uniform(value);
            } else if forms & FITS != 0 {
                self.fill::<u32>(index, size, parts());
            } else {
                self.fill::<u64>(index, size, parts());
            }
        }
    }

    fn fill<'w, T: Form>(
        &mut self,
        index: usize,
        size: usize,
        parts: impl Iterator<Item = &'w Register>,
    ) {
        let all = T::spare(&mut self.spares).0.chunks_mut(size);
        all.zip(parts).for_each(|(lanes, part)| part.copy_to(0, lanes));
        self.rows[index].take_spare::<T>(&mut self.spares, 64);
    }

    /// Gives the waves the rows that the gang has written, and sends them to `pc`.
    fn scatter(&self, body: &Body, waves: &mut [&mut Wave<'_>], pc: Pc) {
        for (position, wave) in waves.iter_mut().enumerate() {
            let (first, mask) = (position * wave.program.wave_size as usize, wave.live);
            let rows = body.rows.iter().zip(&self.rows).zip(self.is_written);
            for ((&row, value), _) in rows.filter(|&(_, is_written)| is_written) {
                let registers = &mut wave.registers;
                match value.as_uniform() {
                    Some(value) => registers.set_uniform(row, mask, value),
                    None if value.forms & FITS != 0 => {
                        registers.set(row, mask, 32, |to: &mut [u32; MAX_LANES]| {
                            value.copy_to(first, to)
                        });
                    }
                    None => registers
                        .set(row, mask, 64, |to: &mut [u64; MAX_LANES]| value.copy_to(first, to)),
                }
            }
            wave.strands.0[0].pc = pc;
        }
    }

    /// Does nothing and gives `None` if an input cannot be read.
    #[inline(always)]
    fn compute(&mut self, what: &Computation, out: u8, [a, b, c, d]: [u8; 4]) -> Option<()> {
        let [a, b] = [usize::from(a), usize::from(b)];
        match c | d {
            0 => self.compute_from(what, out, [a, b]),
            _ => self.compute_from(what, out, [a, b, c.into(), d.into()]),
        }
    }

    #[inline(always)]
    fn compute_from<const INPUTS: usize>(
        &mut self,
        what: &Computation,
        out: u8,
        inputs: [usize; INPUTS],
    ) -> Option<()> {
        let (forms, out) = (common_forms(&self.rows, inputs), usize::from(out));
        let (halves, all) =
            ((1 << (self.lanes / HALF)) - 1, (&mut self.rows[..], &mut self.spares));
        if forms & UNIFORM != 0 {
            let value = compute_uniform(all.0, what, inputs);
            self.rows[out].set_uniform(value);
        } else if forms & FITS != 0 && what.width <= 32 {
            compute_lanes::<u32, _, _>(all, what, inputs, halves);
            self.rows[out].take_spare::<u32>(&mut self.spares, 32);
        } else if forms & CLEAN != 0 {
            compute_lanes::<u64, _, _>(all, what, inputs, halves);
            self.rows[out].take_spare::<u64>(&mut self.spares, what.width);
        } else {
            return None;
        }
        self.is_written[out] = true;
        Some(())
    }

    #[inline(always)]
    fn set_uniform(&mut self, out: u8, value: u64) {
        self.rows[usize::from(out)].set_uniform(value);
        self.is_written[usize::from(out)] = true;
    }

    /// A row's value, if all the lanes have the same.
    #[inline(always)]
    fn agreed(&mut self, index: u8) -> Option<u64> {
        #[inline(always)]
        fn of<T: Form>(row: &mut Register<GANG_LANES>, lanes: usize) -> Option<u64> {
            row.convert::<T>();
            let (all, first) = (&row.lanes::<T>()[..lanes], row.lanes::<T>()[0]);
            let differences = all.iter().fold(T::truncate(0), |bits, &lane| bits | lane ^ first);
            (differences.into() == 0).then_some(first.into())
        }
        let row = &mut self.rows[usize::from(index)];
        match row.forms {
            forms if forms & UNIFORM != 0 => Some(row.uniform),
            forms if forms & FITS != 0 => of::<u32>(row, self.lanes),
            forms if forms & CLEAN != 0 => of::<u64>(row, self.lanes),
            _ => None,
        }
    }
}

impl<'a> Workgroup<'a> {
    /// Runs the waves that have paused at the start of a loop, in gangs.
    pub(super) fn run_gangs(&mut self) -> Result<(), Stop> {
        let most = GANG_LANES / self.grid.program.wave_size as usize;
        let mut paused: Vec<_> =
            self.waves.iter_mut().filter(|it| it.paused_after.is_some()).collect();
        let mut rest = &mut paused[..];
        while let Some(first) = rest.first() {
            let count = rest.iter().take(most).take_while(|wave| wave.can_join(first)).count();
            let waves;
            (waves, rest) = rest.split_at_mut(count.max(1));
            let jump =
                waves.iter_mut().fold(0, |_, wave| wave.paused_after.take().unwrap_or_default());
            let body = self.common.loops.body(self.grid.program, jump).filter(|_| count > 0);
            let mut rounds = 0;
            if let Some(body) = body {
                let gang = self.gang.get_or_insert_default();
                gang.gather(&body, waves);
                let mut cpu =
                    Cpu::new(self.grid, &self.lds, &mut self.common, &mut self.checks, waves[0]);
                let end = cpu.run_gang(gang, &body)?;
                gang.scatter(&body, waves, end.0);
                rounds = end.1;
            }
            self.common.loops.note_try(jump, rounds);
        }
        Ok(())
    }
}

impl Cpu<'_, '_> {
    /// Gives the operation that the gang has stopped before, and the rounds that it has made.
    fn run_gang(&mut self, gang: &mut Gang, body: &Body) -> Result<(Pc, u32), Stop> {
        let ops = &self.program.ops[body.start as usize..][..body.operands.len()];
        let checks_poison = self.grid.attempt.options.check_races;
        vectorised(
            #[inline(always)]
            || {
                let (mut at, mut rounds) = (0, 0);
                let relative = |target: Pc| target.wrapping_sub(body.start) as usize;
                while let Some((op, &Operands { out, inputs })) =
                    ops.get(at).zip(body.operands.get(at))
                {
                    if let Action::Compute(what) = &op.action {
                        let Some(()) = gang.compute(what, out, inputs) else { break };
                        at += 1;
                        continue;
                    }
                    let value = match op.action {
                        Action::Load(ref access) => match gang.agreed(inputs[0]) {
                            Some(pointer) => self.read_broadcast(access, pointer, u64::MAX)?,
                            None => None,
                        },
                        Action::Read(special) => self.workgroup_wide(special),
                        Action::Checked(ref checked) => {
                            let is_spoilt = checks_poison
                                && gang
                                    .compute(&checked.spoilt, TEMPORARY, inputs)
                                    .and_then(|()| gang.agreed(TEMPORARY))
                                    != Some(0);
                            if is_spoilt
                                || gang.compute(&checked.computation, out, inputs).is_none()
                            {
                                break;
                            }
                            at += 1;
                            continue;
                        }
                        Action::Branch { taken, otherwise } => {
                            let Some(condition) = gang.agreed(inputs[0]) else { break };
                            at = relative(if condition == 0 { otherwise } else { taken });
                            continue;
                        }
                        Action::Jump(target) if rounds < MOST_ROUNDS => {
                            rounds += u32::from(relative(target) <= at);
                            at = relative(target);
                            continue;
                        }
                        _ => None,
                    };
                    let Some(value) = value else { break };
                    gang.set_uniform(out, value);
                    at += 1;
                }
                Ok((body.start.wrapping_add(at as Pc), rounds))
            },
        )
    }
}
