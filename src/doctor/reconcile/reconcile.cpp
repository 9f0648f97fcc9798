#include "doctor/reconcile/reconcile.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "doctor/reconcile/comparison.hpp"
#include "model/counters.hpp"
#include "model/resources.hpp"
#include "slurm/tres.hpp"
#include "usage/slurm_rules/listings.hpp"

#include <set>

#include <fmt/ranges.h>

namespace tresor::doctor::reconcile {
namespace {

std::vector<Cause> causes_against(Against against) {
  using enum Cause;
  if (against == Against::counters) {
    return {suspension,   association, not_tracked, reset,     not_counted, partition_qos,
            usage_factor, decay,       job_tails,   freshness, rounding};
  }
  return {suspension,    unused_reservation, association,   not_tracked,  never_eligible, suspect_records,
          not_rolled_up, purged_jobs,        first_job_bug, listed_twice, rounding};
}

std::vector<std::string> tres_of(const Request& request, const model::Facts& facts) {
  std::vector<std::string> known = usage::slurm_rules::tracked_tres(facts);
  std::erase(known, usage::slurm_rules::TresSet::k_energy);
  if (!std::ranges::contains(known, slurm::k_gpu)) {
    known.emplace_back(slurm::k_gpu);
  }
  std::vector<std::string> chosen;
  for (const std::string& typed : request.tres) {
    const model::AllocatedResource* resource = model::find_allocated_resource(typed);
    const std::string& name = chosen.emplace_back(resource != nullptr ? resource->tres : typed);
    if (!std::ranges::contains(known, name)) {
      throw CallError("{} cannot be reconciled; choose from {}", in_quotes(typed), fmt::join(known, ", "));
    }
  }
  return chosen.empty() ? known : chosen;
}

std::string_view what_to_import(const Request& request) {
  if (request.against == Against::counters) {
    return "the output of `scontrol show assoc_mgr`";
  }
  if (request.is_by_qos) {
    return "slurmdbd's database (Slurm keeps totals by QOS from 24.11), or use --against counters";
  }
  return "slurmdbd's database with its usage tables, or the output of `sreport cluster AccountUtilizationByUser`";
}

std::optional<Differences> differences_of(const Request& request, const Comparison& comparison, Window window,
                                          TableSink& table) {
  if (request.against == Against::counters) {
    return against_counters(comparison, window, table);
  }
  if (!comparison.facts().all<model::Counter>().empty()) {
    table.note("The store also holds slurmctld's counters: see --against counters.");
  }
  std::optional<Differences> differences =
      request.against == Against::report ? std::nullopt : against_rollups(comparison, window);
  if (differences && request.includes_subtrees && comparison.is_by_account()) {
    differences->add_subtrees(usage::AccountTree(comparison.facts()));
  }
  return differences || request.against == Against::rollups ? differences : against_report(comparison, window, table);
}

std::string contributors_of(const CauseAmount& share) {
  std::vector<std::string_view> names;
  names.reserve(share.largest.size());
  for (const CauseAmount::Contributor& contributor : share.largest) {
    names.emplace_back(contributor.name);
  }
  const int64_t more = share.contributor_count - std::ssize(names);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more > 0 && !names.empty() ? fmt::format(" and {} more", with_commas(more)) : "");
}

class Report {
public:
  Report(const Request& request, bool has_clusters, TableSink& table)
      : m_request(request), m_causes(causes_against(request.against)), m_table(table) {
    std::vector<Column> columns{{"cluster", "Cluster", ColumnType::text, !has_clusters}};
    if (request.is_by_qos) {
      columns.push_back({"qos", "QOS"});
    } else if (request.shows_accounts) {
      columns.push_back({"account", "Account"});
    }
    if (request.shows_users) {
      columns.push_back({"user", "User"});
    }
    columns.push_back({"tres", "TRES"});
    columns.push_back({.key = "unit", .heading = "Unit", .json_only = true, .is_unit = true});
    if (request.lists_causes) {
      columns.append_range(std::vector<Column>{
          {"cause", "Cause"}, {"seconds", "Difference", ColumnType::usage}, {"behind", "Behind it"}});
    } else {
      const bool has_counters = request.against == Against::counters;
      columns.append_range(std::vector<Column>{{"jobs_seconds", "Jobs", ColumnType::usage},
                                               {has_counters ? "counter_seconds" : "sreport_seconds",
                                                has_counters ? "Counter" : "sreport", ColumnType::usage},
                                               {"unexplained_seconds", "Unexplained", ColumnType::usage},
                                               {"causes", "Causes"},
                                               {"behind", "Behind them", ColumnType::text, true}});
      for (const Cause cause : m_causes) {
        columns.push_back(
            {fmt::format("{}_seconds", text_of(cause).key), std::string(text_of(cause).key), ColumnType::usage, true});
      }
    }
    table.columns(columns);
  }

  void add(const std::string& cluster, std::string_view subject, const std::string& tres, Difference& line,
           const Differences& differences) {
    const auto name_or_unknown = [](std::string_view name) {
      return name.empty() ? Value() : Value(std::string(name));
    };
    const auto [account, user] = account_and_user(subject);
    Row key{cluster};
    if (m_request.is_by_qos || m_request.shows_accounts) {
      key.push_back(name_or_unknown(account));
    }
    if (m_request.shows_users) {
      key.push_back(name_or_unknown(user));
    }
    key.insert(key.end(), {tres, std::string(model::is_counted_in_mib(tres) ? "MiB" : "")});
    m_shows_sizes = m_shows_sizes || (model::is_counted_in_mib(tres) && (line.jobs != 0 || line.slurm != 0));

    std::vector<std::string_view> names;
    std::vector<std::string> behind;
    for (const Cause cause : m_causes) {
      CauseAmount& share = line.share(cause);
      if (share.seconds != 0) {
        differences.keep_largest(share);
        m_found.insert(cause);
        names.push_back(text_of(cause).key);
        add_cause(key, names.back(), share.seconds, contributors_of(share), behind);
      }
    }
    if (line.unexplained() != 0) {
      ++m_unexplained;
      add_cause(key, "unexplained", line.unexplained(), line.remark, behind);
    }
    if (!m_request.lists_causes && (line.jobs != 0 || line.slurm != 0 || !names.empty())) {
      Row row = key;
      row.append_range(Row{line.jobs, line.slurm, line.unexplained(), fmt::to_string(fmt::join(names, ", ")),
                           fmt::to_string(fmt::join(behind, "; "))});
      for (const Cause cause : m_causes) {
        row.emplace_back(line.share(cause).seconds);
      }
      m_table.row(row);
    }
  }

  void finish() {
    if (m_shows_sizes) {
      m_table.note("Memory is counted in GiB, and in JSON in MiB.");
    }
    for (const Cause cause : m_found) {
      m_table.note(fmt::format("{}: {}", text_of(cause).key, text_of(cause).explanation));
    }
    if (m_unexplained > 0) {
      m_table.note(fmt::format("A difference is left unexplained in {}. {}", counted(m_unexplained, "figure"),
                               m_request.against == Against::counters
                                   ? "If a counter was zeroed by hand, give that time with --from."
                                   : "Slurm's totals are damaged or missed late records, or the store lacks jobs. "
                                     "--causes names the months, "
                                     "and `sacctmgr rollup START END` makes Slurm's totals again."));
    }
  }

private:
  void add_cause(Row row, std::string_view name, int64_t seconds, const std::string& contributors,
                 std::vector<std::string>& behind) {
    if (!contributors.empty()) {
      behind.push_back(fmt::format("{}: {}", name, contributors));
    }
    if (m_request.lists_causes) {
      row.append_range(Row{std::string(name), seconds, contributors});
      m_table.row(row);
    }
  }

  const Request& m_request;
  std::vector<Cause> m_causes;
  TableSink& m_table;
  std::set<Cause> m_found;
  int64_t m_unexplained = 0;
  bool m_shows_sizes = false;
};

bool is_asked_about(const Request& request, const usage::AccountTree& tree, const std::string& subject) {
  if (request.is_by_qos) {
    return usage::slurm_rules::NameFilter{request.selection.qos}.admits(subject);
  }
  const usage::slurm_rules::NameFilter filter{request.selection.accounts};
  return std::ranges::any_of(tree.path(subject), [&](const std::string& account) { return filter.admits(account); });
}

// The rows that a user's figures within an account belong to.
std::vector<std::string> rows_of_user(const Request& request, const usage::AccountTree& tree,
                                      std::string_view subject) {
  const auto [account, user] = account_and_user(subject);
  if (!is_asked_about(request, tree, std::string(account)) ||
      !usage::slurm_rules::NameFilter{request.selection.users}.admits(user)) {
    return {};
  }
  const std::string_view shown_user = request.shows_users ? user : "";
  if (!request.shows_accounts) {
    return {user_subject("", shown_user)};
  }
  std::vector<std::string> rows;
  for (const std::string& above :
       request.includes_subtrees && !account.empty() ? tree.path(account) : std::vector{std::string(account)}) {
    if (is_asked_about(request, tree, above)) {
      rows.push_back(user_subject(above, shown_user));
    }
  }
  return rows;
}

} // namespace

void reconcile(const usage::Site& site, const Request& request, TableSink& table) {
  const std::vector<usage::Scope> scopes = usage::resolve(site, request.selection);
  std::optional<Report> report;
  for (const usage::Scope& scope : scopes) {
    const model::Facts& facts = site.snapshot.facts(scope.cluster);
    const std::vector<std::string> names = tres_of(request, facts);
    const usage::slurm_rules::TresSet tres(names);
    const usage::slurm_rules::Payers payers(facts);
    const usage::Logins logins(facts);
    const Comparison comparison{.snapshot = site.snapshot,
                                .cluster = scope.cluster,
                                .tres = tres,
                                .payers = payers,
                                .logins = logins,
                                .is_by_qos = request.is_by_qos,
                                .is_by_user = request.shows_users || !request.selection.users.empty(),
                                .most_named = request.most_named};
    std::optional<Differences> differences = differences_of(request, comparison, scope.window, table);
    if (!differences) {
      if (scopes.size() > 1) {
        table.note(
            fmt::format("Cluster {} is left out: the store has none of Slurm's figures for it.", scope.cluster.name));
      }
      continue;
    }
    Report& rows = report ? *report : report.emplace(request, scopes.size() > 1, table);
    const usage::AccountTree tree(facts);
    if (comparison.is_by_user) {
      differences->regroup([&](const std::string& subject) { return rows_of_user(request, tree, subject); });
    }
    for (auto& [subject, lines] : differences->lines()) {
      if (comparison.is_by_user || is_asked_about(request, tree, subject)) {
        for (const std::string& name : names) {
          rows.add(scope.cluster.name, subject, name, lines[tres.find(name).value_or(0)], *differences);
        }
      }
    }
  }
  if (!report) {
    throw Error("the store has none of Slurm's own figures for this period. Import {}", what_to_import(request));
  }
  report->finish();
}

} // namespace tresor::doctor::reconcile
