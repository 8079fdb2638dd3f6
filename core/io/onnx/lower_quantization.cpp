#include <fovea/core/io/onnx/call.h>

namespace fovea::onnx {

namespace {

Name zero_points(const Call& call, at::IntArrayRef shape) { return call.onnx.constant(at::zeros(shape, at::kChar)); }

Name lower_fake_quantize(const Call& call) {
  const Name scale = call.onnx.scalar(call.number("scale"));
  const Name zero = zero_points(call, {});
  return call.onnx.add("DequantizeLinear",
                       {call.onnx.add("QuantizeLinear", {call.tensor("self"), scale, zero}), scale, zero});
}

/// TensorRT 8 is only known to take weights that are stored in FP32 and quantised by the graph.
Name lower_dequantize(const Call& call) {
  Builder& onnx = call.onnx;
  const int64_t dim = call.integer("dim");
  const at::Tensor& steps = call.value("scales").constant;
  const Name scales = call.tensor("scales");
  const Name zeros = zero_points(call, steps.sizes());
  const Attributes axis{{"axis", dim}};
  if (onnx.target() >= TensorRt::v10) return onnx.add("DequantizeLinear", {call.tensor("self"), scales, zeros}, axis);
  const Value& levels = call.value("self");
  const Name stored = onnx.constant((levels.constant.movedim(dim, -1) * steps).movedim(-1, dim), levels.name);
  return onnx.add("DequantizeLinear", {onnx.add("QuantizeLinear", {stored, scales, zeros}, axis), scales, zeros}, axis);
}

}  // namespace

LoweringTable quantization_lowerings() {
  return {{"fovea::fake_quantize", single(lower_fake_quantize)}, {"fovea::dequantize", single(lower_dequantize)}};
}

}  // namespace fovea::onnx
