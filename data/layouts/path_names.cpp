#include <ranges>
#include <regex>
#include <set>

#include <fovea/core/base/files.h>
#include <fovea/core/base/text.h>
#include <fovea/data/layouts/path_names.h>

namespace fovea::discovery {
namespace {

std::set<std::string> words_of_path(const std::string& path) {
  std::string spaced = lowercase(path);
  std::ranges::replace_if(spaced, [](char letter) { return std::string_view("/_-.").find(letter) < 4; }, ' ');
  const std::vector<std::string> words = split(spaced, ' ');
  std::set<std::string> distinct(words.begin(), words.end());
  distinct.erase("");
  return distinct;
}

}  // namespace

std::string folder_of(const std::string& path) {
  return Path(path).has_parent_path() ? Path(path).parent_path().string() : ".";
}

bool lies_in(const std::string& path, const std::string& folder) {
  return folder == "." || path == folder || path.starts_with(folder + "/");
}

std::optional<Split> split_named_in(const std::string& path) {
  static const std::regex names("(?:^|[^a-z])(?:(train)|(val(?!ue|ve|ley)|eval)|(test))", std::regex::icase);
  const std::vector<std::string> parts = split(path, '/');
  for (const std::string& part : std::views::reverse(parts)) {
    if (std::smatch found; std::regex_search(part, found, names))
      return found[1].matched ? Split::train : found[2].matched ? Split::val : Split::test;
  }
  return std::nullopt;
}

int closeness(const std::string& one, const std::string& other) {
  const std::set<std::string> words = words_of_path(one);
  return static_cast<int>(
      std::ranges::count_if(words_of_path(other), [&](const std::string& word) { return words.contains(word); }));
}

bool could_be_a_mask(const std::string& image) {
  constexpr std::array lossless{".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm"};
  return std::ranges::count(lossless, lowercase(Path(image).extension().string())) > 0;
}

bool is_a_prediction(const std::string& path) {
  const auto lies_in_runs_of = [&](const char* task) {
    return ("/" + path).find(fmt::format("/runs/{}/", task)) != std::string::npos;
  };
  return path.find("runs/") != std::string::npos &&
         std::ranges::any_of(std::array{"detect", "segment", "classify", "pose", "obb"}, lies_in_runs_of);
}

bool is_a_preview(const std::string& image) {
  static const std::regex previews("visuali[sz]ation|(^|[^a-z])(viz|previews?|overlays?|thumbnails?)([^a-z]|$)",
                                   std::regex::icase);
  static const std::regex ending("[-_.](viz|preview|overlay)$", std::regex::icase);
  return is_a_prediction(image) || std::regex_search(folder_of(image), previews) ||
         std::regex_search(Path(image).stem().string(), ending);
}

bool looks_like_a_mask(const std::string& image) {
  static const std::regex ending(R"([-_.](masks?|labels?|gt|seg)\.[a-z]+$)");
  static const std::regex masks("annot(?!ated)|mask(?!ed)|label(?!l?ed)|(^|[^a-z])(gt|seg|instance)");
  static const std::regex photos("image|img|photo|frame|rgb");
  const std::string name = lowercase(image);
  if (!could_be_a_mask(name)) return false;
  if (std::regex_search(name, ending)) return true;
  const std::vector<std::string> folders = split(folder_of(name), '/');
  for (const std::string& folder : std::views::reverse(folders)) {
    if (std::regex_search(folder, masks)) return true;
    if (std::regex_search(folder, photos)) return false;
  }
  return false;
}

}  // namespace fovea::discovery
