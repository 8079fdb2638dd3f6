#pragma once

#include <fovea/core/metrics/detection_options.h>
#include <fovea/models/network.h>

namespace fovea {

/// What the networks that find objects share: their task, their evaluation and their example batches.
class DetectorNetwork : public Network {
 public:
  DetectionEvaluationOptions evaluation;
  double tile_overlap = 0.25;

  void declare(Fields& fields) override;
  std::string task() const override { return finds_masks() ? "instances" : "detection"; }
  std::vector<std::string> keys_outside_graph() const override {
    return {"model.resize", "model.evaluation", "model.tile_overlap"};
  }
  std::unique_ptr<Evaluator> make_evaluator(const ClassTable& classes) const override;
  Batch example_batch(int64_t size, const ClassTable& classes, Random& random) const override;

 protected:
  virtual bool finds_masks() const { return false; }
};

}  // namespace fovea
