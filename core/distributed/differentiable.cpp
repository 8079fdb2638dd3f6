#include <torch/csrc/autograd/custom_function.h>

#include <fovea/core/distributed/differentiable.h>

namespace fovea {
namespace {

struct RanksHolder : torch::CustomClassHolder {
  explicit RanksHolder(Communicator* held) : ranks(held) {}
  Communicator* ranks;
};

struct Gather : torch::autograd::Function<Gather> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& tensor, Communicator* ranks) {
    context->saved_data["ranks"] = c10::IValue::make_capsule(c10::make_intrusive<RanksHolder>(ranks));
    std::vector<at::Tensor> rows(ranks->size(), at::zeros_like(tensor));
    rows[ranks->rank()] = tensor;
    at::Tensor all = at::stack(rows);
    ranks->sum(all);
    return all;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    Communicator& ranks = *dynamic_cast<RanksHolder&>(*context->saved_data["ranks"].toCapsule()).ranks;
    const at::Tensor all = gradients[0].clone(at::MemoryFormat::Contiguous);
    ranks.sum(all);
    return {all[ranks.rank()], {}};
  }
};

}  // namespace

at::Tensor gather_with_gradient(const at::Tensor& tensor, Communicator& ranks) { return Gather::apply(tensor, &ranks); }

}  // namespace fovea
