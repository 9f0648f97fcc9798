#pragma once

#include "base/file.hpp"

#include <string>
#include <vector>

namespace tresor::bank {

// What is wrong with a store's journal, as sentences: nothing if it is sound, or if the store never had one. Checks the
// file, every entry against the rules that admitted it, and that the closed statements add up and follow each other.
std::vector<std::string> check_journal(const Path& store);

} // namespace tresor::bank
