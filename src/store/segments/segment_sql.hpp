// SQL over segments.
#pragma once

#include "store/catalogue/catalogue.hpp"
#include "store/db/engine.hpp"
#include "store/query.hpp"

namespace tresor::store {

// The segments that may hold a job that passes the filter, by their first submit time. Stubs are never among them.
std::vector<Segment> segments_for(const Catalogue& catalogue, int64_t cluster, const JobFilter& filter);

bool has_column(const Segment& segment, model::JobColumn column);
bool has_column(const Segment& segment, model::StepColumn column);

// Appends the condition to the statement.
void append_condition(Statement& statement, const Condition& condition);
void add_columns_of(const Condition& condition, model::JobColumns& columns);

// A subquery of the jobs in the segments, with job_row and the columns given; and `file`, the stem of the segment's
// name, if asked for. There must be a segment.
std::string jobs_of(const Catalogue& catalogue, std::span<const Segment> segments, model::JobColumns columns,
                    bool with_file = false);

// The same for steps. There must be a segment with steps.
std::string steps_of(const Catalogue& catalogue, std::span<const Segment> segments, model::StepColumns columns,
                     bool with_file = false);

// Returns SQL such as: , s."id", s."name"
template <typename Record>
std::string column_list(const std::vector<model::ColumnOf<Record>>& columns, std::string_view prefix = "") {
  std::string list;
  for (const model::ColumnOf<Record>& column : columns) {
    list.append(", ").append(prefix).append("\"").append(column->name).append("\"");
  }
  return list;
}

template <typename Record>
void remove_duplicates(std::vector<model::ColumnOf<Record>>& columns) {
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
}

} // namespace tresor::store
