#pragma once

#include "store/segments/job_column_reader.hpp"
#include "store/segments/value_predicates.hpp"

namespace tresor::store {

// Applies a Condition to the batches of a file. It decodes no column whose statistics settle its test.
class RowFilter {
public:
  explicit RowFilter(const Condition& condition);

  // Call it at the start of each row group. Returns false if no row of that can pass.
  bool start_row_group(const JobColumnReader& file);

  // Those of the candidates in the current batch that pass.
  parquet::RowBits passing(JobColumnReader& file, const parquet::RowBits& candidates);

private:
  enum class Verdict { none, some, all };

  Verdict verdict_of_parts(const JobColumnReader& file);
  Verdict verdict_of_column(const JobColumnReader& file) const;
  parquet::RowBits passing_parts(JobColumnReader& file, const parquet::RowBits& candidates);
  void test_texts(const parquet::Values& values, parquet::RowBits& rows);

  Condition::Test m_test;
  std::optional<model::JobColumn> m_column;
  std::vector<RowFilter> m_parts;
  std::optional<NumberTest> m_number_test;
  TextTest m_text_test;

  // Of the row group.
  Verdict m_verdict = Verdict::some;
  std::vector<uint8_t> m_passes_by_code;
};

} // namespace tresor::store
