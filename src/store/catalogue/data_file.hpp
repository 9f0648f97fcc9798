#pragma once

#include "base/file_permissions.hpp"
#include "store/catalogue/checksum.hpp"

#include <functional>

namespace tresor::store {

// Writes a new file. Its checksums are of the bytes that were meant, and never of what the disk gives back.
class DataFileWriter {
public:
  DataFileWriter(const Path& path, const FilePermissions& permissions);

  void write(std::string_view bytes);

  // Syncs and closes the file.
  FileRecord finish();

private:
  File m_file;
  FileDigest m_digest;
};

// Where new data files go. Any thread may use it.
struct DataFolder {
  Path path;
  FilePermissions file_permissions;

  DataFileWriter create(const std::string& name) const { return {path / name, file_permissions}; }
};

using OnBytes = std::function<void(std::string_view bytes)>;

// Reads a whole file and returns its record. `on_bytes` may be empty.
FileRecord digest_file(const Path& path, const OnBytes& on_bytes);

} // namespace tresor::store
