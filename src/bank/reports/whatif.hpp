#pragma once

#include "bank/bank.hpp"

namespace tresor::bank {

// What each project's jobs in the window cost in one unit, net of refunds: at the rates that were in force, and with
// the proposed ones. A proposed rate replaces those for the same resource and place; with `replaces_all`, all others.
// With `is_new_name`, their places need not be known to the store.
void report_whatif(const Bank& bank, const ProjectFilter& filter, Window window, std::span<const Rate> proposed,
                   bool replaces_all, bool is_new_name, TableSink& table);

} // namespace tresor::bank
