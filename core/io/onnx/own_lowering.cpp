#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/io/onnx/call.h>
#include <fovea/core/io/onnx/own_lowering.h>

namespace fovea::experimental {

namespace {

class CapturedCall : public OnnxCall {
 public:
  explicit CapturedCall(const onnx::Call& call) : call_(call) {}

  bool has(const std::string& argument) const override { return call_.has(argument); }
  std::string tensor(const std::string& argument) const override { return call_.tensor(argument); }
  int64_t integer(const std::string& argument) const override { return call_.integer(argument); }
  std::vector<int64_t> integers(const std::string& argument) const override { return call_.integers(argument); }
  double number(const std::string& argument) const override { return call_.number(argument); }
  bool flag(const std::string& argument) const override { return call_.flag(argument); }

  std::string add(const std::string& op, const std::vector<std::string>& inputs,
                  const Attributes& attributes) override {
    return call_.onnx.add(op, inputs, attributes);
  }
  std::string constant(const at::Tensor& values) override { return call_.onnx.constant(values); }

 private:
  const onnx::Call& call_;
};

}  // namespace

void add_onnx_lowering(const std::string& op, OnnxLowering lowering) {
  onnx::lowerings()[op] = [op, lowering = std::move(lowering)](const onnx::Call& call) {
    CapturedCall captured(call);
    std::vector<onnx::Name> outputs = lowering(captured);
    if (outputs.size() != call.output_count())
      throw RunError(fmt::format("the lowering of {} gives {} outputs, but the operator has {}", op, outputs.size(),
                                 call.output_count()));
    return outputs;
  };
}

}  // namespace fovea::experimental
