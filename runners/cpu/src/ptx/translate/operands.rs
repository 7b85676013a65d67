//! Reading and writing operands.
//!
//! A register may be wider than its instruction's type. It is then cut when it is read, and
//! extended when it is written.

use lowering::ptx::{Operand, Type};

use super::names::Binding;
use super::statements::{Problem, Translated};
use super::step::{PREDICATE, Step, is_signed};
use crate::machine::dispatch::LaunchObject;
use crate::sim::decode::emitter::{Emitter, Scalar};

impl<'s> Step<'s, '_> {
    pub(super) fn binding(&mut self, name: &str) -> Translated<Binding> {
        let translator = &mut *self.translator;
        if let Some(binding) = translator.names.find(translator.emit, name)? {
            return Ok(binding);
        }
        if let Some((vector, element)) = name.split_once('.')
            && let Some(Binding::Register(rows)) = translator.names.find(translator.emit, vector)?
        {
            let at = ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&it| it == element);
            let row = at.and_then(|at| rows.get(at % 4)).ok_or(Problem::Unknown)?;
            return Ok(Binding::Register(vec![*row]));
        }
        match self.special_register(name)? {
            Some(value) => Ok(Binding::Value(value)),
            None => self.translator.surroundings.symbol(name),
        }
    }

    /// What a name gives as a number: a register's contents, or an address in its own space.
    pub(super) fn value_of(&mut self, name: &str) -> Translated<Scalar> {
        Ok(match self.binding(name)? {
            Binding::Register(rows) if rows.len() == 1 => rows[0],
            Binding::Value(value) | Binding::Memory { address: value, .. } => value,
            Binding::Function { address, .. } => Scalar::constant(address, 64),
            Binding::Argument { offset, .. } => {
                Scalar::constant(LaunchObject::Arguments.address() + offset, 64)
            }
            _ => return Err(Problem::Unsupported(format!("this use of `{name}`"))),
        })
    }

    pub(super) fn read(&mut self, operand: &Operand, ty: Type) -> Translated<Scalar> {
        let width = ty.bits();
        let value = match operand {
            Operand::Number(number) => {
                Scalar::constant(number.bits(ty).ok_or(Problem::Unknown)?, width)
            }
            Operand::Name(name) => self.value_of(name)?,
            Operand::Not(name) if ty == PREDICATE => {
                let value = self.value_of(name)?;
                self.emit().not(value)
            }
            Operand::Sum(name, addend) => {
                let value = self.value_of(name)?;
                self.emit().arithmetic(
                    "add",
                    value,
                    Scalar::constant(*addend as u64, value.width),
                )?
            }
            Operand::Vector(elements) if elements.len() == 1 => self.read(&elements[0], ty)?,
            _ => return Err(Problem::Unknown),
        };
        Ok(self.emit().extract(value, 0, width))
    }

    pub(super) fn input(&mut self, at: usize, ty: Type) -> Translated<Scalar> {
        let operand = self.operand(at)?;
        self.read(operand, ty)
    }

    /// The operands that follow the result.
    pub(super) fn inputs<const N: usize>(&mut self, ty: Type) -> Translated<[Scalar; N]> {
        let mut inputs = [Scalar::undefined(1); N];
        for (at, input) in inputs.iter_mut().enumerate() {
            *input = self.input(at + 1, ty)?;
        }
        Ok(inputs)
    }

    /// An operand that has to be a constant.
    pub(super) fn immediate(&mut self, at: usize) -> Translated<u64> {
        self.input(at, super::step::B64)?.known().ok_or(Problem::Unknown)
    }

    /// The `count` elements of a vector, which is in braces or in one register.
    pub(super) fn read_vector(
        &mut self,
        at: usize,
        ty: Type,
        count: usize,
    ) -> Translated<Vec<Scalar>> {
        match self.operand(at)? {
            operand if count == 1 => Ok(vec![self.read(operand, ty)?]),
            Operand::Vector(elements) if elements.len() == count => {
                elements.iter().map(|element| self.read(element, ty)).collect()
            }
            Operand::Name(name) => {
                let rows = self.register(name, count)?;
                Ok(rows.into_iter().map(|row| self.emit().extract(row, 0, ty.bits())).collect())
            }
            _ => Err(Problem::Unknown),
        }
    }

    /// The rows of a register, which must have that many.
    pub(super) fn register(&mut self, name: &str, count: usize) -> Translated<Vec<Scalar>> {
        match self.binding(name)? {
            Binding::Register(rows) if rows.len() == count => Ok(rows),
            Binding::Register(_) => Err(Problem::Unknown),
            _ => Err(Problem::Invalid(format!("`{name}` is no register"))),
        }
    }

    pub(super) fn write_vector(
        &mut self,
        operand: &Operand,
        values: &[Scalar],
        extends_sign: bool,
    ) -> Translated<()> {
        match operand {
            Operand::Name(name) if name == "_" => {}
            Operand::Name(name) => {
                for (row, &value) in self.register(name, values.len())?.into_iter().zip(values) {
                    let value = self.emit().resize(value, row.width, extends_sign);
                    self.writes.push((row, value));
                }
            }
            Operand::Vector(elements) if elements.len() == values.len() => {
                for (element, &value) in elements.iter().zip(values) {
                    self.write_vector(element, &[value], extends_sign)?;
                }
            }
            _ => return Err(Problem::Unknown),
        }
        Ok(())
    }

    /// Writes the first operand.
    pub(super) fn results(&mut self, values: &[Scalar], ty: Type) -> Translated<()> {
        let operand = self.operand(0)?;
        self.write_vector(operand, values, is_signed(ty))
    }

    pub(super) fn result(&mut self, value: Scalar) -> Translated<()> {
        self.results(&[value], PREDICATE)
    }

    /// Writes a first operand that may be `a|b`.
    pub(super) fn result_pair(
        &mut self,
        first: Scalar,
        second: impl FnOnce(&mut Emitter) -> Scalar,
    ) -> Translated<()> {
        let Operand::Pair(both) = self.operand(0)? else { return self.result(first) };
        let second = second(self.emit());
        self.write_vector(&both[0], &[first], false)?;
        self.write_vector(&both[1], &[second], false)
    }

    /// Applies `each` to the same element of packed inputs, and packs the results.
    pub(super) fn per_element(
        &mut self,
        count: u32,
        inputs: &[Scalar],
        mut each: impl FnMut(&mut Emitter, &[Scalar]) -> Translated<Scalar>,
    ) -> Translated<Scalar> {
        let (emit, mut results) = (self.emit(), Vec::new());
        for at in 0..count {
            let element = |&input: &Scalar| {
                emit.extract(input, at * input.width / count, input.width / count)
            };
            let elements: Vec<_> = inputs.iter().map(element).collect();
            results.push(each(emit, &elements)?);
        }
        Ok(emit.pack(&results))
    }
}

impl Emitter {
    pub(super) fn resize(&mut self, value: Scalar, width: u32, is_signed: bool) -> Scalar {
        if is_signed { self.resize_signed(value, width) } else { self.extract(value, 0, width) }
    }

    /// Joins parts, of at most 64 bits in all. The first is the least significant.
    pub(super) fn pack(&mut self, parts: &[Scalar]) -> Scalar {
        self.regroup(parts, 0, &[parts.iter().map(|part| part.width).sum()])[0]
    }

    /// An operation of LLVM's on integers as wide as `a`.
    pub(super) fn arithmetic(&mut self, name: &str, a: Scalar, b: Scalar) -> Translated<Scalar> {
        Ok(self.integer(name, &[a], &[b])?[0])
    }
}
