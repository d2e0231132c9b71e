// Gauges in Prometheus's text format, as node_exporter's textfile collector reads it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace fp8bench {

struct Gauge {
  std::string_view name;
  std::string_view help;
};

class Metrics {
 public:
  using Labels = std::map<std::string_view, std::string>;

  // An absent value is left out. The collector refuses a series that comes twice, so the higher value stays.
  void set(const Gauge& gauge, const Labels& labels, std::optional<double> value);

  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string_view help;
    std::map<std::string, double> values;  // by their labels, as written
  };

  std::map<std::string_view, Family> families_;
};

}  // namespace fp8bench
