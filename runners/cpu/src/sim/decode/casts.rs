//! Conversions between scalar types, and between address spaces.

use lowering::ir::{Opcode, Space, Type};

use super::decoder::Decoder;
use super::emitter::{Emitter, Scalar};
use super::float::{self, float_kind};
use super::instruction::mnemonic;
use super::shape::{Decoded, Unsupported, limbs};
use crate::arith::int::ones;
use crate::memory::address::{self, Region};
use crate::sim::formula::{Spread, formula};
use crate::sim::program::{Reach, slot};

/// NVPTX's space of kernel parameters.
const NVPTX_PARAM: Space = Space(101);
/// The shared memory of a cluster, which here is always one block.
pub(super) const NVPTX_CLUSTER: Space = Space(7);

impl<'m> Decoder<'_, 'm> {
    pub(super) fn cast(
        &mut self,
        opcode: Opcode,
        value: &[Scalar],
        from: Type<'m>,
        to: Type<'m>,
    ) -> Decoded<Vec<Scalar>> {
        use Opcode::*;
        let width = to.bits() as u32;
        Ok(match (opcode, value) {
            (Trunc | ZExt | PtrToInt | PtrToAddr | IntToPtr, _) => {
                self.emit.regroup(value, 0, &limbs(width))
            }
            (SExt, &[value]) if width <= 64 => vec![self.emit.resize_signed(value, width)],
            (SExt, &[.., top]) => {
                let signs = vec![self.emit.sign_fill(top); limbs(width).len()];
                self.emit.regroup(&[value, &signs].concat(), 0, &limbs(width))
            }
            (FPExt | FPTrunc, _) => vec![
                self.emit.compute(float::conversion(float_kind(from)?, float_kind(to)?), value),
            ],
            (SIToFP | UIToFP, [_] | [_, _]) => {
                vec![self.emit.compute(
                    float::from_integer(float_kind(to)?, from.bits() as u32, opcode == SIToFP),
                    value,
                )]
            }
            (FPToSI | FPToUI, &[value]) if width <= 128 => {
                let convert = float::to_integer(float_kind(from)?, width > 64);
                self.emit.two_limbs(
                    convert,
                    width,
                    &[value, Scalar::constant((opcode == FPToSI).into(), 1)],
                )
            }
            (AddrSpaceCast, &[pointer]) => {
                let flat = self.flatten(pointer, self.reach(from)?);
                vec![self.unflatten(flat, self.reach(to)?, width)]
            }
            _ => {
                return Err(Unsupported(format!("`{}` from `{from}` to `{to}`", mnemonic(opcode))));
            }
        })
    }

    pub(super) fn reach(&self, pointer: Type<'m>) -> Decoded<Reach> {
        match pointer.space() {
            Some(Space::GENERIC) => Ok(Reach::Flat),
            Some(Space::GLOBAL | Space::CONSTANT) => Ok(Reach::Global),
            Some(NVPTX_PARAM) if !self.is_amd() => Ok(Reach::Global),
            Some(NVPTX_CLUSTER) if !self.is_amd() => Ok(Reach::Lds),
            Some(Space::LDS) => Ok(Reach::Lds),
            Some(Space::PRIVATE) => Ok(Reach::Stack),
            _ => Err(Unsupported(format!("a pointer of type `{pointer}`"))),
        }
    }

    /// The null pointer of LDS and of the stack. On AMDGPU, offset 0 is a real place.
    fn segment_null(&self, width: u32) -> Scalar {
        Scalar::constant(if self.is_amd() { u64::MAX } else { 0 }, width)
    }

    pub(super) fn flatten(&mut self, pointer: Scalar, reach: Reach) -> Scalar {
        if reach.aperture() == 0 {
            return pointer;
        }
        let widen = formula!(|[pointer, null, ..], aperture| if pointer == null {
            0
        } else {
            pointer.wrapping_add(aperture)
        });
        let null = self.segment_null(pointer.width);
        self.emit.compute(
            widen.giving(64).with(reach.aperture()).spreading(Spread::Upward),
            &[pointer, null],
        )
    }

    /// A flat pointer into other memory becomes one that no access can use.
    fn unflatten(&mut self, flat: Scalar, reach: Reach, width: u32) -> Scalar {
        if reach.aperture() == 0 {
            return flat;
        }
        let narrow = formula!(|[flat, null, mask, _], aperture| match address::locate(flat) {
            (Region::Null, 0) => null,
            (region, offset) if region == address::locate(aperture).0 => offset as u64 & mask,
            _ => slot::NOWHERE,
        });
        let inputs = [flat, self.segment_null(width), Scalar::constant(ones(width), width)];
        self.emit.compute(narrow.giving(width).with(reach.aperture()), &inputs)
    }
}

impl Emitter {
    /// Whether a flat pointer points into that memory.
    pub(crate) fn points_into(&mut self, flat: Scalar, reach: Reach) -> Scalar {
        let test = formula!(|[flat, ..], aperture| match address::locate(flat).0 {
            region @ (Region::Lds | Region::Stack) =>
                (region == address::locate(aperture).0).into(),
            _ => (aperture == 0).into(),
        });
        self.compute(test.giving(1).with(reach.aperture()), &[flat])
    }
}
