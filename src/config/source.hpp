// JSON values that remember where they were written, so that every message can name the place.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fp8bench::config {

inline constexpr std::size_t kMaxFileBytes = 16 << 20;

class Source;

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, object };

  Kind kind = Kind::null;
  std::uint32_t offset = 0;  // in the text; of a member, where its key starts
  const Source* source = nullptr;
  std::string key;   // of an object's member
  std::string text;  // of a scalar: a string's content, or a number or boolean as written
  std::vector<Node> children;

  // An object's member, if it is there and is not null. Throws InputError for a repeated one.
  [[nodiscard]] const Node* member(std::string_view name) const;
  [[nodiscard]] bool has_null(std::string_view name) const;
  // Throws InputError with this node's place and the cause.
  [[noreturn]] void fail(std::string_view cause) const;
};

// A file or a flag. Its nodes point at it, so it never moves.
class Source {
 public:
  // Python's has the bare words Infinity and NaN.
  enum class Dialect : std::uint8_t { plain, python };

  // Parses a file's JSON, in any encoding and with comments. Throws InputError.
  Source(std::string label, std::string_view bytes, Dialect dialect = Dialect::plain);
  // Adopts the values that were made from a flag's text.
  Source(std::string label, Node root);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  [[nodiscard]] const Node& root() const { return root_; }
  // Such as "decode.json:4:9: sweeps[1].m", or "--m".
  [[nodiscard]] std::string place_of(const Node& node) const;

 private:
  std::string label_;
  std::string text_;  // empty for a flag
  Node root_;
};

}  // namespace fp8bench::config
