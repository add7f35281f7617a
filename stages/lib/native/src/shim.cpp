// What tch does not expose of libtorch. Each function returns null, or a message that the caller frees.

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/stack.h>
#include <ATen/record_function.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/headeronly/version.h>

#include <cstring>
#include <sstream>

template <typename Work> static char *guarded(Work work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception &error) {
    return strdup(error.what());
  }
}

// One clipped Adam step, after which the gradients are freed. For each of `count` weights, `tensors`
// holds the weight, its two moments, and the copy that the network computes with.
extern "C" char *lsi_adam_step(at::Tensor *const *tensors, size_t count, at::Tensor *step, at::Tensor *norm,
                               double rate, double epsilon, double clip) {
  return guarded([&] {
    at::NoGradGuard no_grad;
    std::vector<at::Tensor> weights, means, squares, copies, gradients;
    for (size_t i = 0; i < 4 * count; i += 4) {
      if (!tensors[i + 3]->grad().defined()) continue;
      weights.push_back(*tensors[i]);
      means.push_back(*tensors[i + 1]);
      squares.push_back(*tensors[i + 2]);
      copies.push_back(*tensors[i + 3]);
      const at::Tensor gradient = std::move(tensors[i + 3]->mutable_grad());
      gradients.push_back(gradient.to(at::kFloat));
    }
    norm->copy_(at::stack(at::_foreach_norm(gradients)).norm());
    step->add_(1);
    const std::vector<at::Tensor> steps(weights.size(), *step);
    const at::Tensor divisor = norm->div(clip).clamp_min(1.0);
    at::_fused_adam_(weights, gradients, means, squares, {}, steps, rate, 0.9, 0.999, 0.0, epsilon, false, false,
                     divisor);
    for (size_t i = 0; i < weights.size(); ++i)
      if (!copies[i].is_same(weights[i])) copies[i].copy_(weights[i]);
  });
}

// Moves a weight's gradient, which may be undefined, out of it.
extern "C" char *lsi_take_gradient(at::Tensor *weight, at::Tensor *gradient) {
  return guarded([&] { *gradient = std::move(weight->mutable_grad()); });
}

// Takes the closure and the gradient, and gives a new tensor for each input. With no gradient, it
// only frees the closure. It returns false if it failed.
using Backward = bool (*)(void *closure, at::Tensor *gradient, at::Tensor **results);

struct RustBackward : torch::autograd::Node {
  void *closure;
  Backward call;

  RustBackward(void *closure, Backward call) : closure(closure), call(call) {}
  ~RustBackward() override {
    if (closure) call(closure, nullptr, nullptr);
  }

  torch::autograd::variable_list apply(torch::autograd::variable_list &&gradients) override {
    std::vector<at::Tensor *> results(num_outputs());
    TORCH_CHECK(closure, "a backward function ran twice");
    TORCH_CHECK(call(std::exchange(closure, nullptr), new at::Tensor(gradients[0]), results.data()),
                "a backward function failed");
    torch::autograd::variable_list owned;
    for (at::Tensor *result : results) owned.push_back(*std::unique_ptr<at::Tensor>(result));
    return owned;
  }
};

// Makes `output` depend on `inputs` through the closure, if any of them needs a gradient.
extern "C" char *lsi_set_backward(at::Tensor *output, at::Tensor *const *inputs, size_t count, void *closure,
                                  Backward call) {
  return guarded([&] {
    // Releases of libtorch differ in the kind of pointer that holds a node.
    const decltype(torch::autograd::Edge::function) node(std::make_unique<RustBackward>(closure, call));
    torch::autograd::variable_list variables;
    for (size_t i = 0; i < count; ++i) variables.push_back(*inputs[i]);
    if (!at::GradMode::is_enabled() || !torch::autograd::any_variable_requires_grad(variables)) return;
    node->set_next_edges(torch::autograd::collect_next_edges(variables));
    torch::autograd::set_history(*output, node);
  });
}

extern "C" char *lsi_torch_version() { return strdup(TORCH_VERSION); }

extern "C" char *lsi_allow_tf32() {
  return guarded([] { at::globalContext().setAllowTF32CuBLAS(true); });
}

// Waits for this thread's stream, and then moves the thread to the side stream or back to the default.
// There is one side stream, since each keeps its own freed memory and cuBLAS workspace.
extern "C" char *lsi_switch_stream(int index, bool to_own) {
  return guarded([&] {
    const c10::impl::VirtualGuardImpl cuda(c10::DeviceType::CUDA);
    const c10::Device device(c10::DeviceType::CUDA, index);
    cuda.setDevice(device);
    cuda.synchronizeStream(cuda.getStream(device));
    static const c10::Stream side = cuda.getStreamFromGlobalPool(device);
    cuda.exchangeStream(to_own ? side : cuda.getDefaultStream(device));
  });
}

static thread_local std::ostringstream trace;
static thread_local int depth;

// Starts noting this thread's operations with their inputs' shapes, but not those that they call.
extern "C" void lsi_start_trace() {
  const auto enter = [](const at::RecordFunction &call) -> std::unique_ptr<at::ObserverContext> {
    if (depth++ > 0) return nullptr;
    trace << call.name();
    for (const c10::IValue &input : call.inputs())
      if (input.isTensor() && input.toTensor().defined()) trace << ' ' << input.toTensor().sizes();
    trace << '\n';
    return nullptr;
  };
  const auto leave = [](const at::RecordFunction &, at::ObserverContext *) { --depth; };
  at::addThreadLocalCallback(
      at::RecordFunctionCallback(enter, leave).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
}

// Returns the notes.
extern "C" char *lsi_end_trace() {
  at::clearThreadLocalCallbacks();
  return strdup(std::exchange(trace, {}).str().c_str());
}
