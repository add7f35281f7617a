use lsi_vision::{Frame, Size};

use crate::blocks::VIEW_DISTANCE;
use crate::paint::{self, Colour};
use crate::{Point, Thing, World};

/// The tangent of half of Minecraft's 70 degree vertical field of view.
const HALF_VIEW: f32 = 0.700_207_5;
const FOG_START: f32 = 32.0;

/// A frame, with what each of its pixels shows.
pub struct View {
    pub frame: Frame,
    /// Ground truth: for captions and for measuring, never for an agent.
    pub things: Vec<Thing>,
}

impl World {
    pub fn render(&self, size: Size) -> View {
        let (eye, [forward, right, up]) = (self.player.eye(), self.player.axes());
        let pixel = 2.0 * HALF_VIEW / size.height as f32;
        let offset = |at: usize, side: usize| (at as f32 + 0.5 - side as f32 / 2.0) * pixel;
        let (mut pixels, mut things) = (Vec::with_capacity(3 * size.area()), Vec::with_capacity(size.area()));
        for y in 0..size.height {
            for x in 0..size.width {
                let (across, down) = (offset(x, size.width), offset(y, size.height));
                let unit = 1.0 / (1.0 + across * across + down * down).sqrt();
                let direction =
                    [0, 1, 2].map(|axis| (forward[axis] + across * right[axis] - down * up[axis]) * unit);
                let (colour, thing) = self.trace(eye, direction, pixel);
                pixels.extend(colour.map(|channel| channel as u8));
                things.push(thing);
            }
        }
        View { frame: Frame { size, pixels }, things }
    }

    fn trace(&self, eye: Point, direction: Point, pixel: f32) -> (Colour, Thing) {
        let block = self.blocks.cast(eye, direction, VIEW_DISTANCE);
        let sheep =
            self.cast_at_sheep(eye, direction, block.as_ref().map_or(VIEW_DISTANCE, |hit| hit.distance));
        let (colour, thing, distance) = match (sheep, block) {
            (Some(hit), _) => {
                let colour = if hit.is_wool { paint::WOOL } else { paint::SKIN };
                (
                    colour.map(|channel| channel * (0.4 + 0.6 * paint::SHADE[hit.axis])),
                    Thing::Sheep,
                    hit.distance,
                )
            }
            (None, Some(hit)) => {
                let point = [0, 1, 2].map(|axis| eye[axis] + direction[axis] * hit.distance);
                (paint::block(&hit, point, direction[1] > 0.0, pixel * hit.distance), hit.thing, hit.distance)
            }
            (None, None) => return (paint::sky(eye, direction), Thing::Sky),
        };
        if distance <= FOG_START {
            return (colour, thing);
        }
        let fog = (distance - FOG_START) / (VIEW_DISTANCE - FOG_START);
        (paint::mix(colour, paint::sky(eye, direction), fog), if fog < 0.75 { thing } else { Thing::Sky })
    }
}
