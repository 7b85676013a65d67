//! The syntax of expressions: C's operators and precedence, and a few functions.

use lowering::names::suggest;

use super::number::{Binary, Unary};
use super::{Expr, Number};

/// Operators and calls, which bounds how deep parsing and evaluation recurse.
const MOST_OPERATIONS: usize = 256;

/// Longer spellings first, with C's precedence.
#[rustfmt::skip]
const OPERATORS: [(&str, u8, Option<Binary>); 18] = [
    ("||", 1, None), ("&&", 2, None),
    ("==", 6, Some(Binary::Equal)), ("!=", 6, Some(Binary::Unequal)),
    ("<=", 7, Some(Binary::AtMost)), (">=", 7, Some(Binary::AtLeast)),
    ("<<", 8, Some(Binary::ShiftLeft)), (">>", 8, Some(Binary::ShiftRight)),
    ("|", 3, Some(Binary::Or)), ("^", 4, Some(Binary::Xor)), ("&", 5, Some(Binary::And)),
    ("<", 7, Some(Binary::Less)), (">", 7, Some(Binary::Greater)),
    ("+", 9, Some(Binary::Add)), ("-", 9, Some(Binary::Subtract)),
    ("*", 10, Some(Binary::Multiply)), ("/", 10, Some(Binary::Divide)), ("%", 10, Some(Binary::Remainder)),
];

#[derive(Clone, Copy)]
enum Function {
    Of1(Unary),
    Of2(Binary),
    Sum,
}

#[rustfmt::skip]
const FUNCTIONS: [(&str, Function); 14] = [
    ("abs", Function::Of1(Unary::Abs)), ("int", Function::Of1(Unary::Int)), ("float", Function::Of1(Unary::Float)),
    ("floor", Function::Of1(Unary::Floor)), ("ceil", Function::Of1(Unary::Ceil)), ("sqrt", Function::Of1(Unary::Sqrt)),
    ("exp", Function::Of1(Unary::Exp)), ("log", Function::Of1(Unary::Log)), ("sin", Function::Of1(Unary::Sin)),
    ("cos", Function::Of1(Unary::Cos)), ("min", Function::Of2(Binary::Min)), ("max", Function::Of2(Binary::Max)),
    ("pow", Function::Of2(Binary::Pow)), ("sum", Function::Sum),
];

#[rustfmt::skip]
const CONSTANTS: [(&str, Number); 4] = [
    ("true", Number::Int(1)), ("false", Number::Int(0)),
    ("inf", Number::Float(f64::INFINITY)), ("nan", Number::Float(f64::NAN)),
];

#[derive(Debug, PartialEq)]
pub(crate) struct ParseError {
    pub problem: String,
    pub advice: Option<String>,
}

type Parsed<T = Expr> = Result<T, ParseError>;

/// Parses `text` over the numeric `params`. `indexed` says whether it may use `i`.
pub(crate) fn parse(text: &str, params: &[(&str, Number)], indexed: bool) -> Parsed {
    let counters = vec![if indexed { "i" } else { "" }];
    let mut parser = Parser { rest: text, params, counters, operations: 0 };
    let expr = parser.choice()?;
    if parser.rest.trim().is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    params: &'a [(&'a str, Number)],
    counters: Vec<&'a str>,
    operations: usize,
}

impl<'a> Parser<'a> {
    fn choice(&mut self) -> Parsed {
        let condition = self.operation(0)?;
        if !self.accept("?") {
            return Ok(condition);
        }
        let yes = self.choice()?;
        self.require(":")?;
        Ok(Expr::Choice(Box::new([condition, yes, self.choice()?])))
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn operation(&mut self, floor: u8) -> Parsed {
        let mut left = self.operand()?;
        loop {
            let next = OPERATORS
                .into_iter()
                .find(|(spelling, ..)| self.rest.trim_start().starts_with(spelling));
            let Some((spelling, precedence, operator)) =
                next.filter(|&(_, precedence, _)| precedence > floor)
            else {
                return Ok(left);
            };
            self.accept(spelling);
            let right = self.operation(precedence)?;
            let truth = |expr| {
                Expr::Binary(Binary::Unequal, Box::new([expr, Expr::Constant(Number::Int(0))]))
            };
            left = match operator {
                Some(operator) => folded(Expr::Binary(operator, Box::new([left, right]))),
                None if spelling == "&&" => {
                    Expr::Choice(Box::new([left, truth(right), Expr::Constant(Number::Int(0))]))
                }
                None => {
                    Expr::Choice(Box::new([left, Expr::Constant(Number::Int(1)), truth(right)]))
                }
            };
        }
    }

    fn operand(&mut self) -> Parsed {
        self.operations += 1;
        if self.operations > MOST_OPERATIONS {
            let problem = format!("the expression has more than {MOST_OPERATIONS} operands");
            return Err(ParseError {
                problem,
                advice: Some("put the values in a file".to_owned()),
            });
        }
        for (sign, operator) in [("-", Unary::Negate), ("!", Unary::Not), ("~", Unary::Complement)]
        {
            if self.accept(sign) {
                return Ok(folded(Expr::Unary(operator, Box::new(self.operand()?))));
            }
        }
        if self.accept("+") {
            return self.operand();
        }
        if self.accept("(") {
            let inner = self.choice()?;
            return self.require(")").map(|()| inner);
        }
        let word = self.word()?;
        if self.accept("(") { self.call(word) } else { self.atom(word) }
    }

    fn atom(&self, word: &str) -> Parsed {
        if let Some(depth) = self.counters.iter().rposition(|&counter| counter == word) {
            return Ok(Expr::Counter(depth));
        }
        let param = self.params.iter().rev().find(|(name, _)| *name == word);
        // YAML writes `.inf` and `.nan`.
        let constant = || {
            CONSTANTS
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(word.trim_start_matches('.')))
        };
        if let Some(number) =
            param.or_else(constant).map(|&(_, number)| number).or_else(|| literal(word))
        {
            return Ok(Expr::Constant(number));
        }
        let known = self
            .params
            .iter()
            .map(|&(name, _)| name)
            .chain(self.counters.iter().copied())
            .filter(|name| !name.is_empty());
        Err(match word {
            "i" => ParseError {
                problem: "there is no index `i` here".to_owned(),
                advice: Some("only `init` and `expect` have one".to_owned()),
            },
            _ if !starts_a_name(word) => {
                ParseError { problem: format!("`{word}` is not a number"), advice: None }
            }
            _ => ParseError {
                problem: format!("there is no numeric param `{word}`"),
                advice: Some(suggest(word, known)),
            },
        })
    }

    fn call(&mut self, name: &str) -> Parsed {
        let Some((_, function)) = FUNCTIONS.into_iter().find(|&(known, _)| known == name) else {
            let advice = suggest(name, FUNCTIONS.map(|(known, _)| known));
            return Err(ParseError {
                problem: format!("there is no function `{name}`"),
                advice: Some(advice),
            });
        };
        let call = match function {
            Function::Of1(operator) => folded(Expr::Unary(operator, Box::new(self.choice()?))),
            Function::Of2(operator) => {
                folded(Expr::Binary(operator, Box::new([self.choice()?, self.next_argument()?])))
            }
            Function::Sum => {
                let counter = self.word()?;
                let (from, to) = (self.next_argument()?, self.next_argument()?);
                self.counters.push(counter);
                let term = self.next_argument()?;
                self.counters.pop();
                Expr::Sum(Box::new([from, to, term]))
            }
        };
        self.require(")").map(|()| call)
    }

    fn next_argument(&mut self) -> Parsed {
        self.require(",")?;
        self.choice()
    }

    /// A name or a number, with the sign in an exponent.
    fn word(&mut self) -> Parsed<&'a str> {
        let text = self.rest.trim_start();
        let is_decimal = !starts_a_name(text) && !text.starts_with("0x") && !text.starts_with("0X");
        let belongs = |at: usize, c: char| {
            c.is_ascii_alphanumeric()
                || "_.".contains(c)
                || (is_decimal && "+-".contains(c) && text[..at].ends_with(['e', 'E']))
        };
        let len =
            text.char_indices().find(|&(at, c)| !belongs(at, c)).map_or(text.len(), |(at, _)| at);
        if len == 0 {
            return Err(self.expected("a number, a name or `(`"));
        }
        self.rest = &text[len..];
        Ok(&text[..len])
    }

    fn accept(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, token: &str) -> Parsed<()> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> ParseError {
        match self.rest.trim() {
            "" => ParseError {
                problem: format!("the expression ends where {what} should be"),
                advice: Some(
                    "inside `{ }` or `[ ]`, YAML needs quotes around an expression with `,` or `:`"
                        .to_owned(),
                ),
            },
            rest => {
                ParseError { problem: format!("expected {what} at `{rest:.20}`"), advice: None }
            }
        }
    }
}

fn starts_a_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// A number as C or YAML writes it. Suffixes such as `f` and `u` are allowed, and mean nothing.
fn literal(word: &str) -> Option<Number> {
    let word =
        Some(word).filter(|word| !starts_a_name(word))?.replace('_', "").to_ascii_lowercase();
    let integer = word.trim_end_matches(['u', 'l']);
    let whole = integer
        .strip_prefix("0x")
        .map_or_else(|| integer.parse(), |digits| i128::from_str_radix(digits, 16));
    whole
        .map(Number::Int)
        .ok()
        .or_else(|| word.trim_end_matches('f').parse().map(Number::Float).ok())
}

/// An operation on constants, done now. One that fails is left, since its branch may not be taken.
fn folded(expr: Expr) -> Expr {
    let value = match &expr {
        Expr::Unary(operator, operand) => match **operand {
            Expr::Constant(operand) => operator.apply(operand).ok(),
            _ => None,
        },
        Expr::Binary(operator, operands) => match **operands {
            [Expr::Constant(left), Expr::Constant(right)] => operator.apply(left, right).ok(),
            _ => None,
        },
        _ => None,
    };
    value.map_or(expr, Expr::Constant)
}
