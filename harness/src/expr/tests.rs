use proptest::prelude::*;

use super::Number::{Float, Int};
use super::*;

fn value(text: &str, i: usize) -> Result<Number, String> {
    let expr = parse(text, &[("BLOCK", Int(64))], true).map_err(|error| error.problem)?;
    Ok(expr.evaluator()(i)?)
}

#[test]
fn arithmetic_follows_c() {
    for (text, wanted) in [
        ("2 + 3 * 4 - 1", Int(13)),
        ("10 - 3 - 2", Int(5)),
        ("-7 / 2", Int(-3)),
        ("-7 % 2", Int(-1)),
        ("7 / 2.0", Float(3.5)),
        ("1 << 2 + 1", Int(8)),
        ("6 & 3 == 3", Int(0)),
        ("0xffffffffffffffffull", Int(u64::MAX.into())),
        ("1e-1 + 0x1e-1", Float(29.1)),
        ("-.inf", Float(f64::NEG_INFINITY)),
        ("i > 5 ? 1 : i > 2 ? 2 : 3", Int(2)),
        ("i == 5 || 1 / 0", Int(1)),
        ("max(BLOCK, i) + int(sqrt(10))", Int(67)),
        ("sum(k, 0, i, sum(j, 0, k, 1))", Int(10)),
    ] {
        assert_eq!(value(text, 5), Ok(wanted), "{text}");
    }
}

#[test]
fn mistakes_are_named() {
    for (text, wanted) in [
        ("1 / (i - 5)", "division by zero"),
        ("BLOKC", "no numeric param `BLOKC`"),
        ("2 3", "expected an operator"),
        ("(1 + 2", "ends where `)` should be"),
        ("1.5 & 1", "need integers"),
        ("1 << 200", "overflows"),
        ("sum(k, 0, 1 << 40, 1)", "terms"),
        (&"(".repeat(100_000), "more than 256 operands"),
    ] {
        let problem = value(text, 5).unwrap_err();
        assert!(problem.contains(wanted), "{text:.20}: {problem}");
    }
}

/// An expression with brackets around everything, and its value by Rust's arithmetic.
fn bracketed() -> impl Strategy<Value = (String, Option<i128>)> {
    let leaf = (-1000..1000i128).prop_map(|number| (format!("({number})"), Some(number)));
    leaf.prop_recursive(4, 24, 2, |inner| {
        (inner.clone(), 0..5usize, inner).prop_map(|((left, a), operator, (right, b))| {
            let apply = [
                i128::checked_add,
                i128::checked_sub,
                i128::checked_mul,
                i128::checked_div,
                i128::checked_rem,
            ][operator];
            (
                format!("({left} {} {right})", &"+-*/%"[operator..=operator]),
                a.zip(b).and_then(|(a, b)| apply(a, b)),
            )
        })
    })
}

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn integers_agree_with_rust((text, wanted) in bracketed()) {
        prop_assert_eq!(value(&text, 0).ok(), wanted.map(Int));
    }

    #[test]
    fn a_parsed_text_survives_brackets(text in "[-+*/%()<>=!&|^~?:,. 0-9eixé]{0,12}") {
        if parse(&text, &[], true).is_ok() {
            prop_assert_eq!(format!("{:?}", value(&format!("({text})"), 3)), format!("{:?}", value(&text, 3)));
        }
    }
}
