//! Many updates in a row, with the next batch drawn while one is learnt from.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, channel, sync_channel};

use anyhow::{Context, Result};
use lsi_native::OwnStream;
use lsi_nn::tensors;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use tch::{Device, Tensor};

use super::{Batch, Figures, Learner};
use crate::Replay;
use crate::model::Sampling;

/// With fewer weights than this, operations are too short for threads to share.
const SMALL_MODEL: usize = 10_000_000;

/// Running sums of figures, still on the device.
#[derive(Default)]
struct Sums(Option<(Vec<&'static str>, Tensor)>);

impl Sums {
    fn add(&mut self, figures: Figures) {
        let (names, values): (Vec<_>, Vec<_>) = figures.into_iter().unzip();
        let sums = self.0.take().into_iter().fold(Tensor::stack(&values, 0), |new, (_, old)| new + old);
        self.0 = Some((names, sums));
    }

    fn means(self, count: usize) -> impl Iterator<Item = (&'static str, f64)> {
        let sums = self.0.into_iter().flat_map(|(names, sums)| names.into_iter().zip(tensors::to_vec(&sums)));
        sums.map(move |(name, sum)| (name, f64::from(sum) / count as f64))
    }
}

impl Learner {
    /// Returns the mean of each figure. On a GPU, `as_graph` records one update and replays it.
    pub fn train(
        &mut self,
        replay: &Replay,
        seed: u64,
        updates: usize,
        as_graph: bool,
        on_update: impl FnMut(),
    ) -> Result<Vec<(&'static str, f64)>> {
        let device = self.agent().device();
        let config = self.agent().config.clone();
        let is_small = self.weights.0.values().map(Tensor::numel).sum::<usize>() < SMALL_MODEL;
        tch::manual_seed(seed as i64);
        std::thread::scope(|threads| {
            let (sender, batches) = sync_channel(1);
            threads.spawn(move || {
                replay.batches(&config, seed).take(updates).try_for_each(|batch| sender.send(batch).ok())
            });
            let sums = match (device, tch::get_num_threads()) {
                (Device::Cpu, cores @ 2..) if is_small => {
                    lsi_nn::use_threads(cores - cores / 2);
                    let sums =
                        self.side_by_side(batches, ChaCha8Rng::seed_from_u64(!seed), cores / 2, on_update);
                    lsi_nn::use_threads(cores);
                    sums?.into()
                }
                (Device::Cuda(gpu), _) if as_graph => {
                    vec![self.in_turn(batches, device, Some(OwnStream::enter(gpu)?), on_update)?]
                }
                _ => vec![self.in_turn(batches, device, None, on_update)?],
            };
            Ok(sums.into_iter().flat_map(|sums| sums.means(updates)).collect())
        })
    }

    /// With a stream, it replays a graph. Leaving the stream waits for its work.
    fn in_turn(
        &mut self,
        batches: Receiver<Batch>,
        device: Device,
        stream: Option<OwnStream>,
        mut on_update: impl FnMut(),
    ) -> Result<Sums> {
        let mut sums = Sums::default();
        for batch in batches {
            sums.add(match &stream {
                Some(stream) => self.update_by_graph(batch, device, stream)?,
                None => self.update(&batch.to(device))?,
            });
            on_update();
        }
        Ok(sums)
    }

    /// The behaviour of one update runs beside the world model's gradients for the next. Both only read
    /// the world model, which steps when both are done, so each sees the weights that it would see in turn.
    fn side_by_side(
        &mut self,
        batches: Receiver<Batch>,
        rng: ChaCha8Rng,
        behaviour_threads: i32,
        mut on_update: impl FnMut(),
    ) -> Result<[Sums; 2]> {
        let (world, behaviour, rng) = (&self.world, &mut self.behaviour, RefCell::new(rng));
        std::thread::scope(|threads| {
            let ((hand_over, handed), (finish, finished)) = (channel(), channel());
            threads.spawn(move || {
                lsi_nn::use_threads(behaviour_threads);
                handed.into_iter().try_for_each(|starts| finish.send(behaviour.update(starts)).ok())
            });
            let (mut of_world, mut of_behaviour) = (Sums::default(), Sums::default());
            for (update, batch) in batches.into_iter().enumerate() {
                let (figures, starts) = world.backward(&batch, Sampling::By(&rng));
                if update > 0 {
                    of_behaviour.add(finished.recv()??);
                }
                of_world.add(world.step(figures, true)?);
                hand_over.send(starts).ok().context("the actor's thread has stopped")?;
                on_update();
            }
            drop(hand_over);
            finished.into_iter().try_for_each(|figures| figures.map(|figures| of_behaviour.add(figures)))?;
            Ok([of_world, of_behaviour])
        })
    }
}
