//! `mma`, `wmma`, and the instructions that move their operands.

use itertools::iproduct;
use lowering::ptx::{Kind, Type};
use results::Cause;

use super::memory::Address;
use super::statements::{Problem, Translated};
use super::step::{B32, B64, Step};
use crate::arith::encoding::Encoding;
use crate::matrix::Number;
use crate::matrix::nvidia::{self, HALF_REGISTERS, Layout, shape_named};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::formula::formula;
use crate::sim::program::{Action, Special};

/// What `ldmatrix` and its like move: eight rows of eight halves, a register for each lane.
const TILE: Layout = Layout { number: Number::Half, lines: 8, len: 8, run: 2 };

fn number_named(word: &str) -> Option<Number> {
    Some(match word {
        "f16" => Number::Half,
        "bf16" => Number::BFloat,
        "tf32" => Number::Tf32,
        "f32" => Number::Single,
        "f64" => Number::Double,
        "e4m3" => Number::Float8(Encoding::E4M3),
        "e5m2" => Number::Float8(Encoding::E5M2),
        "s32" | "s8" | "u8" | "s4" | "u4" | "b1" => {
            Number::Integer { bits: word[1..].parse().ok()?, signed: word.starts_with('s') }
        }
        _ => return None,
    })
}

pub(super) fn register_type(number: Number) -> Type {
    match number {
        Number::Double => B64,
        Number::Single => Type::new(Kind::Float, 32),
        _ => B32,
    }
}

impl Emitter {
    /// A whole warp makes one access, so its lanes' earlier and later accesses do not race with it.
    pub(super) fn meet_as_warp(&mut self, orders_memory: bool) {
        self.effect(Action::Converge { orders_memory }, &[Scalar::constant(u64::MAX, 32)]);
    }

    /// For each lane, the line of its first element, and how far along that line it is.
    pub(super) fn first_element(&mut self, layout: Layout) -> [Scalar; 2] {
        let lane = self.produce(Action::Read(Special::Lane), &[], 32);
        let line = formula!(|[lane, ..], _| TILE.element(lane as usize, 0).0 as u64);
        let along = formula!(|[lane, ..], run| {
            Layout { run: (run as usize).max(1), ..TILE }.element(lane as usize, 0).1 as u64
        });
        [line.giving(32), along.giving(32).with(layout.run as u64)]
            .map(|it| self.compute(it, &[lane]))
    }

    /// `base + a × b`, in the width of `base`.
    fn offset_by(&mut self, base: Scalar, a: Scalar, b: Scalar) -> Scalar {
        self.multiply_add([a, b, base], B32)
    }

    /// Loads pieces of `width` bits from those addresses, or stores `words` there.
    pub(super) fn move_pieces(
        &mut self,
        pieces: &[Address],
        width: u32,
        stored: Option<&[Scalar]>,
    ) -> Vec<Scalar> {
        let stored = stored.map(|words| self.regroup(words, 0, &vec![width; pieces.len()]));
        let mut loaded = Vec::new();
        self.meet_as_warp(true);
        for (at, piece) in pieces.iter().enumerate() {
            let access = piece.access(0, width / 8, width / 8);
            match &stored {
                Some(values) => self.effect(Action::Store(access), &[piece.pointer, values[at]]),
                None => loaded.push(self.produce(Action::Load(access), &[piece.pointer], width)),
            }
        }
        self.meet_as_warp(true);
        loaded
    }
}

fn constant(value: usize) -> Scalar {
    Scalar::constant(value as u64, 32)
}

impl Step<'_, '_> {
    pub(super) fn matrix(&mut self) -> Translated<()> {
        self.one_of(&["sync"])?;
        self.has("aligned");
        match (self.mnemonic, self.any_of(&["load", "store", "mma"])) {
            ("mma", None) | ("wmma", Some("mma")) => self.multiply_matrices(),
            ("wmma", Some(operation)) => self.move_fragment(operation == "store"),
            ("movmatrix", None) => self.transpose_tile(),
            (_, None) => self.move_tiles(self.mnemonic == "stmatrix"),
            _ => Err(Problem::Unknown),
        }
    }

    pub(super) fn number(&mut self) -> Translated<Number> {
        self.take(number_named).ok_or(Problem::Unknown)
    }

    fn is_by_rows(&mut self) -> Translated<bool> {
        Ok(self.one_of(&["row", "col"])? == "row")
    }

    fn multiply_matrices(&mut self) -> Translated<()> {
        let (shape, is_wmma) =
            (self.take(shape_named).ok_or(Problem::Unknown)?, self.mnemonic == "wmma");
        let by_rows = [self.is_by_rows()?, self.is_by_rows()?];
        let numbers: Vec<_> = std::iter::from_fn(|| self.take(number_named)).collect();
        let [a, b, c, d] = match numbers[..] {
            [d, c] if is_wmma => [Number::Half, Number::Half, c, d],
            [d, a, b, c] => [a, b, c, d],
            _ => return Err(Problem::Unknown),
        };
        let mut product = match (shape, a) {
            ([8, 8, 4], Number::Half) if c.bits().min(d.bits()) >= 16 => {
                nvidia::quad_pairs(by_rows, [c, d])
            }
            _ if is_wmma || by_rows == [true, false] => {
                nvidia::product(shape, [a, b, c, d]).ok_or(Problem::Unknown)?
            }
            _ => return Err(Problem::Unknown),
        };
        product.saturates = matches!(d, Number::Integer { .. }) && self.has("satfinite");
        self.has("rn");
        // On single bits, the count of those that are set in both is a sum of products.
        if a.bits() == 1 && !(self.has("and") && self.has("popc")) {
            return Err(Problem::Unknown);
        }
        let mut operands = Vec::new();
        for (at, source) in product.sources.iter().enumerate() {
            let ty = register_type(source.number);
            let is_padded = is_wmma && at < 2 && source.number == Number::Half;
            let count =
                if is_padded { HALF_REGISTERS } else { source.words() * 32 / ty.width as usize };
            operands.push(self.read_vector(at + 1, ty, count)?);
        }
        let (width, emit) = (register_type(d).width, self.emit());
        emit.meet_as_warp(false);
        let words = emit.multiply(product, [0, 1, 2].map(|at| &*operands[at]));
        let results = emit.regroup(&words, 0, &vec![width; words.len() * 32 / width as usize]);
        self.results(&results, B32)
    }

    /// `wmma.load` and `wmma.store`.
    fn move_fragment(&mut self, stores: bool) -> Translated<()> {
        let (role, [m, n, k]) =
            (self.one_of(&["a", "b", "c", "d"])?, self.take(shape_named).ok_or(Problem::Unknown)?);
        let (number, space) = (self.number()?, self.space());
        let layout = match role {
            "a" => Layout::factor(number, m, k),
            "b" => Layout::factor(number, n, k),
            _ => Layout::sum(number, m, n),
        };
        let (layout, bits) = (layout.ok_or(Problem::Unknown)?, number.bits());
        let has_whole_lines = self.is_by_rows()? == (role != "b");
        let stride = match self.operand_count() {
            3 => self.input(2, B32)?,
            _ => constant(if has_whole_lines { layout.len } else { layout.lines }),
        };
        let (address, ty) = (self.address(usize::from(!stores), space)?, register_type(number));
        let width = if has_whole_lines { bits.max(32) } else { bits };
        if width < 8 {
            return Err(Problem::Unknown);
        }
        let registers = layout.per_lane() * bits as usize / ty.width as usize;
        let stored = stores.then(|| self.read_vector(1, ty, registers)).transpose()?;

        let in_memory = |(line, along)| if has_whole_lines { (line, along) } else { (along, line) };
        let emit = self.emit();
        let to_bytes = |emit: &mut Emitter, elements| {
            let bits = emit.offset_by(Scalar::constant(0, 64), elements, constant(bits as usize));
            emit.extract(bits, 3, 32)
        };
        let [line, along] = emit.first_element(layout);
        let (major, minor) = if has_whole_lines { (line, along) } else { (along, line) };
        let (pitch, within) = (to_bytes(emit, stride), to_bytes(emit, minor));
        let first = emit.offset_by(address.pointer, major, pitch);
        let first = emit.offset_by(first, within, constant(1));
        let piece = |position| {
            let (major, minor) = in_memory(layout.element(0, position));
            let pointer =
                if major == 0 { first } else { emit.offset_by(first, constant(major), pitch) };
            Address {
                pointer,
                offset: address.offset.wrapping_add(minor as u64 * u64::from(bits) / 8),
                ..address
            }
        };
        let pieces: Vec<_> =
            (0..layout.per_lane()).step_by((width / bits) as usize).map(piece).collect();
        let loaded = emit.move_pieces(&pieces, width, stored.as_deref());
        if stores {
            return Ok(());
        }
        let is_padded = number == Number::Half && matches!(role, "a" | "b");
        let values = emit.regroup(&loaded, 0, &vec![ty.width; registers]).into_iter().cycle();
        let values: Vec<_> =
            values.take(if is_padded { HALF_REGISTERS } else { registers }).collect();
        self.results(&values, B32)
    }

    /// Takes the modifiers of a tile, and says whether it is transposed.
    fn is_transposed(&mut self) -> Translated<bool> {
        self.one_of(&["m8n8"])?;
        self.one_of(&["b16"])?;
        Ok(self.has("trans"))
    }

    /// `ldmatrix` and `stmatrix`. Each eight lanes give the addresses of one tile's rows.
    fn move_tiles(&mut self, stores: bool) -> Translated<()> {
        let count = self.take(|word| ["x1", "x2", "x4"].iter().position(|&it| it == word));
        let (count, is_transposed, space) =
            (1 << count.ok_or(Problem::Unknown)?, self.is_transposed()?, self.space());
        let address = self.address(usize::from(!stores), space)?;
        let stored = stores.then(|| self.read_vector(1, B32, count)).transpose()?;
        let emit = self.emit();
        emit.meet_as_warp(false);
        let (start, lane) =
            (emit.start_of(address)?, emit.produce(Action::Read(Special::Lane), &[], 32));
        let strays = formula!(|[start, lane, ..], rows| (start % 16 != 0 && lane < rows).into());
        let strays = emit.compute(strays.giving(1).with(8 * count as u64), &[start, lane]);
        // The other lanes' addresses are not used, and may be undefined.
        let strays = emit.freeze(strays);
        emit.forbid(
            strays,
            Cause::OutOfBounds,
            "gives a row of a matrix whose address is no multiple of 16",
        );
        let [line, along] = emit.first_element(TILE);
        let (row, column, halves) = if is_transposed { (along, line, 2) } else { (line, along, 1) };
        let mut pieces = Vec::new();
        for (tile, half) in iproduct!(0..count, 0..halves) {
            let giver = emit.arithmetic("add", row, constant(8 * tile + half))?;
            let start = emit.read_lane(start, giver);
            pieces.push(Address {
                pointer: emit.offset_by(start, column, constant(2)),
                offset: 0,
                ..address
            });
        }
        let loaded = emit.move_pieces(&pieces, 32 / halves as u32, stored.as_deref());
        let values = emit.regroup(&loaded, 0, &vec![32; count]);
        if stores { Ok(()) } else { self.results(&values, B32) }
    }

    fn transpose_tile(&mut self) -> Translated<()> {
        let ([value], true) = (self.inputs(B32)?, self.is_transposed()?) else {
            return Err(Problem::Unknown);
        };
        let emit = self.emit();
        emit.meet_as_warp(false);
        let [line, along] = emit.first_element(TILE);
        let is_upper = emit.extract(line, 0, 1);
        let halves = [0u64, 1].map(|half| {
            let holder = formula!(
                |[line, along, ..], half| (along.wrapping_add(half) % 8) * 4 + line % 8 / 2
            );
            let holder = emit.compute(holder.giving(32).with(half), &[line, along]);
            let pair = emit.read_lane(value, holder);
            let (low, high) = (emit.extract(pair, 0, 16), emit.extract(pair, 16, 16));
            emit.select(is_upper, high, low)
        });
        let result = emit.pack(&halves);
        self.result(result)
    }
}
