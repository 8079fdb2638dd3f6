#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

namespace fovea {

/// A failure with its place and value in `what()`, and the mend in `hint()`.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {})
      : std::runtime_error(message), hint_(std::move(hint)) {}
  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

/// The command line, the spec or an input file is wrong. The executables exit with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Several that were found in one pass.
class InputErrors : public InputError {
 public:
  explicit InputErrors(std::vector<InputError> errors);
  const std::vector<InputError>& all() const { return all_; }

 private:
  std::vector<InputError> all_;
};

/// The errors that `error` stands for: itself, unless it is an InputErrors.
std::vector<InputError> each_of(const InputError& error);

/// The work itself failed. The executables exit with status 1.
class RunError : public Error {
 public:
  using Error::Error;
};

/// The message of any exception, without LibTorch's backtrace.
std::string message_of(const std::exception& error);

/// The mend for any exception, where one is known.
std::string hint_of(const std::exception& error);

/// "error: ...", and "  hint: ..." on a second line where there is one.
std::string describe(const std::exception& error);

}  // namespace fovea
