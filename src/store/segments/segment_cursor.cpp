#include "store/segments/segment_cursor.hpp"

#include "base/invariant.hpp"

#include <fmt/format.h>

namespace tresor::store {
namespace {

template <typename Record>
std::vector<model::ColumnOf<Record>> columns_stored_in(const Segment& segment,
                                                       std::vector<model::ColumnOf<Record>> columns) {
  remove_duplicates(columns);
  std::erase_if(columns, [&](model::ColumnOf<Record> column) { return !has_column(segment, column); });
  return columns;
}

} // namespace

SegmentCursor::SegmentCursor(const Catalogue& catalogue, const Segment& segment, const JobQuery& query, IdRange rows)
    : m_columns(columns_stored_in(segment, query.columns)),
      m_step_columns(columns_stored_in(segment, query.step_columns)), m_last_row(rows.highest),
      m_job(blank_record(query.columns)), m_blank_step(blank_record(query.step_columns)) {
  if (!query.step_columns.empty() && segment.steps > 0) {
    m_steps_source = steps_of(catalogue, {&segment, 1}, m_step_columns);
  }
  model::JobColumns needed = m_columns;
  add_columns_of(query.filter.condition, needed);
  m_statement.sql = fmt::format("SELECT job_row{} FROM {} WHERE job_row BETWEEN {} AND {} AND ", column_list(m_columns),
                                jobs_of(catalogue, {&segment, 1}, needed), rows.lowest, rows.highest);
  append_condition(m_statement, query.filter.condition);
}

bool SegmentCursor::next() {
  if (!m_jobs) {
    m_jobs.emplace(m_statement);
  }
  if (!m_jobs->next()) {
    return false;
  }
  m_arena.clear();
  const int64_t row = m_jobs->number(0).value();
  assert_invariant(row > m_row, "a segment's jobs are read in the order of their rows");
  m_row = row;
  read_record(*m_jobs, 1, m_columns, m_job, m_arena);
  return true;
}

void SegmentCursor::open_steps() {
  if (m_step_rows || m_steps_source.empty()) {
    return;
  }
  const std::optional<std::vector<int64_t>> rows = m_jobs->remaining_numbers(0);
  Statement statement{fmt::format("SELECT job_row{} FROM {} WHERE job_row BETWEEN {} AND {}",
                                  column_list(m_step_columns), m_steps_source, m_row,
                                  rows ? rows->back() : m_last_row)};
  std::optional<AllCores> all_cores;
  if (rows && rows->size() > 1) { // Few jobs are wanted, so DuckDB drops the others' steps, on all cores.
    std::string wanted(static_cast<size_t>(rows->back() - m_row + 1), '0');
    for (const int64_t row : *rows) {
      wanted[static_cast<size_t>(row - m_row)] = '1';
    }
    statement.sql += fmt::format(" AND get_bit('{}'::BIT, greatest(least(job_row, {}) - {}, 0)::INTEGER) = 1", wanted,
                                 rows->back(), m_row);
    statement.works_ahead = true;
    all_cores.emplace();
  }
  m_has_step_row = m_step_rows.emplace(statement).next();
}

template <typename OnRow>
void SegmentCursor::for_each_step_row(OnRow on_row) {
  open_steps();
  for (; m_has_step_row && *m_step_rows->number(0) <= m_row; m_has_step_row = m_step_rows->next()) {
    if (m_step_rows->number(0) == m_row) {
      on_row();
    }
  }
}

std::span<const model::Step> SegmentCursor::read_steps() {
  size_t count = 0;
  for_each_step_row([&] {
    if (++count > m_steps.size()) {
      m_steps.push_back(m_blank_step);
    }
    read_record(*m_step_rows, 1, m_step_columns, m_steps[count - 1], m_arena, true);
  });
  return std::span(m_steps).first(count);
}

model::StepRange SegmentCursor::read_step_list() {
  m_step_list.clear();
  m_step_list_text.clear();
  model::Step step = m_blank_step;
  for_each_step_row([&] {
    read_record(*m_step_rows, 1, m_step_columns, step, m_step_list_text, true);
    m_step_list.push_back(step);
    if (m_step_list.is_packed()) {
      m_step_list_text.clear();
    }
  });
  return m_step_list;
}

} // namespace tresor::store
