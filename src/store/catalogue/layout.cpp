#include "store/catalogue/layout.hpp"

#include "base/error.hpp"
#include "base/system_accounts.hpp"
#include "base/text.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tresor::store::layout {
namespace {

namespace fs = std::filesystem;

// The catalogue or the journal, whichever exists, or nothing for a new store.
std::optional<FilePermissions> model_for(const Path& file) {
  for (const Path& candidate : {file, catalogue(file.parent_path()), journal(file.parent_path())}) {
    if (auto permissions = FilePermissions::of(candidate)) {
      return permissions;
    }
  }
  return std::nullopt;
}

TreePermissions like_existing(const FilePermissions& folder, FilePermissions model) {
  // Earlier releases left root's files in another user's store.
  if (model.owner == 0U && folder.owner != 0U) {
    model.owner = folder.owner;
    model.group = folder.group;
  }
  model.mode = (model.mode & DEFFILEMODE) | S_IRUSR | S_IWUSR;
  TreePermissions tree{.folders = folder, .files = model};
  tree.folders.owner = model.owner;
  tree.folders.mode |= S_IRWXU;
  if ((model.mode & S_IRGRP) == 0) {
    tree.folders.mode &= ~S_IRWXG;
  }
  if ((model.mode & S_IROTH) == 0) {
    tree.folders.mode &= ~S_IRWXO;
  }
  return tree;
}

TreePermissions create(const Path& store) {
  std::error_code problem;
  if (fs::create_directories(store, problem)) {
    fs::permissions(store, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, problem);
    sync_path(store / "..");
  }
  if (problem) {
    throw Error("cannot make the store {}: {}", printable(store.string()), problem.message());
  }
  TreePermissions tree = TreePermissions::for_new_content(store);
  // A folder with other content is not the store's to close; its files are private all the same.
  const auto is_settings = [&](const fs::directory_entry& entry) { return entry.path() == settings(store); };
  if (std::ranges::all_of(fs::directory_iterator(store, problem), is_settings)) {
    ::chmod(store.c_str(), tree.folders.mode);
  }
  return tree;
}

// The members of a store's group may read it, and so meet this the first time that they change something.
void require_write_access(const Path& store, const FilePermissions& folder) {
  if (::faccessat(AT_FDCWD, store.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES && folder.owner != ::geteuid()) {
    const std::optional<SystemUser> owner = find_system_user(int64_t{*folder.owner});
    throw Error("cannot change the store {}: Permission denied. Run this as root or as its owner, {}, and name the "
                "store with --store",
                printable(store.string()), owner ? printable(owner->login) : fmt::format("uid {}", *folder.owner));
  }
}

} // namespace

TreePermissions prepare_for_writing(const Path& file, const Path& lock_file) {
  const Path store = file.parent_path();
  const std::optional<FilePermissions> model = model_for(file);
  if (const std::optional<FilePermissions> folder = FilePermissions::of(store)) {
    require_write_access(store, *folder);
  }
  TreePermissions tree = model ? like_existing(FilePermissions::of(store).value(), *model) : create(store);
  for (const Path& path : {lock_file, readers_lock(store)}) {
    try {
      create_file(path, tree.files);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): it exists, or the next write reports the cause.
    }
  }
  return tree;
}

} // namespace tresor::store::layout
