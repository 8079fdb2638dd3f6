#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/text.h>
#include <fovea/core/torch/gloo_backend.h>

namespace fovea::libtorch {

#ifdef USE_C10D_GLOO

c10::intrusive_ptr<c10d::Backend> make_gloo_backend(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                                                    const std::string& address, std::chrono::milliseconds timeout) {
  using Gloo = c10d::ProcessGroupGloo;
  auto options = Gloo::Options::create(timeout);
  const auto interfaces = environment_variable("GLOO_SOCKET_IFNAME");
  options->devices.push_back(interfaces ? Gloo::createDeviceForInterface(split(*interfaces, ',')[0])
                                        : Gloo::createDeviceForHostname(address));
  return c10::make_intrusive<Gloo>(store, rank, size, options);
}

#else

c10::intrusive_ptr<c10d::Backend> make_gloo_backend(const c10::intrusive_ptr<c10d::Store>&, int, int,
                                                    const std::string&, std::chrono::milliseconds) {
  throw InputError("several ranks on CPUs need Gloo, which this LibTorch lacks");
}

#endif

}  // namespace fovea::libtorch
