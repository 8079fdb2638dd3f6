#pragma once

#include <map>
#include <optional>
#include <string>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/files.h>

namespace fovea {

struct HttpResponse {
  long status = 0;
  /// In lower case. Where redirects repeat a header, the first one stands.
  std::map<std::string, std::string> headers;
};

/// Follows redirects and writes the body of a 200 response to `file`; without one, it asks for the headers alone.
/// The token goes to the first host only.
/// It obeys the usual proxy and certificate variables, and throws RunError where the transfer fails.
HttpResponse http_get(const std::string& url, const std::optional<std::string>& bearer_token, AtomicFile* file);

}  // namespace fovea
