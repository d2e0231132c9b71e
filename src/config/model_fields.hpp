// The fields of a model's config.json, read as `transformers` reads them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/families.hpp"

namespace fp8bench::config {

// A field that is left out takes its family's default, and a null one has no value. Every function throws
// InputError, with the field's place, for a value that makes no sense.
class ModelFields {
 public:
  explicit ModelFields(const LanguageModel& model);

  [[nodiscard]] int64_t blocks() const { return blocks_; }
  // From now on, this block's entry in `per_layer_config` comes first.
  void enter_block(std::optional<int64_t> block);

  [[nodiscard]] const Node* given(std::string_view name) const;
  std::optional<int64_t> optional(std::string_view name, int64_t least = 1);
  int64_t size(std::string_view name);
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  // Of a list with an entry for each block, the index in `names` of this block's.
  [[nodiscard]] std::optional<std::size_t> kind(std::string_view name, int64_t block,
                                                const std::vector<std::string>& names) const;
  // Whether a list of blocks' indices has this one.
  [[nodiscard]] std::optional<bool> lists(std::string_view name, int64_t block) const;

  // Such as "head_dim 256", for each default that has been taken.
  [[nodiscard]] const std::vector<std::string>& defaults_taken() const { return defaults_taken_; }
  [[noreturn]] void fail(std::string_view cause) const { model_.config.fail(cause); }

 private:
  [[nodiscard]] const Node* of_kind(std::string_view name, Node::Kind kind, std::string_view expected) const;

  LanguageModel model_;
  std::vector<std::string> defaults_taken_;
  std::map<int64_t, const Node*> overrides_;  // by block
  const Node* override_ = nullptr;
  int64_t blocks_ = 0;
};

}  // namespace fp8bench::config
