// Finds rows by their key: the case id and the kernel.
#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "report/record/record.hpp"

namespace fp8bench {

// It refers to the rows, which must stay where they are.
class RowIndex {
 public:
  explicit RowIndex(const std::vector<Row>& rows) {
    rows_.reserve(rows.size());
    for (const Row& row : rows) {
      if (!rows_.emplace(Key(row.id, row.kernel), &row).second && repeated_ == nullptr) repeated_ = &row;
    }
  }

  // Each is null where there is no such row.
  [[nodiscard]] const Row* find(std::string_view id, std::string_view kernel) const {
    const auto found = rows_.find({id, kernel});
    return found == rows_.end() ? nullptr : found->second;
  }
  [[nodiscard]] const Row* first_repeated() const { return repeated_; }

 private:
  using Key = std::pair<std::string_view, std::string_view>;
  struct Hash {
    std::size_t operator()(const Key& key) const {
      const std::hash<std::string_view> hash;
      return hash(key.first) * 31 + hash(key.second);
    }
  };

  std::unordered_map<Key, const Row*, Hash> rows_;
  const Row* repeated_ = nullptr;
};

}  // namespace fp8bench
