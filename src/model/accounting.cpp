#include "model/accounting.hpp"

namespace tresor::model {

Name find_property(const Facts& facts, std::string_view key) {
  for (const Property& property : facts.all<Property>()) {
    if (property.key == key) {
      return property.value;
    }
  }
  return std::nullopt;
}

} // namespace tresor::model
