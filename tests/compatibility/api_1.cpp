// The API of the first release, used as a program may use it. This file never changes: where it stops compiling,
// linking or exiting with 0, a released program has stopped working too.
//
// The function of each header uses all that the header declares, and is never called. Calls are made with every
// argument and with the fewest, so that a later release may add overloads, and parameters that have defaults.
#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>
#include <fovea/core/base/key.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/random.h>
#include <fovea/core/base/registry.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/tree.h>
#include <fovea/core/base/version.h>
#include <fovea/core/device/choice.h>
#include <fovea/core/device/precision.h>
#include <fovea/core/distributed/communicator.h>
#include <fovea/core/distributed/membership.h>
#include <fovea/core/distributed/rank_failure.h>
#include <fovea/core/graph/calibration_options.h>
#include <fovea/core/graph/prune.h>
#include <fovea/core/io/encryption.h>
#include <fovea/core/io/hub.h>
#include <fovea/core/io/onnx/export.h>
#include <fovea/core/io/onnx/tensorrt_version.h>
#include <fovea/core/metrics/evaluator.h>
#include <fovea/core/model/batch.h>
#include <fovea/core/model/box_targets.h>
#include <fovea/core/model/class_table.h>
#include <fovea/core/model/decoder.h>
#include <fovea/core/model/input.h>
#include <fovea/core/model/model.h>
#include <fovea/core/model/predictor.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/model/weight_layout.h>
#include <fovea/core/objects/annotation.h>
#include <fovea/core/objects/box.h>
#include <fovea/core/objects/run_mask.h>
#include <fovea/core/objects/shape.h>
#include <fovea/core/ops/activation.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/layer.h>
#include <fovea/core/ops/nms.h>
#include <fovea/core/ops/normalize.h>
#include <fovea/core/ops/roi_align.h>
#include <fovea/core/spec/codecs.h>
#include <fovea/core/spec/fields.h>
#include <fovea/core/spec/options.h>
#include <fovea/core/train/loss_scaler.h>
#include <fovea/core/train/observer.h>
#include <fovea/core/train/optimizer.h>
#include <fovea/core/train/progress.h>
#include <fovea/core/train/schedule.h>
#include <fovea/core/train/train_options.h>
#include <fovea/core/weights/checkpoint.h>
#include <fovea/core/weights/hub_name.h>
#include <fovea/core/weights/transfer.h>
#include <fovea/core/weights/weight_file.h>
#include <fovea/data/batch_plan.h>
#include <fovea/data/dataset.h>
#include <fovea/data/dataset_options.h>
#include <fovea/data/formats/format.h>
#include <fovea/data/formats/object_format.h>
#include <fovea/data/formats/object_options.h>
#include <fovea/data/image/image.h>
#include <fovea/data/loader.h>
#include <fovea/data/problems.h>
#include <fovea/data/sample.h>
#include <fovea/data/transforms/geometry.h>
#include <fovea/fovea.h>
#include <fovea/losses/classification.h>
#include <fovea/losses/detection.h>
#include <fovea/losses/segmentation.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/model_options.h>
#include <fovea/models/network.h>
#include <fovea/models/networks.h>
#include <fovea/tools/cli/main.h>
#include <fovea/tools/deploy/choices.h>
#include <fovea/tools/spec/spec.h>
#include <fovea/tools/tao/mounts.h>
#include <fovea/tools/tasks/task.h>
#include <fovea/tools/workflows/build_engine.h>
#include <fovea/tools/workflows/check.h>
#include <fovea/tools/workflows/datasets.h>
#include <fovea/tools/workflows/evaluate.h>
#include <fovea/tools/workflows/export.h>
#include <fovea/tools/workflows/image_predictor.h>
#include <fovea/tools/workflows/infer.h>
#include <fovea/tools/workflows/init.h>
#include <fovea/tools/workflows/job.h>
#include <fovea/tools/workflows/model_file.h>
#include <fovea/tools/workflows/prune.h>
#include <fovea/tools/workflows/read_spec.h>
#include <fovea/tools/workflows/train.h>

namespace release_1 {

using namespace fovea;

template <class Type>
Type some() {
  std::abort();
}

template <class Type>
void accept(const std::type_identity_t<Type>&) {}

template <class Enum>
constexpr bool are_numbered_from_zero(std::initializer_list<Enum> values) {
  int next = 0;
  return std::ranges::all_of(values, [&](Enum value) { return static_cast<int>(value) == next++; });
}

struct OwnError : Error {
  using Error::Error;
};
struct OwnInputError : InputError {
  using InputError::InputError;
};
struct OwnInputErrors : InputErrors {
  using InputErrors::InputErrors;
};
struct OwnRunError : RunError {
  using RunError::RunError;
};

void use_core_base_error() {
  static_assert(std::derived_from<Error, std::runtime_error>);
  accept<const Error&>(Error(some<const std::string&>(), some<std::string>()));
  accept<const Error&>(Error(some<const std::string&>()));
  accept<const std::string&>(some<const Error&>().hint());
  static_assert(std::derived_from<InputError, Error>);
  accept<const Error&>(InputError("message", "hint"));
  static_assert(std::derived_from<InputErrors, InputError>);
  accept<const InputErrors&>(InputErrors(some<std::vector<InputError>>()));
  accept<const std::vector<InputError>&>(some<const InputErrors&>().all());
  accept<std::vector<InputError>>(each_of(some<const InputError&>()));
  static_assert(std::derived_from<RunError, Error>);
  accept<const Error&>(RunError("message", "hint"));
  accept<std::string>(message_of(some<const std::exception&>()));
  accept<std::string>(hint_of(some<const std::exception&>()));
  accept<std::string>(describe(some<const std::exception&>()));
}

void use_core_base_files() {
  static_assert(std::same_as<Path, std::filesystem::path>);
  accept<std::string>(read_file(some<const Path&>()));
  accept<std::string>(read_file(some<const Path&>(), some<size_t>(), some<std::string_view>()));
  write_file(some<const Path&>(), some<std::string_view>());
  accept<Path>(resolve_path(some<std::string_view>(), some<const Path&>()));
}

struct OwnKeyError : KeyError {
  using KeyError::KeyError;
};

void use_core_base_key() {
  static_assert(std::derived_from<KeyError, InputError>);
  accept<const Error&>(KeyError("message", "hint"));
  accept<Cipher*>(nullptr);
  static_assert(std::same_as<Key, std::shared_ptr<const Cipher>>);
}

void use_core_base_log() {
  static_assert(are_numbered_from_zero({log::Level::info, log::Level::warning}));
  static_assert(std::same_as<log::Sink, std::function<void(log::Level, std::string_view)>>);
  accept<log::Sink>(log::set_sink(some<log::Sink>()));
  log::write(some<log::Level>(), some<std::string_view>());
  accept<const log::Listener&>(log::Listener(some<log::Sink>()));
  some<const log::Listener&>().operator()(some<log::Level>(), some<std::string_view>());
}

void use_core_base_random() {
  static_assert(are_numbered_from_zero({Stream::sample, Stream::batch, Stream::shuffle, Stream::split, Stream::model,
                                        Stream::weights, Stream::synthetic}));
  accept<const Random&>(Random(some<Stream>(), some<std::initializer_list<int64_t>>()));
  accept<uint64_t>(some<Random&>().bits());
  accept<double>(some<Random&>().uniform(some<double>(), some<double>()));
  accept<double>(some<Random&>().uniform());
  accept<double>(some<Random&>().log_uniform(some<double>(), some<double>()));
  accept<int64_t>(some<Random&>().integer(some<int64_t>(), some<int64_t>()));
  accept<bool>(some<Random&>().chance(some<double>()));
  accept<double>(some<Random&>().normal());
  accept<double>(some<Random&>().beta(some<double>()));
  accept<std::vector<size_t>>(some<Random&>().permutation(some<size_t>()));
}

void use_core_base_text() {
  accept<std::string>(lowercase(some<std::string_view>()));
  accept<std::string_view>(trim(some<std::string_view>()));
  accept<std::vector<std::string>>(split(some<std::string_view>(), some<char>()));
  accept<std::vector<std::string>>(lines_of(some<std::string_view>()));
  accept<std::optional<double>>(parse_number(some<std::string_view>()));
  accept<std::optional<int64_t>>(parse_integer(some<std::string_view>()));
  accept<std::string>(
      suggest(some<std::string_view>(), some<const std::vector<std::string>&>(), some<std::string_view>()));
  accept<std::string>(first_few(some<const std::vector<std::string>&>(), some<size_t>()));
  accept<std::string>(first_few(some<const std::vector<std::string>&>()));
  accept<std::string>(counted(some<size_t>(), some<std::string_view>(), some<std::string_view>()));
  accept<std::string>(counted(some<size_t>(), some<std::string_view>()));
  accept<std::string>(format_duration(some<double>()));
}

void use_core_base_tree() {
  accept<Place>(Place());
  accept<std::string&>(some<Place&>().source);
  accept<int&>(some<Place&>().line);
  accept<Path&>(some<Place&>().base);
  accept<std::string>(some<const Place&>().prefix());
  accept<Place>({.source = "source", .line = 2, .base = Path()});
  static_assert(are_numbered_from_zero(
      {Tree::Kind::null, Tree::Kind::plain, Tree::Kind::string, Tree::Kind::list, Tree::Kind::map}));
  accept<const Tree&>(Tree());
  accept<const Tree&>(Tree(some<std::string>()));
  accept<const Tree&>(Tree(some<const char*>()));
  accept<const Tree&>(Tree(some<std::string_view>()));
  accept<const Tree&>(Tree(some<double>()));
  accept<Tree>(Tree::plain(some<std::string>()));
  accept<Tree>(Tree::list(some<std::vector<Tree>>()));
  accept<Tree>(Tree::list());
  accept<Tree>(Tree::map(some<std::initializer_list<std::pair<std::string, Tree>>>()));
  accept<Tree>(Tree::map());
  accept<Tree::Kind>(some<const Tree&>().kind());
  accept<bool>(some<const Tree&>().is_null());
  accept<bool>(some<const Tree&>().is_scalar());
  accept<bool>(some<const Tree&>().is_list());
  accept<bool>(some<const Tree&>().is_map());
  accept<const std::string&>(some<const Tree&>().text());
  accept<double>(some<const Tree&>().number());
  accept<int64_t>(some<const Tree&>().integer());
  accept<const std::vector<Tree>&>(some<const Tree&>().items());
  accept<std::vector<Tree>&>(some<Tree&>().items());
  accept<const std::vector<std::string>&>(some<const Tree&>().keys());
  accept<const Tree*>(some<const Tree&>().find(some<std::string_view>()));
  accept<Tree*>(some<Tree&>().find(some<std::string_view>()));
  accept<const Tree*>(some<const Tree&>().find_path(some<std::string_view>()));
  accept<const Tree&>(some<const Tree&>().at(some<std::string_view>()));
  accept<Tree&>(some<Tree&>().set(some<std::string_view>(), some<Tree>()));
  accept<Tree&>(some<Tree&>().add(some<std::string>(), some<Tree>()));
  some<Tree&>().erase(some<std::string_view>());
  accept<Place&>(some<Tree&>().place);
  accept<std::string>(child_key(some<std::string_view>(), some<std::string_view>()));
}

void use_core_base_version() { accept<std::string_view>(version()); }

void use_core_device_choice() {
  static_assert(are_numbered_from_zero({DeviceChoice::automatic, DeviceChoice::cpu, DeviceChoice::cuda}));
  accept<std::vector<std::string>>(choice_names(some<DeviceChoice>()));
  accept<ChosenDevice>(ChosenDevice());
  accept<c10::Device&>(some<ChosenDevice&>().device);
  accept<int&>(some<ChosenDevice&>().capability);
  accept<std::string&>(some<ChosenDevice&>().description);
  accept<ChosenDevice>({.device = c10::Device(c10::kCPU), .capability = 2, .description = "description"});
  accept<ChosenDevice>(choose_device(some<DeviceChoice>(), some<int>()));
  accept<ChosenDevice>(choose_device(some<DeviceChoice>()));
}

void use_core_device_precision() {
  static_assert(are_numbered_from_zero({Precision::automatic, Precision::fp32, Precision::fp16, Precision::bf16}));
  accept<std::vector<std::string>>(choice_names(some<Precision>()));
  accept<Precision>(choose_precision(some<Precision>(), some<const ChosenDevice&>()));
  accept<const AutocastScope&>(AutocastScope(some<at::DeviceType>(), some<Precision>()));
  accept<const GpuSettingsScope&>(GpuSettingsScope(some<bool>(), some<bool>()));
}

struct OwnGradientReducer : GradientReducer {
  void backward(const at::Tensor&) override {}
};
static_assert(!std::is_abstract_v<OwnGradientReducer>);
struct OwnCommunicator : Communicator {};
static_assert(!std::is_abstract_v<OwnCommunicator>);
struct FullCommunicator : OwnCommunicator {
  int rank() const override { return some<int>(); }
  int size() const override { return some<int>(); }
  void sum(const at::Tensor&) override {}
  void broadcast_from_first(const at::Tensor&) override {}
  std::unique_ptr<GradientReducer> make_reducer(const torch::nn::Module&) override {
    return some<std::unique_ptr<GradientReducer>>();
  }
  std::exception_ptr agree_on_failure(const std::exception_ptr&) override { return some<std::exception_ptr>(); }
  void leave() override {}
};

void use_core_distributed_communicator() {
  some<GradientReducer&>().backward(some<const at::Tensor&>());
  accept<Communicator>(Communicator());
  accept<int>(some<const Communicator&>().rank());
  accept<int>(some<const Communicator&>().size());
  accept<bool>(some<const Communicator&>().is_first());
  some<Communicator&>().sum(some<const at::Tensor&>());
  some<Communicator&>().broadcast_from_first(some<const at::Tensor&>());
  accept<std::unique_ptr<GradientReducer>>(some<Communicator&>().make_reducer(some<const torch::nn::Module&>()));
  accept<std::exception_ptr>(some<Communicator&>().agree_on_failure(some<const std::exception_ptr&>()));
  some<Communicator&>().leave();
  accept<int64_t>(some<Communicator&>().total(some<int64_t>()));
  some<Communicator&>().barrier();
}

void use_core_distributed_membership() {
  accept<Membership>(Membership());
  accept<std::string&>(some<Membership&>().launcher);
  accept<int&>(some<Membership&>().rank);
  accept<int&>(some<Membership&>().size);
  accept<int&>(some<Membership&>().local_rank);
  accept<int&>(some<Membership&>().local_size);
  accept<bool&>(some<Membership&>().one_machine);
  accept<bool&>(some<Membership&>().has_own_gpu);
  accept<std::string&>(some<Membership&>().address);
  accept<int&>(some<Membership&>().port);
  accept<bool&>(some<Membership&>().launcher_hosts_store);
  accept<std::optional<int>&>(some<Membership&>().listening_socket);
  accept<std::string&>(some<Membership&>().attempt);
  accept<Membership>({.launcher = "launcher",
                      .rank = 2,
                      .size = 3,
                      .local_rank = 4,
                      .local_size = 5,
                      .one_machine = true,
                      .has_own_gpu = false,
                      .address = "address",
                      .port = 9,
                      .launcher_hosts_store = true,
                      .listening_socket = std::optional<int>(),
                      .attempt = "attempt"});
  static_assert(std::same_as<VariableReader, std::function<std::optional<std::string>(const char*)>>);
  accept<std::optional<Membership>>(find_membership(some<const VariableReader&>()));
}

struct OwnRankFailure : RankFailure {
  using RankFailure::RankFailure;
};

void use_core_distributed_rank_failure() {
  accept<Verdict>(Verdict());
  static_assert(are_numbered_from_zero({Verdict::Cause::silent, Verdict::Cause::bad_input, Verdict::Cause::failed}));
  accept<int&>(some<Verdict&>().rank);
  accept<Verdict::Cause&>(some<Verdict&>().cause);
  accept<std::string&>(some<Verdict&>().message);
  accept<std::string&>(some<Verdict&>().hint);
  some<Verdict&>().declare(some<Fields&>());
  accept<Verdict>({.rank = 1, .cause = Verdict::Cause(), .message = "message", .hint = "hint"});
  accept<std::vector<std::string>>(choice_names(some<Verdict::Cause>()));
  static_assert(std::same_as<VerdictHandler, std::function<void(const Verdict&)>>);
  static_assert(std::derived_from<RankFailure, RunError>);
  accept<const RankFailure&>(RankFailure(some<Verdict>()));
  accept<const Verdict&>(some<const RankFailure&>().verdict());
}

void use_core_graph_calibration_options() {
  static_assert(
      are_numbered_from_zero({CalibrationMethod::entropy, CalibrationMethod::percentile, CalibrationMethod::max}));
  accept<std::vector<std::string>>(choice_names(some<CalibrationMethod>()));
  accept<CalibrationOptions>(CalibrationOptions());
  accept<CalibrationMethod&>(some<CalibrationOptions&>().method);
  accept<double&>(some<CalibrationOptions&>().percentile);
  accept<CalibrationOptions>({.method = CalibrationMethod(), .percentile = 2});
}

void use_core_graph_prune() {
  static_assert(are_numbered_from_zero({FilterNormalizer::max, FilterNormalizer::l2}));
  accept<std::vector<std::string>>(choice_names(some<FilterNormalizer>()));
  static_assert(are_numbered_from_zero(
      {Equalization::largest, Equalization::smallest, Equalization::arithmetic_mean, Equalization::geometric_mean}));
  accept<std::vector<std::string>>(choice_names(some<Equalization>()));
  accept<PruneOptions>(PruneOptions());
  accept<std::optional<double>&>(some<PruneOptions&>().keep);
  accept<double&>(some<PruneOptions&>().threshold);
  accept<int64_t&>(some<PruneOptions&>().granularity);
  accept<int64_t&>(some<PruneOptions&>().min_filters);
  accept<FilterNormalizer&>(some<PruneOptions&>().normalizer);
  accept<Equalization&>(some<PruneOptions&>().equalization);
  accept<std::vector<std::string>&>(some<PruneOptions&>().excluded);
  accept<PruneOptions>({.keep = std::optional<double>(),
                        .threshold = 2,
                        .granularity = 3,
                        .min_filters = 4,
                        .normalizer = FilterNormalizer(),
                        .equalization = Equalization(),
                        .excluded = std::vector<std::string>()});
  accept<PruneReport>(PruneReport());
  accept<PruneReport::Group>(PruneReport::Group());
  accept<std::vector<std::string>&>(some<PruneReport::Group&>().layers);
  accept<std::array<int64_t, 2>&>(some<PruneReport::Group&>().channels);
  accept<PruneReport::Group>({.layers = std::vector<std::string>(), .channels = std::array<int64_t, 2>()});
  accept<PruneReport::Group>({std::vector<std::string>(), std::array<int64_t, 2>()});
  accept<std::array<int64_t, 2>&>(some<PruneReport&>().parameters);
  accept<std::array<double, 2>&>(some<PruneReport&>().multiply_adds);
  accept<std::vector<PruneReport::Group>&>(some<PruneReport&>().groups);
  accept<std::string>(some<const PruneReport&>().describe());
  accept<PruneReport>({.parameters = std::array<int64_t, 2>(),
                       .multiply_adds = std::array<double, 2>(),
                       .groups = std::vector<PruneReport::Group>()});
  accept<PruneReport>({std::array<int64_t, 2>(), std::array<double, 2>(), std::vector<PruneReport::Group>()});
  accept<PruneReport>(
      prune(some<Model&>(), some<int64_t>(), some<int64_t>(), some<const PruneOptions&>(), some<const ImageFeed&>()));
  accept<PruneReport>(prune(some<Model&>(), some<int64_t>(), some<int64_t>(), some<const PruneOptions&>()));
}

void use_core_io_encryption() { accept<Key>(make_key(some<std::string_view>())); }

void use_core_io_hub() {
  accept<Path>(fetch_from_hub(some<const HubName&>()));
  accept<Pretrained>(load_pretrained(some<const WeightsSource&>(), some<const Key&>()));
  accept<Pretrained>(load_pretrained(some<const WeightsSource&>()));
}

void use_core_io_onnx_export() {
  accept<double>(prove_export(some<Predictor&>(), some<Predictor&>(), some<const at::Tensor&>()));
  accept<double>(export_onnx(some<Model&>(), some<const at::Tensor&>(), some<const Metadata&>(), some<const Path&>()));
}

void use_core_io_onnx_tensorrt_version() {
  static_assert(are_numbered_from_zero({TensorRt::v8_5, TensorRt::v8_6, TensorRt::v10, TensorRt::v11}));
  accept<std::vector<std::string>>(choice_names(some<TensorRt>()));
}

struct OwnEvaluator : Evaluator {
  std::vector<MetricName> metric_names() const override { return some<std::vector<MetricName>>(); }
  void add(const std::vector<Result>&, const Batch&) override {}
  void merge(Communicator&) override {}
  Metrics report() const override { return some<Metrics>(); }
};
static_assert(!std::is_abstract_v<OwnEvaluator>);

void use_core_metrics_evaluator() {
  accept<NamedValue>(NamedValue());
  accept<std::string&>(some<NamedValue&>().name);
  accept<double&>(some<NamedValue&>().value);
  accept<NamedValue>({.name = "name", .value = 2});
  accept<std::string>(describe(some<std::span<const NamedValue>>()));
  accept<Metrics>(Metrics());
  accept<int64_t&>(some<Metrics&>().images);
  accept<std::vector<NamedValue>&>(some<Metrics&>().values);
  accept<Tree&>(some<Metrics&>().per_class);
  accept<Tree&>(some<Metrics&>().details);
  accept<std::string&>(some<Metrics&>().remark);
  accept<double&>(some<Metrics&>().seconds);
  accept<std::map<std::string, std::vector<double>>&>(some<Metrics&>().precision_curves);
  accept<double>(some<const Metrics&>().value(some<std::string_view>()));
  accept<Tree>(some<const Metrics&>().to_tree());
  accept<Metrics>({.images = 1,
                   .values = std::vector<NamedValue>(),
                   .per_class = Tree(),
                   .details = Tree(),
                   .remark = "remark",
                   .seconds = 6,
                   .precision_curves = std::map<std::string, std::vector<double>>()});
  accept<MetricName>(MetricName());
  accept<std::string&>(some<MetricName&>().name);
  accept<bool&>(some<MetricName&>().higher_is_better);
  accept<MetricName>({.name = "name", .higher_is_better = true});
  accept<std::vector<MetricName>>(some<const Evaluator&>().metric_names());
  some<Evaluator&>().add(some<const std::vector<Result>&>(), some<const Batch&>());
  some<Evaluator&>().merge(some<Communicator&>());
  accept<Metrics>(some<const Evaluator&>().report());
}

void use_core_model_batch() {
  accept<const Targets&>(Targets());
  accept<std::vector<at::Tensor*>>(some<Targets&>().tensors());
  accept<Batch>(Batch());
  accept<at::Tensor&>(some<Batch&>().images);
  accept<Targets&>(some<Batch&>().targets);
  accept<std::vector<ImageInfo>&>(some<Batch&>().info);
  accept<Batch>(some<const Batch&>().map(some<const std::function<at::Tensor(const at::Tensor&)>&>()));
  accept<std::vector<at::Tensor>>(some<const Batch&>().tensors());
  accept<Batch>({.images = at::Tensor(), .targets = Targets(), .info = std::vector<ImageInfo>()});
  accept<Batch>({at::Tensor(), Targets(), std::vector<ImageInfo>()});
  accept<ClassTargets>(ClassTargets());
  accept<at::Tensor&>(some<ClassTargets&>().labels);
  accept<at::Tensor&>(some<ClassTargets&>().mixed_labels);
  accept<at::Tensor&>(some<ClassTargets&>().weights);
  some<ClassTargets&>().tensors();
  accept<ClassTargets>({.labels = at::Tensor(), .mixed_labels = at::Tensor(), .weights = at::Tensor()});
  accept<ClassTargets>({at::Tensor(), at::Tensor(), at::Tensor()});
  accept<const int16_t&>(ignored_pixel);
  accept<PixelTargets>(PixelTargets());
  accept<at::Tensor&>(some<PixelTargets&>().masks);
  some<PixelTargets&>().tensors();
  accept<PixelTargets>({.masks = at::Tensor()});
  accept<PixelTargets>({at::Tensor()});
}

void use_core_model_box_targets() {
  accept<const int64_t&>(padded_row);
  accept<const int64_t&>(ignored_row);
  accept<BoxTargets>(BoxTargets());
  accept<at::Tensor&>(some<BoxTargets&>().boxes);
  accept<at::Tensor&>(some<BoxTargets&>().labels);
  accept<at::Tensor&>(some<BoxTargets&>().masks);
  accept<at::Tensor&>(some<BoxTargets&>().windows);
  some<BoxTargets&>().tensors();
  accept<at::Tensor>(some<const BoxTargets&>().is_object());
  accept<at::Tensor>(some<const BoxTargets&>().safe_boxes(some<at::ScalarType>()));
  accept<BoxTargets>({.boxes = at::Tensor(), .labels = at::Tensor(), .masks = at::Tensor(), .windows = at::Tensor()});
  accept<BoxTargets>({at::Tensor(), at::Tensor(), at::Tensor(), at::Tensor()});
  accept<BoxReach>(BoxReach());
  accept<std::function<at::Tensor(const BoxTargets&)>&>(some<BoxReach&>().matches);
  accept<std::string&>(some<BoxReach&>().failure);
  accept<std::string&>(some<BoxReach&>().hint);
  accept<BoxReach>({.matches = std::function<at::Tensor(const BoxTargets&)>(), .failure = "failure", .hint = "hint"});
  accept<int64_t>(padded_rows_for(some<size_t>()));
}

void use_core_model_class_table() {
  accept<const ClassTable&>(ClassTable());
  accept<const ClassTable&>(ClassTable(some<std::vector<std::string>>(), some<std::vector<int64_t>>()));
  accept<const ClassTable&>(ClassTable(some<std::vector<std::string>>()));
  accept<int64_t>(some<const ClassTable&>().size());
  accept<const std::vector<std::string>&>(some<const ClassTable&>().names());
  accept<const std::string&>(some<const ClassTable&>().name(some<int64_t>()));
  accept<std::optional<int64_t>>(some<const ClassTable&>().find(some<std::string_view>()));
  accept<int64_t>(some<const ClassTable&>().index_of(some<const std::string&>(), some<std::string_view>()));
  accept<const std::vector<int64_t>&>(some<const ClassTable&>().ids());
}

struct OwnDecoder : Decoder {
  std::vector<Result> decode(const NamedTensors&, const std::vector<ImageInfo>&) const override {
    return some<std::vector<Result>>();
  }
};
static_assert(!std::is_abstract_v<OwnDecoder>);
struct FullDecoder : OwnDecoder {
  std::vector<Result> run(Predictor&, const Batch&) const override { return some<std::vector<Result>>(); }
};

void use_core_model_decoder() {
  static_assert(std::same_as<Result, std::any>);
  accept<ClassScores>(ClassScores());
  accept<std::vector<float>&>(some<ClassScores&>().scores);
  accept<std::vector<int64_t>>(some<const ClassScores&>().top(some<size_t>()));
  accept<ClassScores>({.scores = std::vector<float>()});
  accept<ClassScores>({std::vector<float>()});
  accept<LabelMap>(LabelMap());
  accept<at::Tensor&>(some<LabelMap&>().classes);
  accept<LabelMap>({.classes = at::Tensor()});
  accept<LabelMap>({at::Tensor()});
  accept<std::vector<Result>>(
      some<const Decoder&>().decode(some<const NamedTensors&>(), some<const std::vector<ImageInfo>&>()));
  accept<std::vector<Result>>(some<const Decoder&>().run(some<Predictor&>(), some<const Batch&>()));
}

void use_core_model_input() {
  static_assert(
      are_numbered_from_zero({ResizeRule::stretch, ResizeRule::letterbox, ResizeRule::center_crop, ResizeRule::tiles}));
  accept<std::vector<std::string>>(choice_names(some<ResizeRule>()));
  accept<const std::array<uint8_t, 3>&>(padding_rgb);
  accept<InputFormat>(InputFormat());
  accept<int&>(some<InputFormat&>().height);
  accept<int&>(some<InputFormat&>().width);
  accept<ResizeRule&>(some<InputFormat&>().resize);
  accept<double&>(some<InputFormat&>().crop_fraction);
  accept<std::optional<int>&>(some<InputFormat&>().max_short_side);
  accept<bool&>(some<InputFormat&>().trims_padding);
  accept<int64_t>(some<const InputFormat&>().batch_size_for(some<int64_t>()));
  accept<InputFormat>({.height = 1,
                       .width = 2,
                       .resize = ResizeRule(),
                       .crop_fraction = 4,
                       .max_short_side = std::optional<int>(),
                       .trims_padding = true});
  accept<ImageInfo>(ImageInfo());
  accept<Path&>(some<ImageInfo&>().path);
  accept<int&>(some<ImageInfo&>().height);
  accept<int&>(some<ImageInfo&>().width);
  accept<double&>(some<ImageInfo&>().scale_x);
  accept<double&>(some<ImageInfo&>().scale_y);
  accept<double&>(some<ImageInfo&>().offset_x);
  accept<double&>(some<ImageInfo&>().offset_y);
  accept<std::shared_ptr<const Annotation>&>(some<ImageInfo&>().truth);
  accept<Box>(some<const ImageInfo&>().to_original_uncut(some<const Box&>()));
  accept<Box>(some<const ImageInfo&>().to_original(some<const Box&>()));
  accept<ImageInfo>({.path = Path(),
                     .height = 2,
                     .width = 3,
                     .scale_x = 4,
                     .scale_y = 5,
                     .offset_x = 6,
                     .offset_y = 7,
                     .truth = std::shared_ptr<const Annotation>()});
}

struct OwnModel : Model {
  NamedTensors losses(const Batch&) override { return some<NamedTensors>(); }
  NamedTensors predict(const at::Tensor&) override { return some<NamedTensors>(); }
};
static_assert(!std::is_abstract_v<OwnModel>);
struct FullModel : OwnModel {
  void after_step(Communicator&, bool) override {}
  std::optional<BoxReach> box_reach(int64_t, int64_t) override { return some<std::optional<BoxReach>>(); }
  WeightLayout weight_layout() const override { return some<WeightLayout>(); }
};

void use_core_model_model() {
  static_assert(std::derived_from<Model, torch::nn::Module>);
  accept<NamedTensors>(some<Model&>().losses(some<const Batch&>()));
  accept<NamedTensors>(some<Model&>().predict(some<const at::Tensor&>()));
  some<Model&>().after_step(some<Communicator&>(), some<bool>());
  accept<std::optional<BoxReach>>(some<Model&>().box_reach(some<int64_t>(), some<int64_t>()));
  accept<WeightLayout>(some<const Model&>().weight_layout());
  accept<TensorMap>(weights_of(some<const torch::nn::Module&>()));
  accept<TensorMap>(trainable_parameters(some<const torch::nn::Module&>()));
  load_weights(some<const TensorMap&>(), some<Model&>(), some<const std::string&>());
  place_weights(some<torch::nn::Module&>(), some<at::Device>(), some<at::MemoryFormat>());
  accept<const EvaluationScope&>(EvaluationScope(some<torch::nn::Module&>()));
}

struct OwnPredictor : Predictor {
  NamedTensors predict(const at::Tensor&) override { return some<NamedTensors>(); }
};
static_assert(!std::is_abstract_v<OwnPredictor>);
struct OwnFunctionPredictor : FunctionPredictor {
  using FunctionPredictor::FunctionPredictor;
};
static_assert(!std::is_abstract_v<OwnFunctionPredictor>);
struct FullFunctionPredictor : OwnFunctionPredictor {
  NamedTensors predict(const at::Tensor&) override { return some<NamedTensors>(); }
};
struct OwnModelPredictor : ModelPredictor {
  using ModelPredictor::ModelPredictor;
};
static_assert(!std::is_abstract_v<OwnModelPredictor>);
struct FullModelPredictor : OwnModelPredictor {
  NamedTensors predict(const at::Tensor&) override { return some<NamedTensors>(); }
};

void use_core_model_predictor() {
  accept<NamedTensors>(some<Predictor&>().predict(some<const at::Tensor&>()));
  static_assert(std::same_as<ImageFeed, std::function<void(Predictor&)>>);
  static_assert(std::derived_from<FunctionPredictor, Predictor>);
  accept<const FunctionPredictor&>(FunctionPredictor(some<std::function<NamedTensors(const at::Tensor&)>>()));
  accept<NamedTensors>(some<FunctionPredictor&>().predict(some<const at::Tensor&>()));
  static_assert(std::derived_from<ModelPredictor, Predictor>);
  accept<const ModelPredictor&>(ModelPredictor(some<std::shared_ptr<Model>>()));
  accept<NamedTensors>(some<ModelPredictor&>().predict(some<const at::Tensor&>()));
}

void use_core_model_tensors() {
  accept<NamedTensor>(NamedTensor());
  accept<std::string&>(some<NamedTensor&>().name);
  accept<at::Tensor&>(some<NamedTensor&>().tensor);
  accept<NamedTensor>({.name = "name", .tensor = at::Tensor()});
  static_assert(std::same_as<NamedTensors, std::vector<NamedTensor>>);
  static_assert(std::same_as<TensorMap, std::map<std::string, at::Tensor>>);
  accept<const at::Tensor&>(tensor_named(some<const NamedTensors&>(), some<std::string_view>()));
  copy_tensors(some<const TensorMap&>(), some<const TensorMap&>(), some<const std::string&>());
  accept<std::vector<at::Tensor>>(values_of(some<const TensorMap&>()));
  accept<std::string>(shape_text(some<at::IntArrayRef>()));
  accept<at::Tensor>(at_least_float(some<const at::Tensor&>()));
}

void use_core_model_weight_layout() {
  accept<bool>(is_under(some<std::string_view>(), some<std::string_view>()));
  accept<bool>(is_under_any(some<std::string_view>(), some<const std::vector<std::string>&>()));
  accept<Rename>(Rename());
  accept<std::string&>(some<Rename&>().own);
  accept<std::string&>(some<Rename&>().foreign);
  accept<int&>(some<Rename&>().part);
  accept<int&>(some<Rename&>().parts);
  accept<Rename>({.own = "own", .foreign = "foreign", .part = 3, .parts = 4});
  accept<Naming>(Naming());
  accept<std::string&>(some<Naming&>().library);
  accept<std::vector<Rename>&>(some<Naming&>().renames);
  accept<Naming>({.library = "library", .renames = std::vector<Rename>()});
  accept<ClassRows>(ClassRows());
  accept<std::string&>(some<ClassRows&>().module);
  accept<bool&>(some<ClassRows&>().has_background);
  accept<int64_t&>(some<ClassRows&>().rows_per_class);
  accept<ClassRows>({.module = "module", .has_background = true, .rows_per_class = 3});
  accept<WeightLayout>(WeightLayout());
  accept<std::vector<Naming>&>(some<WeightLayout&>().backbone_namings);
  accept<std::vector<Rename>&>(some<WeightLayout&>().head_aliases);
  accept<std::vector<ClassRows>&>(some<WeightLayout&>().class_modules);
  accept<std::vector<std::string>&>(some<WeightLayout&>().from_spec);
  accept<WeightLayout>({.backbone_namings = std::vector<Naming>(),
                        .head_aliases = std::vector<Rename>(),
                        .class_modules = std::vector<ClassRows>(),
                        .from_spec = std::vector<std::string>()});
  accept<WeightLayout>(
      {std::vector<Naming>(), std::vector<Rename>(), std::vector<ClassRows>(), std::vector<std::string>()});
}

void use_core_objects_annotation() {
  accept<const int64_t&>(any_class);
  accept<Object>(Object());
  static_assert(are_numbered_from_zero({Object::Role::wanted, Object::Role::difficult, Object::Role::crowd}));
  accept<Box&>(some<Object&>().box);
  accept<int64_t&>(some<Object&>().label);
  accept<Object::Role&>(some<Object&>().role);
  accept<double&>(some<Object&>().area);
  accept<std::shared_ptr<const Shape>&>(some<Object&>().shape);
  accept<Object>(
      {.box = Box(), .label = 2, .role = Object::Role(), .area = 4, .shape = std::shared_ptr<const Shape>()});
  accept<Annotation>(Annotation());
  accept<int&>(some<Annotation&>().height);
  accept<int&>(some<Annotation&>().width);
  accept<std::vector<Object>&>(some<Annotation&>().objects);
  accept<int64_t&>(some<Annotation&>().id);
  accept<int64_t&>(some<Annotation&>().order);
  accept<Annotation>({.height = 1, .width = 2, .objects = std::vector<Object>(), .id = 4, .order = 5});
  accept<Detection>(Detection());
  accept<Box&>(some<Detection&>().box);
  accept<double&>(some<Detection&>().score);
  accept<int64_t&>(some<Detection&>().label);
  accept<std::optional<RunMask>&>(some<Detection&>().mask);
  accept<Detection>({.box = Box(), .score = 2, .label = 3, .mask = std::optional<RunMask>()});
  accept<Detections>(Detections());
  accept<std::vector<Detection>&>(some<Detections&>().items);
  accept<bool&>(some<Detections&>().capped);
  accept<Detections>({.items = std::vector<Detection>(), .capped = true});
}

void use_core_objects_box() {
  accept<Box>(Box());
  accept<double&>(some<Box&>().left);
  accept<double&>(some<Box&>().top);
  accept<double&>(some<Box&>().right);
  accept<double&>(some<Box&>().bottom);
  accept<double>(some<const Box&>().width());
  accept<double>(some<const Box&>().height());
  accept<double>(some<const Box&>().area());
  accept<bool>(some<const Box&>().is_empty());
  accept<bool>(some<const Box&>().operator==(some<const Box&>()));
  accept<Box>(some<const Box&>().clipped_to(some<const Box&>()));
  accept<Box>({.left = 1, .top = 2, .right = 3, .bottom = 4});
  accept<Box>(whole_image(some<int>(), some<int>()));
  accept<double>(iou(some<const Box&>(), some<const Box&>()));
  accept<double>(share_inside(some<const Box&>(), some<const Box&>()));
}

void use_core_objects_run_mask() {
  accept<MaskPatch>(MaskPatch());
  accept<int&>(some<MaskPatch&>().left);
  accept<int&>(some<MaskPatch&>().top);
  accept<int&>(some<MaskPatch&>().width);
  accept<int&>(some<MaskPatch&>().height);
  accept<std::vector<uint8_t>&>(some<MaskPatch&>().pixels);
  accept<MaskPatch>({.left = 1, .top = 2, .width = 3, .height = 4, .pixels = std::vector<uint8_t>()});
  accept<RunMask>(RunMask());
  accept<int&>(some<RunMask&>().height);
  accept<int&>(some<RunMask&>().width);
  accept<std::vector<uint32_t>&>(some<RunMask&>().runs);
  accept<RunMask>(RunMask::from_patch(some<const MaskPatch&>(), some<int>(), some<int>()));
  accept<RunMask>(RunMask::from_changes(some<const std::vector<int64_t>&>(), some<int>(), some<int>()));
  accept<std::optional<RunMask>>(RunMask::from_text(some<std::string_view>(), some<int>(), some<int>()));
  accept<bool>(some<const RunMask&>().is_complete());
  accept<int64_t>(some<const RunMask&>().area());
  accept<Box>(some<const RunMask&>().bounds());
  accept<MaskPatch>(some<const RunMask&>().to_patch());
  accept<std::string>(some<const RunMask&>().to_text());
  accept<bool>(some<const RunMask&>().operator==(some<const RunMask&>()));
  accept<RunMask>({.height = 1, .width = 2, .runs = std::vector<uint32_t>()});
  accept<int64_t>(shared_area(some<const RunMask&>(), some<const RunMask&>()));
  accept<RunMask>(united(some<const RunMask&>(), some<const RunMask&>()));
}

void use_core_objects_shape() {
  accept<const double&>(Polygon::max_coordinate);
  accept<const Polygon&>(Polygon(some<std::span<const double>>()));
  accept<RunMask>(some<const Polygon&>().rasterize(some<int>(), some<int>()));
  accept<Shape>(Shape());
  accept<std::vector<Polygon>&>(some<Shape&>().polygons);
  accept<RunMask&>(some<Shape&>().runs);
  accept<RunMask>(some<const Shape&>().mask(some<int>(), some<int>()));
  accept<Shape>({.polygons = std::vector<Polygon>(), .runs = RunMask()});
  accept<Shape>({std::vector<Polygon>(), RunMask()});
}

struct OwnActivate : Activate {
  using Activate::Activate;
};
static_assert(!std::is_abstract_v<OwnActivate>);
struct FullActivate : OwnActivate {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};

void use_core_ops_activation() {
  static_assert(
      are_numbered_from_zero({Activation::none, Activation::relu, Activation::relu6, Activation::hardswish,
                              Activation::hardsigmoid, Activation::sigmoid, Activation::silu, Activation::gelu}));
  accept<at::Tensor>(activate(some<at::Tensor>(), some<Activation>()));
  static_assert(std::derived_from<Activate, Layer>);
  accept<const Activate&>(Activate(some<Activation>()));
  accept<at::Tensor>(some<Activate&>().forward(some<const at::Tensor&>()));
}

struct OwnBatchNorm : BatchNorm {
  using BatchNorm::BatchNorm;
};
static_assert(!std::is_abstract_v<OwnBatchNorm>);
struct FullBatchNorm : OwnBatchNorm {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};
struct OwnConvNorm : ConvNorm {
  using ConvNorm::ConvNorm;
};
static_assert(!std::is_abstract_v<OwnConvNorm>);
struct FullConvNorm : OwnConvNorm {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};

void use_core_ops_batch_norm() {
  static_assert(std::derived_from<BatchNorm, Layer>);
  accept<const BatchNorm&>(BatchNorm(some<int64_t>(), some<Activation>()));
  accept<const BatchNorm&>(BatchNorm(some<int64_t>()));
  accept<at::Tensor>(some<BatchNorm&>().forward(some<const at::Tensor&>()));
  accept<at::Tensor>(some<BatchNorm&>().forward_with_residual(some<const at::Tensor&>(), some<const at::Tensor&>()));
  accept<at::Tensor>(some<BatchNorm&>().forward_valid(some<const at::Tensor&>(), some<const at::Tensor&>()));
  some<BatchNorm&>().freeze();
  some<BatchNorm&>().synchronize(some<Communicator*>());
  accept<at::Tensor&>(some<BatchNorm&>().weight);
  accept<at::Tensor&>(some<BatchNorm&>().bias);
  accept<at::Tensor&>(some<BatchNorm&>().running_mean);
  accept<at::Tensor&>(some<BatchNorm&>().running_var);
  accept<double&>(some<BatchNorm&>().eps);
  accept<double&>(some<BatchNorm&>().momentum);
  static_assert(std::derived_from<ConvNorm, Sequence>);
  accept<const ConvNorm&>(ConvNorm(some<const ConvShape&>(), some<Activation>()));
  accept<std::vector<BatchNorm*>>(batch_norms_of(some<torch::nn::Module&>()));
}

struct OwnConv2d : Conv2d {
  using Conv2d::Conv2d;
};
static_assert(!std::is_abstract_v<OwnConv2d>);
struct FullConv2d : OwnConv2d {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};
struct OwnLinear : Linear {
  using Linear::Linear;
};
static_assert(!std::is_abstract_v<OwnLinear>);
struct FullLinear : OwnLinear {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};
struct OwnMaxPool : MaxPool {
  using MaxPool::MaxPool;
};
static_assert(!std::is_abstract_v<OwnMaxPool>);
struct FullMaxPool : OwnMaxPool {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};

void use_core_ops_convolution() {
  accept<ConvShape>(ConvShape());
  accept<int64_t&>(some<ConvShape&>().in);
  accept<int64_t&>(some<ConvShape&>().out);
  accept<int64_t&>(some<ConvShape&>().kernel);
  accept<int64_t&>(some<ConvShape&>().stride);
  accept<int64_t&>(some<ConvShape&>().groups);
  accept<bool&>(some<ConvShape&>().bias);
  accept<int64_t&>(some<ConvShape&>().dilation);
  accept<bool&>(some<ConvShape&>().padded);
  accept<ConvShape>(
      {.in = 1, .out = 2, .kernel = 3, .stride = 4, .groups = 5, .bias = true, .dilation = 7, .padded = true});
  static_assert(std::derived_from<Conv2d, Layer>);
  accept<const Conv2d&>(Conv2d(some<const ConvShape&>()));
  accept<at::Tensor>(some<Conv2d&>().forward(some<const at::Tensor&>()));
  accept<at::Tensor&>(some<Conv2d&>().weight);
  accept<at::Tensor&>(some<Conv2d&>().bias);
  accept<int64_t&>(some<Conv2d&>().stride);
  static_assert(std::derived_from<Linear, Layer>);
  accept<const Linear&>(Linear(some<int64_t>(), some<int64_t>(), some<double>()));
  accept<at::Tensor>(some<Linear&>().forward(some<const at::Tensor&>()));
  accept<at::Tensor&>(some<Linear&>().weight);
  accept<at::Tensor&>(some<Linear&>().bias);
  static_assert(std::derived_from<MaxPool, Layer>);
  accept<const MaxPool&>(MaxPool(some<int64_t>(), some<int64_t>()));
  accept<at::Tensor>(some<MaxPool&>().forward(some<const at::Tensor&>()));
  accept<int64_t&>(some<MaxPool&>().stride);
}

struct OwnLayer : Layer {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};
static_assert(!std::is_abstract_v<OwnLayer>);
struct OwnSequence : Sequence {};
static_assert(!std::is_abstract_v<OwnSequence>);
struct FullSequence : OwnSequence {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};

void use_core_ops_layer() {
  static_assert(std::derived_from<Layer, torch::nn::Module>);
  accept<at::Tensor>(some<Layer&>().forward(some<const at::Tensor&>()));
  static_assert(std::derived_from<Sequence, Layer>);
  accept<Sequence>(Sequence());
  accept<at::Tensor>(some<Sequence&>().forward(some<const at::Tensor&>()));
  accept<at::Tensor>(some<Sequence&>().forward_part(some<const at::Tensor&>(), some<size_t>(), some<size_t>()));
  accept<size_t>(some<const Sequence&>().size());
}

void use_core_ops_nms() {
  accept<at::Tensor>(nms(some<const at::Tensor&>(), some<const at::Tensor&>(), some<const at::Tensor&>(),
                         some<int64_t>(), some<double>(), some<int64_t>()));
}

struct OwnNormalize : Normalize {
  using Normalize::Normalize;
};
static_assert(!std::is_abstract_v<OwnNormalize>);
struct FullNormalize : OwnNormalize {
  at::Tensor forward(const at::Tensor&) override { return some<at::Tensor>(); }
};

void use_core_ops_normalize() {
  static_assert(std::derived_from<Normalize, Layer>);
  accept<const Normalize&>(
      Normalize(some<const std::array<double, 3>&>(), some<const std::array<double, 3>&>(), some<bool>()));
  accept<const Normalize&>(Normalize(some<const std::array<double, 3>&>(), some<const std::array<double, 3>&>()));
  accept<at::Tensor>(some<Normalize&>().forward(some<const at::Tensor&>()));
  accept<const std::array<double, 3>&>(luma_shares);
  accept<at::Tensor>(luma_of(some<const at::Tensor&>()));
}

void use_core_ops_roi_align() {
  accept<RoiAlignOptions>(RoiAlignOptions());
  accept<std::vector<double>&>(some<RoiAlignOptions&>().scales);
  accept<int64_t&>(some<RoiAlignOptions&>().size);
  accept<int64_t&>(some<RoiAlignOptions&>().samples);
  accept<RoiAlignOptions>({.scales = std::vector<double>(), .size = 2, .samples = 3});
  accept<at::Tensor>(roi_align(some<const std::vector<at::Tensor>&>(), some<const at::Tensor&>(),
                               some<const at::Tensor&>(), some<const at::Tensor&>(), some<const RoiAlignOptions&>()));
}

void use_core_spec_codecs() {
  reject_value(some<const Tree&>(), some<const std::string&>(), some<const std::string&>(), some<const std::string&>());
  reject_value(some<const Tree&>(), some<const std::string&>(), some<const std::string&>());
}

void use_core_spec_fields() {
  accept<Range>(Range());
  accept<double&>(some<Range&>().low);
  accept<double&>(some<Range&>().high);
  accept<bool&>(some<Range&>().includes_low);
  accept<bool&>(some<Range&>().includes_high);
  accept<bool>(some<const Range&>().contains(some<double>()));
  accept<std::string>(some<const Range&>().describe());
  accept<Range>({.low = 1, .high = 2, .includes_low = false, .includes_high = true});
  accept<Range>(at_least(some<double>()));
  accept<Range>(above(some<double>()));
  accept<Range>(between(some<double>(), some<double>()));
  accept<const Range&>(probability);
  accept<const Range&>(fraction_below_one);
  accept<KeyDescription>(KeyDescription());
  accept<std::string&>(some<KeyDescription&>().key);
  accept<std::string&>(some<KeyDescription&>().type);
  accept<std::string&>(some<KeyDescription&>().default_value);
  accept<std::string&>(some<KeyDescription&>().doc);
  accept<KeyDescription>({.key = "key", .type = "type", .default_value = "default_value", .doc = "doc"});
  accept<Fields>(Fields());
  static_assert(std::same_as<Fields::Declaration, std::function<void(Fields&)>>);
  some<Fields&>().add_choice(some<std::string>(), some<std::string&>(), some<const std::vector<std::string>&>(),
                             some<std::string>());
  some<Fields&>().section(some<std::string>(), some<Fields::Declaration>(), some<std::string>());
  some<Fields&>().require(some<std::string>(), some<std::function<bool()>>(), some<std::string>(), some<std::string>());
  some<Fields&>().require(some<std::string>(), some<std::function<bool()>>(), some<std::string>());
  some<const Fields&>().read(some<const Tree&>(), some<const std::string&>());
  accept<Tree>(some<const Fields&>().write());
  accept<std::vector<KeyDescription>>(some<const Fields&>().describe(some<const std::string&>()));
  accept<Tree>(some<const Fields&>().schema());
}

void use_core_train_loss_scaler() {
  accept<LossScaleOptions>(LossScaleOptions());
  accept<double&>(some<LossScaleOptions&>().initial);
  accept<double&>(some<LossScaleOptions&>().growth);
  accept<double&>(some<LossScaleOptions&>().backoff);
  accept<int64_t&>(some<LossScaleOptions&>().growth_interval);
  some<LossScaleOptions&>().declare(some<Fields&>());
  accept<LossScaleOptions>({.initial = 1, .growth = 2, .backoff = 3, .growth_interval = 4});
  accept<const LossScaler&>(LossScaler(some<const LossScaleOptions&>(), some<at::Device>()));
  accept<at::Tensor>(some<const LossScaler&>().scaled(some<const at::Tensor&>()));
  accept<at::Tensor>(some<LossScaler&>().unscale_and_update(some<const std::vector<at::Tensor>&>()));
  accept<double>(some<const LossScaler&>().scale());
  accept<TensorMap>(some<const LossScaler&>().state());
}

struct OwnObserver : Observer {
  void on_steps(const StepReport&) override {}
  void on_validation(const Progress&, const Metrics&) override {}
};
static_assert(!std::is_abstract_v<OwnObserver>);

void use_core_train_observer() {
  accept<StepReport>(StepReport());
  accept<Progress&>(some<StepReport&>().progress);
  accept<int64_t&>(some<StepReport&>().total_steps);
  accept<int64_t&>(some<StepReport&>().steps);
  accept<double&>(some<StepReport&>().seconds);
  accept<double&>(some<StepReport&>().wait_seconds);
  accept<double&>(some<StepReport&>().seconds_left);
  accept<double&>(some<StepReport&>().loss);
  accept<std::vector<NamedValue>&>(some<StepReport&>().terms);
  accept<double&>(some<StepReport&>().learning_rate);
  accept<std::optional<double>&>(some<StepReport&>().loss_scale);
  accept<StepReport>(some<const StepReport&>().followed_by(some<const StepReport&>()));
  accept<double>(some<const StepReport&>().images_per_second());
  accept<int64_t>(some<const StepReport&>().total_epochs());
  accept<bool>(some<const StepReport&>().ends_epoch());
  accept<StepReport>({.progress = Progress(),
                      .total_steps = 2,
                      .steps = 3,
                      .seconds = 4,
                      .wait_seconds = 5,
                      .seconds_left = 6,
                      .loss = 7,
                      .terms = std::vector<NamedValue>(),
                      .learning_rate = 9,
                      .loss_scale = std::optional<double>()});
  some<Observer&>().on_steps(some<const StepReport&>());
  some<Observer&>().on_validation(some<const Progress&>(), some<const Metrics&>());
}

void use_core_train_optimizer() {
  static_assert(are_numbered_from_zero({OptimizerType::sgd, OptimizerType::adamw}));
  accept<std::vector<std::string>>(choice_names(some<OptimizerType>()));
  accept<ParameterGroupOptions>(ParameterGroupOptions());
  accept<std::string&>(some<ParameterGroupOptions&>().match);
  accept<double&>(some<ParameterGroupOptions&>().lr_scale);
  accept<std::optional<double>&>(some<ParameterGroupOptions&>().weight_decay);
  some<ParameterGroupOptions&>().declare(some<Fields&>());
  accept<ParameterGroupOptions>({.match = "match", .lr_scale = 2, .weight_decay = std::optional<double>()});
  accept<OptimizerOptions>(OptimizerOptions());
  accept<OptimizerType&>(some<OptimizerOptions&>().type);
  accept<std::optional<double>&>(some<OptimizerOptions&>().lr);
  accept<std::optional<double>&>(some<OptimizerOptions&>().weight_decay);
  accept<bool&>(some<OptimizerOptions&>().decay_norms_and_biases);
  accept<double&>(some<OptimizerOptions&>().l1);
  accept<double&>(some<OptimizerOptions&>().momentum);
  accept<bool&>(some<OptimizerOptions&>().nesterov);
  accept<std::array<double, 2>&>(some<OptimizerOptions&>().betas);
  accept<double&>(some<OptimizerOptions&>().eps);
  accept<std::vector<ParameterGroupOptions>&>(some<OptimizerOptions&>().groups);
  some<OptimizerOptions&>().declare(some<Fields&>());
  accept<OptimizerOptions>(some<const OptimizerOptions&>().resolved(some<int64_t>()));
  accept<OptimizerOptions>({.type = OptimizerType(),
                            .lr = std::optional<double>(),
                            .weight_decay = std::optional<double>(),
                            .decay_norms_and_biases = true,
                            .l1 = 5,
                            .momentum = 6,
                            .nesterov = false,
                            .betas = std::array<double, 2>(),
                            .eps = 9,
                            .groups = std::vector<ParameterGroupOptions>()});
  accept<const Optimizer&>(Optimizer(some<const TensorMap&>(), some<const OptimizerOptions&>()));
  some<Optimizer&>().set_rate_factor(some<double>());
  accept<std::vector<at::Tensor>>(some<Optimizer&>().gradients());
  some<Optimizer&>().clear_gradients();
  some<Optimizer&>().step(some<const std::optional<at::Tensor>&>());
  some<Optimizer&>().step();
  accept<const TensorMap&>(some<const Optimizer&>().state());
  clip_gradient_norm(some<const std::vector<at::Tensor>&>(), some<double>());
}

void use_core_train_progress() {
  static_assert(are_numbered_from_zero({Outcome::finished, Outcome::stopped_early, Outcome::interrupted}));
  accept<Progress>(Progress());
  accept<int64_t&>(some<Progress&>().step);
  accept<int64_t&>(some<Progress&>().steps_per_epoch);
  accept<int64_t&>(some<Progress&>().images_per_step);
  accept<int64_t&>(some<Progress&>().ranks);
  accept<int64_t&>(some<Progress&>().validation_digest);
  accept<std::optional<double>&>(some<Progress&>().best_score);
  accept<int64_t&>(some<Progress&>().best_step);
  accept<std::optional<double>&>(some<Progress&>().score_to_beat);
  accept<int64_t&>(some<Progress&>().stale_validations);
  accept<bool&>(some<Progress&>().validation_due);
  some<Progress&>().declare(some<Fields&>());
  accept<int64_t>(some<const Progress&>().epoch());
  accept<Progress>({.step = 1,
                    .steps_per_epoch = 2,
                    .images_per_step = 3,
                    .ranks = 4,
                    .validation_digest = 5,
                    .best_score = std::optional<double>(),
                    .best_step = 7,
                    .score_to_beat = std::optional<double>(),
                    .stale_validations = 9,
                    .validation_due = true});
}

void use_core_train_schedule() {
  static_assert(are_numbered_from_zero({ScheduleType::cosine, ScheduleType::step, ScheduleType::polynomial,
                                        ScheduleType::soft_start, ScheduleType::constant}));
  accept<std::vector<std::string>>(choice_names(some<ScheduleType>()));
  accept<ScheduleOptions>(ScheduleOptions());
  accept<ScheduleType&>(some<ScheduleOptions&>().type);
  accept<std::optional<int64_t>&>(some<ScheduleOptions&>().warmup_steps);
  accept<std::optional<double>&>(some<ScheduleOptions&>().warmup_fraction);
  accept<double&>(some<ScheduleOptions&>().warmup_factor);
  accept<std::optional<double>&>(some<ScheduleOptions&>().min_factor);
  accept<std::vector<double>&>(some<ScheduleOptions&>().milestones);
  accept<double&>(some<ScheduleOptions&>().gamma);
  accept<std::vector<double>&>(some<ScheduleOptions&>().factors);
  accept<double&>(some<ScheduleOptions&>().power);
  accept<double&>(some<ScheduleOptions&>().soft_start);
  accept<double&>(some<ScheduleOptions&>().annealing);
  some<ScheduleOptions&>().declare(some<Fields&>());
  accept<ScheduleOptions>({.type = ScheduleType(),
                           .warmup_steps = std::optional<int64_t>(),
                           .warmup_fraction = std::optional<double>(),
                           .warmup_factor = 4,
                           .min_factor = std::optional<double>(),
                           .milestones = std::vector<double>(),
                           .gamma = 7,
                           .factors = std::vector<double>(),
                           .power = 9,
                           .soft_start = 10,
                           .annealing = 11});
  accept<double>(rate_factor(some<const ScheduleOptions&>(), some<int64_t>(), some<int64_t>()));
}

void use_core_train_train_options() {
  accept<EarlyStoppingOptions>(EarlyStoppingOptions());
  accept<std::optional<int64_t>&>(some<EarlyStoppingOptions&>().patience);
  accept<double&>(some<EarlyStoppingOptions&>().min_delta);
  some<EarlyStoppingOptions&>().declare(some<Fields&>());
  accept<EarlyStoppingOptions>({.patience = std::optional<int64_t>(), .min_delta = 2});
  accept<TrainOptions>(TrainOptions());
  accept<const int64_t&>(TrainOptions::default_epochs);
  accept<std::optional<int64_t>&>(some<TrainOptions&>().epochs);
  accept<std::optional<int64_t>&>(some<TrainOptions&>().steps);
  accept<int64_t&>(some<TrainOptions&>().batch_size);
  accept<int64_t&>(some<TrainOptions&>().accumulate);
  accept<OptimizerOptions&>(some<TrainOptions&>().optimizer);
  accept<ScheduleOptions&>(some<TrainOptions&>().schedule);
  accept<std::optional<double>&>(some<TrainOptions&>().clip_grad_norm);
  accept<std::optional<double>&>(some<TrainOptions&>().ema_decay);
  accept<double&>(some<TrainOptions&>().validate_every);
  accept<std::optional<std::string>&>(some<TrainOptions&>().best_metric);
  accept<EarlyStoppingOptions&>(some<TrainOptions&>().early_stopping);
  accept<double&>(some<TrainOptions&>().checkpoint_every);
  accept<int64_t&>(some<TrainOptions&>().keep_checkpoints);
  accept<int&>(some<TrainOptions&>().max_restarts);
  accept<std::optional<int64_t>&>(some<TrainOptions&>().log_every);
  accept<Precision&>(some<TrainOptions&>().precision);
  accept<LossScaleOptions&>(some<TrainOptions&>().loss_scale);
  accept<bool&>(some<TrainOptions&>().qat);
  accept<bool&>(some<TrainOptions&>().channels_last);
  accept<bool&>(some<TrainOptions&>().tf32);
  accept<bool&>(some<TrainOptions&>().cudnn_autotune);
  accept<bool&>(some<TrainOptions&>().cuda_graph);
  accept<int&>(some<TrainOptions&>().num_gpus);
  accept<std::vector<int>&>(some<TrainOptions&>().gpu_ids);
  accept<bool&>(some<TrainOptions&>().sync_batch_norm);
  accept<double&>(some<TrainOptions&>().rank_timeout);
  some<TrainOptions&>().declare(some<Fields&>());
  some<const TrainOptions&>().require_recordable_on(some<at::Device>());
  accept<int64_t>(some<const TrainOptions&>().images_per_step(some<int>()));
  accept<int64_t>(some<const TrainOptions&>().total_steps(some<int64_t>()));
  accept<at::MemoryFormat>(some<const TrainOptions&>().memory_format());
  accept<TrainOptions>({.epochs = std::optional<int64_t>(),
                        .steps = std::optional<int64_t>(),
                        .batch_size = 3,
                        .accumulate = 4,
                        .optimizer = OptimizerOptions(),
                        .schedule = ScheduleOptions(),
                        .clip_grad_norm = std::optional<double>(),
                        .ema_decay = std::optional<double>(),
                        .validate_every = 9,
                        .best_metric = std::optional<std::string>(),
                        .early_stopping = EarlyStoppingOptions(),
                        .checkpoint_every = 12,
                        .keep_checkpoints = 13,
                        .max_restarts = 14,
                        .log_every = std::optional<int64_t>(),
                        .precision = Precision(),
                        .loss_scale = LossScaleOptions(),
                        .qat = true,
                        .channels_last = false,
                        .tf32 = true,
                        .cudnn_autotune = false,
                        .cuda_graph = true,
                        .num_gpus = 23,
                        .gpu_ids = std::vector<int>(),
                        .sync_batch_norm = false,
                        .rank_timeout = 26});
}

struct OwnNewerFormatError : NewerFormatError {
  using NewerFormatError::NewerFormatError;
};

void use_core_weights_checkpoint() {
  static_assert(std::derived_from<NewerFormatError, InputError>);
  accept<const Error&>(NewerFormatError("message", "hint"));
  accept<ModelCard>(ModelCard());
  accept<const int64_t&>(ModelCard::format_version);
  accept<Tree&>(some<ModelCard&>().spec);
  accept<ClassTable&>(some<ModelCard&>().classes);
  accept<Tree&>(some<ModelCard&>().progress);
  accept<PrunedShapes&>(some<ModelCard&>().pruned);
  accept<Metadata>(some<const ModelCard&>().to_metadata());
  accept<bool>(ModelCard::is_in(some<const Metadata&>()));
  accept<ModelCard>(ModelCard::from_metadata(some<const Metadata&>(), some<const Path&>()));
  accept<ModelCard>({.spec = Tree(), .classes = ClassTable(), .progress = Tree(), .pruned = PrunedShapes()});
  accept<ModelCard>({Tree(), ClassTable(), Tree(), PrunedShapes()});
  accept<Checkpoint>(Checkpoint());
  accept<ModelCard&>(some<Checkpoint&>().card);
  accept<TensorMap&>(some<Checkpoint&>().weights);
  accept<TensorMap&>(some<Checkpoint&>().training_state);
  accept<TensorMap>(some<const Checkpoint&>().inference_weights());
  accept<Checkpoint>(Checkpoint::from_file(some<WeightFile>(), some<const Path&>()));
  accept<WeightFile>(some<const Checkpoint&>().to_file());
  accept<Checkpoint>({.card = ModelCard(), .weights = TensorMap(), .training_state = TensorMap()});
  accept<Checkpoint>({ModelCard(), TensorMap(), TensorMap()});
  accept<const std::string_view&>(average_prefix);
  accept<Checkpoint>(read_checkpoint(some<const Path&>(), some<const Key&>()));
  accept<Checkpoint>(read_checkpoint(some<const Path&>()));
  write_checkpoint(some<const Checkpoint&>(), some<const Path&>(), some<const Key&>());
  write_checkpoint(some<const Checkpoint&>(), some<const Path&>());
}

void use_core_weights_hub_name() {
  accept<HubName>(HubName());
  accept<std::string&>(some<HubName&>().repository);
  accept<std::string&>(some<HubName&>().revision);
  accept<std::string>(some<const HubName&>().text());
  accept<HubName>({.repository = "repository", .revision = "revision"});
  static_assert(std::same_as<WeightsSource, std::variant<Path, HubName>>);
}

void use_core_weights_transfer() {
  accept<Pretrained>(Pretrained());
  accept<std::string&>(some<Pretrained&>().origin);
  accept<TensorMap&>(some<Pretrained&>().tensors);
  accept<std::optional<ClassTable>&>(some<Pretrained&>().classes);
  accept<std::optional<double>&>(some<Pretrained&>().batch_norm_eps);
  accept<PrunedShapes&>(some<Pretrained&>().pruned);
  accept<Pretrained>({.origin = "origin",
                      .tensors = TensorMap(),
                      .classes = std::optional<ClassTable>(),
                      .batch_norm_eps = std::optional<double>(),
                      .pruned = PrunedShapes()});
  accept<Pretrained>(read_pretrained(some<const Path&>(), some<const std::string&>(), some<const Key&>()));
  accept<Pretrained>(read_pretrained(some<const Path&>(), some<const std::string&>()));
  accept<TransferReport>(TransferReport());
  accept<std::string&>(some<TransferReport&>().library);
  accept<size_t&>(some<TransferReport&>().loaded);
  accept<std::vector<std::string>&>(some<TransferReport&>().fresh);
  accept<std::vector<std::string>&>(some<TransferReport&>().unused);
  accept<std::vector<std::string>&>(some<TransferReport&>().fresh_classes);
  accept<bool&>(some<TransferReport&>().classes_by_position);
  accept<std::string>(some<const TransferReport&>().describe());
  accept<TransferReport>({.library = "library",
                          .loaded = 2,
                          .fresh = std::vector<std::string>(),
                          .unused = std::vector<std::string>(),
                          .fresh_classes = std::vector<std::string>(),
                          .classes_by_position = true});
  accept<TransferReport>(transfer_weights(some<const Pretrained&>(), some<Model&>(), some<const ClassTable&>()));
}

void use_core_weights_weight_file() {
  static_assert(std::same_as<Metadata, std::map<std::string, std::string>>);
  static_assert(std::same_as<PrunedShapes, std::map<std::string, std::array<std::vector<int64_t>, 2>>>);
  accept<WeightFile>(WeightFile());
  accept<TensorMap&>(some<WeightFile&>().tensors);
  accept<Metadata&>(some<WeightFile&>().metadata);
  accept<WeightFile>({.tensors = TensorMap(), .metadata = Metadata()});
  accept<WeightFile>({TensorMap(), Metadata()});
  accept<WeightFile>(read_weight_file(some<const Path&>(), some<const Key&>()));
  accept<WeightFile>(read_weight_file(some<const Path&>()));
}

void use_data_batch_plan() {
  accept<BatchRequest>(BatchRequest());
  accept<int64_t&>(some<BatchRequest&>().epoch);
  accept<std::vector<size_t>&>(some<BatchRequest&>().indices);
  accept<BatchRequest>({.epoch = 1, .indices = std::vector<size_t>()});
  static_assert(std::same_as<BatchPlan, std::function<std::optional<BatchRequest>()>>);
  accept<Shard>(Shard());
  accept<int&>(some<Shard&>().rank);
  accept<int&>(some<Shard&>().ranks);
  accept<Shard>({.rank = 1, .ranks = 2});
  accept<int64_t>(steps_per_epoch(some<size_t>(), some<int64_t>()));
  accept<BatchPlan>(shuffled_plan(some<size_t>(), some<int64_t>(), some<int64_t>(), some<Shard>(), some<int64_t>(),
                                  some<int64_t>(), some<const std::vector<double>&>()));
  accept<BatchPlan>(
      shuffled_plan(some<size_t>(), some<int64_t>(), some<int64_t>(), some<Shard>(), some<int64_t>(), some<int64_t>()));
  accept<BatchPlan>(sequential_plan(some<size_t>(), some<int64_t>(), some<Shard>()));
  accept<BatchPlan>(sequential_plan(some<size_t>(), some<int64_t>()));
}

struct OwnDataset : Dataset {
  size_t size() const override { return some<size_t>(); }
  Sample get(size_t) const override { return some<Sample>(); }
};
static_assert(!std::is_abstract_v<OwnDataset>);
struct FullDataset : OwnDataset {
  std::optional<double> aspect_ratio(size_t) const override { return some<std::optional<double>>(); }
};
struct OwnRecordDataset : RecordDataset {
  using RecordDataset::RecordDataset;
};
static_assert(!std::is_abstract_v<OwnRecordDataset>);
struct FullRecordDataset : OwnRecordDataset {
  size_t size() const override { return some<size_t>(); }
  Sample get(size_t) const override { return some<Sample>(); }
  std::optional<double> aspect_ratio(size_t) const override { return some<std::optional<double>>(); }
};

void use_data_dataset() {
  accept<size_t>(some<const Dataset&>().size());
  accept<Sample>(some<const Dataset&>().get(some<size_t>()));
  accept<std::optional<double>>(some<const Dataset&>().aspect_ratio(some<size_t>()));
  accept<Record>(Record());
  accept<Path&>(some<Record&>().image);
  accept<int64_t&>(some<Record&>().label);
  accept<std::function<cv::Mat()>&>(some<Record&>().read_mask);
  accept<std::shared_ptr<const Annotation>&>(some<Record&>().truth);
  accept<std::any&>(some<Record&>().extra);
  accept<ByteSource&>(some<Record&>().read_image);
  accept<Record>({.image = Path(),
                  .label = 2,
                  .read_mask = std::function<cv::Mat()>(),
                  .truth = std::shared_ptr<const Annotation>(),
                  .extra = std::any(),
                  .read_image = ByteSource()});
  accept<Records>(Records());
  accept<std::vector<Record>&>(some<Records&>().items);
  accept<ClassTable&>(some<Records&>().classes);
  accept<Records>({.items = std::vector<Record>(), .classes = ClassTable()});
  accept<Records>({std::vector<Record>(), ClassTable()});
  static_assert(std::derived_from<RecordDataset, Dataset>);
  accept<const RecordDataset&>(RecordDataset(some<std::vector<Record>>(), some<std::shared_ptr<ImageCache>>()));
  accept<const RecordDataset&>(RecordDataset(some<std::vector<Record>>()));
  accept<size_t>(some<const RecordDataset&>().size());
  accept<Sample>(some<const RecordDataset&>().get(some<size_t>()));
  accept<std::optional<double>>(some<const RecordDataset&>().aspect_ratio(some<size_t>()));
  accept<std::vector<Record>>(hold_out(some<std::vector<Record>&>(), some<double>(), some<int64_t>()));
}

void use_data_dataset_options() {
  accept<Source>(Source());
  accept<Path&>(some<Source&>().images);
  accept<std::optional<Path>&>(some<Source&>().labels);
  accept<std::optional<Path>&>(some<Source&>().list);
  accept<std::optional<std::string>&>(some<Source&>().format);
  accept<std::string&>(some<Source&>().key);
  accept<bool>(some<const Source&>().is_training());
  some<Source&>().declare(some<Fields&>());
  accept<Source>({.images = Path(),
                  .labels = std::optional<Path>(),
                  .list = std::optional<Path>(),
                  .format = std::optional<std::string>(),
                  .key = "key"});
  static_assert(are_numbered_from_zero({Split::train, Split::val, Split::test}));
  accept<std::vector<std::string>>(choice_names(some<Split>()));
  accept<DatasetOptions>(DatasetOptions());
  accept<std::optional<Path>&>(some<DatasetOptions&>().root);
  accept<std::string&>(some<DatasetOptions&>().format);
  accept<std::vector<std::string>&>(some<DatasetOptions&>().classes);
  accept<std::map<std::string, std::string>&>(some<DatasetOptions&>().class_map);
  accept<std::vector<Source>&>(some<DatasetOptions&>().train);
  accept<std::vector<Source>&>(some<DatasetOptions&>().val);
  accept<std::vector<Source>&>(some<DatasetOptions&>().test);
  accept<std::optional<double>&>(some<DatasetOptions&>().val_fraction);
  accept<bool&>(some<DatasetOptions&>().follow_file_links);
  accept<double&>(some<DatasetOptions&>().skip_unreadable);
  accept<std::optional<int>&>(some<DatasetOptions&>().workers);
  accept<int&>(some<DatasetOptions&>().prefetch);
  accept<double&>(some<DatasetOptions&>().cache_gb);
  some<DatasetOptions&>().declare(some<Fields&>());
  accept<bool>(some<const DatasetOptions&>().has_validation());
  accept<std::vector<Source>>(some<const DatasetOptions&>().sources(some<Split>()));
  accept<std::string>(some<const DatasetOptions&>().mapped_class(some<const std::string&>()));
  some<const DatasetOptions&>().warn_of_unused_mappings(some<const std::vector<std::string>&>());
  accept<DatasetOptions>({.root = std::optional<Path>(),
                          .format = "format",
                          .classes = std::vector<std::string>(),
                          .class_map = std::map<std::string, std::string>(),
                          .train = std::vector<Source>(),
                          .val = std::vector<Source>(),
                          .test = std::vector<Source>(),
                          .val_fraction = std::optional<double>(),
                          .follow_file_links = false,
                          .skip_unreadable = 10,
                          .workers = std::optional<int>(),
                          .prefetch = 12,
                          .cache_gb = 13});
}

struct OwnFormat : Format {
  std::vector<std::string> tasks() const override { return some<std::vector<std::string>>(); }
  Records read(const std::vector<Source>&, const DatasetOptions&, const std::optional<ClassTable>&,
               Problems&) const override {
    return some<Records>();
  }
};
static_assert(!std::is_abstract_v<OwnFormat>);
struct FullFormat : OwnFormat {
  void declare(Fields&) override {}
  void complete(Tree&) const override {}
};

void use_data_formats_format() {
  some<Format&>().declare(some<Fields&>());
  some<const Format&>().complete(some<Tree&>());
  accept<std::vector<std::string>>(some<const Format&>().tasks());
  accept<Records>(some<const Format&>().read(some<const std::vector<Source>&>(), some<const DatasetOptions&>(),
                                             some<const std::optional<ClassTable>&>(), some<Problems&>()));
  accept<Records>(some<const Format&>().read_or_throw(some<const std::vector<Source>&>(), some<const DatasetOptions&>(),
                                                      some<const std::optional<ClassTable>&>()));
  accept<Registry<Format>&>(formats());
}

struct OwnObjectFormat : ObjectFormat {
  void parse(const Source&, const DatasetOptions&, bool, LabelledImages&, Problems&) const override {}
};
static_assert(!std::is_abstract_v<OwnObjectFormat>);
struct FullObjectFormat : OwnObjectFormat {
  void declare(Fields&) override {}
  void complete(Tree&) const override {}
  std::vector<std::string> tasks() const override { return some<std::vector<std::string>>(); }
  Records read(const std::vector<Source>&, const DatasetOptions&, const std::optional<ClassTable>&,
               Problems&) const override {
    return some<Records>();
  }
};

void use_data_formats_object_format() {
  accept<LabelledObject>(LabelledObject());
  accept<uint32_t&>(some<LabelledObject&>().name);
  accept<Box&>(some<LabelledObject&>().box);
  accept<int64_t&>(some<LabelledObject&>().place);
  accept<bool&>(some<LabelledObject&>().difficult);
  accept<bool&>(some<LabelledObject&>().crowd);
  accept<double&>(some<LabelledObject&>().rotation);
  accept<double&>(some<LabelledObject&>().occlusion);
  accept<double&>(some<LabelledObject&>().truncation);
  accept<std::optional<double>&>(some<LabelledObject&>().area);
  accept<std::shared_ptr<const Shape>&>(some<LabelledObject&>().shape);
  accept<LabelledObject>({.name = 1,
                          .box = Box(),
                          .place = 3,
                          .difficult = true,
                          .crowd = false,
                          .rotation = 6,
                          .occlusion = 7,
                          .truncation = 8,
                          .area = std::optional<double>(),
                          .shape = std::shared_ptr<const Shape>()});
  accept<LabelledImage>(LabelledImage());
  accept<Path&>(some<LabelledImage&>().image);
  accept<Path&>(some<LabelledImage&>().labels);
  accept<std::optional<cv::Size>&>(some<LabelledImage&>().declared_size);
  accept<std::optional<int64_t>&>(some<LabelledImage&>().id);
  accept<std::vector<LabelledObject>&>(some<LabelledImage&>().objects);
  accept<ByteSource&>(some<LabelledImage&>().read_image);
  accept<LabelledImage>({.image = Path(),
                         .labels = Path(),
                         .declared_size = std::optional<cv::Size>(),
                         .id = std::optional<int64_t>(),
                         .objects = std::vector<LabelledObject>(),
                         .read_image = ByteSource()});
  accept<LabelledImage>({Path(), Path(), std::optional<cv::Size>(), std::optional<int64_t>(),
                         std::vector<LabelledObject>(), ByteSource()});
  accept<LabelledImages>(LabelledImages());
  accept<std::vector<LabelledImage>&>(some<LabelledImages&>().images);
  accept<std::vector<std::string>&>(some<LabelledImages&>().names);
  accept<std::vector<std::pair<std::string, int64_t>>&>(some<LabelledImages&>().categories);
  accept<uint32_t>(some<LabelledImages&>().name_index(some<std::string_view>()));
  static_assert(std::derived_from<ObjectFormat, Format>);
  accept<ObjectOptions&>(some<ObjectFormat&>().objects);
  some<ObjectFormat&>().declare(some<Fields&>());
  accept<std::vector<std::string>>(some<const ObjectFormat&>().tasks());
  accept<Records>(some<const ObjectFormat&>().read(some<const std::vector<Source>&>(), some<const DatasetOptions&>(),
                                                   some<const std::optional<ClassTable>&>(), some<Problems&>()));
  accept<Records>(some<const ObjectFormat&>().read_labels(
      some<const std::vector<Source>&>(), some<const DatasetOptions&>(), some<const std::optional<ClassTable>&>()));
  accept<LabelledImages>(
      some<const ObjectFormat&>().read_as_written(some<const Source&>(), some<const DatasetOptions&>()));
  accept<bool>(is_ordered(some<const Box&>()));
  require_ordered(some<const Box&>(), some<const std::string&>(), some<const std::string&>());
}

void use_data_formats_object_options() {
  static_assert(are_numbered_from_zero({HardObjects::ignore, HardObjects::keep}));
  accept<std::vector<std::string>>(choice_names(some<HardObjects>()));
  accept<ObjectOptions>(ObjectOptions());
  accept<std::vector<std::string>&>(some<ObjectOptions&>().ignore_classes);
  accept<HardObjects&>(some<ObjectOptions&>().difficult);
  accept<HardObjects&>(some<ObjectOptions&>().crowds);
  accept<int&>(some<ObjectOptions&>().max_occlusion);
  accept<double&>(some<ObjectOptions&>().max_truncation);
  accept<bool&>(some<ObjectOptions&>().allow_missing_labels);
  some<ObjectOptions&>().declare(some<Fields&>());
  accept<ObjectOptions>({.ignore_classes = std::vector<std::string>(),
                         .difficult = HardObjects(),
                         .crowds = HardObjects(),
                         .max_occlusion = 4,
                         .max_truncation = 5,
                         .allow_missing_labels = true});
}

void use_data_image_image() {
  accept<ImageCache*>(nullptr);
  static_assert(std::same_as<ByteSource, std::function<std::string()>>);
  accept<const Image&>(Image());
  accept<const Image&>(Image(some<cv::Mat>()));
  accept<Image>(
      Image::open(some<const Path&>(), some<const std::shared_ptr<ImageCache>&>(), some<const ByteSource&>()));
  accept<Image>(Image::open(some<const Path&>()));
  accept<cv::Size>(some<const Image&>().size());
  accept<cv::Mat>(some<const Image&>().resample(some<cv::Rect>(), some<cv::Size>()));
  accept<cv::Mat>(some<const Image&>().resample(some<cv::Size>()));
  accept<cv::Mat&>(some<Image&>().pixels());
  write_image(some<const Path&>(), some<const cv::Mat&>());
}

void use_data_loader() {
  accept<Pipeline>(Pipeline());
  accept<Transform&>(some<Pipeline&>().transform);
  accept<Collate&>(some<Pipeline&>().collate);
  accept<bool&>(some<Pipeline&>().groups_by_shape);
  accept<Pipeline>({.transform = Transform(), .collate = Collate(), .groups_by_shape = false});
  accept<LoaderOptions>(LoaderOptions());
  accept<int&>(some<LoaderOptions&>().workers);
  accept<int&>(some<LoaderOptions&>().prefetch);
  accept<int64_t&>(some<LoaderOptions&>().seed);
  accept<LoaderOptions>({.workers = 1, .prefetch = 2, .seed = 3});
  accept<const Loader&>(Loader(some<std::shared_ptr<const Dataset>>(), some<Pipeline>(), some<BatchPlan>(),
                               some<const LoaderOptions&>()));
  accept<std::optional<Batch>>(some<Loader&>().next());
}

void use_data_problems() {
  accept<Problem>(Problem());
  accept<std::string&>(some<Problem&>().kind);
  accept<std::string&>(some<Problem&>().message);
  accept<std::string&>(some<Problem&>().hint);
  accept<Path&>(some<Problem&>().image);
  accept<Problem>({.kind = "kind", .message = "message", .hint = "hint", .image = Path()});
  accept<Problems>(Problems());
  some<Problems&>().add(some<std::string>(), some<const Path&>(), some<const InputError&>());
  accept<bool>(
      some<Problems&>().attempt(some<const std::string&>(), some<const Path&>(), some<const std::function<void()>&>()));
  some<Problems&>().warn(some<std::string>(), some<std::string>(), some<std::string>(), some<Path>());
  some<Problems&>().warn(some<std::string>(), some<std::string>());
  accept<bool>(some<const Problems&>().is_spoilt(some<const Path&>()));
  accept<size_t>(some<const Problems&>().spoilt_samples());
  accept<std::vector<Problem>>(some<const Problems&>().errors());
  accept<std::vector<Problem>>(some<const Problems&>().warnings());
  some<const Problems&>().raise(some<const std::string&>());
  some<const Problems&>().raise();
  accept<const char* const&>(kinds::unreadable_image);
  accept<const char* const&>(kinds::unreadable_labels);
  accept<const char* const&>(kinds::missing_image);
  accept<const char* const&>(kinds::unused_labels);
  accept<const char* const&>(kinds::missing_labels);
  accept<const char* const&>(kinds::wrong_size);
}

struct OwnPlacedObject : PlacedObject {};

void use_data_sample() {
  static_assert(std::derived_from<PlacedObject, Object>);
  accept<PlacedObject>(PlacedObject());
  accept<cv::Size&>(some<PlacedObject&>().original);
  accept<cv::Matx23d&>(some<PlacedObject&>().from_original);
  accept<std::optional<Box>&>(some<PlacedObject&>().shown);
  accept<double&>(some<PlacedObject&>().visible);
  accept<Sample>(Sample());
  accept<Image&>(some<Sample&>().image);
  accept<ImageInfo&>(some<Sample&>().info);
  accept<int64_t&>(some<Sample&>().label);
  accept<cv::Mat&>(some<Sample&>().mask);
  accept<std::vector<PlacedObject>&>(some<Sample&>().objects);
  accept<std::any&>(some<Sample&>().extra);
  accept<Sample>({.image = Image(),
                  .info = ImageInfo(),
                  .label = 3,
                  .mask = cv::Mat(),
                  .objects = std::vector<PlacedObject>(),
                  .extra = std::any()});
  static_assert(std::same_as<Transform, std::function<Sample(Sample, Random&)>>);
  static_assert(std::same_as<Collate, std::function<Batch(std::vector<Sample>, Random&)>>);
  accept<Sample>(
      open_sample(some<const Path&>(), some<const std::shared_ptr<ImageCache>&>(), some<const ByteSource&>()));
  accept<Sample>(open_sample(some<const Path&>()));
  accept<Transform>(compose(some<std::vector<Transform>>()));
  accept<Batch>(stack_images(some<std::vector<Sample>&>()));
}

void use_data_transforms_geometry() {
  accept<const cv::Scalar&>(padding_colour);
  accept<Placement>(Placement());
  accept<cv::Rect&>(some<Placement&>().region);
  accept<cv::Rect&>(some<Placement&>().target);
  accept<cv::Size&>(some<Placement&>().size);
  accept<Placement>({.region = cv::Rect(), .target = cv::Rect(), .size = cv::Size()});
  accept<Placement>({cv::Rect(), cv::Rect(), cv::Size()});
  accept<Sample>(place_region(some<Sample>(), some<const Placement&>()));
  accept<Placement>(placement_for(some<const InputFormat&>(), some<cv::Size>()));
  accept<Transform>(resize_to_input(some<const InputFormat&>()));
  accept<Transform>(
      random_resized_crop(some<cv::Size>(), some<std::array<double, 2>>(), some<std::array<double, 2>>()));
  accept<Transform>(random_flip(some<double>(), some<double>()));
}

void use_losses_classification() {
  accept<at::Tensor>(classification_loss(some<const at::Tensor&>(), some<const ClassTargets&>(), some<double>()));
}

void use_losses_detection() {
  accept<at::Tensor>(
      box_loss(some<const at::Tensor&>(), some<const at::Tensor&>(), some<const at::Tensor&>(), some<double>()));
  accept<at::Tensor>(row_cross_entropy(some<const at::Tensor&>(), some<const at::Tensor&>(), some<double>()));
  accept<at::Tensor>(row_cross_entropy(some<const at::Tensor&>(), some<const at::Tensor&>()));
  accept<at::Tensor>(
      hardest_negatives(some<const at::Tensor&>(), some<const at::Tensor&>(), some<const at::Tensor&>()));
  accept<at::Tensor>(coverage_loss(some<const at::Tensor&>(), some<const at::Tensor&>(), some<const at::Tensor&>()));
}

void use_losses_segmentation() {
  accept<at::Tensor>(pixel_cross_entropy(some<const at::Tensor&>(), some<const at::Tensor&>(),
                                         some<const at::Tensor&>(), some<double>()));
  accept<at::Tensor>(
      pixel_cross_entropy(some<const at::Tensor&>(), some<const at::Tensor&>(), some<const at::Tensor&>()));
  accept<at::Tensor>(dice_loss(some<const at::Tensor&>(), some<const at::Tensor&>(), some<const at::Tensor&>()));
}

struct OwnBackbone : Backbone {
  void use_protected() {
    add_to_stages(some<std::shared_ptr<Layer>>(), some<FeatureShape>());
    accept<ClassifierLayout&>(classifier_);
    accept<std::vector<Naming>&>(namings_);
  }
};

void use_models_backbones_backbone() {
  accept<FeatureShape>(FeatureShape());
  accept<int64_t&>(some<FeatureShape&>().channels);
  accept<int64_t&>(some<FeatureShape&>().stride);
  accept<FeatureShape>({.channels = 1, .stride = 2});
  accept<ClassifierLayout>(ClassifierLayout());
  accept<int64_t&>(some<ClassifierLayout&>().pooled_size);
  accept<std::vector<int64_t>&>(some<ClassifierLayout&>().hidden_widths);
  accept<Activation&>(some<ClassifierLayout&>().activation);
  accept<double&>(some<ClassifierLayout&>().dropout);
  accept<std::vector<Rename>&>(some<ClassifierLayout&>().aliases);
  accept<ClassifierLayout>({.pooled_size = 1,
                            .hidden_widths = std::vector<int64_t>(),
                            .activation = Activation(),
                            .dropout = 4,
                            .aliases = std::vector<Rename>()});
  static_assert(std::derived_from<Backbone, torch::nn::Module>);
  accept<Backbone>(Backbone());
  accept<Backbone::Stage>(Backbone::Stage());
  accept<std::vector<std::shared_ptr<Layer>>&>(some<Backbone::Stage&>().layers);
  accept<FeatureShape&>(some<Backbone::Stage&>().output);
  accept<Backbone::Stage>({.layers = std::vector<std::shared_ptr<Layer>>(), .output = FeatureShape()});
  accept<Backbone::Stage>({std::vector<std::shared_ptr<Layer>>(), FeatureShape()});
  accept<std::vector<at::Tensor>>(some<Backbone&>().forward(some<const at::Tensor&>()));
  accept<std::vector<FeatureShape>>(some<const Backbone&>().feature_shapes());
  some<Backbone&>().freeze_stages(some<int64_t>());
  some<Backbone&>().limit_stride(some<int64_t>());
  accept<const std::vector<Backbone::Stage>&>(some<const Backbone&>().stages());
  accept<const ClassifierLayout&>(some<const Backbone&>().classifier_layout());
  accept<const std::vector<Naming>&>(some<const Backbone&>().namings());
}

void use_models_backbones_table() {
  accept<std::vector<std::string>>(backbone_names());
  accept<std::shared_ptr<Backbone>>(make_backbone(some<const ModelOptions&>()));
}

void use_models_model_options() {
  accept<ModelOptions>(ModelOptions());
  accept<std::string&>(some<ModelOptions&>().type);
  accept<std::string&>(some<ModelOptions&>().backbone);
  accept<std::optional<WeightsSource>&>(some<ModelOptions&>().pretrained);
  accept<std::array<int, 2>&>(some<ModelOptions&>().input_size);
  accept<bool&>(some<ModelOptions&>().grayscale);
  accept<ResizeRule&>(some<ModelOptions&>().resize);
  accept<double&>(some<ModelOptions&>().crop_fraction);
  accept<std::optional<int>&>(some<ModelOptions&>().max_short_side);
  accept<bool&>(some<ModelOptions&>().trims_padding);
  accept<std::array<double, 3>&>(some<ModelOptions&>().mean);
  accept<std::array<double, 3>&>(some<ModelOptions&>().deviation);
  accept<int64_t&>(some<ModelOptions&>().freeze);
  accept<bool&>(some<ModelOptions&>().freeze_batch_norm);
  accept<std::optional<double>&>(some<ModelOptions&>().batch_norm_eps);
  accept<std::optional<double>&>(some<ModelOptions&>().drop_path);
  some<ModelOptions&>().declare(some<Fields&>());
  accept<std::shared_ptr<Normalize>>(some<const ModelOptions&>().make_normalize());
  accept<InputFormat>(some<const ModelOptions&>().input_format());
  accept<ModelOptions>({.type = "type",
                        .backbone = "backbone",
                        .pretrained = std::optional<WeightsSource>(),
                        .input_size = std::array<int, 2>(),
                        .grayscale = false,
                        .resize = ResizeRule(),
                        .crop_fraction = 7,
                        .max_short_side = std::optional<int>(),
                        .trims_padding = false,
                        .mean = std::array<double, 3>(),
                        .deviation = std::array<double, 3>(),
                        .freeze = 12,
                        .freeze_batch_norm = false,
                        .batch_norm_eps = std::optional<double>(),
                        .drop_path = std::optional<double>()});
}

struct OwnNetwork : Network {
  std::string task() const override { return some<std::string>(); }
  std::shared_ptr<Model> make_model(const ClassTable&) const override { return some<std::shared_ptr<Model>>(); }
  std::unique_ptr<Decoder> make_decoder(const ClassTable&) const override { return some<std::unique_ptr<Decoder>>(); }
  std::unique_ptr<Evaluator> make_evaluator(const ClassTable&) const override {
    return some<std::unique_ptr<Evaluator>>();
  }
  Batch example_batch(int64_t, const ClassTable&, Random&) const override { return some<Batch>(); }
  void use_protected() { accept<Batch>(example_images(some<int64_t>(), some<Random&>())); }
};
static_assert(!std::is_abstract_v<OwnNetwork>);
struct FullNetwork : OwnNetwork {
  void declare(Fields&) override {}
  TrainOptions train_defaults() const override { return some<TrainOptions>(); }
  void check_pretrained(const TransferReport&) const override {}
  std::vector<std::string> keys_outside_graph() const override { return some<std::vector<std::string>>(); }
};

void use_models_network() {
  accept<ModelOptions&>(some<Network&>().options);
  some<Network&>().declare(some<Fields&>());
  accept<std::string>(some<const Network&>().task());
  accept<TrainOptions>(some<const Network&>().train_defaults());
  some<const Network&>().check_pretrained(some<const TransferReport&>());
  accept<std::vector<std::string>>(some<const Network&>().keys_outside_graph());
  accept<std::shared_ptr<Model>>(some<const Network&>().make_model(some<const ClassTable&>()));
  accept<std::unique_ptr<Decoder>>(some<const Network&>().make_decoder(some<const ClassTable&>()));
  accept<std::unique_ptr<Evaluator>>(some<const Network&>().make_evaluator(some<const ClassTable&>()));
  accept<Batch>(some<const Network&>().example_batch(some<int64_t>(), some<const ClassTable&>(), some<Random&>()));
  accept<std::shared_ptr<Model>>(
      make_initial_model(some<Network&>(), some<const ClassTable&>(), some<int64_t>(), some<const Pretrained*>()));
  accept<std::shared_ptr<Model>>(make_initial_model(some<Network&>(), some<const ClassTable&>(), some<int64_t>()));
}

void use_models_networks() {
  accept<Registry<Network>&>(networks());
  accept<std::shared_ptr<Network>>(network_named_in(some<const Tree&>()));
  accept<std::shared_ptr<Network>>(read_network(some<const Tree&>()));
  accept<Tree>(write_network(some<Network&>()));
}

void use_tools_cli_main() {
  accept<int>(fovea::main(some<int>(), some<char**>(), some<const std::string&>()));
  accept<int>(fovea::main(some<int>(), some<char**>()));
}

void use_tools_deploy_choices() {
  static_assert(are_numbered_from_zero({ExportPrecision::fp32, ExportPrecision::fp16, ExportPrecision::int8}));
  accept<std::vector<std::string>>(choice_names(some<ExportPrecision>()));
  static_assert(are_numbered_from_zero({Layout::fovea, Layout::deepstream}));
  accept<std::vector<std::string>>(choice_names(some<Layout>()));
}

void use_tools_spec_spec() {
  accept<Spec>(Spec());
  accept<Path&>(some<Spec&>().results_dir);
  accept<int64_t&>(some<Spec&>().seed);
  accept<DeviceChoice&>(some<Spec&>().device);
  accept<std::shared_ptr<Network>&>(some<Spec&>().network);
  accept<DatasetOptions&>(some<Spec&>().dataset);
  accept<std::shared_ptr<Format>&>(some<Spec&>().format);
  accept<std::shared_ptr<Task>&>(some<Spec&>().task);
  accept<TrainOptions&>(some<Spec&>().train);
  accept<Key&>(some<Spec&>().key);
  some<Spec&>().declare(some<Fields&>());
  accept<Tree>(some<const Spec&>().to_tree());
  accept<Spec>(some<const Spec&>().clone());
  accept<Spec>({.results_dir = Path(),
                .seed = 2,
                .device = DeviceChoice(),
                .network = std::shared_ptr<Network>(),
                .dataset = DatasetOptions(),
                .format = std::shared_ptr<Format>(),
                .task = std::shared_ptr<Task>(),
                .train = TrainOptions(),
                .key = Key()});
  static_assert(std::same_as<Overrides, std::vector<std::string>>);
  accept<std::string>(text_override(some<const std::string&>(), some<const std::string&>()));
  apply_overrides(some<const Overrides&>(), some<Tree&>());
  accept<Spec>(spec_from_tree(some<Tree>(), some<std::vector<InputError>*>()));
  accept<Spec>(spec_from_tree(some<Tree>()));
  accept<std::string>(spec_to_yaml(some<const Spec&>()));
}

void use_tools_tao_mounts() {
  accept<Mounts>(Mounts());
  accept<std::vector<std::pair<Path, Path>>&>(some<Mounts&>().folders);
  some<Mounts&>().add(some<const std::string&>());
  accept<Mounts>(some<const Mounts&>().or_found(some<const Path&>()));
  accept<Mounts>(some<const Mounts&>().or_found());
  accept<std::string>(some<const Mounts&>().mapped(some<const std::string&>()));
  accept<Mounts>({.folders = std::vector<std::pair<Path, Path>>()});
  accept<Mounts>({std::vector<std::pair<Path, Path>>()});
}

struct OwnTask : Task {
  void declare(Fields&) override {}
  std::string default_format() const override { return some<std::string>(); }
  Pipeline training_pipeline(const InputFormat&) const override { return some<Pipeline>(); }
  Pipeline evaluation_pipeline(const InputFormat&) const override { return some<Pipeline>(); }
  Tree describe(const Result&, const ClassTable&) const override { return some<Tree>(); }
  std::string summarize(const Result&, const ClassTable&) const override { return some<std::string>(); }
  void draw(const Result&, const ClassTable&, cv::Mat&) const override {}
};
static_assert(!std::is_abstract_v<OwnTask>);
struct FullTask : OwnTask {
  void check_truth(const std::vector<Record>&, const std::string&) const override {}
  Result thresholded(Result, double) const override { return some<Result>(); }
  std::optional<Tree> coco_results(const Result&, const ClassTable&) const override {
    return some<std::optional<Tree>>();
  }
  void draw_targets(const Batch&, int64_t, const ClassTable&, cv::Mat&) const override {}
  std::optional<Task::Mistake> mistake(const Result&, const Batch&, int64_t) const override {
    return some<std::optional<Task::Mistake>>();
  }
  Tree write_files(const Result&, const ClassTable&, const Path&, const std::string&) const override {
    return some<Tree>();
  }
};

void use_tools_tasks_task() {
  accept<const double&>(least_shown_score);
  some<Task&>().declare(some<Fields&>());
  accept<std::string>(some<const Task&>().default_format());
  some<const Task&>().check_truth(some<const std::vector<Record>&>(), some<const std::string&>());
  accept<Pipeline>(some<const Task&>().training_pipeline(some<const InputFormat&>()));
  accept<Pipeline>(some<const Task&>().evaluation_pipeline(some<const InputFormat&>()));
  accept<Result>(some<const Task&>().thresholded(some<Result>(), some<double>()));
  accept<std::optional<Tree>>(some<const Task&>().coco_results(some<const Result&>(), some<const ClassTable&>()));
  accept<Tree>(some<const Task&>().describe(some<const Result&>(), some<const ClassTable&>()));
  accept<std::string>(some<const Task&>().summarize(some<const Result&>(), some<const ClassTable&>()));
  some<const Task&>().draw(some<const Result&>(), some<const ClassTable&>(), some<cv::Mat&>());
  some<const Task&>().draw_targets(some<const Batch&>(), some<int64_t>(), some<const ClassTable&>(), some<cv::Mat&>());
  accept<Task::Mistake>(Task::Mistake());
  accept<double&>(some<Task::Mistake&>().size);
  accept<Result&>(some<Task::Mistake&>().truth);
  accept<Task::Mistake>({.size = 1, .truth = Result()});
  accept<std::optional<Task::Mistake>>(
      some<const Task&>().mistake(some<const Result&>(), some<const Batch&>(), some<int64_t>()));
  accept<Tree>(some<const Task&>().write_files(some<const Result&>(), some<const ClassTable&>(), some<const Path&>(),
                                               some<const std::string&>()));
  accept<Registry<Task>&>(tasks());
}

void use_tools_workflows_build_engine() {
  accept<EngineOptions>(EngineOptions());
  accept<Path&>(some<EngineOptions&>().onnx);
  accept<std::optional<Path>&>(some<EngineOptions&>().engine);
  accept<std::optional<std::string>&>(some<EngineOptions&>().trtexec);
  accept<int64_t&>(some<EngineOptions&>().min_batch);
  accept<int64_t&>(some<EngineOptions&>().usual_batch);
  accept<int64_t&>(some<EngineOptions&>().max_batch);
  accept<std::optional<ExportPrecision>&>(some<EngineOptions&>().precision);
  accept<std::optional<Path>&>(some<EngineOptions&>().calibration_cache);
  accept<int64_t&>(some<EngineOptions&>().workspace_mib);
  accept<std::optional<int>&>(some<EngineOptions&>().dla_core);
  accept<std::optional<std::string>&>(some<EngineOptions&>().expected_input);
  accept<Key&>(some<EngineOptions&>().key);
  accept<EngineOptions>({.onnx = Path(),
                         .engine = std::optional<Path>(),
                         .trtexec = std::optional<std::string>(),
                         .min_batch = 4,
                         .usual_batch = 5,
                         .max_batch = 6,
                         .precision = std::optional<ExportPrecision>(),
                         .calibration_cache = std::optional<Path>(),
                         .workspace_mib = 9,
                         .dla_core = std::optional<int>(),
                         .expected_input = std::optional<std::string>(),
                         .key = Key()});
  accept<Path>(build_engine(some<const EngineOptions&>()));
}

void use_tools_workflows_check() {
  accept<SplitCounts>(SplitCounts());
  accept<std::string&>(some<SplitCounts&>().name);
  accept<size_t&>(some<SplitCounts&>().images);
  accept<std::vector<int64_t>&>(some<SplitCounts&>().by_class);
  accept<SplitCounts>({.name = "name", .images = 2, .by_class = std::vector<int64_t>()});
  accept<CheckReport>(CheckReport());
  accept<std::vector<Problem>&>(some<CheckReport&>().errors);
  accept<std::vector<Problem>&>(some<CheckReport&>().warnings);
  accept<ClassTable&>(some<CheckReport&>().classes);
  accept<std::string&>(some<CheckReport&>().unit);
  accept<std::vector<SplitCounts>&>(some<CheckReport&>().splits);
  accept<std::optional<Path>&>(some<CheckReport&>().sample_sheet);
  accept<Tree>(some<const CheckReport&>().to_tree());
  accept<std::string>(some<const CheckReport&>().describe());
  accept<CheckReport>({.errors = std::vector<Problem>(),
                       .warnings = std::vector<Problem>(),
                       .classes = ClassTable(),
                       .unit = "unit",
                       .splits = std::vector<SplitCounts>(),
                       .sample_sheet = std::optional<Path>()});
  accept<CheckReport>(check(some<const Spec&>(), some<const std::vector<InputError>&>()));
  accept<CheckReport>(check(some<const Spec&>()));
}

void use_tools_workflows_datasets() {
  accept<TrainingData>(TrainingData());
  accept<ClassTable&>(some<TrainingData&>().classes);
  accept<std::shared_ptr<const Dataset>&>(some<TrainingData&>().train);
  accept<std::shared_ptr<const Dataset>&>(some<TrainingData&>().val);
  accept<int64_t&>(some<TrainingData&>().val_digest);
  accept<TrainingData>({.classes = ClassTable(),
                        .train = std::shared_ptr<const Dataset>(),
                        .val = std::shared_ptr<const Dataset>(),
                        .val_digest = 4});
  accept<TrainingData>(open_training_data(some<const Spec&>()));
  accept<std::shared_ptr<const Dataset>>(open_split(some<const Spec&>(), some<Split>(), some<const ClassTable&>()));
}

void use_tools_workflows_evaluate() {
  accept<Metrics>(evaluate(some<const Spec&>(), some<const LoadedModel&>(), some<Split>(), some<const Job&>()));
  accept<Metrics>(evaluate(some<const Spec&>()));
}

void use_tools_workflows_export() {
  accept<ExportOptions>(ExportOptions());
  accept<ExportPrecision&>(some<ExportOptions&>().precision);
  accept<Layout&>(some<ExportOptions&>().layout);
  accept<std::optional<TensorRt>&>(some<ExportOptions&>().tensorrt);
  accept<CalibrationOptions&>(some<ExportOptions&>().calibration);
  accept<size_t&>(some<ExportOptions&>().calibration_images);
  accept<Key&>(some<ExportOptions&>().key);
  accept<bool&>(some<ExportOptions&>().encrypts);
  accept<ExportOptions>({.precision = ExportPrecision(),
                         .layout = Layout(),
                         .tensorrt = std::optional<TensorRt>(),
                         .calibration = CalibrationOptions(),
                         .calibration_images = 5,
                         .key = Key(),
                         .encrypts = false});
  accept<ExportReport>(ExportReport());
  accept<ExportReport::Scores>(ExportReport::Scores());
  accept<std::string&>(some<ExportReport::Scores&>().metric);
  accept<double&>(some<ExportReport::Scores&>().checkpoint);
  accept<double&>(some<ExportReport::Scores&>().file);
  accept<ExportReport::Scores>({.metric = "metric", .checkpoint = 2, .file = 3});
  accept<std::optional<ExportReport::Scores>&>(some<ExportReport&>().scores);
  accept<ExportReport>({.scores = std::optional<ExportReport::Scores>()});
  accept<ExportReport>({std::optional<ExportReport::Scores>()});
  accept<ExportReport>(
      export_model(some<const LoadedModel&>(), some<const Path&>(), some<const Spec*>(), some<const ExportOptions&>()));
  accept<ExportReport>(export_model(some<const LoadedModel&>(), some<const Path&>()));
  accept<Path>(export_model(some<const Spec&>()));
  accept<Path>(default_export_path(some<const Path&>()));
}

void use_tools_workflows_image_predictor() {
  accept<const ImagePredictor&>(ImagePredictor(some<LoadedModel>()));
  accept<Result>(some<const ImagePredictor&>().predict(some<const cv::Mat&>(), some<double>()));
  accept<Result>(some<const ImagePredictor&>().predict(some<const cv::Mat&>()));
  accept<const ClassTable&>(some<const ImagePredictor&>().classes());
}

void use_tools_workflows_infer() {
  accept<InferOptions>(InferOptions());
  accept<Path&>(some<InferOptions&>().input);
  accept<Path&>(some<InferOptions&>().output);
  accept<int64_t&>(some<InferOptions&>().batch_size);
  accept<bool&>(some<InferOptions&>().overlays);
  accept<bool&>(some<InferOptions&>().follow_file_links);
  accept<double&>(some<InferOptions&>().threshold);
  accept<std::map<Path, int64_t>&>(some<InferOptions&>().image_ids);
  accept<InferOptions>({.input = Path(),
                        .output = Path(),
                        .batch_size = 3,
                        .overlays = true,
                        .follow_file_links = false,
                        .threshold = 6,
                        .image_ids = std::map<Path, int64_t>()});
  static_assert(std::same_as<InferCallback, std::function<void(const std::string&, const std::string&)>>);
  infer(some<const LoadedModel&>(), some<const InferOptions&>(), some<const InferCallback&>());
  infer(some<const LoadedModel&>(), some<const InferOptions&>());
}

void use_tools_workflows_init() { accept<std::string>(initial_spec(some<const std::string&>(), some<const Path&>())); }

void use_tools_workflows_job() {
  accept<Job>(Job());
  accept<ChosenDevice&>(some<Job&>().device);
  accept<std::shared_ptr<Communicator>&>(some<Job&>().ranks);
  accept<int&>(some<Job&>().cpus);
  accept<std::function<bool()>&>(some<Job&>().stop_requested);
  accept<Job>(Job::start(some<const Spec&>(), some<const std::optional<Membership>&>(), some<VerdictHandler>()));
  accept<Job>(Job::start(some<const Spec&>()));
  accept<Shard>(some<const Job&>().shard());
  accept<LoaderOptions>(some<const Job&>().loader_options(some<const DatasetOptions&>(), some<int64_t>()));
  accept<Job>({.device = ChosenDevice(),
               .ranks = std::shared_ptr<Communicator>(),
               .cpus = 3,
               .stop_requested = std::function<bool()>()});
  accept<ChosenDevice>(device_for(some<const Spec&>(), some<const Membership&>()));
}

void use_tools_workflows_model_file() {
  accept<LoadedModel>(LoadedModel());
  accept<Path&>(some<LoadedModel&>().path);
  accept<ModelCard&>(some<LoadedModel&>().card);
  accept<std::shared_ptr<Network>&>(some<LoadedModel&>().network);
  accept<std::shared_ptr<Predictor>&>(some<LoadedModel&>().predictor);
  accept<std::shared_ptr<Model>&>(some<LoadedModel&>().model);
  accept<LoadedModel>({.path = Path(),
                       .card = ModelCard(),
                       .network = std::shared_ptr<Network>(),
                       .predictor = std::shared_ptr<Predictor>(),
                       .model = std::shared_ptr<Model>()});
  accept<LoadedModel>(
      {Path(), ModelCard(), std::shared_ptr<Network>(), std::shared_ptr<Predictor>(), std::shared_ptr<Model>()});
  accept<LoadedModel>(
      load_model(some<const Path&>(), some<at::Device>(), some<const Overrides&>(), some<const Key&>()));
  accept<LoadedModel>(load_model(some<const Path&>()));
  accept<LoadedModel>(
      model_of(some<const Checkpoint&>(), some<const Path&>(), some<at::Device>(), some<const Overrides&>()));
  accept<LoadedModel>(model_of(some<const Checkpoint&>(), some<const Path&>(), some<at::Device>()));
  accept<Path>(best_checkpoint(some<const Spec&>()));
}

void use_tools_workflows_prune() {
  accept<PruneReport>(prune_checkpoint(some<LoadedModel&>(), some<const Path&>(), some<const PruneOptions&>(),
                                       some<const Spec*>(), some<const Key&>()));
  accept<PruneReport>(prune_checkpoint(some<LoadedModel&>(), some<const Path&>(), some<const PruneOptions&>()));
}

void use_tools_workflows_read_spec() {
  accept<Spec>(read_spec(some<const Path&>(), some<const Overrides&>(), some<std::vector<InputError>*>(),
                         some<const Mounts&>()));
  accept<Spec>(read_spec(some<const Path&>()));
}

void use_tools_workflows_train() {
  accept<TrainResult>(TrainResult());
  accept<Outcome&>(some<TrainResult&>().outcome);
  accept<Progress&>(some<TrainResult&>().progress);
  accept<Path&>(some<TrainResult&>().best_checkpoint);
  accept<std::string&>(some<TrainResult&>().summary);
  accept<TrainResult>({.outcome = Outcome(), .progress = Progress(), .best_checkpoint = Path(), .summary = "summary"});
  accept<TrainExtras>(TrainExtras());
  accept<std::optional<TrainingData>&>(some<TrainExtras&>().data);
  accept<std::vector<Observer*>&>(some<TrainExtras&>().observers);
  accept<TrainExtras>({.data = std::optional<TrainingData>(), .observers = std::vector<Observer*>()});
  accept<TrainExtras>({std::optional<TrainingData>(), std::vector<Observer*>()});
  accept<TrainResult>(train(some<const Spec&>(), some<const Job&>(), some<const TrainExtras&>()));
  accept<TrainResult>(train(some<const Spec&>(), some<const Job&>()));
  accept<TrainResult>(train(some<const Spec&>()));
}

struct OwnOptions {
  double rate = 1;
  void declare(Fields& fields) { fields.add("rate", rate, "", probability); }
};

struct OwnTargets {
  at::Tensor points;
  auto tensors() { return std::tie(points); }
};

struct OwnValue {};

struct LayerWithChild : OwnLayer {
  std::shared_ptr<OwnLayer> inner = child<OwnLayer>("inner");
};

}  // namespace release_1

template <>
struct fovea::Codec<release_1::OwnValue> {
  static std::string name() { return "own"; }
  static release_1::OwnValue read(const Tree&, const std::string&, Range) { return {}; }
  static Tree write(const release_1::OwnValue&) { return {}; }
};

namespace release_1 {

template <class... Values>
void use_codecs() {
  (accept<std::string>(Codec<Values>::name()), ...);
  (accept<Values>(Codec<Values>::read(Tree(), "key", Range())), ...);
  (accept<Tree>(Codec<Values>::write(some<const Values&>())), ...);
  (accept<Tree>(schema_of<Values>()), ...);
  (accept<Tree>(schema_of<Values>(Range())), ...);
  (some<Fields&>().add("key", some<Values&>(), "doc"), ...);
  (some<Fields&>().add("key", some<Values&>(), "doc", Range()), ...);
}

template <class... Values>
void use_schemas() {
  (accept<Tree>(Codec<Values>::schema(Range())), ...);
}

void use_templates() {
  use_codecs<bool, int, int64_t, double, std::string, Tree, Path, Split, std::optional<int>, std::vector<int>,
             std::array<int, 2>, std::map<std::string, int>, OwnOptions, WeightsSource, Source, OwnValue>();
  use_schemas<bool, int, double, std::string, Path, Split, std::optional<int>, std::vector<int>, std::array<int, 2>,
              std::map<std::string, int>, OwnOptions, Source>();
  accept<Fields>(fields_of(some<OwnOptions&>()));
  accept<OwnOptions>(read_options<OwnOptions>(Tree(), "path"));
  accept<OwnOptions>(read_options(Tree(), "path", OwnOptions()));
  accept<Tree>(write_options(OwnOptions()));
  accept<OwnOptions>(validated(OwnOptions(), "path"));
  accept<std::string>(name_of(Split::val));
  accept<Tree>(1);
  accept<Tree>(true);
  accept<Tree>(1.5);
  accept<Tree>("text");
  accept<Tree>(std::string());
  accept<Tree>(std::string_view());
  accept<Tree>(Tree::list_of(std::vector<int>()));
  log::info("{}", 1);
  log::warn("{}", 1);
  accept<Targets>(OwnTargets());
  accept<const OwnTargets&>(some<const Targets&>().as<OwnTargets>());
  accept<std::shared_ptr<OwnLayer>>(some<Sequence&>().append<OwnLayer>());
  accept<std::shared_ptr<Conv2d>>(some<Sequence&>().append<Conv2d>(ConvShape()));

  Registry<Task> registry("noun");
  registry.add<OwnTask>("name");
  accept<const std::vector<std::string>&>(std::as_const(registry).names());
  accept<std::shared_ptr<Task>>(std::as_const(registry).make("name"));
  networks().add<OwnNetwork>("name");
  formats().add<OwnFormat>("name");
}

/// The aggregates whose members no longer get the values that are given by position.
std::vector<std::string> reordered_aggregates() {
  std::vector<std::string> moved;
  if (const Place value{"source", 2, Path()}; !(value.source == "source" && value.line == 2))
    moved.emplace_back("Place");
  if (const ChosenDevice value{c10::Device(c10::kCPU), 2, "description"};
      !(value.capability == 2 && value.description == "description"))
    moved.emplace_back("ChosenDevice");
  if (const Membership value{"launcher", 2, 3, 4, 5, true, false, "address", 9, true, std::optional<int>(), "attempt"};
      !(value.launcher == "launcher" && value.rank == 2 && value.size == 3 && value.local_rank == 4 &&
        value.local_size == 5 && value.one_machine && !value.has_own_gpu && value.address == "address" &&
        value.port == 9 && value.launcher_hosts_store && value.attempt == "attempt"))
    moved.emplace_back("Membership");
  if (const Range value{1, 2, false, true};
      !(value.low == 1 && value.high == 2 && !value.includes_low && value.includes_high))
    moved.emplace_back("Range");
  if (const KeyDescription value{"key", "type", "default_value", "doc"};
      !(value.key == "key" && value.type == "type" && value.default_value == "default_value" && value.doc == "doc"))
    moved.emplace_back("KeyDescription");
  if (const Verdict value{1, Verdict::Cause(), "message", "hint"};
      !(value.rank == 1 && value.message == "message" && value.hint == "hint"))
    moved.emplace_back("Verdict");
  if (const CalibrationOptions value{CalibrationMethod(), 2}; !(value.percentile == 2))
    moved.emplace_back("CalibrationOptions");
  if (const Box value{1, 2, 3, 4}; !(value.left == 1 && value.top == 2 && value.right == 3 && value.bottom == 4))
    moved.emplace_back("Box");
  if (const MaskPatch value{1, 2, 3, 4, std::vector<uint8_t>()};
      !(value.left == 1 && value.top == 2 && value.width == 3 && value.height == 4))
    moved.emplace_back("MaskPatch");
  if (const RunMask value{1, 2, std::vector<uint32_t>()}; !(value.height == 1 && value.width == 2))
    moved.emplace_back("RunMask");
  if (const Object value{Box(), 2, Object::Role(), 4, std::shared_ptr<const Shape>()};
      !(value.label == 2 && value.area == 4))
    moved.emplace_back("Object");
  if (const Annotation value{1, 2, std::vector<Object>(), 4, 5};
      !(value.height == 1 && value.width == 2 && value.id == 4 && value.order == 5))
    moved.emplace_back("Annotation");
  if (const Detection value{Box(), 2, 3, std::optional<RunMask>()}; !(value.score == 2 && value.label == 3))
    moved.emplace_back("Detection");
  if (const Detections value{std::vector<Detection>(), true}; !(value.capped)) moved.emplace_back("Detections");
  if (const InputFormat value{1, 2, ResizeRule(), 4, std::optional<int>(), true};
      !(value.height == 1 && value.width == 2 && value.crop_fraction == 4 && value.trims_padding))
    moved.emplace_back("InputFormat");
  if (const ImageInfo value{Path(), 2, 3, 4, 5, 6, 7, std::shared_ptr<const Annotation>()};
      !(value.height == 2 && value.width == 3 && value.scale_x == 4 && value.scale_y == 5 && value.offset_x == 6 &&
        value.offset_y == 7))
    moved.emplace_back("ImageInfo");
  if (const BoxReach value{std::function<at::Tensor(const BoxTargets&)>(), "failure", "hint"};
      !(value.failure == "failure" && value.hint == "hint"))
    moved.emplace_back("BoxReach");
  if (const NamedTensor value{"name", at::Tensor()}; !(value.name == "name")) moved.emplace_back("NamedTensor");
  if (const Rename value{"own", "foreign", 3, 4};
      !(value.own == "own" && value.foreign == "foreign" && value.part == 3 && value.parts == 4))
    moved.emplace_back("Rename");
  if (const Naming value{"library", std::vector<Rename>()}; !(value.library == "library")) moved.emplace_back("Naming");
  if (const ClassRows value{"module", true, 3};
      !(value.module == "module" && value.has_background && value.rows_per_class == 3))
    moved.emplace_back("ClassRows");
  if (const PruneOptions value{std::optional<double>(), 2, 3, 4, FilterNormalizer(), Equalization(),
                               std::vector<std::string>()};
      !(value.threshold == 2 && value.granularity == 3 && value.min_filters == 4))
    moved.emplace_back("PruneOptions");
  if (const HubName value{"repository", "revision"};
      !(value.repository == "repository" && value.revision == "revision"))
    moved.emplace_back("HubName");
  if (const Pretrained value{"origin", TensorMap(), std::optional<ClassTable>(), std::optional<double>(),
                             PrunedShapes()};
      !(value.origin == "origin"))
    moved.emplace_back("Pretrained");
  if (const TransferReport value{"library", 2, std::vector<std::string>(), std::vector<std::string>(),
                                 std::vector<std::string>(), true};
      !(value.library == "library" && value.loaded == 2 && value.classes_by_position))
    moved.emplace_back("TransferReport");
  if (const NamedValue value{"name", 2}; !(value.name == "name" && value.value == 2)) moved.emplace_back("NamedValue");
  if (const Metrics value{1, std::vector<NamedValue>(), Tree(), Tree(), "remark", 6,
                          std::map<std::string, std::vector<double>>()};
      !(value.images == 1 && value.remark == "remark" && value.seconds == 6))
    moved.emplace_back("Metrics");
  if (const MetricName value{"name", true}; !(value.name == "name" && value.higher_is_better))
    moved.emplace_back("MetricName");
  if (const ConvShape value{1, 2, 3, 4, 5, true, 7, true};
      !(value.in == 1 && value.out == 2 && value.kernel == 3 && value.stride == 4 && value.groups == 5 && value.bias &&
        value.dilation == 7 && value.padded))
    moved.emplace_back("ConvShape");
  if (const RoiAlignOptions value{std::vector<double>(), 2, 3}; !(value.size == 2 && value.samples == 3))
    moved.emplace_back("RoiAlignOptions");
  if (const LossScaleOptions value{1, 2, 3, 4};
      !(value.initial == 1 && value.growth == 2 && value.backoff == 3 && value.growth_interval == 4))
    moved.emplace_back("LossScaleOptions");
  if (const Progress value{1, 2, 3, 4, 5, std::optional<double>(), 7, std::optional<double>(), 9, true};
      !(value.step == 1 && value.steps_per_epoch == 2 && value.images_per_step == 3 && value.ranks == 4 &&
        value.validation_digest == 5 && value.best_step == 7 && value.stale_validations == 9 && value.validation_due))
    moved.emplace_back("Progress");
  if (const StepReport value{Progress(), 2, 3, 4, 5, 6, 7, std::vector<NamedValue>(), 9, std::optional<double>()};
      !(value.total_steps == 2 && value.steps == 3 && value.seconds == 4 && value.wait_seconds == 5 &&
        value.seconds_left == 6 && value.loss == 7 && value.learning_rate == 9))
    moved.emplace_back("StepReport");
  if (const ParameterGroupOptions value{"match", 2, std::optional<double>()};
      !(value.match == "match" && value.lr_scale == 2))
    moved.emplace_back("ParameterGroupOptions");
  if (const OptimizerOptions value{OptimizerType(), std::optional<double>(), std::optional<double>(), true, 5, 6, false,
                                   std::array<double, 2>(), 9, std::vector<ParameterGroupOptions>()};
      !(value.decay_norms_and_biases && value.l1 == 5 && value.momentum == 6 && !value.nesterov && value.eps == 9))
    moved.emplace_back("OptimizerOptions");
  if (const ScheduleOptions value{ScheduleType(), std::optional<int64_t>(), std::optional<double>(), 4,
                                  std::optional<double>(), std::vector<double>(), 7, std::vector<double>(), 9, 10, 11};
      !(value.warmup_factor == 4 && value.gamma == 7 && value.power == 9 && value.soft_start == 10 &&
        value.annealing == 11))
    moved.emplace_back("ScheduleOptions");
  if (const EarlyStoppingOptions value{std::optional<int64_t>(), 2}; !(value.min_delta == 2))
    moved.emplace_back("EarlyStoppingOptions");
  if (const TrainOptions value{std::optional<int64_t>(),
                               std::optional<int64_t>(),
                               3,
                               4,
                               OptimizerOptions(),
                               ScheduleOptions(),
                               std::optional<double>(),
                               std::optional<double>(),
                               9,
                               std::optional<std::string>(),
                               EarlyStoppingOptions(),
                               12,
                               13,
                               14,
                               std::optional<int64_t>(),
                               Precision(),
                               LossScaleOptions(),
                               true,
                               false,
                               true,
                               false,
                               true,
                               23,
                               std::vector<int>(),
                               false,
                               26};
      !(value.batch_size == 3 && value.accumulate == 4 && value.validate_every == 9 && value.checkpoint_every == 12 &&
        value.keep_checkpoints == 13 && value.max_restarts == 14 && value.qat && !value.channels_last && value.tf32 &&
        !value.cudnn_autotune && value.cuda_graph && value.num_gpus == 23 && !value.sync_batch_norm &&
        value.rank_timeout == 26))
    moved.emplace_back("TrainOptions");
  if (const BatchRequest value{1, std::vector<size_t>()}; !(value.epoch == 1)) moved.emplace_back("BatchRequest");
  if (const Shard value{1, 2}; !(value.rank == 1 && value.ranks == 2)) moved.emplace_back("Shard");
  if (const PlacedObject value{Object(), cv::Size(), cv::Matx23d(), std::optional<Box>(), 4}; !(value.visible == 4))
    moved.emplace_back("PlacedObject");
  if (const Sample value{Image(), ImageInfo(), 3, cv::Mat(), std::vector<PlacedObject>(), std::any()};
      !(value.label == 3))
    moved.emplace_back("Sample");
  if (const Record value{Path(), 2, std::function<cv::Mat()>(), std::shared_ptr<const Annotation>(), std::any(),
                         ByteSource()};
      !(value.label == 2))
    moved.emplace_back("Record");
  if (const Source value{Path(), std::optional<Path>(), std::optional<Path>(), std::optional<std::string>(), "key"};
      !(value.key == "key"))
    moved.emplace_back("Source");
  if (const DatasetOptions value{std::optional<Path>(), "format", std::vector<std::string>(),
                                 std::map<std::string, std::string>(), std::vector<Source>(), std::vector<Source>(),
                                 std::vector<Source>(), std::optional<double>(), false, 10, std::optional<int>(), 12,
                                 13};
      !(value.format == "format" && !value.follow_file_links && value.skip_unreadable == 10 && value.prefetch == 12 &&
        value.cache_gb == 13))
    moved.emplace_back("DatasetOptions");
  if (const Problem value{"kind", "message", "hint", Path()};
      !(value.kind == "kind" && value.message == "message" && value.hint == "hint"))
    moved.emplace_back("Problem");
  if (const ObjectOptions value{std::vector<std::string>(), HardObjects(), HardObjects(), 4, 5, true};
      !(value.max_occlusion == 4 && value.max_truncation == 5 && value.allow_missing_labels))
    moved.emplace_back("ObjectOptions");
  if (const LabelledObject value{1, Box(), 3, true, false, 6, 7, 8, std::optional<double>(),
                                 std::shared_ptr<const Shape>()};
      !(value.name == 1 && value.place == 3 && value.difficult && !value.crowd && value.rotation == 6 &&
        value.occlusion == 7 && value.truncation == 8))
    moved.emplace_back("LabelledObject");
  if (const Pipeline value{Transform(), Collate(), false}; !(!value.groups_by_shape)) moved.emplace_back("Pipeline");
  if (const LoaderOptions value{1, 2, 3}; !(value.workers == 1 && value.prefetch == 2 && value.seed == 3))
    moved.emplace_back("LoaderOptions");
  if (const FeatureShape value{1, 2}; !(value.channels == 1 && value.stride == 2)) moved.emplace_back("FeatureShape");
  if (const ClassifierLayout value{1, std::vector<int64_t>(), Activation(), 4, std::vector<Rename>()};
      !(value.pooled_size == 1 && value.dropout == 4))
    moved.emplace_back("ClassifierLayout");
  if (const ModelOptions value{"type", "backbone", std::optional<WeightsSource>(), std::array<int, 2>(), false,
                               ResizeRule(), 7, std::optional<int>(), false, std::array<double, 3>(),
                               std::array<double, 3>(), 12, false, std::optional<double>(), std::optional<double>()};
      !(value.type == "type" && value.backbone == "backbone" && !value.grayscale && value.crop_fraction == 7 &&
        !value.trims_padding && value.freeze == 12 && !value.freeze_batch_norm))
    moved.emplace_back("ModelOptions");
  if (const Task::Mistake value{1, Result()}; !(value.size == 1)) moved.emplace_back("Task::Mistake");
  if (const Spec value{Path(), 2, DeviceChoice(), std::shared_ptr<Network>(), DatasetOptions(),
                       std::shared_ptr<Format>(), std::shared_ptr<Task>(), TrainOptions(), Key()};
      !(value.seed == 2))
    moved.emplace_back("Spec");
  if (const EngineOptions value{Path(), std::optional<Path>(), std::optional<std::string>(), 4, 5, 6,
                                std::optional<ExportPrecision>(), std::optional<Path>(), 9, std::optional<int>(),
                                std::optional<std::string>(), Key()};
      !(value.min_batch == 4 && value.usual_batch == 5 && value.max_batch == 6 && value.workspace_mib == 9))
    moved.emplace_back("EngineOptions");
  if (const SplitCounts value{"name", 2, std::vector<int64_t>()}; !(value.name == "name" && value.images == 2))
    moved.emplace_back("SplitCounts");
  if (const CheckReport value{std::vector<Problem>(), std::vector<Problem>(), ClassTable(), "unit",
                              std::vector<SplitCounts>(), std::optional<Path>()};
      !(value.unit == "unit"))
    moved.emplace_back("CheckReport");
  if (const TrainingData value{ClassTable(), std::shared_ptr<const Dataset>(), std::shared_ptr<const Dataset>(), 4};
      !(value.val_digest == 4))
    moved.emplace_back("TrainingData");
  if (const Job value{ChosenDevice(), std::shared_ptr<Communicator>(), 3, std::function<bool()>()}; !(value.cpus == 3))
    moved.emplace_back("Job");
  if (const ExportOptions value{ExportPrecision(), Layout(), std::optional<TensorRt>(), CalibrationOptions(), 5, Key(),
                                false};
      !(value.calibration_images == 5 && !value.encrypts))
    moved.emplace_back("ExportOptions");
  if (const ExportReport::Scores value{"metric", 2, 3};
      !(value.metric == "metric" && value.checkpoint == 2 && value.file == 3))
    moved.emplace_back("ExportReport::Scores");
  if (const InferOptions value{Path(), Path(), 3, true, false, 6, std::map<Path, int64_t>()};
      !(value.batch_size == 3 && value.overlays && !value.follow_file_links && value.threshold == 6))
    moved.emplace_back("InferOptions");
  if (const TrainResult value{Outcome(), Progress(), Path(), "summary"}; !(value.summary == "summary"))
    moved.emplace_back("TrainResult");
  return moved;
}

}  // namespace release_1

int main() try {
  const std::vector<std::string> moved = release_1::reordered_aggregates();
  for (const std::string& name : moved) fovea::log::warn("the members of {} have moved", name);
  return moved.empty() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
