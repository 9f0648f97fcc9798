#pragma once

#include "commands/command.hpp"

namespace tresor::web {

// `tresor report`.
Command report_command();

} // namespace tresor::web
