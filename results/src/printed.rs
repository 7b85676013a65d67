//! The text that kernels print, at the lengths that results and reports keep.

use itertools::Itertools;

/// The bytes that a result keeps from each end of a long text.
const BYTES_PER_END: usize = 8 << 10;

/// `text`, without its middle if it is too long for a result.
pub fn shorten_printed(text: String) -> String {
    if text.len() <= 2 * BYTES_PER_END {
        return text;
    }
    let [end_of_head, start_of_tail] = [BYTES_PER_END, text.len() - BYTES_PER_END]
        .map(|cut| (cut..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len()));
    let left_out = start_of_tail - end_of_head;
    format!("{}\n[{left_out} bytes left out]\n{}", &text[..end_of_head], &text[start_of_tail..])
}

/// The last `count` lines, after a line that counts the others. Control characters are spelled
/// out, so that a kernel cannot drive the terminal.
pub(crate) fn last_lines(text: &str, count: usize) -> Vec<String> {
    let skipped = text.lines().count().saturating_sub(count);
    let spell = |c: char| {
        if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() }
    };
    let lines = text.lines().skip(skipped).map(|line| line.chars().map(spell).join(""));
    (skipped > 0).then(|| format!("[{skipped} earlier lines]")).into_iter().chain(lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_both_ends() {
        let text = shorten_printed(format!("first{}last", "é".repeat(20_000)));
        assert!(text.starts_with("firsté") && text.ends_with("élast"));
        assert!(text.contains("é\n[23624 bytes left out]\né"), "{}", text.len());
    }

    #[test]
    fn the_last_lines_hold_no_control_characters() {
        assert_eq!(last_lines("a\nb\n\x1b[2Jc\n", 2), ["[1 earlier lines]", "b", "\\u{1b}[2Jc"]);
    }
}
