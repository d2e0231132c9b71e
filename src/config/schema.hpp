// The JSON Schema of configs, which configs/schema.json holds a copy of.
#pragma once

#include <string>

namespace fp8bench {

// It knows canonical spellings only.
std::string config_schema();

}  // namespace fp8bench
