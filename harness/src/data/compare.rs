//! Whether a buffer holds what was expected, and if not, how it differs.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use results::{Cause, Finding};
use serde::{Deserialize, Serialize};

use super::Element;
use crate::expr::Number;

/// What a buffer without `init` starts as. In every type it is huge, and not NaN, so that no
/// tolerance and no expected NaN lets an unwritten element pass.
pub(crate) const POISON: u8 = 0x7b;

const MOST_SHOWN: usize = 8;

/// How far a value may be from the expected one. Being within any one bound is enough.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tolerance {
    pub ulp: Option<u64>,
    pub abs: Option<f64>,
    pub rel: Option<f64>,
}

/// What counts as equal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Criteria {
    pub tolerance: Tolerance,
    /// The elements that are checked.
    pub range: Range<usize>,
    pub any_order: bool,
}

impl Tolerance {
    fn accepts(&self, element: Element, got: u64, wanted: u64) -> bool {
        let (distance, size) = match (element.decode(got), element.decode(wanted)) {
            (Number::Int(got), Number::Int(wanted)) => {
                (got.abs_diff(wanted) as f64, wanted.abs() as f64)
            }
            (got, wanted) => match (got.as_float(), wanted.as_float()) {
                (got, wanted) if got == wanted || (got.is_nan() && wanted.is_nan()) => return true,
                (got, wanted) if !got.is_finite() || !wanted.is_finite() => return false,
                (got, wanted) => ((got - wanted).abs(), wanted.abs()),
            },
        };
        distance <= self.abs.unwrap_or(0.0)
            || self.rel.is_some_and(|rel| distance <= rel * size)
            || self.ulp.is_some_and(|ulp| ulps(element, got, wanted) <= ulp.into())
    }
}

/// The value's place among all values of its type, with both zeros at 0.
fn rank(element: Element, bits: u64) -> i128 {
    let sign = 1 << (8 * element.size() - 1);
    match element.decode(bits) {
        Number::Int(value) => value,
        Number::Float(value) if value.is_nan() => i128::from(u64::MAX),
        Number::Float(_) if bits & sign != 0 => -i128::from(bits ^ sign),
        Number::Float(_) => bits.into(),
    }
}

fn ulps(element: Element, a: u64, b: u64) -> u128 {
    rank(element, a).abs_diff(rank(element, b))
}

/// Compares the buffer `name`, whose bytes `got` and `wanted` cover it whole.
pub(crate) fn compare(
    name: &str,
    element: Element,
    got: &[u8],
    wanted: &[u8],
    criteria: &Criteria,
    poisoned: bool,
) -> Option<Finding> {
    let Criteria { tolerance, range, any_order } = criteria;
    let [got, wanted] = [got, wanted].map(|bytes| {
        let checked = &bytes[range.start * element.size()..range.end * element.size()];
        let sorted = || {
            element
                .each(checked)
                .sorted_unstable_by_key(|&bits| rank(element, bits))
                .flat_map(|bits| element.bytes(bits))
        };
        if *any_order { sorted().collect() } else { Cow::from(checked) }
    });
    if got == wanted {
        return None;
    }

    let poison = u64::from_le_bytes([POISON; 8]) >> (64 - 8 * element.size());
    let (mut differing, mut unwritten, mut rows) = (0, 0, Vec::new());
    for (index, (got, wanted)) in range.clone().zip(element.each(&got).zip(element.each(&wanted))) {
        if got == wanted || tolerance.accepts(element, got, wanted) {
            continue;
        }
        differing += 1;
        unwritten += usize::from(poisoned && got == poison);
        if differing <= MOST_SHOWN {
            let bits = |value: u64| format!("{value:#0width$x}", width = 2 + 2 * element.size());
            let mut row = vec![
                index.to_string(),
                element.show(got),
                element.show(wanted),
                bits(got),
                bits(wanted),
            ];
            let has_nan =
                [got, wanted].iter().any(|&bits| element.decode(bits).as_float().is_nan());
            let distance =
                if has_nan { "-".to_owned() } else { ulps(element, got, wanted).to_string() };
            row.extend(element.integers().is_none().then_some(distance));
            rows.push(row);
        }
    }
    if differing == 0 {
        return None;
    }

    let header = ["index", "got", "wanted", "got bits", "wanted bits", "ulp"].map(str::to_owned);
    rows.insert(0, header[..rows[0].len()].to_vec());
    let order = if *any_order { ", after sorting both" } else { "" };
    let never = if unwritten > 0 {
        format!(", and {unwritten} still hold the poison that they started with")
    } else {
        String::new()
    };
    let table = results::terminal::plain_table(&rows, &[]);
    let message = format!(
        "`{name}`: {differing} of {} elements differ{order}{never}\n{}",
        range.len(),
        table.trim_end()
    );
    // One byte in 256 equals the poison by chance, so it proves nothing for byte buffers.
    let cause = if unwritten == differing && element.size() > 1 {
        Cause::Uninitialized
    } else {
        Cause::Mismatch
    };
    Some(cause.because(message))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn accepts(tolerance: Tolerance, got: f32, wanted: f32) -> bool {
        tolerance.accepts(Element::F32, got.to_bits().into(), wanted.to_bits().into())
    }

    fn ulp(count: u64) -> Tolerance {
        Tolerance { ulp: Some(count), ..Tolerance::default() }
    }

    #[test]
    fn special_values_match_only_themselves() {
        let loose = Tolerance { ulp: Some(u64::MAX), abs: Some(f64::INFINITY), rel: Some(1e9) };
        assert!(
            accepts(Tolerance::default(), f32::NAN, -f32::NAN)
                && accepts(Tolerance::default(), 0.0, -0.0)
        );
        assert!(!accepts(loose, f32::NAN, 1.0) && !accepts(loose, f32::MAX, f32::INFINITY));
    }

    #[test]
    fn large_integers_are_exact() {
        assert!(!Tolerance::default().accepts(Element::U64, u64::MAX, u64::MAX - 1));
    }

    #[test]
    fn a_failure_shows_the_elements_and_their_bits() {
        let bytes = |values: [f32; 3]| values.into_iter().flat_map(f32::to_le_bytes).collect_vec();
        let criteria = Criteria { tolerance: ulp(1), range: 0..3, any_order: false };
        let failure = compare(
            "out",
            Element::F32,
            &bytes([1.0, 2.5, 3.0]),
            &bytes([1.0, 2.0, 3.0]),
            &criteria,
            true,
        )
        .unwrap();
        assert_eq!(failure.cause, Cause::Mismatch);
        insta::assert_snapshot!(failure.message, @"
        `out`: 1 of 3 elements differ
        index  got  wanted    got bits  wanted bits      ulp
            1  2.5     2.0  0x40200000   0x40000000  2097152
        ");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn ulp_distance_counts_steps_across_zero(start in prop_oneof![-1e-44..1e-44f32, -1e9..1e9f32], steps in 1..40u64) {
            let end = (0..steps).fold(start, |value, _| value.next_up());
            prop_assert!(accepts(ulp(steps), end, start) && !accepts(ulp(steps - 1), end, start));
        }

        #[test]
        fn order_is_ignored_only_when_asked(values in prop::collection::vec(any::<i16>(), 2..20)) {
            let bytes = |values: &[i16]| values.iter().flat_map(|value| value.to_le_bytes()).collect_vec();
            let reversed = values.iter().rev().copied().collect_vec();
            for any_order in [true, false] {
                let criteria = Criteria { tolerance: Tolerance::default(), range: 0..values.len(), any_order };
                let failure = compare("out", Element::I16, &bytes(&values), &bytes(&reversed), &criteria, false);
                prop_assert_eq!(failure.is_none(), any_order || values == reversed);
            }
        }
    }
}
