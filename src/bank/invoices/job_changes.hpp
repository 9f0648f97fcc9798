// How the jobs of one month of one project differ from what was invoiced. Both classes take the invoiced parts with
// negative quantities, and today's with positive ones. A new login is no difference.
#pragma once

#include "bank/invoices/invoice.hpp"

namespace tresor::bank {

// Tells whether any job's usage differs, in constant memory.
class JobChecksum {
public:
  void add(const JobPart& part);
  bool has_changes() const { return m_sum != 0; }

private:
  __uint128_t m_sum = 0; // Of each quantity times a hash of its job, resource and price.
};

// Lists the differences.
class JobChanges {
public:
  void add(const JobPart& part);
  void append_to(std::string& text, std::string_view month) const;

private:
  // The user and the usage, by submit time, job and cluster.
  std::map<std::tuple<Instant, std::string, std::string>, std::pair<std::string, PricedUsage>> m_jobs;
};

} // namespace tresor::bank
