#pragma once

#include "bank/bank.hpp"
#include "slurm/request.hpp"

namespace tresor::bank {

struct QuoteQuery {
  std::vector<slurm::Request> components;
  std::optional<std::string> project; // Without one, all that the job's account and QOS are charged to.
  std::optional<std::string> cluster;
  std::string user; // Whose default account and QOS apply.

  // For someone who is no administrator, the projects that they belong to. No other is priced or mentioned.
  std::optional<std::set<std::string>> own_projects;
};

// What the job costs if it runs to its time limit on the dearest nodes that it can get, beside what is available.
// Returns whether it fits. Throws Error if no project would pay for it.
bool report_quote(const Bank& bank, const QuoteQuery& query, TableSink& table);

// The named cluster, else the store's only one; in a store without jobs, one of which nothing is known.
store::Cluster cluster_for_job(const Bank& bank, const std::optional<std::string>& name);

// "" if the store does not know it.
std::string default_account(const model::Facts& facts, std::string_view user);

} // namespace tresor::bank
