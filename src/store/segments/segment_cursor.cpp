#include "store/segments/segment_cursor.hpp"

#include "store/segments/repeated_measurements.hpp"

namespace tresor::store {
namespace {

template <typename Record>
std::vector<model::ColumnOf<Record>> columns_stored_in(const Segment& segment,
                                                       std::vector<model::ColumnOf<Record>> columns) {
  remove_duplicates(columns);
  std::erase_if(columns, [&](model::ColumnOf<Record> column) { return !has_column(segment, column); });
  return columns;
}

model::StepColumns with_means(const model::StepColumns& columns) {
  model::StepColumns all = columns;
  for (const model::StepColumn column : columns) {
    all.push_back(mean_of(column).value_or(column));
  }
  return all;
}

} // namespace

SegmentCursor::SegmentCursor(const Catalogue& catalogue, const Segment& segment, const JobQuery& query, IdRange rows)
    : m_columns(columns_stored_in(segment, query.columns)), m_filter(query.filter.condition),
      m_jobs(catalogue.checked_file(segment.jobs_file()), m_filter, rows), m_job(blank_record(query.columns)),
      m_step_columns(columns_stored_in(segment, with_means(query.step_columns))),
      m_blank_step(blank_record(query.step_columns)) {
  if (!query.step_columns.empty() && segment.steps > 0) {
    m_steps_file = catalogue.checked_file(segment.steps_file());
  }
}

bool SegmentCursor::next() {
  if (++m_job_place >= m_jobs.size()) {
    if (!m_jobs.next()) {
      return false;
    }
    m_job_place = 0;
    m_job_filler.bind(m_columns, [&](model::JobColumn column) -> auto& { return m_jobs.values(column); });
  }
  m_arena.clear();
  m_job_filler.fill(m_job_place, m_job, m_arena);
  return true;
}

// Passes over the steps of earlier jobs, of which it decodes no more than job_row.
bool SegmentCursor::has_next_step() {
  if (!m_steps_file) {
    return false;
  }
  parquet::Reader& reader = m_step_reader ? *m_step_reader : m_step_reader.emplace(open_parquet(m_steps_file));
  const int64_t wanted = row();
  while (m_step_job_rows.empty() || m_step_job_rows.back() < wanted) {
    const parquet::Reader::Place column = reader.find_column(k_job_row_column);
    m_step_job_rows = {};
    m_step_filler.reset();
    if (!reader.next_batch([&] { return reader.statistics(column).most.value_or(wanted) >= wanted; })) {
      return false;
    }
    m_step_job_rows = reader.values(column).numbers;
  }
  while (m_step_job_rows.front() < wanted) {
    m_step_job_rows = m_step_job_rows.subspan(1);
  }
  return m_step_job_rows.front() == wanted;
}

void SegmentCursor::take_step(model::Step& step, Arena& arena) {
  parquet::Reader& reader = *m_step_reader;
  if (!m_step_filler) {
    m_step_filler.emplace().bind(m_step_columns, [&](model::StepColumn column) -> auto& {
      return reader.values(reader.find_column(column->name));
    });
  }
  const bool may_outlast_batch = m_step_job_rows.back() == m_step_job_rows.front();
  m_step_filler->fill(reader.rows() - m_step_job_rows.size(), step, arena, may_outlast_batch);
  for (const auto& [field, mean] : k_repeated_measurements) {
    if (step.*field == k_same_as_mean) {
      step.*field = step.*mean;
    }
  }
  m_step_job_rows = m_step_job_rows.subspan(1);
}

std::span<const model::Step> SegmentCursor::read_steps() {
  size_t count = 0;
  for (; has_next_step(); ++count) {
    take_step(count < m_steps.size() ? m_steps[count] : m_steps.emplace_back(m_blank_step), m_arena);
  }
  return std::span(m_steps).first(count);
}

model::StepRange SegmentCursor::read_step_list() {
  m_step_list.clear();
  m_step_list_text.clear();
  for (model::Step step = m_blank_step; has_next_step();) {
    take_step(step, m_step_list_text);
    m_step_list.push_back(step);
    if (m_step_list.is_packed()) {
      m_step_list_text.clear();
    }
  }
  return m_step_list;
}

} // namespace tresor::store
