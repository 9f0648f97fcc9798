#include "web/access.hpp"

#include "usage/account_tree.hpp"

namespace tresor::web {
namespace {

// Reports that are made of jobs alone, and so hold nothing of the jobs that are hidden. Those that set jobs against
// the cluster's capacity or Slurm's own totals are not among them: they would be wrong, or give the rest away.
constexpr auto k_about_jobs =
    std::to_array<std::string_view>({"jobs", "job", "fields", "usage", "waits", "efficiency", "features"});

// Reports of whole projects, which need every job in order to be right.
constexpr auto k_about_projects =
    std::to_array<std::string_view>({"bank balance", "bank grants", "bank history", "bank statement"});

bool administers(const Facts& facts, const std::string& user) {
  return std::ranges::any_of(facts.all<SlurmUser>(), [&](const SlurmUser& known) {
    return known.name == user && known.deleted.value_or(0) == 0 &&
           (known.admin_level == "Administrator" || known.admin_level == "Operator");
  });
}

std::vector<std::string> coordinated_accounts(const Facts& facts, const std::string& user) {
  std::vector<std::string> accounts;
  std::optional<AccountTree> tree;
  for (const Coordinator& coordinator : facts.all<Coordinator>()) {
    if (coordinator.user == user && coordinator.deleted.value_or(0) == 0) {
      accounts.append_range((tree ? *tree : tree.emplace(facts)).subtree(*coordinator.account));
    }
  }
  return accounts;
}

} // namespace

Visit::Visit(const Path& store, Identity identity)
    : m_context(store.string()), m_identity(std::move(identity)), m_has_store(Snapshot::exists(store)) {
  if (m_identity.is_admin) {
    m_role = Role::admin;
  } else if (m_has_store) {
    find_role();
  }
}

void Visit::find_role() {
  const Snapshot& snapshot = m_context.snapshot();
  bool administers_all = !snapshot.clusters().empty();
  for (const Cluster& cluster : snapshot.clusters()) {
    administers_all = administers_all && administers(snapshot.facts(cluster), user());
    m_coordinated[cluster.name] = coordinated_accounts(snapshot.facts(cluster), user());
    if (!m_coordinated[cluster.name].empty()) {
      m_role = Role::coordinator;
    }
  }
  if (administers_all) {
    m_role = Role::admin;
  }
}

Context& Visit::visible_context() {
  if (m_role == Role::admin) {
    return m_context;
  }
  if (!m_hiding_context) {
    Snapshot& snapshot = m_hiding_context.emplace(m_context.store_directory().string()).snapshot();
    for (const Cluster& cluster : snapshot.clusters()) {
      snapshot.restrict_to(cluster,
                           any_of({equals(&Job::user, user()), is_in(&Job::account, m_coordinated[cluster.name])}));
    }
  }
  return *m_hiding_context;
}

void Visit::require_admin(std::string_view what) const {
  if (m_role != Role::admin) {
    throw HttpError(403, "only administrators may ask for {}", what);
  }
}

bool Visit::may_run(const Command& command) const {
  return m_role == Role::admin || std::ranges::contains(k_about_jobs, command.name) ||
         std::ranges::contains(k_about_projects, command.name);
}

void Visit::run(const Command& command, const Arguments& arguments, TableSink& table) {
  if (!may_run(command)) {
    require_admin(command.name);
  }
  if (m_role != Role::admin && std::ranges::contains(k_about_projects, command.name)) {
    report_own_projects(m_context, user(), m_coordinated, command, arguments, table);
  } else {
    command.report(visible_context(), arguments, table);
  }
}

} // namespace tresor::web
