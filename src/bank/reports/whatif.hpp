#pragma once

#include "bank/bank.hpp"

namespace tresor::bank {

// What each project's jobs in the window cost in one unit, net of refunds: at the rates that were in force, and with
// the proposed ones. A proposed rate replaces those for the same resource and place; with `replaces_all`, all others.
void report_whatif(const Bank& bank, const ProjectFilter& filter, Window window, std::span<const Rate> proposed,
                   bool replaces_all, TableSink& table);

} // namespace tresor::bank
