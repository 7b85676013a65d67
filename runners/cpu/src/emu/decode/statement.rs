//! The words of one line of assembly.
//!
//! Decoding takes operands and modifiers out one by one, and any that is left over makes the
//! instruction unsupported. That is how nothing can be skipped by oversight.

use results::{Cause, Finding};

pub(super) type Decoded<T> = Result<T, Finding>;

pub(super) fn unknown(what: &str, text: &str) -> Finding {
    Cause::Unsupported.because(format!("the {what} `{text}` is not emulated"))
}

/// A decimal or hexadecimal number, perhaps negative.
pub(super) fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    Some((magnitude.ok()? as i64).wrapping_mul(sign))
}

/// What is between `open` and `close`, if `text` starts with one and ends with the other.
pub(super) fn inside<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// The numbers of a list such as `1,0,3`.
pub(super) fn numbers(list: &str) -> Option<Vec<i64>> {
    list.split(',').map(|item| number(item.trim())).collect()
}

#[derive(Clone)]
pub(super) struct Statement<'a> {
    pub mnemonic: &'a str,
    /// The next one is last.
    operands: Vec<&'a str>,
    modifiers: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let mut depth = 0;
        let words = rest.split(|letter| {
            depth +=
                i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
            letter == ' ' && depth == 0
        });
        let (mut operands, mut modifiers, mut expects_operand) = (Vec::new(), Vec::new(), true);
        for word in words.filter(|word| !word.is_empty()) {
            if expects_operand {
                operands.push(word.trim_end_matches(','));
            } else {
                modifiers.push(word);
            }
            expects_operand = word.ends_with(',');
        }
        operands.reverse();
        Self { mnemonic, operands, modifiers }
    }

    pub(super) fn unknown(&self) -> Finding {
        unknown("instruction", self.mnemonic)
    }

    pub(super) fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub(super) fn next_if_any(&mut self) -> Option<&'a str> {
        self.operands.pop()
    }

    pub(super) fn next(&mut self) -> Decoded<&'a str> {
        self.next_if_any().ok_or_else(|| self.unknown())
    }

    pub(super) fn next_number(&mut self) -> Decoded<i64> {
        let text = self.next()?;
        number(text).ok_or_else(|| unknown("operand", text))
    }

    /// Swaps the next two operands.
    pub(super) fn reverse_next_two(&mut self) {
        if let [.., second, first] = &mut self.operands[..] {
            std::mem::swap(first, second);
        }
    }

    /// Takes the modifier `name` or `name:value`, and gives the value.
    pub(super) fn modifier(&mut self, name: &str) -> Option<&'a str> {
        let value = |text: &'a str| match text.strip_prefix(name)? {
            "" => Some(""),
            rest => rest.strip_prefix(':'),
        };
        let position = self.modifiers.iter().position(|text| value(text).is_some())?;
        value(self.modifiers.remove(position))
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    /// Takes a modifier, whose value `read` must understand.
    pub(super) fn value<T>(
        &mut self,
        name: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Decoded<Option<T>> {
        let known =
            |value| read(value).ok_or_else(|| unknown("modifier", &format!("{name}:{value}")));
        self.modifier(name).map(known).transpose()
    }

    /// Takes a modifier whose value is a number, which is 0 if it is absent.
    pub(super) fn number(&mut self, name: &str) -> Decoded<i64> {
        Ok(self.value(name, number)?.unwrap_or(0))
    }

    /// Takes a modifier such as `op_sel:[0,1]`.
    pub(super) fn switches(&mut self, name: &str, default: bool) -> Decoded<[bool; 4]> {
        let list = self.value(name, |list| numbers(inside(list, "[", "]")?))?.unwrap_or_default();
        Ok(std::array::from_fn(|at| list.get(at).map_or(default, |&switch| switch != 0)))
    }

    pub(super) fn finish(&self) -> Decoded<()> {
        match (self.operands.last(), self.modifiers.first()) {
            (Some(operand), _) => Err(unknown("operand", operand)),
            (_, Some(modifier)) => Err(unknown("modifier", modifier)),
            _ => Ok(()),
        }
    }
}
