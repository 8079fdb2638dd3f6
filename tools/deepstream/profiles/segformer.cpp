#include <fovea/tools/deepstream/conventions.h>
#include <fovea/tools/deepstream/profiles/profiles.h>

namespace fovea::deepstream {

namespace {

void fit_segformer(const Network&, const ClassTable&, Interface& interface) {
  interface.input = {.name = "input", .scale = 1 / 127.5, .offsets = {127.5, 127.5, 127.5}};
  interface.to_file = renamed_output("output");
  interface.from_file = renamed_output("class_ids");
}

std::string segformer_keys(const Network&, const ClassTable&) {
  return fmt::format("network-type=2\nparse-segmentation-func-name=NvDsInferParseCustomSegformerTAO\n{}", tao_parsers);
}

}  // namespace

Profile segformer_profile() {
  return {.fit_interface = fit_segformer, .parser_keys = segformer_keys, .output = "class_ids"};
}

}  // namespace fovea::deepstream
