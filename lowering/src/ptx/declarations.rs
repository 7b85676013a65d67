//! Variables, registers and parameters, with their initialisers.

use super::syntax::{Kind, Number, Operand, Relocation, Space, Type, Variable};
use super::tokens::{Parsed, Token, Tokens};

/// The most bytes in a variable, and the furthest that an initialiser may reach into one.
const MAX_BYTES: u64 = 1 << 40;
const MAX_INITIAL_BYTES: u64 = 1 << 28;
const MAX_DIMENSIONS: usize = 32;

impl Tokens<'_> {
    /// `.space .type a, b[2] = {…};`
    pub(super) fn declarations(&mut self, is_extern: bool) -> Parsed<Vec<Variable>> {
        let common = Variable { is_extern, ..self.specifiers()? };
        self.list(";", |tokens| tokens.declarator(common.clone()))
    }

    /// `(.param .b32 a, .reg .b32 b)`, if that comes next.
    pub(super) fn parameters(&mut self) -> Parsed<Vec<Variable>> {
        if !self.eat("(")? {
            return Ok(Vec::new());
        }
        self.list(")", |tokens| {
            let variable = tokens.specifiers()?;
            tokens.declarator(variable)
        })
    }

    /// Skips the `(…)` of an `.attribute`, which may hold another.
    pub(super) fn skip_attribute(&mut self) -> Parsed<()> {
        self.expect("(")?;
        let attribute = |tokens: &mut Self| {
            tokens.advance()?;
            if tokens.eat("(")? { tokens.skip_past(")") } else { Ok(()) }
        };
        self.list(")", attribute).map(drop)
    }

    /// What comes before the name.
    fn specifiers(&mut self) -> Parsed<Variable> {
        let (mut space, mut ty, mut vector, mut alignment) = (None, None, 1, 1);
        // What follows `.ptr` is about the memory that it points to.
        let mut is_pointer = false;
        while let Token::Dotted(word) = self.next {
            let unknown = self.expected("a state space or a type");
            self.advance()?;
            match (word, Space::named(word), Type::named(word)) {
                ("align", ..) => {
                    let bytes = self.count()?;
                    if !bytes.is_power_of_two() || bytes > MAX_BYTES {
                        return Err(self.error(format!("{bytes} is no alignment")));
                    }
                    alignment = if is_pointer { alignment } else { bytes };
                }
                ("attribute", ..) => self.skip_attribute()?,
                ("ptr", ..) => is_pointer = true,
                ("v2", ..) => vector = 2,
                ("v4", ..) => vector = 4,
                ("v8", ..) => vector = 8,
                ("texref" | "samplerref" | "surfref", ..) => ty = Some(Type::new(Kind::Bits, 64)),
                (_, Some(named), _) => space = space.or(Some(named)),
                (_, _, Some(named)) => ty = Some(named),
                _ => return Err(unknown),
            }
        }
        let (space, ty) = space.zip(ty).ok_or_else(|| self.expected("a state space and a type"))?;
        let size = u64::from(ty.bits().div_ceil(8) * vector);
        Ok(Variable {
            name: String::new(),
            space,
            ty,
            vector,
            alignment: alignment.max(size),
            size,
            is_array: false,
            is_extern: false,
            range: None,
            initial: Vec::new(),
            relocations: Vec::new(),
        })
    }

    /// The name, and what comes after it.
    fn declarator(&mut self, mut variable: Variable) -> Parsed<Variable> {
        variable.name = self.name()?.to_owned();
        if self.eat("<")? {
            variable.range = Some(self.count()?);
            self.expect(">")?;
        }
        let mut lengths = Vec::new();
        while self.eat("[")? {
            lengths.push(if self.next == Token::Mark("]") { 0 } else { self.integer()? as u64 });
            self.expect("]")?;
        }
        variable.is_array = !lengths.is_empty();
        lengths.extend((variable.vector > 1).then_some(u64::from(variable.vector)));
        // The bytes of the whole, then of one element of each dimension.
        let mut sizes = vec![u64::from(variable.ty.bits().div_ceil(8))];
        for length in lengths.iter().rev().take(MAX_DIMENSIONS) {
            sizes.insert(0, sizes[0].saturating_mul(*length));
        }
        if lengths.len() > MAX_DIMENSIONS || sizes.iter().any(|&size| size > MAX_BYTES) {
            return Err(self.error(format!("`{}` is too large", variable.name)));
        }
        variable.size = sizes[0];
        if self.eat("=")? {
            let end = self.initialiser(&mut variable, 0, &sizes)?;
            if lengths.first() == Some(&0) {
                variable.size = end;
            } else if end > variable.size {
                return Err(self.error(format!("`{}` is given too many values", variable.name)));
            }
        }
        Ok(variable)
    }

    /// Reads the value of something at offset `at`, and gives the offset after it.
    fn initialiser(&mut self, variable: &mut Variable, mut at: u64, sizes: &[u64]) -> Parsed<u64> {
        let (start, size) = (at, sizes[sizes.len() - 1]);
        if sizes.len() > 1 && self.eat("{")? {
            self.list("}", |tokens| {
                tokens.initialiser(variable, at, &sizes[1..]).map(|end| at = end)
            })?;
            return Ok(at.max(start + sizes[0]));
        }
        if at >= MAX_INITIAL_BYTES {
            return Err(self.error(format!("an initialiser has over {MAX_INITIAL_BYTES} bytes")));
        }
        let bits = match self.masked_value(u64::MAX)? {
            (Operand::Number(number), mask) => {
                number.bits(variable.ty).map(|bits| (bits & mask) >> mask.trailing_zeros())
            }
            (Operand::Sum(symbol, addend), mask) => {
                variable.relocations.push(Relocation { at, symbol, addend, mask });
                Some(0)
            }
            _ => None,
        };
        let bits = bits.ok_or_else(|| self.error("this value does not suit its variable"))?;
        variable.initial.resize(at as usize, 0);
        variable.initial.extend(&u128::from(bits).to_le_bytes()[..size as usize]);
        Ok(at + size)
    }

    /// A number or an address, as in `0xFF00(generic(a) + 4)`, with the mask that is put on it.
    fn masked_value(&mut self, mask: u64) -> Parsed<(Operand, u64)> {
        match self.expression()? {
            Operand::Number(Number::Integer(mask)) if mask != 0 && self.eat("(")? => {
                let value = self.nested(|tokens| tokens.masked_value(mask as u64))?;
                self.expect(")").map(|()| value)
            }
            Operand::Name(name) if name == "generic" && self.eat("(")? => {
                let symbol = self.name()?.to_owned();
                self.expect(")")?;
                let has_addend = matches!(self.next, Token::Mark("+" | "-"));
                Ok((Operand::Sum(symbol, if has_addend { self.integer()? } else { 0 }), mask))
            }
            Operand::Name(symbol) => Ok((Operand::Sum(symbol, 0), mask)),
            other => Ok((other, mask)),
        }
    }
}
