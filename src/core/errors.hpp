// The two ways in which a command gives up. Only src/cli turns them into exit codes.
#pragma once

#include <stdexcept>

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

}  // namespace fp8bench
