#pragma once

#include "doctor/reconcile/differences.hpp"
#include "model/rollup.hpp"
#include "usage/query/logins.hpp"
#include "usage/query/selection.hpp"
#include "usage/slurm_rules/payers.hpp"

namespace tresor::doctor::reconcile {

// Names a user within an account, and takes such a name apart. Any other subject has no user.
std::string user_subject(std::string_view account, std::string_view user);
std::pair<std::string_view, std::string_view> account_and_user(std::string_view subject);

// What is compared on one cluster, and whose usage a job is.
struct Comparison {
  const store::Snapshot& snapshot;
  const store::Cluster& cluster;
  const usage::slurm_rules::TresSet& tres;
  const usage::slurm_rules::Payers& payers;
  const usage::Logins& logins;
  bool is_by_qos = false;
  bool is_by_user = false; // The subjects are each account's users.
  size_t most_named = 0;

  const model::Facts& facts() const { return snapshot.facts(cluster); }
  Differences differences() const { return {tres.size(), most_named}; }

  // Whether the subjects are whole accounts, whose figures in reports and counters include their sub-accounts.
  bool is_by_account() const { return !is_by_qos && !is_by_user; }

  // The subject that tresor counts a job under, and the one that Slurm charges.
  std::string own_subject(const model::Job& job) const;
  Name slurm_subject(const model::Job& job) const;
  model::JobColumns subject_columns() const;

  // What tresor takes a job to hold, recovered values included.
  Amounts all_counts(const model::Job& job) const;

  // The jobs that meet the condition and may have run in the window, with what the rules and job_label() read.
  void scan(Window window, store::Condition condition, model::JobColumns extra,
            const std::function<void(const model::Job&)>& on_job) const;
};

// Adds tresor's totals for the window, and what makes sreport's differ if it covers the hours in `rolled`.
void add_sreport_rules(const Comparison& comparison, Window window, Window rolled, Differences& differences);

// Adds what the GPU under-count of old releases lost in the window: where Slurm's hourly totals bear the rule out,
// or else all that it must have lost if it was at work.
enum class Evidence { hourly_totals, none };
void add_first_job_bug(const Comparison& comparison, Window window, Evidence evidence, Differences& differences);

// Blames that bug for each line whose whole shortfall is what the rule predicts, give or take the slack. The tree is
// for figures that include sub-accounts.
void recognise_first_job_bug(const Comparison& comparison, Window window, int64_t slack, const usage::AccountTree* tree,
                             Differences& differences);

// Each gives nothing if the store lacks that kind of figure.
std::optional<Differences> against_rollups(const Comparison& comparison, Window window);
std::optional<Differences> against_report(const Comparison& comparison, Window window, TableSink& notes);
std::optional<Differences> against_counters(const Comparison& comparison, Window window, TableSink& notes);

} // namespace tresor::doctor::reconcile
