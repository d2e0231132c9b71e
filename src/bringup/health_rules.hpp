// The rules on NVML's health counters. A counter that cannot be read gives `unknown`, never `pass`.
#pragma once

#include "bringup/record.hpp"

namespace fp8bench::bringup {

Check check_ecc(const GpuRecord& gpu);
Check check_row_remaps(const GpuRecord& gpu);
Check check_slowdowns(const GpuRecord& gpu);

}  // namespace fp8bench::bringup
