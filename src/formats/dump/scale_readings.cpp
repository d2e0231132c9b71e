#include "formats/dump/scale_readings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "formats/weights/views.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

constexpr int kScalesPerWord = 4;

// The shape of one expert's or batch's part, with the bytes of all of them.
Tensor part_of(Tensor tensor, int64_t count, const std::string& leading) {
  if (leading.empty() || (tensor.elements() == 1 && tensor.shape.size() < 3)) return tensor;
  if (tensor.shape.empty() || tensor.shape.front() != count) {
    throw InputError(fmt::format("{} must have the {} {} as its first dimension", tensor.describe(), count,
                                 leading == "batch" ? "batches" : "experts"));
  }
  tensor.shape.erase(tensor.shape.begin());
  return tensor;
}

class ScaleReader {
 public:
  ScaleReader(Backend& home, const Tensor& values, const Tensor& scales, const ScaleOptions& options)
      : home_(home),
        options_(options),
        batches_(options.leading.empty() ? 1 : values.shape.front()),
        values_(part_of(values, batches_, options.leading)),
        scales_(part_of(scales, batches_, options.leading)),
        shares_scales_(scales_.shape.size() == scales.shape.size()),
        matrix_(options.values_transposed ? transposed(matrix_of(values_)) : matrix_of(values_)) {}

  // Those that use every stored scale, or else those that leave some as padding.
  [[nodiscard]] ScaleReadings in_order(bool transposed, bool padded, bool of_mx) const {
    if (transposed && (scales_.shape.size() != 2 || (is_vector() && !padded))) return {};
    const StoredShape shape{scales_.shape, transposed, is_packed() ? kScalesPerWord : 1};
    ScaleReadings found;
    for (const Fit fit : padded ? std::vector{Fit::padded} : std::vector{Fit::as_it_stands, Fit::reshaped}) {
      for (const Scaling& scaling : kUsualScalings) {
        if ((of_mx || !is_only_mx(scaling)) && is_allowed(scaling, transposed) &&
            fit_of(shape, scaling, matrix_.extent()) == fit)
          found.push_back(reading(scaling, transposed, padded));
      }
    }
    return found;
  }

  [[nodiscard]] bool may_be_mx() const { return has_bytes() && allows(Granularity::mx); }
  [[nodiscard]] bool has_bytes() const { return type() == Element::e8m0 && !is_packed(); }
  [[nodiscard]] bool is_square() const { return matrix_.rows == matrix_.columns; }

  // Whatever their shape, if they have the size of whole tiles.
  [[nodiscard]] ScaleReadings in_tiles() const {
    if (!may_be_mx() || options_.values_transposed) return {};
    StoredOperand found = reading(kPerMxGroup, false, false);
    found.operand = with_tiled_scales(found.operand);
    found.operand.scale_strides.batch = scales_.elements();
    if (found.operand.scales().size() != batches_ * scales_.elements() || matrix_.size() == 0) return {};
    found.notes = {scales_.describe() + " was read as MXFP8's scales, in tiles of 128 x 4"};
    return {found};
  }

  // A flat list of as many scales as there are groups.
  [[nodiscard]] ScaleReadings as_list() const {
    const Extent grid = kPerMxGroup.grid(matrix_.extent());
    if (!may_be_mx() || scales_.shape != std::vector{grid.rows * grid.columns}) return {};
    return {reading(kPerMxGroup, false, false)};
  }

  // As Transformer Engine's second copy has them, padded or not.
  [[nodiscard]] ScaleReadings down_columns() const {
    constexpr Scaling kDown{kMxGroup, 1};
    if (!may_be_mx() || !options_.down_columns || scales_.shape.size() != 2) return {};
    const Fit fit = fit_of({scales_.shape, true}, kPerMxGroup, {matrix_.columns, matrix_.rows});
    if (fit == Fit::none) return {};
    StoredOperand found = reading(kDown, false, fit == Fit::padded);
    found.notes = {scales_.describe() + " was read as MXFP8's scales, for groups of 32 down the columns"};
    return {found};
  }

  // As DeepGEMM's weight gradient takes them.
  [[nodiscard]] ScaleReadings groups_down_columns() const {
    constexpr Scaling kDown{kScaleBlock, 1};
    const Extent grid = kDown.grid(matrix_.extent());
    if (!options_.down_columns || !allows(Granularity::group) || is_packed() ||
        scales_.shape != std::vector{grid.rows, grid.columns})
      return {};
    StoredOperand found = reading(kDown, false, false);
    found.notes = {scales_.describe() + " was read as the scales of groups of 128 down the columns"};
    return {found};
  }

  [[nodiscard]] InputError refusal(bool claimed_transposed) const {
    std::vector<std::string> shapes;
    for (const Granularity granularity : options_.allowed) {
      const Extent grid = scaling_of(granularity).grid(matrix_.extent());
      shapes.push_back(fmt::format("[{}, {}] by {}", grid.rows, grid.columns, name_of(granularity)));
    }
    return InputError{fmt::format("{}{}{} does not fit {}, whose scales are {}{}{}",
                                  options_.leading.empty() ? "" : "in each " + options_.leading + ": ",
                                  scales_.describe(), claimed_transposed ? ", transposed as claimed," : "",
                                  values_.describe(), joined(shapes),
                                  shapes.size() == 1 ? ", as claimed" : "",
                                  is_packed() ? "; an I32 holds four ue8m0 scales along K" : "")};
  }

  // Whether the order of the dimensions makes no difference.
  [[nodiscard]] bool is_vector() const {
    return !is_packed() && (scales_.rows() == 1 || scales_.columns() == 1);
  }

 private:
  [[nodiscard]] bool is_packed() const { return scales_.dtype == "I32"; }
  [[nodiscard]] Element type() const {
    return scales_.wide_type() ? element_of(*scales_.wide_type()) : Element::e8m0;
  }
  [[nodiscard]] bool is_allowed(const Scaling& scaling, bool transposed) const {
    if ((transposed || is_packed()) && !scaling.varies_by_row()) return false;
    if (is_packed() && !scaling.varies_by_column()) return false;
    const Granularity granularity = granularity_of(scaling);
    return (scaling == kPerMxGroup && allows(Granularity::mx)) ||
           (allows(granularity) && (options_.any_group_size || scaling == scaling_of(granularity)));
  }

  [[nodiscard]] bool allows(Granularity granularity) const {
    return std::ranges::count(options_.allowed, granularity) > 0;
  }
  // Other granularities have no such scaling here.
  [[nodiscard]] bool is_only_mx(const Scaling& scaling) const {
    return scaling == kPerMxBlock || (scaling == kPerMxGroup && !options_.any_group_size);
  }

  // The file's elements, which are words where they are packed, with rows that follow the operand's.
  [[nodiscard]] Operand stored(Extent grid, bool transposed, bool padded) const {
    grid.columns = ceil_div(grid.columns, is_packed() ? kScalesPerWord : 1);
    Operand found = operand_of(is_packed() ? Element::int32 : type(), grid.rows, grid.columns);
    if (transposed || (padded && scales_.shape.size() == 1)) {
      found.strides = {1, scales_.columns()};
    } else if (padded) {
      found.strides = {scales_.columns(), 1};
    }
    found.strides.batch = shares_scales_ ? 0 : scales_.elements();
    return found;
  }

  // Words that lie row after row are their scales in order.
  void unpack(const Operand& words, StoredOperand& found) const {
    const Operand dense = batched(operand_of(words.type, words.rows, words.columns), batches_);
    found.unpacked = home_.allocate(dense.size() * bytes_of(words.type));
    for (int64_t batch = 0; batch < batches_; ++batch)
      convert(home_, view_of(words, found.scales, batch), view_of(dense, found.unpacked.get(), batch));
    found.scales = found.unpacked.get();
    found.operand.scale_strides = {dense.strides.row * kScalesPerWord, 1,
                                   dense.strides.batch * kScalesPerWord};
  }

  [[nodiscard]] StoredOperand reading(const Scaling& scaling, bool transposed, bool padded) const {
    const Extent grid = scaling.grid(matrix_.extent());
    const Operand scales = stored(grid, transposed, padded);
    StoredOperand found{operand_of(matrix_), matrix_.data, scales_.bytes.data()};
    Operand& operand = found.operand;
    operand.strides.batch = matrix_.size();
    operand.batches = batches_;
    operand.scaling = scaling;
    operand.scale_strides = scales.strides;
    operand.scale_type = type();
    if (is_packed()) unpack(scales, found);

    if (options_.values_transposed) {
      found.transposed.push_back(values_.name);
      found.notes.push_back(values_.describe() + " was read transposed");
    }
    if (options_.values_transposed && !transposed && grid.rows == grid.columns && grid.rows > 1) {
      found.notes.push_back(fmt::format(
          "{0} was not read transposed with it. If it lies as {1} does, claim --transposed {1},{2}",
          scales_.describe(), values_.name, scales_.name));
    }
    std::vector<std::string> ways;
    if (transposed) {
      found.transposed.push_back(scales_.name);
      ways.emplace_back("transposed");
    }
    if (padded) ways.emplace_back("without its padding");
    if (!holds_scales(scales_)) ways.emplace_back(is_packed() ? "as four ue8m0 to a word" : "as ue8m0");
    if (!ways.empty()) {
      found.notes.push_back(fmt::format("{} was read {}: [{}, {}] by {}", scales_.describe(),
                                        joined(ways, " and "), grid.rows, grid.columns,
                                        name_of(granularity_of(scaling, type()))));
    }
    return found;
  }

  Backend& home_;
  const ScaleOptions& options_;
  int64_t batches_;
  Tensor values_;
  Tensor scales_;
  bool shares_scales_;
  Matrix matrix_;
};

// As documented or transposed, whichever fit, and first the one that needs no padding.
std::vector<ScaleReadings> plain_orders(const ScaleReader& reader, bool claimed_transposed, bool of_mx,
                                        const Claim& claim) {
  std::vector<std::pair<bool, ScaleReadings>> orders;  // by whether they are transposed
  for (const bool padded : {false, true}) {
    for (const bool transposed : {false, true}) {
      if ((claimed_transposed && !transposed) || (!orders.empty() && orders.front().first == transposed))
        continue;
      if (ScaleReadings found = reader.in_order(transposed, padded, of_mx);
          !found.empty() && orders.size() < 2)
        orders.emplace_back(transposed, std::move(found));
    }
  }
  // A claim that leaves these scales out asks for the documented order, if that fits at all.
  if (claim.transposed && !orders.empty() && orders.front().first) std::swap(orders.front(), orders.back());
  std::vector<ScaleReadings> readings;
  readings.reserve(orders.size());
  for (auto& [transposed, found] : orders) readings.push_back(std::move(found));
  return readings;
}

// A few groups of 32 can have the shape of padded groups of 128. Bytes are then likelier to be MXFP8's, and
// floats the others'.
std::vector<ScaleReadings> with_or_without_mx(const ScaleReader& reader, bool claimed_transposed,
                                              const Claim& claim) {
  std::vector<ScaleReadings> likelier = plain_orders(reader, claimed_transposed, reader.has_bytes(), claim);
  std::vector<ScaleReadings> others = plain_orders(reader, claimed_transposed, !reader.has_bytes(), claim);
  if (likelier.empty() || others.empty()) return likelier.empty() ? others : likelier;
  for (StoredOperand& other : others.front()) {
    const auto is_alike = [&](const StoredOperand& known) {
      return known.operand.scaling == other.operand.scaling;
    };
    if (other.transposed == likelier.front().front().transposed &&
        std::ranges::none_of(likelier.front(), is_alike))
      likelier.front().push_back(std::move(other));
  }
  return likelier;
}

}  // namespace

std::vector<ScaleReadings> read_scales(Backend& home, const Tensor& values, const Tensor& scales,
                                       const ScaleOptions& options, const Claim& claim) {
  const ScaleReader reader(home, values, scales, options);
  const bool claimed_transposed = claim.is_transposed(scales.name) && !reader.is_vector();
  std::vector<ScaleReadings> orders = with_or_without_mx(reader, claimed_transposed, claim);
  const auto first_is = [&](const Scaling& scaling) {
    return !orders.empty() && orders.front().front().operand.scaling == scaling;
  };
  const ScaleReadings tiled = reader.in_tiles(), list = reader.as_list();
  if (claim.scale_layout == ScaleLayout::tiled && tiled.empty() && !first_is(kPerMxBlock)) {
    throw InputError(
        fmt::format("{} is not the tiled scales of {}, which are a byte for each 32 of a row, with the rows "
                    "padded to a multiple of 128 and their scales to one of 4",
                    scales.describe(), values.describe()));
  }
  // Only the shape of a matrix of scales speaks against tiles.
  const bool prefers_tiles = claim.scale_layout ? claim.scale_layout == ScaleLayout::tiled : orders.empty();
  if (orders.empty() && !list.empty()) orders.push_back(list);
  if (!tiled.empty() && (prefers_tiles || !orders.empty()))
    orders.insert(prefers_tiles ? orders.begin() : orders.end(), tiled);
  if (const ScaleReadings down = reader.down_columns();
      !down.empty() && !claimed_transposed && claim.scale_layout != ScaleLayout::tiled) {
    if (orders.empty()) orders.emplace_back();
    ScaleReadings& first = orders.front();
    const bool is_likelier = !first.empty() && !first.front().transposed.empty() && !reader.is_square();
    first.insert(is_likelier ? first.begin() : first.end(), down.front());
  }
  // On a square it would also excuse a kernel that groups along the wrong axis, so nothing else may fit.
  if (const ScaleReadings down = reader.groups_down_columns(); orders.empty() && !down.empty())
    orders.push_back(down);
  if (orders.empty()) throw reader.refusal(claimed_transposed);
  return orders;
}

}  // namespace fp8bench
