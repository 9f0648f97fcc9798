// What a set of jobs shows about the time for which it is complete. Slurm gives out job ids in turn, so an id that is
// absent stands for a job that is.
#pragma once

#include "model/coverage.hpp"
#include "model/fields.hpp"
#include "model/id_set.hpp"
#include "model/rollup.hpp"

namespace tresor::model {

class CoverageEvidence {
public:
  // Times more than a day past the clock are ignored.
  explicit CoverageEvidence(Instant clock) : m_clock(clock) {}

  // What add() reads.
  static JobColumns columns();

  // Only jobs from slurmdbd can cover time. Logs and scontrol lack the jobs that were running or long over.
  void add(const Job& job);
  void add(const CoverageEvidence& other);

  // Slurm's own totals may outlast the jobs that it purges.
  void add(const Rollup& rollup);
  void add_reported_usage(const Facts& facts);

  bool has_dated_jobs() const { return !m_hours.empty(); }
  bool is_from_database() const { return m_is_from_database; }
  Instant earliest_usage() const { return m_earliest_usage; }
  Instant earliest_submit() const { return m_earliest_submit; }
  Instant latest_submit() const { return m_latest_submit; }
  int64_t lowest_id() const { return m_lowest_id; }

  // From the midnight before the earliest End to the midnight after the latest Submit. There must be dated jobs.
  Window export_window(const Zone& zone) const;

  // Why these look like a selection of the cluster's jobs, if they do: "all belong to one user".
  std::optional<std::string> sign_of_filter() const;

  // The span, with what the ids at its ends show.
  SourceCoverage as_source(Window span) const;

  // The same, less `lacking` and the days whose ids are absent, as when two exports were joined into one file.
  std::vector<SourceCoverage> as_sources_without_holes(Window span, Coverage lacking, const Zone& zone) const;

private:
  struct IdRange {
    int64_t lowest = INT64_MAX;
    int64_t highest = 0;
    Instant earliest_end = k_max_time;

    void add(const IdRange& other);
  };

  // The tasks of one array whose raw ids the source lacks. Each got an id above the array's, by the time it started.
  struct UnnumberedTasks {
    int64_t count = 0;
    Instant submit = k_max_time;
    Instant last_start = k_min_time;

    void add(const UnnumberedTasks& other);
  };

  // Whether all jobs have the same value of a field.
  struct CommonValue {
    Name value;
    bool differs = false;

    void add(const Text& text);
    void add(const CommonValue& other);
    bool is_common() const { return value && !differs; }
  };

  Int plausible(const Int& time) const;
  int64_t first_id_after_earliest_end() const;
  int64_t unnumbered_tasks_below(int64_t id) const;
  int64_t unnumbered_tasks_in(Window window) const;
  Instant earliest_end_of_jobs_since(Instant submit) const;
  std::vector<Window> holes(const Zone& zone) const;

  Instant m_clock;
  Instant m_earliest_usage = k_max_time;
  Instant m_earliest_submit = k_max_time;
  Instant m_latest_submit = k_min_time;
  Instant m_earliest_end = k_max_time;
  bool m_is_from_database = false;

  IdSet m_ids;
  std::map<int64_t, IdRange> m_hours; // By the hour of submission.
  int64_t m_jobs = 0;
  std::map<int64_t, UnnumberedTasks> m_arrays; // By the array's id.
  int64_t m_lowest_id = INT64_MAX;
  int64_t m_highest_id = 0;
  int64_t m_lowest_unfinished_id = INT64_MAX;
  int64_t m_lowest_db_index = INT64_MAX;

  CommonValue m_user;
  CommonValue m_account;
  CommonValue m_partition;
  CommonValue m_state;
};

} // namespace tresor::model
