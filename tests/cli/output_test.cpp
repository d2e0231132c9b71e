// Exit codes when the result cannot be delivered.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "support/program.hpp"

namespace fp8bench::test {
namespace {

// Runs the program with both of its output streams on a pipe that nobody reads.
int exit_code_without_reader(Words words) {
  words.insert(words.begin(), build_path("fp8bench"));
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return -1;
  close(ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGPIPE, SIG_DFL);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    execv(argv[0], argv.data());
    std::_Exit(127);
  }
  close(ends[1]);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

TEST(Outputs, AClosedPipeChangesNeitherTheFilesNorTheExitCode) {
  const ScratchDirectory scratch;
  Words run{
      "run", "smoke", "--device", "cpu", "--filter", "quantize/*/row/*", "-o", scratch.path("run.json")};
  EXPECT_EQ(exit_code_without_reader(run), 0);
  EXPECT_PRED2(contains, scratch.read("run.json"), R"("complete": true)");
  run.insert(run.end(), {"--tolerance", "1e-9"});
  EXPECT_EQ(exit_code_without_reader(run), 1);
}

TEST(Outputs, AFailureOutranksAFullDisk) {
  const ScratchDirectory scratch;
  const std::string full = scratch.path("full.md");
  std::filesystem::create_symlink("/dev/full", full);
  const std::string good = scratch.path("good.json");
  const std::string wrong = scratch.path("wrong.json");
  const std::string fast = source_path("tests/data/dumps/gemm_row_bf16_fast.safetensors");
  const std::vector<std::pair<Words, int>> commands{
      {{"check", fast, "-o", good}, 3}, {{"check", fast, "-o", wrong, "--accumulate", "precise"}, 1},
      {{"compare", good, good}, 3},     {{"compare", good, wrong}, 1},
      {{"report", wrong}, 3},           {{"report", wrong, "--strict"}, 1},
      {{"plan", "smoke"}, 3},
  };
  for (auto [words, exit_code] : commands) {
    words.insert(words.begin() + 1, {"-o", full});
    const Outcome outcome = run_program(words);
    EXPECT_EQ(outcome.exit_code, exit_code) << words.front() << " ... " << words.back();
    EXPECT_PRED2(contains, outcome.err, "No space left");
  }
}

}  // namespace
}  // namespace fp8bench::test
