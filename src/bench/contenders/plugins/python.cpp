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

std::vector<std::string> weights_of(const std::string& op) {
  std::vector<std::string> weights = operation_named(op).parameters;
  std::erase_if(weights, std::not_fn(is_weight));
  return weights;
}

void require_known_parameters(const std::string& function, const std::vector<std::string>& parameters,
                              std::vector<std::string> known) {
  known.insert(known.end(), {"case", "variant"});
  for (const std::string& parameter : parameters) {
    if (std::count(known.begin(), known.end(), parameter) > 0) continue;
    throw InputError(fmt::format("{}() has the unknown parameter '{}'{} It may take {}", function, parameter,
                                 did_you_mean(likely_choice(parameter, known)), joined(known)));
  }
}

void require_known_parameters(const PluginInfo& info, const std::vector<std::string>& of_prepare) {
  std::vector<std::string> weights;
  for (const auto& [op, parameters] : info.functions) {
    std::vector<std::string> known = operation_named(op).parameters;
    if (!weights_of(op).empty()) known.emplace_back("prepared");
    require_known_parameters(op, parameters, known);
    for (const std::string& name : of_prepare) {
      if (!is_weight(name) && std::ranges::count(operation_named(op).parameters, name) > 0)
        throw InputError(
            fmt::format("prepare() is not timed, so it gets only weights, and '{}' is none", name));
    }
    std::ranges::copy_if(weights_of(op), std::back_inserter(weights),
                         [&](const std::string& name) { return std::ranges::count(weights, name) == 0; });
  }
  require_known_parameters("prepare", of_prepare, weights);
}

Json request_about(const PluginSource& source, const char* action) {
  return {{"do", action}, {"path", bytes_in_json(source.path)}, {"name", source.name}};
}

// Each operation's parameters, with the sweep's own operations first.
Json operations_for(const PluginSource& source) {
  Json found = Json::object();
  for (const std::vector<std::string>& ops : {source.ops, operation_names()}) {
    for (const std::string& op : ops) found[op] = operation_named(op).parameters;
  }
  return found;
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

  // The number under which Python remembers what the latest launches returned.
  [[nodiscard]] int mark_results() const { return ask_python({{"do", "mark_results"}, {"handle", handle_}}); }

  [[nodiscard]] Launch closure(Json request, const Tensors& tensors) const {
    request["handle"] = handle_;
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

PluginInfo inspect_python(const PluginSource& source) {
  Json request = request_about(source, "inspect");
  request["ops"] = operations_for(source);
  Json found;
  try {
    found = ask_python(request);
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
  PluginInfo info{.name = source.path.stem(), .variant = found["variant"]};
  read_json(found["functions"], "functions", info.functions);
  read_json(found["claims"], "claims", info.claims);
  read_json(found["search_path"], "search_path", info.search_path);
  read_json(found["singletons"], "singletons", info.singletons);
  for (const Json& variant : found["variants"]) {
    info.variants.push_back({variant[0], variant[1]});
    naming("VARIANTS", [&] {
      return parse_json("[[[[" + info.variants.back().value + "]]]]");
    });  // as deep as in a report
  }
  std::vector<std::filesystem::path> files;
  for (const Json& file : found["sources"]) files.emplace_back(bytes_from_json(file));
  info.digest = digest_of_files(files);
  if (info.functions.empty())
    throw InputError("it has no function that is named after an operation: " + joined(operation_names()));
  require_known_parameters(info, found["prepare"]);
  return info;
}

StepOffer python_offer(const PluginSource& source, const PluginInfo& info, const std::string& variant,
                       const Call& call, const OfferRequest& request, bool may_return) {
  Json opening = request_about(source, "open");
  opening.update(Json{{"search_path", info.search_path},
                      {"op", call.op},
                      {"parameters", info.functions.at(call.op)},
                      {"variant", variant},
                      {"device", request.gpu.index},
                      {"case", json_of(call.fields)},
                      {"may_return", may_return}});
  for (const CallTensor& it : call.tensors) {
    opening["tensors"][it.name] = {{"type", it.type},
                                   {"shape", it.shape},
                                   {"strides", it.strides},
                                   {"is_result", it.is_result},
                                   {"is_weight", is_weight(it.name)}};
  }
  const auto function = std::make_shared<OpenFunction>(opening, call);
  const auto binding = [function](const Json& action) {
    return [=](const Tensors& tensors, void* /*workspace*/) { return function->closure(action, tensors); };
  };
  StepOffer offer{
      .variant = info.variant, .bind = binding({{"do", "launch"}}), .collect = binding({{"do", "collect"}})};
  offer.collect_of_latest = [=] { return binding({{"do", "collect"}, {"mark", function->mark_results()}}); };
  if (std::ranges::count(info.functions.at(call.op), "prepared") == 0) return offer;
  offer.prepare = binding({{"do", "prepare"}});
  for (const CallTensor& it : call.tensors) {
    if (is_weight(it.name)) offer.prepared_from.push_back(it.tensor);
  }
  return offer;
}

}  // namespace fp8bench
