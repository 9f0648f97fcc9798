#include "store/export/open_schema.hpp"

#include <fmt/format.h>

namespace tresor::store {
namespace {

constexpr std::string_view k_record = "file || ':' || job_row AS record";

// As job_label() makes it.
constexpr std::string_view k_job_id = R"(coalesce(base_id, id) || CASE
    WHEN pending_tasks <> '' THEN '_[' || pending_tasks || coalesce('%' || most_running_tasks, '') || ']'
    WHEN array_task IS NOT NULL THEN '_' || array_task
    ELSE coalesce('+' || het_offset, '') END AS job_id)";

template <typename Record>
std::vector<model::ColumnOf<Record>> public_columns() {
  std::vector<model::ColumnOf<Record>> columns = model::all_columns<Record>();
  std::erase_if(columns, [](const model::ColumnOf<Record>& column) {
    return column->role == model::FieldRole::provenance && column->name != "origin" && column->name != "as_of";
  });
  return columns;
}

// Slurm marks energy that was not measured with a negative count, which the store keeps for the drop-in sacct.
constexpr std::string_view k_tres_without_unset =
    R"(, if(contains("{0}", '=-'), ltrim(regexp_replace("{0}", '(^|,)[^,=]+=-[0-9]+', '', 'g'), ','), "{0}") AS "{0}")";

template <typename Record>
std::string public_column_list() {
  std::string list;
  for (const model::ColumnOf<Record>& column : public_columns<Record>()) {
    list += column->kind == model::FieldKind::tres ? fmt::format(k_tres_without_unset, column->name)
                                                   : column_list<Record>({column});
  }
  return list;
}

// A subquery in the shape of jobs_of() and steps_of(), without rows.
template <typename Record>
std::string no_records() {
  std::string selection = "0 AS job_row, '' AS file";
  for (const model::ColumnOf<Record>& column : public_columns<Record>()) {
    selection += fmt::format(", NULL::{} AS \"{}\"", column->number ? "BIGINT" : "VARCHAR", column->name);
  }
  return fmt::format("(SELECT {} WHERE false)", selection);
}

} // namespace

model::JobColumns open_job_columns() {
  return public_columns<model::Job>();
}

model::StepColumns open_step_columns() {
  return public_columns<model::Step>();
}

std::string public_jobs(const Catalogue& catalogue, std::span<const Segment> segments) {
  return fmt::format("(SELECT {}, {}{} FROM {})", k_record, k_job_id, public_column_list<model::Job>(),
                     segments.empty() ? no_records<model::Job>()
                                      : jobs_of(catalogue, segments, open_job_columns(), true));
}

std::string public_steps(const Catalogue& catalogue, std::span<const Segment> segments) {
  const bool has_steps = std::ranges::any_of(segments, [](const Segment& segment) { return segment.steps > 0; });
  return fmt::format("(SELECT {}{} FROM {})", k_record, public_column_list<model::Step>(),
                     has_steps ? steps_of(catalogue, segments, open_step_columns(), true) : no_records<model::Step>());
}

} // namespace tresor::store
