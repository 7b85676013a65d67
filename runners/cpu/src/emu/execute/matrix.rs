//! Matrix instructions, which use every lane whatever EXEC holds.

use std::borrow::Cow;

use crate::emu::instruction::{MatrixOp, MatrixSource};
use crate::emu::row::{Row, vectorised};
use crate::emu::wave::Wave;

impl MatrixOp {
    pub(super) fn execute(&self, wave: &mut Wave) {
        let sources = self.sources.each_ref().map(|source| match *source {
            MatrixSource::Registers(first, count) => {
                Cow::from(&wave.vectors[first.into()..][..count])
            }
            MatrixSource::Constant(words, count) => {
                (0..count).map(|at| -> Row { [words[at % 2]; _] }).collect()
            }
        });
        let written =
            usize::from(self.destination.0)..usize::from(self.destination.0) + self.destination.1;
        let mut result = wave.vectors[written.clone()].to_vec();
        vectorised(
            #[inline(always)]
            || self.product.multiply(sources.each_ref().map(Cow::as_ref), &mut result),
        );
        drop(sources);
        wave.vectors[written].copy_from_slice(&result);
    }
}
