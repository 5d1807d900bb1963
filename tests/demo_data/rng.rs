//! SplitMix64, in integers only, so that neither a crate upgrade nor a platform changes the data.

use std::ops::Range;

const SEED: u64 = 1;

pub struct Rng(u64);

impl Rng {
    /// A stream of its own for each name, so that an edit to one part leaves the others alone.
    pub fn named(name: &str) -> Self {
        Self(name.bytes().fold(SEED, |state, byte| Self(state ^ u64::from(byte)).draw()))
    }

    fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn within(&mut self, range: Range<u64>) -> u64 {
        range.start + self.draw() % (range.end - range.start)
    }

    pub fn index(&mut self, len: usize) -> usize {
        self.within(0..len as u64) as usize
    }

    pub fn percent(&mut self, chance: u64) -> bool {
        self.within(0..100) < chance
    }

    pub fn hex(&mut self, digits: usize) -> String {
        (0..digits).filter_map(|_| char::from_digit(self.within(0..16) as u32, 16)).collect()
    }
}
