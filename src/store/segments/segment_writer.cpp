#include "store/segments/segment_writer.hpp"

#include "base/threads.hpp"

#include <algorithm>

namespace tresor::store {
namespace {

// These bound the memory of an import.
constexpr int64_t k_full_weight = int64_t{96} << 20;
constexpr int64_t k_most_buffered_weight = int64_t{128} << 20;
constexpr int64_t k_most_pending_weight = 2 * k_full_weight + (int64_t{8} << 20);

// New records are merged with a segment of up to this many times their weight. So a month keeps few files, and a record
// is rewritten only a few times.
constexpr int64_t k_growth = 4;
constexpr int64_t k_always_merged_weight = int64_t{2} << 20;

} // namespace

JobQuery whole_records() {
  JobQuery query{.columns = model::all_columns<model::Job>(), .step_columns = model::all_columns<model::Step>()};
  std::erase_if(query.columns, [](model::JobColumn column) { return column->role == model::FieldRole::derived; });
  return query;
}

SegmentWriter::SegmentWriter(Catalogue& catalogue, int64_t cluster, model::Deriver& deriver)
    : m_catalogue(catalogue), m_cluster(cluster), m_deriver(deriver) {}

void SegmentWriter::add(model::Job& job, model::StepRange steps) {
  m_arena.clear();
  if (!job.stub) {
    m_deriver.derive(job, steps, m_arena);
  }
  const SegmentBucket bucket = bucket_of(job);
  Buffer& buffer = m_buffers[bucket];
  if (!buffer.builder) {
    buffer.builder = std::make_unique<SegmentBuilder>(m_cluster, bucket);
  }
  m_buffered_weight -= buffer.builder->weight();
  buffer.builder->add(job, steps);
  m_buffered_weight += buffer.builder->weight();
  buffer.last_use = ++m_uses;
  if (buffer.builder->weight() >= k_full_weight) {
    write(bucket);
  }
  while (m_buffered_weight > k_most_buffered_weight) {
    // Rows come roughly in the order of time, so the month that has waited longest is likely complete.
    write(std::ranges::min_element(m_buffers, {}, [](const auto& entry) {
            return std::pair(entry.first.kind, entry.second.last_use);
          })->first);
  }
}

void SegmentWriter::remove(const Segment& segment, int64_t row) {
  std::vector<bool>& removed = m_removed[segment.name];
  removed.resize(static_cast<size_t>(segment.jobs));
  removed.at(static_cast<size_t>(row)) = true;
}

bool SegmentWriter::is_removed(const Segment& segment, int64_t row) const {
  const auto found = m_removed.find(segment.name);
  return found != m_removed.end() && found->second.at(static_cast<size_t>(row));
}

int64_t SegmentWriter::weight_of(SegmentBucket bucket) const {
  return m_buffers.contains(bucket) ? m_buffers.at(bucket).builder->weight() : 0;
}

void SegmentWriter::write(SegmentBucket bucket) {
  std::unique_ptr<SegmentBuilder> builder = std::move(m_buffers.extract(bucket).mapped().builder);
  Segment segment = builder->close(m_catalogue.new_file_stem());
  segment.fingerprint = m_deriver.fingerprint(segment.derived_for());
  m_catalogue.add(segment);
  m_buffered_weight -= segment.weight;
  const auto is_busy = [&] {
    int64_t weight = segment.weight;
    for (const PendingWrite& pending : m_pending_writes) {
      weight += pending.weight;
    }
    return m_pending_writes.size() >= worker_threads() || weight > k_most_pending_weight;
  };
  while (!m_pending_writes.empty() && is_busy()) {
    await_oldest();
  }
  auto task = [owned = std::move(builder), folder = m_catalogue.data_folder()]() mutable {
    return std::exchange(owned, nullptr)->write(folder);
  };
  m_pending_writes.push_back({.files = std::async(std::launch::async, std::move(task)), .weight = segment.weight});
}

void SegmentWriter::await_oldest() {
  for (const FileRecord& file : m_pending_writes.front().files.get()) {
    m_catalogue.add_file(file);
  }
  m_pending_writes.pop_front();
}

void SegmentWriter::flush() {
  while (!m_buffers.empty()) {
    write(m_buffers.begin()->first);
  }
  while (!m_pending_writes.empty()) {
    await_oldest();
  }
}

void SegmentWriter::rewrite(const Segment& segment) {
  const auto removed = m_removed.find(segment.name);
  if (removed == m_removed.end() || std::ranges::contains(removed->second, false)) {
    while (m_catalogue.file_size(segment.jobs_file()) == 0 && !m_pending_writes.empty()) {
      await_oldest();
    }
    for (SegmentCursor cursor(m_catalogue, segment, whole_records()); cursor.next();) {
      if (!is_removed(segment, cursor.row())) {
        model::Job job = cursor.job();
        add(job, cursor.read_step_list());
      }
    }
  }
  m_catalogue.retire(segment);
}

void SegmentWriter::compact(SegmentBucket bucket, std::vector<Segment> segments, bool is_past) {
  std::erase_if(segments, [&](const Segment& segment) {
    const bool must_change =
        m_removed.contains(segment.name) ||
        (bucket.kind != SegmentKind::stubs && segment.fingerprint != m_deriver.fingerprint(segment.derived_for()));
    if (must_change) {
      rewrite(segment);
    }
    return must_change;
  });
  std::ranges::sort(segments, {}, &Segment::weight);
  // A month that has passed is left with as few files as will hold it.
  if (is_past && weight_of(bucket) == 0 && segments.size() > 1 &&
      segments[0].weight + segments[1].weight < k_full_weight) {
    rewrite(segments[0]);
    segments.erase(segments.begin());
  }
  for (const Segment& segment : segments) {
    const int64_t buffered = weight_of(bucket);
    if (buffered == 0 || buffered + segment.weight >= k_full_weight ||
        (!is_past && segment.weight > std::max(k_always_merged_weight, k_growth * buffered))) {
      break;
    }
    rewrite(segment);
  }
  if (m_buffers.contains(bucket)) {
    write(bucket);
  }
}

void SegmentWriter::finish() {
  std::map<SegmentBucket, std::vector<Segment>> by_bucket;
  Instant newest = 0;
  for (Segment& segment : m_catalogue.segments(m_cluster)) {
    newest = std::max(newest, segment.runs.to);
    by_bucket[segment.bucket].push_back(std::move(segment));
  }
  // Jobs of a month keep finishing for some weeks after it.
  const CalendarTime first_open = to_calendar(WallTime{newest - 21 * k_day});
  for (auto& [bucket, segments] : by_bucket) {
    compact(bucket, std::move(segments),
            bucket.kind == SegmentKind::finished && bucket.month < first_open.year * 100 + first_open.month);
  }
  flush();
}

} // namespace tresor::store
