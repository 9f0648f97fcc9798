// Snapshot's ways of reading jobs on all cores, for figures that are no sums of usage.

#include "base/threads.hpp"
#include "store/job_batch.hpp"
#include "store/read/group_numbers.hpp"
#include "store/read/unloaded_columns.hpp"
#include "store/segments/record_filler.hpp"
#include "store/segments/segment_choice.hpp"
#include "store/snapshot.hpp"

#include <atomic>
#include <mutex>

namespace tresor::store {
namespace {

// About 20 MB for each reader.
constexpr size_t k_most_numbered_groups = 100'000;

// Presents the batches of one thread's scans to its reader. A column is decoded only if the reader asks for it.
class ScannedBatch : public JobBatch {
public:
  ScannedBatch(const model::JobColumns& columns, const model::JobColumns& by)
      : m_columns(columns), m_by(by), m_job(blank_record(columns)) {}

  void show(SegmentScan& scan) {
    m_scan = &scan;
    m_is_bound = false;
    m_has_new_groups = !m_group_numbers || m_group_numbers->highest() > k_most_numbered_groups;
    if (m_has_new_groups) {
      m_group_numbers.emplace(m_by);
    }
    m_groups = m_group_numbers->number_rows(scan);
  }

  size_t size() const override { return m_scan->size(); }
  std::span<const uint32_t> groups() const override { return m_groups; }
  bool has_new_groups() const override { return m_has_new_groups; }

  const model::Job& job(size_t row) override {
    if (!std::exchange(m_is_bound, true)) {
      m_filler.bind(m_columns, [&](model::JobColumn column) -> auto& { return m_scan->values(column); });
    }
    m_arena.clear();
    m_filler.fill(row, m_job, m_arena);
    return m_job;
  }

  NumberColumn numbers(model::JobColumn column) const override {
    const parquet::Values& values = m_scan->values(column);
    return {.values = values.numbers.data(), .set_bits = values.has_nulls ? values.set_bits.data() : nullptr};
  }

private:
  const model::JobColumns& m_columns;
  const model::JobColumns& m_by;
  SegmentScan* m_scan = nullptr;
  std::optional<GroupNumbers> m_group_numbers;
  std::span<const uint32_t> m_groups;
  bool m_has_new_groups = true;
  RecordFiller<model::Job> m_filler;
  bool m_is_bound = false;
  model::Job m_job;
  Arena m_arena;
};

} // namespace

void Snapshot::scan_in_parallel(const Cluster& cluster, const JobQuery& query, const model::JobColumns& by,
                                std::span<const OnBatch> readers) const {
  const JobFilter wanted = restricted(cluster, query.filter);
  const std::vector<Segment> segments = segments_for(*m_catalogue, cluster.id, wanted);
  std::vector<std::shared_ptr<CheckedFile>> files;
  files.reserve(segments.size());
  for (const Segment& segment : segments) {
    files.push_back(m_catalogue->checked_file(segment.jobs_file()));
  }
  // A column that no file has is the same for all jobs.
  model::JobColumns keys = by;
  std::erase_if(keys, [&](model::JobColumn key) {
    return std::ranges::none_of(segments, [&](const Segment& segment) { return has_column(segment, key); });
  });
  model::JobColumns columns = query.columns;
  columns.append_range(by);
  remove_duplicates(keys);
  remove_duplicates(columns);

  std::atomic<size_t> next_file = 0;
  run_workers(std::min(readers.size(), files.size()), [&](size_t worker) {
    RowFilter filter(wanted.condition);
    ScannedBatch batch(columns, keys);
    for (size_t file = next_file++; file < files.size(); file = next_file++) {
      for (SegmentScan scan(files[file], filter); scan.next();) {
        batch.show(scan);
        readers[worker](batch);
      }
    }
  });
}

int64_t Snapshot::count(const Cluster& cluster, const JobFilter& filter) const {
  std::atomic<size_t> jobs = 0;
  const std::vector<OnBatch> readers(worker_threads(), [&](JobBatch& batch) { jobs += batch.size(); });
  scan_in_parallel(cluster, {.filter = filter}, {}, readers);
  return static_cast<int64_t>(jobs);
}

void Snapshot::find_least(const Cluster& cluster, const JobFilter& filter, const model::JobColumns& by,
                          model::JobColumn column,
                          const std::function<void(const model::Job& group, int64_t least)>& on_group) const {
  std::mutex mutex;
  const auto read = [&, least_by_group = std::vector<Int>()](JobBatch& batch) mutable {
    if (batch.has_new_groups()) {
      least_by_group.clear();
    }
    const NumberColumn numbers = batch.numbers(column);
    const std::span<const uint32_t> groups = batch.groups();
    least_by_group.resize(std::max<size_t>(least_by_group.size(), std::ranges::max(groups) + 1));
    for (size_t row = 0; row < groups.size(); ++row) {
      if (Int& least = least_by_group[groups[row]]; numbers.is_set(row) && (!least || numbers.values[row] < *least)) {
        least = numbers.values[row];
        const std::scoped_lock lock(mutex);
        on_group(batch.job(row), *least);
      }
    }
  };
  scan_in_parallel(cluster, {.filter = filter}, by, std::vector<OnBatch>(worker_threads(), read));
}

} // namespace tresor::store
