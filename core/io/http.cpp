#include <array>
#include <memory>

#include <curl/curl.h>
#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/shared_library.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/version.h>
#include <fovea/core/io/http.h>

namespace fovea {
namespace {

struct Curl {
  decltype(&curl_easy_init) init;
  decltype(&curl_easy_cleanup) cleanup;
  decltype(&curl_easy_setopt) setopt;
  decltype(&curl_easy_getinfo) getinfo;
  decltype(&curl_easy_perform) perform;
  decltype(&curl_easy_strerror) strerror;
};

Curl find_curl() {
#ifdef FOVEA_WHEEL
  // The system's, which has the system's certificates and security updates.
  const SharedLibrary library("libcurl.so.4",
                              "downloads need it: install libcurl4 (Debian, Ubuntu) or libcurl (Fedora), or give "
                              "model.pretrained a file");
  return {library.function<decltype(curl_easy_init)>("curl_easy_init"),
          library.function<decltype(curl_easy_cleanup)>("curl_easy_cleanup"),
          library.function<decltype(curl_easy_setopt)>("curl_easy_setopt"),
          library.function<decltype(curl_easy_getinfo)>("curl_easy_getinfo"),
          library.function<decltype(curl_easy_perform)>("curl_easy_perform"),
          library.function<decltype(curl_easy_strerror)>("curl_easy_strerror")};
#else
  return {.init = curl_easy_init,
          .cleanup = curl_easy_cleanup,
          .setopt = curl_easy_setopt,
          .getinfo = curl_easy_getinfo,
          .perform = curl_easy_perform,
          .strerror = curl_easy_strerror};
#endif
}

const Curl& curl() {
  static const Curl functions = find_curl();
  return functions;
}

struct Download {
  CURL* handle;
  AtomicFile* file;
  HttpResponse response;
  std::exception_ptr failure;
  bool has_begun = false;
};

size_t receive_header(const char* data, size_t, size_t bytes, Download* download) {
  const std::string_view line(data, bytes);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    download->response.headers.emplace(lowercase(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  return bytes;
}

size_t receive_body(const char* data, size_t, size_t bytes, Download* download) {
  curl().getinfo(download->handle, CURLINFO_RESPONSE_CODE, &download->response.status);
  try {
    const long status = download->response.status;
    // A server that ignores the range starts again.
    if (status == 200 && !std::exchange(download->has_begun, true)) download->file->clear();
    if (status == 200 || status == 206) download->file->write({data, bytes});
    return bytes;
  } catch (...) {
    download->failure = std::current_exception();  // it must not unwind through libcurl
    return 0;
  }
}

void use_certificate_variables(CURL* handle) {
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {  // the last one wins
    if (const auto bundle = environment_variable(name)) curl().setopt(handle, CURLOPT_CAINFO, bundle->c_str());
  }
  if (const auto folder = environment_variable("SSL_CERT_DIR")) curl().setopt(handle, CURLOPT_CAPATH, folder->c_str());
}

}  // namespace

HttpResponse http_get(const HttpRequest& request) {
  const auto& [url, bearer_token, file, patience] = request;
  const std::unique_ptr<CURL, decltype(Curl::cleanup)> owner(curl().init(), curl().cleanup);
  CURL* handle = owner.get();
  if (handle == nullptr) throw RunError("libcurl cannot start");
  Download download{handle, file};
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl().setopt(handle, CURLOPT_URL, url.c_str());
  // As bits, since Ubuntu 22.04's libcurl does not know the options that take names.
  constexpr long web_protocols = CURLPROTO_HTTP | CURLPROTO_HTTPS;
  curl().setopt(handle, CURLOPT_PROTOCOLS, web_protocols);
  curl().setopt(handle, CURLOPT_REDIR_PROTOCOLS, url.starts_with("https") ? long{CURLPROTO_HTTPS} : web_protocols);
  curl().setopt(handle, CURLOPT_NOBODY, file == nullptr ? 1L : 0L);
  curl().setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
  curl().setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl().setopt(handle, CURLOPT_CONNECTTIMEOUT, std::min(patience, 30L));
  curl().setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl().setopt(handle, CURLOPT_LOW_SPEED_TIME, patience);
  curl().setopt(handle, CURLOPT_USERAGENT, fmt::format("fovea/{}", version()).c_str());
  curl().setopt(handle, CURLOPT_ERRORBUFFER, reason.data());
  curl().setopt(handle, CURLOPT_HEADERFUNCTION, receive_header);
  curl().setopt(handle, CURLOPT_HEADERDATA, &download);
  curl().setopt(handle, CURLOPT_WRITEFUNCTION, receive_body);
  curl().setopt(handle, CURLOPT_WRITEDATA, &download);
  if (bearer_token) {
    curl().setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl().setopt(handle, CURLOPT_XOAUTH2_BEARER, bearer_token->c_str());
  }
  if (const size_t present = file != nullptr ? file_size(file->temporary_path()) : 0; present > 0)
    curl().setopt(handle, CURLOPT_RANGE, fmt::format("{}-", present).c_str());
  use_certificate_variables(handle);

  const CURLcode code = curl().perform(handle);
  if (download.failure) std::rethrow_exception(download.failure);
  HttpResponse& response = download.response;
  curl().getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  if (response.status == 206) response.status = 200;
  if (code == CURLE_OK) return response;
  response.interruption = reason[0] != 0 ? reason.data() : curl().strerror(code);
  if (response.status == 200 || code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR) return response;
  throw RunError(fmt::format("{}: the download failed: {}", url, response.interruption),
                 code == CURLE_PEER_FAILED_VERIFICATION
                     ? "point SSL_CERT_FILE at your site's certificates"
                     : "check the network and HTTPS_PROXY; for a machine without one, run 'fovea fetch' elsewhere");
}

}  // namespace fovea
