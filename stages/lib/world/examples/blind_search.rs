//! How often does a searcher that reads nothing from the land get to see a pond in time?
//! It runs in loops, and needs no time to reach what it sees.

use anyhow::Result;
use lsi_vision::Size;
use lsi_world::{Action, Goal, Target, Thing, Tool, World};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const WORLDS: u32 = 200;
const LIMIT: u32 = 1000;
const PIXELS_SEEN: usize = 4;

/// With `quick`'s holds and frames.
fn finds_a_pond(mut world: World, turn_chance: f64, rng: &mut impl Rng) -> bool {
    let mut ticks = 0;
    while ticks < LIMIT {
        let things = world.render(Size::square(64)).things;
        if things.iter().filter(|thing| matches!(thing, Thing::Sand | Thing::Water)).count() >= PIXELS_SEEN {
            return true;
        }
        let (action, hold) =
            if rng.random_bool(turn_chance) { (Action::TurnLeft, 2) } else { (Action::JumpForward, 8) };
        for _ in 0..hold {
            world.tick(action);
        }
        ticks += hold;
    }
    false
}

fn main() -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for (target, tool) in [(Target::Water, Tool::Bucket), (Target::Sand, Tool::Hand)] {
        for turn_chance in [0.0, 0.1, 0.2, 0.3] {
            let mut found = 0;
            for seed in 0..WORLDS {
                let world = World::new(seed, Goal { target, tool, distance: [12, 35] })?;
                found += u32::from(finds_a_pond(world, turn_chance, &mut rng));
            }
            println!("{target:?}, turning on {turn_chance} of its steps: {found} of {WORLDS}");
        }
    }
    Ok(())
}
