#pragma once

#include "model/deriver.hpp"
#include "model/step_list.hpp"
#include "store/segments/segment_builder.hpp"
#include "store/segments/segment_cursor.hpp"

#include <deque>
#include <future>

namespace tresor::store {

// Every stored field that is not derived, of jobs and their steps.
JobQuery whole_records();

// Adds records to one cluster's segments and removes them. New records are buffered by bucket and written by other
// threads. A segment that loses a record is rewritten at the end, together with the small segments of its bucket.
class SegmentWriter {
public:
  SegmentWriter(Catalogue& catalogue, int64_t cluster, model::Deriver& deriver);

  // Derives the job's fields, and so changes it.
  void add(model::Job& job, model::StepRange steps);

  void remove(const Segment& segment, int64_t row);
  bool is_removed(const Segment& segment, int64_t row) const;

  // Writes all that was added, so that the catalogue lists it.
  void flush();

  // Rewrites the segments that lost records or whose derived fields are out of date, compacts small ones, and flushes.
  void finish();

private:
  struct Buffer {
    std::unique_ptr<SegmentBuilder> builder;
    int64_t last_use = 0;
  };

  struct PendingWrite {
    std::future<std::vector<FileRecord>> files;
    int64_t weight = 0;
  };

  int64_t weight_of(SegmentBucket bucket) const;
  void write(SegmentBucket bucket);
  void await_oldest();
  void rewrite(const Segment& segment);
  void compact(SegmentBucket bucket, std::vector<Segment> segments, bool is_past);

  Catalogue& m_catalogue;
  int64_t m_cluster;
  model::Deriver& m_deriver;
  Arena m_arena;
  std::map<SegmentBucket, Buffer> m_buffers;
  int64_t m_buffered_weight = 0;
  int64_t m_uses = 0;
  std::map<std::string, std::vector<bool>> m_removed; // By segment.
  std::deque<PendingWrite> m_pending_writes;
};

} // namespace tresor::store
