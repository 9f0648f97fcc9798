// JSON text for the few answers that are not tables.
#pragma once

#include "server/http/http.hpp"

#include <string>
#include <vector>

namespace tresor::server {

std::string json_string(std::string_view text);
std::string json_strings(const std::vector<std::string>& texts);

// The elements and the members' values are JSON already.
std::string json_array(const std::vector<std::string>& elements);
std::string json_object(const NamedTexts& members);

} // namespace tresor::server
