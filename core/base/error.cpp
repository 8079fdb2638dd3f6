#include <system_error>

#include <c10/util/Exception.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/text.h>

namespace fovea {

namespace {

std::string whole_message_of(const std::exception& error) {
  const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
  return from_torch != nullptr ? from_torch->what_without_backtrace() : error.what();
}

bool says(const std::exception& error, std::string_view words) {
  return dynamic_cast<const Error*>(&error) == nullptr && whole_message_of(error).find(words) != std::string::npos;
}

// cuDNN, cuBLAS and the driver allocate outside LibTorch's allocator, and each has words of its own.
bool lacks_gpu_memory(const std::exception& error) {
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr || says(error, "CUDA out of memory") ||
         says(error, "CUDA error: out of memory") || says(error, "_STATUS_ALLOC_FAILED");
}

bool lacks_host_memory(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr || says(error, "can't allocate memory") ||
         says(error, "Insufficient memory");
}

std::string joined_messages(const std::vector<InputError>& errors) {
  std::string text;
  for (const InputError& error : errors) text += (text.empty() ? "" : "\n") + std::string(error.what());
  return text;
}

}  // namespace

InputErrors::InputErrors(std::vector<InputError> errors)
    : InputError(joined_messages(errors)), all_(std::move(errors)) {}

std::vector<InputError> each_of(const InputError& error) {
  const auto* several = dynamic_cast<const InputErrors*>(&error);
  return several != nullptr ? several->all() : std::vector{error};
}

std::string message_of(const std::exception& error) {
  if (lacks_host_memory(error)) return "out of memory: the system refused an allocation";
  if (!lacks_gpu_memory(error)) return whole_message_of(error);
  // The rest is advice on Python's allocator settings.
  const std::string message = split(whole_message_of(error), '\n')[0];
  return "the GPU's memory ran out: " + message.substr(0, message.find(" If reserved"));
}

std::string hint_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return own->hint();
  if (lacks_host_memory(error)) return host_memory_hint;
  if (!lacks_gpu_memory(error)) return {};
  return "lower train.batch_size (train.accumulate makes up for it) or model.input_size, set train.precision to auto "
         "and train.cuda_graph to false, or see whether nvidia-smi shows other processes";
}

std::string describe(const std::exception& error) {
  if (const auto* several = dynamic_cast<const InputErrors*>(&error)) {
    std::string text;
    for (const InputError& one : several->all()) text += (text.empty() ? "" : "\n") + describe(one);
    return text;
  }
  const std::string hint = hint_of(error);
  return "error: " + message_of(error) + (hint.empty() ? "" : "\n  hint: " + hint);
}

}  // namespace fovea
