#include "commands/bringup/not_tested.hpp"

#include <algorithm>

#include "commands/bringup/link_rules.hpp"

namespace fp8bench::bringup {

std::vector<std::string> list_not_tested(const NodeReport& report) {
  std::vector<std::string> left{"FP64", "NCCL", "the network"};
  const auto add_if = [&](bool untested, const std::string& what) {
    if (untested && std::ranges::count(left, what) == 0) left.push_back(what);
  };
  for (const GpuRecord& gpu : report.gpus) {
    const Links links = gpu.links.value_or(Links{});
    add_if(!gpu.memory, "the memory");
    add_if(describe_pcie(links).empty(), "PCIe's generation and width");
    add_if(!links.pcie_replays, "PCIe replays");
    add_if(links.nvlinks == 0, "NVLink");
    add_if(!links.fabric, "the NVLink fabric");
    add_if(!links.xids, "Xid events");
    add_if(!links.from_host_gbps, "copies to and from the host");
    add_if(!links.to_peer_gbps || gpu.shared, "copies between GPUs");
  }
  return left;
}

}  // namespace fp8bench::bringup
