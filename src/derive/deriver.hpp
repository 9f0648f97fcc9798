#pragma once

#include "model/deriver.hpp"
#include "model/fact.hpp"

#include <memory>

namespace tresor {

// Reads what it needs from the facts at once.
std::unique_ptr<Deriver> make_deriver(const Facts& facts);

} // namespace tresor
