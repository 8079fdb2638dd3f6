#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/model/tensors.h>
#include <fovea/core/spec/options.h>

namespace fovea {

enum class OptimizerType { sgd, adamw };
inline std::vector<std::string> choice_names(OptimizerType) { return {"sgd", "adamw"}; }

struct ParameterGroupOptions {
  std::string match;
  double lr_scale = 1;
  std::optional<double> weight_decay;

  void declare(Fields& fields);
};

struct OptimizerOptions {
  OptimizerType type = OptimizerType::adamw;
  std::optional<double> lr;
  std::optional<double> weight_decay;
  bool decay_norms_and_biases = false;
  double l1 = 0;
  double momentum = 0.9;
  bool nesterov = false;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  std::vector<ParameterGroupOptions> groups;
  double layer_decay = 1;

  void declare(Fields& fields);
  /// With the unset numbers filled in, for steps of `images_per_step` images over all ranks.
  OptimizerOptions resolved(int64_t images_per_step) const;
};

/// SGD or AdamW, with one fused call per group of parameters.
class Optimizer {
 public:
  /// `options` must be resolved, and the parameters already on their device and in their memory format.
  Optimizer(const TensorMap& parameters, const OptimizerOptions& options);
  /// `layers` lists parameters from the input on, for `options.layer_decay`. All others count as one layer above those.
  Optimizer(const TensorMap& parameters, const OptimizerOptions& options,
            const std::vector<std::vector<at::Tensor>>& layers);

  /// Scales every group's learning rate. The rates live on the device, so a recorded step sees the change.
  void set_rate_factor(double factor);

  /// The gradients that exist, each laid out as its parameter is.
  std::vector<at::Tensor> gradients();
  void clear_gradients();

  /// Does nothing, without telling the host, where the device scalar `skip` is 1.
  void step(const std::optional<at::Tensor>& skip = std::nullopt);

  /// The live tensors, named "optimizer/<parameter>/<kind>".
  const TensorMap& state() const { return state_; }

 private:
  struct Slot {
    at::Tensor parameter;
    at::Tensor first_moment;
    at::Tensor second_moment;  ///< AdamW's only, like `steps`
    at::Tensor steps;
  };
  struct Group {
    double base_rate;
    double weight_decay;
    double rate;
    at::Tensor rate_on_device;
    std::vector<Slot> slots;
  };

  void add_l1_gradients() const;
  void add(const std::string& name, const at::Tensor& parameter, double rate, double weight_decay);
  template <class Rate>
  void update(const Group& group, const Rate& rate, const std::optional<at::Tensor>& skip) const;

  OptimizerOptions options_;
  std::vector<Group> groups_;
  TensorMap state_;
};

/// Scales `gradients` so that their joint L2 norm is at most `max_norm`, without waiting for the device.
void clip_gradient_norm(const std::vector<at::Tensor>& gradients, double max_norm);

}  // namespace fovea
