use tch::{Device, Tensor};

/// What the world model learns from in one update. Its shapes are the same every time.
pub struct Batch {
    pub sequences: i64,
    /// The sequences' steps, time-major, and then the landing of each jump.
    pub rows: Rows,
    /// `[time * sequence]`: the action that led to each step, or -1 where the state starts afresh.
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
    /// 1 if the next two were measured on the real trajectory. Only then do they count.
    pub is_measured: Tensor,
    pub interval: Tensor,
    pub reward_between: Tensor,
}

impl Batch {
    /// Every tensor, in a fixed order.
    pub fn tensors(&mut self) -> Vec<&mut Tensor> {
        let Rows { pictures, reward_seen, reward, intrinsic, is_terminal, is_jump, weights } = &mut self.rows;
        let mut tensors =
            vec![&mut self.actions, pictures, reward_seen, reward, intrinsic, is_terminal, is_jump, weights];
        if let Some(Jumps { sources, is_measured, interval, reward_between }) = &mut self.jumps {
            tensors.extend([sources, is_measured, interval, reward_between]);
        }
        tensors
    }

    pub fn to(mut self, device: Device) -> Self {
        self.tensors().into_iter().for_each(|tensor| *tensor = tensor.to(device));
        self
    }
}
