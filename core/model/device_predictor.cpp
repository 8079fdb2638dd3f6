#include <fovea/core/model/device_predictor.h>

namespace fovea {

NamedTensors DevicePredictor::predict(const at::Tensor& images) {
  NamedTensors outputs = predict_on_device(images);
  for (NamedTensor& output : outputs) output.tensor = output.tensor.cpu();
  return outputs;
}

NamedTensors DevicePredictor::predict_on_device(const at::Tensor& images) {
  if (!precision_) return outputs_for(images, /*allows_tf32=*/false);
  const AutocastScope mixed(model_device().type(), *precision_);
  NamedTensors outputs = outputs_for(images, /*allows_tf32=*/true);
  for (NamedTensor& output : outputs) output.tensor = at_least_float(output.tensor);
  return outputs;
}

}  // namespace fovea
