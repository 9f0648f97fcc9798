#include "sources/sreport_text.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/reported_usage.hpp"
#include "sources/delimited.hpp"
#include "sources/printed_time.hpp"
#include "sources/terminal_text.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tresor::sources {
namespace {

constexpr std::string_view k_sreport_title = "Cluster/Account/User Utilization ";
constexpr std::string_view k_sreport_unit_line = "Usage reported in ";
constexpr std::string_view k_sreport_advice = "use `sreport -P -t seconds cluster AccountUtilizationByUser`";

bool is_row_of_dashes(std::string_view line) {
  return line.contains("---") && without_empty_cells(line).find_first_not_of("- \t") == std::string_view::npos;
}

// One report, from its title on.
class SreportReader {
public:
  SreportReader(const Input& input, RecordSink& sink) : m_input(input), m_sink(sink) {}

  void read_title(std::string_view line) {
    const std::vector<std::string_view> parts = words(line);
    if (!line.starts_with(k_sreport_title) || parts.size() < 5) {
      refuse(fmt::format("of sreport's reports only one can be compared: {}", k_sreport_advice));
    }
    // FROM - TO (N secs), where the times may hold spaces.
    const auto [period, length] = split_once(line.substr(k_sreport_title.size()), '(');
    const size_t dash = std::min(period.find(" - "), period.size());
    m_start = parse_printed_time(trim(period.substr(0, dash)));
    m_last_second = parse_printed_time(trim(period.substr(std::min(dash + 3, period.size()))));
    m_length = parse_int(split_once(length, ' ').first);
    if (!m_start || !m_last_second) {
      refuse("the report's period is in an unknown form: unset SLURM_TIME_FORMAT");
    }
  }

  void read_unit(std::string_view line) {
    if (line.contains("Seconds")) {
      m_unit = 1;
    } else if (line.contains("Minutes")) {
      m_unit = k_minute;
    } else if (line.contains("Hours")) {
      m_unit = k_hour;
    } else {
      refuse(fmt::format("percentages cannot be compared: {}", k_sreport_advice));
    }
    m_is_of_cpus = line.contains("CPU");
  }

  void read_line(std::string_view line) {
    if (m_headings.empty()) {
      m_headings = is_row_of_dashes(line) ? "" : line;
      if (has_delimiter(m_headings)) {
        m_table = DelimitedTable(m_headings);
        find_columns();
      }
    } else if (!m_columns.empty()) {
      if (has_delimiter(line) && lower(line).contains("login") && lower(line).contains("used") &&
          line.find_first_of("0123456789") == std::string_view::npos) {
        restart_at_headings(line);
      } else if (!is_row_of_dashes(line) && !is_prompt(line) && !(m_places.empty() && is_title(line))) {
        read_row(line);
      }
    } else if (is_row_of_dashes(line)) {
      for (const std::string_view dashes : words(line)) {
        m_places.emplace_back(dashes.data() - line.data(), dashes.size());
      }
      find_columns();
    }
  }

  int64_t rows() const { return m_rows; }

  // Call it at the end of the report, since a user may have several rows.
  void write_user_totals() const {
    for (const auto& [key, total] : m_user_totals) {
      m_sink.fact(key[0], total);
    }
  }

private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error("{}:{}: {}", m_input.name(), m_input.line_number(), cause);
  }

  // A sentence between or below delimited rows. A single word may be a row that was cut.
  static bool is_title(std::string_view line) {
    return is_prose(line) && !has_delimiter(line) && words(line).size() > 1;
  }

  void restart_at_headings(std::string_view line) {
    m_headings = line;
    m_table = DelimitedTable(m_headings);
    m_places.clear();
    m_columns.clear();
    find_columns();
  }

  std::vector<std::string_view> cells(std::string_view line) {
    std::vector<std::string_view> found =
        m_places.empty() ? m_table.cells(line.substr(0, line.find('\r'))) : std::vector<std::string_view>();
    for (const auto& [start, width] : m_places) {
      found.push_back(line.substr(std::min(start, line.size()), width));
    }
    std::ranges::transform(found, found.begin(), trim);
    return found;
  }

  void find_columns() {
    for (const std::string_view heading : cells(m_headings)) {
      m_columns.push_back(lower(heading));
    }
    for (const std::string_view needed : {"Account", "Login", "Used", m_is_of_cpus ? "Used" : "TRES Name"}) {
      if (!std::ranges::contains(m_columns, lower(needed))) {
        refuse(fmt::format("the report has no column {}: {}", needed, k_sreport_advice));
      }
    }
  }

  void read_row(std::string_view line) {
    const std::vector<std::string_view> values = cells(line);
    const auto value = [&](std::string_view heading) {
      const auto index = static_cast<size_t>(std::ranges::find(m_columns, lower(heading)) - m_columns.begin());
      return index < std::min(m_columns.size(), values.size()) ? values[index] : std::string_view();
    };
    // A prompt may follow the last row.
    if (line.contains("$ ") || trim(line).ends_with('$') || trim(line).ends_with('#')) {
      return;
    }
    const Int amount = parse_int(split_once(value("Used"), '(').first);
    const std::string_view tres = m_is_of_cpus ? "cpu" : value("TRES Name");
    const bool is_cut = !m_places.empty() && line.size() < m_places.back().first + m_places.back().second;
    if (value("Login").ends_with('+')) {
      return; // The login is cut short. Its account's row still has the usage.
    }
    if (value("Account").ends_with('+') || tres.ends_with('+')) {
      m_sink.bad_row(m_input.line_number(), line, fmt::format("sreport cut a name short: {}", k_sreport_advice));
    } else if (!amount || *amount < 0 || *amount > INT64_MAX / k_hour || value("Account").empty() || tres.empty() ||
               (is_cut && m_columns.back() == "used") || values.size() > m_columns.size()) {
      m_sink.bad_row(m_input.line_number(), line, "this is no whole row of the report");
    } else {
      const std::string_view cluster = value("Cluster").ends_with('+') ? "" : value("Cluster");
      const Zone& zone = m_sink.zone(cluster);
      const Instant start = zone.to_instant(*m_start);
      const model::ReportedUsage usage{.start = start,
                                       .end = m_length ? start + *m_length : zone.to_instant(*m_last_second) + 1,
                                       .account = std::string(value("Account")),
                                       .tres = std::string(tres),
                                       .seconds = *amount * m_unit,
                                       .unit_seconds = m_unit};
      if (value("Login").empty()) {
        m_sink.fact(cluster, usage);
        ++m_rows;
      } else {
        add_user_row(std::string(cluster), std::string(value("Login")), usage);
      }
    }
  }

  // Each row is rounded by itself, so their units add up too.
  void add_user_row(const std::string& cluster, const std::string& login, const model::ReportedUsage& usage) {
    const auto [entry, is_first] =
        m_user_totals.try_emplace({cluster, *usage.account, login, *usage.tres}, login, usage, usage.seconds);
    if (!is_first) {
      model::ReportedUserUsage& total = entry->second;
      *total.usage.seconds += std::min(*usage.seconds, INT64_MAX - *total.usage.seconds);
      *total.usage.unit_seconds += *usage.unit_seconds;
      total.largest_row_seconds = std::max(total.largest_row_seconds, usage.seconds);
    }
  }

  const Input& m_input;
  RecordSink& m_sink;
  std::optional<WrittenTime> m_start;
  std::optional<WrittenTime> m_last_second;
  Int m_length;
  int64_t m_unit = 0;
  bool m_is_of_cpus = false;
  std::string m_headings;
  DelimitedTable m_table{""};
  std::vector<std::string> m_columns;              // In lower case.
  std::vector<std::pair<size_t, size_t>> m_places; // Start and width, unless the cells are delimited.
  int64_t m_rows = 0;                              // Of accounts.
  std::map<std::array<std::string, 4>, model::ReportedUserUsage> m_user_totals; // By cluster, account, login and TRES.
};

bool is_sreport_title(std::string_view line) {
  return line.starts_with("Cluster/") || line.starts_with("Cluster Utilization ") || line.starts_with("Top ") ||
         line.starts_with("Reservation Utilization ");
}

} // namespace

bool is_sreport_text(std::string_view head, const ReadOptions& /*options*/) {
  constexpr int k_most_lines_before = 8;
  for (int number = 0; number < k_most_lines_before; ++number) {
    if (is_sreport_title(without_empty_cells(take_until(head, '\n'))) &&
        without_empty_cells(trim(head)).starts_with(k_sreport_unit_line)) {
      return true;
    }
  }
  return false;
}

void read_sreport_text(Input& input, const ReadOptions& /*options*/, RecordSink& sink) {
  std::optional<SreportReader> report;
  bool has_rows = false;
  while (const std::optional<std::string_view> line = input.line()) {
    const std::string_view text = without_empty_cells(*line);
    if (is_sreport_title(text)) {
      if (report) {
        report->write_user_totals();
      }
      report.emplace(input, sink).read_title(text);
    } else if (report && text.starts_with(k_sreport_unit_line)) {
      report->read_unit(text);
    } else if (report && !text.empty()) {
      report->read_line(*line);
      has_rows = has_rows || report->rows() > 0;
    }
  }
  if (!has_rows) {
    throw Error("{}: the report has no row for an account: {}, without Users=", input.name(), k_sreport_advice);
  }
  report->write_user_totals();
}

} // namespace tresor::sources
