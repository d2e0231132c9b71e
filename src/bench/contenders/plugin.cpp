#include "bench/contenders/plugin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "base/text/text.hpp"
#include "bench/contenders/plugins/call.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "bench/contenders/plugins/library.hpp"
#include "bench/contenders/plugins/python.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

std::string cannot_use(const fs::path& path) { return path.string() + ": cannot use this plug-in"; }

void require_file(const fs::path& path) {
  if (std::error_code error; !fs::is_regular_file(path, error))
    throw InputError(error ? error.message() : "it is not a file");
}

bool is_valid_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  return !name.empty() && name.size() <= kLongest && std::all_of(name.begin(), name.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_' ||
           letter == '-';
  });
}

class Plugin : public Contender {
 public:
  // The path is absolute, since a plug-in may change the working folder.
  Plugin(const fs::path& path, const PluginInfo& info)
      : Contender("plugin:" + info.name, Row::Role::plugin), path_(fs::absolute(path)), info_(info) {}

  [[nodiscard]] Steps join(Pipeline& pipeline) const override {
    return pipeline.whole && takes(*pipeline.whole) ? Steps{pipeline.whole} : pipeline.steps;
  }
  [[nodiscard]] bool takes(const Step& step) const override {
    const StepFacts facts = step.facts();
    return facts.takes_plugins && takes_whole(facts.op);
  }
  [[nodiscard]] bool takes_whole(const std::string& op) const override {
    return info_.functions.contains(op);
  }
  [[nodiscard]] double compile_limit_s() const override {
    return is_python_plugin(path_) ? kCompileLimitS : 0;
  }

  [[nodiscard]] std::string content_digest() const override { return info_.digest; }

  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override {
    const bool whole = takes_whole(request.spec.op);
    const bool last = &request.step == request.pipeline.final_step().get();
    const Call call = whole ? call_of_case(request.spec, request.pipeline)
                            : call_of_step(request.spec, request.pipeline, request.step);
    if (whole && !last) return early_step(call, request);
    if (!is_python_plugin(path_)) return library_offer(path_, call, request);
    const Steps& steps = request.pipeline.steps;
    const auto is_another_users = [&](const auto& step) { return !takes(*step) && call.feeds(*step); };
    return python_offer(path_, info_, call, request,
                        /*may_return=*/whole || std::none_of(steps.begin(), steps.end(), is_another_users));
  }

 private:
  // The last step's launch does this one's work too. If it keeps the results to itself, ours are made after
  // the timing, for the later steps to be judged on.
  [[nodiscard]] StepOffer early_step(const Call& call, const OfferRequest& request) const {
    const StepFacts facts = request.step.facts();
    const std::vector<std::string>& parameters = info_.functions.at(call.op);
    const bool shows_results =
        std::any_of(call.tensors.begin(), call.tensors.end(), [&](const CallTensor& it) {
          return std::count(facts.writes.begin(), facts.writes.end(), it.tensor) > 0 &&
                 std::count(parameters.begin(), parameters.end(), it.name) > 0;
        });
    if (shows_results) return deferred({});
    StepOffer offer = deferred(request.step.own_offers(request.options).front());
    offer.notes = {
        fmt::format("it is judged on the results of fp8bench's {}, as it shows none", facts.kernel)};
    return offer;
  }

  fs::path path_;
  PluginInfo info_;
};

}  // namespace

std::string digest_of_files(const std::vector<fs::path>& files) {
  std::string digests;
  for (const fs::path& file : files)
    digests += digest_of(read_file(file, std::numeric_limits<std::ptrdiff_t>::max()));
  return files.size() == 1 ? digests : digest_of(digests);
}

bool is_python_plugin(const fs::path& path) { return path.extension() == ".py"; }

void move_into_python_if_needed(const std::vector<std::string>& plugins,
                                const std::optional<std::string>& interpreter) {
  if (std::none_of(plugins.begin(), plugins.end(), is_python_plugin)) {
    if (interpreter) throw InputError("--python runs Python plug-ins: add --plugin FILE.py");
    return;
  }
  for (const std::string& path : plugins) naming(cannot_use(path), [&] { require_file(path); });
  move_into_python(interpreter.value_or("python3"));
}

PluginInfo inspect_plugin(const fs::path& path) {
  return naming(cannot_use(path), [&] {
    require_file(path);
    PluginInfo info = is_python_plugin(path) ? inspect_python(fs::absolute(path)) : inspect_library(path);
    if (!is_valid_name(info.name))
      throw InputError("its name must be 1 to 64 letters, digits, '.', '_' and '-'");
    return info;
  });
}

std::shared_ptr<const Contender> plugin_contender(const fs::path& path, const PluginInfo& info) {
  return std::make_shared<Plugin>(path, info);
}

}  // namespace fp8bench
