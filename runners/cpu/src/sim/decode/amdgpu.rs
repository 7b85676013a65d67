//! The `llvm.amdgcn` intrinsics.

use lowering::ir::IntPredicate;

use super::decoder::Decoder;
use super::emitter::Scalar;
use super::float::{self, float_kind};
use super::intrinsics::{Intrinsic, split_axis};
use super::shape::Decoded;
use crate::arith::float::{Format, Single};
use crate::arith::int::{self, ones, sign_extend};
use crate::machine::dispatch::LaunchObject;
use crate::permute::{
    NO_LANE, dpp_source, is_dpp_enabled, permute_partner, permute_span, swizzle_source,
};
use crate::sim::formula::{Formula, formula};
use crate::sim::program::{Action, InactiveLane, Reach, Special};

/// `CmpInst::ICMP_EQ` and the predicates that follow it.
const PREDICATES: (u64, [IntPredicate; 10]) = {
    use IntPredicate::*;
    (32, [EQ, NE, UGT, UGE, ULT, ULE, SGT, SGE, SLT, SLE])
};

/// Messages of `s_sendmsg`.
const INTERRUPT: u64 = 1;
const GET_REAL_TIME: u64 = 0x83;

impl<'m> Decoder<'_, 'm> {
    pub(super) fn amdgpu_intrinsic(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let action = match name {
            "s.barrier" => Action::Barrier { needs_fence: true },
            "s.sendmsg" if intrinsic.immediate(0)? == INTERRUPT => Action::InterruptHost,
            "wave.barrier" => Action::WaveBarrier,
            _ if name.starts_with("s.wait") => {
                let waits = self.wait_intrinsic(name, intrinsic.immediate(0)?);
                return waits.map(|()| Vec::new()).ok_or_else(|| intrinsic.unsupported());
            }
            _ if name.starts_with("mfma.") || name.starts_with("wmma.") => {
                return self.amdgpu_matrix(name, intrinsic);
            }
            _ if name.contains("dot") => return Ok(vec![self.dot_product(name, intrinsic)?]),
            "s.sleep"
            | "s.nop"
            | "s.setprio"
            | "sched.barrier"
            | "sched.group.barrier"
            | "iglp.opt" => return Ok(Vec::new()),
            "readlane" | "readfirstlane" | "ds.bpermute" | "ds.swizzle" | "permlane64"
            | "update.dpp" | "mov.dpp" => {
                return self.amdgpu_shuffle(name, intrinsic);
            }
            "s.sendmsg.rtn" if intrinsic.immediate(0)? == GET_REAL_TIME => {
                return Ok(self.clock(intrinsic.call.ty()));
            }
            "s.memtime" | "s.memrealtime" => return Ok(self.clock(intrinsic.call.ty())),
            "rcp" | "sqrt" | "exp2" | "frexp.mant" => {
                return self.as_float_function(name, intrinsic);
            }
            "rsq" => return self.as_float_function("rsqrt", intrinsic),
            "log" => return self.as_float_function("log2", intrinsic),
            "frexp.exp" => {
                let value = self.value(intrinsic.arguments[0])?;
                return self.float_exponent(intrinsic, &value, intrinsic.call.ty().bits() as u32);
            }
            _ => return Ok(vec![self.amdgpu_scalar(name, intrinsic)?]),
        };
        self.emit.effect(action, &[]);
        Ok(Vec::new())
    }

    fn amdgpu_scalar(&mut self, name: &str, intrinsic: &Intrinsic<'m>) -> Decoded<Scalar> {
        let width = intrinsic.call.ty().bits() as u32;
        let object = |object: LaunchObject| Scalar::constant(object.address(), 64);
        Ok(match (name, split_axis(name)) {
            (_, Some(("workitem.id", axis))) => self.special(Special::Thread(axis)),
            (_, Some(("workgroup.id", axis))) => self.special(Special::Workgroup(axis)),
            ("wave.id", _) => self.special(Special::Wave),
            ("wavefrontsize", _) => Scalar::constant(self.wave_size.into(), 32),
            ("lds.kernel.id", _) => {
                Scalar::constant(self.lds.as_ref().and_then(|lds| lds.kernel_id).unwrap_or(0), 32)
            }
            ("kernarg.segment.ptr", _) => object(LaunchObject::Arguments),
            ("implicitarg.ptr", _) => object(LaunchObject::HiddenArguments),
            ("dispatch.ptr", _) => object(LaunchObject::DispatchPacket),
            ("is.shared" | "is.private", _) => {
                let [pointer] = self.scalars(intrinsic)?;
                self.emit.points_into(
                    pointer,
                    if name == "is.shared" { Reach::Lds } else { Reach::Stack },
                )
            }
            ("ballot", _) if width <= 64 => {
                let [vote] = self.scalars(intrinsic)?;
                self.ballot(vote, width)
            }
            ("icmp", _) if width <= 64 => {
                let [a, b] = self.scalars(intrinsic)?;
                let predicate =
                    PREDICATES.1.get(intrinsic.immediate(2)?.wrapping_sub(PREDICATES.0) as usize);
                let vote = self.emit.compare(
                    *predicate.ok_or_else(|| intrinsic.unsupported())?,
                    &[a],
                    &[b],
                );
                self.ballot(vote, width)
            }
            ("inverse.ballot", _) => {
                let ([mask], lane) = (self.scalars(intrinsic)?, self.special(Special::Lane));
                self.emit.compute(
                    formula!(|[mask, lane, ..], _| int::lshr(mask, lane, 64) & 1).giving(1),
                    &[mask, lane],
                )
            }
            ("mbcnt.lo" | "mbcnt.hi", _) => {
                let ([mask, base], lane) = (self.scalars(intrinsic)?, self.special(Special::Lane));
                let count = formula!(|[mask, base, lane, _], shift| {
                    int::add(
                        base,
                        (mask & (ones::<u64>(lane as u32) >> shift)).count_ones().into(),
                        32,
                    )
                });
                self.emit.compute(
                    count.giving(32).with(if name == "mbcnt.hi" { 32u64 } else { 0 }),
                    &[mask, base, lane],
                )
            }
            ("class", _) => {
                let inputs: [_; 2] = self.scalars(intrinsic)?;
                self.emit
                    .compute(float::class_test(float_kind(intrinsic.operand_type()?)?), &inputs)
            }
            _ => {
                let formula = word_formula(name)
                    .filter(|_| width == 32)
                    .ok_or_else(|| intrinsic.unsupported())?;
                let inputs = intrinsic
                    .arguments
                    .iter()
                    .map(|&argument| self.scalar(argument))
                    .collect::<Decoded<Vec<_>>>()?;
                self.emit.compute(formula.giving(32), &inputs)
            }
        })
    }

    fn amdgpu_shuffle(&mut self, name: &str, intrinsic: &Intrinsic<'m>) -> Decoded<Vec<Scalar>> {
        let (lane, last_lane) = (self.special(Special::Lane), u64::from(self.wave_size - 1));
        let mut source = |formula: Formula, control: Scalar| {
            self.emit.compute(formula.giving(32).with(last_lane), &[lane, control])
        };
        let (value, from, inactive) = match name {
            "update.dpp" | "mov.dpp" => {
                return self.data_parallel_move(name == "update.dpp", intrinsic, lane);
            }
            "permlane64" => (
                0,
                source(formula!(|[lane, ..], last| (lane ^ 32) & last), lane),
                InactiveLane::Undefined,
            ),
            "ds.swizzle" => {
                let pattern = Some(intrinsic.immediate(1)?)
                    .filter(|&pattern| pattern < 0xc000)
                    .ok_or_else(|| intrinsic.unsupported())?;
                (
                    0,
                    source(
                        formula!(|[lane, pattern, ..], _| swizzle_source(lane, pattern)),
                        Scalar::constant(pattern, 32),
                    ),
                    InactiveLane::Fallback,
                )
            }
            "ds.bpermute" => {
                let (byte, span) = (
                    self.scalar(intrinsic.arguments[0])?,
                    permute_span(self.target, self.wave_size),
                );
                let partner = formula!(|[lane, byte, ..], span| permute_partner(lane, byte, span));
                (
                    1,
                    self.emit.compute(partner.giving(32).with(span), &[lane, byte]),
                    InactiveLane::Fallback,
                )
            }
            "readlane" => {
                let chosen = self.scalar(intrinsic.arguments[1])?;
                (0, self.emit.and(chosen, Scalar::constant(last_lane, 32)), InactiveLane::Undefined)
            }
            _ => {
                let active = self.active_lanes(64);
                (
                    0,
                    self.emit.compute(
                        formula!(|[active, ..], _| active.trailing_zeros().into()).giving(32),
                        &[active],
                    ),
                    InactiveLane::Undefined,
                )
            }
        };
        let parts = self.value(intrinsic.arguments[value])?;
        Ok(parts
            .into_iter()
            .map(|part| {
                self.emit.produce(
                    Action::ReadLane { width: part.width, inactive },
                    &[part, from],
                    part.width,
                )
            })
            .collect())
    }

    fn data_parallel_move(
        &mut self,
        has_old: bool,
        intrinsic: &Intrinsic<'m>,
        lane: Scalar,
    ) -> Decoded<Vec<Scalar>> {
        let first = usize::from(has_old);
        let (control, zero_fills) =
            (intrinsic.immediate(first + 1)?, intrinsic.immediate(first + 4)? != 0);
        dpp_source(0, control).ok_or_else(|| intrinsic.unsupported())?;
        let (rows, banks) = (intrinsic.immediate(first + 2)?, intrinsic.immediate(first + 3)?);
        let source = formula!(|[lane, ..], control| dpp_source(lane, control).unwrap_or(NO_LANE));
        let source = self.emit.compute(source.giving(64).with(control), &[lane]);
        let enabled =
            formula!(|[lane, rows, banks, _], _| is_dpp_enabled(lane, rows, banks).into());
        let enabled = self.emit.compute(
            enabled.giving(1),
            &[lane, Scalar::constant(rows, 32), Scalar::constant(banks, 32)],
        );
        let old = if has_old {
            self.value(intrinsic.arguments[0])?
        } else {
            Self::filled(intrinsic.call.ty(), Scalar::undefined)?
        };
        let parts = self.value(intrinsic.arguments[first])?;
        let shuffle = |(part, old): (Scalar, Scalar)| {
            let fallback = if zero_fills { Scalar::constant(0, part.width) } else { old };
            let moved = self.emit.produce(
                Action::ReadLane { width: part.width, inactive: InactiveLane::Fallback },
                &[part, source, fallback],
                part.width,
            );
            self.emit.select(enabled, moved, old)
        };
        Ok(parts.into_iter().zip(old).map(shuffle).collect())
    }
}

/// The intrinsics that are a function of 32-bit words.
fn word_formula(name: &str) -> Option<Formula> {
    fn signed24(value: u64) -> u64 {
        sign_extend(value & ones::<u64>(24), 24)
    }
    fn turns(value: u64) -> f64 {
        Single::widen(value).fract() * std::f64::consts::TAU
    }
    Some(match name {
        "mul.u24" => {
            formula!(|[a, b, ..], _| int::mul(a & ones::<u64>(24), b & ones::<u64>(24), 32))
        }
        "mul.i24" => formula!(|[a, b, ..], _| int::mul(signed24(a), signed24(b), 32)),
        "ubfe" => formula!(|[a, low, len, _], _| (a >> (low & 31)) & ones::<u64>(len as u32 & 31)),
        "sbfe" => formula!(|[a, low, len, _], _| {
            let len = len as u32 & 31;
            sign_extend(int::ashr(a, low & 31, 32) & ones::<u64>(len), len) & ones::<u64>(32)
        }),
        "alignbyte" => {
            formula!(|[high, low, bytes, _], _| int::funnel_right(high, low, 8 * (bytes & 3), 32))
        }
        "sin" => formula!(|[a, ..], _| Single::round(turns(a).sin())),
        "cos" => formula!(|[a, ..], _| Single::round(turns(a).cos())),
        _ => return None,
    })
}
