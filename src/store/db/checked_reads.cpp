#include "store/db/checked_reads.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include <unistd.h>

namespace tresor::store {
namespace {

struct WatchedFiles {
  std::mutex mutex;
  std::map<CheckedFile::Identity, std::weak_ptr<CheckedFile>> by_identity;
};

// Never destroyed, since other threads may still read while the program ends.
WatchedFiles& watched_files() {
  static auto* files = new WatchedFiles;
  return *files;
}

std::atomic<bool> any_read_was_checked = false;

// The size tells a data file from a later file that was given its inode.
CheckedFile::Identity identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_size};
}

std::shared_ptr<CheckedFile> find_watched(const struct stat& status) {
  WatchedFiles& files = watched_files();
  const std::scoped_lock lock(files.mutex);
  const auto found = files.by_identity.find(identity_of(status));
  return found == files.by_identity.end() ? nullptr : found->second.lock();
}

// Small reads often follow each other, so each thread keeps the last block of which it used a part.
struct CachedBlock {
  uint64_t file_checksum;
  size_t offset;
  bool is_filled;
  std::array<char, k_checksum_block_size> bytes;
};

} // namespace

std::shared_ptr<CheckedFile> CheckedFile::watch(const Path& path, const struct stat& status, FileRecord record) {
  std::shared_ptr<CheckedFile> earlier; // Outlives the lock, which its destructor takes.
  WatchedFiles& files = watched_files();
  const std::scoped_lock lock(files.mutex);
  std::weak_ptr<CheckedFile>& entry = files.by_identity[identity_of(status)];
  earlier = entry.lock();
  if (earlier && earlier->m_record.checksum == record.checksum) {
    return earlier;
  }
  auto file = std::make_shared<CheckedFile>(path, identity_of(status), std::move(record));
  entry = file;
  return file;
}

void CheckedFile::throw_if_damage_caused(std::string_view engine_message) {
  std::vector<std::shared_ptr<CheckedFile>> watched;
  {
    WatchedFiles& files = watched_files();
    const std::scoped_lock lock(files.mutex);
    for (const auto& [identity, file] : files.by_identity) {
      watched.push_back(file.lock());
    }
  }
  for (const std::shared_ptr<CheckedFile>& file : watched) {
    if (file && file->m_is_damaged && engine_message.contains(file->m_record.name)) {
      throw DamagedFile(file->m_path, "damaged");
    }
  }
}

bool CheckedFile::has_checked_a_read() {
  return any_read_was_checked;
}

CheckedFile::CheckedFile(Path path, Identity identity, FileRecord record)
    : m_path(std::move(path)), m_identity(std::move(identity)), m_record(std::move(record)) {}

CheckedFile::~CheckedFile() {
  WatchedFiles& files = watched_files();
  const std::scoped_lock lock(files.mutex);
  if (const auto found = files.by_identity.find(m_identity);
      found != files.by_identity.end() && found->second.expired()) {
    files.by_identity.erase(found);
  }
}

// The range starts at a block's start, and ends at a block's end or the file's.
bool CheckedFile::read_blocks(int descriptor, char* buffer, size_t size, size_t offset) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = ::pread64(descriptor, buffer + done, size - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) {
      return false;
    }
    if (count == 0) {
      break;
    }
    done += count > 0 ? static_cast<size_t>(count) : 0;
  }
  for (size_t start = 0; start < size; start += k_checksum_block_size) {
    const size_t block = (offset + start) / k_checksum_block_size;
    if (done < size || block >= m_record.block_checksums.size() ||
        block_checksum_of(std::string_view(buffer, size).substr(start, k_checksum_block_size)) !=
            m_record.block_checksums[block]) {
      m_is_damaged = true;
      errno = EBADMSG;
      return false;
    }
  }
  return true;
}

ssize_t CheckedFile::read(int descriptor, char* buffer, size_t size, size_t offset) {
  // In pieces that are still in the processor's cache when they are hashed.
  constexpr size_t k_most_at_once = 8 * k_checksum_block_size;
  thread_local CachedBlock cache{};
  const auto file_size = static_cast<size_t>(m_record.bytes);
  const size_t wanted = offset < file_size ? std::min(size, file_size - offset) : 0;
  for (size_t done = 0; done < wanted;) {
    const size_t position = offset + done;
    const size_t into_block = position % k_checksum_block_size;
    const size_t whole_blocks = (wanted - done) / k_checksum_block_size * k_checksum_block_size;
    if (into_block == 0 && whole_blocks > 0) {
      const size_t count = std::min(whole_blocks, k_most_at_once);
      if (!read_blocks(descriptor, buffer + done, count, position)) {
        return -1;
      }
      done += count;
      continue;
    }
    const size_t block_start = position - into_block;
    if (!cache.is_filled || cache.file_checksum != m_record.checksum || cache.offset != block_start) {
      cache.file_checksum = m_record.checksum;
      cache.offset = block_start;
      cache.is_filled = read_blocks(descriptor, cache.bytes.data(),
                                    std::min(k_checksum_block_size, file_size - block_start), block_start);
      if (!cache.is_filled) {
        return -1;
      }
    }
    const size_t count = std::min(wanted - done, k_checksum_block_size - into_block);
    std::memcpy(buffer + done, cache.bytes.data() + into_block, count);
    done += count;
  }
  return static_cast<ssize_t>(wanted);
}

void CheckedFile::read_exactly(const File& opened, std::span<char> buffer, size_t offset) {
  const ssize_t count = read(opened.descriptor(), buffer.data(), buffer.size(), offset);
  if (count < 0 && !m_is_damaged) {
    throw_file_error("read", m_path);
  }
  if (count != std::ssize(buffer)) {
    throw DamagedFile(m_path, "damaged");
  }
}

ssize_t checked_pread(int descriptor, void* buffer, size_t size, off_t offset) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) {
    return -1;
  }
  if (const std::shared_ptr<CheckedFile> file = find_watched(status); file && offset >= 0) {
    any_read_was_checked.store(true, std::memory_order_relaxed);
    return file->read(descriptor, static_cast<char*>(buffer), size, static_cast<size_t>(offset));
  }
  return ::pread64(descriptor, buffer, size, offset);
}

// Named through the assembler, because <unistd.h> may define pread() as an inline function.
[[gnu::visibility("default")]] ssize_t exported_pread(int descriptor, void* buffer, size_t size,
                                                      off_t offset) asm("pread");

ssize_t exported_pread(int descriptor, void* buffer, size_t size, off_t offset) {
  return checked_pread(descriptor, buffer, size, offset);
}

} // namespace tresor::store
