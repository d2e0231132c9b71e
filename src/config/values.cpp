#include "config/values.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <climits>
#include <cmath>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kUuidDigits = 32;

using config::folded;
using config::trimmed;

[[noreturn]] void refuse(std::string_view where, std::string_view text, std::string_view cause) {
  throw InputError(fmt::format("{}{}{} {}", where, where.empty() ? "" : ": ", quoted_text(text), cause));
}

template <class Number>
std::optional<Number> to_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool remove_prefix(std::string& word, std::string_view prefix) {
  const bool found = word.starts_with(prefix);
  if (found) word.erase(0, prefix.size());
  return found;
}

// Puts the dashes back into the folded digits of a UUID, or of its start.
std::string with_dashes(std::string digits) {
  for (const std::size_t at : {8, 13, 18, 23}) {
    if (at < digits.size()) digits.insert(at, "-");
  }
  return digits;
}

}  // namespace

std::size_t parse_name(std::string_view text, const std::vector<std::string>& names, std::string_view where) {
  if (const auto index = config::find_name(text, names)) return *index;
  refuse(where, text,
         fmt::format("is not a choice{} The choices: {}", config::suggestion(text, names), joined(names)));
}

bool parse_bool(std::string_view text, std::string_view where) {
  const std::string word = folded(text);
  const std::optional<double> number = to_number<double>(text);
  if (word == "true" || word == "yes" || word == "on" || number == 1) return true;
  if (word == "false" || word == "no" || word == "off" || number == 0) return false;
  refuse(where, text, "is neither true nor false");
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most,
                           std::string_view where) {
  constexpr double kExactBelow = 0x1p53;
  const std::optional<double> real = to_number<double>(text);
  if (!real || *real != std::floor(*real)) refuse(where, text, "is not a whole number");
  std::optional<std::int64_t> value = to_number<std::int64_t>(text);
  // The flag value 4,096 would otherwise be the list of 4 and 96.
  if (value && text.size() == 3 && text.starts_with('0')) {
    refuse(where, text, "starts with a zero; write numbers without thousands separators");
  }
  if (!value && std::abs(*real) < kExactBelow) value = static_cast<std::int64_t>(*real);
  if (value ? *value < least : *real < 0)
    refuse(where, text, fmt::format("is too small: the least is {}", least));
  if (!value || *value > most) refuse(where, text, fmt::format("is over the limit of {}", most));
  return *value;
}

double parse_number(std::string_view text, std::string_view where) {
  const std::optional<double> value = to_number<double>(text);
  if (!value || *value < 0) refuse(where, text, "is not a finite number of 0 or more");
  return *value;
}

// A bare number under 1 could be a share or a percentage, and a wrong guess would be out a hundredfold.
double parse_percentage(std::string_view text, std::string_view where) {
  double percent = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, percent);
  const std::string_view unit(rest, end);
  if (error != std::errc() || !(unit.empty() || unit == "%" || unit == " %") ||
      !(percent >= 0 && percent < 1e6)) {
    throw InputError(fmt::format("{}: \"{}\" is not a percentage such as 5%", where, text));
  }
  if (unit.empty() && percent > 0 && percent < 1) {
    throw InputError(fmt::format("{2}: {0} is ambiguous; write {1:g}% or {0}%", text, 100 * percent, where));
  }
  return percent / 100;
}

std::int64_t parse_bytes(std::string_view text, std::string_view where) {
  constexpr std::array<std::pair<std::string_view, double>, 8> kUnits{{{"kib", 0x1p10},
                                                                       {"mib", 0x1p20},
                                                                       {"gib", 0x1p30},
                                                                       {"tib", 0x1p40},
                                                                       {"kb", 1e3},
                                                                       {"mb", 1e6},
                                                                       {"gb", 1e9},
                                                                       {"tb", 1e12}}};
  std::string word = lower_case(std::string(trimmed(text)));
  double unit = 1;
  for (const auto& [name, bytes] : kUnits) {
    if (!word.ends_with(name)) continue;
    word.resize(word.size() - name.size());
    unit = bytes;
    break;
  }
  const double bytes = to_number<double>(word).value_or(-1) * unit;
  if (bytes < 0 || bytes > 0x1p53)
    refuse(where, text, "is not a number of bytes, such as 4096, 60GB or 56GiB");
  return std::llround(bytes);
}

int parse_sm(std::string_view text, std::string_view where) {
  constexpr int kFirstWithFp8 = 89;
  constexpr int kLargestMajor = 29;
  std::string word = folded(text);
  remove_prefix(word, "sm");
  remove_prefix(word, "compute");
  if (word.ends_with('a') || word.ends_with('f')) word.pop_back();
  const double number = trimmed(text).starts_with('-') ? 0 : to_number<double>(word).value_or(0);
  const double sm = number <= kLargestMajor ? number * 10 : number;
  if (sm < 1 || sm > 9999 || std::abs(sm - std::round(sm)) > 1e-6) {
    refuse(where, text, "is not an SM version, such as 90, 9.0 or sm_90");
  }
  const auto version = static_cast<int>(std::lround(sm));
  if (version < kFirstWithFp8) refuse(where, text, "has no FP8 tensor cores; the least target_sm is 89");
  return version;
}

std::string as_uuid(std::string_view text) {
  std::string word = folded(text);
  const bool is_mig = remove_prefix(word, "mig");
  const bool has_prefix = is_mig || remove_prefix(word, "gpu");
  const bool fits = has_prefix ? !word.empty() && word.size() <= kUuidDigits : word.size() == kUuidDigits;
  if (!fits || !is_hex(word)) return "";
  return (is_mig ? "MIG-" : "GPU-") + with_dashes(word);
}

DeviceChoice parse_device(std::string_view text, std::string_view where) {
  using Kind = DeviceChoice::Kind;
  std::string word = folded(text);
  if (word == "cpu") return {.kind = Kind::cpu};
  if (word == "auto") return {.kind = Kind::automatic};
  if (word == "gpu" || word == "cuda") return {};
  if (remove_prefix(word, "cuda:") || remove_prefix(word, "gpu:")) text = text.substr(text.find(':') + 1);
  if (word.size() != kUuidDigits && to_number<double>(text)) {
    return {.index = static_cast<int>(parse_integer(text, 0, INT_MAX, where))};
  }
  const std::string uuid = as_uuid(word);
  if (uuid.empty()) refuse(where, text, "is not a device: give a GPU's index or UUID, 'cpu' or 'auto'");
  return {.kind = Kind::uuid, .uuid = uuid};
}

ScaleChoice parse_scale(std::string_view text, std::string_view where) {
  static const std::vector<std::string> kNames{"dynamic", "static"};
  if (const auto index = config::find_name(text, kNames))
    return {*index == 0 ? ScaleSource::dynamic : ScaleSource::calibrated};
  if (!to_number<double>(text)) {
    refuse(where, text, "is not dynamic, static or a number" + config::suggestion(text, kNames));
  }
  // Kernels multiply by the reciprocal, which must be finite too.
  const float value = to_number<float>(text).value_or(0);
  if (value <= 0 || !std::isnormal(value)) refuse(where, text, "is not a scale: give 1.2e-38 to 3.4e38");
  return {ScaleSource::given, value};
}

}  // namespace fp8bench
