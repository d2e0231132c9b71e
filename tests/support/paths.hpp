// Where tests find the project's files and keep their own.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace fp8bench::test {

std::filesystem::path source_path(std::string_view relative);
std::filesystem::path build_path(std::string_view relative);

// A new directory that is removed with the object.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ~ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  [[nodiscard]] std::string path(std::string_view name = "") const { return root_ / name; }
  // Returns the new file's path.
  std::string write(std::string_view name, std::string_view content) const;
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::filesystem::path root_;
};

}  // namespace fp8bench::test
