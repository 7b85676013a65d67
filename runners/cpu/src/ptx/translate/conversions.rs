//! `cvt`.

use lowering::ir::{FloatKind, FloatPredicate};
use lowering::ptx::{Kind, Type};

use super::floats::{Adjustment, kind_of, rounding_named};
use super::statements::{Problem, Translated};
use super::step::{B32, Step, is_signed};
use crate::arith::directed;
use crate::arith::encoding::{Encoding, Rounding};
use crate::arith::float::{BFloat, Double, Format, Half, Single};
use crate::arith::int::{sign_bit, sign_extend};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::decode::float::{self, for_format};
use crate::sim::formula::{Formula, formula};

/// The formats that a double can be rounded to: each one's name, the bits that it takes, and how
/// far it is from their low end.
const FORMATS: [(&str, Encoding, u32, u32); 9] = [
    ("f16", Encoding::ieee(5, 10), 16, 0),
    ("bf16", Encoding::ieee(8, 7), 16, 0),
    ("f32", Encoding::ieee(8, 23), 32, 0),
    ("tf32", Encoding::TF32, 32, 13),
    ("e4m3", Encoding::E4M3, 8, 0),
    ("e5m2", Encoding::E5M2, 8, 0),
    ("e3m2", Encoding::E3M2, 8, 0),
    ("e2m3", Encoding::E2M3, 8, 0),
    ("e2m1", Encoding::E2M1, 4, 0),
];

/// A type that `cvt` knows. Those that only it knows are mere bits in `ty`.
#[derive(Clone, Copy)]
struct Operand {
    ty: Type,
    /// An index into [`FORMATS`].
    format: Option<usize>,
}

impl Operand {
    fn named(word: &str) -> Option<Self> {
        let (name, count) = word.strip_suffix("x2").map_or((word, 1), |name| (name, 2));
        let format = FORMATS.iter().position(|format| format.0 == name);
        let bits = || Some(Type { kind: Kind::Bits, width: FORMATS[format?].2, count });
        Some(Self { ty: Type::named(word).or_else(bits).filter(|ty| ty.width <= 64)?, format })
    }

    fn is_float(self) -> bool {
        self.format.is_some() || self.ty.kind == Kind::Float
    }
}

/// One conversion, with its modifiers.
struct Conversion {
    to: Operand,
    from: Operand,
    rounding: Rounding,
    /// Whether it rounds to a whole number.
    is_whole: bool,
    stays_finite: bool,
    flush: Option<Adjustment>,
    clamp: Option<Adjustment>,
}

impl Step<'_, '_> {
    pub(super) fn convert(&mut self) -> Translated<()> {
        if self.has("pack") {
            return self.pack_saturated();
        }
        let whole = self.take(|word| rounding_named(word.strip_suffix('i')?));
        let conversion = Conversion {
            to: self.take(Operand::named).ok_or(Problem::Unknown)?,
            from: self.take(Operand::named).ok_or(Problem::Unknown)?,
            rounding: whole.or_else(|| self.take(rounding_named)).unwrap_or(Rounding::Nearest),
            is_whole: whole.is_some(),
            stays_finite: self.has("satfinite"),
            flush: self.flushes(),
            clamp: self.clamp(),
        };
        let (to, from) = (conversion.to.ty, conversion.from.ty);
        // Of two inputs, the first goes into the upper half.
        let inputs = match (to.count, from.count) {
            (2, 1) => vec![self.input(2, from)?, self.input(1, from)?],
            (1, 2) => return Err(Problem::Unknown),
            (_, count) => {
                let packed = self.input(1, from)?;
                self.emit().regroup(&[packed], 0, &vec![from.width; count as usize])
            }
        };
        let emit = self.emit();
        let parts = inputs.into_iter().map(|input| conversion.apply(emit, input));
        let parts = parts.collect::<Translated<Vec<_>>>()?;
        let result = emit.pack(&parts);
        self.results(&[result], to)
    }

    fn pack_saturated(&mut self) -> Translated<()> {
        let narrow = self.take(|word| {
            let kind = if word.starts_with('s') { Kind::Signed } else { Kind::Unsigned };
            let width = word.strip_prefix(['s', 'u'])?.parse().ok();
            Some(Type::new(kind, width.filter(|width| matches!(width, 2 | 4 | 8 | 16))?))
        });
        let (narrow, ..) =
            (narrow.ok_or(Problem::Unknown)?, self.one_of(&["sat"])?, self.one_of(&["s32"])?);
        let [high, low] = self.inputs(B32)?;
        let mut parts = vec![
            self.emit().saturate(low, true, narrow)?,
            self.emit().saturate(high, true, narrow)?,
        ];
        if self.has("b32") {
            parts.push(self.input(3, B32)?);
        }
        let result = self.emit().regroup(&parts, 0, &[32])[0];
        self.result(result)
    }
}

impl Conversion {
    fn apply(&self, emit: &mut Emitter, value: Scalar) -> Translated<Scalar> {
        let (to, from) = (self.to.ty, self.from.ty);
        if !self.from.is_float() && !self.to.is_float() {
            return match self.clamp {
                Some(_) => emit.saturate(value, is_signed(from), to),
                None => Ok(emit.resize(value, to.width, is_signed(from))),
            };
        }
        let result = if self.from.is_float() {
            let (value, kind) = self.read_float(emit, value);
            if !self.to.is_float() {
                return Ok(to_integer(emit, value, kind, to));
            }
            self.narrow(emit, value, kind)
        } else {
            self.round_integer(emit, value, kind_of(to).ok_or(Problem::Unknown)?)
        };
        Ok(kind_of(to).map_or(result, |kind| {
            let result =
                emit.adjust(result, kind, self.flush.filter(|_| kind == FloatKind::Single));
            emit.adjust(result, kind, self.clamp)
        }))
    }

    /// The input in a format that arithmetic knows, and a whole number if it is to be.
    fn read_float(&self, emit: &mut Emitter, value: Scalar) -> (Scalar, FloatKind) {
        fn whole<F: Format>() -> Formula {
            formula!(|[a, ..], mode| F::round(Rounding::ALL[mode as usize].whole(F::widen(a))))
        }
        let Some(kind) = kind_of(self.from.ty) else {
            let widen = formula!(|[a, ..], format| {
                let (_, encoding, _, shift) = FORMATS[format as usize];
                encoding.widen(a >> shift).to_bits()
            });
            let format = self.from.format.unwrap_or_default() as u64;
            return (emit.compute(widen.giving(64).with(format), &[value]), FloatKind::Double);
        };
        let value = emit.adjust(value, kind, self.flush.filter(|_| kind == FloatKind::Single));
        // A conversion to an integer truncates anyway.
        if !self.is_whole || (self.rounding == Rounding::Zero && !self.to.is_float()) {
            return (value, kind);
        }
        let round = for_format!(kind, whole()).giving(value.width).with(self.rounding as u64);
        (emit.compute(round, &[value]), kind)
    }

    fn narrow(&self, emit: &mut Emitter, value: Scalar, kind: FloatKind) -> Scalar {
        let is_usual = (self.is_whole || self.rounding == Rounding::Nearest) && !self.stays_finite;
        let format = match (kind_of(self.to.ty), self.to.format) {
            (Some(to), _) if to == kind && !self.stays_finite => return value,
            (Some(to), format) if is_usual || format.is_none() => {
                return emit.compute(float::conversion(kind, to), &[value]);
            }
            (_, format) => format.unwrap_or_default() as u64,
        };
        let value = emit.adjust(value, kind, self.clamp);
        let wide = emit.compute(float::conversion(kind, FloatKind::Double), &[value]);
        let round = formula!(|[a, ..], how| {
            let (_, encoding, _, shift) = FORMATS[how as usize >> 8];
            let round = if how & 1 == 0 { Encoding::round } else { Encoding::round_finite };
            round(encoding, f64::from_bits(a), Rounding::ALL[how as u8 as usize >> 1]) << shift
        });
        let how = format << 8 | (self.rounding as u64) << 1 | u64::from(self.stays_finite);
        emit.compute(round.giving(self.to.ty.width).with(how), &[wide])
    }

    fn round_integer(&self, emit: &mut Emitter, value: Scalar, kind: FloatKind) -> Scalar {
        fn rounded<F: Format>() -> Formula {
            formula!(|[a, sign_at, ..], mode| {
                let value = if sign_at == 0 {
                    a.into()
                } else {
                    (sign_extend(a, sign_at as u32) as i64).into()
                };
                directed::from_integer::<F>(value, Rounding::ALL[mode as usize])
            })
        }
        let from = self.from.ty;
        if self.rounding == Rounding::Nearest {
            return emit.compute(float::from_integer(kind, from.width, is_signed(from)), &[value]);
        }
        let sign_at = Scalar::constant(if is_signed(from) { from.width.into() } else { 0 }, 32);
        let round =
            for_format!(kind, rounded()).giving(self.to.ty.width).with(self.rounding as u64);
        emit.compute(round, &[value, sign_at])
    }
}

/// NaN gives 0, unless either side has 64 bits. Then it gives only the top bit.
fn to_integer(emit: &mut Emitter, value: Scalar, kind: FloatKind, to: Type) -> Scalar {
    let signed = Scalar::constant(is_signed(to).into(), 1);
    let result = emit.compute(float::to_integer(kind, false).giving(to.width), &[value, signed]);
    if value.width < 64 && to.width < 64 {
        return result;
    }
    let is_nan = emit.compute(float::comparison(FloatPredicate::UNO, kind), &[value, value]);
    emit.select(is_nan, Scalar::constant(sign_bit(to.width), to.width), result)
}
