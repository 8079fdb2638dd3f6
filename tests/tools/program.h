#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include <fovea/core/base/text.h>
#include <fovea/core/base/tree.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

using Words = std::vector<std::string>;

Path build_folder();
Path source_folder();

struct Finished {
  int status = 0;  ///< 128 + the signal that killed it
  std::string out;
  std::string err;
};

/// One of the built programs, in a session of its own with no terminal, no input and only `variables` set,
/// besides the limits on the CPU's instructions that the test has.
class Program {
 public:
  Program(const Words& words, const Path& working_folder, const Words& variables = {});
  /// Kills it if it still runs.
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  pid_t id() const { return id_; }
  /// The processes that do its work, by rank.
  std::vector<pid_t> workers() const;
  /// Throws where the program ends first.
  void wait_until_it_says(const std::string& text) const;
  Finished wait();

 private:
  TempFolder streams_;
  pid_t id_ = 0;
};

bool is_running(pid_t process);
bool ends_soon(pid_t process);

/// A folder with a synthetic dataset in data/ and spec.yaml, which trains a tiny classifier on it into run/ for two
/// epochs of four steps.
class Project : public testing::Test {
 protected:
  Project();

  Finished fovea(Words words, const Words& variables = {}) const;
  Finished train(const Words& more = {}, const Words& variables = {}) const;
  Words train_command(const Words& more) const;
  Finished succeeded(const Words& words, const Words& variables = {}) const;
  /// Expects status 2, with `part` in the message.
  void expect_refusal(const Words& words, const std::string& part) const;
  /// Replaces the spec by one in which a small network of `type` learns a few pictures of shapes by heart.
  void write_project(const std::string& type) const;
  Tree json(const Path& name) const;
  Tree last_status(const Path& run = "run") const;
  TensorMap last_state(const Path& run) const;

  TempFolder folder_;
};

}  // namespace fovea::test
