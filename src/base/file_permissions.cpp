#include "base/file_permissions.hpp"

#include "base/text.hpp"

#include <cerrno>
#include <cstdlib>

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace tresor {
namespace {

constexpr const char* k_acl_attribute = "system.posix_acl_access";

std::string acl_of(const Path& path) {
  const ssize_t size = ::getxattr(path.c_str(), k_acl_attribute, nullptr, 0);
  if (size <= 0) {
    return "";
  }
  std::string acl(static_cast<size_t>(size), '\0');
  return ::getxattr(path.c_str(), k_acl_attribute, acl.data(), acl.size()) == size ? acl : "";
}

// systemd gives it the mode that the unit asks for.
bool is_state_directory(const Path& folder) {
  const char* folders = std::getenv("STATE_DIRECTORY");
  return folders != nullptr && std::ranges::any_of(split(folders, ':'), [&](std::string_view other) {
           std::error_code ignored;
           return std::filesystem::equivalent(folder, other, ignored);
         });
}

// Such as `users`, which nobody chose for this folder. A group that is named after its user has chosen members.
bool is_common_primary_group(gid_t id) {
  const passwd* user = ::getpwuid(::geteuid());
  const group* primary = ::getgrgid(id);
  return id == ::getegid() && user != nullptr && primary != nullptr &&
         std::string_view(user->pw_name) != primary->gr_name;
}

mode_t mode_from_mkdir() {
  const mode_t mask = ::umask(0077);
  ::umask(mask);
  return 0777 & ~mask;
}

bool is_set_up_for_sharing(const Path& path, const FilePermissions& folder) {
  if (is_state_directory(path)) {
    return true;
  }
  if ((folder.mode & S_IRWXO) != 0) {
    return false;
  }
  return !folder.acl.empty() || folder.mode != mode_from_mkdir() || !is_common_primary_group(*folder.group);
}

} // namespace

std::optional<FilePermissions> FilePermissions::of(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    return std::nullopt;
  }
  return FilePermissions{
      .mode = status.st_mode & ALLPERMS, .owner = status.st_uid, .group = status.st_gid, .acl = acl_of(path)};
}

void FilePermissions::apply_to(const File& file) const {
  constexpr auto k_unchanged = static_cast<uid_t>(-1);
  const int descriptor = file.descriptor();
  mode_t granted = mode;
  if (group && ::fchown(descriptor, k_unchanged, *group) != 0) {
    granted &= ~S_IRWXG | ((mode & S_IRWXO) << 3);
  }
  // Some file systems refuse these calls. The file then stays as private as it was created.
  if (acl.empty() || ::fsetxattr(descriptor, k_acl_attribute, acl.data(), acl.size(), 0) == 0) {
    ::fchmod(descriptor, granted);
  }
  if (owner && ::geteuid() == 0) {
    std::ignore = ::fchown(descriptor, *owner, k_unchanged);
  }
}

TreePermissions TreePermissions::for_new_content(const Path& folder) {
  const std::optional<FilePermissions> prepared = FilePermissions::of(folder);
  if (!prepared) {
    return {};
  }
  TreePermissions tree{.folders = *prepared, .files = *prepared};
  if (!is_set_up_for_sharing(folder, *prepared)) {
    tree.folders.mode &= S_ISGID | S_IRWXU;
  }
  tree.files.mode = tree.folders.mode & DEFFILEMODE;
  return tree;
}

File create_file(const Path& path, const FilePermissions& permissions) {
  File file = File::create_new(path);
  permissions.apply_to(file);
  return file;
}

void make_folder(const Path& path, const FilePermissions& permissions) {
  if (::mkdir(path.c_str(), S_IRWXU) == 0) {
    permissions.apply_to(File::open_folder(path));
  } else if (errno != EEXIST) {
    throw_file_error("make", path);
  }
}

} // namespace tresor
