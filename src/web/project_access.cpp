#include "web/project_access.hpp"

#include "base/text.hpp"
#include "commands/bank_support.hpp"
#include "usage/account_tree.hpp"
#include "web/http.hpp"

namespace tresor::web {
namespace {

using NameSet = std::set<std::string>;

// What a user's jobs can be charged to on one cluster.
struct Ties {
  NameSet accounts; // With all above them.
  NameSet qos;
};

Ties ties_of(const Snapshot& snapshot, const Cluster& cluster, const std::string& user,
             const std::vector<std::string>& coordinated) {
  const std::vector<Association> associations = snapshot.facts(cluster).all<Association>();
  const AccountTree tree(associations);
  Ties ties;
  for (const std::string& account : coordinated) {
    ties.accounts.insert_range(tree.path(account));
  }
  for (const Association& association : associations) {
    if (association.user == user && association.deleted.value_or(0) == 0) {
      ties.accounts.insert_range(tree.path(*association.account));
    }
  }
  // Everyone inherits a cluster's list of QOS, so having used one says more than being allowed to.
  snapshot.tally(cluster, {equals(&Job::user, user)}, {&Job::account, &Job::qos}, std::array{k_dawn, k_forever},
                 [&](const Job& group, size_t /*period*/, const Tally& /*tally*/) {
                   ties.qos.emplace(group.qos.value_or(""));
                   if (associations.empty()) {
                     ties.accounts.emplace(group.account.value_or(""));
                   }
                 });
  ties.accounts.erase("");
  ties.qos.erase("");
  return ties;
}

struct OwnProjects {
  NameSet visible;
  NameSet coordinated;
};

OwnProjects own_projects(Context& context, const std::string& user, const CoordinatedAccounts& coordinated) {
  const bank::Bank bank = open_bank(context);
  OwnProjects own;
  NameSet run_by_others;
  for (const Cluster& cluster : bank.book().projects().empty() ? std::span<const Cluster>() : bank.clusters()) {
    const std::vector<std::string>& accounts = coordinated.at(cluster.name);
    const Ties ties = ties_of(context.snapshot(), cluster, user, accounts);
    for (const auto& [name, project] : bank.book().projects()) {
      if (project.covers(cluster.name)) {
        (std::ranges::contains(accounts, project.account) ? own.coordinated : run_by_others).insert(name);
        if (ties.accounts.contains(project.account) || ties.qos.contains(project.qos)) {
          own.visible.insert(name);
        }
      }
    }
  }
  std::erase_if(own.coordinated, [&](const std::string& name) { return run_by_others.contains(name); });
  return own;
}

Arguments with_projects(const Command& command, const Arguments& arguments, const NameSet& projects) {
  Arguments narrowed;
  for (const Option& option : command.options) {
    const bool is_project = option.name == "project";
    for (const std::string& value :
         is_project ? std::vector(projects.begin(), projects.end()) : arguments.list(option.name)) {
      narrowed.add(option, value);
    }
  }
  return narrowed;
}

// Statements of closed periods come from the journal, where hiding jobs has no effect. So their rows are sifted.
class MemberSieve : public TableSink {
public:
  MemberSieve(const std::string& user, const NameSet& coordinated, TableSink& table)
      : m_user(user), m_coordinated(coordinated), m_table(table) {}

  void columns(std::span<const Column> columns) override {
    m_project_column = std::ranges::find(columns, "project", &Column::key) - columns.begin();
    m_user_column = std::ranges::find(columns, "user", &Column::key) - columns.begin();
    m_table.columns(columns);
  }

  void row(std::span<const Value> values) override {
    if (m_user_column == values.size() || values[m_user_column] == m_user ||
        m_coordinated.contains(std::get<std::string>(values[m_project_column]))) {
      m_table.row(values);
    } else if (!std::exchange(m_has_hidden, true)) {
      m_table.note("Other members' charges are shown to the project's coordinators only.");
    }
  }

  void totals(std::span<const Value> values) override {
    if (!m_has_hidden) {
      m_table.totals(values);
    }
  }

  void note(std::string_view text) override { m_table.note(text); }

private:
  Value m_user;
  const NameSet& m_coordinated;
  TableSink& m_table;
  size_t m_project_column = 0;
  size_t m_user_column = 0;
  bool m_has_hidden = false;
};

} // namespace

void report_own_projects(Context& context, const std::string& user, const CoordinatedAccounts& coordinated,
                         const Command& command, const Arguments& arguments, TableSink& table) {
  const OwnProjects own = own_projects(context, user, coordinated);
  const NameSet asked(std::from_range, arguments.list("project"));
  for (const std::string& project : asked) {
    if (!own.visible.contains(project)) {
      throw HttpError(403, "you belong to no project {}", in_quotes(project));
    }
  }
  // To the command, no project would mean all of them.
  if (own.visible.empty()) {
    table.columns(std::to_array<Column>({{"project", "Project"}}));
    table.note("You belong to no project.");
    return;
  }
  MemberSieve sieve(user, own.coordinated, table);
  command.report(context, with_projects(command, arguments, asked.empty() ? own.visible : asked), sieve);
}

} // namespace tresor::web
