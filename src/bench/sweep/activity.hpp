// What a worker is doing, kept where its parent can still read it after a crash or a hang.
#pragma once

#include <map>
#include <string>

namespace fp8bench {

class Activity {
 public:
  Activity();  // before the fork
  ~Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;

  // For the worker. Neither makes a system call, so they can be used between timing samples.
  void begin_case();
  void now_running(const std::string& kernel);

  // For the parent: the kernel last named, and all the time that it has had in this case.
  [[nodiscard]] std::string kernel() const;
  [[nodiscard]] double kernel_time_s() const;
  // How often the case has moved on to another of a plug-in's variants.
  [[nodiscard]] std::size_t variant_turns() const;

 private:
  struct Shared;

  Shared* shared_;
  std::map<std::string, double> spent_s_;
  std::string last_variant_;
};

}  // namespace fp8bench
