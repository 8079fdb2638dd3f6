#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/core/spec/codecs.h>
#include <fovea/core/spec/fields.h>

namespace fovea {

bool Range::contains(double value) const {
  return (includes_low ? value >= low : value > low) && (includes_high ? value <= high : value < high);
}

std::string Range::describe() const {
  std::vector<std::string> parts;
  if (std::isfinite(low)) parts.push_back(fmt::format("{} {}", includes_low ? "at least" : "above", low));
  if (std::isfinite(high)) parts.push_back(fmt::format("{} {}", includes_high ? "at most" : "below", high));
  return fmt::format("{}", fmt::join(parts, " and "));
}

Fields Fields::declared_by(const Declaration& declaration) {
  Fields fields;
  declaration(fields);
  return fields;
}

void Fields::put(Field field) {
  std::erase_if(fields_, [&](const Field& earlier) { return earlier.key == field.key; });
  fields_.push_back(std::move(field));
}

void Fields::add_choice(std::string key, std::string& value, const std::vector<std::string>& names, std::string doc) {
  put({.key = std::move(key),
       .doc = std::move(doc),
       .type = detail::name_choices(names),
       .range = {},
       .read = [&value, names](const Tree& tree,
                               const std::string& path) { value = detail::read_name(tree, path, names); },
       .write = [&value] { return Tree(value); },
       .schema = [names] { return detail::choice_schema(names); }});
}

void Fields::section(std::string key, Declaration declaration, std::string doc) {
  put({.key = std::move(key), .doc = std::move(doc), .section = std::move(declaration)});
}

void Fields::require(std::string key, std::function<bool()> holds, std::string problem, std::string hint) {
  rules_.push_back(
      {.key = std::move(key), .holds = std::move(holds), .problem = std::move(problem), .hint = std::move(hint)});
}

std::vector<std::string> Fields::all_keys(const std::string& path) const {
  std::vector<std::string> keys;
  for (const Field& field : fields_) {
    const std::string key = keys.emplace_back(child_key(path, field.key));
    if (field.section) std::ranges::move(declared_by(field.section).all_keys(key), std::back_inserter(keys));
  }
  return keys;
}

InputError Fields::unknown_key_error(const std::string& key, const Tree& value, const std::string& path,
                                     const std::vector<std::string>& keys_below) const {
  std::vector<std::string> keys;
  for (const Field& field : fields_) keys.push_back(field.key);
  std::string hint = suggest(key, keys, "the keys here");
  const std::string ending = "." + key;
  for (const std::string& nested : keys_below) {
    if (!nested.ends_with(ending)) continue;
    hint = fmt::format("did you mean '{}'?{}", nested,
                       value.place.line > 0 ? " In a file, each part of that is a key on its own level" : "");
    break;
  }
  if (key.find('.') != std::string::npos) hint = "dotted keys are for the command line; in a file, nest the keys";
  return InputError(fmt::format("{}unknown key '{}'", value.place.prefix(), child_key(path, key)), hint);
}

void Fields::read(const Tree& tree, const std::string& path) const {
  if (!tree.is_map() && !tree.is_null()) reject_value(tree, path.empty() ? "the spec" : path, "a map of keys");
  constexpr size_t max_errors = 50;
  std::vector<InputError> errors;
  const auto attempt = [&](const std::function<void()>& action) {
    try {
      if (errors.size() < max_errors) action();
    } catch (const InputError& error) {
      std::ranges::copy(each_of(error), std::back_inserter(errors));
    }
  };
  std::vector<std::string> keys_below;
  for (size_t index = 0; index < tree.keys().size() && errors.size() < max_errors; ++index) {
    const std::string& key = tree.keys()[index];
    if (std::ranges::find(fields_, key, &Field::key) != fields_.end()) continue;
    if (errors.empty()) keys_below = all_keys(path);
    errors.push_back(unknown_key_error(key, tree.items()[index], path, keys_below));
  }
  Tree absent;
  absent.place = tree.place;
  for (const Field& field : fields_) {
    const Tree* value = tree.find(field.key);
    if (field.section) {
      attempt([&] { declared_by(field.section).read(value != nullptr ? *value : absent, child_key(path, field.key)); });
    } else if (value != nullptr) {
      attempt([&] { field.read(*value, child_key(path, field.key)); });
    }
  }
  // A rule between fields says nothing useful while one of them is wrong.
  if (errors.size() == 1) throw InputError(errors[0]);
  if (!errors.empty()) throw InputErrors(errors);
  for (const Rule& rule : rules_) {
    if (rule.holds()) continue;
    const Tree* value = tree.find_path(rule.key);
    throw InputError(fmt::format("{}{} {}", (value != nullptr ? *value : tree).place.prefix(),
                                 child_key(path, rule.key), rule.problem),
                     rule.hint);
  }
}

Tree Fields::write() const {
  Tree tree = Tree::map();
  for (const Field& field : fields_)
    tree.add(field.key, field.section ? declared_by(field.section).write() : field.write());
  return tree;
}

Tree Fields::schema() const {
  const Tree reference = Tree::map({{"type", "string"}, {"pattern", R"(\$\{)"}});
  Tree properties = Tree::map();
  for (const Field& field : fields_) {
    Tree& own = properties.add(field.key, field.section ? declared_by(field.section).schema()
                                                        : detail::any_schema({field.schema(), reference}));
    if (!field.doc.empty()) own.add("description", field.doc);
    if (!field.section) own.add("default", field.write());
  }
  // The string is for a reference; the keywords of objects do not apply to it.
  return Tree::map({{"type", Tree::list({"object", "null", "string"})},
                    {"pattern", reference.at("pattern")},
                    {"properties", properties},
                    {"additionalProperties", false}});
}

std::vector<KeyDescription> Fields::describe(const std::string& path) const {
  std::vector<KeyDescription> rows;
  for (const Field& field : fields_) {
    const std::string key = child_key(path, field.key);
    if (field.section) {
      rows.push_back({.key = key, .type = "section", .default_value = "", .doc = field.doc});
      std::ranges::move(declared_by(field.section).describe(key), std::back_inserter(rows));
      continue;
    }
    const std::string range = field.range.describe();
    const Tree value = field.write();
    rows.push_back({.key = key,
                    .type = range.empty() ? field.type : field.type + ", " + range,
                    .default_value = value.is_scalar() || value.is_null() ? value.text() : to_json(value),
                    .doc = field.doc});
  }
  return rows;
}

}  // namespace fovea
