// SQL over segments.
#pragma once

#include "base/arena.hpp"
#include "store/db/engine.hpp"
#include "store/db/stored_text.hpp"
#include "store/segments/segment_choice.hpp"

namespace tresor::store {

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

// Fills the columns from the query's cells, starting at `first_cell`. All text goes into the arena.
template <typename Record>
void read_record(const Query& query, size_t first_cell, const std::vector<model::ColumnOf<Record>>& columns,
                 Record& record, Arena& arena) {
  for (const model::ColumnOf<Record>& column : columns) {
    if (column->number) {
      record.*(column->number) = query.number(first_cell++);
    } else {
      record.*(column->text) = query.text(first_cell++).transform([&](std::string_view text) {
        return may_hold_escapes(text) ? arena.keep(unescape_stray_bytes(text)) : arena.keep(text);
      });
    }
  }
}

} // namespace tresor::store
