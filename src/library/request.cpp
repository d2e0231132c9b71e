#include "library/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "config/key_values.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"

namespace fp8bench {
namespace {

using config::Key;
using Choices = std::vector<std::pair<const Key*, FieldValue>>;

template <class T>
std::span<const T> list_at(const T* first, std::size_t count, std::string_view what) {
  if (first == nullptr && count > 0) throw InputError(fmt::format("{} is NULL", what));
  return {first, count};
}

std::string_view text_at(const char* text, std::string_view what) {
  if (text == nullptr) throw InputError(fmt::format("{} is NULL", what));
  return text;
}

Described read_tensor_description(const fp8bench_tensor& tensor) {
  constexpr double kMostElements = 0x1p48;
  const std::string_view type = text_at(tensor.type, "the type");
  if (type != "int64" && !from_name<Element>(type))
    throw InputError("no kernel takes the type " + quoted_text(type));
  if (tensor.rank < 0 || tensor.rank > 3)
    throw InputError(fmt::format("it has {} dimensions, and the most is 3", tensor.rank));
  const std::span shape = list_at(tensor.shape, tensor.rank, "the shape");
  Described described{std::string(type),
                      {shape.begin(), shape.end()},
                      {},
                      tensor.is_output != 0,
                      reinterpret_cast<std::uintptr_t>(tensor.data)};
  described.strides.resize(shape.size());
  double count = 1, span = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] < 0 || shape[axis] > INT_MAX) throw InputError("each size must be from 0 to 2147483647");
    const int64_t stride = tensor.strides != nullptr ? tensor.strides[axis] : static_cast<int64_t>(count);
    if (stride < 0) throw InputError("a stride is negative");
    described.strides[axis] = stride;
    count *= static_cast<double>(std::max<int64_t>(shape[axis], 1));
    span += static_cast<double>(stride) * static_cast<double>(std::max<int64_t>(shape[axis] - 1, 0));
    if (std::max(count, span) > kMostElements) throw InputError("it is larger than any GPU's memory");
  }
  return described;
}

void read_tensors(const fp8bench_call& call, const Operation& operation, Request& request) {
  for (const fp8bench_tensor& tensor : list_at(call.tensors, call.tensor_count, "the list of tensors")) {
    const std::string name(text_at(tensor.name, "a tensor's name"));
    if (std::ranges::count(operation.parameters, name) == 0) {
      throw InputError(fmt::format("it has no tensor {}; its tensors: {}", quoted_text(name),
                                   joined(operation.parameters)));
    }
    if (request.given.has(name)) throw InputError(name + " is described twice");
    request.given.tensors[name] = naming(name, [&] { return read_tensor_description(tensor); });
    request.order.push_back(name);
  }
}

// A plug-in's call also has the case's sizes, and keys that only a benchmark has use for. Those are passed
// over.
Choices read_attributes(const fp8bench_call& call, const Operation& operation, Descriptions& given) {
  std::vector<const Key*> keys;
  std::vector<std::string> names;
  for (const Key& key : config::all_keys()) {
    if (key.get == nullptr) continue;
    keys.push_back(&key);
    names.emplace_back(key.field_name());
  }
  Choices choices;
  for (const fp8bench_attribute& attribute :
       list_at(call.attributes, call.attribute_count, "the list of attributes")) {
    const std::string_view name = text_at(attribute.name, "an attribute's name");
    const std::optional<std::size_t> index = config::find_name(name, names);
    if (!index) {
      throw InputError(fmt::format("unknown key {}{} docs/library.md lists the keys", quoted_text(name),
                                   config::suggestion(name, names)));
    }
    const Key& key = *keys[*index];
    const std::string text(text_at(attribute.text, fmt::format("the text of {}", key.name)));
    if (key.name == "rows") given.rows = parse_integer(text, 0, INT_MAX, key.name);
    if (key.name == "experts") given.experts = parse_integer(text, key.least, key.most, key.name);
    if (!key.defines_result) continue;
    if (!key.serves(operation))
      throw InputError(fmt::format("{} is a key of {} only", key.name, key.served("and")));
    const config::Source source(std::string(key.name), {.kind = config::Node::Kind::scalar, .text = text});
    const std::vector<FieldValue> values = config::read_values(key, source.root());
    if (values.size() != 1) throw InputError(fmt::format("{} takes one value", key.name));
    choices.emplace_back(&key, values.front());
  }
  return choices;
}

// The keys are set before the tensors are looked at, as they settle what shapes leave open. They are set
// again afterwards, so that one which contradicts a tensor is not lost, and the tensor is refused.
Case fitted_case(const Operation& operation, const Descriptions& given, const Choices& choices) {
  Draft draft{.spec = {.op = operation.name}};
  const auto choose = [&] {
    for (const auto& [key, value] : choices) key->set(draft, value);
  };
  choose();
  operation.fit(given, draft);
  choose();
  if (const std::string conflict = operation.settle(draft); !conflict.empty()) throw InputError(conflict);
  // MXFP8's fast sums need weights that were folded beforehand. Precise sums meet that claim too.
  if (is_mx(draft.spec.granularity)) draft.spec.accumulate = Accumulate::precise;
  return draft.spec;
}

}  // namespace

Request read_request(const fp8bench_call& call) {
  const Operation& operation = *operations()[parse_name(text_at(call.op, "op"), operation_names(), "op")];
  return naming(operation.name, [&] {
    Request request;
    read_tensors(call, operation, request);
    const Choices choices = read_attributes(call, operation, request.given);
    request.spec = fitted_case(operation, request.given, choices);
    return request;
  });
}

int element_bytes(std::string_view type) {
  const std::optional<Element> element = from_name<Element>(type);
  return element ? bytes_of(*element) : static_cast<int>(sizeof(int64_t));
}

}  // namespace fp8bench
