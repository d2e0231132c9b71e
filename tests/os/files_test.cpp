#include "os/files.hpp"

#include <gtest/gtest.h>

#include "core/errors.hpp"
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

}  // namespace
}  // namespace fp8bench
