fp8bench_library(render DEPENDS fp8bench_trend
  SOURCES changes.cpp charts.cpp columns.cpp forward_pass.cpp legend.cpp metrics.cpp present.cpp render.cpp scale.cpp
    speed_charts.cpp speed_summaries.cpp summaries.cpp trends.cpp write_data.cpp write_html.cpp write_markdown.cpp
    write_svg.cpp write_terminal.cpp)
