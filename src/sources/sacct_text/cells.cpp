#include "sources/sacct_text/cells.hpp"

#include "base/text.hpp"
#include "base/time.hpp"
#include "slurm/job_id.hpp"
#include "slurm/out_of_range.hpp"
#include "slurm/state.hpp"
#include "slurm/values.hpp"
#include "sources/printed_time.hpp"

#include <algorithm>

namespace tresor::sources::sacct_text {
namespace {

using enum Cell::Status;

Cell of_number(std::optional<int64_t> number) {
  return {number ? set : misfit, number.value_or(0)};
}

Cell of_text(bool fits, std::string_view text) {
  return {fits ? set : misfit, 0, text};
}

// Under --units, sacct rounds any small figure to 0.00G, which is no measurement of 0.
Cell parse_metric_cell(std::string_view printed) {
  const std::optional<int64_t> number = slurm::parse_metric(printed);
  return number == 0 && printed.contains('.') ? Cell() : of_number(number);
}

Cell parse_moment(std::string_view printed) {
  constexpr size_t k_date_size = 10;
  // A data frame turns a column of seconds with gaps into decimals.
  if (printed.ends_with(".0") && !printed.contains(':')) {
    printed.remove_suffix(2);
  }
  if (printed.size() > k_date_size) {
    const auto written = parse_printed_time(printed);
    if (!written) {
      return {misfit};
    }
    const auto wall = static_cast<int64_t>(written->wall);
    return {set, slurm::is_unset_time(wall) ? 0 : wall, {}, written->offset_seconds};
  }
  if (printed == "0" || equals_ignoring_case(printed, "Unknown") || equals_ignoring_case(printed, "None")) {
    return {set, 0};
  }
  // SLURM_TIME_FORMAT=%s. Slurm is younger than ten-digit times, and they end at its marks for "unset".
  const int64_t epoch = parse_int(printed).value_or(0);
  if (epoch < 1'000'000'000 || epoch > UINT32_MAX) {
    return {misfit};
  }
  return {set, slurm::is_unset_time(epoch) ? 0 : epoch, {}, 0};
}

Cell parse_state(std::string_view printed) {
  const auto [name, rest] = split_once(printed, ' ');
  const slurm::State* state = slurm::find_state(name);
  if (state == nullptr || !(rest.empty() || starts_with_ignoring_case(rest, "by "))) {
    return {misfit};
  }
  return {set, 0, state->name, rest.empty() ? std::nullopt : parse_int(rest.substr(3))};
}

// Any scaled count but a whole or half unit was rounded, by an old sacct or by --units. Without a unit the point is a
// spreadsheet's, and 1.000 has two readings.
Cell parse_count(std::string_view printed) {
  const auto count = slurm::parse_scaled(printed);
  if (!count || !printed.contains('.') || printed.ends_with(".0") || printed.ends_with(".00")) {
    return of_number(count);
  }
  if (printed.back() >= '0' && printed.back() <= '9') {
    return {misfit};
  }
  return *count == 0 || *count % 512 != 0 ? Cell{} : of_number(count);
}

// Ids have 64 unsigned bits. Sums that went below zero or were never set print as huge numbers.
Cell parse_number(std::string_view printed) {
  const auto number = parse_unsigned(printed.ends_with(".0") ? printed.substr(0, printed.size() - 2) : printed);
  if (!number) {
    return {misfit};
  }
  return *number >= UINT64_MAX - UINT32_MAX ? Cell{} : Cell{set, static_cast<int64_t>(*number)};
}

// Without memory in ReqTRES, sacct prints 0 or a number with a question mark.
Cell parse_memory(std::string_view printed, std::string& scratch) {
  if (printed == "0" || printed.ends_with('?')) {
    return {};
  }
  const auto request = slurm::parse_memory_request(printed);
  scratch = request ? slurm::format_memory_request(*request) : "";
  return of_text(request.has_value(), scratch);
}

// Most job ids are, which is much quicker to see than to parse them.
bool is_short_number(std::string_view printed) {
  constexpr size_t k_most_digits = 9;
  return !printed.empty() && printed.size() <= k_most_digits &&
         std::ranges::all_of(printed, [](char c) { return c >= '0' && c <= '9'; });
}

Cell parse_typed(CellType type, std::string_view printed, std::string& scratch) {
  switch (type) {
  case CellType::job_id:
    return of_text(is_short_number(printed) || slurm::parse_job_id(printed), printed);
  case CellType::state:
    return parse_state(printed);
  case CellType::time:
    return parse_moment(printed);
  case CellType::duration:
    // sacct always prints the hours. A spreadsheet's 1:30 may lack them or the seconds.
    return std::ranges::count(printed, ':') == 2 ? of_number(slurm::parse_duration(printed)) : Cell{misfit};
  case CellType::cpu_time:
    return of_number(slurm::parse_duration_us(printed));
  case CellType::time_limit:
    return of_number(slurm::parse_time_limit(printed));
  case CellType::number:
    return parse_number(printed);
  case CellType::count:
    return parse_count(printed);
  case CellType::size:
    return of_number(slurm::parse_scaled(printed));
  case CellType::metric:
    return parse_metric_cell(printed);
  case CellType::memory:
    return parse_memory(printed, scratch);
  case CellType::exit_code:
    return of_number(slurm::parse_exit_code(printed));
  case CellType::flags:
    return of_number(slurm::parse_job_flags(printed));
  case CellType::sluid:
    return of_number(slurm::parse_sluid(printed));
  case CellType::tres:
  case CellType::tres_usage: {
    const auto kind = type == CellType::tres ? slurm::TresKind::allocation : slurm::TresKind::measurement;
    const bool fits = slurm::parse_tres(printed, kind, scratch);
    return of_text(fits, scratch);
  }
  default:
    return {misfit};
  }
}

// A value that ended in '+', without it.
Cell parse_cut(CellType type, std::string_view left, std::string& scratch) {
  switch (type) {
  case CellType::job_id:
    return {!left.empty() && left.front() >= '0' && left.front() <= '9' ? cut : misfit, 0, left};
  case CellType::state: {
    const std::string_view name = split_once(left, ' ').first;
    const auto matches = [&](const slurm::State& state) { return starts_with_ignoring_case(state.name, name); };
    const auto count = std::ranges::count_if(slurm::states(), matches);
    return count == 1 ? Cell{set, 0, std::ranges::find_if(slurm::states(), matches)->name}
                      : Cell{count > 1 ? cut : misfit};
  }
  case CellType::time_limit:
    return left.starts_with('P') ? of_number(slurm::parse_time_limit("Partition_Limit")) : Cell{cut};
  case CellType::tres: {
    const size_t last_comma = left.rfind(',');
    Cell part = parse_typed(type, left.substr(0, last_comma == std::string_view::npos ? 0 : last_comma), scratch);
    part.status = part.is_set() ? cut : misfit;
    return part;
  }
  default:
    return {type == CellType::nothing ? misfit : cut};
  }
}

Cell parse_whole_cell(CellType type, std::string_view printed, std::string& scratch) {
  Cell cell = parse_typed(type, printed, scratch);
  if (cell.status == misfit) {
    const bool is_amount = type != CellType::job_id && type != CellType::state && type != CellType::time;
    // Row decides about a time that is a bare number, since a whole column in another unit must be refused.
    const bool is_far_date = type == CellType::time && printed.contains('T');
    if (is_amount && printed == "INVALID") {
      cell = {};
    } else if ((is_amount || is_far_date) && type != CellType::nothing && slurm::is_out_of_range(printed)) {
      cell = {out_of_range};
    }
  }
  return cell;
}

} // namespace

Cell parse_cell(CellType type, std::string_view printed, std::string& scratch) {
  if (type == CellType::text) {
    return {set, 0, printed};
  }
  printed = trim(printed);
  if (type == CellType::word || type == CellType::list) {
    return {set, 0, printed};
  }
  if (printed.empty()) {
    return {};
  }
  if (printed.back() == '+') {
    return parse_cut(type, printed.substr(0, printed.size() - 1), scratch);
  }
  return parse_whole_cell(type, printed, scratch);
}

std::string_view describe(CellType type) {
  switch (type) {
  case CellType::nothing:
    return "empty";
  case CellType::job_id:
    return "a job id";
  case CellType::state:
    return "a job state";
  case CellType::time:
    return "a time such as 2025-03-09T08:00:00 or 1741503600";
  case CellType::duration:
  case CellType::cpu_time:
  case CellType::time_limit:
    return "a duration such as 1-02:03:04";
  case CellType::exit_code:
    return "an exit code such as 0:0";
  case CellType::flags:
    return "a list of known flags";
  case CellType::sluid:
    return "a SLUID";
  case CellType::tres:
  case CellType::tres_usage:
    return "a list such as cpu=4,mem=8G";
  default:
    return "a number";
  }
}

} // namespace tresor::sources::sacct_text
