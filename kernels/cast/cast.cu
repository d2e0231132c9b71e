// The transposing cast. A block brings a square of the input to shared memory, and quantizes it once for each
// copy. The lines of a copy are the input's rows or its columns. Scales that reach beyond a square need a
// first pass.
#include "kernels/cast/square.cuh"
#include "kernels/quantize/recipe.cuh"
#include "kernels/quantize/recorded_amax.cuh"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace cast {
namespace {

using namespace quantizer;

constexpr int blocks_per_sm(WideType wide) { return wide == WideType::fp32 ? 3 : 5; }

// A cell is 32 elements of a line, which is the least that shares a scale. It holds their amax at first, and
// then the bits of their Scale::factor.
constexpr int kLineCells = kSide / kMxGroup;
using Cells = uint4[2][kSide];

struct Copy {
  std::uint8_t* values;
  void* scales;
  int64_t stride;
  Extent extent;
  Extent grid;
  ScaleIndex index;
  int64_t first_slot;  // of its rows, in the table
  bool aligned;
};

struct Arguments {
  Input input;
  Copy copies[2];  // the plain one, and the turned one
  Scaling scaling;
  Element scale_type;
  unsigned squares_across;
  bool writes_plain;
  bool static_scale;
  AmaxTable table;
  AmaxRecord record;
};

// One thread's part of a square. It works on pieces, and in between it looks after the scales of one line.
template <WideType kWide>
class Caster {
 public:
  __device__ Caster(const Arguments& arguments, unsigned square, std::uint8_t* shared, Cells& cells)
      : arguments_(arguments),
        corner_{int64_t{square / arguments.squares_across} * kSide,
                int64_t{square % arguments.squares_across} * kSide},
        square_(shared),
        cells_(cells) {}

  __device__ void load() const { square_.load(arguments_.input, corner_); }

  // From all threads. Returns the cells of this thread's line. One of the copies is enough for a tensor's
  // amax.
  [[nodiscard]] __device__ uint4 measure() const {
    const bool has_rows = arguments_.writes_plain || arguments_.scaling.is_tensor(),
               has_columns = !arguments_.scaling.is_tensor();
    if (has_rows) measure_pieces<false>();
    if (has_columns) measure_pieces<true>();
    __syncthreads();
    return (is_turned() ? has_columns : has_rows) ? own_cells() : uint4{};
  }

  __device__ void add_to_table(unsigned turn, uint4 cells) const {
    if (arguments_.scaling.is_tensor()) {
      const Amax amax = amax_of_block(largest(cells));
      if (threadIdx.x == 0) arguments_.table.add(turn, 0, amax, blockIdx.x == 0);
    } else if (const Position line = own_line(); line.row < own_copy().extent.rows) {
      arguments_.table.add(turn, own_copy().first_slot + line.row, largest(cells), line.column == 0);
    }
  }

  // From all threads. Gives each cell the amax of all that shares its scale.
  [[nodiscard]] __device__ uint4 spread(uint4 cells) const {
    const Scaling& scaling = arguments_.scaling;
    if (scaling.columns == kMxGroup) {
      if (scaling.rows == 1) return cells;
      const auto of_warp = [](Amax amax) { return __reduce_max_sync(~0U, amax); };
      return {of_warp(cells.x), of_warp(cells.y), of_warp(cells.z), of_warp(cells.w)};
    }
    const Amax first = max(cells.x, cells.y), second = max(cells.z, cells.w);
    if (scaling.columns == 2 * kMxGroup) return {first, first, second, second};
    const Amax all = scaling.is_block() ? amax_of_block(max(first, second)) : max(first, second);
    return {all, all, all, all};
  }

  [[nodiscard]] __device__ uint4 from_table() const {
    const int64_t row = own_line().row >> arguments_.scaling.row_shift();
    const Amax amax = row < own_copy().grid.rows ? arguments_.table.at(own_copy().first_slot + row) : 0;
    return {amax, amax, amax, amax};
  }

  // Stores the scales of this thread's line, and leaves the factors in its cells.
  __device__ void find_scales(const ScaleRule& rule, uint4 amaxes) const {
    if (!is_turned() && !arguments_.writes_plain) return;
    const Copy& copy = own_copy();
    const Scaling& scaling = arguments_.scaling;
    const Position line = own_line();
    const int64_t row = line.row >> scaling.row_shift();
    const bool stores = row < copy.grid.rows && (line.row & (scaling.rows - 1)) == 0;
    const int64_t of_row = copy.index.of_row(row);
    auto* cells = reinterpret_cast<std::uint32_t*>(&own_cells());
    own_cells() = amaxes;
    const int64_t first_column = line.column >> scaling.column_shift();
    // MXFP8's four scales go as one word where they can, since L2 is slow to take parts of a sector.
    auto* word = static_cast<std::uint8_t*>(copy.scales) + of_row + copy.index.of_column(first_column);
    const bool in_word = arguments_.scale_type == Element::e8m0 && copy.index.of_column(1) == 1 &&
                         first_column + kLineCells <= copy.grid.columns &&
                         reinterpret_cast<std::uintptr_t>(word) % 4 == 0;
    std::uint32_t bytes = 0;
    float factor = 0;
#pragma unroll 1
    for (int cell = 0; cell < kLineCells; ++cell) {
      const int64_t first = line.column + cell * kMxGroup, column = first >> scaling.column_shift();
      const bool starts_scale = (first & (scaling.columns - 1)) == 0;
      if (starts_scale || cell == 0) {
        const Scale scale = rule.scale_for(cells[cell]);
        if (stores && !in_word && starts_scale && column < copy.grid.columns)
          store_scale(arguments_.scale_type, copy.scales, of_row + copy.index.of_column(column),
                      scale.stored);
        bytes |= byte_of_scale(scale.stored) << 8 * cell;
        factor = scale.factor;
      }
      cells[cell] = __float_as_uint(factor);
    }
    if (stores && in_word) *reinterpret_cast<std::uint32_t*>(word) = bytes;
  }

  __device__ void take_given_scale(Encoding& encoding) const {
    const float scale = load_wide(wide_type_of(arguments_.scale_type), arguments_.copies[1].scales, 0);
    const std::uint32_t factor = __float_as_uint(given_factor(scale, encoding));
    own_cells() = {factor, factor, factor, factor};
  }

  template <bool kDown>
  __device__ void write(Encoding encoding) const {
    const Copy& copy = arguments_.copies[kDown];
    const Position corner = corner_of(kDown);
    const auto within = [](int64_t count) { return static_cast<int>(min(count, int64_t{kSide})); };
    const int lines = within(copy.extent.rows - corner.row),
              count = within(copy.extent.columns - corner.column) - first();
    std::uint8_t* to = copy.values + (corner.row + top()) * copy.stride + corner.column + first();
    const auto write_lines = [&](Encoding known, auto store) {
#pragma unroll 1
      for (int line = top(); line < lines; line += kLinesAtOnce, to += kLinesAtOnce * copy.stride) {
        Piece piece;
        square_.template read<kDown>(piece, line, first());
        store(encoded(piece, __uint_as_float(cell(kDown, line)), known));
      }
    };
    // The usual encodings have straight code.
    const bool is_whole = count + first() == kSide;
    const auto write_usual = [&](auto store) {
      encoding.format == Fp8Format::e4m3 ? write_lines({Fp8Format::e4m3}, store)
                                         : write_lines({Fp8Format::e5m2}, store);
    };
    if (is_whole && encoding.apply == Apply::multiply && encoding.format != Fp8Format::e4m3fnuz) {
      if (copy.aligned) return write_usual([&](uint4 bytes) { *reinterpret_cast<uint4*>(to) = bytes; });
      return write_usual([&](uint4 bytes) { store_line(to, bytes); });
    }
    write_lines(encoding, [&](uint4 bytes) {
      if (is_whole) return store_line(to, bytes);
      store_ragged(to, Words<4>{bytes.x, bytes.y, bytes.z, bytes.w}, max(min(count, int{kPiece}), 0));
    });
  }

  static __device__ Amax largest(uint4 cells) { return max(max(cells.x, cells.y), max(cells.z, cells.w)); }

 private:
  using Piece = typename Square<kWide>::Piece;
  static constexpr int kLinesAtOnce = kThreads / kLineLanes;
  static_assert(kThreads == 2 * kSide, "a thread looks after one line of one copy");

  // The line of this thread's first piece, and where in their lines its pieces begin.
  static __device__ int top() { return static_cast<int>(threadIdx.x / kLineLanes); }
  static __device__ int first() { return static_cast<int>(threadIdx.x % kLineLanes * kPiece); }
  [[nodiscard]] __device__ std::uint32_t& cell(bool turned, int line) const {
    return reinterpret_cast<std::uint32_t*>(&cells_[turned][line])[first() / kMxGroup];
  }

  [[nodiscard]] __device__ Position corner_of(bool turned) const {
    return turned ? Position{corner_.column, corner_.row} : corner_;
  }

  static __device__ bool is_turned() { return threadIdx.x >= kSide; }
  [[nodiscard]] __device__ const Copy& own_copy() const { return arguments_.copies[is_turned()]; }
  [[nodiscard]] __device__ uint4& own_cells() const { return cells_[is_turned()][threadIdx.x % kSide]; }
  // Where it begins in its copy.
  [[nodiscard]] __device__ Position own_line() const {
    const Position corner = corner_of(is_turned());
    return {corner.row + threadIdx.x % kSide, corner.column};
  }

  template <bool kDown>
  __device__ void measure_pieces() const {
#pragma unroll
    for (int line = top(), turn = 0; turn < kSide / kLinesAtOnce; ++turn, line += kLinesAtOnce) {
      Piece piece;
      square_.template read<kDown>(piece, line, first());
#pragma unroll
      for (int vector = 1; vector < bytes_of(kWide); ++vector) widen_to<kWide>(piece[0], piece[vector]);
      const Amax own = amax_of<kWide>(piece[0]), both = max(own, __shfl_xor_sync(~0U, own, 1));
      if (threadIdx.x % 2 == 0) cell(kDown, line) = both;
    }
  }

  static __device__ uint4 encoded(Piece& piece, float factor, Encoding encoding) {
    constexpr int kWords = vector_elements(kWide) / 4;
    Words<4> bytes;
#pragma unroll
    for (int vector = 0; vector < bytes_of(kWide); ++vector) {
      encode_vector<kWide>(piece[vector], SameFactor{factor}, encoding);
#pragma unroll
      for (int word = 0; word < kWords; ++word) bytes.word[vector * kWords + word] = piece[vector].word[word];
    }
    return {bytes.word[0], bytes.word[1], bytes.word[2], bytes.word[3]};
  }

  const Arguments& arguments_;
  Position corner_;
  Square<kWide> square_;
  Cells& cells_;
};

template <WideType kWide>
__global__ __launch_bounds__(kThreads, blocks_per_sm(kWide)) void measure_squares(
    const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(16) std::uint8_t shared[];
  __shared__ Cells cells;
  const Caster<kWide> caster(arguments, blockIdx.x, shared, cells);
  take_turn_in_stream();
  const unsigned turn = arguments.table.turn();
  caster.load();
  caster.add_to_table(turn, caster.measure());
}

// After a first pass it goes backwards, since what was read last is still in L2.
template <WideType kWide>
__global__ __launch_bounds__(kThreads, blocks_per_sm(kWide)) void cast_squares(
    const __grid_constant__ Arguments arguments, const ScaleRule rule) {
  extern __shared__ __align__(16) std::uint8_t shared[];
  __shared__ Cells cells;
  const bool measured = !arguments.static_scale && !arguments.scaling.varies_by_column();
  const Caster<kWide> caster(arguments, measured ? gridDim.x - 1 - blockIdx.x : blockIdx.x, shared, cells);
  take_turn_in_stream();
  caster.load();
  Encoding encoding = rule.encoding();
  if (arguments.static_scale) {
    if (arguments.record.wanted()) arguments.record.add(amax_of_block(caster.largest(caster.measure())));
    caster.take_given_scale(encoding);
  } else {
    if (measured) arguments.table.end_turn();
    caster.find_scales(rule, measured ? caster.from_table() : caster.spread(caster.measure()));
  }
  __syncthreads();
  if (arguments.writes_plain) caster.template write<false>(encoding);
  caster.template write<true>(encoding);
#pragma unroll 1
  for (int turned = arguments.writes_plain ? 0 : 1; turned < 2; ++turned) {
    const Copy& copy = arguments.copies[turned];
    if (copy.index.tiled) clear_padding(static_cast<std::uint8_t*>(copy.scales), copy.index, copy.grid);
  }
}

bool starts_rows_at_vectors(const void* first, int64_t row_bytes) {
  return (reinterpret_cast<std::uintptr_t>(first) | row_bytes) % kVectorBytes == 0;
}

Copy copy_of(const Operand& fp8, std::uint8_t* values, void* scales, int64_t first_slot) {
  return {values,          scales,
          fp8.strides.row, fp8.extent(),
          fp8.grid(),      ScaleIndex::of(fp8),
          first_slot,      starts_rows_at_vectors(values, fp8.strides.row)};
}

template <WideType kWide>
Launch launch(const CastProblem& problem, const CastBuffers& buffers, const LaunchOptions& options) {
  const QuantizeProblem& plain = problem.plain;
  const Operand& fp8 = plain.fp8;
  const int64_t row_bytes = plain.wide_stride * bytes_of(kWide), slots = amax_slots(problem);
  const Extent squares = squares_of(fp8);
  const Arguments arguments{
      {static_cast<const std::uint8_t*>(buffers.plain.wide), row_bytes, fp8.extent(),
       starts_rows_at_vectors(buffers.plain.wide, row_bytes)},
      {copy_of(fp8, buffers.plain.fp8, buffers.plain.scales, 0),
       copy_of(problem.turned, buffers.turned, buffers.turned_scales, fp8.scaling.is_row() ? fp8.rows : 0)},
      fp8.scaling,
      fp8.scale_type,
      static_cast<unsigned>(squares.columns),
      problem.writes_plain,
      plain.static_scale,
      {buffers.plain.workspace, slots},
      {plain, buffers.plain}};
  const Grid grid{.blocks = dim3(static_cast<unsigned>(squares.rows * squares.columns)),
                  .threads = kThreads,
                  .shared_bytes = Square<kWide>::kSharedBytes,
                  .dependent = launches_dependently(options)};
  allow_shared_bytes(measure_squares<kWide>, grid.shared_bytes);
  allow_shared_bytes(cast_squares<kWide>, grid.shared_bytes);
  const ScaleRule rule(plain);
  const Grid second = slots > 0 ? overlapping(grid, options) : grid;
  return [=](cudaStream_t stream) {
    if (slots > 0) enqueue(measure_squares<kWide>, grid, stream, arguments);
    enqueue(cast_squares<kWide>, second, stream, arguments, rule);
    arguments.record.publish(options, stream);
  };
}

}  // namespace
}  // namespace cast

Launch cast_launch(const CastProblem& problem, const CastBuffers& buffers, const LaunchOptions& options) {
  const Offer<QuantizeVariant> offer = cast_offers(problem, options.device).front();
  if (!offer.refusal.empty()) throw not_offered(offer.variant.name, offer.refusal);
  switch (problem.plain.wide) {
    case WideType::bf16: return cast::launch<WideType::bf16>(problem, buffers, options);
    case WideType::fp16: return cast::launch<WideType::fp16>(problem, buffers, options);
    default: return cast::launch<WideType::fp32>(problem, buffers, options);
  }
}

}  // namespace fp8bench
