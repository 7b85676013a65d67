//! Whether inline assembly can wait for other threads, or leave its statement.
//!
//! Assembly that does neither cannot change where a workgroup's phases start and end. It can reach
//! a variable only through an address that it is given, and such a variable is in use throughout.

use crate::Vendor;

/// The PTX instructions that wait, end a thread, or run other code. `bra` stays in its statement.
const PTX_CONTROL: [&str; 7] = ["bar", "barrier", "mbarrier", "exit", "ret", "call", "brx"];

/// How AMD's mnemonics start. Any other word in their place is a directive or a macro, which can
/// stand for anything.
const AMD_FAMILIES: [&str; 8] =
    ["v_", "s_", "ds_", "global_", "flat_", "scratch_", "buffer_", "tbuffer_"];
/// Parts of the AMD mnemonics that wait, end a wave, or run other code.
const AMD_CONTROL: [&str; 9] =
    ["barrier", "endpgm", "pc_", "s_call", "s_rfe", "gws", "ordered", "halt", "sendmsg"];

pub(super) fn is_harmless(text: &str, vendor: Vendor) -> bool {
    let text = text.to_ascii_lowercase();
    match vendor {
        Vendor::Nvidia => {
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.%$".contains(c));
            let words = words.filter(|word| !word.starts_with("bar.warp."));
            !words.filter_map(|word| word.split('.').next()).any(|name| PTX_CONTROL.contains(&name))
        }
        Vendor::Amd => text.lines().filter_map(amd_mnemonic).all(|mnemonic| {
            AMD_FAMILIES.iter().any(|family| mnemonic.starts_with(family))
                && !AMD_CONTROL.iter().any(|part| mnemonic.contains(part))
        }),
    }
}

/// The first word of a line that is neither a label nor in a comment.
fn amd_mnemonic(line: &str) -> Option<&str> {
    let code = line.split(';').next()?.split("//").next()?;
    let word = code.split_whitespace().find(|word| !word.ends_with(':'))?;
    word.rsplit(':').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_shuffles_and_accesses_are_harmless() {
        let ptx = [
            "",
            "{ cvt.f32.f16 $0, $1;}\n",
            "{ .reg .pred p; shfl.sync.up.b32 r0|p, $1, $2, $3, $5; @p add.s32 r0, r0, $4; }",
            "LOOP: ld.acquire.gpu.u32 $0, [$1]; @p bra LOOP; membar.gl;",
            "bar.warp.sync 0xffffffff;",
        ];
        ptx.iter().for_each(|text| assert!(is_harmless(text, Vendor::Nvidia), "{text}"));
        let amd =
            ["", "; a note on s_barrier", "again: V_ADD_F32 $0, $1, $2\n\ts_waitcnt lgkmcnt(0)"];
        amd.iter().for_each(|text| assert!(is_harmless(text, Vendor::Amd), "{text}"));
    }

    #[test]
    fn barriers_exits_calls_and_raw_words_are_not() {
        let ptx =
            ["bar.sync 1, 64;", "{@p barrier.cta.arrive 1;}", "mov.u32 $0, 1;exit;", "call.uni f;"];
        ptx.iter().for_each(|text| assert!(!is_harmless(text, Vendor::Nvidia), "{text}"));
        let amd = [
            "s_nop 0\n s_barrier",
            "v_here:s_barrier_wait -1",
            "s_endpgm",
            "s_swappc_b64 s[30:31], s[4:5]",
            ".long 0xbf8a0000",
            "my_macro",
        ];
        amd.iter().for_each(|text| assert!(!is_harmless(text, Vendor::Amd), "{text}"));
    }
}
