// A user's own JSON value, which is only carried along.
#pragma once

#include <string>

namespace fp8bench {

struct JsonText {
  std::string text;  // empty where there is none

  friend bool operator==(const JsonText&, const JsonText&) = default;
};

}  // namespace fp8bench
