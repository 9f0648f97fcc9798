// Slurm's way of counting, replayed from jobs, events and reservations. slurmdbd totals each finished hour, and mostly
// agrees with tresor. The replay takes tresor's sums and corrects them for the few jobs that differ.
#pragma once

#include "model/accounting.hpp"
#include "model/run.hpp"
#include "store/snapshot.hpp"
#include "usage/slurm_rules/tres_set.hpp"

#include <functional>
#include <vector>

namespace tresor::usage::slurm_rules {

// The window up to the last hour that was over when the cluster was last seen.
Window finished_hours(const store::Cluster& cluster, Window window);

// Selects the jobs without an eligible time, which Slurm's totals leave out.
store::Condition never_eligible();

// One cluster over the hours that start in a window.
class Replay {
public:
  using OnJob = std::function<void(const model::Job& job)>;

  Replay(const store::Snapshot& snapshot, const store::Cluster& cluster, Window asked, TresSet tres);

  const store::Snapshot& snapshot() const { return m_snapshot; }
  const store::Cluster& cluster() const { return m_cluster; }
  const model::Facts& facts() const { return m_snapshot.facts(m_cluster); }
  const TresSet& tres() const { return m_tres; }
  const std::vector<model::Event>& events() const { return m_events; }

  // Begins no earlier than the cluster's history, and may be empty.
  Window window() const { return m_window; }
  size_t hour_count() const { return static_cast<size_t>(m_window.seconds() / k_hour); }
  Window hour(size_t index) const;

  // Calls `visit(index, part)` for each hour that shares time with the span.
  template <typename Visitor>
  void for_each_hour(Window span, Visitor visit) const {
    span = span.clipped_to(m_window);
    for (Instant from = span.from; from < span.to;) {
      const auto index = static_cast<size_t>((from - m_window.from) / k_hour);
      const Instant to = std::min(span.to, hour(index).to);
      visit(index, Window{from, to});
      from = to;
    }
  }

  // The jobs that Slurm counts in a way of its own: suspended, in a reservation, never eligible, or with energy if that
  // is asked for. They come with the `extra` columns and all that the rules read.
  void scan_irregular_jobs(model::JobColumns extra, const OnJob& on_job) const;

  // What Slurm charges for one job in a span: all but CPUs run on while it is suspended.
  Amounts charged(const model::Job& job, Window span) const;

private:
  const store::Snapshot& m_snapshot;
  const store::Cluster& m_cluster;
  TresSet m_tres;
  std::vector<model::Event> m_events;
  Window m_window;
};

} // namespace tresor::usage::slurm_rules
