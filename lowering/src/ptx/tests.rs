use proptest::prelude::*;

use super::{Number, Operand, Relocation, Statement, parse_fragment, parse_module};

const MODULE: &str = r#".version 8.0 // comment
.target sm_90, debug
.address_size 64
.extern .func (.param .b32 r) outside(.param .b64 a);
.global .attribute(.managed) .align 4 .u32 grid[][2] = {{1}, {2, 010}};
.global .u8 packed[3] = {1, 0xFF00(generic(grid) + 4)};
.visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 8 .b8 s[12]) .maxntid 64, 2
{
    .reg.b32 %r<4>, other; /* two
    lines */
    .loc 1 7 2, function_name $L__name+2, inlined_at 1 3 4
top:
    { @!%p ld.global.L2::128B.v2.f32 { %r1, _ }, [ %r2 + -0x10 ]; }
    table: .branchtargets top, top;
    shfl.sync.up.b32 %r1|%p, %tid.x, (1 << 2) | 1, -1.5e+1, 0f3F800000;
    call.uni (r), outside, (a);
}
.file 1 "k.cu"
.section .debug_str { .b8 1, 2 }
"#;

#[test]
fn a_module_is_read_whole() {
    let module = parse_module(MODULE).unwrap();
    let [grid, packed] = &module.variables[..] else { panic!() };
    assert_eq!((grid.size, grid.initial[8], grid.initial[12]), (16, 2, 8));
    let address = Relocation { at: 1, symbol: "grid".to_owned(), addend: 4, mask: 0xff00 };
    assert_eq!(packed.relocations, [address]);
    let kernel = &module.functions[1];
    let layout: Vec<_> = kernel.parameters.iter().map(|each| (each.size, each.alignment)).collect();
    assert_eq!(layout, [(8, 8), (12, 8)]);
    assert_eq!(kernel.directives["maxntid"], [64, 2]);
    assert_eq!(module.files[&1], "k.cu");
    let Some((15, Statement::Instruction(shuffle))) = kernel.body.as_ref().unwrap().get(8) else {
        panic!("{kernel:?}")
    };
    let constants = [Number::Integer(5), Number::Double(-15.0), Number::Single(1f32.to_bits())];
    assert_eq!(shuffle.operands[2..], constants.map(Operand::Number));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}{}", MODULE.replace('\n', "\r\n"));
    assert_eq!(format!("{:?}", parse_module(&saved)), format!("{:?}", parse_module(MODULE)));
}

#[test]
fn an_error_has_its_line() {
    for (good, bad, message) in [
        ("(a);", "(a)", "line 17 of the PTX: expected `,` or `;`, but found `}`"),
        ("0f3F800000", "0f3F8", "line 15 of the PTX: `0f3F8` is no number"),
        (
            ".reg.b32",
            ".reg.b33",
            "line 9 of the PTX: expected a state space or a type, but found `.b33`",
        ),
        ("packed[3]", "packed[1]", "line 6 of the PTX: `packed` is given too many values"),
        ("lines */", "", "line 9 of the PTX: a comment never ends"),
    ] {
        assert_eq!(parse_module(&MODULE.replace(good, bad)).unwrap_err().to_string(), message);
    }
}

#[test]
fn deep_nesting_is_refused() {
    for opener in ["(", "{", "[", "-", "1?", "a["] {
        let error = parse_fragment(&format!("mov.b32 a, {}", opener.repeat(100_000))).unwrap_err();
        assert!(error.problem.contains("nests more than"), "{opener}: {error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn damaged_text_is_read_or_refused_at_one_of_its_lines(
        edits in prop::collection::vec((0..MODULE.len(), 0..6usize, "[ -~\né]{0,3}|9{19}"), 1..4),
    ) {
        let mut text: Vec<char> = MODULE.chars().collect();
        for (at, len, new) in edits {
            text.splice(at.min(text.len())..(at + len).min(text.len()), new.chars());
        }
        let text = String::from_iter(text);
        if let Err(error) = parse_module(&text) {
            prop_assert!((1..=text.split('\n').count()).contains(&(error.line as usize)));
        }
    }
}
