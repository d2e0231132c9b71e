// One result in every output format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "report/render/document.hpp"

namespace fp8bench {

enum class OutputFormat : std::uint8_t { terminal, json, csv, markdown, junit, html, svg, prometheus };

constexpr auto names_of(OutputFormat /*tag*/) {
  using enum OutputFormat;
  return named<OutputFormat>({{terminal, "terminal"},
                              {json, ".json"},
                              {csv, ".csv"},
                              {markdown, ".md"},
                              {junit, ".xml"},
                              {html, ".html"},
                              {svg, ".svg"},
                              {prometheus, ".prom"}});
}

// By the extension, in any letter case. Throws InputError for an unknown one.
OutputFormat output_format_of(const std::filesystem::path& path);

// How a command's result is shown. Each function is called only when its format is wanted.
struct Presentation {
  std::function<std::string()> json;
  std::function<doc::Document(OutputFormat)> document;  // may ignore the format
  std::function<std::string()> metrics;                 // only where the command takes .prom
};

// The content of the file `path`.
std::string render_file(const Presentation& result, const std::filesystem::path& path);

std::string render_terminal(const doc::Document& document, bool colour);

}  // namespace fp8bench
