//! Telling IR that a newer LLVM wrote from IR that is merely wrong.

use super::llvm_version;
use crate::Error;

/// What comes before the writer's version: in `!llvm.ident`, and in the bitcode reader's errors.
const VERSION_SIGNS: [&str; 3] = ["clang version ", "LLVM version ", "Producer: 'LLVM"];
/// A later triple, as in `amdgpu9.42-amd-amdhsa`.
const TRIPLE_SIGNS: [&str; 2] = ["target triple = \"amdgpu", "is IR for `amdgpu"];
/// Later spellings of floats, in the parser's error and the line that it quotes. A hand can write
/// them too.
const FLOAT_SIGNS: [&str; 5] =
    ["floating point constant invalid for type", " f0x", " +inf", " -inf", " +qnan"];

/// The `error` that reading `ir` gave, with advice if a newer LLVM seems to have written it.
pub(super) fn explain(error: Error, ir: &[u8], name: &str) -> Error {
    let Error::Invalid(why) = &error else { return error };
    let texts = [str::from_utf8(ir).unwrap_or_default(), why];
    let major = |text: &str| text.split('.').next()?.parse::<u32>().ok();
    let ours = major(&llvm_version()).unwrap_or_default();
    let stated = texts.iter().flat_map(|text| VERSION_SIGNS.map(|sign| text.split_once(sign)));
    let origin = match stated.flatten().filter_map(|(_, rest)| major(rest)).max() {
        Some(theirs) if theirs > ours => format!("is from a newer LLVM ({theirs})"),
        _ if TRIPLE_SIGNS.iter().any(|sign| texts.iter().any(|text| text.contains(sign))) => {
            "is from a newer LLVM".to_owned()
        }
        _ if FLOAT_SIGNS.iter().any(|sign| why.contains(sign)) => {
            "may be from a newer LLVM".to_owned()
        }
        _ => return error,
    };
    Error::Invalid(format!(
        "{name} {origin}, and wavecheck reads the IR of LLVM {ours}. Test it with `--toolchain` and \
         that LLVM's folder, or make its machine code the source (.ptx, .s or .hsaco)\n{why}"
    ))
}

#[cfg(test)]
mod tests {
    use crate::OptLevel;
    use crate::ir::Machine;

    #[test]
    fn only_ir_with_a_sign_of_it_is_called_newer() {
        let machine = Machine::new("gfx942".parse().unwrap(), OptLevel::O2).unwrap();
        let refusal = |ir: &str| machine.load(ir.as_bytes(), "k.ll").err().unwrap().to_string();
        let ident = |version| format!("later\n!0 = !{{!\"clang version {version}.1.0\"}}");
        for (ir, said) in [
            (&*ident(23), "k.ll is from a newer LLVM (23)"),
            ("target triple = \"amdgpu9.42-amd-amdhsa\"", "k.ll is from a newer LLVM,"),
            ("@x = global float 1.000000e-01", "k.ll may be from a newer LLVM"),
        ] {
            assert!(refusal(ir).contains(said) && refusal(ir).contains("--toolchain"), "{ir}");
        }
        assert!(!refusal(&ident(19)).contains("newer"));
    }
}
