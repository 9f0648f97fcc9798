// The things that jobs can be grouped by, other than time.
#pragma once

#include "usage/selection.hpp"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tresor {

// What a job holds, or a part of that.
struct Allocation {
  int64_t cpus = 0;
  int64_t gpus = 0;
  int64_t mem_mib = 0;
  int64_t nodes = 0;
  int64_t billing = 0;
};

// An unknown count is 0. Reads allocation_columns().
Allocation allocation_of(const Job& job);
JobColumns allocation_columns();

// What the dimension gpu-type calls GPUs of no recorded type.
constexpr std::string_view k_untyped_gpus = "untyped";

struct Part {
  Value value;
  Allocation allocation;
};

// A dimension as it applies to one cluster.
struct Classifier {
  JobColumns columns; // What the functions read.

  // The job's one value. Every dimension has this.
  std::function<Value(const Job& job)> value;

  // Only where a job can fall under several values: shares the allocation out among them, so that the parts add up.
  std::function<std::vector<Part>(const Job& job, const Allocation& whole)> split;

  // Only where the values have an order of their own, such as sizes.
  std::function<int64_t(const Value& value)> rank;
};

struct Dimension {
  std::string name; // As in --by.
  Column column;
  std::function<Classifier(const Site& site, const Cluster& cluster)> classifier;
};

std::vector<Dimension> dimensions(const Settings& settings);

// Divides a whole number in proportion to the weights, or equally if all are 0. The parts add up to the whole: what
// rounding leaves goes to the largest remainders, and among equals to the first.
std::vector<int64_t> apportion(int64_t whole, std::span<const int64_t> weights);

} // namespace tresor
