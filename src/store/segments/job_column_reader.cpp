#include "store/segments/job_column_reader.hpp"

#include "store/segments/computed_columns.hpp"
#include "store/segments/record_filler.hpp"

namespace tresor::store {

parquet::Statistics JobColumnReader::statistics(model::JobColumn column) const {
  return is_computed(column) ? parquet::Statistics() : m_reader.statistics(m_reader.find_column(column->name));
}

const parquet::Values& JobColumnReader::values(model::JobColumn column) {
  if (!is_computed(column)) {
    return m_reader.values(m_reader.find_column(column->name));
  }
  RecordFiller<model::Job> sources;
  sources.bind(sources_of_computed_columns(), [&](model::JobColumn source) -> auto& { return values(source); });
  parquet::Values& computed = m_computed[column];
  computed.set_bits = {};
  computed.numbers.resize(m_reader.rows());
  model::Job job;
  Arena arena;
  for (size_t row = 0; row < m_reader.rows(); ++row) {
    sources.fill(row, job, arena);
    const Int value = computed_value(job, column);
    computed.numbers[row] = value.value_or(0);
    computed.set_bits[row / 64] |= uint64_t{value.has_value()} << (row % 64);
  }
  return computed;
}

} // namespace tresor::store
