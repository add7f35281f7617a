use tch::{Device, Tensor};

/// What the world model learns from in one update. Its shapes are the same every time.
pub struct Batch {
    pub sequences: i64,
    /// The sequences' steps, time-major, and then the landing of each jump.
    pub rows: Rows,
    /// `[time * sequence, part]`: the action that led to each step.
    pub actions: Tensor,
    /// `[time * sequence]`: true where the state starts afresh, so that no action led there.
    pub is_first: Tensor,
    pub jumps: Option<Jumps>,
}

/// What the heads must predict of each state. All but the pictures and the vectors are `[row]`.
pub struct Rows {
    /// Bytes, `[row, side, side, map and RGB]`.
    pub pictures: Tensor,
    /// `[row, number]`, often with no numbers.
    pub vectors: Tensor,
    /// The reward as the encoder sees it.
    pub reward_seen: Tensor,
    pub reward: Tensor,
    /// Unset if it is not paid.
    pub intrinsic: Option<Tensor>,
    pub is_terminal: Tensor,
    /// Unset for an agent without jumps.
    pub is_jump: Option<Tensor>,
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
    /// The rows before the landings.
    pub fn steps(&self) -> i64 {
        self.is_first.size()[0]
    }

    /// Every tensor, in a fixed order.
    pub fn tensors(&mut self) -> Vec<&mut Tensor> {
        let Rows { pictures, vectors, reward_seen, reward, intrinsic, is_terminal, is_jump, weights } =
            &mut self.rows;
        let mut tensors = vec![
            &mut self.actions,
            &mut self.is_first,
            pictures,
            vectors,
            reward_seen,
            reward,
            is_terminal,
            weights,
        ];
        tensors.extend(intrinsic);
        tensors.extend(is_jump);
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
