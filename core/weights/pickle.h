#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

/// A node of a parsed pickle. A call is recorded, never made.
struct PickleValue {
  enum class Kind { other, integer, text, sequence, dict, global, call, persistent_id };

  Kind kind = Kind::other;
  int64_t integer = 0;
  std::string text;                      ///< also a global's or a call's "module.name"
  std::vector<PickleValue*> items;       ///< a sequence's items, or a call's or a persistent id's arguments
  std::vector<PickleValue*> key_values;  ///< alternating; also what was set on a call's result, as on an OrderedDict
};

/// Parses Python pickles of protocols 2 to 5 into inert data. The values live as long as the reader.
class PickleReader {
 public:
  PickleReader(std::string_view bytes, std::string source) : bytes_(bytes), source_(std::move(source)) {}

  /// The next pickle in the bytes. Throws InputError where it is damaged.
  const PickleValue& read();
  /// The next `count` raw bytes.
  std::string_view take(uint64_t count);
  uint64_t take_unsigned(size_t bytes);

  /// Every "module.name" that the pickles asked to call.
  std::vector<std::string> calls() const;

 private:
  [[noreturn]] void fail(const std::string& problem) const;
  std::string take_line();
  PickleValue& push(PickleValue value);
  PickleValue& top();
  std::vector<PickleValue*> pop(size_t count);
  std::vector<PickleValue*> pop_to_mark();
  bool read_literal(uint8_t opcode);
  bool read_container(uint8_t opcode);
  bool read_object(uint8_t opcode);
  bool read_bookkeeping(uint8_t opcode);

  std::string_view bytes_;
  std::string source_;
  size_t position_ = 0;
  size_t size_ = 0;  ///< of all values, with their items and text
  std::deque<PickleValue> values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, PickleValue*> memo_;
};

}  // namespace fovea
