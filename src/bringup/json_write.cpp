// The writing half of json.hpp. Verdicts and summary figures are written for other programs, and never read.
#include "bringup/json.hpp"
#include "bringup/json_fields.hpp"
#include "bringup/speed.hpp"
#include "core/names.hpp"

namespace fp8bench::bringup {
namespace {

class FieldWriter {
 public:
  explicit FieldWriter(int indented_levels) : json_(indented_levels) { json_.begin_object(); }

  template <class T>
  FieldWriter& operator()(const char* key, const T& member) {
    json_.key(key);
    write(member);
    return *this;
  }

  template <class T>
  FieldWriter& operator()(const char* key, const std::optional<T>& member) {
    return member ? (*this)(key, *member) : *this;
  }

  FieldWriter& header(std::string_view kind) { return (*this)("schema", kReportSchema)("kind", kind); }

  std::string take() { return json_.end().take(); }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (Record<T>) {
      json_.begin_object();
      if constexpr (std::is_same_v<T, GpuRecord>) write_summary(value);
      fields(value, *this);
      json_.end();
    } else if constexpr (std::is_enum_v<T>) {
      json_.value(name_of(value));
    } else {
      json_.value(value);
    }
  }

  template <class T>
  void write(const std::vector<T>& items) {
    json_.begin_array();
    for (const T& item : items) write(item);
    json_.end();
  }

  void write(const ToolInfo& tool) { write_json(json_, tool); }

  void write_summary(const GpuRecord& gpu) {
    (*this)("verdict", grade_of(gpu.checks))("reasons", reasons_of(gpu.checks));
    (*this)("tflops", sustained(gpu.series.tflops))("share_of_unchecked", share_of_unchecked(gpu));
  }

  JsonWriter json_;
};

}  // namespace

std::string to_json(const NodeReport& report) {
  FieldWriter field(3);
  field.header(kNodeKind)("verdict", grade_of(report))("reasons", reasons_of(report.checks));
  field("injected", report.injected_sm.has_value());
  field("not_tested", std::vector<std::string>(kNotTested.begin(), kNotTested.end()));
  fields(report, field);
  return field.take();
}

std::string to_json(const GpuRecord& gpu) {
  FieldWriter field(0);
  fields(gpu, field);
  return field.take();
}

std::string to_json(const Fleet& fleet) {
  FieldWriter field(2);
  fields(fleet, field.header(kFleetKind)("verdict", grade_of(fleet)));
  return field.take();
}

std::string to_json(const Baseline& baseline) {
  return FieldWriter(3).header(kBaselineKind)("groups", baseline).take();
}

}  // namespace fp8bench::bringup
