// When Slurm recorded GPUs, which decides whether a job that shows none had none.
#pragma once

#include "derive/inventory.hpp"

namespace tresor::derive {

// When a job without dates shows GPUs. It is after every date, so it proves nothing for a job that has one.
constexpr Instant k_unknown_date = k_max_time - 1;

// The property that holds the latest start of a job that asked for GPUs and shows none.
constexpr std::string_view k_last_missed_gpu_job = "last_missed_gpu_job";
bool misses_its_gpus(const model::Job& job);

class GpuTracking {
public:
  enum class Verdict {
    unknown,  // Or known not to be tracked.
    presumed, // By a source without a date, which a job's own evidence may contradict.
    tracked,
  };

  GpuTracking(const model::Facts& facts, const Inventory& inventory);

  // Of gres/gpu, for a job that starts at that moment; k_min_time stands for a job without dates.
  Verdict at(Instant moment) const;

  // Whether GPUs of one type were recorded although gres/gpu was not.
  bool tracks_type(std::string_view type, Instant moment) const;

  uint64_t fingerprint(Window window) const;

private:
  Instant m_since = k_max_time;
  Instant m_presumed_since = k_max_time;
  std::vector<Window> m_lapses;
  std::map<std::string, Instant, std::less<>> m_types_since;
};

} // namespace tresor::derive
