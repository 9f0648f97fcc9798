#include "store/catalogue/checksum.hpp"

#include "base/text.hpp"
#include "store/segments/segment.hpp"

#include <xxhash.h>

namespace tresor::store {
namespace {

std::string_view remedy_for(const Path& path) {
  if (Segment::is_summary(path.filename().string())) {
    return "it is only a summary, which the cluster's next import or sync makes again";
  }
  return "restore the store from a backup, or import the history into a new store and copy the files named bank.* to "
         "it";
}

} // namespace

uint64_t checksum_of(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

FileDigest::FileDigest(std::string name)
    : m_record{.name = std::move(name)},
      m_state(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (!m_state) {
    throw std::bad_alloc();
  }
  XXH3_64bits_reset(m_state.get());
}

void FileDigest::add(std::string_view bytes) {
  XXH3_64bits_update(m_state.get(), bytes.data(), bytes.size());
  m_record.bytes += std::ssize(bytes);
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, k_checksum_block_size - m_partial_block.size());
    m_partial_block += piece;
    bytes.remove_prefix(piece.size());
    if (m_partial_block.size() == k_checksum_block_size) {
      m_record.block_checksums.push_back(block_checksum_of(m_partial_block));
      m_partial_block.clear();
    }
  }
}

FileRecord FileDigest::finish() {
  if (!m_partial_block.empty()) {
    m_record.block_checksums.push_back(block_checksum_of(m_partial_block));
  }
  m_record.checksum = XXH3_64bits_digest(m_state.get());
  return std::move(m_record);
}

DamagedFile::DamagedFile(const Path& path, std::string_view state)
    : Error("{} is {}; {}", printable(path.string()), state, remedy_for(path)) {}

} // namespace tresor::store
