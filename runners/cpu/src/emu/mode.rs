//! The hardware's MODE register, which says how floats are rounded and flushed.
//!
//! Instructions are decoded for one mode, so that running them never has to look at it.

use crate::arith::encoding::Rounding;

/// The bits of the MODE register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mode(pub u32);

impl Mode {
    /// Clamping makes a NaN zero.
    pub(super) const DX10_CLAMP: u32 = 1 << 8;
    /// Signalling NaNs are honoured, and output modifiers are not.
    pub(super) const IEEE: u32 = 1 << 9;
    /// Results of 16 and 8 bits that overflow become the largest finite number.
    pub(super) const SATURATES: u32 = 1 << 23;

    pub(super) fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// Of the four bits from `first` on, singles have the low two, and other widths the high two.
    fn setting(self, first: u32, width: u32) -> u32 {
        self.0 >> (first + if width == 32 { 0 } else { 2 }) & 3
    }

    pub(super) fn rounding(self, width: u32) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero]
            [self.setting(0, width) as usize]
    }

    pub(super) fn flushes_operands(self, width: u32) -> bool {
        self.setting(4, width) & 1 == 0
    }

    pub(super) fn flushes_results(self, width: u32) -> bool {
        self.setting(4, width) & 2 == 0
    }
}
