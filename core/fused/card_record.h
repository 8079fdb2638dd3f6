#pragma once

#include <map>
#include <string>
#include <vector>

#include <fovea/core/base/files.h>
#include <fovea/core/device/cuda_facts.h>
#include <fovea/core/fused/self_check.h>

namespace fovea::fused {

/// What has been seen on one kind of GPU, kept in the user's cache between runs.
struct CardRecord {
  std::string kind;
  std::map<std::string, std::map<std::string, Verdict>> verdicts;  ///< by precision, then by kernel
  std::vector<std::string> networks_with_graphs;                   ///< that have finished a run under CUDA graphs

  /// An empty one where there is none yet, or where the file is damaged, which is logged.
  static CardRecord of(const std::string& kind);
  /// Reads it afresh, so that little of another process's is lost, and stores it changed. A failure is only logged.
  static void change(const std::string& kind, const std::function<void(CardRecord&)>& edit);
  static Path path_for(const std::string& kind);

  void declare(Fields& fields);
};

/// All that a verdict depends on: the card, its driver, LibTorch, and the sources of Fovea's kernels.
std::string kind_of_card(const CudaDriver& driver, int index);

/// Nothing where `device` runs no fused kernels.
std::optional<std::string> kind_of_card(at::Device device);

}  // namespace fovea::fused
