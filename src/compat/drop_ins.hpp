#pragma once

#include "access/context.hpp"

#include <span>

namespace tresor::compat {

// A stand-in for another program, which parses its arguments in that program's way.
struct DropIn {
  std::string_view name;
  std::string_view summary;
  int (*run)(access::Context& context, std::span<const std::string> arguments);
  access::Audience audience = access::Audience::administrators;
};

std::span<const DropIn> all_drop_ins();

// The arguments follow the program's name. Returns the exit code. Throws AccessDenied if the caller may not run it.
int run_drop_in(access::Context& context, const DropIn& drop_in, std::span<const std::string> arguments);

} // namespace tresor::compat
