#include "store/shelves.hpp"

#include "base/threads.hpp"

#include <algorithm>

namespace tresor {
namespace {

// These bound the memory of an import.
constexpr int64_t k_full_weight = int64_t{96} << 20;
constexpr int64_t k_most_pooled_weight = int64_t{128} << 20;
constexpr int64_t k_most_writing_weight = 2 * k_full_weight + (int64_t{8} << 20);

// New records take in a neighbour up to this many times their weight, so that a month keeps few files and a record is
// rewritten only a few times.
constexpr int64_t k_growth = 4;
constexpr int64_t k_always_merged_weight = int64_t{2} << 20;

} // namespace

JobQuery whole_records() {
  JobQuery query{.columns = all_columns<Job>(), .step_columns = all_columns<Step>()};
  std::erase_if(query.columns, [](JobColumn column) { return column->role == FieldRole::derived; });
  return query;
}

Shelves::Shelves(Catalogue& catalogue, int64_t cluster, Deriver& deriver)
    : m_catalogue(catalogue), m_cluster(cluster), m_deriver(deriver) {}

void Shelves::add(Job& job, StepRange steps) {
  m_arena.clear();
  if (!job.stub) {
    m_deriver.derive(job, steps, m_arena);
  }
  const Shelf shelf = shelf_of(job);
  Pool& pool = m_pools[shelf];
  if (!pool.builder) {
    pool.builder = std::make_unique<SegmentBuilder>(m_cluster, shelf);
  }
  m_pooled_weight -= pool.builder->weight();
  pool.builder->add(job, steps);
  m_pooled_weight += pool.builder->weight();
  pool.last_use = ++m_uses;
  if (pool.builder->weight() >= k_full_weight) {
    write(shelf);
  }
  while (m_pooled_weight > k_most_pooled_weight) {
    // Rows come roughly in the order of time, so the month that has waited longest is likely complete.
    write(std::ranges::min_element(m_pools, {}, [](const auto& entry) {
            return std::pair(entry.first.kind, entry.second.last_use);
          })->first);
  }
}

void Shelves::remove(const Segment& segment, int64_t row) {
  std::vector<bool>& removed = m_removed[segment.name];
  removed.resize(static_cast<size_t>(segment.jobs));
  removed.at(static_cast<size_t>(row)) = true;
}

bool Shelves::is_removed(const Segment& segment, int64_t row) const {
  const auto found = m_removed.find(segment.name);
  return found != m_removed.end() && found->second.at(static_cast<size_t>(row));
}

int64_t Shelves::weight_of(Shelf shelf) const {
  return m_pools.contains(shelf) ? m_pools.at(shelf).builder->weight() : 0;
}

void Shelves::write(Shelf shelf) {
  std::unique_ptr<SegmentBuilder> builder = std::move(m_pools.extract(shelf).mapped().builder);
  Segment segment = builder->close(m_catalogue.new_file_stem());
  segment.fingerprint = m_deriver.fingerprint(segment.derived_for());
  m_catalogue.add(segment);
  m_pooled_weight -= segment.weight;
  const auto is_busy = [&] {
    int64_t weight = segment.weight;
    for (const Writing& writing : m_writing) {
      weight += writing.weight;
    }
    return m_writing.size() >= worker_threads() || weight > k_most_writing_weight;
  };
  while (!m_writing.empty() && is_busy()) {
    await_oldest();
  }
  auto task = [owned = std::move(builder), folder = m_catalogue.data_folder()]() mutable {
    return std::exchange(owned, nullptr)->write(folder);
  };
  m_writing.push_back({std::async(std::launch::async, std::move(task)), segment.weight});
}

void Shelves::await_oldest() {
  for (const FileRecord& file : m_writing.front().files.get()) {
    m_catalogue.add_file(file);
  }
  m_writing.pop_front();
}

void Shelves::flush() {
  while (!m_pools.empty()) {
    write(m_pools.begin()->first);
  }
  while (!m_writing.empty()) {
    await_oldest();
  }
}

void Shelves::take_in(const Segment& segment) {
  const auto removed = m_removed.find(segment.name);
  if (removed == m_removed.end() || std::ranges::contains(removed->second, false)) {
    while (m_catalogue.file_size(segment.jobs_file()) == 0 && !m_writing.empty()) {
      await_oldest();
    }
    for (SegmentCursor cursor(m_catalogue, segment, whole_records()); cursor.next();) {
      if (!is_removed(segment, cursor.row())) {
        Job job = cursor.job();
        add(job, cursor.read_step_list());
      }
    }
  }
  m_catalogue.retire(segment);
}

void Shelves::settle(Shelf shelf, std::vector<Segment> segments, bool is_past) {
  std::erase_if(segments, [&](const Segment& segment) {
    const bool must_change =
        m_removed.contains(segment.name) ||
        (shelf.kind != SegmentKind::stubs && segment.fingerprint != m_deriver.fingerprint(segment.derived_for()));
    if (must_change) {
      take_in(segment);
    }
    return must_change;
  });
  std::ranges::sort(segments, {}, &Segment::weight);
  // A month that has passed is left with as few files as will hold it.
  if (is_past && weight_of(shelf) == 0 && segments.size() > 1 &&
      segments[0].weight + segments[1].weight < k_full_weight) {
    take_in(segments[0]);
    segments.erase(segments.begin());
  }
  for (const Segment& segment : segments) {
    const int64_t pooled = weight_of(shelf);
    if (pooled == 0 || pooled + segment.weight >= k_full_weight ||
        (!is_past && segment.weight > std::max(k_always_merged_weight, k_growth * pooled))) {
      break;
    }
    take_in(segment);
  }
  if (m_pools.contains(shelf)) {
    write(shelf);
  }
}

void Shelves::settle() {
  std::map<Shelf, std::vector<Segment>> by_shelf;
  Instant newest = 0;
  for (Segment& segment : m_catalogue.segments(m_cluster)) {
    newest = std::max(newest, segment.runs.to);
    by_shelf[segment.shelf].push_back(std::move(segment));
  }
  // Jobs of a month keep finishing for some weeks after it.
  const CalendarTime settled = to_calendar(WallTime{newest - 21 * k_day});
  for (auto& [shelf, segments] : by_shelf) {
    settle(shelf, std::move(segments),
           shelf.kind == SegmentKind::finished && shelf.month < settled.year * 100 + settled.month);
  }
  flush();
}

} // namespace tresor
