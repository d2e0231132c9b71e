#include "numerics/workload.hpp"

#include "numerics/backend/jobs.hpp"

#include "formats/tensors/safetensors.hpp"
#include "numerics/model/slices.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {

QuantizedOperand::QuantizedOperand(Backend& on, const Case& spec, Input input,
                                   const std::vector<float>& values)
    : problem(input == Input::w   ? w_problem(spec)
              : spec.op == "gemm" ? x_problem(spec)
                                  : tensor_problem(spec)) {
  const Operand& fp8 = problem.fp8;
  const int64_t wide_bytes = fp8.rows * problem.wide_stride * bytes_of(problem.wide);
  memory = {on.allocate(wide_bytes), on.allocate(fp8.rows * fp8.strides.row),
            on.allocate(bytes_spanned(view_of(fp8.scales(), nullptr)) + sizeof(float))};
  buffers = {memory[0].get(), static_cast<std::uint8_t*>(memory[1].get()), memory[2].get()};
  wide = view_of(problem.wide_operand(), buffers.wide);
  quantized = scaled_view_of(problem.fp8, buffers.fp8, buffers.scales);
  if (spec.row_padding > 0) on.copy(buffers.wide, std::string(wide_bytes, '\x7B').data(), wide_bytes);
  if (values.empty()) {
    generate(on, data_source(spec, input, problem), wide);
  } else {
    convert(on, dense_matrix(values.data(), Element::fp32, wide.rows, wide.columns), wide);
  }
  quantize_operand(on, spec, problem, buffers);
}

Claim QuantizedOperand::claim(const Case& spec) const {
  Claim claim = with_case({.required = Match::exact, .poisoned = true}, spec);
  if (problem.static_scale) claim.scale = {ScaleSource::calibrated};
  if (spec.data == Data::representable && !(problem.static_scale && spec.scale_source == ScaleSource::given))
    claim.representable = data_source(spec, Input::x, problem);
  return claim;
}

GemmWorkload::GemmWorkload(Backend& on, const Case& gemm)
    : backend(on),
      spec(gemm),
      x(on, spec, Input::x),
      w(on, spec, Input::w),
      bias(allocate_matrix(on, element_of(product_of(spec).bias_type()), 1, spec.n)),
      out(allocate_matrix(on, element_of(spec.dtype), spec.m, spec.n)),
      inputs(
          gemm_inputs(product_of(spec), {x.buffers.fp8, w.buffers.fp8, static_cast<float*>(x.buffers.scales),
                                         static_cast<float*>(w.buffers.scales), bias.view.data})) {
  generate(on, data_source(spec, Input::bias, w.problem), bias.view);
  inputs.wide_x = x.wide;
  inputs.wide_w = w.wide;
  model_gemm(on, inputs, spec.accumulate, 1, out.view);
}

Case gemm_case(int64_t m, int64_t n, int64_t k, Granularity granularity, Accumulate accumulate, Data data,
               WideType dtype) {
  return {.m = m,
          .n = n,
          .k = k,
          .dtype = dtype,
          .granularity = granularity,
          .weight_granularity = granularity,
          .accumulate = accumulate,
          .data = data};
}

Case quantize_case(int64_t m, int64_t k, Granularity granularity, Recipe recipe, Data data, WideType dtype) {
  return {.op = "quantize",
          .m = m,
          .k = k,
          .dtype = dtype,
          .granularity = granularity,
          .recipe = recipe,
          .data = data};
}

Matrix matrix_in(const Tensor& tensor) {
  const Element type =
      tensor.wide_type() ? element_of(*tensor.wide_type()) : element_of(*tensor.fp8_format());
  return dense_matrix(tensor.bytes.data(), type, tensor.rows(), tensor.columns());
}

std::vector<RecordedProduct> recorded_products() {
  static const SafetensorsFile kFile(source_path("tests/data/tensor_core_h100.safetensors"));
  std::vector<RecordedProduct> products;
  for (const Tensor& tensor : kFile.tensors()) {
    const std::string name = tensor.name.substr(0, tensor.name.find('.'));
    const auto accumulate = from_name<Accumulate>(tensor.name.substr(name.size() + 1));
    if (!accumulate) continue;
    products.push_back({tensor.name,
                        *accumulate,
                        {{matrix_in(kFile.at(name + ".x"))}, {matrix_in(kFile.at(name + ".w"))}},
                        matrix_in(tensor)});
  }
  return products;
}

std::vector<std::uint32_t> codes_of(const Matrix& matrix, Backend& backend) {
  const OwnedMatrix copy = pick(backend, matrix, Lattice::over(matrix.rows), Lattice::over(matrix.columns));
  std::vector<std::uint32_t> codes(matrix.size());
  for (int64_t index = 0; index < matrix.size(); ++index) codes[index] = copy.view.code(0, index);
  return codes;
}

std::vector<float> values_of(const Matrix& matrix) {
  std::vector<float> values(matrix.size());
  convert(host_backend(), matrix, dense_matrix(values.data(), Element::fp32, matrix.rows, matrix.columns));
  return values;
}

bool mentions(const Verdict& verdict, const std::string& text) {
  std::string all = verdict.reason;
  for (const std::string& note : verdict.notes) all += "\n" + note;
  return all.find(text) != std::string::npos;
}

}  // namespace fp8bench::test
