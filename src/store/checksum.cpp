#include "store/checksum.hpp"

#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tresor {

uint64_t checksum_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

uint64_t checksum_of(const File& file) {
  int64_t offset = 0;
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  std::vector<char> buffer(size_t{1} << 17);
  while (const size_t count = file.read_at(offset, buffer.data(), buffer.size())) {
    XXH3_64bits_update(&state, buffer.data(), count);
    offset += static_cast<int64_t>(count);
  }
  return XXH3_64bits_digest(&state);
}

} // namespace tresor
