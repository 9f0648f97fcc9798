// The one way in which the catalogue and the journal are committed. It is safe where file locks exclude nobody.
//
// The lock is a folder, such as catalogue.writer/. A writer prepares its own folder with a uniquely named subfolder,
// and renames it to that name, which the file system refuses while another writer's subfolder is there. A commit is a
// rename from that subfolder to the published file.
//
// A lock whose holder has died or gone silent is broken by deleting the subfolder. That is safe even if the holder was
// only slow, because its commit then has nothing to rename. So times and process ids decide only how long writers wait.
#pragma once

#include "base/file_permissions.hpp"

#include <thread>

namespace tresor::store {

class WriterLock {
public:
  // Makes the store if there is none, and waits for the lock of one of its files. If one holder keeps it for longer
  // than the timeout, throws an Error that names the holder. `purpose` is what others will be told.
  WriterLock(const Path& file, const Path& flock_file, std::string_view purpose, int64_t timeout_seconds);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();

  const Path& file() const { return m_file; }
  Path store() const { return m_file.parent_path(); }

  // For all that this writer creates in the store.
  const TreePermissions& permissions() const { return m_permissions; }

  // Digits that no other writer has.
  const std::string& id() const { return m_id; }

  // This writer's own folder, which is deleted with the lock.
  const Path& scratch_directory() const { return m_directory; }

  // Throws Error if the lock was broken. If it returns, no later writer has started yet.
  void confirm() const;

  // Replaces the file. If this throws, the file is as it was.
  void commit(std::string_view content);

  // Whether this process has committed to any store.
  static bool has_committed();

  // The same as commit(), for another file of the store that only holders of this lock write.
  void replace(const Path& target, std::string_view content) const;

private:
  void acquire(std::string_view purpose, int64_t timeout_seconds);

  Path m_file;
  TreePermissions m_permissions;
  FileLock m_flock; // Where it works, writers queue here, and so do those of format 1.
  std::string m_id;
  Path m_directory;
  std::string m_header; // Of the file that this writer builds on.
  std::jthread m_heartbeat;
};

} // namespace tresor::store
