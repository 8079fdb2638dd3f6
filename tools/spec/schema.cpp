#include <fovea/models/networks.h>
#include <fovea/tools/spec/schema.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {
namespace {

Tree with_properties(Tree properties) {
  return Tree::map({{"required", Tree::list_of(properties.keys())}, {"properties", std::move(properties)}});
}

/// Its `dataset` section has the keys of every format that suits it.
Tree schema_for(const std::string& network) {
  Spec spec = spec_from_tree(Tree::map({{"model", Tree::map({{"type", network}})}}));
  Tree schema = fields_of(spec).schema();
  Tree& keys = *schema.find("properties")->find("dataset")->find("properties");
  std::vector<std::string> suitable;
  for (const std::string& name : formats().names()) {
    const auto format = formats().make(name);
    if (std::ranges::count(format->tasks(), spec.network->task()) == 0) continue;
    suitable.push_back(name);
    const Tree own = fields_of(*format).schema().at("properties");
    for (const std::string& key : own.keys()) keys.set(key, own.at(key));
  }
  keys.find("format")->set("enum", Tree::list_of(suitable));
  schema.add("patternProperties", Tree::map({{"^(x-|_)", true}}));
  return schema;
}

}  // namespace

Tree spec_schema() {
  const auto model_of_type = [](Tree type) {
    return with_properties(Tree::map({{"model", with_properties(Tree::map({{"type", std::move(type)}}))}}));
  };
  Tree cases = Tree::list();
  for (const std::string& network : networks().names())
    cases.items().push_back(
        Tree::map({{"if", model_of_type(Tree::map({{"const", network}}))}, {"then", schema_for(network)}}));
  Tree schema = model_of_type(detail::choice_schema(networks().names()));
  schema.add("$schema", "http://json-schema.org/draft-07/schema#");
  schema.add("title", "A Fovea spec");
  schema.add("type", "object");
  schema.add("allOf", cases);
  return schema;
}

}  // namespace fovea
