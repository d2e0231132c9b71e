#include "check/check.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "config/describe.hpp"
#include "record/roles.hpp"
#include "reference/gemm_judge.hpp"
#include "reference/quantize_judge.hpp"

namespace fp8bench {
namespace {

// Puts the file's matrices, which are dense, where the backend can read them: each one once.
class Staging {
 public:
  explicit Staging(Backend& backend) : backend_(backend) {}

  Matrix operator()(Matrix matrix) {
    if (&backend_ == &host_backend() || matrix.size() == 0) return matrix;
    Memory& copy = copies_[matrix.data];
    if (!copy) {
      const auto bytes = static_cast<std::size_t>(matrix.size() * bytes_of(matrix.type));
      copy = backend_.allocate(bytes);
      backend_.copy(copy.get(), matrix.data, bytes);
    }
    matrix.data = copy.get();
    return matrix;
  }
  ScaledMatrix operator()(const ScaledMatrix& matrix) {
    return {(*this)(matrix.values), (*this)(matrix.scales), matrix.granularity, matrix.group_size};
  }
  std::optional<Matrix> operator()(const std::optional<Matrix>& matrix) {
    return matrix ? std::optional((*this)(*matrix)) : std::nullopt;
  }

  Evidence operator()(Evidence evidence) {
    for (Reading& reading : evidence.readings) reading = {(*this)(reading.x), (*this)(reading.w)};
    for (auto* matrix : {&evidence.bias, &evidence.input, &evidence.out}) *matrix = (*this)(*matrix);
    return evidence;
  }

 private:
  Backend& backend_;
  std::map<const void*, Memory> copies_;
};

// A 16-bit output can hide `fast` sums inside the bound for `precise` ones, but their bits give them away.
bool sums_fast_after_all(GemmJudge& judge, const Matrix& out, GemmClaim claim) {
  constexpr int64_t kTooManyForChance = 256;
  if (claim.accumulate != Accumulate::precise || out.size() < kTooManyForChance) return false;
  claim.accumulate = Accumulate::fast;
  return judge.judge(out, claim).accuracy->match == Match::exact;
}

Verdict judge_product(Backend& backend, const Evidence& evidence, const Reading& reading,
                      const Claims& claims) {
  GemmJudge judge(backend, {.x = reading.x, .w = reading.w, .bias = evidence.bias});
  const GemmClaim claim{.sm = claims.sm,
                        .accumulate = claims.accumulate,
                        .k_splits = claims.k_splits,
                        .required = claims.required,
                        .poisoned = claims.poisoned};
  Verdict verdict = judge.judge(*evidence.out, claim);
  if (verdict.status != Status::pass || verdict.accuracy->match != Match::bounded) return verdict;
  if (sums_fast_after_all(judge, *evidence.out, claim)) {
    verdict.status = Status::fail;
    verdict.reason = "`precise` accumulation is claimed, but every element has the bits of `fast`";
  } else if (is_weak(verdict)) {
    verdict.status = Status::error;
    verdict.reason =
        "undecided: no known arithmetic matches, and the bound that holds would also accept a 2% gain. Claim "
        "--accumulate precise or --match rounding, or use zero-mean data or a shorter K";
  }
  return verdict;
}

Verdict judge_quantization(Backend& backend, const Matrix& input, const ScaledMatrix& result,
                           const Claims& claims) {
  const ScaleChoice scale = claims.scale.value_or(ScaleChoice{});
  QuantizeClaim claim{.recipe = claims.recipe,
                      .scale_format = claims.scale_format,
                      .static_scale = scale.source != ScaleSource::dynamic,
                      .required = claims.required,
                      .poisoned = claims.poisoned};
  if (scale.source == ScaleSource::given) claim.given_scale = round_to(result.scales.type, scale.value);
  return judge_quantize(backend, input, result, claim);
}

Verdict judge_reading(Backend& backend, const Evidence& evidence, const Reading& reading,
                      const Claims& claims) {
  if (evidence.out.value_or(reading.x.values).size() == 0) {
    return {.notes = {"the result is empty"}, .accuracy = Accuracy{.match = Match::exact}};
  }
  if (evidence.op == Op::gemm) return judge_product(backend, evidence, reading, claims);
  if (!evidence.input)
    return judge_dequantize(backend, reading.x, *evidence.out, {}, {.poisoned = claims.poisoned});
  Verdict first = judge_quantization(backend, *evidence.input, reading.x, claims);
  if (!evidence.out) return first;
  if (first.status != Status::pass) {
    first.reason = "in the quantization: " + first.reason;
    return first;
  }
  Verdict second = judge_dequantize(backend, reading.x, *evidence.out, evidence.input, {});
  second.notes.push_back(fmt::format("the quantization is {} ({})", name_of(*first.accuracy->match),
                                     first.accuracy->arithmetic));
  return second;
}

// Tables leave the arithmetic out, and it is what a check is asked for.
std::string what_matched(const Accuracy& accuracy) {
  const std::string lead = fmt::format("all {} elements", accuracy.checked);
  if (accuracy.match == Match::exact)
    return fmt::format("{} have the bits of `{}`", lead, accuracy.arithmetic);
  if (!accuracy.bound_width) return fmt::format("{} are within rounding of `{}`", lead, accuracy.arithmetic);
  return fmt::format("{} are within the `{}`, which would reject a gain of over {:.2g}%", lead,
                     accuracy.arithmetic, 100 * *accuracy.bound_width);
}

// The lower, the better the reading explains the result.
std::pair<int, Match> rank(const Verdict& verdict) {
  if (verdict.status != Status::pass) return {verdict.status == Status::error ? 1 : 2, Match::none};
  return {0, verdict.accuracy->match.value_or(Match::none)};
}

Fp8Format format_of(const ScaledMatrix& matrix) {
  return static_cast<Fp8Format>(static_cast<int>(matrix.values.type) - static_cast<int>(Element::e4m3));
}

Case case_of(const Evidence& evidence, const Reading& reading, const Claims& claims) {
  Case spec{.op = evidence.op,
            .m = reading.x.values.rows,
            .k = reading.x.values.columns,
            .dtype = static_cast<WideType>((evidence.out ? *evidence.out : *evidence.input).type),
            .format = format_of(reading.x),
            .granularity = reading.x.granularity,
            .group_size = reading.x.group_size};
  if (evidence.op == Op::gemm) {
    spec.n = reading.w.values.rows;
    spec.weight_format = format_of(reading.w);
    spec.weight_granularity = reading.w.granularity;
    if (spec.granularity == Granularity::group && spec.weight_granularity == Granularity::block) {
      spec.granularity = Granularity::block;
    }
    spec.accumulate = claims.accumulate.value_or(spec.accumulate);
    spec.bias = evidence.bias.has_value();
    return spec;
  }
  spec.shape = evidence.shape.empty() ? std::vector<int64_t>{1} : evidence.shape;
  spec.recipe = claims.recipe.value_or(spec.recipe);
  spec.scale_format = claims.scale_format.value_or(spec.scale_format);
  spec.scale_source = claims.scale.value_or(ScaleChoice{}).source;
  spec.scale = claims.scale.value_or(ScaleChoice{}).value;
  return spec;
}

// A case's other keys have defaults, which would here state what nobody knows.
CaseFields known_fields(const Case& spec, const Claims& claims) {
  std::set<std::string> known{"op",          "m",
                              "n",           "k",
                              "shape",       "dtype",
                              "format",      "weight_format",
                              "granularity", "weight_granularity",
                              "group_size",  "bias"};
  if (claims.accumulate) known.insert("accumulate");
  if (!spec.multiplies()) {
    if (claims.recipe) known.insert("recipe");
    if (claims.scale) known.insert("scale");
    if (claims.scale_format) known.insert("scale_format");
  }
  CaseFields fields = describe(spec);
  std::erase_if(fields, [&](const auto& field) { return !known.contains(field.first); });
  return fields;
}

}  // namespace

FileCheck::FileCheck(const SafetensorsFile& file, const Metadata& flags)
    : file_(file),
      flags_(flags),
      claims_(read_claims(file, flags)),
      evidence_(read_evidence(file, claims_)) {}

bool FileCheck::is_large() const {
  constexpr double kManyProducts = 0x1p28;
  constexpr double kManyElements = 0x1p24;
  const Reading& reading = evidence_.readings.front();
  const auto elements = static_cast<double>(reading.x.values.size());
  if (evidence_.op != Op::gemm) return elements > kManyElements;
  return elements * static_cast<double>(reading.w.values.rows) > kManyProducts;
}

Row FileCheck::judge(Backend& backend) const {
  Staging staging(backend);
  const Evidence staged = staging(evidence_);
  Row best;
  for (const Reading& reading : staged.readings) {
    Verdict verdict = judge_reading(backend, staged, reading, claims_);
    if (&reading != &staged.readings.front() && rank(verdict) >= rank(best.verdict)) continue;
    best = row_for(reading);
    best.verdict = std::move(verdict);
    if (rank(best.verdict).second == Match::exact) break;
  }
  std::vector<std::string>& notes = best.verdict.notes;
  if (best.verdict.status == Status::pass && best.verdict.accuracy->checked > 0) {
    notes.insert(notes.begin(), what_matched(*best.verdict.accuracy));
  }
  for (std::string& note : notes_on_what_is_unused()) notes.push_back(std::move(note));
  return best;
}

Row FileCheck::row_for(const Reading& reading) const {
  const auto stated = [&](std::string_view key, const std::string& otherwise) {
    const auto entry = file_.metadata().find(key);
    return entry == file_.metadata().end() || entry->second.empty() ? otherwise : entry->second;
  };
  const Case spec = case_of(evidence_, reading, claims_);
  return {.id = stated(kCaseKey, case_id(spec)),
          .fields = known_fields(spec, claims_),
          .kernel = stated(kKernelKey, "external"),
          .variant = stated("producer", ""),
          .role = role_by_name(stated(kKernelKey, "external"))};
}

std::vector<std::string> FileCheck::notes_on_what_is_unused() const {
  std::vector<std::string> notes;
  const Op stage = evidence_.input ? Op::quantize : evidence_.op;
  for (const ClaimKey& key : claim_keys()) {
    if (flags_.contains(key.name) && key.only_for.value_or(stage) != stage) {
      notes.push_back(fmt::format("{} was not checked: it applies to {}, and this is {}", key.flag(),
                                  name_of(*key.only_for), name_of(stage)));
    }
  }
  if (const auto& unused = evidence_.unused; !unused.empty()) {
    notes.push_back(fmt::format("not used: the tensor {}{}", quoted_text(unused.front()),
                                unused.size() > 1 ? fmt::format(" and {} more", unused.size() - 1) : ""));
  }
  return notes;
}

}  // namespace fp8bench
