// Fuzzes the safetensors reader, and `check` on whatever the reader accepts. Anything but a verdict or an
// InputError is a finding.
//
// An input is a JSON header, a newline, and data. Mutations rarely keep a file's sizes consistent, so each
// input is also tried with its sizes mended, which takes it as far as the judges.
#include <functional>

#include "base/core/errors.hpp"
#include "commands/check/check.hpp"
#include "formats/tensors/header.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench {
namespace {

void check_content(std::string_view content) {
  // A copy of the exact size, so that the address sanitizer sees any read past its end.
  const std::vector<std::uint8_t> bytes(content.begin(), content.end());
  const SafetensorsFile file("input", bytes);
  (void)FileCheck(file, {}).judge(host_backend());
}

std::string with_length(std::string_view header, std::string_view data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(header).append(data);
}

// Gives each tensor the bytes that its shape needs, by repeating `data`.
std::string mended(std::string_view text, std::string_view data) {
  constexpr double kMostElements = 4096;
  const Header header = parse_header(text);
  test::TensorMap tensors;
  std::size_t next = 0;
  for (const HeaderEntry& entry : header.entries) {
    double elements = 1;
    for (const int64_t size : entry.tensor.shape) elements *= static_cast<double>(std::max<int64_t>(size, 1));
    if (elements > kMostElements || data.empty()) continue;
    test::OwnedTensor& tensor = tensors[entry.tensor.name] =
        test::filled(entry.tensor.dtype, entry.tensor.shape);
    for (std::uint8_t& byte : tensor.bytes) byte = data[next++ % data.size()];
  }
  return test::file_content(tensors, header.metadata);
}

void attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError&) {
    // A refusal is a right answer.
  }
}

}  // namespace
}  // namespace fp8bench

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace fp8bench;
  const std::string_view input(reinterpret_cast<const char*>(bytes), size);
  const std::string_view header = input.substr(0, input.find('\n'));
  const std::string_view data = input.substr(std::min(header.size() + 1, size));
  attempt([&] { check_content(input); });
  attempt([&] { check_content(with_length(header, data)); });
  attempt([&] { check_content(mended(header, data)); });
  attempt([&] { parse_shard_index(header); });
  return 0;
}
