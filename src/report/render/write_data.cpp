// A document for other programs: CSV and JUnit XML.
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <string_view>

#include "base/text/escape.hpp"
#include "report/render/writers.hpp"

namespace fp8bench::doc {
namespace {

const Table* main_table(const Document& document) {
  const Table* first = nullptr;
  for (const Block& block : document.blocks) {
    const auto* table = std::get_if<Table>(&block);
    if (table != nullptr && table->main) return table;
    if (first == nullptr) first = table;
  }
  return first;
}

std::string csv_field(const Cell& cell) {
  if (!cell.value) return escape_csv(cell.text);
  return std::isfinite(*cell.value) ? fmt::format("{}", *cell.value) : "";
}

// The common schema allows `skipped` on a suite but not on the root, and three decimals in a time.
std::string count_attributes(const std::vector<const TestCase*>& tests, double each_s, bool root) {
  std::map<Status, int> counts;
  for (const TestCase* test : tests) ++counts[test->result];
  return fmt::format(R"(tests="{}" failures="{}" errors="{}"{} time="{:.3f}")", tests.size(),
                     counts[Status::fail], counts[Status::error],
                     root ? "" : fmt::format(R"( skipped="{}")", counts[Status::skip]),
                     each_s * static_cast<double>(tests.size()));
}

std::string test_element(const TestCase& test, double seconds) {
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                                escape_markup(test.suite), escape_markup(test.name), seconds);
  if (test.result != Status::pass) {
    // Some servers show only the attribute, and others only the content.
    const char* tag = test.result == Status::fail   ? "failure"
                      : test.result == Status::skip ? "skipped"
                                                    : "error";
    xml += fmt::format(R"(<{0} message="{1}">{1}</{0}>)", tag, escape_markup(test.message));
  }
  if (!test.output.empty()) xml += fmt::format("<system-out>{}</system-out>", escape_markup(test.output));
  return xml + "</testcase>\n";
}

}  // namespace

std::string to_csv(const Document& document) {
  const Table* table = main_table(document);
  if (table == nullptr || table->columns.empty()) return "";
  std::string csv;
  for (const std::string& title : table->columns) csv.append(escape_csv(title)).append(",");
  csv.back() = '\n';
  for (const std::vector<Cell>& row : table->rows) {
    for (const Cell& cell : row) csv.append(csv_field(cell)).append(",");
    csv.back() = '\n';
  }
  return csv;
}

std::string to_junit(const Document& document) {
  std::vector<const TestCase*> all;
  std::map<std::string_view, std::vector<const TestCase*>> suites;
  for (const TestCase& test : document.tests) {
    all.push_back(&test);
    suites[test.suite].push_back(&test);
  }
  const double each_s = all.empty() ? 0 : document.duration_s / static_cast<double>(all.size());
  std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n",
                                escape_markup(document.title), count_attributes(all, each_s, true));
  for (const auto& [name, tests] : suites) {
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", escape_markup(name),
                       count_attributes(tests, each_s, false));
    for (const TestCase* test : tests) xml += test_element(*test, each_s);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace fp8bench::doc
