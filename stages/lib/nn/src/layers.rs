use tch::{Kind, Tensor};

use crate::{Init, Scope};

/// Glorot's deviation for a weight of this shape, times `gain`.
fn glorot(shape: &[i64], gain: f64) -> Init {
    let fans = (shape[0] + shape[1]) * shape[2..].iter().product::<i64>();
    Init::Spread(gain * (2.0 / fans as f64).sqrt())
}

/// Its input is rounded to the type of its weight, and its output has that type too.
pub struct Linear {
    /// `[outputs, inputs]`
    pub weight: Tensor,
    pub bias: Option<Tensor>,
}

impl Linear {
    pub fn new(scope: &Scope, inputs: i64, outputs: i64) -> Self {
        Self::scaled(scope, inputs, outputs, 1.0)
    }

    /// With its initial weights multiplied by `gain`.
    pub fn scaled(scope: &Scope, inputs: i64, outputs: i64, gain: f64) -> Self {
        let weight = scope.factor("weight", &[outputs, inputs], glorot(&[outputs, inputs], gain));
        Self::of(weight, Some(scope.factor("bias", &[outputs], Init::Constant(0.0))))
    }

    pub fn without_bias(scope: &Scope, inputs: i64, outputs: i64) -> Self {
        Self::of(scope.factor("weight", &[outputs, inputs], glorot(&[outputs, inputs], 1.0)), None)
    }

    pub fn of(weight: Tensor, bias: Option<Tensor>) -> Self {
        Self { weight, bias }
    }

    pub fn forward(&self, x: &Tensor) -> Tensor {
        x.to_kind(self.weight.kind()).linear(&self.weight, self.bias.as_ref())
    }
}

/// Normalises the last axis.
pub struct LayerNorm {
    pub weight: Tensor,
    pub bias: Tensor,
    pub epsilon: f64,
}

impl LayerNorm {
    pub fn new(scope: &Scope, width: i64, epsilon: f64) -> Self {
        let weight = scope.get("weight", &[width], Init::Constant(1.0));
        Self { weight, bias: scope.get("bias", &[width], Init::Constant(0.0)), epsilon }
    }

    /// In 32 bits, whatever `x` is in.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        x.to_kind(Kind::Float).layer_norm(
            self.weight.size(),
            Some(&self.weight),
            Some(&self.bias),
            self.epsilon,
            false,
        )
    }
}

/// Shares the parameters.
impl Clone for LayerNorm {
    fn clone(&self) -> Self {
        Self { weight: self.weight.shallow_clone(), bias: self.bias.shallow_clone(), epsilon: self.epsilon }
    }
}

/// A square convolution, padded so that it scales the picture by exactly its stride.
pub struct Conv {
    weight: Tensor,
    bias: Option<Tensor>,
    stride: i64,
    padding: i64,
    transposed: bool,
}

impl Conv {
    pub fn new(scope: &Scope, inputs: i64, outputs: i64, kernel: i64, stride: i64) -> Self {
        let shape = [outputs, inputs, kernel, kernel];
        let weight = scope.factor("weight", &shape, glorot(&shape, 1.0));
        Self { weight, bias: None, stride, padding: (kernel - stride + 1) / 2, transposed: false }
    }

    pub fn transposed(scope: &Scope, inputs: i64, outputs: i64, kernel: i64, stride: i64) -> Self {
        Self { transposed: true, ..Self::new(scope, outputs, inputs, kernel, stride) }
    }

    pub fn with_bias(self, scope: &Scope, initial: f32) -> Self {
        let outputs = self.weight.size()[usize::from(self.transposed)];
        Self { bias: Some(scope.factor("bias", &[outputs], Init::Constant(initial))), ..self }
    }

    /// The same as a layer over the last axis, if its kernel is one pixel.
    pub fn as_linear(&self) -> Option<Linear> {
        let is_pointwise = self.weight.size()[2] == 1 && self.stride == 1;
        let matrix = is_pointwise.then(|| self.weight.flatten(1, 3))?;
        let weight = if self.transposed { matrix.tr() } else { matrix };
        Some(Linear::of(weight, self.bias.as_ref().map(Tensor::shallow_clone)))
    }

    pub fn forward(&self, x: &Tensor) -> Tensor {
        x.to_kind(self.weight.kind()).convolution(
            &self.weight,
            self.bias.as_ref(),
            [self.stride; 2],
            [self.padding; 2],
            [1; 2],
            self.transposed,
            [0; 2],
            1,
        )
    }
}
