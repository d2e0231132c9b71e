#include "commands/bringup/node_names.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "base/core/errors.hpp"
#include "base/text/encoding.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"

namespace fp8bench::bringup {
namespace {

constexpr std::size_t kMostNodes = 1'000'000;
constexpr std::size_t kLongestName = 255;
constexpr std::string_view kSeparators = ",; \t\r\n";

class Expander {
 public:
  Expander(std::string_view list, const std::string& where) : rest_(list), where_(where) {}

  std::vector<std::string> run() {
    while (!rest_.empty()) {
      if (rest_.front() == '#') {
        take(rest_.find_first_of("\r\n"));
      } else if (kSeparators.find(rest_.front()) != std::string_view::npos) {
        take(1);
      } else {
        expand_pattern();
      }
    }
    if (names_.empty()) refuse("it names no node");
    return std::move(names_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}: {}; a list of nodes looks like gpu[01-04,07],login", where_, cause));
  }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void expand_pattern() {
    std::vector<std::string> stems{""};
    while (!rest_.empty() && rest_.front() != '#' &&
           kSeparators.find(rest_.front()) == std::string_view::npos) {
      if (stems.front().size() > kLongestName) refuse("a name is too long");
      const char letter = take(1).front();
      if (letter == '[') {
        stems = with_numbers(stems);
      } else if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_' ||
                 letter == '.') {
        for (std::string& stem : stems) stem += letter;
      } else {
        refuse(fmt::format("`{}` is followed by the byte 0x{:02X}, which no name has", stems.front(),
                           static_cast<unsigned char>(letter)));
      }
    }
    if (names_.size() + stems.size() > kMostNodes) refuse("it names over a million nodes");
    std::move(stems.begin(), stems.end(), std::back_inserter(names_));
  }

  // Reads up to the closing bracket.
  std::vector<std::string> with_numbers(const std::vector<std::string>& stems) {
    if (rest_.find(']') == std::string_view::npos) refuse("a `[` is never closed");
    std::vector<std::string> names;
    do {
      const std::string_view range = take(rest_.find_first_of(",]"));
      const std::string_view first_digits = range.substr(0, range.find('-'));
      const std::optional<std::size_t> first = whole_number(first_digits);
      const std::optional<std::size_t> last =
          range == first_digits ? first : whole_number(range.substr(first_digits.size() + 1));
      if (!first || !last || *last < *first || range.size() > kLongestName) {
        refuse(fmt::format("`{:.40}` is no number or rising range", range));
      }
      if (*last - *first >= (kMostNodes - names.size()) / stems.size())
        refuse("it names over a million nodes");
      for (const std::string& stem : stems) {
        for (std::size_t step = 0; step <= *last - *first; ++step) {
          names.push_back(fmt::format("{}{:0{}}", stem, *first + step, first_digits.size()));
        }
      }
    } while (take(1) == ",");
    return names;
  }

  std::string_view rest_;
  const std::string& where_;
  std::vector<std::string> names_;
};

}  // namespace

std::string this_node() {
  if (const char* name = std::getenv("SLURMD_NODENAME"); name != nullptr && *name != '\0') return name;
  std::array<char, kLongestName + 1> name{};
  gethostname(name.data(), kLongestName);
  return name.data();
}

std::string parse_node_name(const std::string& name, const std::string& where) {
  if (name.find_first_not_of(' ') == std::string::npos) throw InputError(where + ": the name is empty");
  if (name.size() > kLongestName || printable(name) != name) {
    throw InputError(fmt::format("{}: a name has at most {} bytes of UTF-8, and no control character", where,
                                 kLongestName));
  }
  return name;
}

bool is_host_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
  };
  return !name.empty() && name.front() != '-' && lower_case(name) != "all" &&
         std::ranges::all_of(name, is_plain);
}

std::string full_node_key(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  return lower_case(std::string(name));
}

std::string short_node_key(std::string_view name) {
  const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
  return full_node_key(is_address ? name : name.substr(0, name.find('.')));
}

std::vector<std::string> missing_nodes(const std::vector<std::string>& expected,
                                       const std::vector<std::vector<std::string>>& reported) {
  std::set<std::string> settled;  // names that a node has, or that are already listed as missing
  for (const std::vector<std::string>& names : reported) {
    for (const std::string& name : names) {
      const std::string key = full_node_key(name);
      for (std::size_t end = short_node_key(name).size(); end <= key.size(); ++end) {
        if (end == key.size() || key[end] == '.') settled.insert(key.substr(0, end));
      }
    }
  }
  // A node's fullest name may stand for one longer name.
  std::set<std::string> extensible;
  for (const std::vector<std::string>& names : reported)
    extensible.insert(full_node_key(std::ranges::max(names, {}, &std::string::size)));
  const auto extends_a_name = [&](const std::string& key) {
    for (std::size_t end = key.rfind('.'); end != std::string::npos && end > 0;
         end = key.rfind('.', end - 1)) {
      if (extensible.erase(key.substr(0, end)) > 0) return true;
    }
    return false;
  };
  std::vector<std::string> missing;
  for (const std::string& name : expected) {
    const std::string key = full_node_key(name);
    if (settled.insert(key).second && !extends_a_name(key)) missing.push_back(name);
  }
  return missing;
}

std::vector<std::string> expand_node_list(std::string_view list, const std::string& where) {
  return Expander(utf8_text(list, where), where).run();
}

}  // namespace fp8bench::bringup
