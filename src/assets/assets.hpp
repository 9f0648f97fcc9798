#pragma once

#include <span>
#include <string_view>

namespace tresor::assets {

struct Asset {
  std::string_view path;
  std::string_view content_type;
  std::string_view digest;
  std::string_view content;
};

// The dashboard's files. web/bundle.ts writes the definition.
std::span<const Asset> all();

} // namespace tresor::assets
