// Making operands: generated values, and their quantization by the reference. Nothing here touches the
// padding between rows.
#pragma once

#include <cstdint>

#include "base/core/case.hpp"
#include "numerics/backend/backend.hpp"

namespace fp8bench {

enum class Input : std::uint8_t { x, w, bias };

// Names an endless matrix of values. The same source gives the same bits on host and device.
struct DataSource {
  Data data = Data::normal;
  std::uint64_t seed = 0;
  Input input = Input::x;
  QuantizeProblem problem;  // `representable` and `hazards` data depend on how they will be quantized
  float gain = 1;           // a power of two, by which generate() multiplies the values
};

// The input of quantize and dequantize is `x`. A bias is normal whatever the case's data.
DataSource data_source(const Case& spec, Input input, const QuantizeProblem& problem);

// Fills a wide matrix.
void generate(Backend& backend, const DataSource& source, const Matrix& to);
// Copies between any two types and layouts of one shape, rounding to nearest even.
void convert(Backend& backend, const Matrix& from, const Matrix& to);

// What the kernels of the same names must compute. A static scale is read, and dynamic scales are written.
void quantize(Backend& backend, const QuantizeProblem& problem, const QuantizeBuffers& buffers);
void quantize(Backend& backend, const QuantizeProblem& problem, const Matrix& input,
              const ScaledMatrix& result);

// Gives each row of an MXFP8 matrix one scale, as kernels/gemm/mx/fold.hpp describes.
void fold(Backend& backend, const ScaledMatrix& from, const ScaledMatrix& to);
void dequantize(Backend& backend, const ScaledMatrix& from, const Matrix& to);

// Writes the one scale that the problem's recipe gives for all of `values`.
void calibrate(Backend& backend, const QuantizeProblem& problem, const Matrix& values, const Matrix& scale);

// Quantizes an operand of a case, whose wide values are in place. A static scale is set first: to the case's
// number, or else to what the recipe gives for these values.
void quantize_operand(Backend& backend, const Case& spec, const QuantizeProblem& problem,
                      const QuantizeBuffers& buffers);

}  // namespace fp8bench
