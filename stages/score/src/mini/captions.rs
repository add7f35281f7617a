//! What the simulator can say about a picture, and the words that it says it in.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use lsi_world::Thing;
use rand::Rng;
use rand::seq::IndexedRandom;

pub(super) const CONTEXT: usize = 8;
const VERBS: [&str; 18] = [
    "", "", "", "find", "obtain", "get", "collect", "harvest", "cut", "cut down", "chop", "mine", "dig",
    "shear", "fetch", "go to", "walk to", "look at",
];
const ARTICLES: [&str; 5] = ["", "", "a", "the", "some"];
const ENDINGS: [&str; 5] = ["", "", "", "in minecraft", "block"];

pub(super) struct Subject {
    names: &'static [&'static str],
    /// The things that show it, each with the share of a picture at which it is clearly there.
    /// A share over 1 makes a mere hint: videos of mining ore mostly show stone.
    signs: &'static [(Thing, f32)],
}

pub(super) const SUBJECTS: [Subject; 10] = [
    Subject {
        names: &["tree", "trees", "log", "logs", "wood", "trunk", "oak"],
        signs: &[(Thing::Log, 0.03), (Thing::Leaves, 1.5)],
    },
    Subject {
        names: &["water", "pond", "lake", "river"],
        signs: &[(Thing::Water, 0.12), (Thing::Sand, 3.0)],
    },
    Subject { names: &["sand", "beach", "shore"], signs: &[(Thing::Sand, 0.1)] },
    Subject { names: &["sheep", "wool"], signs: &[(Thing::Sheep, 0.03)] },
    Subject { names: &["iron", "ore", "iron ore"], signs: &[(Thing::IronOre, 0.03), (Thing::Stone, 3.0)] },
    Subject { names: &["stone", "rock", "cave"], signs: &[(Thing::Stone, 0.15)] },
    Subject { names: &["leaves", "foliage"], signs: &[(Thing::Leaves, 0.15)] },
    Subject { names: &["grass", "meadow"], signs: &[(Thing::Grass, 0.4)] },
    Subject { names: &["dirt", "soil"], signs: &[(Thing::Dirt, 0.1)] },
    Subject { names: &["sky", "clouds"], signs: &[(Thing::Sky, 0.4)] },
];

/// Token 0 is padding, and the end token follows the last word.
static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let phrases =
        SUBJECTS.iter().flat_map(|subject| subject.names).chain(&VERBS).chain(&ARTICLES).chain(&ENDINGS);
    let mut words: Vec<&str> = phrases.flat_map(|phrase| phrase.split(' ')).collect();
    words.sort();
    words.dedup();
    words
});

impl Subject {
    /// How true its captions are of a picture that has these shares of each thing.
    pub fn presence(&self, shares: &[f32; Thing::ALL.len()]) -> f32 {
        1.0 - (-self.signs.iter().map(|(thing, clear)| shares[*thing as usize] / clear).sum::<f32>()).exp()
    }

    pub fn caption(&self, rng: &mut impl Rng) -> String {
        [&VERBS[..], &ARTICLES, self.names, &ENDINGS]
            .map(|phrases| *phrases.choose(rng).expect("no list is empty"))
            .join(" ")
    }
}

pub(super) fn end_token() -> i64 {
    WORDS.len() as i64
}

/// Words that `mini` never saw are skipped. A prompt that names nothing it knows is an error.
pub(crate) fn tokenize(text: &str) -> Result<Vec<i64>> {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let known: Vec<usize> =
        words.filter_map(|word| WORDS.binary_search(&word).ok()).take(CONTEXT - 1).collect();
    let names = || SUBJECTS.iter().flat_map(|subject| subject.names).copied();
    ensure!(
        known.iter().any(|word| names().any(|name| name == WORDS[*word])),
        "`prompt` = {text:?} names nothing that the `mini` scorer knows: {}\nhint: the `siglip` manifest takes any prompt",
        names().collect::<Vec<_>>().join(", ")
    );
    Ok(known
        .into_iter()
        .map(|word| word as i64)
        .chain([end_token()])
        .chain(std::iter::repeat(0))
        .take(CONTEXT)
        .collect())
}
