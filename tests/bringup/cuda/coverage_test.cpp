// The memory test must see every kind of change.
#include <gtest/gtest.h>

#include "bench/device/device.hpp"
#include "commands/bringup/cuda/tested_memory.hpp"

namespace fp8bench::bringup {
namespace {

class GpuMemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    const GpuList list = list_gpus();
    if (list.gpus.empty() || !list.gpus[0].has_fp8()) GTEST_SKIP() << "needs a GPU with FP8";
    use_gpu(list.gpus[0]);
  }
};

TEST_F(GpuMemoryTest, TriesEachBitBothWaysAndThenNewValues) {
  TestedMemory memory(3 * kPageBytes, 7);
  const auto last_word = [&] { return download(memory.data() + memory.bytes() - 8, 8); };
  std::vector<std::uint8_t> inverse = last_word();
  const std::vector<std::uint8_t> first = inverse;
  for (std::uint8_t& byte : inverse) byte ^= 0xFF;
  memory.sweep();
  EXPECT_EQ(last_word(), inverse);
  memory.sweep();
  EXPECT_NE(last_word(), first);
  EXPECT_EQ(memory.findings().wrong_words, 0);
}

TEST_F(GpuMemoryTest, AliasedPagesShow) {
  TestedMemory memory(4 * kPageBytes, 7);
  upload(memory.data() + 2 * kPageBytes, download(memory.data(), kPageBytes));
  memory.sweep();
  const MemoryFault fault = memory.findings().faults.at(0);
  EXPECT_EQ(std::pair(fault.first_byte, fault.last_byte), std::pair(2 * kPageBytes, 3 * kPageBytes - 1));
}

TEST_F(GpuMemoryTest, LodgersVisitEveryPlaceAndHideNoError) {
  TestedMemory memory(4 * kPageBytes, 7);
  const DeviceBuffer original(kPageBytes);
  upload(original.data(), std::vector<std::uint8_t>(kPageBytes, 0x11));
  memory.flip_bit(5);
  for (int move = 0; move < 4; ++move) {
    const std::int64_t offset = memory.lodge({&original}).at(0) - memory.data();
    if (offset == 2 * kPageBytes) memory.flip_bit(offset + 4099);
  }
  memory.evict();
  const MemoryTest found = memory.findings();
  ASSERT_EQ(found.faults.size(), 2);
  EXPECT_EQ(std::pair(found.faults[0].first_byte, found.faults[0].bits), std::pair(4L, 0x100L));
  EXPECT_EQ(found.faults[1].last_byte, 2 * kPageBytes + 4099);
  memory.sweep();
  EXPECT_EQ(memory.findings().wrong_words, 2);
}

}  // namespace
}  // namespace fp8bench::bringup
