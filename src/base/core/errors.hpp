// The two ways in which a command gives up. Only commands/cli turns them into exit codes.
#pragma once

#include <stdexcept>
#include <string>

namespace fp8bench {

// Bad usage or bad input. The message names the file, the place, the cause and, where there is one, the
// remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The input is fine, but the work cannot be done or decided here: no usable GPU, a full disk.
class CannotRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Returns work(), and opens the message of its InputError with `where`.
auto naming(const std::string& where, const auto& work) try {
  return work();
} catch (const InputError& error) {
  throw InputError(where + ": " + error.what());
}

}  // namespace fp8bench
