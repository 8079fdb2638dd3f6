#pragma once

#include <functional>
#include <string>
#include <vector>

#include <fovea/core/base/error.h>
#include <fovea/core/spec/options.h>

namespace fovea {

/// Why a job of several ranks ends. All its ranks come to the same one.
struct Verdict {
  /// `silent` is a rank that died or hangs, and so cannot speak for itself.
  enum class Cause { silent, bad_input, failed };

  int rank = 0;
  Cause cause = Cause::failed;
  std::string message;  ///< names the rank
  std::string hint;

  void declare(Fields& fields) {
    fields.add("rank", rank, "");
    fields.add("cause", cause, "");
    fields.add("message", message, "");
    fields.add("hint", hint, "");
  }
};

inline std::vector<std::string> choice_names(Verdict::Cause) { return {"silent", "bad_input", "failed"}; }

using VerdictHandler = std::function<void(const Verdict&)>;

class RankFailure : public RunError {
 public:
  explicit RankFailure(Verdict verdict) : RunError(verdict.message, verdict.hint), verdict_(std::move(verdict)) {}
  const Verdict& verdict() const { return verdict_; }

 private:
  Verdict verdict_;
};

}  // namespace fovea
