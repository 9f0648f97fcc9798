// What an issue found when it priced a month. Later ones take it over while the month's inputs stay the same, so that
// they need not read its jobs to know that there is nothing to correct.
#pragma once

#include "bank/pricing/charges.hpp"

#include <set>

namespace tresor::bank {

struct MonthCharges {
  Instant from = 0;
  uint64_t digest = 0; // See PricingInputs.
  std::set<std::string> accounts;

  // By project, for each of its periods in the month. They have no counts of jobs: those only raise objections, and the
  // issue has accepted these.
  std::map<std::string, std::vector<Charge>> charges;
};

// The journal keeps it as a statement of no project. `issue` is the month that is being issued, such as 2025-03.
store::StoredStatement encode_charges(const MonthCharges& month, std::string_view issue);
bool is_recorded_charges(const store::StoredStatement& stored);

// The latest of each month, by its start. Throws Error for damaged text.
using RecordedCharges = std::map<Instant, MonthCharges>;
RecordedCharges recorded_charges(const store::Journal& journal);

} // namespace tresor::bank
