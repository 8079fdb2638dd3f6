#include <cstring>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/weights/pickle.h>

namespace fovea {
namespace {

using Kind = PickleValue::Kind;

/// The names are those of Python's pickletools.
enum Opcode : uint8_t {
  MARK = '(',
  STOP = '.',
  POP = '0',
  POP_MARK = '1',
  BINFLOAT = 'G',
  BININT = 'J',
  BININT1 = 'K',
  BININT2 = 'M',
  NONE = 'N',
  BINPERSID = 'Q',
  REDUCE = 'R',
  BINSTRING = 'T',
  SHORT_BINSTRING = 'U',
  BINUNICODE = 'X',
  BINBYTES = 'B',
  SHORT_BINBYTES = 'C',
  APPEND = 'a',
  BUILD = 'b',
  GLOBAL = 'c',
  EMPTY_DICT = '}',
  APPENDS = 'e',
  BINGET = 'h',
  LONG_BINGET = 'j',
  EMPTY_LIST = ']',
  BINPUT = 'q',
  LONG_BINPUT = 'r',
  SETITEM = 's',
  TUPLE = 't',
  EMPTY_TUPLE = ')',
  SETITEMS = 'u',
  PROTO = 0x80,
  NEWOBJ = 0x81,
  TUPLE1 = 0x85,
  TUPLE2 = 0x86,
  TUPLE3 = 0x87,
  NEWTRUE = 0x88,
  NEWFALSE = 0x89,
  LONG1 = 0x8A,
  SHORT_BINUNICODE = 0x8C,
  BINUNICODE8 = 0x8D,
  BINBYTES8 = 0x8E,
  EMPTY_SET = 0x8F,
  ADDITEMS = 0x90,
  FROZENSET = 0x91,
  NEWOBJ_EX = 0x92,
  STACK_GLOBAL = 0x93,
  MEMOIZE = 0x94,
  FRAME = 0x95,
  BYTEARRAY8 = 0x96,
};

void extend(std::vector<PickleValue*>& values, const std::vector<PickleValue*>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

}  // namespace

void PickleReader::fail(const std::string& problem) const {
  throw InputError(fmt::format("{}: is damaged: {} at byte {} of its pickle", source_, problem, position_),
                   "copy or download it again");
}

std::string_view PickleReader::take(uint64_t count) {
  if (count > bytes_.size() - position_) fail("it is cut short");
  position_ += count;
  return bytes_.substr(position_ - count, count);
}

uint64_t PickleReader::take_unsigned(size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, take(bytes).data(), std::min(bytes, sizeof(value)));
  return value;
}

std::string PickleReader::take_line() {
  std::string line(take(bytes_.find('\n', position_) - position_));
  take(1);
  return line;
}

PickleValue& PickleReader::push(PickleValue value) {
  // Calls copy their names and arguments, so a few bytes can ask for many.
  size_ += 1 + value.items.size() / 16 + (value.kind == Kind::text ? 0 : value.text.size() / 128);
  if (size_ > limits::pickle_values) fail(fmt::format("it has over {} values", limits::pickle_values));
  return *stack_.emplace_back(&values_.emplace_back(std::move(value)));
}

PickleValue& PickleReader::top() {
  if (stack_.empty()) fail("a value is missing");
  return *stack_.back();
}

std::vector<PickleValue*> PickleReader::pop(size_t count) {
  if (count > stack_.size()) fail("a value is missing");
  std::vector<PickleValue*> popped(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
  stack_.resize(stack_.size() - count);
  return popped;
}

std::vector<PickleValue*> PickleReader::pop_to_mark() {
  if (marks_.empty()) fail("a mark is missing");
  const size_t mark = marks_.back();
  marks_.pop_back();
  return pop(stack_.size() - mark);
}

bool PickleReader::read_literal(uint8_t opcode) {
  const auto integer = [&](int64_t value) { push({.kind = Kind::integer, .integer = value}); };
  const auto text = [&](size_t length_bytes) {
    push({.kind = Kind::text, .text = std::string(take(take_unsigned(length_bytes)))});
  };
  switch (opcode) {
    case BININT:
      integer(static_cast<int32_t>(take_unsigned(4)));
      break;
    case BININT1:
      integer(static_cast<int64_t>(take_unsigned(1)));
      break;
    case BININT2:
      integer(static_cast<int64_t>(take_unsigned(2)));
      break;
    // Only sizes are ever read from integers, so a long one's sign and high bytes do not matter.
    case LONG1:
      integer(static_cast<int64_t>(take_unsigned(take_unsigned(1))));
      break;
    case SHORT_BINSTRING:
    case SHORT_BINBYTES:
    case SHORT_BINUNICODE:
      text(1);
      break;
    case BINSTRING:
    case BINBYTES:
    case BINUNICODE:
      text(4);
      break;
    case BINUNICODE8:
    case BINBYTES8:
    case BYTEARRAY8:
      text(8);
      break;
    case BINFLOAT:
      take(8);
      push({});
      break;
    case NONE:
    case NEWTRUE:
    case NEWFALSE:
      push({});
      break;
    default:
      return false;
  }
  return true;
}

bool PickleReader::read_container(uint8_t opcode) {
  switch (opcode) {
    case EMPTY_DICT:
      push({.kind = Kind::dict});
      break;
    case EMPTY_LIST:
    case EMPTY_TUPLE:
    case EMPTY_SET:
      push({.kind = Kind::sequence});
      break;
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
      push({.kind = Kind::sequence, .items = pop(opcode - TUPLE1 + 1)});
      break;
    case TUPLE:
    case FROZENSET:
      push({.kind = Kind::sequence, .items = pop_to_mark()});
      break;
    case APPEND:
    case APPENDS:
    case ADDITEMS: {
      const auto added = opcode == APPEND ? pop(1) : pop_to_mark();
      extend(top().items, added);
      break;
    }
    case SETITEM:
    case SETITEMS: {
      const auto added = opcode == SETITEM ? pop(2) : pop_to_mark();
      if (added.size() % 2 != 0) fail("a key has no value");
      extend(top().key_values, added);
      break;
    }
    default:
      return false;
  }
  return true;
}

bool PickleReader::read_object(uint8_t opcode) {
  switch (opcode) {
    case GLOBAL: {
      const std::string module = take_line();
      push({.kind = Kind::global, .text = module + "." + take_line()});
      break;
    }
    case STACK_GLOBAL: {
      const auto names = pop(2);
      push({.kind = Kind::global, .text = names[0]->text + "." + names[1]->text});
      break;
    }
    case REDUCE:
    case NEWOBJ:
    case NEWOBJ_EX: {
      const auto parts = pop(opcode == NEWOBJ_EX ? 3 : 2);
      push({.kind = Kind::call, .text = parts[0]->text, .items = parts[1]->items});
      break;
    }
    case BINPERSID:
      push({.kind = Kind::persistent_id, .items = pop(1)[0]->items});
      break;
    case BUILD:
      pop(1);
      break;
    default:
      return false;
  }
  return true;
}

bool PickleReader::read_bookkeeping(uint8_t opcode) {
  switch (opcode) {
    case PROTO:
      take(1);
      break;
    case FRAME:
      take(8);
      break;
    case MARK:
      marks_.push_back(stack_.size());
      break;
    case POP:
      pop(1);
      break;
    case POP_MARK:
      pop_to_mark();
      break;
    case MEMOIZE:
      memo_.emplace(memo_.size(), &top());
      break;
    case BINPUT:
    case LONG_BINPUT:
      memo_[take_unsigned(opcode == BINPUT ? 1 : 4)] = &top();
      break;
    case BINGET:
    case LONG_BINGET: {
      const auto found = memo_.find(take_unsigned(opcode == BINGET ? 1 : 4));
      if (found == memo_.end()) fail("a reference leads nowhere");
      stack_.push_back(found->second);
      break;
    }
    default:
      return false;
  }
  return true;
}

const PickleValue& PickleReader::read() {
  memo_.clear();
  while (true) {
    const auto opcode = static_cast<uint8_t>(take_unsigned(1));
    if (opcode == STOP) return *pop(1)[0];
    if (!read_literal(opcode) && !read_container(opcode) && !read_object(opcode) && !read_bookkeeping(opcode)) {
      fail(fmt::format("there is an unknown instruction, {:#04x},", opcode));
    }
  }
}

std::vector<std::string> PickleReader::calls() const {
  std::set<std::string> names;
  for (const PickleValue& value : values_) {
    if (value.kind == Kind::call) names.insert(value.text);
  }
  return {names.begin(), names.end()};
}

}  // namespace fovea
