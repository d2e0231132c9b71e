// A file that takes another's place once it is whole, and that otherwise leaves no trace.
#pragma once

#include <filesystem>
#include <string_view>

namespace fp8bench {

// Only one may exist at a time. It is removed with the object, or by a signal that ends the process.
class TemporaryFile {
 public:
  // Makes it beside `target`. At no moment can anyone read it who cannot read the target.
  explicit TemporaryFile(const std::filesystem::path& target);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  // Where either of these is false, errno has the cause.
  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] bool replace_target_with(std::string_view content);

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace fp8bench
