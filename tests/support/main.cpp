// Every test program's entry point. With FP8BENCH_REQUIRE_GPU set, a test named Gpu* fails where it would
// skip.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

namespace {

class RequireGpu : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped() && std::string_view(test.test_suite_name()).starts_with("Gpu")) {
      ADD_FAILURE() << "FP8BENCH_REQUIRE_GPU is set, so this test may not be skipped";
    }
  }
};

bool gpu_is_required() {
  const char* value = std::getenv("FP8BENCH_REQUIRE_GPU");
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // The last listener is the first to hear of a test's end, so the printer reports the failure.
  if (gpu_is_required()) testing::UnitTest::GetInstance()->listeners().Append(new RequireGpu);
  return RUN_ALL_TESTS();
}
