#pragma once

#include "bank/postings/posting.hpp"

namespace tresor::bank {

// Closes all open time up to the end of the window, for all projects, month by month. Throws Error if the period is not
// over, is already closed, or the store lacks some of its jobs.
Posting close_period(const Bank& bank, Window window);

} // namespace tresor::bank
