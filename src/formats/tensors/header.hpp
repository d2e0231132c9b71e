// The JSON that describes tensors: a safetensors header, and a sharded checkpoint's index.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tensors/safetensors.hpp"

namespace fp8bench {

// The format's own limit on a header.
inline constexpr std::size_t kMaxHeaderBytes = 100'000'000;

struct HeaderEntry {
  Tensor tensor;  // without its bytes
  int64_t begin = 0;
  int64_t end = 0;
};

struct Header {
  std::vector<HeaderEntry> entries;
  Metadata metadata;
};

// These check the form, not the sizes. They throw InputError with the cause, but without the file's name.
Header parse_header(std::string_view text);
// The shard of each tensor.
std::map<std::string, std::string> parse_shard_index(std::string_view text);

std::string format_header(const Header& header);

}  // namespace fp8bench
