#include <map>
#include <thread>

#include <sys/socket.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/text.h>
#include <fovea/core/distributed/sockets.h>
#include <fovea/core/io/hub.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// A hub on loopback with canned answers by path, and a cache folder of its own.
class Hub : public testing::Test {
 protected:
  void TearDown() override { shutdown(socket_.descriptor.get(), SHUT_RDWR); }

  void answer(const std::string& path, int status, const std::string& headers, const std::string& body,
              size_t missing = 0) {
    const std::scoped_lock lock(mutex_);
    answers_[path] = {fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n", status,
                                  body.size() + missing, headers),
                      body};
  }

  std::string requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

  TempFolder home_;
  ListeningSocket socket_ = listen_on_loopback(0);

 private:
  void serve() {
    while (true) {
      const Descriptor client(accept(socket_.descriptor.get(), nullptr, nullptr));
      if (client.get() < 0) return;
      std::string request;
      for (char byte = 0; !request.ends_with("\r\n\r\n") && recv(client.get(), &byte, 1, 0) == 1;) request += byte;
      const std::scoped_lock lock(mutex_);
      requests_ += request;
      const auto found = answers_.find(split(request, ' ').at(1));
      std::string reply = found == answers_.end() ? "HTTP/1.1 404 X\r\nContent-Length: 0\r\n\r\n" : found->second.first;
      if (found != answers_.end() && request.starts_with("GET")) reply += found->second.second;
      send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    }
  }

  std::array<ScopedVariable, 8> variables_{{{"HF_ENDPOINT", fmt::format("http://127.0.0.1:{}", socket_.port).c_str()},
                                            {"HF_HOME", home_.path().c_str()},
                                            {"HF_HUB_CACHE", nullptr},
                                            {"HUGGINGFACE_HUB_CACHE", nullptr},
                                            {"HF_HUB_OFFLINE", nullptr},
                                            {"TRANSFORMERS_OFFLINE", nullptr},
                                            {"HF_TOKEN", "secret"},
                                            {"no_proxy", "127.0.0.1"}}};
  std::mutex mutex_;
  std::map<std::string, std::pair<std::string, std::string>> answers_;
  std::string requests_;
  std::jthread server_{[this] { serve(); }};
};

TEST_F(Hub, DownloadsIntoTheStandardCacheAndThenNeedsNoNetwork) {
  answer("/o/m/resolve/main/pytorch_model.bin", 302, "X-Repo-Commit: abc123\r\nLocation: /blob\r\n", "moved");
  answer("/blob", 200, "", "weights");
  const Path path = fetch_from_hub({"o/m"});
  EXPECT_EQ(path, home_ / "hub/models--o--m/snapshots/abc123/pytorch_model.bin");
  EXPECT_EQ(read_file(path), "weights");
  EXPECT_MENTIONS(requests(), "Authorization: Bearer secret");

  const ScopedVariable offline("HF_HUB_OFFLINE", "1");
  const std::string before = requests();
  EXPECT_EQ(fetch_from_hub({"o/m"}), path);
  EXPECT_FAILS(InputError, fetch_from_hub({"o/other"}), "run 'fovea fetch o/other'");
  EXPECT_EQ(requests(), before);
}

TEST_F(Hub, GoesThroughAProxy) {
  const ScopedVariable endpoint("HF_ENDPOINT", "http://hub.invalid");
  const ScopedVariable proxy("http_proxy", fmt::format("http://127.0.0.1:{}", socket_.port).c_str());
  answer("http://hub.invalid/o/m/resolve/main/model.safetensors", 200, "X-Repo-Commit: abc\r\n", "weights");
  EXPECT_EQ(read_file(fetch_from_hub({"o/m"})), "weights");
}

TEST_F(Hub, ACutDownloadIsNotKept) {
  answer("/o/m/resolve/main/model.safetensors", 200, "X-Repo-Commit: abc\r\n", "wei", /*missing=*/4);
  EXPECT_FAILS(RunError, fetch_from_hub({"o/m"}), "the download failed");
  EXPECT_TRUE(std::filesystem::is_empty(home_ / "hub/models--o--m/snapshots/abc"));
}

TEST_F(Hub, ExplainsWhatItCannotFetch) {
  EXPECT_FAILS(InputError, fetch_from_hub({"o/misspelt"}), "HTTP status 404");
  answer("/o/m/resolve/main/model.safetensors", 200, "X-Repo-Commit: ../../up\r\n", "<html>");
  EXPECT_FAILS(RunError, fetch_from_hub({"o/m"}), "names no commit");
}

}  // namespace
}  // namespace fovea::test
