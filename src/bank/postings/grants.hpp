// What the commands that move time post. Each throws Error for what the bank must refuse.
#pragma once

#include "bank/bank.hpp"

namespace tresor::bank {

// Of the project, the name, the account or QOS, and the cluster are read.
Posting open_project(const Bank& bank, Project project);

// A window from k_dawn starts now.
Posting deposit(const Bank& bank, std::string_view project, std::span<const Quantity> quantities, Window valid);

struct WithdrawalRequest {
  std::string project;
  std::vector<Quantity> quantities;

  // Without one, from the grants that are valid now, in the order in which they would be spent.
  std::optional<int64_t> grant;

  // Takes from the named grant even what has been spent or is held.
  bool overdraws = false;
};

// Dated now, or at the grant's start if that is later. It holds the grant's end, for a transfer.
JournalLine withdrawal_line(const Budget& budget, const Grant& grant, int64_t seconds, Instant now);

Posting withdraw(const Bank& bank, const WithdrawalRequest& request);

// What arrives expires when it would have.
Posting transfer(const Bank& bank, const WithdrawalRequest& request, std::string_view receiver);

// Without a grant: those of each resource, or of the named ones, that expire last.
Posting extend(const Bank& bank, const ProjectFilter& filter, std::optional<int64_t> grant, Instant to);

Posting set_rates(const Bank& bank, std::span<const Rate> rates);

void report_journal(const Bank& bank, const ProjectFilter& filter, Window window, TableSink& table);

// What an entry did, a line for each effect.
std::string describe(const Receipt& receipt);

} // namespace tresor::bank
