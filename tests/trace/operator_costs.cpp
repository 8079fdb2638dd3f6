#include <set>

#include <fovea/tests/device/pretend_tensors.h>
#include <fovea/tests/trace/operator_costs.h>

namespace fovea::test {

namespace {

double bytes_of_all(const std::vector<at::Tensor>& tensors) {
  double bytes = 0;
  for (const at::Tensor& tensor : tensors) bytes += bytes_of(tensor);
  return bytes;
}

/// LibTorch's multi-tensor kernels take a bounded number of tensors, and 320 blocks of 65,536 elements.
int64_t launches_for_lists(const OperatorUse& use) {
  constexpr std::array tensors_by_lists{110, 64, 48, 36, 30};
  const std::vector<at::Tensor> first_list = tensors_in(use.arguments[0]);
  const size_t lists = tensors_in(use.arguments).size() / first_list.size();
  const int64_t most_tensors = tensors_by_lists[std::min(lists, tensors_by_lists.size()) - 1];
  int64_t blocks = 0;
  for (const at::Tensor& tensor : first_list) blocks += (tensor.numel() + 65535) / 65536;
  return std::max((std::ssize(first_list) + most_tensors - 1) / most_tensors, (blocks + 319) / 320);
}

}  // namespace

Cost cost_of(const OperatorUse& use) {
  static const std::set<std::string> only_overwrite{"fill_",   "zero_",      "uniform_",
                                                    "normal_", "bernoulli_", "_foreach_copy_"};
  const std::string& name = use.name;
  const auto argument = [&](size_t index) { return use.arguments[index].toTensor(); };
  const double written = bytes_of_all(use.written);
  const bool reads_its_output = name.ends_with('_') && !only_overwrite.contains(name);
  Cost cost{1, bytes_of_all(use.read) + (reads_its_output ? 2 : 1) * written};

  if (name == "gather" || name == "index_select") cost.bytes = bytes_of(argument(2)) + 2 * written;
  if (name.starts_with("scatter") && use.written[0].is_same(argument(0))) {
    const double touched = static_cast<double>(argument(2).numel() * argument(0).element_size());
    cost.bytes = bytes_of(argument(2)) + 3 * touched;
  }
  if (name == "mm" || name == "bmm" || name == "addmm" || name == "baddbmm") {
    const int64_t terms = argument(name == "mm" || name == "bmm" ? 0 : 1).size(-1);
    cost.flops = static_cast<double>(2 * use.written[0].numel() * terms);
  }
  if (name.starts_with("_foreach_") || name.starts_with("_fused_")) cost.kernels = launches_for_lists(use);
  // The optimisers' schemas call the gradients mutable, but they are only read.
  if (name.starts_with("_fused_")) cost.bytes -= bytes_of_all(tensors_in(use.arguments[1]));
  return cost;
}

}  // namespace fovea::test
