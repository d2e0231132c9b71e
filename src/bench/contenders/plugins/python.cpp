#include "bench/contenders/plugins/python.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "base/core/errors.hpp"
#include "base/json/fields.hpp"
#include "base/os/messages.hpp"
#include "base/text/text.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

// As hexadecimal bytes, since a path need not be UTF-8.
std::string path_in_json(const std::filesystem::path& path) {
  std::string digits;
  for (const char letter : path.native()) digits += fmt::format("{:02x}", static_cast<unsigned char>(letter));
  return digits;
}

std::filesystem::path path_from_json(const std::string& digits) {
  std::string path;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    path += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return path;
}

void require_known_parameters(const std::string& op, const std::vector<std::string>& parameters) {
  std::vector<std::string> known = operation_named(op).parameters;
  known.emplace_back("case");
  for (const std::string& parameter : parameters) {
    if (std::count(known.begin(), known.end(), parameter) > 0) continue;
    throw InputError(fmt::format("{}() has the unknown parameter '{}'{} It may take {}", op, parameter,
                                 did_you_mean(likely_choice(parameter, known)), joined(known)));
  }
}

// A function that Python has made ready for one case. The graphs that captured it use memory that it holds.
class OpenFunction : public std::enable_shared_from_this<OpenFunction> {
 public:
  OpenFunction(const Json& request, Call call) : handle_(ask_python(request)), call_(std::move(call)) {}
  OpenFunction(const OpenFunction&) = delete;
  OpenFunction& operator=(const OpenFunction&) = delete;

  ~OpenFunction() {
    // After a fault PyTorch would abort here, and the fault's message would be lost.
    if (std::uncaught_exceptions() > 0) return;
    try {
      ask_python({{"do", "close"}, {"handle", handle_}});
    } catch (const std::exception& error) {
      tell_user(error.what());
    }
  }

  [[nodiscard]] Launch closure(const char* action, const Tensors& tensors) const {
    Json request{{"do", action}, {"handle", handle_}};
    for (const CallTensor& it : call_.tensors)
      request["addresses"][it.name] = reinterpret_cast<std::uintptr_t>(tensors.data(it.tensor));
    return [request, in_use = shared_from_this()](CUstream_st* stream) mutable {
      request["stream"] = reinterpret_cast<std::uintptr_t>(stream);
      ask_python(request);
    };
  }

 private:
  int handle_;
  Call call_;
};

}  // namespace

PluginInfo inspect_python(const std::filesystem::path& path) {
  Json found;
  try {
    found = ask_python({{"do", "inspect"}, {"path", path_in_json(path)}, {"ops", operation_names()}});
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
  PluginInfo info{.name = path.stem(), .variant = found["variant"]};
  read_json(found["functions"], "functions", info.functions);
  read_json(found["search_path"], "search_path", info.search_path);
  read_json(found["singletons"], "singletons", info.singletons);
  std::vector<std::filesystem::path> files{path};
  for (const Json& source : found["sources"]) files.push_back(path_from_json(source));
  info.digest = digest_of_files(files);
  if (info.functions.empty())
    throw InputError("it has no function that is named after an operation: " + joined(operation_names()));
  for (const auto& [op, parameters] : info.functions) require_known_parameters(op, parameters);
  return info;
}

StepOffer python_offer(const std::filesystem::path& path, const PluginInfo& info, const Call& call,
                       const OfferRequest& request, bool may_return) {
  Json opening{{"do", "open"},
               {"path", path_in_json(path)},
               {"search_path", info.search_path},
               {"op", call.op},
               {"device", request.gpu.index},
               {"case", json_of(call.fields)},
               {"may_return", may_return}};
  for (const CallTensor& it : call.tensors) {
    opening["tensors"][it.name] = {
        {"type", it.type}, {"shape", it.shape}, {"strides", it.strides}, {"is_result", it.is_result}};
  }
  const auto function = std::make_shared<OpenFunction>(opening, call);
  const auto binding = [&](const char* action) {
    return [=](const Tensors& tensors, void* /*workspace*/) { return function->closure(action, tensors); };
  };
  return {.variant = info.variant, .bind = binding("launch"), .collect = binding("collect")};
}

}  // namespace fp8bench
