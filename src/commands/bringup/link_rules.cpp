#include "commands/bringup/link_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text/text.hpp"
#include "commands/bringup/card_models.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;
using Peers = std::vector<const Links*>;

// The median of a figure among the peers that have it.
template <class Figure>
std::optional<double> usual(const Peers& peers, Figure Links::*figure) {
  std::vector<double> known;
  for (const Links* peer : peers) {
    if (const std::optional<double> value = peer->*figure) known.push_back(*value);
  }
  return known.empty() ? std::nullopt : std::optional(median(known));
}

// NVML's highest generation and width allow for the slot.
Check check_pcie(const Links& links, const Peers& peers) {
  if (describe_pcie(links).empty()) return {"pcie", skip, "the link cannot be read"};
  const std::string link = "the PCIe link ran at " + describe_pcie(links);
  const std::optional<double> generation = usual(peers, &Links::pcie_generation);
  const std::optional<double> width = usual(peers, &Links::pcie_width);
  const bool slower = links.pcie_generation < generation, narrower = links.pcie_width < width;
  if (!slower && !narrower) return {"pcie", pass, link};
  const bool could_do_more = (slower && links.pcie_generation < links.max_pcie_generation) ||
                             (narrower && links.pcie_width < links.max_pcie_width);
  return {"pcie", could_do_more ? fail : warn,
          fmt::format("{}, and those of the node's other GPUs at Gen {:g} x{:g}", link,
                      generation.value_or(0), width.value_or(0))};
}

Check check_replays(const GpuRecord& gpu, const Links& links) {
  constexpr double kMostInATest = 80, kMostInAMinute = 8;
  if (!links.pcie_replays) return {"pcie_replays", skip, "the counter cannot be read"};
  const double minutes = gpu.series.time_s.empty() ? 0 : gpu.series.time_s.back() / 60;
  const bool many =
      static_cast<double>(*links.pcie_replays) > std::max(kMostInATest, kMostInAMinute * minutes);
  return {"pcie_replays", many ? warn : pass,
          fmt::format("the PCIe link repeated {} packets during the test", *links.pcie_replays)};
}

Check check_nvlink(const Links& links, const Peers& peers) {
  const double theirs = usual(peers, &Links::nvlinks).value_or(0);
  const std::string active = fmt::format("{} NVLinks are active", links.nvlinks);
  if (links.lost_nvlinks > 0)
    return {"nvlink", fail, fmt::format("{} NVLinks went down during the test", links.lost_nvlinks)};
  if (links.nvlinks < theirs)
    return {"nvlink", fail, fmt::format("{}, but {:g} on the node's other GPUs", active, theirs)};
  return {"nvlink", links.nvlinks > 0 ? pass : skip, active};
}

Check check_fabric(const Links& links) {
  if (!links.fabric) return {"fabric", skip, "there is no NVLink fabric, or it cannot be read"};
  switch (*links.fabric) {
    case Fabric::joined: return {"fabric", pass, "the GPU has joined the NVLink fabric"};
    case Fabric::joining: return {"fabric", warn, "the GPU has not yet joined the NVLink fabric"};
    case Fabric::degraded: return {"fabric", warn, "the NVLink fabric reports a degraded link or route"};
    default: return {"fabric", fail, "the GPU failed to join the NVLink fabric"};
  }
}

// A program's own bug can raise these. If it was our worker's kernel that faulted, `worker` fails.
Check check_xids(const Links& links) {
  constexpr std::array kOfPrograms{13, 31, 43, 45, 68, 109};
  if (!links.xids) return {"xid", skip, "Xid events cannot be read"};
  if (links.xids->empty()) return {"xid", pass, "the driver raised no Xid during the test"};
  const bool of_programs =
      std::ranges::all_of(*links.xids, [&](int xid) { return std::ranges::count(kOfPrograms, xid) > 0; });
  return {"xid", of_programs ? warn : fail,
          fmt::format("the driver raised Xid {} during the test", fmt::join(*links.xids, ", "))};
}

Check check_copies(const Links& links) {
  if (!links.wrong_copies.empty()) return {"copies", fail, joined(links.wrong_copies, "; ")};
  if (!links.from_host_gbps && !links.to_peer_gbps) return {"copies", skip, "nothing was copied"};
  return {"copies", pass, "every copy arrived whole"};
}

// A lost generation or half the lanes would halve a rate. Shared switches and distant host memory cost less.
Check check_copy_speed(const Links& links, const Peers& peers) {
  constexpr double kLeastShare = 0.6;
  constexpr std::array<std::pair<std::optional<double> Links::*, const char*>, 3> kWays{
      {{&Links::to_host_gbps, "to the host"},
       {&Links::from_host_gbps, "from the host"},
       {&Links::to_peer_gbps, "to another GPU"}}};
  bool compared = false;
  std::vector<std::string> slow;
  for (const auto& [rate, way] : kWays) {
    const std::optional<double> own = links.*rate, theirs = usual(peers, rate);
    if (!own || !theirs) continue;
    compared = true;
    if (*own < kLeastShare * *theirs) {
      slow.push_back(fmt::format("copies {} ran at {:.0f} GB/s, and the node's other GPUs' at {:.0f}", way,
                                 *own, *theirs));
    }
  }
  if (!slow.empty()) return {"copy_speed", warn, joined(slow, "; ")};
  if (!compared) return {"copy_speed", skip, "it takes the copies of two GPUs of one model"};
  return {"copy_speed", pass, "its copies were about as fast as those of the node's other GPUs"};
}

}  // namespace

std::string describe_pcie(const Links& links) {
  if (!links.pcie_generation || !links.pcie_width) return "";
  return fmt::format("Gen {} x{}", *links.pcie_generation, *links.pcie_width);
}

std::vector<Check> check_links(const GpuRecord& gpu, const NodeReport& report) {
  if (!gpu.links) return {};
  Peers peers;
  for (const GpuRecord& other : report.gpus) {
    if (!report.mixed && other.links && other.inventory.index != gpu.inventory.index &&
        model_of(other.inventory.name) == model_of(gpu.inventory.name))
      peers.push_back(&*other.links);
  }
  const Links& links = *gpu.links;
  return {check_pcie(links, peers),      check_replays(gpu, links), check_nvlink(links, peers),
          check_fabric(links),           check_xids(links),         check_copies(links),
          check_copy_speed(links, peers)};
}

}  // namespace fp8bench::bringup
