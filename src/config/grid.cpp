#include "config/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/names.hpp"
#include "base/text/text.hpp"

namespace fp8bench::config {
namespace {

bool gives_workloads(const Setting& setting) {
  return setting.key->sizes != 0 && setting.key->set == nullptr;
}

std::string size_names(unsigned sizes) {
  std::string names;
  for (const auto& [size, name] : {std::pair{kM, "`m`"}, {kN, "`n`"}, {kK, "`k`"}}) {
    if ((sizes & size) != 0) names.append(names.empty() ? "" : " and ").append(name);
  }
  return names;
}

}  // namespace

Grid::Grid(const Operation& op, std::vector<const Setting*> settings, const Node& sweep,
           WorkloadReader& reader, bool on_cpu)
    : op_(&op), has_n_(op.takes("n")), on_cpu_(on_cpu), settings_(std::move(settings)) {
  const bool names_model = find(settings_, "model") != nullptr;
  std::erase_if(settings_,
                [&](const Setting* each) { return each->values.empty() || !each->key->serves(op); });
  drop_overridden_sizes();
  drop_replaced_keys();
  unsigned given = 0;
  for (const Setting* each : settings_) given |= sizes_of(*each);
  has_m_ = (given & kM) != 0;
  const Setting* model = find(settings_, "model");
  const Setting* weights = find(settings_, "weights");
  std::erase_if(settings_, [&](const Setting* each) {
    const std::string_view needs = each->key->needs;
    // A quantizer takes all of a weight's rows.
    if (each->key->sizes == kM) return weights != nullptr && !has_n_;
    return !needs.empty() && (needs == "model" ? model : weights) == nullptr;
  });
  if (model != nullptr) {
    workloads_ = reader.layers(op, *model, find(settings_, "tp"));
  } else if (weights != nullptr) {
    workloads_ = reader.matrices(*weights, find(settings_, "tensors"), find(settings_, "weight_order"),
                                 find(settings_, "activations"));
  } else if (const unsigned missing = (has_n_ ? kM | kN | kK : kM | kK) & ~given; missing != 0) {
    std::vector<std::string> sources;
    for (const char* key : {"nk", "shapes", "model", "weights"}) {
      if (key_named(key).serves(op)) sources.emplace_back(key);
    }
    sweep.fail(fmt::format("{} is missing {}; sizes come from {}, or from {}{}", op.name, size_names(missing),
                           has_n_ ? "m, n and k" : "m and k", joined_with(sources, "or"),
                           names_model && !op.takes("model")
                               ? ". `model` serves only " + key_named("model").served("and")
                               : ""));
  }
}

unsigned Grid::sizes_of(const Setting& setting) const { return setting.key->sizes & (has_n_ ? ~0U : ~kN); }

// A key replaces those that it gives from an earlier level, and clashes with them at any other.
void Grid::drop_replaced_keys() {
  for (const Setting* setting : std::vector(settings_)) {
    if (find(settings_, setting->key->name) == nullptr) continue;
    for (const std::string_view name : setting->key->replaces) {
      const Setting* other = find(settings_, name);
      if (other != nullptr && other->level >= setting->level) {
        other->node->fail(
            fmt::format("`{}` cannot be given with `{}`, which decides it; keep one, or make two sweeps",
                        name, setting->key->name));
      }
      std::erase(settings_, other);
    }
  }
}

// Each size comes from the latest level that gives it, so --n replaces the N of a config's `nk` and keeps its
// K.
void Grid::drop_overridden_sizes() {
  const auto sizes_above = [&](Level level) {
    unsigned sizes = 0;
    for (const Setting* each : settings_) sizes |= each->level > level ? sizes_of(*each) : 0;
    return sizes;
  };
  std::vector<const Setting*> kept;
  for (const Setting* setting : settings_) {
    const unsigned sizes = sizes_of(*setting);
    if (sizes != 0 && (sizes & ~sizes_above(setting->level)) == 0) continue;
    for (const Setting* other : kept) {
      const unsigned shared = sizes & sizes_of(*other);
      // A layer's N and K cannot be replaced one at a time.
      const Setting& earlier = other->level < setting->level ? *other : *setting;
      if (shared != 0 && (other->level == setting->level || gives_workloads(earlier))) {
        setting->node->fail(fmt::format("`{}` and `{}` both give {}; keep one, or make two sweeps",
                                        other->key->name, setting->key->name, size_names(shared)));
      }
    }
    kept.push_back(setting);
  }
  settings_ = std::move(kept);
}

std::size_t Grid::length_of(const Setting& setting) const {
  if (gives_workloads(setting)) return workloads_.size();

  const bool is_axis = setting.key->role == Role::axis || (on_cpu_ && setting.key->type == Type::sm);
  return is_axis ? setting.values.size() : 1;
}

double Grid::size() const {
  double points = 1;
  for (const Setting* setting : settings_) points *= static_cast<double>(length_of(*setting));
  return points;
}

bool Grid::assumes_m() const { return has_n_ && !has_m_ && find(settings_, "activations") == nullptr; }

void Grid::apply(const Setting& setting, std::size_t index, Draft& draft) const {
  if (setting.key->name == "op" || gives_workloads(setting)) return;
  if (setting.key->members == Scope::tolerance) draft.inherits_tolerance = setting.level != Level::sweep;
  const std::size_t count = length_of(setting) > 1 ? 1 : setting.values.size();
  for (std::size_t at = index; at < index + count; ++at) {
    const auto& [key, value] = setting.values[at];
    if (key->set != nullptr) key->set(draft, value);
  }
}

void Grid::for_each_point(const Visitor& visit) const {
  std::vector<std::size_t> indices(settings_.size());
  const auto advance = [&] {
    for (std::size_t axis = indices.size(); axis-- > 0;) {
      if (++indices[axis] < length_of(*settings_[axis])) return true;
      indices[axis] = 0;
    }
    return false;
  };
  do {
    Draft draft{.spec = {.op = op_->name}};
    const Workload* workload = nullptr;
    for (std::size_t axis = 0; axis < settings_.size(); ++axis) {
      if (gives_workloads(*settings_[axis])) workload = &workloads_[indices[axis]];
    }
    if (workload != nullptr) draft.spec.fusion = workload->fusion;
    for (const Level level : {Level::top, Level::sweep, Level::flag}) {
      for (std::size_t axis = 0; axis < settings_.size(); ++axis) {
        if (settings_[axis]->level == level) apply(*settings_[axis], indices[axis], draft);
      }
    }
    if (workload != nullptr) workload->apply(draft, has_m_);
    visit(draft, workload);
  } while (advance());
}

}  // namespace fp8bench::config
