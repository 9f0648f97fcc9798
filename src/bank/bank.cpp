#include "bank/bank.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "usage/account_tree.hpp"
#include "usage/freshness.hpp"

#include <set>

#include <pwd.h>
#include <unistd.h>

namespace tresor::bank {
namespace {

class NoFacts : public Facts {
  void read(const FactFields& /*fields*/, const std::function<void()>& /*on_fact*/) const override {}
};

const Zone& zone_of_bank(const Snapshot* snapshot, const Settings& settings) {
  const Settings& section = settings.section("bank");
  section.allow_only({"zone", "contacts"});
  if (const auto name = section.text("zone")) {
    return Zone::named(*name);
  }
  return snapshot == nullptr || snapshot->clusters().empty() ? Zone::local() : snapshot->clusters().front().zone();
}

std::string caller() {
  const char* sudo_user = std::getenv("SUDO_USER");
  return sudo_user == nullptr ? caller_login() : fmt::format("{} (sudo by {})", caller_login(), sudo_user);
}

} // namespace

Bank::Bank(const Path& store, const Snapshot* snapshot, const Settings& settings, Instant now)
    : m_snapshot(snapshot), m_settings(settings), m_now(now), m_zone(zone_of_bank(snapshot, settings)),
      m_journal(store), m_ledger(m_zone) {
  for (const JournalEntry& entry : m_journal.entries()) {
    try {
      m_ledger.apply(entry);
    } catch (const Error& error) {
      throw Error("entry {} of the bank's journal breaks a rule: {}", entry.number, error.what());
    }
  }
}

std::span<const Cluster> Bank::clusters() const {
  return m_snapshot == nullptr ? std::span<const Cluster>() : m_snapshot->clusters();
}

const Facts& Bank::facts(const Cluster& cluster) const {
  static const NoFacts none;
  return clusters().empty() ? none : m_snapshot->facts(cluster);
}

Instant Bank::known_until(const Project& project) const {
  Instant latest = k_dawn;
  for (const Cluster& cluster : clusters()) {
    latest = project.covers(cluster.name) ? std::max(latest, last_seen(cluster)) : latest;
  }
  return latest;
}

bool Bank::is_stale(Instant seen) const {
  return tresor::is_stale(m_settings, m_now - seen);
}

std::vector<const Project*> Bank::projects(const ProjectFilter& filter) const {
  for (const std::string& name : filter.names) {
    m_ledger.project(name);
  }
  std::set<std::string> paying_accounts(filter.accounts.begin(), filter.accounts.end());
  for (const Cluster& cluster : filter.accounts.empty() ? std::span<const Cluster>() : clusters()) {
    const AccountTree tree(m_snapshot->facts(cluster));
    for (const std::string& account : filter.accounts) {
      paying_accounts.insert_range(tree.path(account));
    }
  }
  std::vector<const Project*> found;
  for (const auto& [name, project] : m_ledger.projects()) {
    const auto is_covered = [&](const std::string& cluster) { return project.covers(cluster); };
    const bool has_subject = (filter.accounts.empty() && filter.qos.empty()) ||
                             paying_accounts.contains(project.account) ||
                             std::ranges::contains(filter.qos, project.qos);
    if (has_subject && (filter.names.empty() || std::ranges::contains(filter.names, name)) &&
        (filter.clusters.empty() || std::ranges::any_of(filter.clusters, is_covered))) {
      found.push_back(&project);
    }
  }
  return found;
}

std::vector<const Budget*> Bank::budgets(const ProjectFilter& filter) const {
  std::set<std::string> resources;
  for (const std::string& resource : filter.resources) {
    resources.insert(parse_resource(resource));
  }
  std::vector<const Budget*> found;
  for (const Project* project : projects(filter)) {
    for (const Budget& budget : project->budgets) {
      if (resources.empty() || resources.contains(budget.resource)) {
        found.push_back(&budget);
      }
    }
  }
  return found;
}

std::vector<std::string> Bank::accounts_of(const Project& project) const {
  if (project.account.empty()) {
    return {};
  }
  std::set<std::string> accounts{project.account};
  for (const Cluster& cluster : clusters()) {
    if (project.covers(cluster.name)) {
      accounts.insert_range(AccountTree(m_snapshot->facts(cluster)).subtree(project.account));
    }
  }
  return {accounts.begin(), accounts.end()};
}

std::string Bank::recorded_name(Text Job::* field, const std::string& name) const {
  const auto knows_it = [&](const Cluster& cluster) {
    const bool is_listed = field == &Job::qos ? std::ranges::contains(facts(cluster).all<Qos>(), Name(name), &Qos::name)
                                              : AccountTree(facts(cluster)).contains(name);
    return is_listed || m_snapshot->count(cluster, {equals(field, name)}) > 0;
  };
  return name == lower(name) || std::ranges::any_of(clusters(), knows_it) ? name : lower(name);
}

Receipt post(const Path& store, const Snapshot* snapshot, const Settings& settings, const PostingRequest& order,
             const std::function<Posting(const Bank& bank)>& decide) {
  JournalWriter writer(store, "tresor bank " + order.command);
  const Bank bank(store, snapshot, settings, now());
  const std::vector<JournalEntry>& entries = bank.journal().entries();
  if (const auto earlier = std::ranges::find(entries, order.id, &JournalEntry::id);
      !order.id.empty() && earlier != entries.end()) {
    if (earlier->command != order.command || earlier->arguments != order.arguments) {
      throw Error("the id {} was used for something else, by entry {}: {} {}", in_quotes(order.id), earlier->number,
                  earlier->command, printable(earlier->arguments));
    }
    return {.entry = *earlier, .is_repeat = true, .zone = &bank.zone()};
  }

  Posting posting = decide(bank);
  JournalEntry entry{.number = std::ssize(entries) + 1,
                     .time = bank.now(),
                     .who = caller(),
                     .command = order.command,
                     .reason = order.reason,
                     .id = order.id,
                     .arguments = order.arguments,
                     .lines = std::move(posting.lines)};
  if (!entry.lines.empty()) {
    LedgerState trial(bank.zone());
    for (const JournalEntry& earlier : entries) {
      trial.apply(earlier);
    }
    trial.apply(entry);
    writer.append(entry, posting.sheets);
  }
  return {.entry = std::move(entry), .notes = std::move(posting.notes), .zone = &bank.zone()};
}

Instant last_seen(const Cluster& cluster) {
  return cluster.as_of > 0 ? cluster.as_of : k_dawn;
}

std::string caller_login() {
  const passwd* account = ::getpwuid(::getuid());
  return account != nullptr ? account->pw_name : std::to_string(::getuid());
}

} // namespace tresor::bank
