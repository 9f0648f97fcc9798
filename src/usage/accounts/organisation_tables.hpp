// The organisation as tables that can be joined with jobs. docs/reference/schema.md describes them.
#pragma once

#include "store/export/extra_table.hpp"
#include "usage/query/selection.hpp"

namespace tresor::usage {

// Each has rows only for the accounts, users and so on of the scopes' jobs. The arguments must outlive the result.
store::ExtraTable account_tree_table(const Site& site, const std::vector<Scope>& scopes);
store::ExtraTable attributes_table(const Site& site, const std::vector<Scope>& scopes);
store::ExtraTable renames_table(const Site& site, const std::vector<Scope>& scopes);

} // namespace tresor::usage
