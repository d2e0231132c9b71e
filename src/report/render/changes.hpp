// A comparison for readers.
#pragma once

#include <functional>
#include <vector>

#include "report/gate/gate.hpp"
#include "report/render/document.hpp"
#include "report/render/render.hpp"

namespace fp8bench {

doc::Tone tone_of(Change change, bool gated);

// Such as "+6.0%".
doc::Cell ratio_cell(std::optional<double> ratio);

// Such as "2 slower, 48 same". It is empty if every count is 0.
std::string verdict_counts(const std::function<std::size_t(Change)>& count_of);

// The ruling, with the baseline's commit and the count of each verdict.
doc::Paragraph gate_totals(const Comparison& comparison);

// Why the reports are not comparable, the geometric mean, and the notes.
doc::List gate_remarks(const Comparison& comparison);

// The most urgent first. CSV, HTML and races have every row; otherwise those with nothing to say are left
// out.
doc::Table change_table(const Comparison& comparison, OutputFormat format);

std::vector<doc::TestCase> change_tests(const Comparison& comparison);

}  // namespace fp8bench
