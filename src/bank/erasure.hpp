#pragma once

#include "model/erasure.hpp"
#include "store/journal/journal.hpp"

namespace tresor::bank {

// Replaces the erased logins among the users of a stored statement, and changes nothing else.
void erase_from_statement(store::StoredStatement& stored, const model::Erasures& erasures);

} // namespace tresor::bank
