#pragma once

#include "base/error.hpp"
#include "base/file.hpp"

#include <vector>

struct XXH3_state_s;

namespace tresor::store {

// XXH3.
uint64_t checksum_of(std::string_view bytes, uint64_t seed = 0);

// A read is checked in whole blocks. Smaller ones would make the catalogue larger, and larger ones a small query
// slower.
constexpr size_t k_checksum_block_size = size_t{16} << 10;

inline uint32_t block_checksum_of(std::string_view block) {
  return static_cast<uint32_t>(checksum_of(block));
}

// What identifies the content of a data file.
struct FileRecord {
  std::string name;
  int64_t bytes = 0;
  uint64_t checksum = 0;
  std::vector<uint32_t> block_checksums;
};

// Computes a file's record from its content, given in pieces of any size.
class FileDigest {
public:
  explicit FileDigest(std::string name);

  void add(std::string_view bytes);
  FileRecord finish();

private:
  FileRecord m_record;
  std::string m_partial_block;
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> m_state;
};

// A data file is missing, or not as it was written.
class DamagedFile : public Error {
public:
  // `state` is "damaged" or "missing".
  DamagedFile(const Path& path, std::string_view state);
};

} // namespace tresor::store
