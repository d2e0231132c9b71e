#include "formats/tensors/header.hpp"

#include <fmt/format.h>

#include <functional>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/core/errors.hpp"

namespace fp8bench {
namespace {

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxRank = 32;

struct Value {
  enum Kind : std::uint8_t { object, list, text, size, null, other };

  Kind kind = other;
  std::string_view string;
  int64_t number = 0;  // of a `size`: a whole number from 0 to 2^63 - 1
};

// The keys that lead to a value. Inside a list, the key is empty.
using Path = std::vector<std::string>;
using Visitor = std::function<void(const Path&, const Value&)>;

// Streams the values past a visitor, so that the first fault ends the work and no tree is built.
class Walker {
 public:
  explicit Walker(Visitor visitor) : visitor_(std::move(visitor)) {}

  bool null() { return visit({Value::null}); }
  bool boolean(bool /*value*/) { return visit({}); }
  bool number_integer(std::int64_t /*negative*/) { return visit({}); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return visit({}); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return visit({}); }
  bool number_unsigned(std::uint64_t value) {
    if (value > static_cast<std::uint64_t>(std::numeric_limits<int64_t>::max())) return visit({});
    return visit({.kind = Value::size, .number = static_cast<int64_t>(value)});
  }
  bool string(std::string& value) { return visit({Value::text, value}); }
  bool start_object(std::size_t /*size*/) { return enter(Value::object); }
  bool start_array(std::size_t /*size*/) { return enter(Value::list); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }
  bool key(std::string& name) {
    path_.back() = name;
    return true;
  }
  static bool parse_error(std::size_t at, const std::string& /*token*/, const std::exception& /*error*/) {
    throw InputError(fmt::format("its JSON is broken at byte {}", at));
  }

 private:
  bool visit(const Value& value) {
    if (path_.empty() && value.kind != Value::object) throw InputError("its JSON is not an object");
    if (!path_.empty()) visitor_(path_, value);
    return true;
  }
  bool enter(Value::Kind kind) {
    if (path_.size() == kMaxDepth) throw InputError(fmt::format("its JSON nests over {} deep", kMaxDepth));
    visit({kind});
    path_.emplace_back();
    return true;
  }
  bool leave() {
    path_.pop_back();
    return true;
  }

  Visitor visitor_;
  Path path_;
};

void walk(std::string_view text, Visitor visitor) {
  Walker walker(std::move(visitor));
  nlohmann::json::sax_parse(text.begin(), text.end(), &walker);
}

// A tensor's description, as far as it has been read.
struct Draft {
  std::string name;
  std::optional<std::string> dtype;
  std::optional<std::vector<int64_t>> shape;
  std::optional<std::vector<int64_t>> offsets;

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("tensor {}: {}", quoted_text(name), cause));
  }

  void read_sizes(std::optional<std::vector<int64_t>>& sizes, const Path& path, const Value& value) const {
    if (path.size() == 2 && sizes) refuse(path[1] + " is given twice");
    if (path.size() == 2 && value.kind == Value::list) {
      sizes.emplace();
      return;
    }
    if (path.size() == 2 || value.kind != Value::size) {
      refuse(path[1] + " is not a list of whole numbers from 0 to 2^63 - 1");
    }
    if (sizes->size() == kMaxRank) refuse(fmt::format("{} has over {} entries", path[1], kMaxRank));
    sizes->push_back(value.number);
  }

  void read_field(const Path& path, const Value& value) {
    if (path[1] == "shape") read_sizes(shape, path, value);
    if (path[1] == "data_offsets") read_sizes(offsets, path, value);
    if (path[1] != "dtype") return;
    if (dtype) refuse("dtype is given twice");
    if (value.kind != Value::text) refuse("dtype is not a string");
    dtype = value.string;
  }

  HeaderEntry finish() {
    if (!dtype) refuse("it has no dtype");
    if (!shape) refuse("it has no shape");
    if (!offsets || offsets->size() != 2) refuse("it needs data_offsets, a begin and an end");
    return {{std::move(name), std::move(*dtype), std::move(*shape)}, offsets->front(), offsets->back()};
  }
};

void read_metadata(Metadata& metadata, const Path& path, const Value& value) {
  if (path.size() == 1 && (value.kind == Value::object || value.kind == Value::null)) return;
  if (path.size() == 1 || value.kind != Value::text) {
    throw InputError(fmt::format("{} is not an object of strings", kMetadataKey));
  }
  if (!metadata.emplace(path[1], value.string).second) {
    throw InputError(fmt::format("{} gives {} twice", kMetadataKey, quoted_text(path[1])));
  }
}

}  // namespace

Header parse_header(std::string_view text) {
  Header header;
  std::optional<Draft> draft;
  walk(text, [&](const Path& path, const Value& value) {
    if (path[0] == kMetadataKey) return read_metadata(header.metadata, path, value);
    if (path.size() > 1) return draft->read_field(path, value);
    if (draft) header.entries.push_back(draft->finish());
    draft = Draft{path[0]};
    if (value.kind != Value::object) draft->refuse("its description is not an object");
  });
  if (draft) header.entries.push_back(draft->finish());
  return header;
}

std::map<std::string, std::string> parse_shard_index(std::string_view text) {
  std::map<std::string, std::string> shard_of;
  walk(text, [&](const Path& path, const Value& value) {
    if (path[0] != "weight_map" || path.size() == 1) return;
    if (value.kind != Value::text || !shard_of.emplace(path[1], value.string).second) {
      throw InputError(fmt::format("weight_map does not give one file for {}", quoted_text(path[1])));
    }
  });
  if (shard_of.empty()) throw InputError("it has no weight_map");
  return shard_of;
}

std::string format_header(const Header& header) {
  nlohmann::json json = nlohmann::json::object();
  if (!header.metadata.empty()) json[kMetadataKey] = header.metadata;
  for (const auto& [tensor, begin, end] : header.entries)
    json[tensor.name] = {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace fp8bench
