//! Moving bits within and between scalars, in ways that keep track of which are defined.

use super::emitter::{Emitter, Scalar, Source};
use crate::arith::int::{ones, sign_extend};
use crate::sim::formula::{Spread, formula};

impl Emitter {
    /// The `width` bits of `value` from bit `low` on.
    pub(crate) fn extract(&mut self, value: Scalar, low: u32, width: u32) -> Scalar {
        if low == 0 && width >= value.width {
            return self.zero_extend(value, width);
        }
        if value.source == Source::Undefined {
            return Scalar::undefined(width);
        }
        let field =
            formula!(|[a, ..], field| (a >> (field >> 8)) & ones::<u64>(field as u8 as u32));
        self.compute(field.giving(width).with(low << 8 | width).spreading(Spread::Moved), &[value])
    }

    pub(crate) fn zero_extend(&mut self, value: Scalar, width: u32) -> Scalar {
        let widens_undefined = value.source == Source::Undefined && width > value.width;
        Scalar { width, ..if widens_undefined { self.snapshot(value) } else { value } }
    }

    /// Truncates or sign-extends.
    pub(crate) fn resize_signed(&mut self, value: Scalar, width: u32) -> Scalar {
        if width <= value.width {
            return self.extract(value, 0, width);
        }
        let extend = formula!(|[a, ..], widths| sign_extend(a, widths as u8 as u32)
            & ones::<u64>((widths >> 8) as u32));
        self.compute(
            extend.giving(width).with(width << 8 | value.width).spreading(Spread::Moved),
            &[value],
        )
    }

    /// 64 copies of the sign bit.
    pub(crate) fn sign_fill(&mut self, value: Scalar) -> Scalar {
        let sign = self.extract(value, value.width - 1, 1);
        self.resize_signed(sign, 64)
    }

    fn concatenate(&mut self, low: Scalar, high: Scalar) -> Scalar {
        let width = low.width + high.width;
        if high.known() == Some(0) {
            return self.zero_extend(low, width);
        }
        let join = formula!(|[low, high, ..], shift| low | high << shift);
        self.compute(join.giving(width).with(low.width).spreading(Spread::Moved), &[low, high])
    }

    /// Lays `parts` end to end, drops the first `skip` bits, and cuts the rest into `widths`.
    /// Past the end come zeros.
    pub(crate) fn regroup(
        &mut self,
        parts: &[Scalar],
        mut skip: u32,
        widths: &[u32],
    ) -> Vec<Scalar> {
        let mut rest = parts;
        let mut next_bits = |emitter: &mut Self, wanted: u32| {
            while let Some((first, others)) =
                rest.split_first().filter(|(first, _)| first.width <= skip)
            {
                (skip, rest) = (skip - first.width, others);
            }
            let Some(&part) = rest.first() else { return Scalar::constant(0, wanted) };
            let piece = emitter.extract(part, skip, wanted.min(part.width - skip));
            skip += piece.width;
            piece
        };
        let group = |&width: &u32| {
            let mut group = next_bits(self, width);
            while group.width < width {
                let more = next_bits(self, width - group.width);
                group = self.concatenate(group, more);
            }
            group
        };
        widths.iter().map(group).collect()
    }

    pub(crate) fn select(&mut self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        match condition.known() {
            Some(0) => no,
            Some(_) => yes,
            None => {
                let select = formula!(
                    |[condition, yes, no, _], _| no ^ ((yes ^ no) & condition.wrapping_neg())
                );
                self.compute(
                    select.giving(yes.width).spreading(Spread::Select),
                    &[condition, yes, no],
                )
            }
        }
    }

    pub(crate) fn select_each(
        &mut self,
        condition: Scalar,
        yes: &[Scalar],
        no: &[Scalar],
    ) -> Vec<Scalar> {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(condition, yes, no)).collect()
    }

    pub(crate) fn and(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.compute(
            formula!(|[a, b, ..], _| a & b).giving(a.width).spreading(Spread::And),
            &[a, b],
        )
    }

    pub(crate) fn or(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.compute(formula!(|[a, b, ..], _| a | b).giving(a.width).spreading(Spread::Or), &[a, b])
    }

    pub(crate) fn xor(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.compute(
            formula!(|[a, b, ..], _| a ^ b).giving(a.width).spreading(Spread::Bitwise),
            &[a, b],
        )
    }

    pub(crate) fn not(&mut self, a: Scalar) -> Scalar {
        self.xor(a, Scalar::constant(u64::MAX, a.width))
    }

    /// Whether `a == b` comes out as `wanted`.
    pub(crate) fn equality(&mut self, a: Scalar, b: Scalar, wanted: bool) -> Scalar {
        // Baseline x86-64 has no vector comparison of 64-bit numbers, but has this.
        let differs =
            formula!(|[a, b, ..], flip| (((a ^ b) | (a ^ b).wrapping_neg()) >> 63) ^ flip);
        self.compute(differs.giving(1).with(wanted).spreading(Spread::Equality), &[a, b])
    }

    pub(crate) fn is_zero(&mut self, a: Scalar) -> Scalar {
        self.equality(a, Scalar::constant(0, a.width), true)
    }
}
