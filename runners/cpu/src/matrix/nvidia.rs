//! Where NVIDIA's `mma`, `wmma` and `wgmma` keep their operands, after the PTX manual's "Matrix Fragments".
//!
//! The manual leaves `wmma`'s layout open. Here it is `mma`'s, as it is on GPUs since sm_80.

use itertools::iproduct;

use super::product::{Fragment, Number, Product, Shape};

pub(crate) const WARP: usize = 32;
/// The registers of `wmma`'s A or B of halves. They repeat the elements as often as that takes.
pub(crate) const HALF_REGISTERS: usize = 8;

/// M, N and K, as in `m16n8k8`.
pub(crate) fn shape_named(word: &str) -> Option<[usize; 3]> {
    let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some([m.parse::<u16>().ok()?, n.parse().ok()?, k.parse().ok()?].map(usize::from))
}

/// One operand, as lines of elements: the rows of A and of C, or the columns of B.
///
/// It is cut into tiles of eight lines. Four neighbouring lanes share each line of a tile, and each
/// has a run of its elements. A lane's runs go through the tiles across the lines, then along them.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub number: Number,
    pub lines: usize,
    pub len: usize,
    pub run: usize,
}

impl Layout {
    /// A or B, whose runs fill a register.
    pub(crate) fn factor(number: Number, lines: usize, len: usize) -> Option<Self> {
        Self { number, lines, len, run: (32 / number.bits() as usize).max(1) }.if_whole()
    }

    /// C or D.
    pub(crate) fn sum(number: Number, lines: usize, len: usize) -> Option<Self> {
        Self { number, lines, len, run: 2 }.if_whole().filter(|_| number.bits() >= 16)
    }

    fn if_whole(self) -> Option<Self> {
        let is_whole = self.lines.is_multiple_of(8) && self.len.is_multiple_of(4 * self.run);
        (is_whole && (1..=32 * 256).contains(&(self.lines * self.len))).then_some(self)
    }

    pub(crate) fn per_lane(self) -> usize {
        self.lines * self.len / WARP
    }

    /// The line of one of a lane's elements, and how far along that line it is.
    pub(crate) fn element(self, lane: usize, position: usize) -> (usize, usize) {
        let (tile, across) = (position / self.run, self.lines / 8);
        let along = (4 * (tile / across) + lane % 4) * self.run + position % self.run;
        (8 * (tile % across) + lane / 4, along)
    }

    fn fragment(self, is_by_columns: bool) -> Fragment {
        let sizes =
            if is_by_columns { [1, self.len, self.lines] } else { [1, self.lines, self.len] };
        fragment(self.number, sizes, |lane, position| match self.element(lane, position) {
            (line, along) if is_by_columns => [0, along, line],
            (line, along) => [0, line, along],
        })
    }
}

/// `element` gives the block, the row and the column of a lane's element.
fn fragment(
    number: Number,
    sizes: [usize; 3],
    element: impl Fn(usize, usize) -> [usize; 3],
) -> Fragment {
    let index = |[block, row, column]: [usize; 3]| (block * sizes[1] + row) * sizes[2] + column;
    let mut places = vec![(0, 0); sizes.iter().product()];
    for (lane, position) in iproduct!(0..WARP, 0..places.len() / WARP) {
        places[index(element(lane, position))] = (lane, position);
    }
    Fragment::new(number, sizes, |block, row, column| places[index([block, row, column])])
}

/// The numbers are those of A, B, C and D.
pub(crate) fn product([m, n, k]: [usize; 3], [a, b, c, d]: [Number; 4]) -> Option<Product> {
    let sum = |number| Some(Layout::sum(number, m, n)?.fragment(false));
    let (a, b) = (Layout::factor(a, m, k)?, Layout::factor(b, n, k)?);
    Some(Product {
        shape: Shape { m, n, k, blocks: 1 },
        sources: [a.fragment(false), b.fragment(true), sum(c)?],
        result: sum(d)?,
        saturates: false,
    })
}

/// Volta's `mma.m8n8k4` on halves: four products, each by two quads of lanes that are 16 apart.
/// `by_rows` says of A and of B whether a lane's elements are in one row.
pub(crate) fn quad_pairs(by_rows: [bool; 2], [c, d]: [Number; 2]) -> Product {
    let split = |lane: usize| (lane / 4 % 4, lane % 4, lane / 16 * 4);
    let a = fragment(Number::Half, [4, 8, 4], |lane, at| {
        let (block, own, upper) = split(lane);
        if by_rows[0] { [block, upper + own, at] } else { [block, upper + at, own] }
    });
    let b = fragment(Number::Half, [4, 4, 8], |lane, at| {
        let (block, own, upper) = split(lane);
        if by_rows[1] { [block, own, upper + at] } else { [block, at, upper + own] }
    });
    let sum = |number| {
        fragment(number, [4, 8, 8], |lane, at| match (split(lane), number) {
            ((block, own, upper), Number::Half) => [block, upper + own, at],
            ((block, own, upper), _) => [block, upper + (own & 1) + (at & 2), (at & 5) + (own & 2)],
        })
    };
    let shape = Shape { m: 8, n: 8, k: 4, blocks: 4 };
    Product { shape, sources: [a, b, sum(c)], result: sum(d), saturates: false }
}

/// The offset in LDS of an element of `size` bytes, in the matrix that a `wgmma` descriptor describes.
///
/// The matrix is made of atoms: eight rows of 16 to 128 bytes, whose 16-byte pieces are swizzled.
/// A row goes along a line, or across the lines if the matrix `is_transposed`.
#[inline]
pub(crate) fn described_offset(
    descriptor: u64,
    [line, along]: [u64; 2],
    size: u64,
    is_transposed: bool,
) -> u64 {
    let [start, leading, stride] = [0, 16, 32].map(|low| (descriptor >> low & 0x3fff) << 4);
    let (width, first_row) = ([16, 128, 64, 32][(descriptor >> 62) as usize], descriptor >> 49 & 7);
    let (row, byte) = if is_transposed { (along, line * size) } else { (line, along * size) };
    let (down, across) =
        if is_transposed && width == 16 { (leading, stride) } else { (stride, leading) };
    let offset = start + row % 8 * width + row / 8 * down + byte % width + byte / width * across;
    (offset ^ ((offset >> 7).wrapping_sub(first_row) % (width / 16)) << 4) & 0x3ffff
}
