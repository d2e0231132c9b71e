// A GEMM's output in its general form: of any type and alignment, and with a `c` to add to.
#pragma once

#include <type_traits>

#include "kernels/problems.hpp"
#include "kernels/ptx/global_memory.cuh"
#include "kernels/wide.cuh"

namespace fp8bench {

// A thread's places in the output, and likewise in `c`. They are counted in elements.
struct Places {
  int64_t first;
  int64_t step;
  int count;  // of those that lie within the output; it may be negative, or more than the thread has
};

class Output {
 public:
  Output() = default;
  Output(const Product& problem, const GemmBuffers& buffers)
      : out_(static_cast<char*>(buffers.out)),
        c_(problem.adds ? static_cast<const char*>(buffers.c) : nullptr),
        scale_(problem.has_fp8_output() ? buffers.out_scale : nullptr),
        type_(problem.out.type),
        c_type_(wide_type_of(c_of(problem).type)),
        in_fours_(reinterpret_cast<std::uintptr_t>(out_) % 16 == 0 && problem.n() % 4 == 0 &&
                  problem.out.strides.row % 4 == 0) {}

  // Whether rows consist of whole fours, each of which moves in one access.
  [[nodiscard]] __device__ bool in_fours() const { return in_fours_; }
  [[nodiscard]] __device__ Element type() const { return type_; }
  [[nodiscard]] __device__ char* at(int64_t index) const { return out_ + index * bytes_of(type_); }
  [[nodiscard]] __device__ bool adds() const { return c_ != nullptr; }
  [[nodiscard]] __device__ int c_bytes() const { return bytes_of(c_type_); }
  [[nodiscard]] __device__ const char* c_at(int64_t index) const { return c_ + index * c_bytes(); }

  // One thread asks, since all the GPU's requests for this address queue in one slice of L2.
  __device__ void prefetch_scale() const {
    if (scale_ != nullptr && threadIdx.x == 0) ptx::prefetch_sector(scale_);
  }

  // What values are multiplied by on their way to FP8.
  [[nodiscard]] __device__ float factor() const { return scale_ == nullptr ? 1.0F : __frcp_rn(*scale_); }

  // Without a `c` they are -0, whose addition changes no value.
  template <int kCount>
  __device__ void load_c(float (&values)[kCount], const Places& places) const {
    if (!adds()) {
#pragma unroll
      for (float& value : values) value = -0.0F;
    } else if (c_type_ == WideType::fp32) {
      load_as<WideType::fp32>(values, places);
    } else {
      c_type_ == WideType::bf16 ? load_as<WideType::bf16>(values, places)
                                : load_as<WideType::fp16>(values, places);
    }
  }

  // Single values, or fours.
  template <class Value, int kCount>
  __device__ void store(const Value (&values)[kCount], float factor, const Places& places) const {
    const auto store_as = [&](Element known) {
      visit<kCount>(out_, bytes_of(known), places,
                    [&](int i, bool wanted, char* to) { store_if(wanted, known, to, values[i], factor); });
    };
    if (type_ == Element::fp32) return store_as(Element::fp32);
    if (is_wide(type_)) return type_ == Element::bf16 ? store_as(Element::bf16) : store_as(Element::fp16);
    type_ == Element::e4m3 ? store_as(Element::e4m3) : store_as(Element::e5m2);
  }

 private:
  template <int kCount, class Byte, class Visit>
  static __device__ void visit(Byte* matrix, int bytes, const Places& places, Visit each) {
    Byte* address = matrix + places.first * bytes;
#pragma unroll
    for (int i = 0; i < kCount; ++i, address += places.step * bytes) {
      each(i, i < places.count, address);
      asm volatile("" : "+l"(address));  // or each address takes a multiplication, and registers of its own
    }
  }

  template <WideType kType, int kCount>
  __device__ void load_as(float (&values)[kCount], const Places& places) const {
    using Bits = std::conditional_t<kType == WideType::fp32, std::uint32_t, std::uint16_t>;
    Bits bits[kCount] = {};
    visit<kCount>(c_, sizeof(Bits), places, [&](int i, bool wanted, const char* from) {
      if (wanted) bits[i] = *reinterpret_cast<const Bits*>(from);
    });
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      values[i] = kType == WideType::fp32 ? __uint_as_float(bits[i]) : unpack_pair(kType, bits[i]).x;
  }

  static __device__ void store_if(bool wanted, Element type, char* to, float value, float factor) {
    if (type == Element::fp32) return ptx::store_low_bytes_if<4>(wanted, to, __float_as_uint(value));
    if (is_wide(type)) return ptx::store_low_bytes_if<2>(wanted, to, pack_pair(wide_type_of(type), value, 0));
    ptx::store_low_bytes_if<1>(wanted, to, to_fp8x2(type, value * factor, 0));
  }

  static __device__ void store_if(bool wanted, Element type, char* to, float4 four, float factor) {
    const WideType wide = wide_type_of(type);
    if (type == Element::fp32) return ptx::store_four_if(wanted, to, reinterpret_cast<uint4&>(four));
    if (is_wide(type))
      return ptx::store_pair_if(wanted, to,
                                {pack_pair(wide, four.x, four.y), pack_pair(wide, four.z, four.w)});
    ptx::store_low_bytes_if<4>(wanted, to,
                               ptx::join(to_fp8x2(type, four.x * factor, four.y * factor),
                                         to_fp8x2(type, four.z * factor, four.w * factor)));
  }

  char* out_ = nullptr;
  const char* c_ = nullptr;
  const float* scale_ = nullptr;
  Element type_ = Element::bf16;
  WideType c_type_ = WideType::bf16;
  bool in_fours_ = false;
};

}  // namespace fp8bench
