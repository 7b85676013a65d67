//! Moves, addresses, loads and stores.

use lowering::ir::SyncScope;
use lowering::ptx::{Kind, Operand, Space, Type};

use super::names::Binding;
use super::statements::{Problem, Translated};
use super::step::{B64, Step};
use crate::arith::int::ones;
use crate::sim::decode::emitter::Scalar;
use crate::sim::program::{Access, Action, Atomic, AtomicEffect, Order, Reach};

/// An operand in square brackets.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: Scalar,
    pub reach: Reach,
    pub offset: u64,
}

impl Address {
    /// `size` bytes, `offset` further on, within something whose start has that alignment.
    pub(super) fn access(self, offset: u64, size: u32, alignment: u32) -> Access {
        Access {
            reach: self.reach,
            is_volatile: false,
            size,
            alignment: 1 << (u64::from(alignment) | offset).trailing_zeros(),
            offset: self.offset.wrapping_add(offset),
            pointer_mask: ones(self.pointer.width),
        }
    }
}

/// The elements that a load or a store moves.
#[derive(Clone, Copy)]
pub(super) struct Elements {
    pub ty: Type,
    pub count: usize,
}

impl Elements {
    pub(super) fn size(self) -> u32 {
        self.ty.bits() / 8
    }

    pub(super) fn access(self, address: Address, at: usize) -> Access {
        let size = self.size();
        address.access(at as u64 * u64::from(size), size, size * self.count as u32)
    }
}

impl<'s> Step<'s, '_> {
    /// Takes a type and any vector length. 128 bits are two elements.
    pub(super) fn elements(&mut self) -> Translated<Elements> {
        let lengths = ["v2", "v4", "v8"];
        let count =
            self.take(|word| lengths.iter().position(|&it| it == word)).map_or(1, |at| 2 << at);
        match self.take(Type::named).ok_or(Problem::Unknown)? {
            ty if ty.width == 128 => Ok(Elements { ty: B64, count: 2 * count }),
            ty => Ok(Elements { ty, count }),
        }
    }

    pub(super) fn mov(&mut self) -> Translated<()> {
        let Elements { ty, count } = self.elements()?;
        let (to, from) = (self.operand(0)?, self.operand(1)?);
        // A scalar type with a vector on one side packs or unpacks.
        let (bits, made, given) = (ty.bits() * count as u32, self.length(to)?, self.length(from)?);
        if [made, given].iter().any(|&count| {
            count > 8 || !bits.is_multiple_of(count as u32) || bits / count as u32 > 64
        }) {
            return Err(Problem::Unknown);
        }
        let part = if given == count { ty } else { Type::new(Kind::Bits, bits / given as u32) };
        let parts = self.read_vector(1, part, given)?;
        let values = self.emit().regroup(&parts, 0, &vec![bits / made as u32; made]);
        self.results(&values, part)
    }

    fn length(&mut self, operand: &Operand) -> Translated<usize> {
        let translator = &mut *self.translator;
        Ok(match operand {
            Operand::Vector(elements) => elements.len(),
            Operand::Name(name) => match translator.names.find(translator.emit, name)? {
                Some(Binding::Register(rows)) => rows.len(),
                _ => 1,
            },
            _ => 1,
        })
    }

    pub(super) fn space(&mut self) -> Option<Space> {
        self.take(Space::named)
    }

    /// The parameters of a function, unlike a kernel's, are on the stack once they have an address.
    fn reach(&self, space: Option<Space>) -> Reach {
        let in_kernel = self.translator.frame.as_ref().is_none_or(|frame| frame.is_kernel);
        match space {
            Some(Space::Shared) => Reach::Lds,
            Some(Space::Local) => Reach::Stack,
            Some(Space::Parameter) if !in_kernel => Reach::Stack,
            Some(_) => Reach::Global,
            None => Reach::Flat,
        }
    }

    /// What is in an operand's square brackets: any name, and an offset.
    fn bracketed(&mut self, at: usize) -> Translated<(Option<&'s str>, u64)> {
        let Operand::Address(inner) = self.operand(at)? else { return Err(Problem::Unknown) };
        match &inner[..] {
            [Operand::Name(name)] => Ok((Some(name), 0)),
            [Operand::Sum(name, offset)] => Ok((Some(name), *offset as u64)),
            [Operand::Number(number)] => Ok((None, number.bits(B64).ok_or(Problem::Unknown)?)),
            _ => Err(Problem::Unknown),
        }
    }

    pub(super) fn address(&mut self, at: usize, mut space: Option<Space>) -> Translated<Address> {
        let (name, offset) = self.bracketed(at)?;
        let mut pointer = Scalar::constant(0, 64);
        if let Some(name) = name {
            pointer = self.value_of(name)?;
            if let Binding::Memory { space: own, .. } = self.binding(name)? {
                space = Some(own);
            }
        }
        let reach = self.reach(space);
        if pointer.width < 64 && reach.aperture() == 0 {
            return Err(Problem::Unsupported(
                "a 32-bit address of global or constant memory".to_owned(),
            ));
        }
        Ok(Address { pointer, reach, offset })
    }

    /// Takes the hints about caches, and the policy that one of them adds as the last operand.
    /// Gives the number of the other operands.
    pub(super) fn skip_cache_hints(&mut self) -> Translated<usize> {
        let has_policy = self.has("L2::cache_hint");
        let is_hint = |word: &str| {
            ["L1::", "L2::"].iter().any(|level| word.starts_with(level))
                || ["weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "mmio"].contains(&word)
        };
        while self.take(|word| is_hint(word).then_some(())).is_some() {}
        let others = self.operand_count().saturating_sub(has_policy.into());
        if has_policy {
            self.operand(others)?;
        }
        Ok(others)
    }

    /// How a load or a store is atomic, if it is. PTX gives `.volatile` the meaning of
    /// `.relaxed.sys`, and LLVM relies on that.
    fn access_order(&mut self) -> Option<Order> {
        let relaxed = Order::new(false, false, SyncScope::Device);
        if self.has("volatile") { Some(relaxed) } else { self.order() }
    }

    pub(super) fn load(&mut self) -> Translated<()> {
        let (space, order, elements) = (self.space(), self.access_order(), self.byte_elements()?);
        self.skip_cache_hints()?;
        let (size, width) = (u64::from(elements.size()), elements.ty.bits());
        let total = size * elements.count as u64;
        let (name, start) = self.bracketed(1)?;
        let values = match name.map(|name| self.binding(name)).transpose()? {
            Some(Binding::Parameter(rows)) => {
                let first = parameter_bit(&rows, start, total)?;
                self.emit().regroup(&rows, first, &vec![width; elements.count])
            }
            Some(Binding::Argument { offset, size: len }) if start.saturating_add(total) <= len => {
                let offsets = (offset + start..).step_by(size as usize).take(elements.count);
                let read = |offset| Action::Argument { offset, size: size as u32 };
                offsets.map(|offset| self.emit().produce(read(offset), &[], width)).collect()
            }
            _ => {
                let (address, used) = (self.address(1, space)?, self.translator.used_bytes);
                let load = |at: usize| {
                    let bytes = used.map_or(u64::MAX, |used| used >> (at as u64 * size % 64));
                    if bytes & ones::<u64>(size as u32) == 0 {
                        return Scalar::constant(0, width);
                    }
                    let access = elements.access(address, at);
                    let atomic =
                        order.map(|order| Box::new(Atomic { effect: AtomicEffect::Load, order }));
                    let action =
                        atomic.map_or(Action::Load(access), |it| Action::Atomic(access, it));
                    self.emit().produce(action, &[address.pointer], width)
                };
                (0..elements.count).map(load).collect::<Vec<_>>()
            }
        };
        self.results(&values, elements.ty)
    }

    pub(super) fn store(&mut self) -> Translated<()> {
        let (space, order, elements) = (self.space(), self.access_order(), self.byte_elements()?);
        self.skip_cache_hints()?;
        let values = self.read_vector(1, elements.ty, elements.count)?;
        let (name, start) = self.bracketed(0)?;
        if let Some(Binding::Parameter(rows)) = name.map(|name| self.binding(name)).transpose()? {
            return self.store_parameter(&rows, start, &values);
        }
        let address = self.address(0, space)?;
        for (at, value) in values.into_iter().enumerate() {
            let (access, inputs) = (elements.access(address, at), [address.pointer, value]);
            match order.map(|order| Box::new(Atomic { effect: AtomicEffect::Store, order })) {
                Some(atomic) => {
                    self.emit().produce(Action::Atomic(access, atomic), &inputs, value.width);
                }
                None => self.emit().effect(Action::Store(access), &inputs),
            }
        }
        Ok(())
    }

    /// Elements that memory can hold, which predicates are not.
    pub(super) fn byte_elements(&mut self) -> Translated<Elements> {
        Some(self.elements()?).filter(|elements| elements.size() > 0).ok_or(Problem::Unknown)
    }

    fn store_parameter(
        &mut self,
        rows: &[Scalar],
        start: u64,
        values: &[Scalar],
    ) -> Translated<()> {
        let bits: u32 = values.iter().map(|value| value.width).sum();
        let first = parameter_bit(rows, start, (bits / 8).into())?;
        for at in first / 64..(first + bits).div_ceil(64) {
            let (row, low) = (rows[at as usize], 64 * at);
            // The row's old bits below the new ones, the new ones, and the old ones above.
            let (from, to) = (first.max(low) - low, (first + bits - low).min(row.width));
            let emit = self.emit();
            let mut parts = Vec::from_iter((from > 0).then(|| emit.extract(row, 0, from)));
            parts.extend(emit.regroup(values, low + from - first, &[to - from]));
            parts.extend((to < row.width).then(|| emit.extract(row, to, row.width - to)));
            let value = emit.pack(&parts);
            self.writes.push((row, value));
        }
        Ok(())
    }

    pub(super) fn convert_address(&mut self) -> Translated<()> {
        let (is_from_generic, space, ty) = (self.has("to"), self.space(), self.integer_type()?);
        let (aperture, [address]) = (self.reach(space).aperture(), self.inputs(ty)?);
        if ty.width != 64 {
            return Err(Problem::Unknown);
        }
        let operation = if is_from_generic { "sub" } else { "add" };
        let converted = match aperture {
            0 => address,
            _ => self.emit().arithmetic(operation, address, Scalar::constant(aperture, 64))?,
        };
        self.result(converted)
    }

    pub(super) fn test_space(&mut self) -> Translated<()> {
        let space =
            self.space().filter(|it| matches!(it, Space::Global | Space::Shared | Space::Local));
        let (reach, [flat]) = (self.reach(Some(space.ok_or(Problem::Unknown)?)), self.inputs(B64)?);
        let is_inside = self.emit().points_into(flat, reach);
        self.result(is_inside)
    }
}

/// The first bit of `len` bytes at `start` in a parameter.
fn parameter_bit(rows: &[Scalar], start: u64, len: u64) -> Translated<u32> {
    let size: u64 = rows.iter().map(|row| u64::from(row.width / 8)).sum();
    if start.saturating_add(len) > size {
        return Err(Problem::Unsupported(format!(
            "an access past the {size} bytes of a parameter"
        )));
    }
    Ok(8 * start as u32)
}
