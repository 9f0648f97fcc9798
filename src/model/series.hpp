#pragma once

#include "base/time.hpp"
#include "model/usage.hpp"

#include <functional>
#include <map>
#include <span>

namespace tresor::model {

// Adds up the usage of jobs in the periods between edges. A job costs the same however many periods it spans, because
// only the changes of rate are kept, and one sweep turns them into totals.
class Series {
public:
  // The period of jobs without dates.
  static constexpr size_t k_undated = SIZE_MAX;

  struct Cell {
    Usage partial;     // Of runs that start or end within the period.
    Usage rate_change; // Of runs that span it, from here on.
    JobCounts arriving;
    JobCounts leaving; // After this period.
  };

  // The edges must outlive the series.
  explicit Series(std::span<const Instant> edges) : m_edges(edges) {}

  // `rate` is one second of the job's usage. A run of no length is present in the period that holds its start.
  void add_run(Window run, const Usage& rate, const JobCounts& job);

  // The cell of the period that was last added to, if the run lies within it; else null. Most runs do, and adding to
  // it directly, the job to `arriving` and `leaving` alike, is the same as add_run() and much quicker.
  Cell* cell_holding(Window run) const {
    return m_recent_window.contains(run.from) && run.to <= m_recent_window.to ? m_recent_cell : nullptr;
  }

  // Takes a suspension out of a run that was added.
  void add_gap(Window gap, const Usage& rate);
  void add_undated(int64_t seconds, const Usage& rate, const JobCounts& job);

  // Takes over all that the other holds.
  void absorb(Series& other);

  // In order, for each period in which a job is present.
  void sweep(const std::function<void(size_t period, const UsageTotals& totals)>& on_period) const;

private:
  size_t period_of(Instant moment) const;
  Cell& cell(size_t period);
  void spread(Window span, size_t first, size_t last, const Usage& rate, int64_t sign);

  std::span<const Instant> m_edges;
  std::map<size_t, Cell> m_cells;
  size_t m_recent_period = 0;
  Window m_recent_window{0, 0};
  Cell* m_recent_cell = nullptr;
};

} // namespace tresor::model
