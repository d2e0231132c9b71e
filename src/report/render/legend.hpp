// What a reader must know to understand a run's figures. Each term is explained here, and nowhere else on a
// page.
#pragma once

#include "report/record/record.hpp"
#include "report/render/document.hpp"

namespace fp8bench {

// How the figures came about.
doc::Paragraph method_of(const Report& report);

// What the times and speedups are, and the report's notes.
doc::List legend_of(const Report& report);

// What the short titles of the table of results stand for.
doc::Paragraph column_legend(const Report& report);

}  // namespace fp8bench
