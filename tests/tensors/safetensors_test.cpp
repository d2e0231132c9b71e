#include "formats/tensors/safetensors.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "support/paths.hpp"
#include "support/refusal.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

std::string with_length(std::uint64_t length, const std::string& rest) {
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + rest;
}

std::string with_header(const std::string& header, std::size_t data_bytes) {
  return with_length(header.size(), header + std::string(data_bytes, '\0'));
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets) {
  return '"' + name + R"(":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
}

std::string one_tensor(const std::string& shape, const std::string& offsets, std::size_t data_bytes) {
  return with_header("{" + entry("t", shape, offsets) + "}", data_bytes);
}

TEST(Safetensors, ReadsWhatPyTorchWrote) {
  const SafetensorsFile file(source_path("tests/data/dumps/gemm_tensor_bf16_bias.safetensors"));
  EXPECT_EQ(file.tensors().size(), 6U);
  EXPECT_EQ(file.at("w").describe(), "'w' (F8_E4M3 [64, 640])");
  EXPECT_EQ(file.at("w").fp8_format(), Fp8Format::e4m3);
  EXPECT_EQ(file.at("out").wide_type(), WideType::bf16);
  EXPECT_EQ(file.at("x_scale").elements(), 1);
  EXPECT_EQ(file.metadata().at("producer"), "torch._scaled_mm 2.11, NVIDIA H100");
  EXPECT_TRUE(refused([&] { (void)file.at("y"); }, "the tensor 'y' is missing"));

  const TensorMap before = copy_of(file);
  file.release_pages();
  EXPECT_EQ(copy_of(file).at("w").bytes, before.at("w").bytes);
}

TEST(Safetensors, ReadsBackWhatItWritesWithEveryTensorAligned) {
  const std::string awkward = "a\"b\\c\nd\xC3\xA9";
  const TensorMap tensors{{"a", filled("F8_E5M2", {3}, 7)},
                          {awkward, filled("BF16", {1, 3}, 9)},
                          {"empty", filled("F16", {0, 5})},
                          {"scalar", floats({}, {2.5F})}};
  const std::string content = file_content(tensors, {{awkward, awkward}});
  const SafetensorsFile file = in_memory(content);
  EXPECT_EQ(file.metadata().at(awkward), awkward);
  for (const auto& [name, tensor] : tensors) {
    EXPECT_EQ(file.at(name).shape, tensor.shape);
    EXPECT_EQ(copy_of(file).at(name).bytes, tensor.bytes);
  }
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(file.at("scalar").bytes.data()) % 4, 0U);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(file.at(awkward).bytes.data()) % 2, 0U);
}

TEST(Safetensors, PassesOverUnknownTypesAndFields) {
  const std::string content = with_header(
      R"({"__metadata__":null,"t":{"dtype":"Q3","more":{"shape":[-1]},"shape":[8],"data_offsets":[0,3]}} )",
      3);
  EXPECT_EQ(in_memory(content).at("t").bytes.size(), 3U);
}

TEST(Safetensors, NamesTheFaultOfADamagedFile) {
  const std::string first = entry("a", "[1]", "[0,4]") + ",";
  const std::vector<std::pair<std::string, std::string>> faults{
      {"", "truncated: it has 0 bytes"},
      {with_length(64, "{}"), "truncated: its header claims 64 bytes"},
      {with_length(100'000'001, "{}"), "over the limit of 100 MB"},
      {R"({"name": "a config"})", "another format"},
      {with_length(~0ULL, "{}"), "over the limit of 100 MB"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"PK\x03\x04 and so on", "torch.save"},
      {with_header("", 0), "JSON is broken"},
      {with_header("{\"\xFF\":{}}", 0), "JSON is broken"},
      {with_header("[]", 0), "not an object"},
      {with_header(R"({"t":4})", 0), "its description is not an object"},
      {with_header(R"({"t":{"x":)" + std::string(100'000, '['), 0), "nests over 32 deep"},
      {with_header(R"({"t":{"shape":[],"data_offsets":[0,0]}})", 0), "no dtype"},
      {with_header(R"({"t":{"dtype":["F32"]}})", 0), "dtype is not a string"},
      {with_header(R"({"t":{"dtype":"F32","data_offsets":[0,0]}})", 0), "no shape"},
      {with_header(R"({"t":{"shape":[],"shape":[1]}})", 0), "shape is given twice"},
      {with_header(R"({"__metadata__":{"k":1}})", 0), "not an object of strings"},
      {with_header(R"({"\u001b[2J":1})", 0), "'\\x1b[2J'"},
      {one_tensor("[2]", "[0,8]", 7), "out of range"},
      {one_tensor("[2]", "[8,0]", 8), "run backwards"},
      {one_tensor("[2]", "[0]", 8), "a begin and an end"},
      {one_tensor("[2]", "[-8,0]", 8), "data_offsets is not a list of whole numbers"},
      {one_tensor("[2]", "[0,18446744073709551615]", 8), "data_offsets is not a list of whole numbers"},
      {one_tensor("[3]", "[0,8]", 8), "needs 12 bytes, but its offsets span 8"},
      {one_tensor("[2.0]", "[0,8]", 8), "shape is not a list of whole numbers"},
      {one_tensor("[[2]]", "[0,8]", 8), "shape is not a list of whole numbers"},
      {one_tensor("[4294967296,4294967296]", "[0,0]", 0), "its shape overflows"},
      {one_tensor("[0,4294967296,4294967296]", "[0,0]", 0), "its shape overflows"},
      {one_tensor("[1]", "[4,8]", 8), "leave a gap"},
      {one_tensor("[1]", "[0,4]", 5), "the last 1 bytes belong to no tensor"},
      {with_header("{" + first + entry("b", "[1]", "[2,6]") + "}", 6), "overlap"},
      {with_header("{" + first + entry("a", "[1]", "[4,8]") + "}", 8), "it names 'a' twice"},
  };
  for (const auto& fault : faults) EXPECT_TRUE(refused([&] { in_memory(fault.first); }, fault.second));
}

TEST(Safetensors, RefusesEveryTruncation) {
  const std::string content = file_content({{"a", floats({2, 3}, {1})}, {"b", filled("F8_E4M3", {5})}});
  for (std::size_t size = 0; size < content.size(); ++size) {
    EXPECT_TRUE(refused([&] { in_memory(content.substr(0, size)); }, "truncated"));
  }
}

TEST(Safetensors, RefusesWhatIsNotAFile) {
  const ScratchDirectory scratch;
  ASSERT_EQ(mkfifo(scratch.path("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(refused([&] { SafetensorsFile{scratch.path("pipe")}; }, "not a regular file"));
  EXPECT_TRUE(refused([&] { SafetensorsFile{scratch.path()}; }, "it is a directory"));
  EXPECT_TRUE(refused([&] { SafetensorsFile{scratch.path("absent")}; }, "No such file"));
  EXPECT_TRUE(refused([&] { SafetensorsFile{scratch.write("empty", "")}; }, "truncated"));
}

}  // namespace
}  // namespace fp8bench::test
