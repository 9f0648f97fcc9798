// A digest of everything that the charges of some time depend on. While it stays the same, so do they. Terms and grants
// are no part of it, since they are applied to the charges afterwards.
#pragma once

#include "bank/pricing/charges.hpp"
#include "store/job_files.hpp"

#include <set>

namespace tresor::bank {

class PricingInputs {
public:
  // The bank must outlive it.
  explicit PricingInputs(const Bank& bank);

  // The requests have their edges within the window. `accounts` are those of the jobs that ran in it: they follow from
  // the files, and a change elsewhere in the tree does not matter.
  uint64_t digest(Window window, std::span<const BudgetPeriods> requests, const std::set<std::string>& accounts) const;

private:
  void write_jobs(std::string& text, size_t cluster, Window window) const;

  const Bank& m_bank;
  std::string m_of_all_time;                        // The rules, the rates and the classes of nodes.
  std::vector<std::vector<store::JobFile>> m_files; // By the cluster's place.
};

} // namespace tresor::bank
