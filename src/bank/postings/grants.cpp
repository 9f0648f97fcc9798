#include "bank/postings/grants.hpp"

#include "bank/pricing/charges.hpp"
#include "bank/pricing/demand.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/accounting.hpp"

#include <set>

namespace tresor::bank {
namespace {

// Why the name may be a typing error, or "".
std::string doubt_about(const Bank& bank, const Project& project) {
  std::vector<std::string> known;
  for (const Cluster& cluster : bank.clusters()) {
    const Facts& facts = bank.facts(cluster);
    if (project.qos.empty()) {
      const AccountTree tree(facts);
      known.append_range(tree.is_known() ? tree.subtree(AccountTree::k_root) : std::vector<std::string>());
    } else {
      for (const Qos& qos : facts.all<Qos>()) {
        known.push_back(qos.name.value_or(""));
      }
    }
  }
  if (known.empty()) {
    return project.qos.empty() ? "The store does not know the tree of accounts yet; until it does, the jobs of "
                                 "sub-accounts are not charged."
                               : "";
  }
  const std::string name = project.account + project.qos;
  return std::ranges::contains(known, name)
             ? ""
             : fmt::format("The store knows no {}.{}", project.subject(),
                           suggestion(name, std::vector<std::string_view>(known.begin(), known.end())));
}

JournalLine grant_line(std::string_view project, const Quantity& quantity, Window valid, int64_t number) {
  return {std::string(action::k_grant),
          std::string(project),
          quantity.resource,
          quantity.seconds,
          valid.from,
          valid.to,
          number};
}

std::vector<JournalLine> take(const Bank& bank, const WithdrawalRequest& request, const Quantity& quantity,
                              const BudgetHistory& history, Amount held) {
  std::vector<JournalLine> lines;
  int64_t wanted = quantity.seconds;
  bool has_grant = false;
  for (const GrantPool::GrantState& state : history.pool().grants()) {
    const Grant& grant = *state.grant;
    if (request.grant ? grant.number != *request.grant : !grant.valid.contains(bank.now())) {
      continue;
    }
    has_grant = true;
    if (grant.valid.to <= bank.now()) {
      throw Error("grant {} expired on {}", grant.number, moment_text(grant.valid.to, bank.zone()));
    }
    const Amount room = request.overdraws ? grant.net_amount() : state.free();
    if (const int64_t seconds = std::min(wanted, static_cast<int64_t>(room / k_one_second)); seconds > 0) {
      lines.push_back(withdrawal_line(history.budget(), grant, seconds, bank.now()));
      wanted -= seconds;
    }
  }
  if (request.grant && !has_grant) {
    throw Error("grant {} is none of the {} grants of {}; see 'tresor bank grants'", *request.grant, quantity.resource,
                request.project);
  }
  Amount possible = of_seconds(quantity.seconds - wanted);
  if (!request.overdraws && !lines.empty() && lines.front().from == bank.now()) {
    possible = std::min(possible, history.pool().totals().remaining() - held);
  }
  if (possible < of_seconds(quantity.seconds)) {
    throw Error("{} has only {} available{}, so it cannot give up {}", request.project,
                describe(std::max<Amount>(possible, 0), quantity.resource),
                request.grant ? fmt::format(" in grant {}", *request.grant) : "",
                describe(of_seconds(quantity.seconds), quantity.resource));
  }
  return lines;
}

std::string line_text(const JournalLine& line, const Zone& zone) {
  return fmt::format("{}{}{}", line.project, line.project.empty() ? "" : ": ", describe(line, zone));
}

} // namespace

Posting open_project(const Bank& bank, Project project) {
  project.account = bank.recorded_name(&Job::account, project.account);
  project.qos = bank.recorded_name(&Job::qos, project.qos);
  if (!project.cluster.empty() && !bank.clusters().empty()) {
    bank.site().snapshot.cluster(project.cluster);
  }
  Posting posting{{{.action = std::string(action::k_open),
                    .project = project.name,
                    .cluster = project.cluster,
                    .account = project.account,
                    .qos = project.qos}}};
  if (std::string doubt = doubt_about(bank, project); !doubt.empty()) {
    posting.notes.push_back(std::move(doubt));
  }
  return posting;
}

Posting deposit(const Bank& bank, std::string_view project, std::span<const Quantity> quantities, Window valid) {
  valid.from = valid.from == k_dawn ? bank.now() : valid.from;
  Posting posting;
  for (const Quantity& quantity : quantities) {
    posting.lines.push_back(
        grant_line(project, quantity, valid, bank.ledger().grant_count() + std::ssize(posting.lines) + 1));
    if (is_priced(quantity.resource) && !std::ranges::contains(bank.ledger().rates(), quantity.resource, &Rate::unit)) {
      posting.notes.push_back(fmt::format("No rate in {} is set yet; see 'tresor bank rate'.", quantity.resource));
    }
  }
  return posting;
}

JournalLine withdrawal_line(const Budget& budget, const Grant& grant, int64_t seconds, Instant now) {
  return {std::string(action::k_withdraw), budget.project->name, budget.resource, seconds,
          std::max(now, grant.valid.from), grant.valid.to,       grant.number};
}

Posting withdraw(const Bank& bank, const WithdrawalRequest& request) {
  if (request.overdraws && !request.grant) {
    throw CallError("--overdraw needs --grant");
  }
  std::vector<const Budget*> budgets;
  for (const Quantity& quantity : request.quantities) {
    budgets.push_back(bank.ledger().project(request.project).find_budget(quantity.resource));
    if (budgets.back() == nullptr) {
      throw Error("{} has no grant of {}", request.project, quantity.resource);
    }
    if (quantity.seconds == 0) {
      throw Error("there is no point in taking 0 {}", quantity.resource);
    }
  }
  const std::vector<BudgetHistory> histories = replay_budgets(bank, budgets, {}, bank.now());
  const std::vector<Demand> demanded = demands(bank, budgets);
  Posting posting;
  for (size_t index = 0; index < budgets.size(); ++index) {
    posting.lines.append_range(take(bank, request, request.quantities[index], histories[index], demanded[index].held));
  }
  return posting;
}

Posting transfer(const Bank& bank, const WithdrawalRequest& request, std::string_view receiver) {
  if (bank.ledger().project(receiver).name == request.project) {
    throw Error("{} cannot transfer to itself", request.project);
  }
  Posting posting = withdraw(bank, request);
  int64_t number = bank.ledger().grant_count();
  for (const JournalLine& taken : std::vector(posting.lines)) {
    posting.lines.push_back(grant_line(receiver, {taken.resource, taken.amount}, {taken.from, taken.to}, ++number));
  }
  return posting;
}

Posting extend(const Bank& bank, const ProjectFilter& filter, std::optional<int64_t> grant, Instant to) {
  Posting posting;
  for (const Budget* budget : bank.budgets(filter)) {
    Instant last_end = k_dawn;
    for (const Grant& own : budget->grants) {
      last_end = own.valid.to == k_forever ? last_end : std::max(last_end, own.valid.to);
    }
    for (const Grant& own : budget->grants) {
      if (grant ? own.number == *grant : own.valid.to == last_end) {
        posting.lines.push_back({.action = std::string(action::k_extend),
                                 .project = budget->project->name,
                                 .resource = budget->resource,
                                 .to = to,
                                 .grant = own.number});
      }
    }
  }
  if (posting.lines.empty()) {
    throw Error("the project has no {}; see 'tresor bank grants'",
                grant ? fmt::format("grant {}", *grant) : "grant that expires");
  }
  return posting;
}

Posting set_rates(const Bank& bank, std::span<const Rate> rates) {
  Posting posting;
  for (Rate rate : rates) {
    rate.valid.from = rate.valid.from == k_dawn ? bank.now() : rate.valid.from;
    rate.place.qos = bank.recorded_name(&Job::qos, rate.place.qos);
    posting.lines.push_back(rate_line(rate));
  }
  return posting;
}

void report_journal(const Bank& bank, const ProjectFilter& filter, Window window, TableSink& table) {
  const bool is_filtered =
      !filter.names.empty() || !filter.accounts.empty() || !filter.qos.empty() || !filter.clusters.empty();
  std::set<std::string> projects;
  std::set<std::string> accounts;
  std::set<std::string> qos;
  for (const Project* project : is_filtered ? bank.projects(filter) : std::vector<const Project*>()) {
    projects.insert(project->name);
    accounts.insert_range(bank.accounts_of(*project));
    qos.insert(project->qos);
  }
  qos.erase("");
  const auto is_wanted = [&](const JournalLine& line) {
    if (line.action == action::k_refund) {
      return accounts.contains(line.account) || qos.contains(line.qos);
    }
    return line.project.empty() || projects.contains(line.project);
  };

  table.columns(std::to_array<Column>({{"entry", "Entry", ColumnType::id},
                                       {"time", "When", ColumnType::time},
                                       {"who", "Who"},
                                       {"command", "Command"},
                                       {"project", "Project"},
                                       {"what", "What"},
                                       {"reason", "Why"},
                                       {"id", "Id", ColumnType::text, true},
                                       {"action", "Action", ColumnType::text, true},
                                       {"resource", "Resource", ColumnType::text, true},
                                       {"amount_seconds", "Amount", ColumnType::usage, true}}));
  for (const JournalEntry& entry : bank.journal().entries()) {
    for (const JournalLine& line : entry.lines) {
      if (!window.contains(entry.time) || (is_filtered && !is_wanted(line))) {
        continue;
      }
      Value amount;
      if (line.action == action::k_grant || line.action == action::k_withdraw) {
        amount = line.action == action::k_grant ? line.amount : -line.amount;
      }
      table.row(Row{entry.number, Moment{entry.time, &bank.zone()}, entry.who, entry.command, line.project,
                    describe(line, bank.zone()), entry.reason, entry.id, line.action, line.resource, amount});
    }
  }
}

std::string describe(const Receipt& receipt) {
  std::string text;
  if (receipt.is_repeat) {
    text = fmt::format("Nothing was posted: the id {} has already posted this.\n", in_quotes(receipt.entry.id));
  }
  std::vector<JournalLine> lines = receipt.entry.lines;
  // A closing has a line for each month.
  if (!lines.empty() && lines.front().action == action::k_close) {
    lines.front().to = lines.back().to;
    lines.resize(1);
  }
  for (const JournalLine& line : lines) {
    text += fmt::format("Entry {}: {}\n", receipt.entry.number, printable(line_text(line, *receipt.zone)));
  }
  return text;
}

} // namespace tresor::bank
