#include <fovea/core/fused/card_record.h>
#include <fovea/tools/run/graph_advice.h>

namespace fovea {

void note_working_graphs(const Network& network, at::Device device) {
  const std::optional<std::string> kind = fused::kind_of_card(device);
  if (!kind) return;
  fused::CardRecord::change(*kind, [&](fused::CardRecord& record) {
    std::vector<std::string>& known = record.networks_with_graphs;
    if (std::ranges::count(known, network.options.type) == 0) known.push_back(network.options.type);
  });
}

void suggest_graphs(const Network& network, const CudaFacts& facts, SpecDraft& draft) {
  if (facts.driver.gpus.size() != 1 || gpu_obstacle(facts, 0)) return;
  const auto record = fused::CardRecord::of(fused::kind_of_card(facts.driver, 0));
  if (std::ranges::count(record.networks_with_graphs, network.options.type) > 0)
    draft.set("train.cuda_graph", true, "this network has run so on this GPU; turn it off for a CPU or several GPUs");
}

}  // namespace fovea
