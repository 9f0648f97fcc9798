#include "store/segments/segment_sql.hpp"

#include "store/db/checked_reads.hpp"
#include "store/segments/computed_columns.hpp"
#include "store/segments/repeated_measurements.hpp"

#include <map>

#include <fmt/ranges.h>

namespace tresor::store {
namespace {

void append_operand(Statement& statement, const Condition::Operand& operand) {
  if (const auto* text = std::get_if<std::string>(&operand)) {
    statement.sql += "?";
    statement.texts.push_back(escape_stray_bytes(*text));
  } else {
    statement.sql += std::to_string(std::get<int64_t>(operand));
  }
}

// DuckDB takes quadratic time over a long list of parameters. So many texts go as one, which it splits and joins with.
void append_is_in(Statement& statement, const std::string& column, std::span<const Condition::Operand> operands) {
  constexpr size_t k_most_parameters = 64;
  constexpr char k_separator = '\x1f';
  if (operands.empty()) {
    statement.sql += "false";
    return;
  }
  std::vector<std::string> joined;
  std::vector<const Condition::Operand*> single;
  for (const Condition::Operand& operand : operands) {
    const auto* text = std::get_if<std::string>(&operand);
    if (operands.size() > k_most_parameters && text != nullptr && !text->contains(k_separator)) {
      joined.push_back(escape_stray_bytes(*text));
    } else {
      single.push_back(&operand);
    }
  }
  statement.sql += "(";
  for (const Condition::Operand* operand : single) {
    statement.sql += operand == single.front() ? column + " IN (" : ", ";
    append_operand(statement, *operand);
    statement.sql += operand == single.back() ? ")" : "";
  }
  if (!joined.empty()) {
    statement.sql += fmt::format("{}{} IN (SELECT unnest(string_split(?, chr({}))))", single.empty() ? "" : " OR ",
                                 column, int{k_separator});
    statement.texts.push_back(fmt::to_string(fmt::join(joined, std::string_view(&k_separator, 1))));
  }
  statement.sql += ")";
}

void append_parts(Statement& statement, const std::vector<Condition>& parts, std::string_view separator,
                  std::string_view if_none) {
  statement.sql += parts.empty() ? if_none : "(";
  for (const Condition& part : parts) {
    append_condition(statement, part);
    statement.sql += &part == &parts.back() ? ")" : separator;
  }
}

std::string value_sql(const Segment& segment, model::JobColumn column) {
  return is_computed(column) ? computed_column_sql(segment, column) : fmt::format("\"{}\"", column->name);
}

std::string value_sql(const Segment& segment, model::StepColumn column) {
  const std::optional<model::StepColumn> mean = mean_of(column);
  return mean && has_column(segment, *mean) ? fmt::format(R"(CASE WHEN "{0}" = '{1}' THEN "{2}" ELSE "{0}" END)",
                                                          column->name, k_same_as_mean, (*mean)->name)
                                            : fmt::format("\"{}\"", column->name);
}

// Files that hold the same subset of the columns are read by one read_parquet().
template <typename Record>
std::string records_of(const Catalogue& catalogue, std::span<const Segment> segments,
                       std::vector<model::ColumnOf<Record>> columns, bool with_file) {
  constexpr bool k_is_job = std::is_same_v<Record, model::Job>;
  remove_duplicates(columns);
  std::map<std::string, std::vector<std::string>> files_by_selection;
  for (const Segment& segment : segments) {
    if (!k_is_job && segment.steps == 0) {
      continue;
    }
    std::string selection =
        with_file ? "job_row, regexp_extract(filename, '([0-9-]+)-\\w+.parquet$', 1) AS file" : "job_row";
    for (const model::ColumnOf<Record>& column : columns) {
      const std::string null = column->number ? "NULL::BIGINT" : "NULL::VARCHAR";
      selection +=
          fmt::format(", {} AS \"{}\"", has_column(segment, column) ? value_sql(segment, column) : null, column->name);
    }
    const auto file = catalogue.checked_file(k_is_job ? segment.jobs_file() : segment.steps_file());
    files_by_selection[selection].push_back(sql_file_pattern(file->path()));
  }
  std::vector<std::string> parts;
  parts.reserve(files_by_selection.size());
  for (const auto& [selection, files] : files_by_selection) {
    parts.push_back(
        fmt::format("SELECT {} FROM read_parquet([{}], hive_partitioning = false)", selection, fmt::join(files, ", ")));
  }
  return fmt::format("({})", fmt::join(parts, " UNION ALL "));
}

} // namespace

void append_condition(Statement& statement, const Condition& condition) {
  using enum Condition::Test;
  const std::string column = condition.column ? fmt::format("\"{}\"", (*condition.column)->name) : "";
  switch (condition.test) {
  case all:
    append_parts(statement, condition.parts, " AND ", "true");
    break;
  case any:
    append_parts(statement, condition.parts, " OR ", "false");
    break;
  case none:
    statement.sql += "NOT coalesce(";
    append_parts(statement, condition.parts, " OR ", "false");
    statement.sql += ", false)";
    break;
  case is_set:
    statement.sql += column + " IS NOT NULL";
    break;
  case is_in:
    append_is_in(statement, column, condition.operands);
    break;
  case lists:
    statement.sql += "(";
    append_is_in(statement, column, condition.operands);
    for (const Condition::Operand& operand : condition.operands) {
      statement.sql += fmt::format(" OR (contains({0}, ',') AND list_contains(string_split({0}, ','), ", column);
      append_operand(statement, operand);
      statement.sql += "))";
    }
    statement.sql += ")";
    break;
  case is_in_any_case:
    statement.sql += condition.operands.empty() ? "false" : "lower(rtrim(" + column + ")) IN (";
    for (const Condition::Operand& operand : condition.operands) {
      statement.sql += "lower(rtrim(";
      append_operand(statement, operand);
      statement.sql += &operand == &condition.operands.back() ? ")))" : ")), ";
    }
    break;
  case matches:
    statement.sql += column + " ILIKE ";
    append_operand(statement, condition.operands.at(0));
    break;
  case less:
  case at_least:
    statement.sql += column + (condition.test == less ? " < " : " >= ");
    append_operand(statement, condition.operands.at(0));
    break;
  case contains_any_case:
    statement.sql += "contains(lower(" + column + "), lower(";
    append_operand(statement, condition.operands.at(0));
    statement.sql += "))";
    break;
  case contains:
    statement.sql += "contains(" + column + ", ";
    append_operand(statement, condition.operands.at(0));
    statement.sql += ")";
    break;
  }
}

void add_columns_of(const Condition& condition, model::JobColumns& columns) {
  if (condition.column) {
    columns.push_back(*condition.column);
  }
  for (const Condition& part : condition.parts) {
    add_columns_of(part, columns);
  }
}

std::string jobs_of(const Catalogue& catalogue, std::span<const Segment> segments, model::JobColumns columns,
                    bool with_file) {
  return records_of(catalogue, segments, std::move(columns), with_file);
}

std::string steps_of(const Catalogue& catalogue, std::span<const Segment> segments, model::StepColumns columns,
                     bool with_file) {
  return records_of(catalogue, segments, std::move(columns), with_file);
}

} // namespace tresor::store
