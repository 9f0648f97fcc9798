// Files and folders that appear whole or not at all. What is not committed is removed.
#pragma once

#include "base/file_permissions.hpp"

namespace tresor {

// Replaces a file and keeps its permissions. A device, a pipe or a link is written through instead.
class AtomicFile {
public:
  explicit AtomicFile(Path path, const FilePermissions& if_new = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes) { m_file.write(bytes); }

  // Once this returns, the file survives a power cut.
  void commit();

private:
  Path m_path;
  Path m_draft; // Empty when writing through.
  File m_file;
};

// Makes a folder, or takes the place of an empty one. See TreePermissions::for_new_content() for who may read it.
class AtomicFolder {
public:
  // Whether the path is free or an empty folder.
  static bool is_available(const Path& path);

  explicit AtomicFolder(const Path& path);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  ~AtomicFolder();

  // Where the content goes until commit(). Only this user can enter it.
  const Path& draft() const { return m_draft; }
  TreePermissions& permissions() { return m_permissions; }

  // Makes a folder below the draft, with its parents, and returns its path.
  Path make_subfolder(const Path& relative) const;

  // Its files must have been synced.
  void commit();

private:
  Path m_path;
  Path m_draft;
  TreePermissions m_permissions;
};

// Twelve random digits, for a name that no other process on any host will choose.
std::string unique_digits();

} // namespace tresor
