#include "bank/ledger/statement.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

// A summary is one line, and each job is one. Cells end in a tab. An amount is whole seconds, then + and the parts of
// a second if there are any. This form is stored, so it never changes.

namespace tresor::bank {
namespace {

void write_amount(std::string& text, Amount amount) {
  fmt::format_to(std::back_inserter(text), "{}", static_cast<int64_t>(amount / k_one_second));
  if (const auto parts = static_cast<int64_t>(amount % k_one_second); parts != 0) {
    fmt::format_to(std::back_inserter(text), "+{}", parts);
  }
  text += '\t';
}

void write_spending(std::string& text, const Spending& spending) {
  for (const Amount amount : {spending.charged, spending.adjusted, spending.refunded}) {
    write_amount(text, amount);
  }
  fmt::format_to(std::back_inserter(text), "{}\t", spending.incomplete_jobs);
}

int64_t number_in(std::string_view cell) {
  const auto number = parse_int(cell);
  if (!number) {
    throw Error("a closed statement in the bank's journal is damaged: {} is no number", in_quotes(cell));
  }
  return *number;
}

Amount take_amount(std::string_view& line) {
  const auto [seconds, parts] = split_once(take_until(line, '\t'), '+');
  return of_seconds(number_in(seconds)) + (parts.empty() ? 0 : number_in(parts));
}

Spending take_spending(std::string_view& line) {
  return {take_amount(line), take_amount(line), take_amount(line), number_in(take_until(line, '\t'))};
}

// A store's first cluster may have been given its name after a period was closed.
std::string_view present_name(std::string_view cluster, std::span<const Cluster> clusters) {
  if (clusters.empty() || std::ranges::contains(clusters, cluster, &Cluster::name)) {
    return cluster;
  }
  return std::ranges::min_element(clusters, {}, &Cluster::id)->name;
}

} // namespace

void Spending::add(const Spending& other) {
  charged += other.charged;
  adjusted += other.adjusted;
  refunded += other.refunded;
  incomplete_jobs += other.incomplete_jobs;
}

void Statement::append(Statement next) {
  granted += next.granted;
  withdrawn += next.withdrawn;
  expired += next.expired;
  spending.add(next.spending);
  std::ranges::move(next.jobs, std::back_inserter(jobs));
}

void Statement::merge_jobs(std::span<const Cluster> clusters) {
  const auto identity = [&](const JobSpending& row) {
    return std::tuple(row.submit, row.job.size(), std::tie(row.job, row.user), present_name(row.cluster, clusters));
  };
  std::ranges::stable_sort(jobs, {}, identity);
  std::vector<JobSpending> merged;
  for (JobSpending& row : jobs) {
    if (merged.empty() || identity(merged.back()) != identity(row)) {
      merged.push_back(std::move(row));
    } else {
      merged.back().cluster = std::move(row.cluster);
      merged.back().spending.add(row.spending);
      merged.back().spending.incomplete_jobs = std::min<int64_t>(merged.back().spending.incomplete_jobs, 1);
    }
  }
  std::erase_if(merged, [](const JobSpending& row) {
    const Spending& own = row.spending;
    return own.charged == 0 && own.adjusted == 0 && own.refunded == 0 && own.incomplete_jobs == 0;
  });
  jobs = std::move(merged);
}

int64_t Statement::count_incomplete_jobs() const {
  return std::ranges::count_if(jobs, [](const JobSpending& row) { return row.spending.incomplete_jobs > 0; });
}

JournalSheet encode_statement(const Statement& sheet, const Budget& budget, Instant from) {
  JournalSheet frozen{budget.project->name, budget.resource, from};
  for (const Amount amount : {sheet.opening, sheet.granted, sheet.withdrawn, sheet.expired}) {
    write_amount(frozen.summary, amount);
  }
  write_spending(frozen.summary, sheet.spending);
  for (const JobSpending& row : sheet.jobs) {
    fmt::format_to(std::back_inserter(frozen.jobs), "{}\t{}\t{}\t{}\t", row.job, row.submit, row.user, row.cluster);
    write_spending(frozen.jobs, row.spending);
    frozen.jobs += '\n';
  }
  return frozen;
}

ClosedStatements::ClosedStatements(const Journal& journal) : m_journal(journal), m_sheets(journal.sheets()) {}

std::span<const JournalSheet> ClosedStatements::of(const Budget& budget) const {
  return std::ranges::equal_range(m_sheets, std::tie(budget.project->name, budget.resource), {},
                                  [](const JournalSheet& sheet) { return std::tie(sheet.project, sheet.resource); });
}

Statement ClosedStatements::read(const JournalSheet& frozen, bool with_jobs) const {
  std::string_view summary = frozen.summary;
  Statement sheet{take_amount(summary), take_amount(summary), take_amount(summary), take_amount(summary),
                  take_spending(summary)};
  const std::string jobs = with_jobs ? m_journal.jobs_of(frozen) : "";
  for (std::string_view rest = jobs; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    sheet.jobs.push_back({std::string(take_until(line, '\t')), number_in(take_until(line, '\t')),
                          std::string(take_until(line, '\t')), std::string(take_until(line, '\t')),
                          take_spending(line)});
  }
  return sheet;
}

Statement ClosedStatements::within(const Budget& budget, Window window, bool with_jobs) const {
  Statement whole;
  for (const JournalSheet& frozen : of(budget)) {
    if (frozen.from < window.from) {
      whole.opening = read(frozen, false).closing();
    } else if (frozen.from < window.to) {
      whole.append(read(frozen, with_jobs));
    }
  }
  return whole;
}

} // namespace tresor::bank
