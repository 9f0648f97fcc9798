#pragma once

#include "model/step_list.hpp"
#include "store/read/unloaded_columns.hpp"
#include "store/segments/record_filler.hpp"
#include "store/segments/segment_choice.hpp"
#include "store/segments/segment_scan.hpp"

namespace tresor::store {

// Walks through the jobs of one segment that pass a condition, in the file's order. Only the constructor uses the
// catalogue, so any thread may do the rest.
class SegmentCursor {
public:
  // `rows` narrows it further, to a range of job_row.
  SegmentCursor(const Catalogue& catalogue, const Segment& segment, const JobQuery& query,
                IdRange rows = {0, INT64_MAX});
  SegmentCursor(const SegmentCursor&) = delete;
  SegmentCursor& operator=(const SegmentCursor&) = delete;

  // Moves to the next job and returns whether there is one. The records last until the next call.
  bool next();

  int64_t row() const { return m_jobs.job_row(m_job_place); }
  const model::Job& job() const { return m_job; }

  // Call one of these at most once for each job. The list needs far less memory for a job with very many steps.
  std::span<const model::Step> read_steps();
  model::StepRange read_step_list();

private:
  bool has_next_step();
  void take_step(model::Step& step, Arena& arena);

  model::JobColumns m_columns;
  RowFilter m_filter;
  SegmentScan m_jobs;
  RecordFiller<model::Job> m_job_filler;
  size_t m_job_place = 0; // In the batch.
  model::Job m_job;

  model::StepColumns m_step_columns;
  std::shared_ptr<CheckedFile> m_steps_file; // Null if no steps are read.
  std::optional<parquet::Reader> m_step_reader;
  std::span<const int64_t> m_step_job_rows; // Of the batch, from the next step on.
  std::optional<RecordFiller<model::Step>> m_step_filler;
  model::Step m_blank_step;
  std::vector<model::Step> m_steps;
  model::StepList m_step_list;
  Arena m_arena;
  Arena m_step_list_text;
};

} // namespace tresor::store
