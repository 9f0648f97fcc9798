#pragma once

#include "model/fact.hpp"
#include "model/recorded_tres.hpp"
#include "model/resources.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::usage::slurm_rules {

// One number for each member of a TresSet.
using Amounts = std::vector<int64_t>;

// Adds `more` so many times. An empty `total` counts as zeros.
void add(Amounts& total, std::span<const int64_t> more, int64_t times = 1);

// The TRES that a report is about. It counts only what Slurm recorded, and never a recovered value.
class TresSet {
public:
  static constexpr size_t k_cpu = 0;
  static constexpr std::string_view k_energy = "energy";

  // CPUs are always the first member.
  explicit TresSet(std::span<const std::string> names);

  const std::vector<std::string>& names() const { return m_names; }
  size_t size() const { return m_names.size(); }
  std::optional<size_t> find(std::string_view name) const;

  // The counts in a TRES list.
  Amounts counts(std::string_view list) const;

  // What a job holds, without its energy. Reads recorded_tres_columns().
  Amounts counts(const model::Job& job) const;

  // The usage of a group of jobs that agree in group_columns().
  void measure(const model::Job& group, const model::Usage& usage, Amounts& amounts) const;
  model::JobColumns group_columns() const;

private:
  // Whether the member's counts are in Job::other_tres.
  bool is_other_tres(size_t index) const { return m_resources[index] == nullptr && m_names[index] != k_energy; }

  std::vector<std::string> m_names;
  std::vector<const model::AllocatedResource*> m_resources; // Null for a TRES that is not in the table of resources.
};

// The TRES that Slurm tracks, in the order of their ids. Without its table: the built-in ones and GPUs.
std::vector<std::string> tracked_tres(const model::Facts& facts);

} // namespace tresor::usage::slurm_rules
