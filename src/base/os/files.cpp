#include "base/os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/core/errors.hpp"
#include "base/os/temporary_file.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// A link is written through, not replaced, also where its target does not exist yet.
fs::path resolved(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  const auto dangles = [&] { return fs::is_symlink(path, error) && !fs::exists(path, error); };
  for (int link = 0; link < kMostLinks && dangles(); ++link)
    path = path.parent_path() / fs::read_symlink(path, error);
  const fs::path target = fs::weakly_canonical(path, error);
  return error ? path : target;
}

// A device or a pipe cannot be replaced by renaming.
bool is_special(const fs::path& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

bool write_in_place(const fs::path& path, std::string_view content) {
  const File file(std::fopen(path.c_str(), "wb"));
  return file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
         std::fflush(file.get()) == 0;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const auto unreadable = [&] {
    return InputError(fmt::format("{}: cannot read it: {}", path.string(), std::strerror(errno)));
  };
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable();
  const auto require_within_limit = [&](std::uintmax_t bytes) {
    if (bytes > max_bytes)
      throw InputError(fmt::format("{}: larger than the limit of {} MiB", path.string(), max_bytes >> 20));
  };
  std::string content;
  std::error_code unsized;  // as a pipe is
  if (const std::uintmax_t bytes = fs::file_size(path, unsized); !unsized) {
    require_within_limit(bytes);
    content.reserve(bytes);
  }
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    require_within_limit(content.size() + count);
    content.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return content;
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  const auto unwritable = [&](int cause) {
    return CannotRun(fmt::format("{}: cannot write it: {}", path.string(), std::strerror(cause)));
  };
  const fs::path target = resolved(path);
  if (is_special(target)) {
    if (!write_in_place(target, content)) throw unwritable(errno);
    return;
  }
  TemporaryFile file(target);
  if (!file.is_open() || !file.replace_target_with(content)) throw unwritable(errno);
}

void require_writable(const fs::path& path, const std::vector<fs::path>& inputs) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{}: cannot write it: {}", path.string(), cause));
  };
  const fs::path target = resolved(path);
  std::error_code error;
  for (const fs::path& input : inputs) {
    if (fs::equivalent(target, input, error)) throw refuse("it is an input of this command");
  }
  if (fs::is_directory(target, error)) throw refuse("it is a directory");
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) throw refuse(std::strerror(errno));
  if (is_special(target)) return;
  if (const TemporaryFile probe(target); !probe.is_open())
    throw refuse(errno == ENOENT ? "its directory does not exist" : std::strerror(errno));
}

bool is_same_output(const fs::path& one, const fs::path& other) {
  const fs::path target = resolved(fs::absolute(one));
  return target == resolved(fs::absolute(other)) && !is_special(target);
}

}  // namespace fp8bench
