#include "bank/ledger/statement.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

// A summary is one line, and each job is one. Cells end in a tab. An amount is whole seconds, then + and the parts of
// a second if there are any. The last cell, of suspect jobs, is left out if it is 0. This form is stored, so it never
// changes. A budget with terms has a second line in its summary, with what was discounted and settled.

namespace tresor::bank {
namespace {

void write_spending(std::string& text, const Spending& spending) {
  for (const Amount amount : {spending.charged, spending.adjusted, spending.refunded}) {
    write_amount(text, amount);
  }
  fmt::format_to(std::back_inserter(text), "{}\t", spending.incomplete_jobs);
  if (spending.suspect_jobs != 0) {
    fmt::format_to(std::back_inserter(text), "{}\t", spending.suspect_jobs);
  }
}

int64_t number_in(std::string_view cell) {
  const auto number = parse_int(cell);
  if (!number) {
    throw Error("a closed statement in the bank's journal is damaged: {} is no number", in_quotes(cell));
  }
  return *number;
}

Spending take_spending(std::string_view& line) {
  return {.charged = take_amount(line),
          .adjusted = take_amount(line),
          .refunded = take_amount(line),
          .incomplete_jobs = take_number(line),
          .suspect_jobs = line.empty() ? 0 : take_number(line)};
}

} // namespace

void write_amount(std::string& text, Amount amount) {
  fmt::format_to(std::back_inserter(text), "{}", static_cast<int64_t>(amount / k_one_second));
  if (const auto parts = static_cast<int64_t>(amount % k_one_second); parts != 0) {
    fmt::format_to(std::back_inserter(text), "+{}", parts);
  }
  text += '\t';
}

Amount take_amount(std::string_view& line) {
  const auto [seconds, parts] = split_once(take_until(line, '\t'), '+');
  return of_seconds(number_in(seconds)) + (parts.empty() ? 0 : number_in(parts));
}

int64_t take_number(std::string_view& line) {
  return number_in(take_until(line, '\t'));
}

void Spending::add(const Spending& other) {
  charged += other.charged;
  adjusted += other.adjusted;
  refunded += other.refunded;
  incomplete_jobs += other.incomplete_jobs;
  suspect_jobs += other.suspect_jobs;
}

void Statement::append(Statement next) {
  granted += next.granted;
  withdrawn += next.withdrawn;
  expired += next.expired;
  discounted += next.discounted;
  settled += next.settled;
  spending.add(next.spending);
  std::ranges::move(next.jobs, std::back_inserter(jobs));
}

void Statement::merge_jobs(std::span<const store::Cluster> clusters) {
  const auto identity = [&](const JobSpending& row) {
    return std::tuple(row.submit, row.job.size(), std::tie(row.job, row.user),
                      present_cluster_name(row.cluster, clusters));
  };
  std::ranges::stable_sort(jobs, {}, identity);
  std::vector<JobSpending> merged;
  for (JobSpending& row : jobs) {
    if (merged.empty() || identity(merged.back()) != identity(row)) {
      merged.push_back(std::move(row));
      continue;
    }
    merged.back().cluster = std::move(row.cluster);
    Spending& sum = merged.back().spending;
    sum.add(row.spending);
    sum.incomplete_jobs = std::min<int64_t>(sum.incomplete_jobs, 1);
    sum.suspect_jobs = std::min<int64_t>(sum.suspect_jobs, 1);
  }
  std::erase_if(merged, [](const JobSpending& row) { return row.spending == Spending(); });
  jobs = std::move(merged);
}

void Statement::recount_jobs() {
  spending.incomplete_jobs =
      std::ranges::count_if(jobs, [](const JobSpending& row) { return row.spending.incomplete_jobs > 0; });
  spending.suspect_jobs =
      std::ranges::count_if(jobs, [](const JobSpending& row) { return row.spending.suspect_jobs > 0; });
}

bool Statement::jobs_add_up() const {
  Spending sum;
  for (const JobSpending& row : jobs) {
    sum.add(row.spending);
  }
  return sum.charged == spending.charged && sum.used() == spending.used();
}

std::string_view present_cluster_name(std::string_view cluster, std::span<const store::Cluster> clusters) {
  if (clusters.empty() || std::ranges::contains(clusters, cluster, &store::Cluster::name)) {
    return cluster;
  }
  return std::ranges::min_element(clusters, {}, &store::Cluster::id)->name;
}

void append_job_row(std::string& text, const JobSpending& row) {
  fmt::format_to(std::back_inserter(text), "{}\t{}\t{}\t{}\t", row.job, row.submit, row.user, row.cluster);
  write_spending(text, row.spending);
  text += '\n';
}

void decode_job_rows(std::string_view text, const std::function<void(const JobSpending&)>& on_job) {
  JobSpending row;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    row.job = take_until(line, '\t');
    row.submit = take_number(line);
    row.user = take_until(line, '\t');
    row.cluster = take_until(line, '\t');
    row.spending = take_spending(line);
    on_job(row);
  }
}

store::StoredStatement encode_statement(const Statement& statement, const Budget& budget, Instant from) {
  store::StoredStatement stored{.project = budget.project->name, .resource = budget.resource, .from = from};
  for (const Amount amount : {statement.opening, statement.granted, statement.withdrawn, statement.expired}) {
    write_amount(stored.summary, amount);
  }
  write_spending(stored.summary, statement.spending);
  if (statement.discounted != 0 || statement.settled != 0) {
    stored.summary += '\n';
    write_amount(stored.summary, statement.discounted);
    write_amount(stored.summary, statement.settled);
  }
  for (const JobSpending& row : statement.jobs) {
    append_job_row(stored.jobs, row);
  }
  return stored;
}

ClosedStatements::ClosedStatements(const store::Journal& journal)
    : m_journal(journal), m_stored(journal.statements()) {}

std::span<const store::StoredStatement> ClosedStatements::of(const Budget& budget) const {
  return std::ranges::equal_range(
      m_stored, std::tie(budget.project->name, budget.resource), {},
      [](const store::StoredStatement& one) { return std::tie(one.project, one.resource); });
}

Statement ClosedStatements::read(const store::StoredStatement& stored, bool with_jobs) const {
  auto [summary, of_terms] = split_once(stored.summary, '\n');
  Statement statement{.opening = take_amount(summary),
                      .granted = take_amount(summary),
                      .withdrawn = take_amount(summary),
                      .expired = take_amount(summary),
                      .spending = take_spending(summary)};
  if (!of_terms.empty()) {
    statement.discounted = take_amount(of_terms);
    statement.settled = take_amount(of_terms);
  }
  if (with_jobs) {
    decode_job_rows(m_journal.jobs_of(stored), [&](const JobSpending& row) { statement.jobs.push_back(row); });
  }
  return statement;
}

Statement ClosedStatements::within(const Budget& budget, Window window, bool with_jobs) const {
  Statement whole;
  for (const store::StoredStatement& stored : of(budget)) {
    if (stored.from < window.from) {
      whole.opening = read(stored, false).closing();
    } else if (stored.from < window.to) {
      whole.append(read(stored, with_jobs));
    }
  }
  return whole;
}

void ClosedStatements::for_each_job(const Budget& budget, const std::function<void(const JobSpending&)>& on_job) const {
  for (const store::StoredStatement& stored : of(budget)) {
    decode_job_rows(m_journal.jobs_of(stored), on_job);
  }
}

} // namespace tresor::bank
