#pragma once

#include "base/arena.hpp"
#include "model/fields.hpp"
#include "model/step_list.hpp"
#include "store/catalogue/catalogue.hpp"

namespace tresor::store {

SegmentBucket bucket_of(const model::Job& job);

// Collects the records of one new segment in memory.
class SegmentBuilder {
public:
  SegmentBuilder(int64_t cluster, SegmentBucket bucket);

  // The job must have its derived fields.
  void add(const model::Job& job, model::StepRange steps);

  int64_t weight() const { return m_segment.weight; }

  // Returns the segment's entry for the catalogue. No job may be added afterwards.
  Segment close(std::string name);

  // Writes and syncs the files. It touches nothing else, so any thread may do it.
  std::vector<FileRecord> write(const DataFolder& folder);

private:
  struct Record {
    JobOrder order;
    std::string_view packed; // The job, and then its steps.
    size_t job_bytes = 0;
  };

  FileRecord write_jobs(DataFileWriter file) const;
  FileRecord write_steps(DataFileWriter file) const;

  Segment m_segment;
  std::vector<Record> m_records;
  Arena m_arena;
  std::string m_packed;
  model::FieldSet m_job_fields; // Those that any record has.
  model::FieldSet m_step_fields;
};

} // namespace tresor::store
