#pragma once

#include "base/file.hpp"
#include "model/fact.hpp"
#include "model/rollup.hpp"
#include "model/summariser.hpp"
#include "model/usage.hpp"
#include "store/cluster.hpp"
#include "store/query.hpp"

#include <functional>
#include <memory>
#include <span>

namespace tresor::store {

class Catalogue;
class JobBatch;
class ReaderMark;

// The store as it was last committed. It waits for no writer, needs read permission only, and never changes. One thread
// uses it at a time. Records that it hands to a callback are valid during the call.
class Snapshot {
public:
  // Returns false to stop.
  using OnJob = std::function<bool(const model::Job& job, std::span<const model::Step> steps)>;
  using OnClusterJob =
      std::function<bool(const Cluster& cluster, const model::Job& job, std::span<const model::Step> steps)>;
  using OnBatch = std::function<void(JobBatch& batch)>;
  using OnTotals = std::function<void(const model::Job& group, size_t period, const model::UsageTotals& totals)>;
  using OnSplitTotals =
      std::function<void(const model::Job& group, bool passes, size_t period, const model::UsageTotals& totals)>;

  // A test on the integer fields in `columns`. It is called from several threads at once, and must not throw.
  struct JobTest {
    model::JobColumns columns;
    std::function<bool(const model::Job& job)> passes;
  };

  // The moments at which something about a group of jobs changes, in order. `of` reads only `columns`. It is called
  // from any thread, but from one at a time.
  struct GroupChanges {
    model::JobColumns columns;
    std::function<std::vector<Instant>(const model::Job& group)> of;
  };
  using OnSlice =
      std::function<void(const model::Job& group, std::optional<Instant> start, const model::UsageTotals& totals)>;

  // The period that jobs without dates are summed in.
  static constexpr size_t k_undated = SIZE_MAX;

  struct ClusterFilter {
    const Cluster* cluster;
    JobFilter filter;
  };

  static bool exists(const Path& directory);

  // Throws an Error that says how to start.
  [[noreturn]] static void refuse_as_empty(const Path& directory);

  // Refuses so if there is no store. One that exists may still have no cluster.
  explicit Snapshot(const Path& directory);

  // Shows a writer's draft; see Transaction::preview().
  explicit Snapshot(std::unique_ptr<Catalogue> draft);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  const Path& directory() const { return m_directory; }

  // By name.
  const std::vector<Cluster>& clusters() const;

  // Throws CallError, with a suggestion, for an unknown name.
  const Cluster& cluster(std::string_view name) const;

  const model::Facts& facts(const Cluster& cluster) const;
  ClusterContents contents(const Cluster& cluster) const;
  std::optional<ImportRecord> last_import() const;

  // Hides every job of the cluster that fails the condition from all later questions.
  void restrict_to(const Cluster& cluster, Condition condition);

  // Streams in constant memory, in sacct's order: by submit time, array, task and id. Steps come in the order of
  // their numbers, so interactive, batch and extern are first.
  void scan(const Cluster& cluster, const JobQuery& query, const OnJob& on_job) const;

  // The same in another order, empty fields last, over several clusters. The query's own filter is not used.
  void scan_sorted(std::span<const ClusterFilter> filters, const JobQuery& query, std::span<const SortKey> order,
                   std::optional<int64_t> limit, const OnClusterJob& on_job) const;

  // Reads on all cores, in no order and without steps. Each batch goes to one of the readers, of which there must be at
  // least one. No reader is called from two threads at once.
  void scan_in_parallel(const Cluster& cluster, const JobQuery& query, const model::JobColumns& by,
                        std::span<const OnBatch> readers) const;

  int64_t count(const Cluster& cluster, const JobFilter& filter) const;

  // Gives the least value of an integer column for each group of jobs that agree in the `by` columns and have one.
  // Larger values of the group may come too, before or after it. One thread calls at a time.
  void find_least(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by, model::JobColumn column,
                  const std::function<void(const model::Job& group, int64_t least)>& on_group) const;

  // Gives each id that several of the jobs have, with the latest of their submit times.
  void find_repeated_ids(const Cluster& cluster, const JobFilter& filter,
                         const std::function<void(int64_t id, Instant latest_submit)>& on_id) const;

  // Sums usage on all cores, for each group of jobs that agree in the `by` columns and each period between two edges
  // in which the group is present. A group's periods come in order. The edges must rise.
  void aggregate(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                 std::span<const Instant> edges, const OnTotals& on_totals) const;

  // The same in one pass, with each group split into the jobs that pass the test and those that fail. A test without
  // a function fails all.
  void aggregate_split(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                       const JobTest& test, std::span<const Instant> edges, const OnSplitTotals& on_totals) const;

  // Like aggregate(), and also cuts each group at its own changes. A group comes in several parts, each with its
  // slices in order, and the jobs of a part that runs across changes all run across the same ones.
  void aggregate_slices(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                        const GroupChanges& changes, std::span<const Instant> edges, const OnSlice& on_slice) const;

  // The summaries of all files with jobs that live in the window, whatever restrict_to() hides.
  void read_summaries(const Cluster& cluster, Window alive, const model::Summariser& summariser,
                      const std::function<void(std::string_view summary)>& on_summary) const;

  // For the rest of the store's own code.
  const Catalogue& catalogue() const { return *m_catalogue; }

  // Slurm's own totals of one period (hour, day or month) that start in the window, in no order.
  void scan_rollups(const Cluster& cluster, std::string_view period, Window window,
                    const std::function<void(const model::Rollup& rollup)>& on_rollup) const;

private:
  JobFilter restricted(const Cluster& cluster, const JobFilter& filter) const;

  Path m_directory;
  std::unique_ptr<ReaderMark> m_mark;
  std::unique_ptr<Catalogue> m_catalogue;
  std::vector<std::pair<int64_t, Condition>> m_restrictions;
};

} // namespace tresor::store
