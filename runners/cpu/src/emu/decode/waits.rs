//! Waits, and operations on caches.

use super::Decoder;
use super::statement::{Decoded, inside, number, unknown};
use crate::emu::flight::Counter;
use crate::emu::instruction::{CacheOp, Step};
use crate::emu::isa::Generation;

/// What a wait asks of one counter, by the assembler's name for it.
fn add_count(counts: &mut [Option<u8>; 4], name: &str, count: i64) -> Option<()> {
    let counters: &[_] = match name {
        "vmcnt" | "loadcnt" => &[Counter::Loads],
        "vscnt" | "storecnt" => &[Counter::Stores],
        "lgkmcnt" => &[Counter::Lds, Counter::Scalar],
        "dscnt" => &[Counter::Lds],
        "kmcnt" => &[Counter::Scalar],
        // These count exports and images.
        "expcnt" | "samplecnt" | "bvhcnt" => &[],
        _ => return None,
    };
    counters.iter().for_each(|&counter| counts[counter as usize] = Some(count as u8 & 63));
    Some(())
}

impl Decoder {
    fn counts(&self, text: &str) -> Option<[Option<u8>; 4]> {
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
        let mut counts = [None; 4];
        match mnemonic {
            "s_wait_idle" => counts = [Some(0); 4],
            "s_waitcnt" if self.isa.generation == Generation::Gfx12 => counts = [Some(0); 4],
            "s_waitcnt" => {
                for operand in operands.split(' ') {
                    let name = operand.split('(').next()?;
                    add_count(
                        &mut counts,
                        name,
                        number(inside(&operand[name.len()..], "(", ")")?)?,
                    )?;
                }
            }
            _ => {
                // A wait for two counters has the count of the second in its low byte.
                let immediate = number(operands.strip_prefix("null, ").unwrap_or(operands))?;
                let names = mnemonic.rsplit('_').take_while(|word| !word.starts_with("wait"));
                for (name, shift) in names.zip([0, 8]) {
                    add_count(&mut counts, name, immediate >> shift)?;
                }
            }
        }
        Some(counts)
    }

    pub(super) fn wait(&self, text: &str) -> Decoded<Step> {
        self.counts(text).map(Step::Wait).ok_or_else(|| unknown("instruction", text))
    }

    /// Gives nothing for an instruction of another class.
    pub(super) fn cache_operation(&self, text: &str) -> Option<Step> {
        let beyond_workgroup = ["sc1", "SCOPE_DEV", "SCOPE_SYS"].iter().any(|it| text.contains(it));
        let (counter, acquires) = match text.split(' ').next()? {
            "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_invl2" | "buffer_gl1_inv" => {
                (None, true)
            }
            "buffer_gl0_inv" => (None, false),
            "buffer_inv" => (None, beyond_workgroup),
            "buffer_wbl2" => (Some(Counter::Loads), false),
            "global_inv" => (Some(Counter::Loads), beyond_workgroup),
            "global_wb" => (Some(Counter::Stores), false),
            "global_wbinv" => (Some(Counter::Stores), beyond_workgroup),
            _ => return None,
        };
        Some(Step::Cache(CacheOp { counter, acquires }))
    }
}
