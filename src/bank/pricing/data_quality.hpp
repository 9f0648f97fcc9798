// What the store lacks or doubts of the jobs that a budget is charged for.
#pragma once

#include "bank/bank.hpp"

namespace tresor::bank {

// False for a cluster that only its configuration or accounts name.
bool has_job_source(const store::Cluster& cluster);

// The end of the last span in which the store has all the cluster's jobs. It is k_min_time if there is no such span,
// and k_max_time for a retired cluster.
Instant covered_until(const Bank& bank, const store::Cluster& cluster);

// When the newest source of jobs of the project's clusters was taken; k_min_time if there is none.
Instant last_seen(const Bank& bank, const Project& project);

// What to do with the time after the last source of jobs was taken.
enum class RecentTime {
  must_be_covered,
  may_be_fresh, // It is missing only once the store is stale.
  is_ignored,
};

// The parts of the window, up to now, for which the store lacks jobs of the cluster.
std::vector<Window> missing_spans(const Bank& bank, const store::Cluster& cluster, Window window, RecentTime recent);

// What to import so that the store has all jobs that the budgets are charged for in the window; empty if it has them.
// Each text is one or two whole sentences.
std::vector<std::string> missing_jobs(const Bank& bank, std::span<const Budget* const> budgets, Window window,
                                      RecentTime recent);

// If not, the budget's charges in the window are a lower bound.
bool is_covered(const Bank& bank, const Budget& budget, Window window);

// What a reader of these budgets' figures for the window must know: missing, undated and suspect jobs, and an unknown
// tree of accounts.
std::vector<std::string> data_notes(const Bank& bank, std::span<const Budget* const> budgets, Window window);

// Says that the charges of so many jobs are not fully known, and why.
std::string incomplete_note(const Budget& budget, int64_t jobs);

} // namespace tresor::bank
