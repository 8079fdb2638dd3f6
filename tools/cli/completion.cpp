#include <iostream>
#include <set>

#include <CLI/CLI.hpp>

#include <fovea/models/networks.h>
#include <fovea/tools/cli/command_table.h>
#include <fovea/tools/cli/commands.h>
#include <fovea/tools/tao/commands.h>

namespace fovea::cli {
namespace {

std::string flags_of(const Command& command) {
  CLI::App parser;
  Arguments unused;
  command.add_options(parser, unused);
  std::string flags;
  for (const CLI::Option* option : parser.get_options()) {
    if (option->get_group().empty()) continue;
    for (const std::string& name : option->get_snames()) flags += " -" + name;
    for (const std::string& name : option->get_lnames()) flags += " --" + name;
  }
  return flags.substr(1);
}

std::set<std::string> override_starts() {
  std::set<std::string> starts;
  for (const std::string& network : networks().names()) {
    Spec spec = spec_from_tree(Tree::map({{"model", Tree::map({{"type", network}})}}));
    for (const KeyDescription& key : fields_of(spec).describe("")) {
      if (key.type != "section") starts.insert(key.key + "=");
    }
  }
  return starts;
}

}  // namespace

int completion(const Arguments& arguments) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands()) {
    names.emplace_back(command.name);
    cases += fmt::format("    {}) flags='{}' ;;\n", command.name, flags_of(command));
  }
  std::cout << fmt::format(
      R"script(# For bash, and for zsh after bashcompinit: source <({program} completion)
_fovea() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} command=${{COMP_WORDS[1]}} place=$COMP_CWORD flags='' choices=''
  case ${{COMP_WORDS[0]##*/}} in
    fovea-train | fovea-evaluate | fovea-export) command=${{COMP_WORDS[0]##*-}} place=$((place + 1)) ;;
  esac
  case $command in
{cases}  esac
  case $place:$command:$word in
    1:*) choices='{commands} {tao}' ;;
    *:*:-*) choices=$flags ;;
    2:init:* | 2:demo:*) choices='{networks}' ;;
    *:*:model.* | *:*:dataset.* | *:*:train.*) choices='{keys}' ;;
    2:*) [ -n "$flags" ] || choices='train evaluate inference export prune dataset_convert' ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
  case ${{COMPREPLY[*]}} in *=) compopt -o nospace 2>/dev/null || true ;; esac
}}
complete -o default -F _fovea {program} fovea-train fovea-evaluate fovea-export
)script",
      fmt::arg("program", Path(arguments.command_line.at(0)).filename().string()), fmt::arg("cases", cases),
      fmt::arg("commands", fmt::join(names, " ")), fmt::arg("tao", fmt::join(tao::command_names(), " ")),
      fmt::arg("networks", fmt::join(networks().names(), " ")), fmt::arg("keys", fmt::join(override_starts(), " ")));
  return 0;
}

}  // namespace fovea::cli
