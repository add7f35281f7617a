//! Which seed each episode gets.

/// What episodes are for. No two purposes ever share a world.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Captions,
    Collecting,
    Training,
    Evaluating,
}

impl Purpose {
    pub(crate) fn owns(self, seed: u32) -> bool {
        seed & 3 == self as u32
    }
}

/// A sequence of episode seeds. They fit 32 bits.
#[derive(Clone, Copy, Debug)]
pub struct Worlds {
    purpose: Purpose,
    first: u32,
}

impl Worlds {
    /// Each `batch`, a shard or a round, has 65,536 seeds to itself.
    pub fn new(purpose: Purpose, seed: u64, batch: usize) -> Self {
        Self { purpose, first: (derive_seed(seed, "worlds", 0) as u32).wrapping_add((batch as u32) << 16) }
    }

    pub fn seed(self, episode: usize) -> u32 {
        self.first.wrapping_add(episode as u32) << 2 | self.purpose as u32
    }
}

/// A seed for one use of randomness, unrelated to any other that comes from `seed`.
pub fn derive_seed(seed: u64, label: &str, index: u64) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(&index.to_le_bytes()).update(label.as_bytes());
    u64::from_le_bytes(*hasher.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_world_serves_two_purposes_or_two_batches() {
        let purposes = [Purpose::Captions, Purpose::Collecting, Purpose::Training, Purpose::Evaluating];
        let batches =
            purposes.into_iter().flat_map(|purpose| (0..50).map(move |batch| Worlds::new(purpose, 0, batch)));
        let seeds: HashSet<u32> =
            batches.flat_map(|worlds| (0..500).map(move |episode| worlds.seed(episode))).collect();
        assert_eq!(seeds.len(), 4 * 50 * 500);
    }
}
