#pragma once

#include "web/access.hpp"

namespace tresor::web {

// What the dashboard must know before its first question, as JSON: who asks, what they may run, and the data's dates.
std::string session_json(Visit& visit, std::span<const Command> commands);

} // namespace tresor::web
