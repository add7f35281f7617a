use tch::{Kind, Tensor};

/// What the world model learns from in one update. Its shapes are the same every time.
pub struct Batch {
    pub sequences: i64,
    /// The sequences' steps, time-major, and then the landing of each jump.
    pub rows: Rows,
    /// `[time * sequence]`: the action that led to each step, or -1 at the start of an episode.
    pub actions: Tensor,
    pub jumps: Option<Jumps>,
}

/// What the heads must predict of each state. All but the pictures are `[row]`.
pub struct Rows {
    /// Bytes, `[row, side, side, map and RGB]`.
    pub pictures: Tensor,
    /// The reward as the encoder sees it.
    pub reward_seen: Tensor,
    pub reward: Tensor,
    pub intrinsic: Tensor,
    pub is_terminal: Tensor,
    pub is_jump: Tensor,
    /// 0 for the padding among the jumps, and 1 elsewhere.
    pub weights: Tensor,
}

/// All `[jump]`.
pub struct Jumps {
    /// The row that each jump starts from.
    pub sources: Tensor,
    /// 1 if the real trajectory got there. Only then do the next two count.
    pub is_reached: Tensor,
    pub interval: Tensor,
    pub reward_between: Tensor,
}

/// From bytes to the range -0.5 to 0.5.
pub fn centred(pictures: &Tensor) -> Tensor {
    let mut values = pictures.to_kind(Kind::Float);
    values /= 255.0;
    values -= 0.5;
    values
}
