// Whether a verdict's figures come from a sample. Its notes say so, as those in every saved report do.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/verdict.hpp"

namespace fp8bench {

inline constexpr std::string_view kSampleNote = "predicted from ";

// `what` is such as "a sample of 8 x 8 outputs".
inline void note_sample(Verdict& verdict, const std::string& what) {
  verdict.notes.push_back(std::string(kSampleNote) + what);
}

inline bool is_sampled(const Verdict& verdict) {
  return std::any_of(verdict.notes.begin(), verdict.notes.end(),
                     [](const std::string& note) { return note.starts_with(kSampleNote); });
}

// What goes before such a figure, wherever one is shown.
inline const char* sample_mark(bool sampled) { return sampled ? "~" : ""; }

}  // namespace fp8bench
