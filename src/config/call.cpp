#include "config/call.hpp"

#include <algorithm>
#include <set>

#include "base/core/names.hpp"
#include "config/describe.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

CallTensor shown(const std::string& name, const TensorSpec& tensor) {
  const BoundTensor described = tensor.at(nullptr);
  CallTensor found{name, tensor.name, std::string(name_of(tensor.operand.type)), described.shape(),
                   described.strides()};
  // Libraries test the stride even of a dimension that has one element.
  for (std::size_t axis = 0; axis < found.shape.size(); ++axis) {
    if (found.shape[axis] == 1 && found.strides[axis] == 0) found.strides[axis] = 1;
  }
  return found;
}

Call call_of(const std::string& op, const Case& spec, const Pipeline& pipeline,
             const std::vector<StepFacts>& steps) {
  std::map<std::string, std::string> aliases;
  std::set<std::string> read;
  std::set<std::string> written;
  for (const StepFacts& step : steps) {
    aliases.insert(step.aliases.begin(), step.aliases.end());
    read.insert(step.reads.begin(), step.reads.end());
    written.insert(step.writes.begin(), step.writes.end());
  }
  Call call{.op = op, .fields = describe(spec)};
  for (const std::string& parameter : operation_named(op).parameters) {
    const std::string& name = aliases.contains(parameter) ? aliases.at(parameter) : parameter;
    if (!read.contains(name) && !written.contains(name)) continue;
    const TensorSpec& tensor = *std::find_if(pipeline.tensors.begin(), pipeline.tensors.end(),
                                             [&](const TensorSpec& it) { return it.name == name; });
    CallTensor& added = call.tensors.emplace_back(shown(parameter, tensor));
    added.is_written = written.contains(name);
    added.is_result = added.is_written && (tensor.use == Use::output || !read.contains(name));
  }
  return call;
}

}  // namespace

bool Call::feeds(const Step& step) const {
  const std::vector<std::string> reads = step.facts().reads;
  return std::any_of(tensors.begin(), tensors.end(), [&](const CallTensor& it) {
    return it.is_written && std::count(reads.begin(), reads.end(), it.tensor) > 0;
  });
}

Call call_of_case(const Case& spec, const Pipeline& pipeline) {
  if (pipeline.whole) return call_of(spec.op, spec, pipeline, {pipeline.whole->facts()});
  std::vector<StepFacts> steps;
  steps.reserve(pipeline.steps.size());
  for (const auto& step : pipeline.steps) steps.push_back(step->facts());
  return call_of(spec.op, spec, pipeline, steps);
}

Call call_of_step(const Case& spec, const Pipeline& pipeline, const Step& step) {
  StepFacts facts = step.facts();
  facts.fields.emplace_back("op", facts.op);
  Call call = call_of(facts.op, facts.as_case.value_or(spec), pipeline, {facts});
  for (const auto& field : facts.fields) {
    std::erase_if(call.fields, [&](const auto& other) { return other.first == field.first; });
    call.fields.push_back(field);
  }
  return call;
}

}  // namespace fp8bench
