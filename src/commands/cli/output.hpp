// The flags that commands share, and where results go.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/cli/command.hpp"
#include "report/gate/gate.hpp"
#include "report/render/render.hpp"

namespace fp8bench {

// -o and --json.
class Output {
 public:
  // For a command whose result may also go to a .prom file.
  static Output with_metrics();

  // Appends the flags, which point into this object.
  void add_arguments(std::vector<Argument>& arguments);

  // Call before any work. Throws InputError for an unknown extension, or a path that cannot be written, is
  // given twice, is one of `inputs`, or holds JSON of another `kind` than the result's.
  void validate(std::string_view kind, const std::vector<std::filesystem::path>& inputs = {}) const;

  // The same for one more file that the command writes.
  void validate_beside(const std::filesystem::path& path, std::string_view kind,
                       const std::vector<std::filesystem::path>& inputs) const;

  // Throws InputError if a file is a shard or a node's report other than `part`, as part_held_by() names
  // them.
  void refuse_other_parts(const std::string& part) const;

  // For a result that has no other form: prints JSON, and throws InputError for a file of another format.
  void allow_only_json(const std::string& option);

  // For a result that has no metrics: throws InputError for a .prom file.
  void refuse_metrics() const;

  // The first .json file given to -o.
  [[nodiscard]] std::optional<std::filesystem::path> json_path() const;

  // Writes every file, then prints the table or JSON. One that cannot be written costs none of the others:
  // the user is told why, and the result is false.
  [[nodiscard]] bool write(const Presentation& result) const;
  // The same, but it prints nothing.
  [[nodiscard]] bool write_files(const Presentation& result) const;

 private:
  bool takes_metrics_ = false;
  bool json_ = false;
  std::vector<std::string> paths_;
};

// --strict, which each command explains in its own words, and --allow-declined.
struct Strictness {
  bool strict = false;
  bool allow_declined = false;

  [[nodiscard]] Argument allow_declined_argument() {
    return {"--allow-declined", &allow_declined,
            "With --strict, allow the skips that a plug-in itself asks for"};
  }
  // Throws InputError if the second flag comes without the first.
  void validate() const;
};

inline Argument versus_argument(std::optional<std::string>& versus) {
  return {"--versus", &versus,
          "The contender that speedups are against, or `fastest` (default: cublaslt, or else the fastest)",
          "KERNEL"};
}

// --max-slowdown and --force.
class GateFlags {
 public:
  void add_arguments(std::vector<Argument>& arguments);
  [[nodiscard]] bool has_limit() const { return max_slowdown_.has_value(); }
  // Throws InputError for a bad limit.
  [[nodiscard]] GateOptions options(const Strictness& strictness) const;

 private:
  std::optional<std::string> max_slowdown_;
  bool force_ = false;
};

// Runs `write`. If that throws CannotRun, tells the user why and returns false.
bool try_writing(const std::function<void()>& write);

// A failure outranks a signal (0 for none), which outranks the rest.
int exit_code_of(Ruling ruling, bool outputs_written, int signal = 0);

}  // namespace fp8bench
