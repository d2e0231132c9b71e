// Small reports with round figures, for tests that need to know the right answer.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "report/record/roles.hpp"
#include "report/render/present.hpp"

namespace fp8bench::test {

// A passed, timed GEMM of M x 4096 x 4096 with tensor scales. It is compute-bound from M = 512.
inline Row gemm_row(std::int64_t m, const std::string& kernel, double time_us) {
  const double flops = 2.0 * static_cast<double>(m) * 4096 * 4096;
  const double bytes = 4096.0 * 4096 + 3.0 * static_cast<double>(m) * 4096;
  return {.id = "gemm/" + std::to_string(m) + "x4096x4096/tensor/bf16",
          .fields = {{"op", "gemm"},
                     {"m", m},
                     {"n", 4096},
                     {"k", 4096},
                     {"dtype", "bf16"},
                     {"granularity", "tensor"},
                     {"accumulate", "precise"}},
          .kernel = kernel,
          .variant = "usual",
          .verdict = {.accuracy = Accuracy{Match::exact, "sm90-precise", m * 4096, 0, 0, 0.0017, 0.037}},
          .time_us = TimeUs{time_us, time_us * 0.998, time_us * 1.002},
          .sm_clock_mhz = 1980,
          .tflops = flops / time_us / 1e6,
          .gbps = bytes / time_us / 1e3,
          .role = role_by_name(kernel),
          .control = kernel == "cublaslt"};
}

// Ours takes M + 10 microseconds, and cuBLASLt a quarter more.
inline Report gemm_report(const std::vector<std::int64_t>& sizes = {1, 2, 4, 8, 16, 32, 64, 128, 2048,
                                                                    4096}) {
  Report report{.name = "sample",
                .config_digest = "digest",
                .tool = {"0.1.0", "abc123", "13.0", "13.1.0"},
                .device = {"NVIDIA H100 80GB HBM3", 90, 132, "GPU-1", "580.1", 700, Ceilings{1700, 3200}},
                .timing = TimingMethod()};
  for (const std::int64_t m : sizes) {
    const double time_us = static_cast<double>(m) + 10;
    report.rows.push_back(gemm_row(m, "fp8bench", time_us));
    report.rows.back().speedup = 1.25;
    report.rows.push_back(gemm_row(m, "cublaslt", time_us * 1.25));
  }
  return report;
}

// Alone, ours takes as long as cuBLASLt.
inline Report with_alone_times(Report report) {
  for (std::size_t index = 0; index < report.rows.size(); index += 2) {
    report.rows[index].variant_alone = "plain";
    report.rows[index].time_alone_us = report.rows[index + 1].time_us;
    report.rows[index].speedup_alone = 1;
  }
  return report;
}

inline void set_status(Row& row, Status status, const std::string& reason) {
  row = {.id = row.id,
         .fields = row.fields,
         .kernel = row.kernel,
         .variant = row.variant,
         .verdict = {status, reason},
         .role = row.role};
}

inline void slow_down(TimeUs& time, double factor) {
  for (double* figure : {&time.median, &time.low, &time.high}) *figure *= factor;
  for (double& sample : time.samples) sample *= factor;
}

inline void slow_down(Row& row, double factor) { slow_down(*row.time_us, factor); }

inline Report slowed(Report report, double factor) {
  for (Row& row : report.rows) slow_down(row, factor);
  return report;
}

// Our row at `index` and cuBLASLt's after it.
inline void disturb_case(Report& report, std::size_t index) {
  for (Row* row : {&report.rows[index], &report.rows[index + 1]}) {
    slow_down(*row, 3);
    row->disturbed = true;
  }
  report.rows[index].speedup = 2.96;
}

inline std::string terminal_text(const Presentation& result) {
  return render_terminal(result.document(OutputFormat::terminal), false);
}

// The rows of a summary's table, with | between the cells.
inline std::vector<std::string> table_rows(const std::vector<doc::Block>& summary) {
  std::vector<std::string> rows;
  for (const std::vector<doc::Cell>& cells : std::get<doc::Table>(summary.at(1)).rows) {
    std::string& row = rows.emplace_back();
    for (const doc::Cell& cell : cells) row += cell.text + "|";
  }
  return rows;
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess() << "found \"" << part << '"';
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text.substr(0, 4000);
}

}  // namespace fp8bench::test
