// One sweep for one op: the settings that apply to it, and the product of their axes.
#pragma once

#include <functional>
#include <vector>

#include "config/settings.hpp"
#include "config/workloads.hpp"

namespace fp8bench::config {

class Grid {
 public:
  // `settings` has each key once, in the order of all_keys(). Throws InputError where sizes clash or are
  // missing.
  Grid(const Operation& op, std::vector<const Setting*> settings, const Node& sweep, WorkloadReader& reader,
       bool on_cpu);

  // What is left of the settings without those that the op does not use, and those that others override.
  [[nodiscard]] const std::vector<const Setting*>& settings() const { return settings_; }
  // Duplicates and impossible combinations included. A double, since it may be astronomical.
  [[nodiscard]] double size() const;
  [[nodiscard]] bool assumes_m() const;

  // `workload` may be null.
  using Visitor = std::function<void(Draft& draft, const Workload* workload)>;
  void for_each_point(const Visitor& visit) const;

 private:
  [[nodiscard]] unsigned sizes_of(const Setting& setting) const;
  [[nodiscard]] std::size_t length_of(const Setting& setting) const;
  void drop_replaced_keys();
  void drop_overridden_sizes();
  void apply(const Setting& setting, std::size_t index, Draft& draft) const;

  const Operation* op_;
  bool has_n_;
  bool on_cpu_;
  bool has_m_ = false;
  std::vector<const Setting*> settings_;
  std::vector<Workload> workloads_;
};

}  // namespace fp8bench::config
