// A matrix that exists on both host and GPU, with filler around it and between its rows.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "bench/device/cuda/resources.hpp"
#include "numerics/model/matrix.hpp"

namespace fp8bench::test {

class Mirror {
 public:
  // `layout` has no data. Unless `aligned`, the matrix starts one element past a 16-byte boundary.
  explicit Mirror(const Matrix& layout, bool aligned = true)
      : view_(layout),
        offset_bytes_(kGuardBytes + (aligned ? 0 : bytes_of(layout.type))),
        host_(offset_bytes_ + span(layout) * bytes_of(layout.type) + kGuardBytes, kFiller),
        device_(host_.size()) {
    view_.data = on_host();
  }

  [[nodiscard]] const Matrix& view() const { return view_; }
  [[nodiscard]] std::uint8_t* on_host() { return host_.data() + offset_bytes_; }
  [[nodiscard]] std::uint8_t* on_gpu() const { return device_.data() + offset_bytes_; }

  void upload() const { fp8bench::upload(device_.data(), host_); }
  void wipe_gpu() const { fp8bench::upload(device_.data(), std::vector(host_.size(), kFiller)); }

  // Compares every element, and the filler. All NaNs are equal.
  [[nodiscard]] testing::AssertionResult gpu_equals_host() const {
    const std::vector<std::uint8_t> found = download(device_.data(), host_.size());
    if (found == host_) return testing::AssertionSuccess();
    const int64_t count = std::ssize(host_) / bytes_of(view_.type);
    const Matrix gpu = dense_matrix(found.data(), view_.type, 1, count);
    const Matrix host = dense_matrix(host_.data(), view_.type, 1, count);
    for (int64_t i = 0; i < count; ++i) {
      if (gpu.code(0, i) == host.code(0, i) || identical(gpu.at(0, i), host.at(0, i))) continue;
      return testing::AssertionFailure() << "element " << i - offset_bytes_ / bytes_of(view_.type) << " is "
                                         << gpu.at(0, i) << ", not " << host.at(0, i);
    }
    return testing::AssertionSuccess();
  }

 private:
  static constexpr int kGuardBytes = 64;
  static constexpr std::uint8_t kFiller = 0x7B;  // large and finite in every type, so no amax could hide it

  static int64_t span(const Matrix& layout) {
    if (layout.size() == 0) return 0;
    return (layout.rows - 1) * layout.row_stride + (layout.columns - 1) * layout.column_stride + 1;
  }

  Matrix view_;
  int64_t offset_bytes_;
  std::vector<std::uint8_t> host_;
  DeviceBuffer device_;
};

// Sets each element to `value(row, column)`.
template <class Value>
void fill(const Matrix& matrix, Value value) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column)
      matrix.set(row, column, static_cast<float>(value(row, column)));
  }
}

}  // namespace fp8bench::test
