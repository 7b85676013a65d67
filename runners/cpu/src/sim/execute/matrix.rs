//! Matrix instructions, whose operands and result are in the passing rows, a word to a row.

use super::step::Cpu;
use crate::check::{Origin, Taint};
use crate::lanes::{lanes, vectorised};
use crate::matrix::{Product, Word};
use crate::sim::program::Row;

impl Cpu<'_, '_> {
    /// The words of A, B and C follow each other, and those of the result take their place.
    pub(super) fn multiply(&mut self, product: &Product) {
        let (mask, registers) = (self.strand.mask, &self.wave.registers);
        let counts = product.sources.each_ref().map(|source| source.words());
        let rows = (0..counts.iter().sum::<usize>() as u32).map(Row::absolute);
        let words: Vec<Word> =
            rows.clone().map(|row| registers.get(row).map(|it| it as u32)).collect();
        let mut result = operands(&words, counts)[2].to_vec();
        result.resize(product.result.words(), [0; _]);
        vectorised(
            #[inline(always)]
            || product.multiply(operands(&words, counts), &mut result),
        );

        let absent = !mask & u64::MAX >> (64 - self.program.wave_size);
        let taints = rows.clone().filter_map(|row| registers.first_taint(row, mask));
        let mut cause = taints.map(|(_, taint)| taint).fold(Taint::default(), Taint::union);
        if absent != 0 {
            cause = cause.union(self.taint(1, Origin::InactiveLane));
        }
        let bits = |row, lane| {
            if absent >> lane & 1 != 0 { !0 } else { registers.taint(row, lane).bits as u32 }
        };
        let spoilt = (cause.bits != 0).then(|| {
            let tainted: Vec<Word> =
                rows.map(|row| std::array::from_fn(|lane| bits(row, lane))).collect();
            product.dependents(operands(&tainted, counts))
        });

        for (at, word) in result.iter().enumerate() {
            let (row, registers) = (Row::absolute(at as u32), &mut self.wave.registers);
            registers.set(row, mask, 32, |lanes| *lanes = *word);
            if let Some(spoilt) = &spoilt {
                for lane in lanes(mask) {
                    registers.add_taint(row, lane, cause.with_bits(spoilt[at][lane].into()));
                }
            }
        }
    }
}

fn operands(words: &[Word], [a, b, _]: [usize; 3]) -> [&[Word]; 3] {
    [&words[..a], &words[a..a + b], &words[a + b..]]
}
