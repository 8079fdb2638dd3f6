#include <cstdlib>
#include <cstring>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>
#include <fovea/core/base/text.h>
#include <fovea/tools/cli/key.h>

namespace fovea::cli {
namespace {

constexpr const char* key_variable = "FOVEA_KEY";

std::string key_in_file(const std::string& path) {
  std::string key = read_file(resolve_path(path, {}), 1 << 16, "a key file");
  while (key.ends_with('\n') || key.ends_with('\r')) key.pop_back();
  if (key.find('\0') != std::string::npos)
    throw InputError(path + ": is not text, which a key must be", "encode it, as base64 does");
  return key;
}

}  // namespace

std::vector<std::string> take_key(int argc, char** argv) {
  std::vector<std::string> words;
  std::optional<std::string> key;
  for (int index = 0; index < argc; ++index) {
    const std::string word = argv[index];
    const bool is_joined = word.starts_with("-k") && word.size() > 2;
    const std::string flag = is_joined ? "-k" : word.substr(0, word.find('='));
    if (index == 0 ||
        (flag != "-k" && flag != "--key" && flag != "--key-file" && (flag != "encryption_key" || flag == word))) {
      words.push_back(word);
      continue;
    }
    if (flag == word && (index + 1 == argc || argv[index + 1][0] == '-'))
      throw InputError(flag + " has no value", "is its variable set? A key that starts with '-' is written --key=KEY");
    char* value = flag == word ? argv[++index] : argv[index] + flag.size() + (word[flag.size()] == '=' ? 1 : 0);
    const std::string given = flag == "--key-file" ? key_in_file(value) : value;
    if (flag != "--key-file") std::memset(value, '*', std::strlen(value));
    if (given.empty()) throw InputError(fmt::format("the key of {} is empty", flag), "leave it out to encrypt nothing");
    if (key.value_or(given) != given) throw InputError("two different keys are given", "keep one of them");
    key = given;
  }
  // NOLINTBEGIN(concurrency-mt-unsafe)
  if (key) setenv(key_variable, key->c_str(), 1);
  if (const char* inherited = std::getenv(key_variable); inherited != nullptr && *inherited == '\0')
    throw InputError("FOVEA_KEY is set, but empty", "unset it to encrypt nothing");
  // NOLINTEND(concurrency-mt-unsafe)
  return words;
}

}  // namespace fovea::cli
