#include "doctor/reconcile/reconcile.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "doctor/reconcile/comparison.hpp"
#include "model/counters.hpp"
#include "slurm/tres.hpp"
#include "usage/slurm_rules/listings.hpp"

#include <set>

#include <fmt/ranges.h>

namespace tresor::reconcile {
namespace {

std::vector<Cause> causes_against(Against against) {
  using enum Cause;
  if (against == Against::counters) {
    return {suspension,   association, not_tracked, reset,     not_counted, partition_qos,
            usage_factor, decay,       job_tails,   freshness, rounding};
  }
  return {suspension,      unused_reservation, association, not_tracked,   never_eligible,
          suspect_records, not_rolled_up,      purged_jobs, first_job_bug, rounding};
}

std::vector<std::string> tres_of(const Question& question, const Facts& facts) {
  std::vector<std::string> known = slurm_rules::tracked_tres(facts);
  std::erase(known, slurm_rules::TresSet::k_energy);
  if (!std::ranges::contains(known, slurm::k_gpu)) {
    known.emplace_back(slurm::k_gpu);
  }
  for (const std::string& name : question.tres) {
    if (!std::ranges::contains(known, name)) {
      throw CallError("{} cannot be reconciled; choose from {}", in_quotes(name), fmt::join(known, ", "));
    }
  }
  return question.tres.empty() ? known : question.tres;
}

std::string_view what_to_import(const Question& question) {
  if (question.against == Against::counters) {
    return "the output of `scontrol show assoc_mgr`";
  }
  if (question.is_by_qos) {
    return "slurmdbd's database (Slurm keeps totals by QOS from 24.11), or use --against counters";
  }
  return "slurmdbd's database with its usage tables, or the output of `sreport cluster AccountUtilizationByUser`";
}

std::optional<Ledger> ledger_of(const Question& question, const Comparison& comparison, Window window,
                                TableSink& table) {
  if (question.against == Against::counters) {
    return against_counters(comparison, window, table);
  }
  if (!comparison.facts().all<Counter>().empty()) {
    table.note("The store also holds slurmctld's counters: see --against counters.");
  }
  std::optional<Ledger> ledger =
      question.against == Against::report ? std::nullopt : against_rollups(comparison, window);
  if (ledger && question.includes_subtrees && !question.is_by_qos) {
    ledger->add_subtrees(AccountTree(comparison.facts()));
  }
  return ledger || question.against == Against::rollups ? ledger : against_report(comparison, window, table);
}

std::string culprits_of(const Share& share) {
  std::vector<std::string_view> names;
  names.reserve(share.largest.size());
  for (const Share::Culprit& culprit : share.largest) {
    names.emplace_back(culprit.name);
  }
  const int64_t more = share.culprit_count - std::ssize(names);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more > 0 && !names.empty() ? fmt::format(" and {} more", with_commas(more)) : "");
}

class Report {
public:
  Report(const Question& question, bool has_clusters, TableSink& table)
      : m_question(question), m_causes(causes_against(question.against)), m_table(table) {
    std::vector<Column> columns{{"cluster", "Cluster", ColumnType::text, !has_clusters},
                                question.is_by_qos ? Column{"qos", "QOS"} : Column{"account", "Account"},
                                {"tres", "TRES"}};
    if (question.lists_causes) {
      columns.append_range(std::vector<Column>{
          {"cause", "Cause"}, {"seconds", "Difference", ColumnType::usage}, {"behind", "Behind it"}});
    } else {
      const bool has_counters = question.against == Against::counters;
      columns.append_range(std::vector<Column>{{"jobs_seconds", "Jobs", ColumnType::usage},
                                               {has_counters ? "counter_seconds" : "sreport_seconds",
                                                has_counters ? "Counter" : "sreport", ColumnType::usage},
                                               {"unexplained_seconds", "Unexplained", ColumnType::usage},
                                               {"causes", "Causes"},
                                               {"behind", "Behind them", ColumnType::text, true}});
      for (const Cause cause : m_causes) {
        columns.push_back({fmt::format("{}_seconds", text_of(cause).key), "", ColumnType::usage, true});
      }
    }
    table.columns(columns);
  }

  void add(const Row& key, Line& line, const Ledger& ledger) {
    std::vector<std::string_view> names;
    std::vector<std::string> behind;
    for (const Cause cause : m_causes) {
      Share& share = line.share(cause);
      if (share.seconds != 0) {
        ledger.keep_largest(share);
        m_found.insert(cause);
        names.push_back(text_of(cause).key);
        add_cause(key, names.back(), share.seconds, culprits_of(share), behind);
      }
    }
    if (line.unexplained() != 0) {
      ++m_unexplained;
      add_cause(key, "unexplained", line.unexplained(), line.remark, behind);
    }
    if (!m_question.lists_causes && (line.jobs != 0 || line.slurm != 0 || !names.empty())) {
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
    for (const Cause cause : m_found) {
      m_table.note(fmt::format("{}: {}", text_of(cause).key, text_of(cause).explanation));
    }
    if (m_unexplained > 0) {
      m_table.note(fmt::format("A difference is left unexplained in {}. {}", counted(m_unexplained, "figure"),
                               m_question.against == Against::counters
                                   ? "If a counter was zeroed by hand, give that time with --from."
                                   : "Slurm's totals are damaged or missed late records, or the store lacks jobs. "
                                     "--causes names the months, "
                                     "and `sacctmgr rollup START END` makes Slurm's totals again."));
    }
  }

private:
  void add_cause(Row row, std::string_view name, int64_t seconds, const std::string& culprits,
                 std::vector<std::string>& behind) {
    if (!culprits.empty()) {
      behind.push_back(fmt::format("{}: {}", name, culprits));
    }
    if (m_question.lists_causes) {
      row.append_range(Row{std::string(name), seconds, culprits});
      m_table.row(row);
    }
  }

  const Question& m_question;
  std::vector<Cause> m_causes;
  TableSink& m_table;
  std::set<Cause> m_found;
  int64_t m_unexplained = 0;
};

bool is_asked_about(const Question& question, const AccountTree& tree, const std::string& subject) {
  if (question.is_by_qos) {
    return slurm_rules::NameFilter{question.selection.qos}.admits(subject);
  }
  const slurm_rules::NameFilter filter{question.selection.accounts};
  return std::ranges::any_of(tree.path(subject), [&](const std::string& account) { return filter.admits(account); });
}

} // namespace

void reconcile(const Site& site, const Question& question, TableSink& table) {
  const std::vector<Scope> scopes = resolve(site, question.selection);
  std::optional<Report> report;
  for (const Scope& scope : scopes) {
    const Facts& facts = site.snapshot.facts(scope.cluster);
    const std::vector<std::string> names = tres_of(question, facts);
    const slurm_rules::TresSet tres(names);
    const slurm_rules::Payers payers(facts);
    const Comparison comparison{site.snapshot, scope.cluster, tres, payers, question.is_by_qos, question.most_named};
    std::optional<Ledger> ledger = ledger_of(question, comparison, scope.window, table);
    if (!ledger) {
      if (scopes.size() > 1) {
        table.note(
            fmt::format("Cluster {} is left out: the store has none of Slurm's figures for it.", scope.cluster.name));
      }
      continue;
    }
    Report& rows = report ? *report : report.emplace(question, scopes.size() > 1, table);
    const AccountTree tree(facts);
    for (auto& [subject, lines] : ledger->lines()) {
      for (size_t i = 0; i < names.size() && is_asked_about(question, tree, subject); ++i) {
        rows.add({scope.cluster.name, subject.empty() ? Value() : Value(subject), names[i]},
                 lines[tres.find(names[i]).value_or(0)], *ledger);
      }
    }
  }
  if (!report) {
    throw Error("the store has none of Slurm's own figures for this period. Import {}", what_to_import(question));
  }
  report->finish();
}

} // namespace tresor::reconcile
