#include "bench/contenders/plugin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "base/text/text.hpp"
#include "bench/contenders/plugins/claims.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "bench/contenders/plugins/library.hpp"
#include "bench/contenders/plugins/python.hpp"
#include "config/call.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

std::string cannot_use(const PluginSource& source) { return source.label() + ": cannot use this plug-in"; }

void require_file(const fs::path& path) {
  if (std::error_code error; !path.empty() && !fs::is_regular_file(path, error))
    throw InputError(error ? error.message() : "it is not a file");
}

bool is_valid_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  return !name.empty() && name.size() <= kLongest && std::all_of(name.begin(), name.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_' ||
           letter == '-';
  });
}

// A plug-in may change the working folder.
PluginSource with_absolute_path(PluginSource source) {
  if (!source.path.empty()) source.path = fs::absolute(source.path);
  return source;
}

class Plugin : public Contender {
 public:
  // The variant of a plug-in that has none is without a name.
  Plugin(PluginSource source, const std::shared_ptr<const PluginInfo>& info, const PluginVariant& variant)
      : Contender("plugin:" + info->name + (variant.name.empty() ? "" : ":" + variant.name),
                  Row::Role::plugin),
        source_(std::move(source)),
        info_(info),
        variant_(variant) {}

  [[nodiscard]] Steps join(Pipeline& pipeline) const override {
    return pipeline.whole && takes(*pipeline.whole) ? Steps{pipeline.whole} : pipeline.steps;
  }
  [[nodiscard]] bool takes(const Step& step) const override {
    const StepFacts facts = step.facts();
    return facts.takes_plugins && takes_whole(facts.op);
  }
  [[nodiscard]] bool takes_whole(const std::string& op) const override {
    return info_->functions.contains(op);
  }
  [[nodiscard]] double compile_limit_s() const override { return source_.is_python() ? kCompileLimitS : 0; }

  [[nodiscard]] std::string content_digest() const override { return info_->digest; }
  [[nodiscard]] JsonText variant_value() const override { return {variant_.value}; }

  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override {
    const StepClaims claims = claims_on_step(info_->claims, request.spec, request.step);
    if (!claims.conflict.empty()) return {.refusal = claims.conflict};
    const bool whole = takes_whole(request.spec.op);
    const bool last = &request.step == request.pipeline.final_step().get();
    const Call call = whole ? call_of_case(request.spec, request.pipeline)
                            : call_of_step(request.spec, request.pipeline, request.step);
    if (std::optional<StepOffer> ours = whole && !last ? stand_in(call, request) : std::nullopt) return *ours;
    StepOffer offer = whole && !last ? deferred({}) : launching_offer(call, request, whole);
    offer.claims = claims.added;
    offer.match = claims.match;
    return offer;
  }

 private:
  [[nodiscard]] StepOffer launching_offer(const Call& call, const OfferRequest& request, bool whole) const {
    if (!source_.is_python()) return library_offer(source_.path, call, request);
    const Steps& steps = request.pipeline.steps;
    const auto is_another_users = [&](const auto& step) { return !takes(*step) && call.feeds(*step); };
    return python_offer(source_, *info_, variant_.name, call, request,
                        /*may_return=*/whole || std::none_of(steps.begin(), steps.end(), is_another_users));
  }

  // The last step's launch does an earlier one's work too. If it keeps the results to itself, ours are made
  // after the timing, for the later steps to be judged on.
  [[nodiscard]] std::optional<StepOffer> stand_in(const Call& call, const OfferRequest& request) const {
    const StepFacts facts = request.step.facts();
    const std::vector<std::string>& parameters = info_->functions.at(call.op);
    const bool shows_results =
        std::any_of(call.tensors.begin(), call.tensors.end(), [&](const CallTensor& it) {
          return std::count(facts.writes.begin(), facts.writes.end(), it.tensor) > 0 &&
                 std::count(parameters.begin(), parameters.end(), it.name) > 0;
        });
    if (shows_results) return {};
    StepOffer offer = deferred(request.step.own_offers(request.options).front());
    offer.notes = {
        fmt::format("it is judged on the results of fp8bench's {}, as it shows none", facts.kernel)};
    return offer;
  }

  PluginSource source_;
  std::shared_ptr<const PluginInfo> info_;
  PluginVariant variant_;
};

}  // namespace

std::string digest_of_files(const std::vector<fs::path>& files) {
  std::string digests;
  for (const fs::path& file : files)
    digests += digest_of(read_file(file, std::numeric_limits<std::ptrdiff_t>::max()));
  return files.size() == 1 ? digests : digest_of(digests);
}

PluginSource parse_plugin(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  if (std::error_code error;
      equals == std::string::npos || name.find('/') != std::string::npos || fs::exists(text, error))
    return {.path = text};
  if (name.empty() || equals + 1 == text.size())
    throw InputError(fmt::format("--plugin {}: write FILE or NAME=FILE", text));
  return {text.substr(equals + 1), name};
}

void move_into_python_if_needed(const std::vector<PluginSource>& plugins,
                                const std::optional<std::string>& interpreter) {
  if (!has_python(plugins)) {
    if (interpreter) throw InputError("--python runs Python plug-ins: add --plugin FILE.py");
    return;
  }
  for (const PluginSource& source : plugins) naming(cannot_use(source), [&] { require_file(source.path); });
  move_into_python(interpreter);
}

PluginInfo inspect_plugin(const PluginSource& source) {
  return naming(cannot_use(source), [&] {
    require_file(source.path);
    PluginInfo info =
        source.is_python() ? inspect_python(with_absolute_path(source)) : inspect_library(source.path);
    if (!source.name.empty()) info.name = source.name;
    if (!is_valid_name(info.name))
      throw InputError("its name must be 1 to 64 letters, digits, '.', '_' and '-'");
    require_plugin_claims(info.claims);
    return info;
  });
}

Contenders plugin_contenders(const PluginSource& source, const PluginInfo& info) {
  const auto shared = std::make_shared<const PluginInfo>(info);
  Contenders contenders;
  for (const PluginVariant& variant : info.variants.empty() ? std::vector<PluginVariant>(1) : info.variants)
    contenders.push_back(std::make_shared<Plugin>(with_absolute_path(source), shared, variant));
  return contenders;
}

}  // namespace fp8bench
