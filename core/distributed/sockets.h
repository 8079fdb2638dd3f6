#pragma once

#include <string>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/files.h>

namespace fovea {

struct ListeningSocket {
  Descriptor descriptor;
  int port = 0;
};

/// A TCP socket that only this machine can reach. Port 0 takes a free one.
ListeningSocket listen_on_loopback(int port);

struct Route {
  std::string local;   ///< the numeric address of this machine that leads to the host
  std::string remote;  ///< the host's
  bool is_loopback() const { return remote.starts_with("127.") || remote == "::1"; }
};

/// It looks the name up and asks the routing table; no packet goes to `host`.
Route route_to(const std::string& host);

}  // namespace fovea
