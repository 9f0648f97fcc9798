// The table of the resources that every job holds. Sums, shares of jobs, --tres, the fields of `jobs` and the columns
// of `usage` all follow it. A new resource is a row here, with the three members that the row names.
#pragma once

#include "base/table.hpp"
#include "model/fields.hpp"
#include "model/usage.hpp"

#include <array>
#include <string_view>

namespace tresor::model {

// What a job holds, or a part of that.
struct Allocation {
  int64_t cpus = 0;
  int64_t gpus = 0;
  int64_t mem_mib = 0;
  int64_t nodes = 0;
  int64_t billing = 0;

  void add(const Allocation& other);
  bool operator==(const Allocation&) const = default;
};

struct AllocatedResource {
  std::string_view name;    // As in --tres.
  std::string_view tres;    // Slurm's name.
  std::string_view key;     // Of its usage in JSON.
  std::string_view heading; // Of its usage in tables.
  std::string_view noun;    // In sentences.
  ColumnType type = ColumnType::usage;
  Int Job::* recorded = nullptr;
  int64_t Allocation::* count = nullptr;
  int64_t Usage::* seconds = nullptr;
  int64_t JobCounts::* unknown = nullptr;

  // Only for a resource that tresor can recover: its bit in Job::recovered, and the recovered part of its usage.
  int64_t recovered_flag = 0;
  int64_t Usage::* recovered_seconds = nullptr;

  Column column() const { return {.key = std::string(key), .heading = std::string(heading), .type = type}; }
};

// clang-format off
inline constexpr auto k_allocated_resources = std::to_array<AllocatedResource>({
  {"cpu", "cpu", "cpu_seconds", "CPU", "CPUs", ColumnType::usage, &Job::cpus, &Allocation::cpus, &Usage::cpu_seconds, &JobCounts::cpu_unknown},
  {"gpu", "gres/gpu", "gpu_seconds", "GPU", "GPUs", ColumnType::usage, &Job::gpus, &Allocation::gpus, &Usage::gpu_seconds, &JobCounts::gpu_unknown, k_gpus_recovered, &Usage::gpu_seconds_recovered},
  {"mem", "mem", "mem_mib_seconds", "Memory", "memory", ColumnType::mib_usage, &Job::mem_mib, &Allocation::mem_mib, &Usage::mem_mib_seconds, &JobCounts::mem_unknown, k_mem_recovered, &Usage::mem_mib_seconds_recovered},
  {"node", "node", "node_seconds", "Node", "nodes", ColumnType::usage, &Job::nodes, &Allocation::nodes, &Usage::node_seconds, &JobCounts::node_unknown},
  {"billing", "billing", "billing_seconds", "Billing", "billing", ColumnType::usage, &Job::billing, &Allocation::billing, &Usage::billing_seconds, &JobCounts::billing_unknown},
});
// clang-format on

static_assert(sizeof(Allocation) == k_allocated_resources.size() * sizeof(int64_t), "each count needs its row");

// Calls `visit(resource, index)` for each row. The calls are unrolled, so inner loops pay nothing for the table.
template <typename Visitor>
[[gnu::always_inline]] inline void for_each_resource(const Visitor& visit) {
#pragma GCC unroll 16
  for (size_t index = 0; index < k_allocated_resources.size(); ++index) {
    visit(k_allocated_resources[index], index);
  }
}

// By its name or Slurm's. Null for any other TRES.
const AllocatedResource* find_allocated_resource(std::string_view name);

// Whether Slurm counts the TRES in MiB, as it does memory and burst buffers.
bool is_counted_in_mib(std::string_view tres);

// An unknown count is 0. Reads allocation_columns().
Allocation allocation_of(const Job& job);
JobColumns allocation_columns();

// The usage of holding the allocation for so long. Throws Error on overflow.
Usage usage_for(const Allocation& allocation, int64_t seconds);

// One job, marked for each count that it lacks. Reads allocation_columns().
JobCounts count_job(const Job& job);

} // namespace tresor::model
