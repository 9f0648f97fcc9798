#include "bank/ledger/ledger_state.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/job_id.hpp"

#include <set>

namespace tresor::bank {
namespace {

bool may_be_one_cluster(std::string_view name, std::string_view other) {
  return name.empty() || other.empty() || name == other;
}

std::set<int64_t> ids_of(const JournalLine& attempt) {
  std::set<int64_t> ids{attempt.job_id};
  if (const auto label = slurm::parse_job_id(attempt.job)) {
    ids.insert(label->base);
  }
  ids.erase(0);
  return ids;
}

// A later import may add the raw id or the submit time, or correct either time, so one of each pair must agree.
bool is_same_attempt(const JournalLine& one, const JournalLine& other) {
  const bool is_same_job = one.job == other.job || (one.job_id != 0 && one.job_id == other.job_id);
  const bool is_same_time = (one.from != 0 && one.from == other.from) || one.to == other.to;
  return is_same_job && is_same_time && may_be_one_cluster(one.cluster, other.cluster);
}

} // namespace

Instant Budget::start() const {
  return std::ranges::min_element(grants, {}, [](const Grant& grant) { return grant.valid.from; })->valid.from;
}

const Budget* Project::find_budget(std::string_view resource) const {
  const auto found = std::ranges::find(budgets, resource, &Budget::resource);
  return found == budgets.end() ? nullptr : &*found;
}

std::string Project::subject() const {
  return account.empty() ? "QOS " + qos : "account " + account;
}

void LedgerState::apply(const JournalEntry& entry) {
  std::map<std::string, int64_t> net_seconds;
  for (const JournalLine& line : entry.lines) {
    if (line.amount < 0) {
      throw Error("an amount is negative");
    }
    if (line.action == action::k_open) {
      open(line);
    } else if (line.action == action::k_grant) {
      grant(line);
      net_seconds[line.resource] += line.amount;
    } else if (line.action == action::k_withdraw) {
      withdraw(line);
      net_seconds[line.resource] -= line.amount;
    } else if (line.action == action::k_extend) {
      extend(line);
    } else if (line.action == action::k_rate) {
      rate(line);
    } else if (line.action == action::k_refund) {
      refund(line, entry.number);
    } else if (line.action == action::k_close) {
      close(line);
    } else if (line.action == action::k_alert) {
      budget_of(line).alerted_percent = line.amount;
    } else if (line.action == action::k_push) {
      budget_of(line);
    } else {
      throw Error("the action {} is unknown to this version of tresor", in_quotes(line.action));
    }
  }
  for (const auto& [resource, seconds] : net_seconds) {
    if (entry.command == "transfer" && seconds != 0) {
      throw Error("the two sides of a transfer of {} differ", resource);
    }
  }
}

const Project& LedgerState::project(std::string_view name) const {
  const auto found = m_projects.find(name);
  if (found == m_projects.end()) {
    std::vector<std::string_view> names;
    names.reserve(m_projects.size());
    for (const auto& [known, ignored] : m_projects) {
      names.push_back(known);
    }
    const std::string hint = suggestion(name, names);
    throw Error("there is no project {}.{}", in_quotes(name), hint.empty() ? " 'tresor bank open' makes one." : hint);
  }
  return found->second;
}

int64_t LedgerState::refund_of(std::string_view cluster, const Job& job) const {
  const bool may_be_refunded = m_refunds.contains(job.id.value_or(0)) || m_refunds.contains(job.base_id.value_or(0));
  return may_be_refunded ? refund_of(refund_line(cluster, job)) : 0;
}

int64_t LedgerState::refund_of(const JournalLine& attempt) const {
  for (const int64_t id : ids_of(attempt)) {
    for (auto [refund, end] = m_refunds.equal_range(id); refund != end; ++refund) {
      if (is_same_attempt(refund->second.line, attempt)) {
        return refund->second.entry;
      }
    }
  }
  return 0;
}

std::vector<int64_t> LedgerState::refunded_ids() const {
  std::vector<int64_t> ids;
  for (auto refund = m_refunds.begin(); refund != m_refunds.end(); refund = m_refunds.upper_bound(refund->first)) {
    ids.push_back(refund->first);
  }
  return ids;
}

void LedgerState::open(const JournalLine& line) {
  require_plain_name("a project", line.project);
  if (line.account.empty() == line.qos.empty()) {
    throw CallError("a project is tied to either --account or --qos");
  }
  require_plain_name("an account or QOS", line.account + line.qos);
  if (const auto found = m_projects.find(line.project); found != m_projects.end()) {
    throw Error("the project {} already exists, tied to {}", line.project, found->second.subject());
  }
  const Project opened{line.project, line.account, line.qos, line.cluster};
  for (auto [other, end] = m_projects_by_subject.equal_range(opened.subject()); other != end; ++other) {
    if (may_be_one_cluster(other->second->cluster, opened.cluster)) {
      throw Error("{} already belongs to the project {}", opened.subject(), other->second->name);
    }
  }
  m_projects_by_subject.emplace(opened.subject(), &m_projects.emplace(line.project, opened).first->second);
}

void LedgerState::grant(const JournalLine& line) {
  Project& owner = m_projects.at(project(line.project).name);
  require_open_window(line);
  if (line.grant != ++m_grant_count || line.resource != parse_resource(line.resource)) {
    throw Error("grant {} is out of order or of no known resource", line.grant);
  }
  if (owner.find_budget(line.resource) == nullptr) {
    const auto place = std::ranges::upper_bound(owner.budgets, line.resource, comes_before, &Budget::resource);
    owner.budgets.insert(place, {.project = &owner, .resource = line.resource});
  }
  budget_of(line).grants.push_back({line.grant, of_seconds(line.amount), {line.from, line.to}});
}

void LedgerState::withdraw(const JournalLine& line) {
  Grant& source = grant_of(line);
  require_open_window({.from = line.from, .to = k_forever});
  if (!source.valid.contains(line.from)) {
    throw Error("grant {} is not valid on {}", line.grant, m_zone->date(line.from));
  }
  if (of_seconds(line.amount) > source.net_amount()) {
    throw Error("grant {} is of {} only", line.grant, describe(source.net_amount(), line.resource));
  }
  const auto place = std::ranges::upper_bound(source.withdrawals, line.from, {}, &Withdrawal::at);
  source.withdrawals.insert(place, {line.from, of_seconds(line.amount)});
}

void LedgerState::extend(const JournalLine& line) {
  Grant& extended = grant_of(line);
  if (extended.valid.to <= closed_until()) {
    throw Error("grant {} expired in a closed period, on {}; make a new deposit", line.grant,
                moment_text(extended.valid.to, *m_zone));
  }
  if (extended.valid.to == k_forever) {
    throw Error("grant {} does not expire", line.grant);
  }
  if (line.to <= extended.valid.to) {
    throw Error("grant {} already runs until {}", line.grant, moment_text(extended.valid.to, *m_zone));
  }
  extended.valid.to = line.to;
}

void LedgerState::rate(const JournalLine& line) {
  require_open_window(line);
  m_rates.push_back(rate_of(line));
}

void LedgerState::refund(const JournalLine& line, int64_t entry) {
  if (const int64_t earlier = refund_of(line); earlier != 0) {
    throw Error("job {} was already refunded, by entry {}", line.job, earlier);
  }
  for (const int64_t id : ids_of(line)) {
    m_refunds.emplace(id, Refund{line, entry});
  }
}

void LedgerState::close(const JournalLine& line) {
  require_open_window(line);
  if (m_closed_edges.empty()) {
    m_closed_edges.push_back(line.from);
  }
  if (line.from != closed_until()) {
    throw Error("the time before {} was left open", moment_text(line.from, *m_zone));
  }
  m_closed_edges.push_back(line.to);
}

Budget& LedgerState::budget_of(const JournalLine& line) {
  std::vector<Budget>& budgets = m_projects.at(project(line.project).name).budgets;
  const auto found = std::ranges::find(budgets, line.resource, &Budget::resource);
  if (found == budgets.end()) {
    throw Error("{} has no grant of {}", line.project, printable(line.resource));
  }
  return *found;
}

Grant& LedgerState::grant_of(const JournalLine& line) {
  std::vector<Grant>& grants = budget_of(line).grants;
  const auto found = std::ranges::find(grants, line.grant, &Grant::number);
  if (found == grants.end()) {
    throw Error("grant {} is none of the {} grants of {}", line.grant, line.resource, line.project);
  }
  return *found;
}

void LedgerState::require_open_window(const JournalLine& line) const {
  if (line.from < closed_until()) {
    throw Error("{} lies in a closed period; entries can be dated from {} on", moment_text(line.from, *m_zone),
                moment_text(closed_until(), *m_zone));
  }
  if (line.to <= line.from) {
    throw Error("it would end on {}, which is not after its start, {}", moment_text(line.to, *m_zone),
                moment_text(line.from, *m_zone));
  }
}

void require_plain_name(std::string_view what, std::string_view name) {
  constexpr size_t k_longest_name = 128;
  if (name.empty() || name.size() > k_longest_name || name.starts_with('-') || name != printable(name) ||
      name.find_first_of(" ,=\"'\\") != std::string_view::npos) {
    throw Error("{} cannot name {}: it must have 1 to {} characters, no leading dash, and no space, comma, equals "
                "sign, quote or backslash",
                in_quotes(name), what, k_longest_name);
  }
}

bool has_priced(std::span<const Budget* const> budgets) {
  return std::ranges::any_of(budgets, [](const Budget* budget) { return is_priced(budget->resource); });
}

JournalLine rate_line(const Rate& rate) {
  return {.action = std::string(action::k_rate),
          .resource = rate.resource,
          .amount = rate.price,
          .from = rate.valid.from,
          .to = rate.valid.to,
          .cluster = rate.place.cluster,
          .qos = rate.place.qos,
          .partition = rate.place.partition,
          .node_class = rate.place.node_class,
          .gpu_type = rate.place.gpu_type,
          .unit = rate.unit};
}

Rate rate_of(const JournalLine& line) {
  return {.unit = line.unit,
          .resource = line.resource,
          .place = {line.cluster, line.partition, line.node_class, line.gpu_type, line.qos},
          .valid = {line.from, line.to},
          .price = line.amount};
}

JournalLine refund_line(std::string_view cluster, const Job& job) {
  return {.action = std::string(action::k_refund),
          .from = job.submit.value_or(0),
          .to = job.run_start.value_or(0),
          .cluster = std::string(cluster),
          .account = std::string(job.account.value_or("")),
          .qos = std::string(job.qos.value_or("")),
          .job = job_label(job),
          .job_id = job.id.value_or(0)};
}

JobColumns refund_columns() {
  JobColumns columns = job_label_columns();
  columns.insert(columns.end(), {&Job::submit, &Job::run_start, &Job::account, &Job::qos});
  return columns;
}

std::string describe(const JournalLine& line, const Zone& zone) {
  const std::string amount = describe(of_seconds(line.amount), line.resource);
  if (line.action == action::k_open) {
    const std::string place = line.cluster.empty() ? "" : " on " + line.cluster;
    return fmt::format("opened for {}{}", Project{.account = line.account, .qos = line.qos}.subject(), place);
  }
  if (line.action == action::k_grant) {
    return fmt::format("grant {} of {} {}", line.grant, amount, span_text({line.from, line.to}, zone));
  }
  if (line.action == action::k_withdraw) {
    return fmt::format("{} taken from grant {}", amount, line.grant);
  }
  if (line.action == action::k_extend) {
    return line.to == k_forever ? fmt::format("grant {} no longer expires", line.grant)
                                : fmt::format("grant {} extended until {}", line.grant, moment_text(line.to, zone));
  }
  if (line.action == action::k_rate) {
    return fmt::format("{}, {}", describe(rate_of(line)), span_text({line.from, line.to}, zone));
  }
  if (line.action == action::k_refund) {
    return fmt::format("refund of job {}, started {}", line.job, moment_text(line.to, zone));
  }
  if (line.action == action::k_close) {
    return "closed " + span_text({line.from, line.to}, zone);
  }
  if (line.action == action::k_alert) {
    return fmt::format("{} stands at {}%", line.resource, line.amount);
  }
  return fmt::format("Slurm's limit on {} set to {}", tres_of(line.resource), counted(line.amount, "minute"));
}

std::string moment_text(Instant moment, const Zone& zone) {
  return static_cast<int64_t>(zone.to_wall(moment)) % k_day == 0 ? zone.date(moment) : zone.local_iso(moment);
}

std::string span_text(Window window, const Zone& zone) {
  const std::string from = "from " + moment_text(window.from, zone);
  return window.to == k_forever ? from : fmt::format("{} until {}", from, moment_text(window.to, zone));
}

} // namespace tresor::bank
