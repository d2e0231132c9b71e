#include "gpu/cuda/operands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/cuda/probes.hpp"
#include "reference/gemm_judge.hpp"
#include "reference/operands.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

// Between and around the inputs. It is finite and large in every type, so a kernel that reads it gets a wrong
// amax or a wrong sum; amax would ignore a NaN.
constexpr int kPaddingByte = 0x7B;
// A block is kept for smaller cases while no more than this goes unused.
constexpr double kMostUnusedBytes = 0x1p31;

void set_bytes(std::uint8_t* start, int value, int64_t count) {
  cuda_check(cudaMemset(start, value, count), "filling GPU memory");
}

void copy_bytes(void* to, const void* from, int64_t count) {
  cuda_check(cudaMemcpy(to, from, count, cudaMemcpyDefault), "copying operands");
}

}  // namespace

std::uint8_t* Arena::reserve(double bytes) {
  const auto held = static_cast<double>(block_.bytes());
  if (bytes <= held && held - bytes <= kMostUnusedBytes) return block_.data();
  block_ = {};
  std::size_t free = 0;
  std::size_t total = 0;
  cuda_check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  const double needed = bytes + kJudgeReserveBytes;
  if (needed > static_cast<double>(free)) {
    throw OutOfDeviceMemory(fmt::format("needs {} of GPU memory, and {} is free", format_bytes(needed),
                                        format_bytes(static_cast<double>(free))));
  }
  block_ = DeviceBuffer(static_cast<std::size_t>(bytes));
  return block_.data();
}

DeviceOperands::DeviceOperands(const Case& spec, const Layout& layout, std::uint8_t* memory)
    : spec_(spec), layout_(layout), memory_(memory) {
  fill();
}

std::uint8_t* DeviceOperands::at(Part part, int copy) const {
  if (!layout_.has(part)) return nullptr;
  const bool copied = layout_.area(part) == Area::inputs || layout_.area(part) == Area::outputs;
  return memory_ + layout_.region(part).offset + (copied ? copy * layout_.copy_bytes : 0);
}

GemmBuffers DeviceOperands::gemm_buffers(int copy) const {
  return {.x = at(Part::x_fp8, copy),
          .w = at(Part::w_fp8, copy),
          .x_scales = reinterpret_cast<const float*>(at(Part::x_scales, copy)),
          .w_scales = reinterpret_cast<const float*>(at(Part::w_scales, copy)),
          .bias = at(Part::bias, copy),
          .out = at(Part::out, copy)};
}

QuantizeBuffers DeviceOperands::x_buffers(int copy) const {
  return {at(spec_.op == Op::dequantize ? Part::out : Part::x_wide, copy), at(Part::x_fp8, copy),
          at(Part::x_scales, copy)};
}

Matrix DeviceOperands::half_matrix(Part part) const {
  return {at(part), element_of(half_type(spec_.dtype)), layout_.region(part).rows, spec_.k,
          spec_.k + spec_.row_padding};
}

void DeviceOperands::poison(int copies) const {
  for (int copy = 0; copy < copies; ++copy) {
    set_bytes(memory_ + copy * layout_.copy_bytes + layout_.input_bytes, kPoisonByte,
              layout_.copy_bytes - layout_.input_bytes);
  }
  cuda_check(cudaDeviceSynchronize(), "poisoning the outputs");
}

std::vector<std::uint64_t> DeviceOperands::output_digests(int copies) const {
  std::uint64_t* digests = zeroed_tallies();
  const int64_t output_bytes = layout_.copy_bytes - layout_.input_bytes;
  add_row_digests(memory_, {layout_.input_bytes, copies, output_bytes, layout_.copy_bytes}, digests);
  return download(digests, copies);
}

std::string DeviceOperands::breached_fences(int copy, int64_t extra_out_rows) const {
  const std::vector<Fence> fences = output_fences(layout_, extra_out_rows);
  std::uint64_t* tallies = zeroed_tallies();
  for (std::size_t index = 0; index < fences.size(); ++index) {
    count_other_bytes(memory_ + copy * layout_.copy_bytes, fences[index].region, kPoisonByte,
                      &tallies[index]);
  }
  const std::vector<std::uint64_t> counts = download(tallies, fences.size());
  std::string places;
  for (std::size_t index = 0; index < fences.size(); ++index) {
    if (counts[index] == 0) continue;
    places += fmt::format("{}{} byte{} {}", places.empty() ? "" : ", ", counts[index],
                          counts[index] == 1 ? "" : "s", fences[index].place);
  }
  return places;
}

bool DeviceOperands::repair_inputs() {
  if (input_digests() == intact_digests_) return false;
  fill();
  return true;
}

void DeviceOperands::fill() {
  const RealOperands real = load_real_operands(spec_);
  notes_ = real.notes;
  set_bytes(memory_, kPaddingByte, layout_.input_bytes);
  set_bytes(memory_ + layout_.copies * layout_.copy_bytes, kPaddingByte, layout_.originals_bytes);
  fill_x(real);
  if (spec_.multiplies()) {
    fill_w(real);
    fill_for_cublaslt();
  }
  replicate();
  intact_digests_ = input_digests();
}

void DeviceOperands::fill_x(const RealOperands& real) {
  const QuantizeProblem problem = x_problem(spec_);
  if (real.x) {
    upload_rows(Part::x_wide, real.x->wide.data());
  } else {
    generate(cuda_backend(), data_source(spec_, Operand::x), wide_matrix(problem, at(Part::x_wide)));
  }
  if (spec_.op == Op::quantize && !problem.static_scale) return;

  Case scaling = spec_;
  if (real.x_static_scale) {
    scaling.scale_source = ScaleSource::given;
    scaling.scale = *real.x_static_scale;
  }
  const bool linear = spec_.op == Op::linear;
  const Part scales = linear ? Part::x_expected_scales : Part::x_scales;
  clear(scales);
  x_static_scale_ =
      quantize_operand(cuda_backend(), scaling, problem,
                       {at(Part::x_wide), at(linear ? Part::x_expected : Part::x_fp8), at(scales)});
  if (linear && problem.static_scale) copy_bytes(at(Part::x_scales), at(scales), sizeof(float));
}

void DeviceOperands::fill_w(const RealOperands& real) {
  const QuantizeProblem problem = w_problem(spec_);
  if (real.w) {
    upload_rows(Part::w_wide, real.w->wide.data());
  } else {
    generate(cuda_backend(), data_source(spec_, Operand::w), wide_matrix(problem, at(Part::w_wide)));
  }
  clear(Part::w_scales);
  if (real.w && !real.w->fp8.empty()) {
    upload_rows(Part::w_fp8, real.w->fp8.data());
    const auto stored_bytes = static_cast<int64_t>(real.w->scales.size() * sizeof(float));
    copy_bytes(at(Part::w_scales), real.w->scales.data(),
               std::min(stored_bytes, layout_.region(Part::w_scales).bytes()));
  } else {
    quantize_operand(cuda_backend(), spec_, problem, {at(Part::w_wide), at(Part::w_fp8), at(Part::w_scales)});
  }
  if (spec_.bias) {
    generate(cuda_backend(), data_source(spec_, Operand::bias),
             bias_matrix(gemm_problem(spec_), at(Part::bias)));
  }
}

void DeviceOperands::fill_for_cublaslt() const {
  if (layout_.has(Part::repeated_scale)) {
    const bool of_x = gemm_problem(spec_).x_granularity == Granularity::tensor;
    const Part x_scales = spec_.op == Op::linear ? Part::x_expected_scales : Part::x_scales;
    const int64_t rows = of_x ? spec_.m : spec_.n;
    const Matrix one_scale{at(of_x ? x_scales : Part::w_scales), Element::fp32, 1, rows, 0, 0};
    convert(cuda_backend(), one_scale, dense_matrix(at(Part::repeated_scale), Element::fp32, 1, rows));
  }
  if (layout_.has(Part::x_half)) {
    convert(cuda_backend(), wide_matrix(x_problem(spec_), at(Part::x_wide)), half_matrix(Part::x_half));
    convert(cuda_backend(), wide_matrix(w_problem(spec_), at(Part::w_wide)), half_matrix(Part::w_half));
  }
}

void DeviceOperands::replicate() const {
  for (int filled = 1; filled < layout_.copies; filled *= 2) {
    copy_bytes(memory_ + filled * layout_.copy_bytes, memory_,
               std::min(filled, layout_.copies - filled) * layout_.copy_bytes);
  }
}

void DeviceOperands::upload_rows(Part part, const void* dense) const {
  const Region& region = layout_.region(part);
  if (region.rows == 0 || region.row_bytes == 0) return;
  cuda_check(cudaMemcpy2D(at(part), region.stride_bytes, dense, region.row_bytes, region.row_bytes,
                          region.rows, cudaMemcpyHostToDevice),
             "copying real values to the GPU");
}

// The padding among block scales belongs to them, and a kernel may multiply zeros by it.
void DeviceOperands::clear(Part part) const { set_bytes(at(part), 0, layout_.region(part).bytes()); }

std::uint64_t* DeviceOperands::zeroed_tallies() const {
  clear(Part::tallies);
  return reinterpret_cast<std::uint64_t*>(at(Part::tallies));
}

// One for each copy's inputs, and one for the originals.
std::vector<std::uint64_t> DeviceOperands::input_digests() const {
  std::uint64_t* digests = zeroed_tallies();
  const int copies = layout_.copies;
  add_row_digests(memory_, {0, copies, layout_.input_bytes, layout_.copy_bytes}, digests);
  add_row_digests(memory_, {copies * layout_.copy_bytes, 1, layout_.originals_bytes, 0}, &digests[copies]);
  return download(digests, copies + 1);
}

}  // namespace fp8bench
