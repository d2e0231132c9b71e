// Reading and writing whole files without losing what is there.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace fp8bench {

// Throws InputError, naming the path and the cause, if it cannot be read or holds over `max_bytes`. Pipes
// work too.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

// Replaces the file, so that a kill at any moment leaves either the old content or the new. Throws CannotRun.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

// Throws InputError if `path` cannot be written or is one of `inputs`. It changes nothing on disk.
void require_writable(const std::filesystem::path& path, const std::vector<std::filesystem::path>& inputs);

// Whether writing to the second would replace what was written to the first.
bool is_same_output(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace fp8bench
