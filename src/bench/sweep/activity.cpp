#include "bench/sweep/activity.hpp"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "base/os/clock.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {

struct Activity::Shared {
  std::array<char, 256> kernel{};
  double named_at_s = 0;
  double earlier_turns_s = 0;
  std::size_t variant_turns = 0;
};

Activity::Activity() {
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  shared_ = new (memory) Shared;
}

Activity::~Activity() { munmap(shared_, sizeof(Shared)); }

void Activity::begin_case() {
  spent_s_.clear();
  *shared_ = {.named_at_s = steady_seconds()};
}

void Activity::now_running(const std::string& kernel) {
  spent_s_[this->kernel()] = kernel_time_s();
  Shared next{.named_at_s = steady_seconds(),
              .earlier_turns_s = spent_s_[kernel],
              .variant_turns = shared_->variant_turns};
  if (is_plugin_variant(kernel) && std::exchange(last_variant_, kernel) != kernel) ++next.variant_turns;
  kernel.copy(next.kernel.data(), next.kernel.size());
  *shared_ = next;
}

std::string Activity::kernel() const {
  return {shared_->kernel.data(), strnlen(shared_->kernel.data(), shared_->kernel.size())};
}

std::size_t Activity::variant_turns() const { return shared_->variant_turns; }

double Activity::kernel_time_s() const {
  return shared_->earlier_turns_s + (steady_seconds() - shared_->named_at_s);
}

}  // namespace fp8bench
