// The kinds of value that sacct prints in a column.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tresor::sources::sacct_text {

enum class CellType {
  nothing, // After the last delimiter of sacct -p.
  text,    // Any bytes, delimiters and line breaks included.
  word,
  list, // Words with commas between them.
  job_id,
  state,
  time,
  duration,
  cpu_time,
  time_limit,
  number,
  count, // Scaled from 1024 up.
  size,
  metric,
  memory,
  exit_code,
  flags,
  sluid,
  tres,
  tres_usage,
};

struct Cell {
  enum class Status { empty, set, cut, misfit, out_of_range };

  Status status = Status::empty;
  int64_t number = 0;
  std::string_view text;         // In its stored form. Of a cut cell, what is left of it.
  std::optional<int64_t> detail; // A time's distance from UTC, if it is known, or who cancelled a job.

  bool is_set() const { return status == Status::set; }
};

// The result's text points into `printed` or `scratch`. An unset time is the number 0.
Cell parse_cell(CellType type, std::string_view printed, std::string& scratch);

// For messages: "a time such as 2025-03-09T08:00:00".
std::string_view describe(CellType type);

} // namespace tresor::sources::sacct_text
