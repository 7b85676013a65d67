//! Seeded choices.

use fastrand::Rng;

/// The random choices of one program.
pub struct Dice(Rng);

impl Dice {
    /// The choices of program `number` in the run with `seed`, whichever other programs run.
    pub fn new(seed: u64, number: u64) -> Self {
        Self(Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number).fork())
    }

    /// A number from 0 up to but not including `end`, or 0 if there is none.
    pub fn below(&mut self, end: usize) -> usize {
        self.0.u64(..end.max(1) as u64) as usize
    }

    /// True that many times in a hundred.
    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// One of a fixed list, in which a choice may stand twice to be twice as likely.
    pub fn among<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)].clone()
    }

    /// One of `choices`, unless there are none.
    pub fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<_> = choices.into_iter().collect();
        let at = self.below(choices.len());
        choices.into_iter().nth(at)
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }
}
