//! The intrinsics that both vendors share.

use lowering::ir::{Call, IntPredicate, Opcode, Place, Type, Value};

use super::access::Location;
use super::decoder::Decoder;
use super::emitter::Scalar;
use super::float::{self, float_kind};
use super::integer::IntegerOp;
use super::shape::{self, Decoded, Unsupported};
use crate::sim::formula::{Spread, formula};
use crate::sim::program::{Action, Special};

/// A call of an intrinsic.
pub(super) struct Intrinsic<'m> {
    pub call: Call<'m>,
    pub arguments: Vec<Value<'m>>,
}

impl<'m> Intrinsic<'m> {
    pub(super) fn unsupported(&self) -> Unsupported {
        Unsupported(format!("the intrinsic `{}`", self.call.callee().name()))
    }

    /// The element type of the first argument.
    pub(super) fn operand_type(&self) -> Decoded<Type<'m>> {
        Ok(shape::elements(self.arguments.first().ok_or_else(|| self.unsupported())?.ty()).0)
    }

    /// An argument that has to be a constant.
    pub(super) fn immediate(&self, at: usize) -> Decoded<u64> {
        self.arguments
            .get(at)
            .and_then(|argument| argument.as_unsigned())
            .ok_or_else(|| self.unsupported())
    }
}

/// The axis that ends a name such as `workitem.id.x`, and the rest of the name.
pub(super) fn split_axis(name: &str) -> Option<(&str, usize)> {
    let (stem, axis) = name.rsplit_once('.')?;
    Some((stem, ["x", "y", "z"].iter().position(|&known| known == axis)?))
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn intrinsic(&mut self, name: &str, call: Call<'m>) -> Decoded<Vec<Scalar>> {
        let intrinsic = Intrinsic { call, arguments: call.arguments().collect() };
        let arguments = &intrinsic.arguments;
        match name.split_once('.') {
            Some(("amdgcn", name)) if self.is_amd() => {
                return self.amdgpu_intrinsic(name, &intrinsic);
            }
            Some(("nvvm", name)) if !self.is_amd() => {
                return self.nvptx_intrinsic(name, &intrinsic);
            }
            _ => {}
        }
        match name {
            "lifetime.start"
            | "lifetime.end"
            | "assume"
            | "donothing"
            | "sideeffect"
            | "prefetch"
            | "invariant.end"
            | "fake.use"
            | "experimental.noalias.scope.decl"
            | "var.annotation"
            | "pseudoprobe" => {}
            "trap" | "debugtrap" | "ubsantrap" => self.fault("traps"),
            "memcpy" | "memcpy.inline" | "memmove" => {
                let (to, from, bytes) = (
                    self.pointer_argument(call, 0)?,
                    self.pointer_argument(call, 1)?,
                    self.scalar(arguments[2])?,
                );
                self.mark_padding(arguments[0])?;
                self.copy_bytes(to, from, bytes);
            }
            "memset" | "memset.inline" => {
                let (to, byte, bytes) = (
                    self.pointer_argument(call, 0)?,
                    self.scalar(arguments[1])?,
                    self.scalar(arguments[2])?,
                );
                self.fill_bytes(to, byte, bytes);
            }
            "stackrestore" => {
                let mark = self.scalar(arguments[0])?;
                self.emit.effect(Action::RestoreStack, &[mark]);
            }
            _ => return self.valued_intrinsic(name, &intrinsic),
        }
        Ok(Vec::new())
    }

    fn pointer_argument(&mut self, call: Call<'m>, at: usize) -> Decoded<Location> {
        self.location(
            call.operand(at),
            call.attributes(Place::Parameter(at)).number("align").unwrap_or(1),
        )
    }

    pub(super) fn scalars<const N: usize>(
        &mut self,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<[Scalar; N]> {
        let scalars = intrinsic
            .arguments
            .iter()
            .take(N)
            .map(|&argument| self.scalar(argument))
            .collect::<Decoded<Vec<_>>>()?;
        scalars.try_into().map_err(|_| intrinsic.unsupported())
    }

    pub(super) fn clock(&mut self, ty: Type<'m>) -> Vec<Scalar> {
        let cycles = Scalar { width: 64, ..self.special(Special::Clock) };
        vec![self.emit.extract(cycles, 0, ty.bits() as u32)]
    }

    fn valued_intrinsic(&mut self, name: &str, intrinsic: &Intrinsic<'m>) -> Decoded<Vec<Scalar>> {
        let (ty, arguments) = (intrinsic.call.ty(), &intrinsic.arguments);
        let count = arguments.first().map_or(1, |first| shape::elements(first.ty()).1);
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            return self.reduce_vector(operation, intrinsic);
        }
        match name {
            "expect"
            | "expect.with.probability"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "ptr.annotation"
            | "annotation" => self.value(arguments[0]),
            "is.constant" | "invariant.start" => {
                Self::filled(ty, |width| Scalar::constant(0, width))
            }
            "objectsize" => Ok(vec![Scalar::constant(
                if intrinsic.immediate(1)? == 0 { u64::MAX } else { 0 },
                ty.bits() as u32,
            )]),
            "stacksave" => Ok(vec![self.emit.produce(Action::SaveStack, &[], ty.bits() as u32)]),
            "readcyclecounter" | "readsteadycounter" => Ok(self.clock(ty)),
            _ if name.ends_with(".with.overflow") => {
                let mut result = self.elementwise(arguments, count, |this, pair| {
                    this.emit.integer(&name[1..4], pair[0], pair[1])
                })?;
                result.extend(self.elementwise(arguments, count, |this, pair| {
                    let flag = this.emit.integer(name, pair[0], pair[1])?;
                    Ok(this.emit.regroup(&flag, 0, &[1]))
                })?);
                Ok(result)
            }
            "frexp" => {
                let mut result = self.elementwise(arguments, count, |this, a| {
                    this.float_function("frexp.mant", intrinsic, a)
                })?;
                let width = ty
                    .field(1)
                    .map_or(32, |(exponent, _)| shape::elements(exponent).0.bits() as u32);
                result.extend(self.elementwise(arguments, count, |this, a| {
                    this.float_exponent(intrinsic, a[0], width)
                })?);
                Ok(result)
            }
            "sincos" => {
                let mut half = |name| {
                    self.elementwise(arguments, count, |this, a| {
                        this.float_function(name, intrinsic, a)
                    })
                };
                Ok([half("sin")?, half("cos")?].concat())
            }
            _ => self.elementwise(arguments, count, |this, inputs| {
                this.element_intrinsic(name, intrinsic, inputs)
            }),
        }
    }

    fn element_intrinsic(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
        inputs: &[&[Scalar]],
    ) -> Decoded<Vec<Scalar>> {
        let (from, to) = (intrinsic.operand_type()?, shape::elements(intrinsic.call.ty()).0);
        let width = to.bits() as u32;
        Ok(match (name, inputs) {
            ("abs" | "ctpop" | "ctlz" | "cttz" | "bswap" | "bitreverse", [a, ..]) => {
                self.emit.integer(name, a, &[])?
            }
            (_, [a, b]) if IntegerOp::named(name).is_some() => self.emit.integer(name, a, b)?,
            ("fshl" | "fshr", &[&[high], &[low], &[amount]]) if width == 32 => {
                let funnel = match name {
                    "fshl" => {
                        formula!(|[high, low, by, _], _| (high << 32 | low) << (by & 31) >> 32)
                    }
                    _ => formula!(
                        |[high, low, by, _], _| (high << 32 | low) >> (by & 31) & 0xffff_ffff
                    ),
                };
                vec![
                    self.emit
                        .compute(funnel.giving(32).spreading(Spread::Moved), &[high, low, amount]),
                ]
            }
            ("fshl" | "fshr", [high, low, amount]) => {
                let whole = self.emit.regroup(
                    &[Scalar::constant(width.into(), 64)],
                    0,
                    &shape::limbs(width),
                );
                let amount = self.emit.integer("urem", amount, &whole)?;
                let rest = self.emit.integer("sub", &whole, &amount)?;
                let (left, right) = if name == "fshl" { (amount, rest) } else { (rest, amount) };
                let (high, low) = (
                    self.emit.integer("shl", high, &left)?,
                    self.emit.integer("lshr", low, &right)?,
                );
                self.emit.integer("or", &high, &low)?
            }
            ("scmp" | "ucmp", [a, b]) if width <= 64 => {
                let less = if name == "scmp" { IntPredicate::SLT } else { IntPredicate::ULT };
                let (below, above) = (self.emit.compare(less, a, b), self.emit.compare(less, b, a));
                vec![self.emit.select(
                    below,
                    Scalar::constant(u64::MAX, width),
                    Scalar { width, ..above },
                )]
            }
            ("ptrmask", &[&[pointer], &[mask]]) => vec![self.emit.and(pointer, mask)],
            ("is.fpclass", _) => {
                vec![self.emit.compute(float::class_test(float_kind(from)?), &inputs.concat())]
            }
            ("fptosi.sat", [a]) => self.cast(Opcode::FPToSI, a, from, to)?,
            ("fptoui.sat", [a]) => self.cast(Opcode::FPToUI, a, from, to)?,
            ("lround" | "llround" | "lrint" | "llrint", _) => {
                let rounded =
                    self.float_function(name.trim_start_matches('l'), intrinsic, inputs)?;
                self.cast(Opcode::FPToSI, &rounded, from, to)?
            }
            ("ldexp" | "powi", &[a, &[exponent]]) => {
                let exponent = self.emit.resize_signed(exponent, 64);
                self.float_function(name, intrinsic, &[a, &[exponent]])?
            }
            _ => self.float_function(name, intrinsic, inputs)?,
        })
    }

    /// The operation of that name, in the format of the intrinsic's first argument.
    pub(super) fn float_function(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
        inputs: &[&[Scalar]],
    ) -> Decoded<Vec<Scalar>> {
        let operation = float_kind(intrinsic.operand_type()?)
            .ok()
            .and_then(|kind| float::operation(name, kind));
        Ok(vec![
            self.emit.compute(operation.ok_or_else(|| intrinsic.unsupported())?, &inputs.concat()),
        ])
    }

    /// Like [`Self::float_function`], over all the intrinsic's arguments.
    pub(super) fn as_float_function(
        &mut self,
        name: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let count = shape::elements(intrinsic.call.ty()).1;
        self.elementwise(&intrinsic.arguments, count, |this, inputs| {
            this.float_function(name, intrinsic, inputs)
        })
    }

    pub(super) fn float_exponent(
        &mut self,
        intrinsic: &Intrinsic<'m>,
        value: &[Scalar],
        width: u32,
    ) -> Decoded<Vec<Scalar>> {
        let exponent =
            self.emit.compute(float::exponent(float_kind(intrinsic.operand_type()?)?), value);
        Ok(vec![self.emit.extract(exponent, 0, width.min(64))])
    }

    fn reduce_vector(
        &mut self,
        operation: &str,
        intrinsic: &Intrinsic<'m>,
    ) -> Decoded<Vec<Scalar>> {
        let parts = intrinsic
            .arguments
            .iter()
            .map(|&argument| self.value(argument))
            .collect::<Decoded<Vec<_>>>()?
            .concat();
        let mut elements = parts.chunks(shape::parts(intrinsic.call.ty())?.len());
        let first = elements.next().unwrap_or_default().to_vec();
        elements.try_fold(first, |total, element| match operation {
            "fadd" | "fmul" => self.float_function(operation, intrinsic, &[&total, element]),
            "fmin" | "fmax" => self.float_function(
                &format!("{}num", &operation[1..]),
                intrinsic,
                &[&total, element],
            ),
            "fminimum" | "fmaximum" => {
                self.float_function(&operation[1..], intrinsic, &[&total, element])
            }
            _ => self.emit.integer(operation, &total, element),
        })
    }

    /// The active lanes for which `vote` is true.
    pub(super) fn ballot(&mut self, vote: Scalar, width: u32) -> Scalar {
        let votes = self.emit.produce(Action::Ballot, &[vote], 64);
        self.emit.extract(votes, 0, width)
    }

    pub(super) fn active_lanes(&mut self, width: u32) -> Scalar {
        self.ballot(Scalar::constant(1, 1), width)
    }
}
