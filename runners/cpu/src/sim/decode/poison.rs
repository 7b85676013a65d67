//! The integer instructions whose result LLVM leaves undefined for some operands.

use lowering::ir::{Instruction, IntPredicate, Opcode};
use rustc_hash::FxHashSet;

use super::decoder::Decoder;
use super::emitter::{Emitter, Scalar};
use super::instruction::mnemonic;
use super::integer::IntegerOp;
use crate::arith::int::{self, ones, sign_extend};
use crate::sim::formula::{Formula, Spread, formula};
use crate::sim::program::{Action, Checked};

/// The most instructions that a result is followed through.
const MOST_FOLLOWED: usize = 64;

/// Makes a formula that spoils the whole result if a condition holds.
macro_rules! all_bits_if {
    (|$a:ident, $b:ident, $width:pat_param| $condition:expr) => {
        formula!(|[$a, $b, ..], immediate| {
            let $width = immediate as u32;
            u64::from($condition).wrapping_neg() & ones::<u64>(immediate as u32)
        })
    };
}

/// Makes a formula of the bits in which the vendors differ: NVIDIA clamps a shift's amount, and AMD
/// wraps it. The usual way to rotate by 0 thus raises nothing.
macro_rules! disputed_bits {
    ($shift:path) => {
        formula!(|[a, amount, ..], width| {
            $shift(a, amount, width as u32) ^ $shift(a, amount & (width - 1), width as u32)
        })
    };
}

/// The bits of the result that are undefined, and what messages call the cause.
fn hazard(name: &str, [nsw, nuw]: [bool; 2], width: u32) -> Option<(Formula, &'static str)> {
    const SIGNED: &str = "a signed overflow";
    const UNSIGNED: &str = "an overflow under `nuw`";
    const SHIFT: &str = "a shift by the operand's width or more";
    Some(match name {
        "add" if nsw => (all_bits_if!(|a, b, width| int::sadd_overflows(a, b, width)), SIGNED),
        "sub" if nsw => (all_bits_if!(|a, b, width| int::ssub_overflows(a, b, width)), SIGNED),
        "mul" if nsw && width == 32 => {
            let overflows = all_bits_if!(|a, b, _| {
                let product = sign_extend(a, 32).wrapping_mul(sign_extend(b, 32));
                product.wrapping_add(1 << 31) >> 32 != 0
            });
            (overflows, SIGNED)
        }
        "mul" if nsw => (all_bits_if!(|a, b, width| int::smul_overflows(a, b, width)), SIGNED),
        "add" if nuw => (all_bits_if!(|a, b, width| int::uadd_overflows(a, b, width)), UNSIGNED),
        "sub" if nuw => (all_bits_if!(|a, b, _| a < b), UNSIGNED),
        "mul" if nuw => (all_bits_if!(|a, b, width| int::umul_overflows(a, b, width)), UNSIGNED),
        "shl" if width.is_power_of_two() => (disputed_bits!(int::shl), SHIFT),
        "lshr" if width.is_power_of_two() => (disputed_bits!(int::lshr), SHIFT),
        "ashr" if width.is_power_of_two() => (disputed_bits!(int::ashr), SHIFT),
        _ => return None,
    })
}

/// Whether a result goes on to something that an optimiser rewrites on the strength of `nsw`. A sum
/// that is only stored wraps alike everywhere, and sums of random integers do so all the time.
fn sign_matters(first: Instruction<'_>) -> bool {
    use IntPredicate::{SGE, SGT, SLE, SLT};
    use Opcode::*;
    let (mut pending, mut seen) = (vec![first], FxHashSet::default());
    while let Some(from) = pending.pop().filter(|_| seen.len() < MOST_FOLLOWED) {
        let users = from.value().users().into_iter().filter_map(|user| user.as_instruction());
        for user in users.filter(|&user| seen.insert(user)) {
            let intrinsic = || user.as_call().and_then(|call| call.intrinsic_name());
            match user.opcode() {
                SExt | SDiv | SRem | AShr | SIToFP | GetElementPtr => return true,
                ICmp if matches!(user.int_predicate(), Some(SGE | SGT | SLE | SLT)) => return true,
                Call if matches!(intrinsic().as_deref(), Some("smin" | "smax" | "abs")) => {
                    return true;
                }
                Add | Sub | Mul | Shl | Phi | Select => pending.push(user),
                Store => {
                    let variable = user.operand(1).as_instruction();
                    // On AMD, a variable is accessed through a cast of its slot.
                    let is_cast = |it: &Instruction<'_>| it.opcode() == AddrSpaceCast;
                    let slot =
                        variable.filter(is_cast).and_then(|it| it.operand(0).as_instruction());
                    let accesses = slot.or(variable).and_then(Decoder::variable_accesses);
                    pending.extend(
                        accesses.into_iter().flatten().filter(|it| !it.writes()).map(|it| it.by),
                    );
                }
                _ => {}
            }
        }
    }
    false
}

impl Emitter {
    /// One element of an instruction on integers of up to 64 bits, if it can be undefined.
    pub(super) fn checked(
        &mut self,
        instruction: Instruction<'_>,
        operands: &[&[Scalar]],
    ) -> Option<Scalar> {
        let (&[&[a], &[b]], name) = (operands, mnemonic(instruction.opcode())) else { return None };
        let [nsw, nuw] = instruction.wrap_flags();
        let (spoilt, cause) = hazard(&name, [nsw && sign_matters(instruction), nuw], a.width)?;
        let (computation, spoilt) = (
            IntegerOp::named(&name)?.narrow(a.width),
            spoilt.giving(a.width).spreading(Spread::Frozen),
        );
        let is_safe = match (a.known(), b.known()) {
            (Some(a), Some(b)) => spoilt.evaluate([a, b, 0, 0]) == 0,
            (_, amount) => {
                computation.spread == Spread::Shifted
                    && amount.is_some_and(|it| it < a.width.into())
            }
        };
        let action = Action::Checked(Box::new(Checked { computation, spoilt, cause }));
        (!is_safe).then(|| self.produce(action, &[a, b], a.width))
    }
}
