// The configs and models that come with the program.
#pragma once

#include <filesystem>
#include <string>

namespace fp8bench::config {

// `given` if it exists, or else the shipped config that it names, as "smoke" and "configs/smoke.json" do.
std::filesystem::path find_config(const std::string& given);

// The config.json of the shipped model with this name, in any spelling; empty if there is none.
std::filesystem::path find_shipped_model(const std::string& name);
// The end of a message about a name that was not found.
std::string shipped_model_hint(const std::string& name);

}  // namespace fp8bench::config
