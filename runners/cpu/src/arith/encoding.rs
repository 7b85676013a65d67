//! Floating-point formats narrower than a double, down to four bits, and rounding to them.

/// Which neighbour stands for a number that a format does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// The nearer one, or the even one.
    Nearest,
    /// The nearer one, or the one further from zero.
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// In the order of their numbers.
    pub(crate) const ALL: [Self; 5] =
        [Self::Nearest, Self::NearestAway, Self::Zero, Self::Down, Self::Up];

    /// Rounds to a whole number.
    #[inline]
    pub(crate) fn whole(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

/// The bit patterns that are no finite number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The highest exponent is for infinities and NaNs.
    Ieee,
    /// The highest magnitude is NaN.
    HighestIsNan,
    /// What would be -0 is NaN, and the bias is one more than usual.
    NegativeZeroIsNan,
    None,
}

/// A sign, then this many bits of exponent and of fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    exponent: u32,
    fraction: u32,
    specials: Specials,
}

impl Encoding {
    /// NVIDIA's 19 bits, which go at the top of a `float`.
    pub(crate) const TF32: Self = Self::ieee(8, 10);
    /// The Open Compute Project's formats.
    pub(crate) const E5M2: Self = Self::ieee(5, 2);
    pub(crate) const E4M3: Self = Self::new(4, 3, Specials::HighestIsNan);
    pub(crate) const E3M2: Self = Self::new(3, 2, Specials::None);
    pub(crate) const E2M3: Self = Self::new(2, 3, Specials::None);
    pub(crate) const E2M1: Self = Self::new(2, 1, Specials::None);
    /// Those of gfx942.
    pub(crate) const E5M2_FNUZ: Self = Self::new(5, 2, Specials::NegativeZeroIsNan);
    pub(crate) const E4M3_FNUZ: Self = Self::new(4, 3, Specials::NegativeZeroIsNan);

    const fn new(exponent: u32, fraction: u32, specials: Specials) -> Self {
        Self { exponent, fraction, specials }
    }

    pub(crate) const fn ieee(exponent: u32, fraction: u32) -> Self {
        Self::new(exponent, fraction, Specials::Ieee)
    }

    #[inline]
    fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The exponent of the least normal number.
    #[inline]
    fn least_exponent(self) -> i64 {
        2 - (1 << (self.exponent - 1)) - i64::from(self.specials == Specials::NegativeZeroIsNan)
    }

    /// The bits of the greatest finite number.
    #[inline]
    fn greatest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction) - 1,
            Specials::HighestIsNan => self.sign() - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign() - 1,
        }
    }

    /// A format without a NaN has its greatest number in that place.
    #[inline]
    fn nan(self) -> u64 {
        self.sign() - u64::from(self.specials != Specials::NegativeZeroIsNan)
    }

    /// The number that the low bits of `bits` stand for.
    #[inline]
    pub(crate) fn widen(self, bits: u64) -> f64 {
        let (magnitude, is_negative) = (bits & (self.sign() - 1), bits & self.sign() != 0);
        let value = match self.specials {
            Specials::NegativeZeroIsNan if is_negative && magnitude == 0 => f64::NAN,
            Specials::Ieee if magnitude == self.greatest() + 1 => f64::INFINITY,
            _ if magnitude > self.greatest() => f64::NAN,
            _ => {
                let doublings = (magnitude >> self.fraction).saturating_sub(1);
                let unit = self.least_exponent() + doublings as i64 - i64::from(self.fraction);
                (magnitude - (doublings << self.fraction)) as f64 * power_of_two(unit)
            }
        };
        if is_negative { -value } else { value }
    }

    /// The bits of `value`. Where IEEE 754 gives an infinity and the format has none, it is NaN.
    #[inline]
    pub(crate) fn round(self, value: f64, rounding: Rounding) -> u64 {
        let stays_finite = match rounding {
            Rounding::Zero => true,
            Rounding::Down => value > 0.0,
            Rounding::Up => value < 0.0,
            Rounding::Nearest | Rounding::NearestAway => false,
        };
        self.encode(value, rounding, stays_finite && value.is_finite())
    }

    /// Like [`Self::round`], with the greatest finite number for any that is greater.
    #[inline]
    pub(crate) fn round_finite(self, value: f64, rounding: Rounding) -> u64 {
        self.encode(value, rounding, true)
    }

    #[inline]
    fn encode(self, value: f64, rounding: Rounding, saturates: bool) -> u64 {
        if value.is_nan() {
            return self.nan();
        }
        let own_exponent = (value.abs().to_bits() >> 52) as i64 - 1023;
        let doublings = (own_exponent - self.least_exponent()).clamp(0, 1 << self.exponent);
        let unit = self.least_exponent() + doublings - i64::from(self.fraction);
        let units = rounding.whole(value * power_of_two(-unit)).abs() as u64;
        let magnitude = units.saturating_add((doublings as u64) << self.fraction);
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        match self.specials {
            Specials::NegativeZeroIsNan if magnitude == 0 => 0,
            _ if magnitude <= self.greatest() => sign | magnitude,
            _ if saturates => sign | self.greatest(),
            Specials::Ieee => sign | (self.greatest() + 1),
            _ => sign | self.nan(),
        }
    }
}

#[inline]
pub(super) fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
