#include "store/segment_cursor.hpp"

#include <fmt/format.h>

namespace tresor {
namespace {

template <typename Record>
std::vector<ColumnOf<Record>> those_in(const Segment& segment, std::vector<ColumnOf<Record>> columns) {
  remove_repeats(columns);
  std::erase_if(columns, [&](ColumnOf<Record> column) { return !has_column(segment, column); });
  return columns;
}

} // namespace

SegmentCursor::SegmentCursor(const Catalogue& catalogue, Segment segment, const JobQuery& query, IdRange rows)
    : m_catalogue(catalogue), m_segment(std::move(segment)), m_columns(those_in(m_segment, query.columns)),
      m_step_columns(those_in(m_segment, query.step_columns)), m_last_row(rows.highest) {
  if (!query.step_columns.empty() && m_step_columns.empty() && m_segment.steps > 0) {
    m_step_columns.emplace_back(&Step::id);
  }
  JobColumns needed = m_columns;
  add_columns_of(query.filter.condition, needed);
  Statement statement{fmt::format("SELECT job_row{} FROM {} WHERE job_row BETWEEN {} AND {} AND ",
                                  column_list(m_columns), jobs_of(catalogue, {&m_segment, 1}, needed), rows.lowest,
                                  rows.highest)};
  append_condition(statement, query.filter.condition);
  m_jobs.emplace(statement);
}

bool SegmentCursor::next() {
  if (!m_jobs->next()) {
    return false;
  }
  m_arena.clear();
  m_row = *m_jobs->number(0);
  read_record(*m_jobs, 1, m_columns, m_job, m_arena);
  return true;
}

std::span<const Step> SegmentCursor::read_steps() {
  if (m_step_columns.empty()) {
    return {};
  }
  if (!m_step_rows) {
    m_step_rows.emplace(
        Statement{fmt::format("SELECT job_row{} FROM {} WHERE job_row BETWEEN {} AND {}", column_list(m_step_columns),
                              steps_of(m_catalogue, {&m_segment, 1}, m_step_columns), m_row, m_last_row)});
    m_has_step_row = m_step_rows->next();
  }
  size_t count = 0;
  for (; m_has_step_row && *m_step_rows->number(0) <= m_row; m_has_step_row = m_step_rows->next()) {
    if (m_step_rows->number(0) == m_row) {
      m_steps.resize(std::max(m_steps.size(), ++count));
      read_record(*m_step_rows, 1, m_step_columns, m_steps[count - 1], m_arena, true);
    }
  }
  return std::span(m_steps).first(count);
}

} // namespace tresor
