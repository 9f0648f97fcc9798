// Checks each block of a data file as it is read.
//
// DuckDB's C interface has no hook for file access, and DuckDB does not check Parquet's page checksums. So this program
// defines pread(), through which the library reads, in place of the C library's. Reads of other files pass through.
#pragma once

#include "store/catalogue/checksum.hpp"

#include <atomic>
#include <span>
#include <tuple>

#include <sys/stat.h>

namespace tresor::store {

// While one exists, every pread() of its file gives bytes that match the record, or fails.
class CheckedFile {
public:
  // Shares the object with others who have asked for the same file.
  static std::shared_ptr<CheckedFile> watch(const Path& path, const struct stat& status, FileRecord record);

  // Throws DamagedFile if the engine's message is about a file whose check has failed.
  static void throw_if_damage_caused(std::string_view engine_message);

  // Whether any read by DuckDB has been checked. A build of DuckDB that reads in another way must not go unnoticed.
  static bool has_checked_a_read();

  using Identity = std::tuple<dev_t, ino_t, off_t>;

  CheckedFile(Path path, Identity identity, FileRecord record);
  CheckedFile(const CheckedFile&) = delete;
  CheckedFile& operator=(const CheckedFile&) = delete;
  ~CheckedFile();

  const Path& path() const { return m_path; }
  const FileRecord& record() const { return m_record; }

  // Fills the buffer from the opened file. Throws DamagedFile, or an Error if reading fails.
  void read_exactly(const File& opened, std::span<char> buffer, size_t offset);

  // As pread().
  ssize_t read(int descriptor, char* buffer, size_t size, size_t offset);

private:
  bool read_blocks(int descriptor, char* buffer, size_t size, size_t offset);

  Path m_path;
  Identity m_identity;
  FileRecord m_record;
  std::atomic<bool> m_is_damaged = false;
};

// What this program's pread() does.
ssize_t checked_pread(int descriptor, void* buffer, size_t size, off_t offset);

} // namespace tresor::store
