//! AMD's waits and barriers, as intrinsics and as inline assembly.
//!
//! Waiting until a counter is 0 completes the writes that it counts, which is all that a release
//! to the workgroup takes. Any other count depends on the machine code, and completes nothing here.

use lowering::Target;
use lowering::ir::SyncScope;

use super::decoder::Decoder;
use crate::check::{Order, Spaces};
use crate::sim::program::Action;

/// 9 for gfx942, 11 for gfx1100.
fn generation(target: Target) -> usize {
    let digits = target.name().trim_start_matches("gfx").split(':').next().unwrap_or_default();
    digits.get(..digits.len().saturating_sub(2)).and_then(|major| major.parse().ok()).unwrap_or(9)
}

/// The spaces whose writes a wait completes, given its mnemonic and its immediate.
fn completed_by(mnemonic: &str, count: u64, target: Target) -> Option<Spaces> {
    let is_zero = |bits: u64| count & bits == 0;
    let (lds, global) = match (mnemonic, generation(target)) {
        ("s_waitcnt", ..=9) => (is_zero(0x0f00), is_zero(0xc00f)),
        // From gfx10 on, global stores have a counter of their own.
        ("s_waitcnt", 10) => (is_zero(0x3f00), false),
        ("s_waitcnt", 11) => (is_zero(0x03f0), false),
        // gfx12 ignores the immediate, and waits for everything.
        ("s_waitcnt" | "s_wait_idle", _) => (true, true),
        ("s_waitcnt_lgkmcnt" | "s_wait_dscnt", _) => (count == 0, false),
        ("s_waitcnt_vscnt" | "s_wait_storecnt", _) => (false, count == 0),
        ("s_wait_loadcnt_dscnt", _) => (is_zero(0x3f), false),
        ("s_wait_storecnt_dscnt", _) => (is_zero(0x3f), is_zero(0x3f00)),
        _ if mnemonic.starts_with("s_wait") && mnemonic.ends_with("cnt") => (false, false),
        _ => return None,
    };
    Some(Spaces { lds, global })
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}

/// The immediate that operands such as `vmcnt(0) & lgkmcnt(2)` or `null, 0` stand for, as far as
/// [`completed_by`] looks at it.
fn immediate(operands: &[&str], target: Target) -> Option<u64> {
    if let [only] | ["null", only] = operands {
        return number(only);
    }
    let (pairs, []) = operands.as_chunks() else { return None };
    pairs.iter().try_fold(0xffff, |all, &[counter, count]| {
        let field = match (counter, generation(target)) {
            ("lgkmcnt", 11) => 0x03f0,
            ("lgkmcnt", _) => 0x3f00,
            ("vmcnt", ..=9) => 0xc00f,
            ("vmcnt" | "expcnt", _) => 0,
            _ => return None,
        };
        Some(if number(count)? == 0 { all & !field } else { all })
    })
}

fn wait(spaces: Spaces) -> Option<Action> {
    let order = Order { spaces, ..Order::new(false, true, SyncScope::Workgroup) };
    (spaces.lds || spaces.global).then_some(Action::Fence(order))
}

impl Decoder<'_, '_> {
    /// An intrinsic such as `s.waitcnt`. `None` if it is no wait.
    pub(super) fn wait_intrinsic(&mut self, name: &str, count: u64) -> Option<()> {
        let action = wait(completed_by(&name.replace('.', "_"), count, self.target)?);
        action.into_iter().for_each(|action| self.emit.effect(action, &[]));
        Some(())
    }

    /// Inline assembly that only waits, sleeps or meets at a barrier. `None` for any other.
    /// `arguments` are the values of its constant inputs.
    pub(super) fn waiting_assembly(&mut self, text: &str, arguments: &[Option<u64>]) -> Option<()> {
        let mut text = text.to_owned();
        for (at, value) in arguments.iter().enumerate().rev() {
            text = text.replace(&format!("${at}"), &(*value)?.to_string());
        }
        let statements: Vec<Vec<_>> = text
            .lines()
            .filter_map(|line| line.split(';').next()?.split("//").next())
            .map(|line| line.split(|it: char| it.is_whitespace() || "(),&".contains(it)))
            .map(|words| words.filter(|word| !word.is_empty()).collect::<Vec<_>>())
            .filter(|words| !words.is_empty())
            .collect();
        let (mut rest, mut actions) = (&statements[..], Vec::new());
        while let [statement, others @ ..] = rest {
            rest = others;
            match statement[..] {
                ["s_nop" | "s_sleep" | "s_setprio", _] => {}
                ["s_barrier"] => actions.push(Action::Barrier { needs_fence: true }),
                ["s_barrier_signal", "-1"]
                    if rest.split_off_first()? == &["s_barrier_wait", "-1"] =>
                {
                    actions.push(Action::Barrier { needs_fence: true });
                }
                _ => {
                    let count = immediate(&statement[1..], self.target)?;
                    actions.extend(wait(completed_by(statement[0], count, self.target)?));
                }
            }
        }
        actions.into_iter().for_each(|action| self.emit.effect(action, &[]));
        Some(())
    }
}
