//! Walking, jumping and looking, at Minecraft's pace.

use crate::blocks::Blocks;
use crate::terrain::{SEA, span};
use crate::{Point, floor};

const SPEED: f32 = 0.215;
const TURN_DEGREES: i32 = 10;
const MAX_PITCH: i32 = 70;
const STICKY_JUMP_TICKS: u32 = 10;
const JUMP_SPEED: f32 = 0.42;
const GRAVITY: f32 = 0.08;
const DRAG: f32 = 0.98;
const HALF_WIDTH: f32 = 0.3;
const BODY_HEIGHT: f32 = 1.8;
const EYE_HEIGHT: f32 = 1.62;

/// The paper's twelve actions, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Wait,
    Attack,
    LookUp,
    LookDown,
    TurnLeft,
    TurnRight,
    Forward,
    Back,
    Left,
    Right,
    JumpForward,
    Use,
}

impl Action {
    pub const ALL: [Self; 12] = {
        use Action::*;
        [Wait, Attack, LookUp, LookDown, TurnLeft, TurnRight, Forward, Back, Left, Right, JumpForward, Use]
    };
    pub const MOVES: [Self; 5] = [Self::Forward, Self::Back, Self::Left, Self::Right, Self::JumpForward];
}

#[derive(Default)]
pub(crate) struct Player {
    pub feet: Point,
    /// Degrees from +x towards +z, which is to the right.
    pub yaw: i32,
    /// Degrees, with down positive.
    pub pitch: i32,
    rise: f32,
    airborne: bool,
    sticky_ticks: u32,
}

impl Player {
    pub fn standing(feet: Point, yaw: i32, pitch: i32) -> Self {
        Self { feet, yaw, pitch: pitch.clamp(-MAX_PITCH, MAX_PITCH), ..Self::default() }
    }

    pub fn eye(&self) -> Point {
        [self.feet[0], self.feet[1] + EYE_HEIGHT, self.feet[2]]
    }

    /// The camera's forward, right and up.
    pub fn axes(&self) -> [Point; 3] {
        let ((z, x), (down, level)) =
            ((self.yaw as f32).to_radians().sin_cos(), (self.pitch as f32).to_radians().sin_cos());
        [[x * level, -down, z * level], [-z, 0.0, x], [x * down, level, z * down]]
    }

    /// The yaw and pitch that look at a point.
    pub fn bearing(&self, point: Point) -> (i32, i32) {
        let [x, y, z] = [0, 1, 2].map(|axis| point[axis] - self.eye()[axis]);
        (z.atan2(x).to_degrees().round() as i32, (-y).atan2(x.hypot(z)).to_degrees().round() as i32)
    }

    pub fn tick(&mut self, action: Action, blocks: &Blocks) {
        let along = |positive: Action, negative: Action| {
            i32::from(action == positive) - i32::from(action == negative)
        };
        self.yaw += TURN_DEGREES * along(Action::TurnRight, Action::TurnLeft);
        self.pitch = (self.pitch + TURN_DEGREES * along(Action::LookDown, Action::LookUp))
            .clamp(-MAX_PITCH, MAX_PITCH);

        self.sticky_ticks = if action == Action::JumpForward {
            STICKY_JUMP_TICKS
        } else {
            self.sticky_ticks.saturating_sub(1)
        };
        let jumping = self.sticky_ticks > 0;
        let ahead = if jumping { 1 } else { along(Action::Forward, Action::Back) } as f32;
        let aside = along(Action::Right, Action::Left) as f32;
        if jumping && !self.airborne {
            self.rise = JUMP_SPEED;
        }
        self.fall(blocks);

        let swimming =
            self.feet[1] < SEA as f32 && blocks.column(floor(self.feet[0]), floor(self.feet[2])).ground < SEA;
        let speed = if swimming { SPEED / 2.0 } else { SPEED } / ahead.hypot(aside).max(1.0);
        let (sin, cos) = (self.yaw as f32).to_radians().sin_cos();
        self.shift(0, speed * (ahead * cos - aside * sin), blocks);
        self.shift(2, speed * (ahead * sin + aside * cos), blocks);
    }

    fn fall(&mut self, blocks: &Blocks) {
        let moved = self.shift(1, self.rise, blocks);
        self.airborne = moved || self.rise > 0.0;
        if !self.airborne {
            self.feet[1] = self.feet[1].floor();
        }
        // Under one block a tick, so that no floor is passed through.
        self.rise = ((if moved { self.rise } else { 0.0 } - GRAVITY) * DRAG).max(-0.9);
    }

    /// Moves along one axis unless that would end inside a block.
    fn shift(&mut self, axis: usize, by: f32, blocks: &Blocks) -> bool {
        let mut to = self.feet;
        to[axis] += by;
        let body = span(floor(to[1]), floor(to[1] + BODY_HEIGHT) + 1);
        let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
        let is_free = |(x, z): &(f32, f32)| {
            blocks.column(floor(to[0] + x * HALF_WIDTH), floor(to[2] + z * HALF_WIDTH)).solid() & body == 0
        };
        let free = corners.iter().all(is_free);
        if free {
            self.feet = to;
        }
        free
    }
}
