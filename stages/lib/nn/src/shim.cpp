// What tch does not expose of libtorch.

#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/stack.h>

#include <cstring>

// One clipped Adam step, after which the gradients are freed. `tensors` holds the weight and its two
// moments for each of `count` weights. Returns null, or a message that the caller frees.
extern "C" char *lsi_adam_step(at::Tensor *const *tensors, size_t count, at::Tensor *step, at::Tensor *norm,
                               double rate, double epsilon, double clip) {
  try {
    at::NoGradGuard no_grad;
    std::vector<at::Tensor> weights, gradients, means, squares;
    for (size_t i = 0; i < 3 * count; i += 3) {
      if (!tensors[i]->grad().defined()) continue;
      weights.push_back(*tensors[i]);
      gradients.push_back(std::move(tensors[i]->mutable_grad()));
      means.push_back(*tensors[i + 1]);
      squares.push_back(*tensors[i + 2]);
    }
    norm->copy_(at::stack(at::_foreach_norm(gradients)).norm());
    step->add_(1);
    const std::vector<at::Tensor> steps(weights.size(), *step);
    const at::Tensor divisor = norm->div(clip).clamp_min(1.0);
    at::_fused_adam_(weights, gradients, means, squares, {}, steps, rate, 0.9, 0.999, 0.0, epsilon, false, false,
                     divisor);
    return nullptr;
  } catch (const std::exception &error) {
    return strdup(error.what());
  }
}
