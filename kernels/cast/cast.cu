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
constexpr int kCells =
    kSide / kMxGroup;  // along a side of the square, of the smallest blocks that share a scale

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

// One thread's part of a square.
template <WideType kWide>
class Caster {
 public:
  __device__ Caster(const Arguments& arguments, unsigned square, std::uint8_t* shared)
      : arguments_(arguments),
        corner_{int64_t{square / arguments.squares_across} * kSide,
                int64_t{square % arguments.squares_across} * kSide},
        square_(shared) {}

  __device__ void load() const { square_.load(arguments_.input, corner_); }

  [[nodiscard]] __device__ Amax amax_of_square() const {
    Amax amax = 0;
    visit<false>(
        [&](Piece& piece, int /*line*/, Position /*place*/) { amax = max(amax, amax_of_piece(piece)); });
    return amax_of_block(amax);
  }

  template <bool kDown>
  __device__ void measure_lines(unsigned turn) const {
    const Copy& copy = arguments_.copies[kDown];
    visit<kDown>([&](Piece& piece, int /*line*/, Position place) {
      const Amax amax = amax_of_lanes(amax_of_piece(piece), kLineLanes);
      if (first() == 0 && place.row < copy.extent.rows)
        arguments_.table.add(turn, copy.first_slot + place.row, amax, place.column == 0);
    });
  }

  // From all threads. Blocks are squares, so both copies have the same ones.
  __device__ void measure_blocks(Amax (&cells)[kCells][kCells]) const {
    const int shift = arguments_.scaling.column_shift();
    if (threadIdx.x < kCells * kCells) cells[0][threadIdx.x] = 0;
    __syncthreads();
    visit<false>([&](Piece& piece, int line, Position /*place*/) {
      atomicMax(&cells[line >> shift][first() >> shift], amax_of_piece(piece));
    });
    __syncthreads();
  }

  template <bool kDown>
  __device__ void write(const ScaleRule& rule, const Amax (&cells)[kCells][kCells]) const {
    const Copy& copy = arguments_.copies[kDown];
    const Scaling& scaling = arguments_.scaling;
    const int row_shift = scaling.row_shift(), column_shift = scaling.column_shift();
    Encoding encoding = rule.encoding();
    float factor =
        arguments_.static_scale
            ? given_factor(load_wide(wide_type_of(arguments_.scale_type), copy.scales, 0), encoding)
            : 0;
    visit<kDown>([&](Piece& piece, int line, Position place) {
      if (!arguments_.static_scale) {
        const Position cell{place.row >> row_shift, place.column >> column_shift};
        const bool has_scale = cell.row < copy.grid.rows && cell.column < copy.grid.columns;
        Amax amax = 0;
        if (scaling.is_group()) {
          amax = amax_of_lanes(amax_of_piece(piece), static_cast<int>(scaling.columns) / kPiece);
        } else if (scaling.is_block()) {
          amax = kDown ? cells[first() >> row_shift][line >> row_shift]
                       : cells[line >> row_shift][first() >> row_shift];
        } else if (has_scale) {
          amax = arguments_.table.at(copy.first_slot + cell.row);
        }
        const Scale scale = rule.scale_for(amax);
        if (has_scale && (place.row & (scaling.rows - 1)) == 0 && (place.column & (scaling.columns - 1)) == 0)
          store_scale(arguments_.scale_type, copy.scales,
                      copy.index.of_row(cell.row) + copy.index.of_column(cell.column), scale.stored);
        factor = scale.factor;
      }
      store(copy, place, encoded(piece, factor, encoding));
    });
    if (copy.index.tiled) clear_padding(static_cast<std::uint8_t*>(copy.scales), copy.index, copy.grid);
  }

 private:
  using Piece = typename Square<kWide>::Piece;

  // Of this thread's pieces, within their lines.
  static __device__ int first() { return static_cast<int>(threadIdx.x % kLineLanes * kPiece); }

  // Calls `each(piece, line, place)`, where `place` is the piece's in its copy.
  template <bool kDown, class Each>
  __device__ void visit(Each each) const {
    const Position corner = kDown ? Position{corner_.column, corner_.row} : corner_;
#pragma unroll 1
    for (int line = threadIdx.x / kLineLanes; line < kSide; line += kThreads / kLineLanes) {
      Piece piece;
      square_.template read<kDown>(piece, line, first());
      each(piece, line, Position{corner.row + line, corner.column + first()});
    }
  }

  static __device__ Amax amax_of_piece(const Piece& piece) {
    Words<4> largest = piece[0];
#pragma unroll
    for (int vector = 1; vector < bytes_of(kWide); ++vector) widen_to<kWide>(largest, piece[vector]);
    return amax_of<kWide>(largest);
  }

  static __device__ Words<4> encoded(Piece& piece, float factor, Encoding encoding) {
    constexpr int kWords = vector_elements(kWide) / 4;
    Words<4> bytes;
#pragma unroll
    for (int vector = 0; vector < bytes_of(kWide); ++vector) {
      encode_vector<kWide>(piece[vector], SameFactor{factor}, encoding);
#pragma unroll
      for (int word = 0; word < kWords; ++word) bytes.word[vector * kWords + word] = piece[vector].word[word];
    }
    return bytes;
  }

  static __device__ void store(const Copy& copy, Position place, const Words<4>& bytes) {
    const int64_t count = place.row < copy.extent.rows ? copy.extent.columns - place.column : 0;
    std::uint8_t* to = copy.values + place.row * copy.stride + place.column;
    if (copy.aligned && count >= kPiece) {
      *reinterpret_cast<uint4*>(to) = {bytes.word[0], bytes.word[1], bytes.word[2], bytes.word[3]};
    } else if (count > 0) {
      store_ragged(to, bytes, static_cast<int>(min(count, int64_t{kPiece})));
    }
  }

  const Arguments& arguments_;
  Position corner_;
  Square<kWide> square_;
};

template <WideType kWide>
__global__ __launch_bounds__(kThreads, blocks_per_sm(kWide)) void measure_squares(
    const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(16) std::uint8_t shared[];
  const Caster<kWide> caster(arguments, blockIdx.x, shared);
  take_turn_in_stream();
  const unsigned turn = arguments.table.turn();
  caster.load();
  if (arguments.scaling.is_tensor()) {
    const Amax amax = caster.amax_of_square();
    if (threadIdx.x == 0) arguments.table.add(turn, 0, amax, blockIdx.x == 0);
    return;
  }
  if (arguments.writes_plain) caster.template measure_lines<false>(turn);
  caster.template measure_lines<true>(turn);
}

// After a first pass it goes backwards, since what was read last is still in L2.
template <WideType kWide>
__global__ __launch_bounds__(kThreads, blocks_per_sm(kWide)) void cast_squares(
    const __grid_constant__ Arguments arguments, const ScaleRule rule) {
  extern __shared__ __align__(16) std::uint8_t shared[];
  __shared__ Amax cells[kCells][kCells];
  const bool measured = !arguments.static_scale && !arguments.scaling.varies_by_column();
  const Caster<kWide> caster(arguments, measured ? gridDim.x - 1 - blockIdx.x : blockIdx.x, shared);
  take_turn_in_stream();
  caster.load();
  if (measured) arguments.table.end_turn();
  if (arguments.record.wanted()) arguments.record.add(caster.amax_of_square());
  if (arguments.scaling.is_block()) caster.measure_blocks(cells);
  if (arguments.writes_plain) caster.template write<false>(rule, cells);
  caster.template write<true>(rule, cells);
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
  return [=](cudaStream_t stream) {
    if (slots > 0) enqueue(measure_squares<kWide>, grid, stream, arguments);
    enqueue(cast_squares<kWide>, slots > 0 ? overlapping(grid, options) : grid, stream, arguments, rule);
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
