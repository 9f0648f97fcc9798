#include "bank/ledger/ledger_state.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::bank {
namespace {

bool may_be_one_cluster(std::string_view name, std::string_view other) {
  return name.empty() || other.empty() || name == other;
}

// Between nested projects a transfer has only one side.
void require_balanced_transfer(const store::JournalEntry& entry) {
  struct Sides {
    int64_t granted = 0;
    int64_t withdrawn = 0;
  };
  std::map<std::string, Sides> seconds;
  for (const store::JournalLine& row : entry.lines) {
    const Line line = from_row(row);
    if (const auto* grant = std::get_if<GrantLine>(&line)) {
      seconds[grant->resource].granted += grant->seconds;
    } else if (const auto* withdrawal = std::get_if<WithdrawalLine>(&line)) {
      seconds[withdrawal->resource].withdrawn += withdrawal->seconds;
    }
  }
  for (const auto& [resource, sides] : seconds) {
    if (sides.granted != 0 && sides.withdrawn != 0 && sides.granted != sides.withdrawn) {
      throw Error("the two sides of a transfer of {} differ", resource);
    }
  }
}

} // namespace

void LedgerState::apply(const store::JournalEntry& entry) {
  m_entry = entry.number;
  m_entry_time = entry.time;
  for (const Line& line : lines_of_bank(entry)) {
    std::visit([this](const auto& kind) { add(kind); }, line);
  }
  if (entry.command == "transfer") {
    require_balanced_transfer(entry);
    mark_transferred_grants(entry);
  }
}

// A transfer downwards has no withdrawal, and a further transfer of its hours passes the mark on.
void LedgerState::mark_transferred_grants(const store::JournalEntry& entry) {
  std::map<std::string, bool> takes_marked_grant; // By resource. Withdrawals come before grants.
  for (const store::JournalLine& row : entry.lines) {
    const Line line = from_row(row);
    if (const auto* taken = std::get_if<WithdrawalLine>(&line)) {
      takes_marked_grant[taken->resource] |=
          grant_of(taken->project, taken->resource, taken->grant).is_part_of_upper_budget;
    } else if (const auto* given = std::get_if<GrantLine>(&line)) {
      Grant& grant = grant_of(given->project, given->resource, given->grant);
      grant.is_transferred = true;
      grant.is_part_of_upper_budget = takes_marked_grant.try_emplace(given->resource, true).first->second;
    }
  }
}

void LedgerState::bring_withdrawals_forward(Instant now) {
  for (auto& [name, owner] : m_projects) {
    for (Budget& budget : owner.budgets) {
      for (Grant& grant : budget.grants) {
        for (Withdrawal& withdrawal : grant.withdrawals) {
          withdrawal.at = std::min(withdrawal.at, std::max(now, grant.valid.from));
        }
      }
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

void LedgerState::add(const OpenLine& line) {
  require_plain_name("a project", line.project);
  if (line.accounts.empty() == line.qos.empty()) {
    throw CallError("a project is tied to either --account or --qos");
  }
  if (const auto found = m_projects.find(line.project); found != m_projects.end()) {
    throw Error("the project {} already exists, tied to {}", line.project, found->second.subject());
  }
  Project& opened = m_projects[line.project];
  opened = {.name = line.project, .accounts = line.accounts, .qos = line.qos, .cluster = line.cluster};
  for (const std::string& name : line.qos.empty() ? line.accounts : std::vector{line.qos}) {
    require_plain_name("an account or QOS", name);
    const std::string subject = line.qos.empty() ? subject_text({&name, 1}, "") : opened.subject();
    for (auto [other, end] = m_projects_by_subject.equal_range(subject); other != end; ++other) {
      const Project& earlier = *other->second;
      if (!may_be_one_cluster(earlier.cluster, opened.cluster)) {
        continue;
      }
      if (earlier.active.to == k_max_time) {
        throw Error("{} already belongs to the project {}", subject, earlier.name);
      }
      opened.active.from = std::max(opened.active.from, earlier.active.to);
    }
    m_projects_by_subject.emplace(subject, &opened);
  }
}

void LedgerState::add(const RetireLine& line) {
  Project& retired = project_named(line.project);
  if (retired.active.to != k_max_time) {
    throw Error("{} is already retired, from {}", retired.name, moment_text(retired.active.to, *m_zone));
  }
  require_open({.from = line.at});
  retired.active.to = line.at;
}

void LedgerState::add(const GrantLine& line) {
  Project& owner = project_named(line.project);
  require_open(line.valid);
  if (owner.is_retired(line.valid.from)) {
    throw Error("{} is retired from {}, and takes no later grant", owner.name, moment_text(owner.active.to, *m_zone));
  }
  if (line.grant != ++m_grant_count || line.resource != parse_resource(line.resource)) {
    throw Error("grant {} is out of order or of no known resource", line.grant);
  }
  start_budget(owner, line.resource, line.valid.from)
      .grants.push_back({.number = line.grant,
                         .amount = of_seconds(line.seconds),
                         .valid = line.valid,
                         .granted_for = line.valid,
                         .id = line.id});
}

void LedgerState::add(const CarryLine& line) {
  require_share("what is carried over", line.share);
  Grant& ending = grant_of(line.project, line.resource, line.grant);
  Grant& next = grant_of(line.project, line.resource, line.next_grant);
  if (ending.next_grant != 0 || next.valid.from < ending.valid.to) {
    throw Error("grant {} cannot be carried over to grant {}", line.grant, line.next_grant);
  }
  ending.next_grant = line.next_grant;
  ending.carried_share = line.share;
  next.takes_carry = true;
  next.is_part_of_upper_budget |= ending.is_part_of_upper_budget;
}

void LedgerState::add(const WithdrawalLine& line) {
  Grant& source = grant_of(line.project, line.resource, line.grant);
  require_open({.from = line.at});
  if (!source.valid.contains(line.at)) {
    throw Error("grant {} is not valid on {}", line.grant, m_zone->date(line.at));
  }
  if (of_seconds(line.seconds) > source.net_amount() && !source.takes_carry) {
    throw Error("grant {} is of {} only", line.grant, describe(source.net_amount(), line.resource));
  }
  const auto place = std::ranges::upper_bound(source.withdrawals, line.at, {}, &Withdrawal::at);
  source.withdrawals.insert(place, {.at = line.at, .amount = of_seconds(line.seconds)});
}

void LedgerState::add(const ExtensionLine& line) {
  Grant& extended = grant_of(line.project, line.resource, line.grant);
  if (extended.valid.to <= closed_until()) {
    throw Error("grant {} expired in a closed period, on {}; make a new deposit", line.grant,
                moment_text(extended.valid.to, *m_zone));
  }
  if (extended.valid.to == k_max_time) {
    throw Error("grant {} does not expire", line.grant);
  }
  if (line.new_end <= extended.valid.to) {
    throw Error("grant {} already runs until {}", line.grant, moment_text(extended.valid.to, *m_zone));
  }
  extended.valid.to = line.new_end;
}

void LedgerState::add(const RateLine& line) {
  require_open(line.rate.valid);
  m_rates.push_back(line.rate);
}

void LedgerState::add(const RefundLine& line) {
  require_share("a refund", line.share);
  if (const Refunded earlier = m_refunds.of(line); earlier.share >= line.share) {
    throw Error("job {} was already refunded, by entry {}", line.job, earlier.entry);
  }
  m_refunds.add(line, m_entry);
}

void LedgerState::add(const CloseLine& line) {
  require_open(line.period);
  if (!m_closed_periods.empty() && line.period.from != closed_until()) {
    throw Error("the time before {} was left open", moment_text(line.period.from, *m_zone));
  }
  m_closed_periods.push_back(line);
  m_closing_times.push_back(m_entry_time);
}

void LedgerState::add(const CapLine& line) {
  Project& owner = project_named(line.project);
  const std::pair key(member(line.user), line.resource);
  if (!line.seconds) {
    owner.caps.erase(key);
    return;
  }
  require_order(line.valid);
  Cap& cap = owner.caps[key];
  cap = {.project = &owner,
         .user = key.first,
         .resource = line.resource,
         .limit = of_seconds(*line.seconds),
         .valid = line.valid,
         .alerted_percent = cap.alerted_percent};
}

void LedgerState::add(const AlertLine& line) {
  if (line.user.empty()) {
    budget_of(line.project, line.resource).alerted_percent = line.percent_spent;
    return;
  }
  auto& caps = project_named(line.project).caps;
  if (const auto found = caps.find({member(line.user), line.resource}); found != caps.end()) {
    found->second.alerted_percent = line.percent_spent;
  }
}

void LedgerState::add(const PushLine& line) {
  std::map<LimitKey, int64_t>& pushed = project_named(line.project).pushed_minutes;
  LimitKey key = line.key;
  key.user = member(key.user);
  if (line.limit_minutes) {
    pushed[key] = *line.limit_minutes;
  } else {
    pushed.erase(key);
  }
}

// A cap follows its member to a new login.
std::string LedgerState::member(const std::string& login) const {
  return m_login_today && !login.empty() ? m_login_today(login, m_entry_time) : login;
}

Budget& LedgerState::start_budget(Project& owner, const std::string& resource, Instant from) {
  if (owner.find_budget(resource) == nullptr) {
    const auto place = std::ranges::upper_bound(owner.budgets, resource, comes_before, &Budget::resource);
    owner.budgets.insert(place, {.project = &owner, .resource = resource});
  }
  Budget& budget = budget_of(owner.name, resource);
  budget.start = std::min(budget.start, from);
  return budget;
}

void LedgerState::require_share(std::string_view what, int64_t share) {
  if (share < 0 || share > k_millionths) {
    throw Error("{} is not from 0 to 100%", what);
  }
}

Budget& LedgerState::budget_of(const std::string& name, const std::string& resource) {
  std::vector<Budget>& budgets = project_named(name).budgets;
  const auto found = std::ranges::find(budgets, resource, &Budget::resource);
  if (found == budgets.end()) {
    throw Error("{} has no grant of {}", name, printable(resource));
  }
  return *found;
}

Grant& LedgerState::grant_of(const std::string& name, const std::string& resource, int64_t number) {
  std::vector<Grant>& grants = budget_of(name, resource).grants;
  const auto found = std::ranges::lower_bound(grants, number, {}, &Grant::number);
  if (found == grants.end() || found->number != number) {
    throw Error("grant {} is none of the {} grants of {}", number, resource, name);
  }
  return *found;
}

void LedgerState::require_open(Window window) const {
  if (window.from < closed_until()) {
    throw Error("{} lies in a closed period; entries can be dated from {} on", moment_text(window.from, *m_zone),
                moment_text(closed_until(), *m_zone));
  }
  require_order(window);
}

void LedgerState::require_order(Window window) const {
  if (window.to <= window.from) {
    throw Error("it would end on {}, which is not after its start, {}", moment_text(window.to, *m_zone),
                moment_text(window.from, *m_zone));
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

} // namespace tresor::bank
