// A comparison for readers and for other programs.
#pragma once

#include <vector>

#include "report/document.hpp"
#include "report/gate.hpp"
#include "report/json_writer.hpp"
#include "report/render.hpp"

namespace fp8bench {

// The ruling, with the count of each verdict.
doc::Paragraph gate_totals(const Comparison& comparison);

// Why the reports are not comparable, the geometric mean, and the notes.
doc::List gate_remarks(const Comparison& comparison);

// The most urgent first. CSV and HTML have every row; the other formats leave out those with nothing to say.
doc::Table change_table(const Comparison& comparison, OutputFormat format);

std::vector<doc::TestCase> change_tests(const Comparison& comparison);

// Into an open object.
void write_comparison_members(JsonWriter& json, const Comparison& comparison);

}  // namespace fp8bench
