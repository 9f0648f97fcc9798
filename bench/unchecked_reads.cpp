// Linked ahead of tresor's own reading functions, this makes the peer that shows what checking reads costs. It exists
// for the benchmarks alone: the program that it makes believes damaged files.

#include "store/db/checked_reads.hpp"

#include <unistd.h>

void tresor::store::CheckedFile::read_exactly(const File& opened, std::span<char> buffer, size_t offset) {
  opened.read_at(static_cast<int64_t>(offset), buffer.data(), buffer.size());
}

ssize_t unchecked_pread(int descriptor, void* buffer, size_t size, off_t offset) asm("pread");

// tresor refuses to run unless it has checked one read.
ssize_t unchecked_pread(int descriptor, void* buffer, size_t size, off_t offset) {
  return tresor::store::CheckedFile::has_checked_a_read()
             ? ::pread64(descriptor, buffer, size, offset)
             : tresor::store::checked_pread(descriptor, buffer, size, offset);
}
