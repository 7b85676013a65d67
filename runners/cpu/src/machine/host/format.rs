//! C's `printf`, over arguments that are fetched as the format asks for them.

use fish_printf::{Arg, ToArg, printf_c_locale};

/// A larger width or precision counts as this.
const WIDEST: i64 = 4096;

/// The arguments after the format.
pub(super) trait Arguments {
    type Error;

    /// The next number or pointer, which has 4 or 8 bytes.
    fn number(&mut self, size: u32) -> Result<u64, Self::Error>;
    /// The next string, of which at most `most` bytes are wanted.
    fn string(&mut self, most: usize) -> Result<Vec<u8>, Self::Error>;
}

/// All that is between a `%` and its letter.
#[derive(Default)]
struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// The bits of an integer.
    bits: u32,
}

/// A conversion that C does not have is printed as it stands, and takes no argument.
pub(super) fn format<A: Arguments>(
    mut rest: &[u8],
    arguments: &mut A,
) -> Result<Vec<u8>, A::Error> {
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut rest, |byte| byte != b'%'));
        let start = rest;
        if rest.split_off_first().is_none() {
            return Ok(text);
        }
        let conversion = Conversion::parse(&mut rest, arguments)?;
        let letter = rest.split_off_first().map_or('\0', |&letter| char::from(letter));
        match conversion.apply(letter, arguments)? {
            Some(converted) => text.extend(converted),
            None => text.extend(&start[..start.len() - rest.len()]),
        }
    }
}

fn take_while<'t>(rest: &mut &'t [u8], is_wanted: impl Fn(u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| is_wanted(byte)).count());
    taken
}

/// A width or a precision, written out or given as an argument.
fn count<A: Arguments>(rest: &mut &[u8], arguments: &mut A) -> Result<i64, A::Error> {
    if let [b'*', after @ ..] = *rest {
        *rest = after;
        return Ok(i64::from(arguments.number(4)? as i32).clamp(-WIDEST, WIDEST));
    }
    let digits = take_while(rest, |byte| byte.is_ascii_digit()).iter();
    Ok(digits.fold(0, |count, digit| (10 * count + i64::from(digit - b'0')).min(WIDEST)))
}

impl Conversion {
    fn parse<A: Arguments>(rest: &mut &[u8], arguments: &mut A) -> Result<Self, A::Error> {
        let flags = take_while(rest, |byte| b"-+ #0".contains(&byte));
        let mut flags = String::from_utf8_lossy(flags).into_owned();
        let width = count(rest, arguments)?;
        flags.extend((width < 0).then_some('-'));
        let mut precision = None;
        if let [b'.', after @ ..] = *rest {
            *rest = after;
            precision = count(rest, arguments)?.try_into().ok();
        }
        let bits = match take_while(rest, |byte| b"hlLzjt".contains(&byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            _ => 64,
        };
        Ok(Self { flags, width: width.unsigned_abs() as usize, precision, bits })
    }

    fn apply<A: Arguments>(
        &self,
        letter: char,
        arguments: &mut A,
    ) -> Result<Option<Vec<u8>>, A::Error> {
        let unused = 64 - self.bits;
        let mut integer = || Ok(arguments.number(self.bits.max(32) / 8)? << unused);
        Ok(match letter {
            '%' => Some(vec![b'%']),
            'd' | 'i' => self.number(letter, (integer()? as i64 >> unused).to_arg()),
            'u' | 'o' | 'x' | 'X' => self.number(letter, (integer()? >> unused).to_arg()),
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                self.number(letter, f64::from_bits(arguments.number(8)?).to_arg())
            }
            'c' => Some(self.padded(vec![arguments.number(4)? as u8])),
            's' => Some(self.padded(arguments.string(self.precision.unwrap_or(usize::MAX))?)),
            'p' => Some(self.padded(match arguments.number(8)? {
                0 => "(nil)".into(),
                address => format!("{address:#x}").into(),
            })),
            _ => None,
        })
    }

    fn number(&self, letter: char, number: Arg<'_>) -> Option<Vec<u8>> {
        let width = if self.width > 0 { self.width.to_string() } else { String::new() };
        let precision = self.precision.map(|digits| format!(".{digits}")).unwrap_or_default();
        let (conversion, mut text) =
            (format!("%{}{width}{precision}{letter}", self.flags), String::new());
        printf_c_locale(&mut text, conversion.as_str(), &mut [number]).ok().map(|_| text.into())
    }

    fn padded(&self, text: Vec<u8>) -> Vec<u8> {
        let padding = vec![b' '; self.width.saturating_sub(text.len())];
        if self.flags.contains('-') { [text, padding] } else { [padding, text] }.concat()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Numbers, each of which also stands for the string `wavefront`.
    struct Numbers(std::vec::IntoIter<u64>);

    impl Arguments for Numbers {
        type Error = ();

        fn number(&mut self, size: u32) -> Result<u64, ()> {
            self.0.next().map(|number| number & u64::MAX >> (64 - 8 * size)).ok_or(())
        }

        fn string(&mut self, most: usize) -> Result<Vec<u8>, ()> {
            self.number(8).map(|_| "wavefront".bytes().take(most).collect())
        }
    }

    fn formatted(text: &str, numbers: &[u64]) -> Result<String, ()> {
        let bytes = format(text.as_bytes(), &mut Numbers(Vec::from(numbers).into_iter()))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    #[test]
    fn conversions_give_what_c_gives() {
        let (minus_two, pi) = (-2i64 as u64, std::f64::consts::PI.to_bits());
        let cases: [(&str, &[u64], &str); 7] = [
            ("%d %u %lld %hhu %#x", &[minus_two; 5], "-2 4294967294 -2 254 0xfffffffe"),
            ("%5d|%-5d|%05d|%+.3d", &[42; 4], "   42|42   |00042|+042"),
            ("%f %.2e %g %8.3lf", &[pi; 4], "3.141593 3.14e+00 3.14159    3.142"),
            ("%*d|%.*f", &[-4i64 as u64, 7, 1, pi], "7   |3.1"),
            ("%s|%.4s|%6.4s|%c", &[1, 1, 1, 65], "wavefront|wave|  wave|A"),
            ("%p %p %zu", &[0, 255, 1 << 40], "(nil) 0xff 1099511627776"),
            ("100%% é %y %", &[], "100% é %y %"),
        ];
        for (text, numbers, wanted) in cases {
            assert_eq!(formatted(text, numbers).as_deref(), Ok(wanted));
        }
        assert_eq!(formatted("%d", &[]), Err(()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn any_format_gives_text_of_bounded_length(text in "[%%%*.0-9hl#+ adefgcspxn-]{0,12}", numbers: [u64; 12]) {
            prop_assert!(formatted(&text, &numbers).unwrap().len() <= 12 * WIDEST as usize);
        }
    }
}
