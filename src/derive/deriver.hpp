#pragma once

#include "model/deriver.hpp"
#include "model/fact.hpp"

#include <memory>

namespace tresor::derive {

// Reads what it needs from the facts at once.
std::unique_ptr<model::Deriver> make_deriver(const model::Facts& facts);

} // namespace tresor::derive
