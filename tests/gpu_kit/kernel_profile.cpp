#include <torch/csrc/autograd/profiler_kineto.h>

#include <fovea/core/base/error.h>
#include <fovea/tests/gpu_kit/kernel_profile.h>

namespace fovea::test {
namespace {

namespace profiler = torch::autograd::profiler;
using torch::profiler::impl::ActivityType;

struct KernelCost {
  std::string name;
  int64_t calls = 0;
  double milliseconds = 0;
};

std::vector<profiler::KinetoEvent> events_of(c10::Device device, const std::function<void()>& work) {
  const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO);
  std::set activities{ActivityType::CPU};
  if (device.is_cuda()) activities.insert(ActivityType::CUDA);
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities);
  work();
  return profiler::disableProfiler()->events();
}

}  // namespace

Tree costliest_kernels(c10::Device device, size_t count, const std::function<void()>& work) {
  const std::vector<profiler::KinetoEvent> events = events_of(device, work);
  std::multimap<uint64_t, const profiler::KinetoEvent*> by_start;
  for (const profiler::KinetoEvent& event : events) {
    const bool is_operator = event.name().starts_with("aten::") || event.name().starts_with("fovea::");
    if (event.deviceType() == device.type() && (device.is_cuda() || is_operator))
      by_start.emplace(event.startNs(), &event);
  }
  if (by_start.empty())
    throw RunError("the profiler saw no kernel", "on a GPU it needs CUPTI, and the right to use it");

  std::map<std::string, KernelCost> by_name;
  double total = 0;
  for (uint64_t busy_until = 0; const auto& [start, event] : by_start) {
    if (device.is_cpu() && start < busy_until) continue;
    busy_until = start + event->durationNs();
    KernelCost& cost = by_name.try_emplace(event->name(), KernelCost{event->name()}).first->second;
    const double milliseconds = static_cast<double>(event->durationNs()) / 1e6;
    ++cost.calls;
    cost.milliseconds += milliseconds;
    total += milliseconds;
  }

  std::vector<KernelCost> costs;
  for (const auto& entry : by_name) costs.push_back(entry.second);
  std::ranges::sort(costs, std::greater{}, &KernelCost::milliseconds);
  costs.resize(std::min(costs.size(), count));
  Tree rows = Tree::list();
  for (const auto& [name, calls, milliseconds] : costs) {
    rows.items().push_back(
        Tree::map({{"name", name}, {"calls", calls}, {"milliseconds", milliseconds}, {"share", milliseconds / total}}));
  }
  return rows;
}

}  // namespace fovea::test
