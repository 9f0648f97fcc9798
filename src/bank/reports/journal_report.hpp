#pragma once

#include "bank/bank.hpp"

namespace tresor::bank {

// A row for each line of the entries that were posted in the window.
void report_journal(const Bank& bank, const ProjectFilter& filter, Window window, TableSink& table);

} // namespace tresor::bank
