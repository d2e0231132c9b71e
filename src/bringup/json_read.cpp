// The reading half of json.hpp.
#include <fmt/format.h>

#include <cmath>

#include "bringup/json.hpp"
#include "bringup/json_fields.hpp"
#include "core/errors.hpp"
#include "record/json_members.hpp"

namespace fp8bench::bringup {
namespace {

template <class T>
constexpr bool kIsOptional = false;
template <class T>
constexpr bool kIsOptional<std::optional<T>> = true;

class FieldReader {
 public:
  FieldReader(const Json& object, const char* name) : members_(object, name) {}

  template <class T>
  FieldReader& operator()(const char* key, T& member) {
    if constexpr (!kIsOptional<T>) members_.require({key});
    members_.get(key, member);
    return *this;
  }

  // A series, in which null stands for a reading that failed.
  FieldReader& operator()(const char* key, std::vector<double>& readings) {
    const Json* list = members_.find(key);
    if (list == nullptr || !list->is_array()) refuse(key, "must be a list");
    readings.assign(list->size(), NAN);
    for (std::size_t at = 0; at < readings.size(); ++at) {
      if (!(*list)[at].is_null()) fp8bench::read((*list)[at], key, readings[at]);
    }
    return *this;
  }

 private:
  Members members_;
};

}  // namespace

template <Record T>
static void read(const Json& json, const char* key, T& record) {
  FieldReader field(json, key);
  fields(record, field);
  if constexpr (std::is_same_v<T, Series>) {
    for (const auto list : kSeriesLists) {
      if ((record.*list).size() != record.time_s.size()) refuse(key, "must have lists of one length");
    }
  }
  if constexpr (std::is_same_v<T, SpeedGroup>) {
    if (record.tflops == 0 || record.memory_gbps == 0) refuse(key, "must have speeds above 0");
  }
}

namespace {

template <class T>
T parse_as(std::string_view text, const std::string& source, const char* member = nullptr) try {
  const Json json = parse_json(text);
  T value;
  if constexpr (Record<T>) {
    read(json, "report", value);
  } else {
    FieldReader(json, "report")(member, value);
  }
  return value;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", source, error.what()));
}

}  // namespace

NodeReport node_from_json(std::string_view text, const std::string& source) {
  return parse_as<NodeReport>(text, source);
}

GpuRecord gpu_from_json(std::string_view text) { return parse_as<GpuRecord>(text, "a worker's message"); }

Fleet fleet_from_json(std::string_view text, const std::string& source) {
  return parse_as<Fleet>(text, source);
}

Baseline baseline_from(const SavedReport& saved) {
  Baseline baseline;
  if (saved.kind == kNodeKind) {
    baseline = survey_fleet({digest_of(node_from_json(saved.text, saved.path), saved.path)}, {}).groups;
  } else if (saved.kind == kFleetKind || saved.kind == kBaselineKind) {
    baseline = parse_as<Baseline>(saved.text, saved.path, "groups");
  } else {
    throw InputError(
        fmt::format("{}: a report of kind \"{:.40}\" is no baseline for a bring-up; `fp8bench fleet "
                    "--write-baseline` makes one",
                    saved.path, saved.kind));
  }
  if (baseline.empty())
    throw InputError(saved.path + ": it has the speeds of no healthy GPU, so it is no baseline");
  return baseline;
}

}  // namespace fp8bench::bringup
