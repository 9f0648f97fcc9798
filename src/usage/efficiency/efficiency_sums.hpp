// Sums of what jobs used and were allocated, and their columns.
#pragma once

#include "model/resources.hpp"
#include "usage/jobs/job_measurements.hpp"
#include "usage/reports/efficiency.hpp"

namespace tresor::usage {

struct MeasuredJob {
  const model::Job& job;
  MeasuredUse use;
  Int own_node_joules; // Nothing where the energy of its nodes cannot be shared out.

  // The moment that decides the job's period and its dated values.
  Int last_second() const { return job.run_end ? Int(*job.run_end - 1) : Int(); }
};

// Gives the jobs that ran and whose run ends in the scope's window, in the order of submission.
void scan_measured(const Site& site, const Scope& scope, model::JobColumns columns,
                   const std::function<void(const MeasuredJob&)>& on_job);

class EfficiencySums {
public:
  using Wide = __int128_t;

  EfficiencySums() = default;

  // Each part of a job is taken to have been as busy as the whole. A peak counts as if it had lasted the whole run.
  EfficiencySums(const MeasuredJob& measured, const model::Allocation& part);

  void add(const EfficiencySums& other);

  int64_t jobs() const { return m_jobs; }
  int64_t measured_jobs(EfficiencyQuestion::Resource resource) const { return use_of(resource).jobs; }

  // The rank of a row. Rows without a measurement come last.
  Wide waste(EfficiencyQuestion::Resource resource) const;

  // Called on the total. Tables leave out the columns for which no job has a measurement.
  std::vector<Column> figure_columns() const;
  void add_figures(Row& row) const;
  void add_notes(TableSink& table) const;

private:
  // The allocation and use of one resource, in count × seconds, over the jobs in which it was measured.
  struct ResourceUse {
    int64_t jobs = 0;
    Wide allocated = 0;
    Wide used_millionths = 0;
    Wide wasted_millionths = 0;

    static ResourceUse of(int64_t part, int64_t whole, int64_t seconds, const std::optional<Wide>& used_millionths);
    void add(const ResourceUse& other);

    // Unknown without jobs.
    Value allocated_seconds() const;
    Value used_seconds() const;
    Value wasted_seconds() const;
    Value efficiency() const;
    Value share_of(Wide all_seconds) const;
  };

  const ResourceUse& use_of(EfficiencyQuestion::Resource resource) const;
  void set_gpus(const MeasuredJob& measured, const model::Allocation& part);
  void set_energy(const MeasuredJob& measured, const model::Allocation& part);
  void add_gpu_notes(TableSink& table) const;

  int64_t m_jobs = 0;
  int64_t m_gpu_jobs = 0;
  int64_t m_jobs_with_whole_node_energy = 0;
  int64_t m_jobs_with_only_gpu_energy = 0;
  int64_t m_jobs_with_gaps_in_gpu_energy = 0;
  int64_t m_damaged_summaries = 0;
  Wide m_all_cpu_seconds = 0; // Measured or not.
  Wide m_all_gpu_seconds = 0;
  ResourceUse m_cpu;
  ResourceUse m_mem;
  ResourceUse m_gpu_peak;
  ResourceUse m_gpu_mean; // Its allocation is only the time that was measured.
  ResourceUse m_gpu;      // Of the jobs with either, whose waste is by the mean where there is one.
  ResourceUse m_time_limit;
  std::optional<double> m_gpus_unused;
  Int m_gpu_mem_peak_mib;
  std::optional<Wide> m_joules;
  std::optional<Wide> m_gpu_joules;
  unsigned m_sources = 0;
};

} // namespace tresor::usage
