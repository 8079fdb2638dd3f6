#pragma once

#include <map>
#include <optional>
#include <string>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/files.h>

namespace fovea {

struct HttpRequest {
  std::string url;
  std::optional<std::string> bearer_token;  ///< goes to the first host only
  /// Gets the body, and is continued where it has a part already. Without one, only the headers are asked for.
  AtomicFile* file = nullptr;
  long patience_seconds = 30;
};

struct HttpResponse {
  long status = 0;  ///< 200 also for a body that was continued
  /// In lower case. Where redirects repeat a header, the first one stands.
  std::map<std::string, std::string> headers;
  std::string interruption;  ///< why the transfer broke off, if it did

  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

/// Follows redirects, and obeys the usual proxy and certificate variables. Throws RunError where the server cannot be
/// reached.
HttpResponse http_get(const HttpRequest& request);

}  // namespace fovea
