#include "base/os/temporary_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <random>

namespace fp8bench {
namespace {

constexpr std::array kEndingSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM,
                                    SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGABRT};

std::atomic<const char*> path_to_remove = nullptr;

void remove_and_end(int number) {
  if (const char* path = path_to_remove) unlink(path);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// A signal that is ignored, or that a command catches, does not end the process and is left alone.
void exchange_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number : kEndingSignals) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == from) std::signal(number, to);
  }
}

// Where it cannot have the old file's group, its own group gets no more than everybody.
bool take_access_of(const struct stat& old, int descriptor) {
  const bool has_group =
      fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
  const mode_t withheld = has_group ? 0 : S_IRWXG & ~(old.st_mode << 3);
  return fchmod(descriptor, old.st_mode & ACCESSPERMS & ~withheld) == 0;
}

}  // namespace

TemporaryFile::TemporaryFile(const std::filesystem::path& target) : target_(target) {
  // A process id would not do: containers that share a folder all have the same one.
  std::random_device random;
  path_ = target.parent_path() / fmt::format(".fp8bench-{:08x}{:08x}.tmp", random(), random());
  path_to_remove = path_.c_str();
  exchange_handlers(SIG_DFL, remove_and_end);
  struct stat old {};
  const mode_t mode = stat(target.c_str(), &old) == 0 ? old.st_mode & S_IRWXU : DEFFILEMODE;
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

TemporaryFile::~TemporaryFile() {
  if (is_open()) {
    close(descriptor_);
    unlink(path_.c_str());
  }
  exchange_handlers(remove_and_end, SIG_DFL);
  path_to_remove = nullptr;
}

bool TemporaryFile::replace_target_with(std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor_, content.data(), content.size());
    if (written < 0) return false;
    content.remove_prefix(written);
  }
  struct stat old {};
  if (stat(target_.c_str(), &old) == 0 && !take_access_of(old, descriptor_)) return false;
  return fsync(descriptor_) == 0 && std::rename(path_.c_str(), target_.c_str()) == 0;
}

}  // namespace fp8bench
