#include <fovea/core/base/log.h>
#include <fovea/models/detectnet/detectnet.h>
#include <fovea/models/rcnn/rcnn.h>
#include <fovea/tools/deploy/nvinfer.h>
#include <fovea/tools/tasks/task.h>

namespace fovea {

namespace {

constexpr const char* tao_parsers =
    "# Built from post_processor/ of NVIDIA's deepstream_tao_apps.\ncustom-lib-path=libnvds_infercustomparser_tao.so\n";

std::string clustering_keys(const std::vector<ClusteringOptions>& classes) {
  const ClusterAlgorithm algorithm = classes.at(0).algorithm;
  if (std::ranges::count(classes, algorithm, &ClusteringOptions::algorithm) != std::ssize(classes))
    log::warn("DeepStream clusters all classes alike, so its config has {} for all", name_of(algorithm));
  const bool by_nms = algorithm == ClusterAlgorithm::nms;
  std::string text = fmt::format("network-type=0\ncluster-mode={}\n", 1 + static_cast<int>(algorithm));
  for (size_t index = 0; index < classes.size(); ++index) {
    const ClusteringOptions& own = classes[index];
    const bool sums = !by_nms && own.score == ClusterScore::sum;
    text += fmt::format("\n[class-attrs-{}]\npre-cluster-threshold={}\npost-cluster-threshold={}\ndetected-min-h={}\n",
                        index, own.coverage_threshold, std::max(sums ? 0 : own.score_threshold, least_shown_score),
                        std::lround(own.min_height));
    if (!by_nms)
      text += fmt::format("eps={}\nminBoxes=1\ndbscan-min-score={}\n", own.eps,
                          std::max(own.min_samples, sums ? own.score_threshold : 0));
    if (algorithm != ClusterAlgorithm::dbscan) text += fmt::format("nms-iou-threshold={}\n", own.nms_iou);
  }
  return text;
}

std::string parser_keys(const ExportedFile& file, const Network& network, const ClassTable& classes) {
  if (network.task() == "classification") return "network-type=1\nclassifier-threshold=0\n";
  if (const auto* detectnet = dynamic_cast<const DetectNetNetwork*>(&network))
    return clustering_keys(detectnet->detectnet.clustering.resolved(classes, "model.clustering"));
  if (file.layout == Layout::fovea)
    return "# No parser of DeepStream's reads these outputs, so they are attached as tensors; --layout deepstream has "
           "one.\nnetwork-type=100\noutput-tensor-meta=1\n";
  if (network.task() == "segmentation")
    return fmt::format("network-type=2\nparse-segmentation-func-name=NvDsInferParseCustomSegformerTAO\n{}",
                       tao_parsers);

  std::string text = "network-type=0\nparse-bbox-func-name=NvDsInferParseCustomNMSTLT\n";
  if (const auto* masks = dynamic_cast<const MaskRcnnNetwork*>(&network)) {
    const double threshold = masks->mask_head.threshold;
    if (threshold < 0.5)
      log::warn("DeepStream takes no negative logit as a threshold, so its masks end at a probability of 0.5");
    text = fmt::format(
        "network-type=3\nparse-bbox-instance-mask-func-name=NvDsInferParseCustomMrcnnTLTV2\noutput-instance-mask=1\n# "
        "The masks are logits.\nsegmentation-threshold={}\n",
        std::max(std::log(threshold / (1 - threshold)), 0.0));
  }
  return text +
         fmt::format("{}# The file has done the NMS.\ncluster-mode=4\n\n[class-attrs-all]\npre-cluster-threshold={}\n",
                     tao_parsers, least_shown_score);
}

}  // namespace

std::string labels_text(const ExportedFile& file, const Network& network) {
  const bool on_one_line = file.layout == Layout::deepstream && network.task() == "classification";
  for (const std::string& label : file.interface.labels) {
    if (file.layout == Layout::deepstream && label.find(';') != std::string::npos)
      throw InputError(fmt::format("the class '{}' has a ';', at which DeepStream would split it", label),
                       "rename it with dataset.class_map, and train from this checkpoint");
  }
  return fmt::format("{}\n", fmt::join(file.interface.labels, on_one_line ? ";" : "\n"));
}

std::string nvinfer_config(const ExportedFile& file, const Network& network, const ClassTable& classes) {
  const InputConvention& input = file.interface.input;
  const EngineRequest& engine = file.engine;
  const ResizeRule resize = network.options.resize;
  std::string text = fmt::format(
      "# For {}. Exporting that again rewrites this file, unless it has been "
      "edited.\n[property]\ngpu-id=0\ngie-unique-id=1\nbatch-size=1\n",
      engine.onnx.string());
  text += file.is_encrypted ? "# The ONNX file is encrypted; 'fovea convert -k' builds the engine.\n"
                            : fmt::format("onnx-file={}\n", engine.onnx.string());
  text += fmt::format("model-engine-file={}\nlabelfile-path={}\nnetwork-mode={}\n", engine.engine.string(),
                      file.labels_name,
                      engine.graph_precision == ExportPrecision::int8   ? 1
                      : engine.graph_precision == ExportPrecision::fp16 ? 2
                                                                        : 0);
  text += fmt::format("infer-dims={}\nmodel-color-format={}\nnet-scale-factor={}\noffsets={}\n",
                      fmt::join(engine.input_sizes, ";"),
                      input.grey  ? 2
                      : input.bgr ? 1
                                  : 0,
                      input.scale, fmt::join(input.channel_offsets(), ";"));
  if (file.layout == Layout::fovea && resize != ResizeRule::stretch)
    text += fmt::format(
        "# The model's own resize rule is {}, which this only approaches; --layout deepstream follows it or scores the "
        "difference.\n",
        name_of(resize));
  text += fmt::format("maintain-aspect-ratio={}\nsymmetric-padding=0\nscaling-compute-hw=1\nscaling-filter=1\n",
                      resize == ResizeRule::letterbox ? 1 : 0);
  text += fmt::format("output-blob-names={}\nnum-detected-classes={}\n", fmt::join(file.outputs, ";"),
                      file.interface.labels.size());
  if (file.layout == Layout::fovea && network.task() == "classification")
    return text +
           "# DeepStream's classifier wants its labels on one line; --layout deepstream writes them "
           "so.\nnetwork-type=100\noutput-tensor-meta=1\n";
  return text + parser_keys(file, network, classes);
}

}  // namespace fovea
