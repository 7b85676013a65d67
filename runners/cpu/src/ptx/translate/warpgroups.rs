//! `wgmma`. Each warp loads its share of the operands and makes its 16 rows of the product at once.

use lowering::ptx::Operand;

use super::matrices::register_type;
use super::memory::Address;
use super::statements::{Problem, Translated};
use super::step::{B32, B64, PREDICATE, Step};
use crate::matrix::Number;
use crate::matrix::nvidia::{self, Layout, described_offset, shape_named};
use crate::sim::decode::emitter::Scalar;
use crate::sim::formula::formula;
use crate::sim::program::{Reach, Special};

/// A warp's rows of A and of D, and the warps in a group.
const ROWS: usize = 16;
const WARPS: usize = 4;

impl Step<'_, '_> {
    pub(super) fn warpgroup(&mut self) -> Translated<()> {
        if self.one_of(&["fence", "commit_group", "wait_group", "mma_async"])? != "mma_async" {
            self.ignore_rest();
            return Ok(());
        }
        self.one_of(&["sync"])?;
        self.one_of(&["aligned"])?;
        let shape = self.take(shape_named).filter(|shape| shape[0] == ROWS * WARPS);
        let ([_, n, k], [d, a, b]) =
            (shape.ok_or(Problem::Unknown)?, [self.number()?, self.number()?, self.number()?]);
        let mut product = nvidia::product([ROWS, n, k], [a, b, d, d])
            .filter(|_| a.bits() >= 8 && b.bits() >= 8)
            .ok_or(Problem::Unknown)?;
        if matches!(d, Number::Integer { .. }) {
            product.saturates = self.has("satfinite");
        } else {
            product.sources[0].is_negated = self.immediate(4)? != 1;
            product.sources[1].is_negated = self.immediate(5)? != 1;
        }
        // Only 16-bit operands in memory have a flag for being transposed.
        let is_in_memory = [!matches!(self.operand(1)?, Operand::Vector(_)), true];
        let (mut flags, mut factors) = (6.., Vec::new());
        for (at, (number, lines)) in [(a, ROWS), (b, n)].into_iter().enumerate() {
            if !is_in_memory[at] {
                factors.push(self.read_vector(1, B32, product.sources[0].words())?);
                continue;
            }
            let flag = flags.next().filter(|_| number.bits() == 16);
            let is_transposed = flag.map_or(Ok(0), |flag| self.immediate(flag))? != 0;
            let layout = Layout::factor(number, lines, k).ok_or(Problem::Unknown)?;
            let descriptor = self.input(at + 1, B64)?;
            factors.push(self.load_described(descriptor, layout, is_transposed, at == 0)?);
        }
        let (accumulates, zero) = (self.input(3, PREDICATE)?, Scalar::constant(0, 32));
        let sums = self.read_vector(0, register_type(d), product.result.words())?;
        let emit = self.emit();
        let sums: Vec<_> =
            sums.into_iter().map(|sum| emit.select(accumulates, sum, zero)).collect();
        emit.meet_as_warp(false);
        let results = emit.multiply(product, [&factors[0], &factors[1], &sums]);
        self.results(&results, B32)
    }

    /// The lane's elements of a matrix in LDS. The warps have lines of their own if it `is_split`.
    fn load_described(
        &mut self,
        descriptor: Scalar,
        layout: Layout,
        is_transposed: bool,
        is_split: bool,
    ) -> Translated<Vec<Scalar>> {
        // A descriptor has only the low bits of an address, which do not say what variable it is in.
        let start =
            self.translator.surroundings.slots().and_then(|slots| slots.only_matrix_holder());
        let ambiguous = "`wgmma` in a kernel with several large shared variables";
        let start =
            Scalar::constant(start.ok_or_else(|| Problem::Unsupported(ambiguous.to_owned()))?, 32);
        let (warp, emit) = (self.special(Special::Wave), self.emit());
        let [mut line, along] = emit.first_element(layout);
        if is_split {
            let first = formula!(|[line, warp, ..], _| line
                .wrapping_add(warp % WARPS as u64 * ROWS as u64)
                & 0xffff);
            line = emit.compute(first.giving(32), &[line, warp]);
        }
        let bits = layout.number.bits();
        let width = if is_transposed { bits } else { 32 };
        let piece = |position| {
            let locate = formula!(|[descriptor, line, along, start], how| {
                let [is_transposed, size, more_lines, further] =
                    [0, 1, 2, 3].map(|at| how >> (16 * at) & 0xffff);
                let element = [(line & 0xffff) + more_lines, (along & 0xffff) + further];
                start & 0xffff_ffff
                    | described_offset(descriptor, element, size, is_transposed != 0)
            });
            let (more_lines, further) = layout.element(0, position);
            let how = (further as u64) << 48
                | (more_lines as u64) << 32
                | u64::from(bits / 8) << 16
                | u64::from(is_transposed);
            let pointer =
                emit.compute(locate.giving(32).with(how), &[descriptor, line, along, start]);
            Address { pointer, reach: Reach::Lds, offset: 0 }
        };
        let pieces: Vec<_> =
            (0..layout.per_lane()).step_by((width / bits).max(1) as usize).map(piece).collect();
        Ok(emit.move_pieces(&pieces, width, None))
    }
}
