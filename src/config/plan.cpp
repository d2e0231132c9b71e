#include "config/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "config/case_list.hpp"
#include "config/describe.hpp"
#include "config/grid.hpp"
#include "config/key_values.hpp"
#include "config/shipped.hpp"
#include "config/values.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;
using namespace config;

struct Sweep {
  const Node* node = nullptr;
  Settings own;
  std::vector<Grid> grids;  // one for each op
};

// A config that comes through a pipe has no folder of its own.
fs::path folder_of(const std::optional<std::string>& config) {
  if (!config) return {};
  const fs::path folder = fs::path(*config).parent_path();
  return folder == "/dev" || folder == "/dev/fd" || folder == "/proc/self/fd" ? fs::path() : folder;
}

using Ops = std::vector<const Operation*>;

Ops ops_of(const Setting* setting) {
  if (setting == nullptr || setting->values.empty()) return {&operation_named(Case{}.op)};
  Ops ops;
  for (const Assignment& each : setting->values) {
    const Operation* op = operations()[parse_name(std::get<std::string>(each.value), each.key->choices, "")];
    if (std::find(ops.begin(), ops.end(), op) == ops.end()) ops.push_back(op);
  }
  return ops;
}

[[noreturn]] void refuse_unused(const Setting& setting) {
  const Key& key = *setting.key;
  if (!key.needs.empty()) {
    setting.node->fail(fmt::format("`{}` needs `{}`{}", key.name, key.needs,
                                   key.of_some_ops ? ", and the op " + key.served("or") : ""));
  }
  if (!key.of_some_ops)
    setting.node->fail(fmt::format("`{}` is not used: `weights` gives a quantizer's shape", key.name));
  setting.node->fail(fmt::format("`{}` is not used by this op, only by {}", key.name, key.served("and")));
}

// Reads and counts every sweep before it expands any, so that a config over the limits is refused at once.
class Planner {
 public:
  Planner(const Node& top, const PlanRequest& request)
      : top_node_(top),
        top_(read_settings(top, Level::top)),
        flags_(read_flags(request, flag_sources_)),
        reader_(folder_of(request.config), request.whole_pass),
        is_whole_pass_(request.whole_pass.has_value()),
        has_plugins_(request.has_plugins) {}

  Plan plan(const PlanRequest& request, const std::function<bool()>& has_gpu) && {
    read_top_level(request, has_gpu);
    read_sweeps();
    cases_.reserve(static_cast<std::size_t>(points_));
    for (const Sweep& sweep : sweeps_) expand(sweep);
    for (const auto& [reason, count] : left_out_) {
      plan_.notes.push_back(fmt::format("left out {} case{}: {}", count, count == 1 ? "" : "s", reason));
    }
    plan_.notes.insert(plan_.notes.end(), remarks_.begin(), remarks_.end());
    for (std::string& note : reader_.checkpoint_notes()) plan_.notes.push_back(std::move(note));
    plan_.notes.insert(plan_.notes.end(), layer_remarks_.begin(), layer_remarks_.end());
    plan_.inputs.assign(reader_.files().begin(), reader_.files().end());
    plan_.digest = cases_.digest();
    plan_.cases = std::move(cases_).take(request.filters);
    return std::move(plan_);
  }

 private:
  void read_top_level(const PlanRequest& request, const std::function<bool()>& has_gpu) {
    if (request.config) plan_.name = fs::path(*request.config).stem();
    for (const Settings* settings : {&top_, &flags_}) {
      for (const Setting& setting : *settings) {
        for (const auto& [key, value] : setting.values) {
          if (key->set_plan == nullptr) continue;
          key->set_plan(plan_, value);
          plan_.given.emplace(key->name);
        }
      }
    }
    const DeviceChoice::Kind device = plan_.device.kind;
    plan_.on_cpu = device == DeviceChoice::Kind::cpu ||
                   (device == DeviceChoice::Kind::automatic && has_gpu && !has_gpu());
  }

  void read_sweeps() {
    const Node* listed = find_sweeps(top_node_);
    if (listed == nullptr) {
      // The top level is the one sweep, and so is held to a sweep's rules.
      for (Setting& setting : top_) setting.level = Level::sweep;
      add_sweep(top_node_, std::exchange(top_, {}));
    } else if (listed->kind == Node::Kind::object) {
      add_sweep(*listed, read_settings(*listed, Level::sweep));
    } else {
      if (listed->children.empty()) listed->fail("expected a list of one or more sweeps");
      if (listed->children.size() > kMaxCases) refuse_too_many_cases(*listed);
      for (const Node& node : listed->children) add_sweep(node, read_settings(node, Level::sweep));
    }
    for (const Setting& flag : flags_) {
      if (flag.key->scope == Scope::sweep && !used_flags_.contains(&flag)) refuse_unused(flag);
    }
  }

  // Each sweep key from the latest level that has it, in the order of the table of keys.
  [[nodiscard]] std::vector<const Setting*> overlay(const Settings& own) const {
    std::vector<const Setting*> settings;
    for (const Settings* level : {&flags_, &own, &top_}) {
      for (const Setting& setting : *level) {
        if (setting.key->scope == Scope::sweep && find(settings, setting.key->name) == nullptr)
          settings.push_back(&setting);
      }
    }
    std::sort(settings.begin(), settings.end(),
              [](const Setting* left, const Setting* right) { return left->key < right->key; });
    return settings;
  }

  void add_sweep(const Node& node, Settings own) {
    Sweep& sweep = sweeps_.emplace_back(Sweep{&node, std::move(own)});
    const std::vector<const Setting*> settings = overlay(sweep.own);
    const Ops ops = ops_of(find(settings, "op"));
    refuse_keys_without_effect(settings, ops);
    for (const Operation* op : ops) {
      const Grid& grid = sweep.grids.emplace_back(*op, settings, node, reader_, plan_.on_cpu);
      points_ += grid.size();
      if (points_ > kMaxCases) refuse_too_many_cases(node);
      for (const Setting* setting : grid.settings()) {
        if (setting->level == Level::flag) used_flags_.insert(setting);
      }
      if (grid.assumes_m()) remarks_.insert(fmt::format("no m is given, so it is {}", kDefaultTokens));
    }
  }

  // Where --op replaces a sweep's op, the keys that were written for that op are passed over.
  static void refuse_keys_without_effect(const std::vector<const Setting*>& settings, const Ops& ops) {
    const Setting* op = find(settings, "op");
    if (op != nullptr && op->level == Level::flag) return;
    const Setting* weights = find(settings, "weights");
    const bool has_weights = weights != nullptr && weights->level == Level::sweep && !weights->values.empty();
    for (const Setting* setting : settings) {
      const Key& key = *setting->key;
      const auto uses_it = [&](const Operation* each) {
        return key.serves(*each) && !(key.sizes == kM && has_weights && !each->takes("n"));
      };
      const bool has_effect = std::any_of(ops.begin(), ops.end(), uses_it) &&
                              (key.needs.empty() || find(settings, key.needs) != nullptr);
      if (setting->level == Level::sweep && !setting->values.empty() && !has_effect) refuse_unused(*setting);
    }
  }

  void expand(const Sweep& sweep) {
    bool has_case = false;
    std::string first_conflict;
    std::vector<std::pair<Draft, const Workload*>> spare;
    for (const Grid& grid : sweep.grids) {
      grid.for_each_point([&](Draft& draft, const Workload* workload) {
        const int group_size = draft.spec.group_size;
        const std::string conflict = workload != nullptr && !workload->obstacle.empty()
                                         ? workload->obstacle
                                         : operation_named(draft.spec.op).settle(draft);
        if (conflict.empty() && !draft.only_for_plugins.empty() && !has_plugins_) {
          spare.emplace_back(draft, workload);
        } else if (conflict.empty()) {
          if (draft.spec.group_size != group_size && draft.spec.granularity != Granularity::group)
            remarks_.emplace("group_size affects only granularity group");
          add_case(draft, workload, *sweep.node);
          has_case = true;
        } else if (is_whole_pass_) {
          // A model need not have every kind of layer, but a pass must have all that it has.
          if (workload == nullptr || workload->obstacle.empty()) throw InputError(conflict);
        } else {
          ++left_out_[conflict];
          if (first_conflict.empty()) first_conflict = conflict;
        }
      });
    }
    // Without a plug-in such cases add nothing to a sweep, unless they are all that it asks for.
    for (auto& [draft, workload] : spare) {
      if (has_case) {
        ++left_out_[draft.only_for_plugins];
      } else {
        add_case(draft, workload, *sweep.node);
      }
    }
    if (!has_case && spare.empty()) sweep.node->fail("the sweep has no possible case: " + first_conflict);
  }

  void add_case(Draft& draft, const Workload* workload, const Node& sweep) {
    Case& spec = draft.spec;
    if (workload != nullptr) workload->require_usable(spec);
    // A name that comes from a path stays out of ids unless it is needed.
    const bool names_model = workload != nullptr && workload->model != nullptr &&
                             (workload->model->is_shipped || reader_.model_count() > 1);
    spec.id = case_id(spec, {.target_sm = plan_.on_cpu, .model = names_model});
    if (spec.layer && spec.layer->expert) {
      remarks_.emplace("experts are timed as single GEMMs at their mean M, not as one grouped GEMM");
      layer_remarks_.emplace(
          "the sum of a pass leaves the routed experts out; `--op moe` times them as a whole layer, and "
          "`advise` a whole pass");
    }
    if (workload != nullptr) layer_remarks_.insert(workload->notes.begin(), workload->notes.end());
    if (workload != nullptr && workload->tp > 1 && spec.mixture.ep > 1 && !is_whole_pass_) {
      remarks_.emplace(
          "tp slices each expert and ep deals the experts out, so this is one of tp times ep GPUs; for whole "
          "experts, leave tp out");
    }
    if (draft.stored_weights != nullptr)
      remarks_.emplace("FP8 weights keep their stored format, granularity and scales");
    plan_.has_fp8_weights |= draft.stored_weights != nullptr;
    cases_.add(std::move(spec), sweep);
  }

  const Node& top_node_;
  std::deque<Source> flag_sources_;
  Settings top_;
  Settings flags_;
  WorkloadReader reader_;
  bool is_whole_pass_;
  bool has_plugins_;
  std::deque<Sweep> sweeps_;
  std::set<const Setting*> used_flags_;
  double points_ = 0;
  CaseList cases_;
  std::map<std::string, int64_t> left_out_;  // by reason
  std::set<std::string> remarks_;
  std::set<std::string> layer_remarks_;
  Plan plan_;
};

}  // namespace

Plan parse_plan(std::string_view text, const PlanRequest& request, const std::function<bool()>& has_gpu) {
  const Source source(request.config.value_or("config"), text);
  return Planner(source.root(), request).plan(request, has_gpu);
}

Plan load_plan(const PlanRequest& request, const std::function<bool()>& has_gpu) {
  if (request.config_text) return parse_plan(*request.config_text, request, has_gpu);
  if (!request.config) {
    const auto gives_size = [](const auto& flag) {
      return !flag.second.empty() && key_named(flag.first).sizes != 0;
    };
    if (std::none_of(request.flags.begin(), request.flags.end(), gives_size)) {
      throw InputError(
          "nothing to run: give a config, such as `smoke`, or sizes, such as --m 16 --n 4096 --k 4096");
    }
    const Source no_config("", Node{.kind = Node::Kind::object});
    return Planner(no_config.root(), request).plan(request, has_gpu);
  }
  const fs::path path = find_config(*request.config);
  PlanRequest found = request;
  found.config = path;
  Plan plan = parse_plan(read_file(path, kMaxFileBytes), found, has_gpu);
  plan.inputs.insert(plan.inputs.begin(), path);
  if (path != *request.config)
    plan.notes.insert(plan.notes.begin(), std::string(kShippedNote) + path.string());
  return plan;
}

}  // namespace fp8bench
