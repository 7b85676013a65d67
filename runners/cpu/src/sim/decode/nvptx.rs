//! The `llvm.nvvm` intrinsics.

use lowering::ir::{Opcode, SyncScope};

use super::decoder::Decoder;
use super::emitter::Scalar;
use super::integer::IntegerOp;
use super::intrinsics::{Intrinsic, split_axis};
use super::shape::Decoded;
use crate::arith::float;
use crate::arith::int::{self, ones, sign_extend};
use crate::sim::formula::{Formula, formula};
use crate::sim::program::{Action, InactiveLane, Order, Reach, Special};

impl<'m> Decoder<'_, 'm> {
    pub(super) fn nvptx_intrinsic(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let fence = |scope| Action::Fence(Order::new(true, true, scope));
        let words: Vec<_> = name.split('.').filter(|&word| word != "aligned").collect();
        match words[..] {
            ["barrier", "cta", "sync", "all"] => {
                self.emit.effect(Action::Barrier { needs_fence: false }, &[])
            }
            ["membar", "cta"] => self.emit.effect(fence(SyncScope::Workgroup), &[]),
            ["membar", "gl" | "sys"] => self.emit.effect(fence(SyncScope::Device), &[]),
            ["bar", "warp", "sync"] => {
                let members: [_; 1] = self.scalars(intrinsic)?;
                self.emit.effect(Action::Converge { orders_memory: true }, &members);
            }
            ["nanosleep"] => {}
            ["barrier", "cta", "red", operation, "all"] => {
                return self.voting_barrier(operation, intrinsic);
            }
            ["read", "ptx", "sreg", "clock" | "clock64" | "globaltimer"] => {
                return Ok(self.clock(intrinsic.call.ty()));
            }
            ["read", "ptx", "sreg", ..] => {
                return Ok(vec![self.register(&words[3..].join("."), intrinsic)?]);
            }
            ["activemask"] => return Ok(vec![self.active_lanes(32)]),
            ["shfl" | "vote" | "match" | "redux", ..] if words.contains(&"sync") => {
                return self.collective(&words, intrinsic);
            }
            ["isspacep", space @ ("shared" | "local" | "global")] => {
                let [pointer] = self.scalars(intrinsic)?;
                let reach = match space {
                    "shared" => Reach::Lds,
                    "local" => Reach::Stack,
                    _ => Reach::Global,
                };
                return Ok(vec![self.points_into(pointer, reach)]);
            }
            _ => return self.nvptx_arithmetic(&words, intrinsic),
        }
        Ok(Vec::new())
    }

    fn register(&mut self, name: &str, intrinsic: &Intrinsic<'m>) -> Decoded<Scalar> {
        let mask = match (name, split_axis(name)) {
            (_, Some(("tid", axis))) => return Ok(self.special(Special::Thread(axis))),
            (_, Some(("ctaid", axis))) => return Ok(self.special(Special::Workgroup(axis))),
            (_, Some(("ntid", axis))) => return Ok(self.special(Special::BlockSize(axis))),
            (_, Some(("nctaid", axis))) => return Ok(self.special(Special::GridSize(axis))),
            ("laneid", _) => return Ok(self.special(Special::Lane)),
            ("warpid", _) => return Ok(self.special(Special::Wave)),
            ("dynamic_smem_size", _) => return Ok(self.special(Special::DynamicLds)),
            ("warpsize", _) => return Ok(Scalar::constant(32, 32)),
            ("lanemask.eq", _) => formula!(|[lane, ..], _| int::shl(1, lane, 32)),
            ("lanemask.lt", _) => formula!(|[lane, ..], _| ones(lane as u32)),
            ("lanemask.le", _) => formula!(|[lane, ..], _| ones(lane as u32 + 1)),
            ("lanemask.ge", _) => formula!(|[lane, ..], _| int::shl(u64::MAX, lane, 32)),
            ("lanemask.gt", _) => formula!(|[lane, ..], _| int::shl(u64::MAX, lane + 1, 32)),
            _ => return Err(intrinsic.unsupported()),
        };
        let lane = self.special(Special::Lane);
        Ok(self.emit.compute(mask.giving(32), &[lane]))
    }

    fn voting_barrier(
        &mut self,
        operation: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let [_, vote] = self.scalars(intrinsic)?;
        let counted = if operation == "and" { self.emit.not(vote) } else { vote };
        self.emit.effect(Action::Barrier { needs_fence: false }, &[counted]);
        let count = self.special(Special::BarrierVotes);
        Ok(vec![if operation == "popc" {
            count
        } else {
            self.emit.equality(count, Scalar::constant(0, 32), operation == "and")
        }])
    }

    /// The operations whose first argument names the lanes that take part; for `redux`, the last.
    fn collective(&mut self, words: &[&str], intrinsic: &Intrinsic<'m>) -> Decoded<Vec<Scalar>> {
        let [first, second] = self.scalars(intrinsic)?;
        let (members, value) = if words[0] == "redux" { (second, first) } else { (first, second) };
        self.emit.effect(Action::Converge { orders_memory: false }, &[members]);
        Ok(match *words {
            ["shfl", _, mode, ty] => {
                let ([_, _, by, bounds], lane) =
                    (self.scalars(intrinsic)?, self.special(Special::Lane));
                let mode = SHUFFLE_MODES
                    .iter()
                    .position(|&known| known == mode)
                    .ok_or_else(|| intrinsic.unsupported())? as u64;
                let source =
                    formula!(|[lane, by, bounds, _], mode| shuffle_source(mode, lane, by, bounds)
                        .unwrap_or(lane));
                let source = self.emit.compute(source.giving(32).with(mode), &[lane, by, bounds]);
                let mut result = vec![self.emit.produce(
                    Action::ReadLane { width: 32, inactive: InactiveLane::Undefined },
                    &[value, source],
                    32,
                )];
                if ty.ends_with('p') {
                    let in_range = formula!(|[lane, by, bounds, _], mode| shuffle_source(
                        mode, lane, by, bounds
                    )
                    .is_some()
                    .into());
                    result.push(
                        self.emit.compute(in_range.giving(1).with(mode), &[lane, by, bounds]),
                    );
                }
                result
            }
            ["vote", mode, _] => {
                let against = self.emit.not(value);
                let [ayes, noes] = [value, against].map(|vote| {
                    let votes = self.ballot(vote, 32);
                    self.emit.and(votes, members)
                });
                let (nobody, everybody) = (self.emit.is_zero(ayes), self.emit.is_zero(noes));
                vec![match mode {
                    "all" => everybody,
                    "any" => self.emit.not(nobody),
                    "uni" => self.emit.or(nobody, everybody),
                    _ => ayes,
                }]
            }
            ["match", "any", ..] => vec![self.emit.produce(Action::Match, &[value, members], 32)],
            ["match", "all", ..] => {
                let (alike, active) = (
                    self.emit.produce(Action::Match, &[value, members], 32),
                    self.active_lanes(32),
                );
                let present = self.emit.and(active, members);
                let all = self.emit.equality(alike, present, true);
                vec![self.emit.select(all, members, Scalar::constant(0, 32)), all]
            }
            ["redux", _, operation] => {
                let name = if matches!(operation, "min" | "max") {
                    &format!("s{operation}")
                } else {
                    operation
                };
                let combine =
                    IntegerOp::named(name).ok_or_else(|| intrinsic.unsupported())?.narrow(32);
                vec![self.emit.produce(Action::Reduce(combine), &[value, members], 32)]
            }
            _ => return Err(intrinsic.unsupported()),
        })
    }

    /// Approximate functions are computed exactly. Other rounding modes and `ftz` have no match here,
    /// except for the few that NVIDIA's maths library is built on.
    fn nvptx_arithmetic(
        &mut self,
        words: &[&str],
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let width = intrinsic.call.ty().bits() as u32;
        let function = match *words {
            [
                name @ ("sqrt" | "rcp" | "fma" | "floor" | "ceil" | "trunc" | "fabs"),
                ref rest @ ..,
            ] if is_plain(rest) => name,
            [name @ ("sqrt" | "rcp" | "rsqrt" | "sin" | "cos" | "tanh"), "approx", ..] => name,
            ["round", ref rest @ ..] if is_plain(rest) => "roundeven",
            ["ex2", "approx", ..] => "exp2",
            ["lg2", "approx", ..] => "log2",
            ["div", "approx" | "full", ..] | ["div", "rn", "f" | "d"] => "fdiv",
            ["add", "rn", "f" | "d"] => "fadd",
            ["mul", "rn", "f" | "d"] => "fmul",
            ["fmin", "f" | "d"] => "minnum",
            ["fmax", "f" | "d"] => "maxnum",
            [
                conversion
                @ ("f2i" | "f2ui" | "f2ll" | "f2ull" | "d2i" | "d2ui" | "d2ll" | "d2ull"),
                mode @ ("rn" | "rz" | "rm" | "rp"),
            ] => {
                let rounding = match mode {
                    "rn" => "roundeven",
                    "rm" => "floor",
                    "rp" => "ceil",
                    _ => "trunc",
                };
                let whole = self.as_float_function(rounding, intrinsic)?;
                let opcode = if conversion.contains('u') { Opcode::FPToUI } else { Opcode::FPToSI };
                return self.cast(opcode, &whole, intrinsic.operand_type()?, intrinsic.call.ty());
            }
            _ => {
                let formula = word_formula(words).ok_or_else(|| intrinsic.unsupported())?;
                let inputs = intrinsic
                    .arguments
                    .iter()
                    .map(|&argument| self.scalar(argument))
                    .collect::<Decoded<Vec<_>>>()?;
                return Ok(vec![self.emit.compute(formula.giving(width), &inputs)]);
            }
        };
        self.as_float_function(function, intrinsic)
    }
}

/// Whether an intrinsic's modifiers ask for nothing but IEEE's default behaviour.
fn is_plain(modifiers: &[&str]) -> bool {
    modifiers.iter().all(|modifier| matches!(*modifier, "rn" | "f" | "d"))
}

const SHUFFLE_MODES: [&str; 4] = ["up", "down", "bfly", "idx"];

/// The lane that `shfl.sync` reads, if that is in range. `bounds` packs a segment mask and a clamp.
fn shuffle_source(mode: u64, lane: u64, by: u64, bounds: u64) -> Option<u64> {
    let (by, segment) = (by & 31, (bounds >> 8) & 31);
    let limit = (lane & segment) | (bounds & 31 & !segment);
    let source = match mode {
        0 => return lane.checked_sub(by).filter(|&source| source >= limit),
        1 => lane + by,
        2 => lane ^ by,
        _ => (lane & segment) | (by & !segment),
    };
    (source <= limit).then_some(source)
}

fn saturate(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

fn word_formula(words: &[&str]) -> Option<Formula> {
    fn permute_bytes(both: u64, selectors: u64) -> u64 {
        let byte = |at: u64| {
            let (selector, byte) =
                (selectors >> (4 * at), both >> (8 * ((selectors >> (4 * at)) & 7)));
            (if selector & 8 == 0 { byte & 0xff } else { int::ashr(byte & 0xff, 7, 8) }) << (8 * at)
        };
        (0..4).map(byte).sum()
    }
    Some(match *words {
        ["mulhi", "s" | "i" | "ll"] => {
            formula!(|[a, b, ..], width| int::smul_high(a, b, width as u32))
        }
        ["mulhi", _] => formula!(|[a, b, ..], width| int::umul_high(a, b, width as u32)),
        ["mul24", "ui"] => {
            formula!(|[a, b, ..], _| int::mul(a & ones::<u64>(24), b & ones::<u64>(24), 32))
        }
        ["mul24", "i"] => formula!(|[a, b, ..], _| int::mul(
            sign_extend(a & ones::<u64>(24), 24),
            sign_extend(b & ones::<u64>(24), 24),
            32
        )),
        ["prmt"] => {
            formula!(|[low, high, selectors, _], _| permute_bytes(high << 32 | low, selectors))
        }
        ["saturate", "f"] => {
            formula!(|[a, ..], _| saturate(f32::from_bits(a as u32)).to_bits().into())
        }
        ["fma", "rm", "f"] => formula!(|[a, b, c, _], _| float::fma_directed(a, b, c, false)),
        ["fma", "rz", "f"] => formula!(|[a, b, c, _], _| float::fma_directed(a, b, c, true)),
        ["add", "rz", "f"] => {
            formula!(|[a, b, ..], _| float::fma_directed(a, 1f32.to_bits().into(), b, true))
        }
        ["d2i", "hi"] => formula!(|[a, ..], _| a >> 32),
        ["d2i", "lo"] => formula!(|[a, ..], _| a & ones::<u64>(32)),
        ["lohi", "i2d"] => formula!(|[low, high, ..], _| high << 32 | low),
        _ => return None,
    })
}
