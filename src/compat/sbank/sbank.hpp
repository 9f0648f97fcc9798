// The command line of slurm-bank 1.4.3, over tresor's bank.
#pragma once

#include "base/file.hpp"
#include "base/settings.hpp"

#include <span>
#include <string>

namespace tresor::compat::sbank {

// Takes the store's folder, since it also works before there are jobs.
int run(std::span<const std::string> arguments, const Path& store, const Settings& settings);

} // namespace tresor::compat::sbank
