#include "commands/bringup/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "commands/bringup/card_models.hpp"
#include "commands/bringup/speed.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

// Unless the node is mixed on purpose, power limits may differ: a card that is capped below its neighbours
// holds them all back.
bool is_peer(const GpuRecord& gpu, const GpuRecord& other, bool mixed) {
  const auto model = [&](const Inventory& card) {
    return mixed ? describe_model(card.name, card.power_limit_w) : card.name;
  };
  return comparable_speeds(other) && model(other.inventory) == model(gpu.inventory) &&
         (!mixed || other.method == gpu.method);
}

Check check_node_speed(const Speeds& speeds, const std::vector<const GpuRecord*>& peers) {
  if (peers.empty()) return {"node_speed", skip, "no other GPU of this model finished"};
  std::vector<Speeds> theirs;
  theirs.reserve(peers.size());
  for (const GpuRecord* peer : peers) theirs.push_back(*comparable_speeds(*peer));
  return check_speeds("node_speed", speeds, median_speeds(theirs), kPeerLimits,
                      "the median of the node's other GPUs");
}

Check check_temperature(const GpuRecord& gpu, const std::vector<const GpuRecord*>& peers) {
  // Wide enough for an air-cooled node, whose rear cards get the air of the front ones.
  constexpr double kMuchHotterC = 20;
  std::vector<double> theirs;
  for (const GpuRecord* peer : peers) {
    if (const std::optional<double> celsius = sustained(peer->series.temperature_c))
      theirs.push_back(*celsius);
  }
  const std::optional<double> own = sustained(gpu.series.temperature_c);
  if (!own || theirs.empty()) return {"temperature", skip, "it takes the readings of two GPUs of one model"};
  const double usual = median(theirs);
  return {
      "temperature", *own - usual >= kMuchHotterC ? warn : pass,
      fmt::format("its temperature was {:.0f} °C, and that of the node's other GPUs {:.0f} °C", *own, usual)};
}

// Where two models are equally common, both stand out.
Check check_model(const GpuRecord& gpu, const NodeReport& report) {
  const auto count_of = [&](const GpuRecord& like) {
    return std::ranges::count_if(report.gpus, [&](const GpuRecord& other) {
      return model_of(other.inventory.name) == model_of(like.inventory.name);
    });
  };
  const std::string model = model_of(gpu.inventory.name);
  for (const GpuRecord& other : report.gpus) {
    const std::string theirs = model_of(other.inventory.name);
    if (theirs == model || count_of(other) < count_of(gpu)) continue;
    return {"node_model", report.mixed ? skip : warn,
            fmt::format("the model is {}, but GPU {} is {}", model, other.inventory.index, theirs)};
  }
  return {"node_model", pass, "it is of the node's usual model"};
}

}  // namespace

std::vector<Check> check_against_neighbours(const GpuRecord& gpu, const NodeReport& report) {
  std::vector<Check> checks;
  if (const std::optional<Speeds> speeds = comparable_speeds(gpu)) {
    std::vector<const GpuRecord*> peers;
    for (const GpuRecord& other : report.gpus) {
      if (&other != &gpu && is_peer(gpu, other, report.mixed)) peers.push_back(&other);
    }
    checks = {check_node_speed(*speeds, peers), check_temperature(gpu, peers)};
  }
  checks.push_back(check_model(gpu, report));
  return checks;
}

}  // namespace fp8bench::bringup
