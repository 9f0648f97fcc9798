#pragma once

#include "store/segments/row_filter.hpp"
#include "store/segments/segment.hpp"

namespace tresor::store {

// Walks through one file of jobs in batches, each of which holds only jobs that pass a filter.
class SegmentScan {
public:
  // `rows` narrows it further, to a range of job_row. The filter must outlive the scan.
  SegmentScan(std::shared_ptr<CheckedFile> file, RowFilter& filter, IdRange rows = {0, INT64_MAX})
      : m_file(std::move(file)), m_filter(filter), m_rows(rows) {}

  // Moves to the next batch and returns whether there is one. None is empty.
  bool next();

  // Whether the dictionaries may differ from those of the last batch.
  bool starts_row_group() const { return m_starts_row_group; }

  size_t size() const { return m_file.reader().rows(); }
  int64_t job_row(size_t row) const { return static_cast<int64_t>(m_file.reader().row_in_file(row)); }
  const parquet::Values& values(model::JobColumn column) { return m_file.values(column); }

private:
  bool wants_row_group();
  parquet::RowBits rows_in_range() const;

  JobColumnReader m_file;
  RowFilter& m_filter;
  IdRange m_rows;
  bool m_starts_row_group = false;
};

} // namespace tresor::store
