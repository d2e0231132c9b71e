#include "commands/cli/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"

namespace fp8bench {
namespace {

std::string option_spelling(std::string word) {
  std::replace(word.begin(), word.end(), '_', '-');
  return lower_case(word);
}

const Command& find_command(const std::string& word, const std::vector<Command>& commands) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == word) return command;
    names.push_back(command.name);
  }
  if (lower_case(word).ends_with(".json") || word.starts_with('-')) {
    throw InputError(fmt::format("the command comes first, as in `fp8bench run {} ...`", word));
  }
  throw InputError(fmt::format("unknown command `{}`{} `fp8bench --help` lists them.", word,
                               did_you_mean(likely_choice(word, names), "`")));
}

std::map<std::string, const Argument*> long_options(const Command& command) {
  std::map<std::string, const Argument*> options;
  for (const Argument& argument : command.arguments) {
    std::istringstream names(argument.names);
    for (std::string name; std::getline(names, name, ',');) {
      if (name.starts_with("--")) options[name] = &argument;
    }
  }
  return options;
}

const Argument& find_option(const std::string& name, const Command& command) {
  std::vector<std::string> names{"--help"};
  for (const auto& [known, argument] : long_options(command)) {
    if (known == name) return *argument;
    names.push_back(known);
  }
  throw InputError(fmt::format("`{0}` has no option {1}{2} `fp8bench {0} --help` lists them.", command.name,
                               name, did_you_mean(likely_choice(name, names), "")));
}

// So that `--bias config.json` leaves the config alone.
bool starts_with_truth_value(const std::string& word) {
  constexpr std::array kValues{"true", "false", "yes", "no", "on", "off", "1", "0"};
  const std::string first = lower_case(word.substr(0, word.find(',')));
  return word.starts_with('[') || std::find(kValues.begin(), kValues.end(), first) != kValues.end();
}

}  // namespace

std::vector<std::string> normalize_words(std::vector<std::string> words,
                                         const std::vector<Command>& commands) {
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "--version") return words;
  if (words[0] == "version" || words[0] == "-V" || words[0] == "-v") return {"--version"};
  if (words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
    return normalize_words(words, commands);
  }
  const Command& command = find_command(words[0], commands);
  const auto options = long_options(command);
  for (std::size_t at = 1; at < words.size() && words[at] != "--"; ++at) {
    std::string& word = words[at];
    if (options.contains("-" + word)) throw InputError(fmt::format("{0} needs two dashes: -{0}", word));
    if (!word.starts_with("--") || word == "--help") continue;
    const std::string name = option_spelling(word.substr(0, word.find('=')));
    const Argument& option = find_option(name, command);
    word.replace(0, name.size(), name);
    if (std::holds_alternative<bool*>(option.target)) continue;
    // The parser would take the next word for an empty value, as an unset shell variable leaves it.
    if (word == name + "=") throw InputError(fmt::format("{} needs a value", name));
    if (word != name) continue;
    if (option.value_optional && (at + 1 == words.size() || !starts_with_truth_value(words[at + 1]))) {
      word += "=true";
    } else if (++at == words.size() || words[at].empty() || words[at].starts_with("--")) {
      throw InputError(fmt::format("{} needs a value", name));
    }
  }
  return words;
}

}  // namespace fp8bench
