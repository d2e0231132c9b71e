// How an operation understands a file that `fp8bench check` is given: as a case, and that case's tensors.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "formats/dump/reader.hpp"
#include "formats/dump/scale_readings.hpp"
#include "ops/step.hpp"

namespace fp8bench {

// Another order in which a file's tensors could be stored. It never makes a result pass.
struct OtherOrder {
  std::vector<std::string> transposed;  // the tensors' names
  Tensors tensors;
  // Whether a result that failed is right in this order, where that can be told sooner than by judging it.
  std::function<bool()> explains;
};

// A file has several readings where the shape of its scales is ambiguous.
struct Reading {
  Case spec;
  std::set<std::string>
      evident_keys;                // of the case's keys, those that the tensors show beyond the usual ones
  Tensors tensors;                 // in the memory of the dump's backend, under their names in the file
  Steps steps;                     // that judge them in turn; none where the result is empty
  std::vector<std::string> notes;  // on tensors that are not read as documented
  std::vector<OtherOrder> other_orders;
  Against against = Against::dequantized;  // what a tolerance is against, unless it says
  std::string leaves_out;                  // a tensor that the likeliest reading uses, and this one does not
  std::string advice_if_weak;              // where it is not a GEMM's

  // Binds FP8 values and their scales, and keeps the notes on them.
  void bind(const std::string& name, const std::string& scale_name, const StoredOperand& stored);
  // Adds the step that gives the result of such a case.
  void judge_as(const Case& of_step);
};

}  // namespace fp8bench
