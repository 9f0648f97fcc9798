// Who may use the files that tresor writes. The umask plays no part: a new file is private or copies an existing one.
#pragma once

#include "base/file.hpp"

#include <optional>
#include <string>

#include <sys/types.h>

namespace tresor {

struct FilePermissions {
  mode_t mode = 0600;
  std::optional<uid_t> owner; // Only root can give a file away, so for others this has no effect.
  std::optional<gid_t> group;
  std::string acl; // The POSIX access list in the kernel's form, or empty.

  // Nothing if there is no such file.
  static std::optional<FilePermissions> of(const Path& path);

  // Where the group cannot be set, the file's actual group gets no more than everyone else.
  void apply_to(const File& file) const;
};

// For a folder and for the files in it.
struct TreePermissions {
  FilePermissions folders{.mode = 0700};
  FilePermissions files;

  // For the first content of a folder. That is private, unless the folder exists and was set up for sharing: by
  // systemd, with an access list, or for a group. What a plain mkdir leaves is no request to share.
  static TreePermissions for_new_content(const Path& folder);
};

// Fails if the name exists.
File create_file(const Path& path, const FilePermissions& permissions);

// Leaves a folder that exists as it is. Its parent must exist.
void make_folder(const Path& path, const FilePermissions& permissions);

} // namespace tresor
