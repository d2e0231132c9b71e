#include "base/json/text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/text/escape.hpp"

namespace fp8bench {
namespace {

using Event = Json::parse_event_t;

constexpr int kMaxDepth = 32;

// The library puts spaces after colons only where it also breaks lines. No break can be inside a string.
std::string one_line(const Json& json) {
  std::string text = json.dump(0, ' ', false, Json::error_handler_t::replace);
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\n' && text[at - 1] == ',') text[at] = ' ';
  }
  std::erase(text, '\n');
  return text;
}

void lay_out(const Json& json, int levels, const std::string& line_break, std::string& text) {
  if (json.is_binary()) {
    text.append(reinterpret_cast<const char*>(json.get_binary().data()), json.get_binary().size());
  } else if (!json.is_structured() || json.empty() || (levels <= 0 && !json.front().is_binary())) {
    text += one_line(json);
  } else {
    const std::string indented = line_break + "  ";
    text += json.is_object() ? '{' : '[';
    for (auto item = json.begin(); item != json.end(); ++item) {
      text.append(item == json.begin() ? "" : ",").append(indented);
      if (json.is_object()) text += one_line(item.key()) + ": ";
      lay_out(*item, levels - 1, indented, text);
    }
    text += line_break + (json.is_object() ? '}' : ']');
  }
}

// Copying a tree recurses, so a deep one would overflow the stack.
void require_shallow(std::string_view text) {
  std::int64_t depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxDepth) {
      throw InputError(fmt::format("nested over {} deep", kMaxDepth));
    }
  }
}

// `keep`, if given, must keep no long list of objects, which the library would search again after each one.
Json parse(std::string_view text, const Json::parser_callback_t& keep) try {
  return Json::parse(text.begin(), text.end(), keep);
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  const std::string cause = shortened(printable(message.substr(message.find("] ") + 2)), 200);
  throw InputError(fmt::format("not valid JSON, so damaged or not a report: {}", cause));
}

}  // namespace

std::string json_text(const Json& json, int levels) {
  std::string text;
  lay_out(json, levels, "\n", text);
  if (levels > 0) text += '\n';
  return text;
}

Json json_line(const Json& json) {
  const std::string text = one_line(json);
  return Json::binary({text.begin(), text.end()});
}

Json parse_json(std::string_view text) {
  require_shallow(text);
  return parse(text, nullptr);
}

Json peek_json(std::string_view text, const std::vector<std::string>& keys) {
  struct SeenAll {};
  Json found = Json::object();
  auto key = keys.end();
  try {
    parse(text, [&](int depth, Event event, const Json& part) {
      if (depth == 1 && event == Event::key)
        key = std::find(keys.begin(), keys.end(), part.get<std::string>());
      if (depth == 1 && event == Event::value && key != keys.end()) found[*key] = part;
      if (found.size() == keys.size()) throw SeenAll();
      return depth == 0 && event == Event::object_start;
    });
  } catch (const SeenAll&) {
  }
  return found;
}

Json parse_json_taking(std::string_view text, const std::vector<std::string>& path,
                       const std::function<void(const Json&)>& take) {
  require_shallow(text);
  const auto list_depth = static_cast<int>(path.size());
  int followed = 0;  // keys of `path` that lead to where the parser is
  bool in_outer_list = false;
  return parse(text, [&](int depth, Event event, const Json& part) {
    if (event == Event::key && depth <= std::min(followed + 1, list_depth))
      followed = part.get<std::string>() == path[depth - 1] ? depth : depth - 1;
    if (depth == 1) in_outer_list = event == Event::array_start;
    if (followed < list_depth) return event != Event::object_start || depth < (in_outer_list ? 2 : 3);
    const bool whole = event == Event::object_end || event == Event::array_end || event == Event::value;
    if (depth != list_depth + 1 || !whole) return true;
    take(part);
    return false;
  });
}

}  // namespace fp8bench
