// How blocks pass results to each other.
//
// A flag behind a fence would do, but a fence takes up to 2 µs while the weights stream in. So each word is
// its own flag. A *mailbox* in the workspace holds zeros until the word's complement is stored there, and its
// reader loads it until it is not zero. All ones would be a NaN that no instruction makes.
//
// A word with one reader is cleared by that reader. The others have two mailboxes, which launches use in
// turns: each launch clears the one that it does not use.
#pragma once

#include "kernels/ptx/between_blocks.cuh"
#include "kernels/quantize/strand.cuh"

namespace fp8bench::moe {

using quantizer::Words;

template <int kCount>
__device__ void post(std::uint32_t* to, Words<kCount> words) {
#pragma unroll
  for (std::uint32_t& word : words.word) word = max(~word, 1U);  // so that no value can hang its reader
  ptx::store_relaxed(to, words.word);
}

// Several reads of mailboxes, which are all in flight at once. A reader that needs fewer reads one of them
// again.
template <int kLetters, int kCount>
class Letters {
 public:
  // Starts to load them.
  template <class PlaceOf>
  __device__ void ask(PlaceOf place_of) {
#pragma unroll
    for (int letter = 0; letter < kLetters; ++letter) ptx::load_relaxed(raw_[letter].word, place_of(letter));
  }

  [[nodiscard]] __device__ bool are_there() const {
    std::uint32_t least = ~0U;
#pragma unroll
    for (int index = 0; index < kLetters * kCount; ++index)
      least = min(least, raw_[index / kCount].word[index % kCount]);
    return least != 0;
  }

  // For their only reader.
  template <class PlaceOf>
  __device__ void take(PlaceOf place_of) {
    do {
      ask(place_of);
    } while (!are_there());
#pragma unroll
    for (int letter = 0; letter < kLetters; ++letter)
      ptx::store_relaxed(place_of(letter), Words<kCount>{}.word);
  }

  [[nodiscard]] __device__ Words<kCount> operator[](int letter) const {
    Words<kCount> words = raw_[letter];
#pragma unroll
    for (std::uint32_t& word : words.word) word = ~word;
    return words;
  }

 private:
  Words<kCount> raw_[kLetters];
};

// A counter from which blocks claim numbers. Its top bit says whose turn it is of two mailboxes.
struct Claim {
  unsigned word;

  __device__ static Claim from(unsigned* counter) { return {atomicAdd(counter, 1)}; }

  [[nodiscard]] __device__ int number() const { return static_cast<int>(word & ~kTurn); }
  [[nodiscard]] __device__ int turn() const { return static_cast<int>(word / kTurn); }

  // Every block goes on until it has a number of `count` or more, and then calls this. The last to do so
  // readies the counter for the next launch.
  __device__ void end(unsigned* counter, int count) const {
    if (number() == count + static_cast<int>(gridDim.x) - 1) atomicExch(counter, ~word & kTurn);
  }

  static constexpr unsigned kTurn = 1U << 31;
};

}  // namespace fp8bench::moe
