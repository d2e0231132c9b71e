// A comparison as JSON, both ways.
#include "record/json.hpp"
#include "record/json_members.hpp"

namespace fp8bench {
namespace {

// Each calls visit(key, field) for the members of one object, to read them or to write them.
void mean_fields(auto& mean, const auto& visit) {
  visit("verdict", mean.change);
  visit("reason", mean.reason);
  visit("rows", mean.rows);
  visit("time_ratio", mean.time_ratio);
  visit("limit", mean.limit);
}

void change_fields(auto& row, const auto& visit) {
  visit("id", row.id);
  visit("kernel", row.kernel);
  visit("verdict", row.change);
  visit("reason", row.reason);
  visit("gated", row.gated);
  visit("baseline_us", row.baseline_us);
  visit("current_us", row.current_us);
  visit("time_ratio", row.time_ratio);
  visit("machine_ratio", row.machine_ratio);
  visit("noise", row.noise);
  visit("baseline_alone_us", row.baseline_alone_us);
  visit("current_alone_us", row.current_alone_us);
  visit("time_alone_ratio", row.time_alone_ratio);
  visit("also_slower", row.also_slower);
  visit("blocking", row.blocking);
  visit("disturbed", row.disturbed);
}

void comparison_fields(auto& comparison, const auto& visit) {
  visit("ruling", comparison.ruling);
  visit("reason", comparison.reason);
  visit("baseline_commits", comparison.baseline_commits);
  visit("differences", comparison.differences);
  visit("notes", comparison.notes);
  visit("max_slowdown", comparison.options.max_slowdown);
  visit("force", comparison.options.force);
  visit("strict", comparison.options.strict);
  visit("geometric_mean_alone", comparison.mean_alone);
  visit("geometric_mean", comparison.mean);
}

struct FieldWriter {
  JsonWriter& json;

  template <class T>
  void operator()(const char* key, const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      json.member(key, name_of(value));
    } else {
      json.member(key, value);
    }
  }

  void operator()(const char* key, const std::optional<MeanChange>& mean) const {
    if (!mean) return;
    json.key(key).begin_object();
    mean_fields(*mean, *this);
    json.end();
  }
};

struct FieldReader {
  Members members;

  void operator()(const char* key, auto& value) const { members.get(key, value); }
};

}  // namespace

void read(const Json& json, const char* key, MeanChange& mean) {
  mean_fields(mean, FieldReader{{json, key}});
}

void read(const Json& json, const char* key, RowChange& row) {
  Members(json, key).require({"id", "kernel", "verdict"});
  change_fields(row, FieldReader{{json, key}});
}

void read(const Json& json, const char* key, Comparison& comparison) {
  Members(json, key).require({"ruling"});
  comparison_fields(comparison, FieldReader{{json, key}});
}

void write_comparison_members(JsonWriter& json, const Comparison& comparison) {
  comparison_fields(comparison, FieldWriter{json});
  json.member("comparable", comparison.differences.empty()).key("counts").begin_object();
  for (const auto& [change, name] : names_of(Change{})) json.member(name, count_changes(comparison, change));
  json.end().key("changes").begin_array();
  for (const RowChange& row : comparison.changes) {
    change_fields(row, FieldWriter{json.begin_object()});
    json.end();
  }
  json.end();
}

}  // namespace fp8bench
