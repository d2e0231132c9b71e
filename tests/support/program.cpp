#include "support/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace fp8bench::test {

RunningProgram::RunningProgram(const std::vector<std::string>& arguments,
                               const std::vector<std::string>& environment) {
  std::vector<std::string> words{"env"};
  words.insert(words.end(), environment.begin(), environment.end());
  words.push_back(build_path("fp8bench"));
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, streams_.path("out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, streams_.path("err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  const int status = posix_spawnp(&pid_, "env", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) throw std::runtime_error("cannot start fp8bench");
}

RunningProgram::~RunningProgram() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Outcome RunningProgram::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams_.read("out"),
          streams_.read("err")};
}

bool eventually(const std::function<bool()>& condition) {
  for (int waited_ms = 0; waited_ms < 60'000; ++waited_ms) {
    if (condition()) return true;
    usleep(1000);
  }
  return false;
}

bool has_ended(pid_t pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  return status.empty() || contains(status, ") Z ");
}

}  // namespace fp8bench::test
