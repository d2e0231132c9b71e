// Tensors that lie on a GPU, for which a backend stands in whose memory the host cannot read.
#include "commands/check/in_memory.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "dumps.hpp"
#include "numerics/backend/facts.hpp"

namespace fp8bench::test {
namespace {

class SealedBackend : public Backend {
 public:
  Memory allocate(std::size_t bytes) override {
    void* block = mmap(nullptr, ++bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    blocks_[block] = bytes;
    return {block, [this, bytes](void* start) {
              blocks_.erase(start);
              munmap(start, bytes);
            }};
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    protect(PROT_READ | PROT_WRITE);
    host_backend().copy(to, from, bytes);
    protect(PROT_NONE);
  }
  std::size_t cache_bytes() override { return host_backend().cache_bytes(); }
  Facts run(const Job& job) override {
    protect(PROT_READ | PROT_WRITE);
    const Facts facts = host_backend().run(job);
    protect(PROT_NONE);
    return facts;
  }

 private:
  void protect(int access) {
    for (const auto& [start, bytes] : blocks_) mprotect(start, bytes, access);
  }

  std::map<void*, std::size_t> blocks_;
};

Backend& sealed_backend() {
  static SealedBackend backend;
  return backend;
}

// Only the result starts on the GPU, so the other tensors have to be brought there.
Row judged_on_gpu(const TensorMap& tensors) {
  std::vector<Memory> memory;
  std::vector<HeldTensor> held;
  for (const auto& [name, tensor] : tensors) {
    held.push_back({{name, tensor.dtype, tensor.shape, tensor.bytes}, name == "out" || name == "quantized"});
    if (!held.back().is_on_gpu) continue;
    void* copy = memory.emplace_back(sealed_backend().allocate(tensor.bytes.size())).get();
    sealed_backend().copy(copy, tensor.bytes.data(), tensor.bytes.size());
    held.back().tensor.bytes = {static_cast<const std::uint8_t*>(copy), tensor.bytes.size()};
  }
  return check_in_memory(held, {}, sealed_backend);
}

template <class T>
OwnedTensor tensor_of(const std::string& dtype, const std::vector<T>& values) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
  return {dtype, {std::ssize(values)}, {bytes, bytes + values.size() * sizeof(T)}};
}

Verdict expect_same_verdict(const TensorMap& tensors) {
  const Row on_host = judged(tensors), on_gpu = judged_on_gpu(tensors);
  EXPECT_EQ(on_gpu.id, on_host.id);
  EXPECT_EQ(on_gpu.verdict.status, on_host.verdict.status) << on_gpu.verdict.reason;
  EXPECT_EQ(on_gpu.verdict.reason, on_host.verdict.reason);
  EXPECT_EQ(on_gpu.verdict.notes, on_host.verdict.notes);
  return on_gpu.verdict;
}

TensorMap released(const std::string& name) {
  return copy_of(SafetensorsFile(source_path("tests/compat/inputs/operations/" + name + ".safetensors")));
}

TEST(CheckInMemory, EveryOperationIsJudgedWhereItsTensorsLie) {
  for (const char* name : {"gemm_block_ue8m0_deepgemm", "gemm_tensor_bf16_bias", "quantize_group_lmdeploy"})
    EXPECT_EQ(expect_same_verdict(recorded(name)).status, Status::pass) << name;
  for (const char* name : {"grouped_aligned", "grouped_masked", "grouped_packed", "mlp_row", "moe_row",
                           "rmsnorm_row", "swiglu_group"})
    EXPECT_EQ(expect_same_verdict(released(name)).status, Status::pass) << name;
  EXPECT_EQ(expect_same_verdict(released("grouped_wrong_expert")).status, Status::fail);
}

TEST(CheckInMemory, SoAreTensorsWhoseValuesDecideHowTheyAreRead) {
  const TensorMap grouped = released("grouped_packed");
  const OwnedTensor& narrow = grouped.at("offsets");
  std::vector<int64_t> offsets{0};
  for (const std::int32_t end : fetch<std::int32_t>(host_backend(), narrow.bytes.data(), narrow.shape.back()))
    offsets.push_back(end);
  EXPECT_EQ(expect_same_verdict(with(grouped, "offsets", tensor_of("I64", offsets))).status, Status::pass);
  const OwnedTensor cap = tensor_of<float>("F32", {0.5F});
  EXPECT_EQ(expect_same_verdict(with(recorded("quantize_row_bf16"), "scale_ub", cap)).accuracy->cause,
            "scale_ub_ignored");
}

}  // namespace
}  // namespace fp8bench::test
