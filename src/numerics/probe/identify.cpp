#include "numerics/probe/identify.hpp"

#include <algorithm>
#include <random>

#include "numerics/backend/jobs.hpp"
#include "numerics/model/specification.hpp"

namespace fp8bench {
namespace {

constexpr int kSide = 64;

// Of an e4m3 and an e5m2 value, whose range reaches further down.
struct Term {
  int k;
  float x;
  float w;
};

using Sum = std::vector<Term>;

Term power_at(int k, int exponent) {
  const int of_x = std::clamp(exponent, -6, 8);
  return {k, std::ldexp(1.0F, of_x), std::ldexp(1.0F, exponent - of_x)};
}

// Most have two large terms that cancel. Those set the place at which a step cuts its terms, and a small
// third one shows whether it was cut.
std::vector<Sum> directed_sums() {
  constexpr int kLarge = 16, kLost = kLarge - 30;
  constexpr float kTop = 448;
  const auto beside_large = [](int first_k, Term small) {
    return Sum{{first_k, 256, 256}, {first_k + 1, -256, 256}, small};
  };
  std::vector<Sum> sums;
  for (int below = 10; below <= 27; ++below) {
    Term small = power_at(4, kLarge - below);
    sums.push_back(beside_large(0, small));  // the bits below the largest exponent
    sums.push_back({{0, kTop, kTop}, {1, kTop, kTop}, {4, kTop, kTop}, power_at(5, kLarge + 3 - below)});
    for (const int step : {8, 16, 32}) {  // those kept, also where a whole step carries
      Sum& full = sums.emplace_back(Sum{power_at(0, kLarge - below)});
      for (int k = 1; k < step; ++k) full.push_back({k, kTop, kTop});
    }
    sums.push_back({{0, 0x1p-9F, 0x1p15F},
                    {1, -0x1p-9F, 0x1p15F},
                    power_at(4, std::max(7 - below, -20))});  // subnormals
    small.x *= -1.5F;
    sums.push_back(beside_large(0, small));  // the direction of the cut
  }
  for (const int k : {2, 8, 16, 18})
    sums.push_back(beside_large(0, power_at(k, kLost)));       // which share a step
  sums.push_back(beside_large(kStretch, power_at(0, kLost)));  // whether the accumulator is cut too
  return sums;
}

OwnedMatrix matrix_of_sums(const std::vector<Sum>& sums, Element type, float Term::*factor) {
  OwnedMatrix matrix = allocate_matrix(host_backend(), type, round_up(std::ssize(sums), kSide), kSide);
  for (int64_t row = 0; row < std::ssize(sums); ++row) {
    for (const Term& term : sums[row]) matrix.view.set(row, term.k, term.*factor);
  }
  return matrix;
}

specification::Factors row_of(const Matrix& matrix, int64_t row) {
  specification::Factors factors{.least_exponent = encoding_of(matrix.type).min_exponent};
  for (int64_t k = 0; k < matrix.columns; ++k) factors.values.push_back(matrix.at(row, k));
  return factors;
}

std::vector<TensorCore> cores_that_fit(const CoreProduct& multiply) {
  const std::vector<Sum> sums = directed_sums();
  const OwnedMatrix x = matrix_of_sums(sums, Element::e4m3, &Term::x),
                    w = matrix_of_sums(sums, Element::e5m2, &Term::w);
  const std::vector<float> found = multiply(x.view, w.view);
  std::vector<TensorCore> cores = possible_tensor_cores();
  for (int64_t row = std::ssize(sums) - 1; row >= 0; --row) {
    const specification::Factors of_x = row_of(x.view, row), of_w = row_of(w.view, row);
    std::erase_if(cores, [&](const TensorCore& core) {
      return specification::accumulated(core, of_x, of_w, 0, kSide, 0) != found[row * w.view.rows + row];
    });
  }
  return cores;
}

// Any finite codes in some rows, and in the others only large ones of one sign, whose sums carry most.
OwnedMatrix random_matrix(Element type, std::mt19937& random) {
  constexpr int kLength = 256;
  OwnedMatrix matrix = allocate_matrix(host_backend(), type, kSide, kLength);
  const Encoding format = encoding_of(type);
  for (int64_t at = 0; at < matrix.view.size(); ++at) {
    const auto bits = static_cast<std::uint32_t>(random());
    const std::uint32_t any = bits / 256 % (format.largest + 1) + (bits & format.sign);
    matrix.view.set_code(0, at, at / kLength % 2 == 0 ? any : format.largest - bits % 24);
  }
  return matrix;
}

}  // namespace

Identification identify_tensor_core(const CoreProduct& multiply) {
  std::vector<TensorCore> cores = cores_that_fit(multiply);
  std::mt19937 random(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same inputs for every GPU
  int64_t confirmed = 0;
  for (const Element w_type : {Element::e4m3, Element::e5m2}) {
    const OwnedMatrix x = random_matrix(Element::e4m3, random), w = random_matrix(w_type, random);
    const std::vector<float> found = multiply(x.view, w.view);
    std::erase_if(cores, [&](const TensorCore& core) {
      std::vector<float> expected(found.size());
      host_backend().run({ModelProduct{
          {{x.view}, {w.view}}, {0, 0, kSide, kSide}, {core, Accumulate::fast}, expected.data()}});
      return expected != found;
    });
    confirmed += std::ssize(found);
  }
  return cores.empty() ? Identification{} : Identification{cores.front(), confirmed};
}

}  // namespace fp8bench
