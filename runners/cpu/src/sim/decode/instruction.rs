//! The instructions and constant expressions that only compute a value.

use std::ops::Range;

use lowering::ir::{Instruction, Opcode, Type, TypeKind, Value};

use super::decoder::Decoder;
use super::emitter::Scalar;
use super::float::{self, float_kind};
use super::shape::{self, Decoded, Unsupported};
use crate::arith::int::{ones, sign_extend};
use crate::memory::address::{LDS_APERTURE, STACK_APERTURE};
use crate::sim::formula::{Spread, formula};
use crate::sim::program::{Reach, slot};

/// An opcode as the IR spells it.
pub(super) fn mnemonic(opcode: Opcode) -> String {
    match opcode {
        Opcode::VAArg => "va_arg".to_owned(),
        _ => format!("{opcode:?}").to_lowercase(),
    }
}

pub(super) fn unsupported_opcode(opcode: Opcode) -> Unsupported {
    Unsupported(format!("the instruction `{}`", mnemonic(opcode)))
}

impl<'m> Decoder<'_, 'm> {
    /// Decodes anything but a phi or a terminator, and gives its value.
    pub(super) fn instruction(&mut self, instruction: Instruction<'m>) -> Decoded<Vec<Scalar>> {
        use Opcode::*;
        let operands: Vec<_> = instruction.operands().collect();
        let (opcode, count) = (instruction.opcode(), shape::elements(instruction.ty()).1);
        if let Some(predicate) = instruction.int_predicate() {
            return self.elementwise(&operands, count, |this, pair| {
                Ok(vec![this.emit.compare(predicate, pair[0], pair[1])])
            });
        }
        if let Some(predicate) = instruction.float_predicate() {
            let compare =
                float::comparison(predicate, float_kind(shape::elements(operands[0].ty()).0)?);
            return self.elementwise(&operands, count, |this, pair| {
                Ok(vec![this.emit.compute(compare, &pair.concat())])
            });
        }
        match (opcode, instruction.as_call()) {
            (Call, Some(call)) => self.call(call),
            (Alloca, _) => self.alloca(instruction),
            (Load | Store | AtomicRMW | AtomicCmpXchg | Fence, _) => {
                self.memory_instruction(instruction)
            }
            (Freeze, _) => Ok(self
                .value(operands[0])?
                .into_iter()
                .map(|part| self.emit.freeze(part))
                .collect()),
            (Select, _) => self.elementwise(&operands, count, |this, x| {
                Ok(this.emit.select_each(x[0][0], x[1], x[2]))
            }),
            (ExtractValue, _) => Ok(self.value(operands[0])?
                [member_parts(operands[0].ty(), &instruction.indices())?]
            .to_vec()),
            (InsertValue, _) => {
                let mut whole = self.value(operands[0])?;
                whole.splice(
                    member_parts(operands[0].ty(), &instruction.indices())?,
                    self.value(operands[1])?,
                );
                Ok(whole)
            }
            (ShuffleVector, _) => {
                let both = [self.value(operands[0])?, self.value(operands[1])?].concat();
                let undefined =
                    Self::filled(shape::elements(instruction.ty()).0, Scalar::undefined)?;
                let pick = |from: Option<usize>| {
                    from.and_then(|at| both.chunks(undefined.len()).nth(at)).unwrap_or(&undefined)
                };
                Ok(instruction.shuffle_mask().into_iter().flat_map(pick).copied().collect())
            }
            _ => self.operation(instruction.value()),
        }
    }

    /// Decodes what can be an instruction or a constant expression.
    pub(super) fn operation(&mut self, value: Value<'m>) -> Decoded<Vec<Scalar>> {
        use Opcode::*;
        let opcode =
            value.operation().ok_or_else(|| Unsupported(format!("the operand `{value}`")))?;
        let operands: Vec<_> = value.operands().collect();
        let (element, count) = shape::elements(value.ty());
        let name = mnemonic(opcode);
        match opcode {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr => {
                self.elementwise(&operands, count, |this, pair| {
                    match value.as_instruction().and_then(|it| this.emit.checked(it, pair)) {
                        Some(result) => Ok(vec![result]),
                        None => this.emit.integer(&name, pair[0], pair[1]),
                    }
                })
            }
            FAdd | FSub | FMul | FDiv | FRem | FNeg => {
                let operation = float::operation(&name, float_kind(element)?)
                    .ok_or_else(|| unsupported_opcode(opcode))?;
                self.elementwise(&operands, count, |this, inputs| {
                    Ok(vec![this.emit.compute(operation, &inputs.concat())])
                })
            }
            BitCast => {
                let parts = self.value(operands[0])?;
                Ok(self.emit.regroup(&parts, 0, &shape::widths(value.ty())?))
            }
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | FPExt | FPTrunc | FPToSI
            | FPToUI | SIToFP | UIToFP | AddrSpaceCast => {
                let from = shape::elements(operands[0].ty()).0;
                self.elementwise(&operands, count, |this, input| {
                    this.cast(opcode, input[0], from, element)
                })
            }
            GetElementPtr => self.element_pointer(value),
            ExtractElement => {
                let (vector, index) = (self.value(operands[0])?, self.scalar(operands[1])?);
                let mut picked = Self::filled(value.ty(), Scalar::undefined)?;
                for (at, element) in (0..).zip(vector.chunks(picked.len())) {
                    let is_it = self.emit.equality(index, Scalar::constant(at, 64), true);
                    picked = if at == 0 {
                        element.to_vec()
                    } else {
                        self.emit.select_each(is_it, element, &picked)
                    };
                }
                Ok(picked)
            }
            InsertElement => {
                let (vector, new, index) =
                    (self.value(operands[0])?, self.value(operands[1])?, self.scalar(operands[2])?);
                let insert = |(at, old)| {
                    let is_it = self.emit.equality(index, Scalar::constant(at, 64), true);
                    self.emit.select_each(is_it, &new, old)
                };
                Ok((0..).zip(vector.chunks(new.len())).flat_map(insert).collect())
            }
            _ => Err(unsupported_opcode(opcode)),
        }
    }

    fn element_pointer(&mut self, gep: Value<'m>) -> Decoded<Vec<Scalar>> {
        let displacement = gep.displacement().ok_or_else(|| Unsupported(format!("`{gep}`")))?;
        let operands: Vec<_> = [gep.operand(0)]
            .into_iter()
            .chain(displacement.scaled.iter().map(|&(index, _)| index))
            .collect();
        let reach = self.reach(shape::elements(gep.ty()).0).ok().filter(|_| gep.is_in_bounds());
        self.elementwise(&operands, shape::elements(gep.ty()).1, |this, inputs| {
            let &[mut pointer] = inputs[0] else {
                return Err(Unsupported(format!("a pointer of type `{}`", gep.ty())));
            };
            let mut constant = displacement.constant as u64;
            for (index, &(_, stride)) in inputs[1..].iter().zip(&displacement.scaled) {
                let constant = std::mem::take(&mut constant);
                pointer = this.step(pointer, index[0], [stride, constant], reach);
            }
            Ok(vec![if constant == 0 {
                pointer
            } else {
                this.step(pointer, Scalar::constant(constant, 64), [1, 0], reach)
            }])
        })
    }

    /// `pointer + index × stride + constant`. A pointer that has to stay in bounds comes with its
    /// reach. If it leaves the slot of an LDS or a local variable, it then points nowhere, so that
    /// it cannot land in another variable.
    fn step(
        &mut self,
        pointer: Scalar,
        index: Scalar,
        [stride, constant]: [u64; 2],
        bounded: Option<Reach>,
    ) -> Scalar {
        #[inline(always)]
        fn displacement([_, index, constant, stride]: [u64; 4], index_width: u64) -> u64 {
            sign_extend(index, index_width as u8 as u32).wrapping_mul(stride).wrapping_add(constant)
        }
        #[inline(always)]
        fn is_far(displacement: u64) -> bool {
            // Slots repeat every 32 bits, so that an index of `0u - 1` still names its variable.
            (displacement as u32).wrapping_add(slot::MAX_BYTES as u32) >= 2 * slot::MAX_BYTES as u32
        }
        let is_near =
            |known| !is_far(displacement([0, known, constant, stride], index.width.into()));
        let formula = match bounded.filter(|_| !index.known().is_some_and(is_near)) {
            Some(Reach::Lds | Reach::Stack) => formula!(|inputs, widths| {
                let by = displacement(inputs, widths);
                let moved = inputs[0].wrapping_add(by) & ones::<u64>((widths >> 8) as u32);
                if is_far(by) { slot::NOWHERE } else { moved }
            }),
            Some(Reach::Flat) => formula!(|inputs, widths| {
                let (by, aperture) = (displacement(inputs, widths), inputs[0] & !ones::<u64>(32));
                let has_slots = (aperture == LDS_APERTURE) | (aperture == STACK_APERTURE);
                if has_slots & is_far(by) {
                    aperture + slot::NOWHERE
                } else {
                    inputs[0].wrapping_add(by)
                }
            }),
            _ => formula!(|inputs, widths| {
                inputs[0].wrapping_add(displacement(inputs, widths))
                    & ones::<u64>((widths >> 8) as u32)
            }),
        };
        let widths = pointer.width << 8 | index.width;
        let inputs = [pointer, index, Scalar::constant(constant, 64), Scalar::constant(stride, 64)];
        self.emit
            .compute(formula.giving(pointer.width).with(widths).spreading(Spread::Upward), &inputs)
    }
}

/// Which of an aggregate's parts belong to the member at that path.
fn member_parts(mut ty: Type<'_>, path: &[u32]) -> Decoded<Range<usize>> {
    let count = |ty| shape::parts(ty).map(|parts| parts.len());
    let mut start = 0;
    for &index in path {
        let index = index as usize;
        (start, ty) = match ty.kind() {
            TypeKind::Array(element, _) => (start + index * count(element)?, element),
            TypeKind::Struct(fields) => (
                start
                    + fields[..index].iter().map(|&field| count(field)).sum::<Decoded<usize>>()?,
                fields[index],
            ),
            _ => return Err(Unsupported(format!("a member of `{ty}`"))),
        };
    }
    Ok(start..start + count(ty)?)
}
