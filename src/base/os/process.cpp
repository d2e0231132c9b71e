#include "base/os/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/core/errors.hpp"

namespace fp8bench {
namespace {

std::filesystem::path& program_file() {
  static std::filesystem::path path = [] {
    std::error_code error;
    return std::filesystem::read_symlink("/proc/self/exe", error);
  }();
  return path;
}

std::vector<char*> argv_of(const std::vector<std::string>& command) {
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index)
    argv[index] = const_cast<char*>(command[index].c_str());
  return argv;
}

}  // namespace

std::filesystem::path program_path() { return program_file(); }

void set_program_path(const std::filesystem::path& path) { program_file() = path; }

std::vector<std::string>& program_words() {
  static std::vector<std::string> words;
  return words;
}

void skip_earlier_exit_handlers() {
  const auto end_now = [](int status, void* /*argument*/) {
    std::fflush(nullptr);
    _exit(status);
  };
  on_exit(end_now, nullptr);
}

std::string output_of(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw CannotRun(std::string("cannot make a pipe: ") + std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.front().c_str(), &actions, nullptr, argv_of(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(ends[0], chunk.data(), chunk.size())) > 0;)
    output.append(chunk.data(), count);
  close(ends[0]);
  if (error != 0) throw InputError(std::strerror(error));
  waitpid(child, nullptr, 0);
  return output;
}

void become(const std::vector<std::string>& command) {
  execvp(command.front().c_str(), argv_of(command).data());
  throw InputError(std::strerror(errno));
}

}  // namespace fp8bench
