// No test reads or writes the user's own cache.
#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

class CacheFolder : public testing::Environment {
 public:
  void SetUp() override { setenv("XDG_CACHE_HOME", folder_.emplace().path().c_str(), 1); }
  void TearDown() override { folder_.reset(); }

 private:
  std::optional<ScratchDirectory> folder_;
};

[[maybe_unused]] const testing::Environment* const kCacheFolder =
    testing::AddGlobalTestEnvironment(new CacheFolder);

}  // namespace
}  // namespace fp8bench::test
