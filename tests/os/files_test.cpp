#include "base/os/files.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "base/core/errors.hpp"
#include "base/os/temporary_file.hpp"
#include "support/paths.hpp"

namespace fp8bench {
namespace {

TEST(Files, TestingAnOutputPathLeavesItsContent) {
  const test::ScratchDirectory scratch;
  require_writable(scratch.write("old.json", "kept"), {});
  EXPECT_EQ(scratch.read("old.json"), "kept");
  require_writable(scratch.path("new.json"), {});
  EXPECT_FALSE(std::filesystem::exists(scratch.path("new.json")));
}

TEST(Files, RefusesAnOutputThatIsAnInputADirectoryOrNowhere) {
  const test::ScratchDirectory scratch;
  const std::string input = scratch.write("config.json", "{}");
  std::filesystem::create_symlink(input, scratch.path("link.json"));
  EXPECT_THROW(require_writable(scratch.path("link.json"), {input}), InputError);
  EXPECT_THROW(require_writable(scratch.path(), {}), InputError);
  EXPECT_THROW(require_writable(scratch.path("missing/out.json"), {}), InputError);
}

TEST(Files, WritesThroughALink) {
  const test::ScratchDirectory scratch;
  std::filesystem::create_symlink(scratch.write("real.json", "old"), scratch.path("link.json"));
  write_file_atomically(scratch.path("link.json"), "new");
  EXPECT_EQ(scratch.read("real.json"), "new");
}

TEST(Files, WritesThroughALinkToANewFile) {
  const test::ScratchDirectory scratch;
  std::filesystem::create_symlink("real.json", scratch.path("link.json"));
  write_file_atomically(scratch.path("link.json"), "new");
  EXPECT_EQ(scratch.read("real.json"), "new");
  std::filesystem::create_symlink("loop.json", scratch.path("loop.json"));
  EXPECT_THROW(require_writable(scratch.path("loop.json"), {}), InputError);
}

TEST(Files, StopsReadingAtTheLimit) { EXPECT_THROW(read_file("/dev/zero", 1 << 20), InputError); }

TEST(Files, ATemporaryFileIsNoMoreReadableThanItsTarget) {
  using enum std::filesystem::perms;
  const test::ScratchDirectory scratch;
  const std::string target = scratch.write("secret.json", "old");
  const auto mode = owner_read | owner_write | group_read;
  std::filesystem::permissions(target, mode);
  TemporaryFile file(target);
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path())) {
    EXPECT_EQ(entry.status().permissions() & ~mode, none);
    ++files;
  }
  EXPECT_EQ(files, 2);
  ASSERT_TRUE(file.replace_target_with("new"));
  EXPECT_EQ(std::filesystem::status(target).permissions(), mode);
}

TEST(FilesDeathTest, ASignalRemovesTheTemporaryFile) {
  const test::ScratchDirectory scratch;
  const auto write_until = [&](int signal) {
    std::signal(signal, SIG_DFL);
    const TemporaryFile file(scratch.path("out.json"));
    if (file.is_open()) std::raise(signal);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    EXPECT_EXIT(write_until(signal), testing::KilledBySignal(signal), "");
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  }
}

}  // namespace
}  // namespace fp8bench
