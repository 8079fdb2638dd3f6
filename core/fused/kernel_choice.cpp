#include <c10/core/DeviceGuard.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/fused/card_record.h>
#include <fovea/core/fused/kernel_choice.h>

namespace fovea::fused {

namespace {

using Verdicts = std::map<std::string, Verdict>;

/// After a kernel's illegal access, CUDA refuses all further work of the process.
void require_working_gpu(at::Device device, const std::string& name, const Verdict& verdict) {
  try {
    at::zeros({}, device).item<float>();
  } catch (const c10::Error&) {
    throw RunError(fmt::format("the fused kernel {} {}", name, verdict.describe()),
                   "run the same command again, which takes its twin; or set train.fused_kernels=false");
  }
}

/// Other processes check the same kind of GPU at the same time. A problem that any of them finds stands.
void add(const Verdicts& found, Verdicts& stored) {
  for (const auto& [name, verdict] : found) {
    if (!stored.contains(name) || !verdict.agrees()) stored[name] = verdict;
  }
}

Verdicts verdicts_on(const std::string& kind, at::Device device, Precision precision) {
  const c10::DeviceGuard on_device(device);
  Verdicts verdicts = CardRecord::of(kind).verdicts[name_of(precision)];
  if (verdicts.empty()) log::info("checking the fused kernels in {}, once for this kind of GPU", name_of(precision));
  Verdicts found;
  const auto store = [&] {
    if (!found.empty())
      CardRecord::change(kind, [&](CardRecord& record) { add(found, record.verdicts[name_of(precision)]); });
  };
  for (const auto& [name, kernel] : all_kernels()) {
    if (verdicts.contains(name)) continue;
    try {
      const std::optional<Verdict> verdict = check_kernel(*kernel, device, precision);
      if (!verdict) continue;
      verdicts[name] = found[name] = *verdict;
      if (verdict->agrees()) continue;
      store();
      require_working_gpu(device, name, *verdict);
    } catch (const InconclusiveCheck& reason) {
      verdicts[name] = {fmt::format("could not be checked, since {}", reason.what())};
    }
  }
  store();
  if (!found.empty() && device.is_cuda()) cuda::runtime().forget_memory_use(device);
  std::erase_if(verdicts, [](const auto& entry) { return !all_kernels().contains(entry.first); });
  return verdicts;
}

/// Why this rank would not use a kernel, if it would not.
std::optional<std::string> objection(const std::string& name, const Verdict& verdict,
                                     const std::optional<std::vector<std::string>>& kept) {
  if (!verdict.agrees()) return verdict.problem;
  if (kept)
    return std::ranges::count(*kept, name) > 0 ? std::nullopt
                                               : std::optional("was not used before the run was resumed");
  return verdict.is_faster() ? std::nullopt : std::optional(verdict.describe());
}

}  // namespace

KernelChoice choose_kernels(at::Device device, Precision precision, Communicator& ranks,
                            const std::optional<std::vector<std::string>>& kept) {
  const std::optional<std::string> kind = kind_of_card(device);
  if (!kind) return {};
  const Verdicts verdicts = verdicts_on(*kind, device, precision == Precision::automatic ? Precision::fp32 : precision);
  KernelSet chosen;
  for (const auto& [name, kernel] : all_kernels()) {
    const auto verdict = verdicts.find(name);
    const auto own =
        verdict != verdicts.end() ? objection(name, verdict->second, kept) : "has no use in this precision";
    if (ranks.total(own ? 1 : 0) == 0) {
      chosen.insert(name);
    } else if (verdict != verdicts.end()) {
      const bool is_expected = verdict->second.agrees() && own;
      log::write(
          is_expected ? log::Level::info : log::Level::warning,
          fmt::format("the fused kernel {} {}, so its twin runs", name, own.value_or("was rejected by another rank")));
    }
  }
  log::info("fused kernels: {}", chosen.empty() ? "none" : fmt::format("{}", fmt::join(chosen, ", ")));
  return {.on_gpu = chosen};
}

}  // namespace fovea::fused
