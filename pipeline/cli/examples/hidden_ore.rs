//! Does the iron map still guide when no ore is in view? Prints its mean over each kind of pixel.
//!
//! Usage: `hidden_ore UNET PROMPT`, with the folders of those artifacts for `task=mine_iron`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use lsi_env::{Purpose, Worlds};
use lsi_train_unet::Mapper;
use lsi_vision::Size;
use lsi_world::{Goal, Target, Thing, Tool, World};

const WORLDS: usize = 300;
const VIEWS_PER_WORLD: usize = 20;

fn main() -> Result<()> {
    let [unet, prompt] = &std::env::args().skip(1).map(PathBuf::from).collect::<Vec<_>>()[..] else {
        bail!("usage: hidden_ore UNET PROMPT")
    };
    let (mapper, size) = (Mapper::load(unet, prompt, tch::Device::Cpu.into())?, Size::square(64));
    let mut sums: BTreeMap<String, (f64, usize)> = BTreeMap::new();
    for index in 0..WORLDS {
        let goal = Goal { target: Target::IronOre, tool: Tool::Pickaxe, distance: [12, 35] };
        let mut world = World::new(Worlds::new(Purpose::Evaluating, 0, 0).seed(index), goal)?;
        for _ in 0..VIEWS_PER_WORLD {
            world.scatter();
            let view = world.render(size);
            let shows_ore = view.things.contains(&Thing::IronOre);
            for (thing, value) in view.things.iter().zip(mapper.maps([&view.frame])[0].resized(size).values) {
                let place =
                    if *thing == Thing::Stone && world.is_in_cave() { ", from inside a cave" } else { "" };
                if !shows_ore || *thing == Thing::IronOre {
                    let (sum, pixels) = sums.entry(format!("{thing:?}{place}")).or_default();
                    (*sum, *pixels) = (*sum + f64::from(value), *pixels + 1);
                }
            }
        }
    }
    sums.iter()
        .for_each(|(kind, (sum, pixels))| println!("{:.3}  {kind} ({pixels} pixels)", sum / *pixels as f64));
    Ok(())
}
