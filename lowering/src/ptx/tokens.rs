//! Cuts PTX text into tokens, one at a time.

use super::syntax::{Number, SyntaxError};

/// The deepest that brackets and operators may nest.
const MAX_NESTING: u32 = 128;

/// The longer come first.
const PUNCTUATION: [&str; 32] = [
    ",", ";", "[", "]", "{", "}", "(", ")", "+", "-", "@", ":", "<<", ">>", "<=", ">=", "==", "!=",
    "&&", "||", "<", ">", "=", "!", "&", "|", "*", "/", "%", "^", "~", "?",
];

pub(super) type Parsed<T> = Result<T, SyntaxError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'t> {
    Name(&'t str),
    /// A directive or a modifier, without its dot.
    Dotted(&'t str),
    Number(Number),
    /// What is between double quotes.
    Text(&'t str),
    Mark(&'static str),
    End,
}

pub(super) struct Tokens<'t> {
    /// The next token, and its line.
    pub next: Token<'t>,
    pub line: u32,
    spelling: &'t str,
    rest: &'t str,
    nesting: u32,
}

impl<'t> Tokens<'t> {
    pub(super) fn new(text: &'t str) -> Parsed<Self> {
        let rest = text.trim_start_matches('\u{feff}');
        let mut tokens = Self { next: Token::End, line: 1, spelling: "", rest, nesting: 0 };
        tokens.advance()?;
        Ok(tokens)
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> SyntaxError {
        SyntaxError { line: self.line, problem: problem.into() }
    }

    pub(super) fn expected(&self, what: &str) -> SyntaxError {
        match self.next {
            Token::End => self.error(format!("expected {what}, but the text ends")),
            _ => self.error(format!("expected {what}, but found `{:.40}`", self.spelling)),
        }
    }

    /// Takes the next token.
    pub(super) fn advance(&mut self) -> Parsed<Token<'t>> {
        self.skip_blanks()?;
        let (token, len) = self.recognise()?;
        (self.spelling, self.rest) = self.rest.split_at(len);
        Ok(std::mem::replace(&mut self.next, token))
    }

    /// Takes the next token if it is that mark.
    pub(super) fn eat(&mut self, mark: &'static str) -> Parsed<bool> {
        self.eat_token(Token::Mark(mark))
    }

    pub(super) fn eat_token(&mut self, token: Token<'_>) -> Parsed<bool> {
        let is_next = self.next == token;
        if is_next {
            self.advance()?;
        }
        Ok(is_next)
    }

    pub(super) fn expect(&mut self, mark: &'static str) -> Parsed<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub(super) fn name(&mut self) -> Parsed<&'t str> {
        let Token::Name(name) = self.next else { return Err(self.expected("a name")) };
        self.advance().map(|_| name)
    }

    /// A name, and the dotted words that follow it.
    pub(super) fn dotted_name(&mut self) -> Parsed<String> {
        let mut name = self.name()?.to_owned();
        while let Token::Dotted(_) = self.next {
            name.push_str(self.spelling);
            self.advance()?;
        }
        Ok(name)
    }

    pub(super) fn text(&mut self) -> Parsed<&'t str> {
        let Token::Text(text) = self.next else { return Err(self.expected("a quoted text")) };
        self.advance().map(|_| text)
    }

    pub(super) fn count(&mut self) -> Parsed<u64> {
        let Token::Number(Number::Integer(count)) = self.next else {
            return Err(self.expected("a whole number"));
        };
        self.advance().map(|_| count as u64)
    }

    /// Items with commas between them, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(",")? {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(self.nested(&mut item)?);
        }
        Ok(items)
    }

    /// Runs a rule that may recurse.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("this nests more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = rule(self);
        self.nesting -= 1;
        parsed
    }

    /// Skips up to and including `mark`.
    pub(super) fn skip_past(&mut self, mark: &'static str) -> Parsed<()> {
        while self.next != Token::Mark(mark) && self.next != Token::End {
            self.advance()?;
        }
        self.expect(mark)
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            let len = match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\n' | b'\x0c' | b'\0', ..] => 1,
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => {
                    4 + self.rest[2..]
                        .find("*/")
                        .ok_or_else(|| self.error("a comment never ends"))?
                }
                _ => return Ok(()),
            };
            let (blank, rest) = self.rest.split_at(len);
            let lines = blank.bytes().filter(|&byte| byte == b'\n').count();
            (self.line, self.rest) = (self.line.saturating_add(lines as u32), rest);
        }
    }

    /// The token at the start of the rest, and its bytes.
    fn recognise(&self) -> Parsed<(Token<'t>, usize)> {
        let (rest, bytes) = (self.rest, self.rest.as_bytes());
        let word_end = |start: usize| start + word_len(&bytes[start..]);
        let name = || Ok((Token::Name(&rest[..word_end(1)]), word_end(1)));
        match bytes {
            [] => Ok((Token::End, 0)),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..] => name(),
            [b'%', ..] if word_end(1) > 1 => name(),
            [b'.', ..] if word_end(1) > 1 => {
                let mut end = word_end(1);
                while bytes[end..].starts_with(b"::") {
                    end = word_end(end + 2);
                }
                Ok((Token::Dotted(&rest[1..end]), end))
            }
            [b'0'..=b'9', ..] => {
                let spelling = &rest[..number_len(bytes)];
                let problem = || self.error(format!("`{spelling:.40}` is no number"));
                Ok((Token::Number(number(spelling).ok_or_else(problem)?), spelling.len()))
            }
            [b'"', ..] => {
                let len = text_len(&bytes[1..]).ok_or_else(|| self.error("a quote never ends"))?;
                Ok((Token::Text(&rest[1..=len]), len + 2))
            }
            _ => match PUNCTUATION.iter().find(|&mark| rest.starts_with(mark)) {
                Some(mark) => Ok((Token::Mark(mark), mark.len())),
                None => Err(self.error(format!("`{rest:.1}` has no meaning here"))),
            },
        }
    }
}

fn word_len(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(byte)).count()
}

fn text_len(bytes: &[u8]) -> Option<usize> {
    let mut len = 0;
    loop {
        len += match bytes.get(len..)? {
            [b'"', ..] => return Some(len),
            [] | [b'\n', ..] => return None,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
}

fn number_len(bytes: &[u8]) -> usize {
    let mut len = word_len(bytes);
    if bytes.get(len) == Some(&b'.') {
        len += 1 + word_len(&bytes[len + 1..]);
    }
    let awaits_exponent = matches!(bytes[len - 1], b'e' | b'E')
        && bytes[..len - 1].iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    if awaits_exponent && matches!(bytes.get(len), Some(b'+' | b'-')) {
        len += 1 + word_len(&bytes[len + 1..]);
    }
    len
}

fn number(spelling: &str) -> Option<Number> {
    let integer = |digits: &str, base| {
        let value = u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), base).ok()?;
        Some(Number::Integer(value as i64))
    };
    let digits = spelling.get(2..).unwrap_or_default();
    match spelling.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(digits, 16),
        [b'0', b'b' | b'B', ..] => integer(digits, 2),
        [b'0', b'f' | b'F', ..] if digits.len() == 8 => {
            u32::from_str_radix(digits, 16).ok().map(Number::Single)
        }
        [b'0', b'd' | b'D', ..] if digits.len() == 16 => {
            u64::from_str_radix(digits, 16).ok().map(f64::from_bits).map(Number::Double)
        }
        _ if spelling.contains(['.', 'e', 'E']) => spelling.parse().ok().map(Number::Double),
        [b'0', ..] => integer(spelling, 8),
        _ => integer(spelling, 10),
    }
}
