#include "formats/tensors/safetensors.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "base/core/errors.hpp"
#include "formats/tensors/header.hpp"

namespace fp8bench {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

// 0 for a type that we do not know. Such a tensor is never read, and must not bar the way to the others.
int element_bits(std::string_view dtype) {
  constexpr std::array<std::pair<std::string_view, int>, 16> kBits{{
      {"F4", 4},
      {"F6_E2M3", 6},
      {"F6_E3M2", 6},
      {"BOOL", 8},
      {"U8", 8},
      {"I8", 8},
      {"U16", 16},
      {"I16", 16},
      {"F16", 16},
      {"BF16", 16},
      {"U32", 32},
      {"I32", 32},
      {"F32", 32},
      {"U64", 64},
      {"I64", 64},
      {"F64", 64},
  }};
  for (const auto& [name, bits] : kBits) {
    if (name == dtype) return bits;
  }
  return dtype.starts_with("F8_") ? 8 : 0;
}

std::string_view header_text(std::string_view file) {
  if (file.starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer; fetch the real file with `git lfs pull`");
  }
  if (file.size() < kLengthBytes) throw InputError(fmt::format("truncated: it has {} bytes", file.size()));
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  const std::string_view rest = file.substr(kLengthBytes);
  if (file.starts_with("PK\x03\x04") && !rest.starts_with('{')) {
    throw InputError("it is a zip archive, as torch.save writes; use safetensors.torch.save_file");
  }
  if (length > kMaxHeaderBytes) {
    throw InputError(fmt::format("its header claims {} bytes, over the limit of 100 MB{}", length,
                                 rest.starts_with('{') ? "" : "; is it in another format?"));
  }
  if (length > rest.size()) {
    throw InputError(
        fmt::format("truncated: its header claims {} bytes, and {} follow", length, rest.size()));
  }
  return rest.substr(0, length);
}

// Zeros are passed over here, so that no product of any of the dimensions can overflow later.
void check_shape(const Tensor& tensor) {
  int64_t extent = 64;
  for (const int64_t size : tensor.shape) {
    if (__builtin_mul_overflow(extent, std::max<int64_t>(size, 1), &extent))
      throw InputError(fmt::format("tensor {}: its shape overflows", tensor.describe()));
  }
}

void check_size(const HeaderEntry& entry, int64_t data_bytes) {
  const Tensor& tensor = entry.tensor;
  const auto fault = [&](const std::string& cause) {
    return InputError(fmt::format("tensor {}: {}", tensor.describe(), cause));
  };
  check_shape(tensor);
  if (entry.begin > entry.end) {
    throw fault(fmt::format("its offsets [{}, {}] run backwards", entry.begin, entry.end));
  }
  if (entry.end > data_bytes) {
    throw fault(
        fmt::format("its offsets [{}, {}] are out of range of the {} bytes of data; is the file truncated?",
                    entry.begin, entry.end, data_bytes));
  }
  const int bits = element_bits(tensor.dtype);
  const int64_t needed = ceil_div(tensor.elements() * bits, 8);
  if (bits != 0 && needed != entry.end - entry.begin) {
    throw fault(
        fmt::format("its shape needs {} bytes, but its offsets span {}", needed, entry.end - entry.begin));
  }
}

// The format has the tensors fill the data exactly. Holding a file to that also catches a wrong header
// length, which would shift every value.
void check_coverage(std::vector<HeaderEntry>& entries, int64_t data_bytes) {
  std::sort(entries.begin(), entries.end(), [](const HeaderEntry& left, const HeaderEntry& right) {
    return std::pair(left.begin, left.end) < std::pair(right.begin, right.end);
  });
  int64_t covered = 0;
  for (const HeaderEntry& entry : entries) {
    if (entry.begin != covered) {
      throw InputError(
          fmt::format("tensor {}: its offsets {}", entry.tensor.describe(),
                      entry.begin < covered ? "overlap another tensor's" : "leave a gap before it"));
    }
    covered = entry.end;
  }
  if (covered != data_bytes) {
    throw InputError(fmt::format("the last {} bytes belong to no tensor", data_bytes - covered));
  }
}

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : label_(path.string()) {
  const auto unreadable = [&](std::string_view cause) {
    return InputError(fmt::format("{}: cannot read it: {}", label_, cause));
  };
  // O_NONBLOCK, or opening a pipe would wait for a writer.
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (file.number < 0 || fstat(file.number, &status) != 0) throw unreadable(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) throw unreadable("it is a directory");
  if (!S_ISREG(status.st_mode)) throw unreadable("it is not a regular file, so it cannot be mapped");
  if (const auto size = static_cast<std::size_t>(status.st_size); size > 0) {
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
    if (address == MAP_FAILED && errno == ENOMEM)
      throw CannotRun(label_ + ": there is not enough memory to map it");
    if (address == MAP_FAILED) throw unreadable(std::strerror(errno));
    mapping_.reset(address, [size](void* mapped) { munmap(mapped, size); });
    content_ = {static_cast<const std::uint8_t*>(address), size};
  }
  read_header();
}

SafetensorsFile::SafetensorsFile(std::string label, std::span<const std::uint8_t> content)
    : label_(std::move(label)), content_(content) {
  read_header();
}

SafetensorsFile::SafetensorsFile(std::string label, std::vector<Tensor> tensors)
    : label_(std::move(label)), tensors_(std::move(tensors)) {
  std::for_each(tensors_.begin(), tensors_.end(), check_shape);
  std::sort(tensors_.begin(), tensors_.end(),
            [](const Tensor& left, const Tensor& right) { return left.name < right.name; });
}

void SafetensorsFile::read_header() try {
  const std::string_view text =
      header_text({reinterpret_cast<const char*>(content_.data()), content_.size()});
  const std::span<const std::uint8_t> data = content_.subspan(kLengthBytes + text.size());
  Header header = parse_header(text);
  for (const HeaderEntry& entry : header.entries) check_size(entry, std::ssize(data));
  check_coverage(header.entries, std::ssize(data));
  std::map<std::string, Tensor> by_name;
  for (auto& [tensor, begin, end] : header.entries) {
    tensor.bytes = data.subspan(begin, end - begin);
    if (!by_name.emplace(tensor.name, tensor).second) {
      throw InputError(fmt::format("it names {} twice", quoted_text(tensor.name)));
    }
  }
  for (auto& [name, tensor] : by_name) tensors_.push_back(std::move(tensor));
  metadata_ = std::move(header.metadata);
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: not a valid safetensors file: {}", label_, error.what()));
}

const Tensor* SafetensorsFile::find(std::string_view name) const {
  const auto found = std::partition_point(tensors_.begin(), tensors_.end(),
                                          [&](const Tensor& tensor) { return tensor.name < name; });
  return found != tensors_.end() && found->name == name ? &*found : nullptr;
}

const Tensor& SafetensorsFile::at(std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  throw InputError(fmt::format("{}: the tensor {} is missing", label_, quoted_text(name)));
}

void SafetensorsFile::release_pages() const {
  if (mapping_) madvise(mapping_.get(), content_.size(), MADV_DONTNEED);
}

std::string serialize_safetensors(const std::vector<Tensor>& tensors, const Metadata& metadata) {
  // The widest types go first, after a padded header, so that every tensor is aligned.
  Header header{.metadata = metadata};
  int64_t data_bytes = 0;
  for (const int alignment : {8, 4, 2, 1}) {
    for (const Tensor& tensor : tensors) {
      if (std::max(element_bits(tensor.dtype) / 8, 1) != alignment) continue;
      header.entries.push_back({tensor, data_bytes, data_bytes + std::ssize(tensor.bytes)});
      data_bytes = header.entries.back().end;
    }
  }
  std::string text = format_header(header);
  const std::uint64_t length = round_up(text.size(), kLengthBytes);
  text.resize(length, ' ');
  std::string file(reinterpret_cast<const char*>(&length), kLengthBytes);
  file.reserve(kLengthBytes + length + data_bytes);
  file += text;
  for (const HeaderEntry& entry : header.entries) {
    file.append(reinterpret_cast<const char*>(entry.tensor.bytes.data()), entry.tensor.bytes.size());
  }
  return file;
}

}  // namespace fp8bench
