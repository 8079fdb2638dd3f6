#include <array>
#include <memory>

#include <curl/curl.h>
#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/version.h>
#include <fovea/core/io/http.h>

namespace fovea {
namespace {

struct Download {
  CURL* handle;
  AtomicFile* file;
  HttpResponse response;
  std::exception_ptr failure;
};

size_t receive_header(const char* data, size_t, size_t bytes, Download* download) {
  const std::string_view line(data, bytes);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    download->response.headers.emplace(lowercase(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  return bytes;
}

size_t receive_body(const char* data, size_t, size_t bytes, Download* download) {
  curl_easy_getinfo(download->handle, CURLINFO_RESPONSE_CODE, &download->response.status);
  try {
    if (download->response.status == 200) download->file->write({data, bytes});
    return bytes;
  } catch (...) {
    download->failure = std::current_exception();  // it must not unwind through libcurl
    return 0;
  }
}

void use_certificate_variables(CURL* handle) {
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {  // the last one wins
    if (const auto bundle = environment_variable(name)) curl_easy_setopt(handle, CURLOPT_CAINFO, bundle->c_str());
  }
  if (const auto folder = environment_variable("SSL_CERT_DIR"))
    curl_easy_setopt(handle, CURLOPT_CAPATH, folder->c_str());
}

}  // namespace

HttpResponse http_get(const std::string& url, const std::optional<std::string>& bearer_token, AtomicFile* file) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* handle = owner.get();
  if (handle == nullptr) throw RunError("libcurl cannot start");
  Download download{handle, file};
  std::array<char, CURL_ERROR_SIZE> reason{};
  const long patience = environment_integer("HF_HUB_DOWNLOAD_TIMEOUT").value_or(30);
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("https") ? "https" : "http,https");
  curl_easy_setopt(handle, CURLOPT_NOBODY, file == nullptr ? 1L : 0L);
  curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, std::min(patience, 30L));
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, patience);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, fmt::format("fovea/{}", version()).c_str());
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, receive_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &download);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &download);
  if (bearer_token) {
    curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, bearer_token->c_str());
  }
  use_certificate_variables(handle);

  const CURLcode code = curl_easy_perform(handle);
  if (download.failure) std::rethrow_exception(download.failure);
  if (code != CURLE_OK) {
    throw RunError(
        fmt::format("{}: the download failed: {}", url, reason[0] != 0 ? reason.data() : curl_easy_strerror(code)),
        code == CURLE_PEER_FAILED_VERIFICATION
            ? "point SSL_CERT_FILE at your site's certificates"
            : "check the network and HTTPS_PROXY; for a machine without one, run 'fovea fetch' elsewhere");
  }
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &download.response.status);
  return download.response;
}

}  // namespace fovea
