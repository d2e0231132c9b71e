// All the work that a backend can be given. Each job is plain data with code for both host and device.
#pragma once

#include <type_traits>
#include <variant>

#include "numerics/backend/backend.hpp"
#include "numerics/backend/fused_jobs.hpp"
#include "numerics/backend/gemm_survey.hpp"
#include "numerics/backend/quantize_surveys.hpp"
#include "numerics/layer/jobs.hpp"

namespace fp8bench {

struct Job {
  std::variant<GenerateJob, CopyJob, AmaxJob, ScaleJob, QuantizeJob, DequantizeJob, RowTopJob, FoldJob,
               ModelOutputJob, ModelProduct, ExactProduct, GemmSurvey, ScaleSurvey, CodeSurvey,
               DequantizeSurvey, RoundTripSurvey, MeanSquareJob, FusedJob, ScaleRangeSurvey, CodeRangeSurvey,
               GatherJob, NarrowJob, AffineJob, CoarsenJob, CombineJob, RowDotJob, RowLimitSurvey>
      work;
};

template <class Work>
inline constexpr bool kIsSurvey = std::is_invocable_v<Work, int64_t, int64_t, Facts&>;
template <class Work>
inline constexpr bool kIsProduct =
    std::is_base_of_v<ModelProduct, Work> || std::is_same_v<Work, ExactProduct>;

// Each group's largest magnitude, in the shape of the scales.
OwnedMatrix find_amax(Backend& backend, const Matrix& input, const Scaling& scaling,
                      AmaxKind kind = AmaxKind::usual);

// A host copy of the elements on a lattice, or with `scaling` of their scales.
OwnedMatrix pick(Backend& backend, const Matrix& from, const Lattice& rows, const Lattice& columns,
                 const Scaling& scaling = kPerElement);

Quantizer quantizer_of(const QuantizeProblem& problem);

// The first element of a matrix in the backend's memory.
inline float only_value(Backend& backend, const Matrix& scalar) {
  return pick(backend, scalar, Lattice::only(0), Lattice::only(0)).view.at(0, 0);
}

}  // namespace fp8bench
