// A report's rows by their keys, and each case's control.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "report/gate/speed_evidence.hpp"
#include "report/record/groups.hpp"
#include "report/record/row_index.hpp"

namespace fp8bench {

// It refers to the report, which must stay where it is.
class IndexedReport {
 public:
  explicit IndexedReport(const Report& report) : report_(report), index_(report.rows) {
    for (const Row& row : report.rows) {
      if (row.control && has_sound_time(row)) controls_.emplace(row.id, &row);
    }
  }

  // Of the same kernel on the same case.
  [[nodiscard]] std::optional<Measurement> find(const Row& like) const {
    const Row* row = index_.find(like.id, like.kernel);
    if (row == nullptr) return std::nullopt;
    return measurement(*row);
  }

  [[nodiscard]] Measurement measurement(const Row& row) const {
    return {&row, controls_.contains(row.id) ? controls_.at(row.id) : nullptr, &report_};
  }

 private:
  const Report& report_;
  RowIndex index_;
  std::unordered_map<std::string_view, const Row*> controls_;
};

}  // namespace fp8bench
