// Compares with the totals that slurmdbd stored. It keeps each figure three times, by hour, day and month, and any of
// the three can be damaged.
#include "base/calendar.hpp"
#include "base/text.hpp"
#include "doctor/reconcile/comparison.hpp"
#include "usage/slurm_rules/cluster_usage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tresor::doctor::reconcile {
namespace {

constexpr std::array k_units{CalendarUnit::hour, CalendarUnit::day, CalendarUnit::month};
constexpr std::array<std::string_view, 3> k_periods{"hour", "day", "month"};

using Totals = std::map<std::string, Amounts>;

int64_t amount_in(const Totals& totals, const std::string& subject, size_t tres) {
  const auto found = totals.find(subject);
  return found == totals.end() ? 0 : found->second[tres];
}

// The part of a calendar month that is compared, as each of Slurm's tables has it.
struct Month {
  Window span;
  std::array<Totals, 3> tables;
  std::array<bool, 3> has_rows{};
};

class StoredTotals {
public:
  StoredTotals(const Comparison& comparison, Window window) : m_comparison(comparison) {
    for (const model::Qos& qos : comparison.facts().all<model::Qos>()) {
      m_qos_names[qos.id] = qos.name.value_or("");
    }
    const Instant first_job = comparison.snapshot.contents(comparison.cluster).period.from;
    m_first_job_hour = period_around(first_job, CalendarUnit::hour, comparison.cluster.zone()).from;
    const Int last = parse_int(model::find_property(comparison.facts(), model::property::k_last_rollup).value_or(""));
    m_last_rollup = period_around(last.value_or(0), CalendarUnit::hour, comparison.cluster.zone()).from;
    if (window.seconds() == 0) {
      return;
    }
    const std::vector<Instant> edges = period_edges(window, CalendarUnit::month, comparison.cluster.zone());
    for (size_t i = 1; i < edges.size(); ++i) {
      read_month({edges[i - 1], edges[i]});
    }
  }

  const std::vector<Month>& months() const { return m_months; }
  const Totals& before_jobs() const { return m_before_jobs; }

  // From where both the totals and the jobs have begun, up to the last rollup.
  Window period() const { return {std::max(m_first_row, m_first_job_hour), m_last_rollup}; }

private:
  // A table covers the whole periods of the span, and leaves the rest to the next finer one.
  void read_month(Window span) {
    const Zone& zone = m_comparison.cluster.zone();
    std::array<Window, 3> whole{};
    for (size_t table = 0; table < whole.size(); ++table) {
      whole[table] = {period_around(span.from - 1, k_units[table], zone).to,
                      period_around(span.to, k_units[table], zone).from};
    }
    Month month{span};
    std::array<bool, 3>& has_rows = month.has_rows;
    const std::string_view kind = m_comparison.is_by_qos ? "qos" : "association";
    const auto add_row = [&](size_t table, const model::Rollup& row) {
      const std::optional<size_t> tres = m_comparison.tres.find(row.tres.value_or(""));
      const Instant start = row.start.value_or(0);
      // sreport never shows the rows of jobs without an association, or of those that a reservation excludes.
      const bool is_shown = row.id > 0 && row.id <= INT32_MAX;
      if (!tres || !is_shown || row.subject != kind || !whole[table].contains(start)) {
        return;
      }
      const auto add_to = [&](Totals& totals) {
        totals.try_emplace(subject_of(row), m_comparison.tres.size()).first->second[*tres] +=
            row.allocated_seconds.value_or(0);
      };
      has_rows[table] = true;
      m_first_row = std::min(m_first_row, start);
      m_last_rollup =
          std::max(m_last_rollup, table == 0 ? start + k_hour : period_around(start, k_units[table], zone).to);
      add_to(month.tables[table]);
      for (size_t coarser = table + 1; coarser < whole.size() && !whole[coarser].contains(start); ++coarser) {
        add_to(month.tables[coarser]);
      }
      if (table == 0 && start < m_first_job_hour) {
        add_to(m_before_jobs);
      }
    };
    for (size_t table = 0; table < whole.size(); ++table) {
      m_comparison.snapshot.scan_rollups(m_comparison.cluster, k_periods[table], span,
                                         [&](const model::Rollup& row) { add_row(table, row); });
    }
    // A dump may leave tables out, and a purge takes a month's row before its last hours.
    for (size_t table = 0; table < whole.size(); ++table) {
      const auto present = static_cast<size_t>(std::ranges::find(has_rows, true) - has_rows.begin());
      if (!has_rows[table] && present < whole.size()) {
        month.tables[table] = month.tables[table > present ? table - 1 : present];
      }
    }
    if (m_first_row != k_max_time) {
      m_months.push_back(std::move(month));
    }
  }

  const std::string& subject_of(const model::Rollup& row) {
    const Int id = m_comparison.is_by_qos ? row.qos_id : row.id;
    const auto [known, is_new] = (m_comparison.is_by_qos ? m_qos_names : m_accounts).try_emplace(id);
    if (is_new && !m_comparison.is_by_qos) {
      model::Job job;
      job.association_id = id;
      known->second = m_comparison.slurm_subject(job).value_or("");
    }
    return known->second;
  }

  const Comparison& m_comparison;
  std::map<Int, std::string> m_qos_names;
  std::map<Int, std::string> m_accounts;
  std::vector<Month> m_months;
  Totals m_before_jobs;
  Instant m_first_job_hour = 0;
  Instant m_first_row = k_max_time;
  Instant m_last_rollup = 0;
};

// The whole hours of the window that Slurm can have totals for. A rollup made by hand includes the current hour.
Window whole_hours(const store::Cluster& cluster, Window window) {
  constexpr Instant k_before_slurm = 1'000'000'000;
  window = window.clipped_to({k_before_slurm, cluster.as_of + k_hour});
  return {period_around(window.from - 1, CalendarUnit::hour, cluster.zone()).to,
          period_around(window.to, CalendarUnit::hour, cluster.zone()).from};
}

// Shows the table that sreport would read, unless that one is right and another is not.
int64_t figure_to_show(const Difference& line, const std::array<int64_t, 3>& sums, size_t preferred) {
  const int64_t expected = line.slurm - line.unexplained();
  const int64_t without_bug = expected - line.causes[std::to_underlying(Cause::first_job_bug)].seconds;
  const auto is_wrong = [&](int64_t sum) { return sum != expected && sum != without_bug; };
  if (is_wrong(sums[preferred])) {
    return sums[preferred];
  }
  const auto* wrong = std::ranges::find_if(sums, is_wrong);
  if (wrong != sums.end()) {
    return *wrong;
  }
  return std::ranges::contains(sums, expected) ? expected : without_bug;
}

void set_slurm_totals(const StoredTotals& stored, size_t preferred, Differences& differences) {
  for (auto& [subject, lines] : differences.lines()) {
    for (size_t tres = 0; tres < lines.size(); ++tres) {
      std::array<int64_t, 3> sums{};
      for (const Month& month : stored.months()) {
        for (size_t table = 0; table < sums.size(); ++table) {
          sums[table] += amount_in(month.tables[table], subject, tres);
        }
      }
      lines[tres].slurm = figure_to_show(lines[tres], sums, preferred);
    }
  }
}

// Says in which months and tables each line's unexplained part lies.
void locate_damage(const Comparison& comparison, const StoredTotals& stored, Differences& differences) {
  for (const Month& month : stored.months()) {
    const Window span = month.span.clipped_to(stored.period());
    if (span.seconds() == 0) {
      continue;
    }
    Differences part = comparison.differences();
    add_sreport_rules(comparison, span, span, part);
    for (auto& [subject, lines] : differences.lines()) {
      for (size_t tres = 0; tres < lines.size(); ++tres) {
        const int64_t expected = -part.lines_of(subject)[tres].unexplained();
        std::vector<std::string> wrong;
        for (size_t table = 0; table < k_periods.size() && lines[tres].unexplained() != 0; ++table) {
          const int64_t before_jobs = span == month.span ? 0 : amount_in(stored.before_jobs(), subject, tres);
          const bool is_own = month.has_rows[table] || !std::ranges::contains(month.has_rows, true);
          if (is_own && before_jobs == 0 && amount_in(month.tables[table], subject, tres) != expected) {
            wrong.push_back(fmt::format("{}s", k_periods[table]));
          }
        }
        if (!wrong.empty()) {
          lines[tres].remark += fmt::format("{}{} ({})", lines[tres].remark.empty() ? "" : ", ",
                                            period_label(span.from, CalendarUnit::month, comparison.cluster.zone()),
                                            fmt::join(wrong, ", "));
        }
      }
    }
  }
}

} // namespace

std::optional<Differences> against_rollups(const Comparison& comparison, Window window) {
  Window rolled = whole_hours(comparison.cluster, window);
  const StoredTotals stored(comparison, rolled);
  if (stored.months().empty()) {
    return std::nullopt;
  }
  const CalendarUnit unit =
      rolled == window ? usage::slurm_rules::rollup_unit(window, comparison.cluster.zone()) : CalendarUnit::hour;
  const auto preferred = static_cast<size_t>(std::ranges::find(k_units, unit) - k_units.begin());
  rolled = rolled.clipped_to(stored.period());
  rolled.to = std::max(rolled.from, rolled.to);

  Differences differences = comparison.differences();
  add_sreport_rules(comparison, window, rolled, differences);
  for (const auto& [subject, amounts] : stored.before_jobs()) {
    differences.add_cause(subject, Cause::purged_jobs, amounts, "");
  }
  for (const Month& month : stored.months()) {
    for (const Totals& totals : month.tables) {
      for (const auto& entry : totals) {
        differences.lines_of(entry.first);
      }
    }
  }
  set_slurm_totals(stored, preferred, differences);
  if (!comparison.is_by_qos && differences.has_shortfall_beside_cpus(0)) {
    add_first_job_bug(comparison, rolled, Evidence::hourly_totals, differences);
    set_slurm_totals(stored, preferred, differences);
    recognise_first_job_bug(comparison, rolled, 0, nullptr, differences);
  }
  if (differences.has_unexplained()) {
    locate_damage(comparison, stored, differences);
  }
  return differences;
}

} // namespace tresor::doctor::reconcile
