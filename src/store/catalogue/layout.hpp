// The files of a store.
#pragma once

#include "base/file_permissions.hpp"

namespace tresor::store::layout {

inline Path catalogue(const Path& store) {
  return store / "catalogue.sqlite";
}
inline Path data(const Path& store) {
  return store / "data";
}
inline Path writer_lock(const Path& store) {
  return store / "writer.lock";
}
inline Path readers_lock(const Path& store) {
  return store / "readers.lock";
}
inline Path journal(const Path& store) {
  return store / "bank.sqlite";
}
inline Path journal_lock(const Path& store) {
  return store / "bank.lock";
}
inline Path settings(const Path& store) {
  return store / "tresor.toml";
}

// Makes the store and its lock files if they are missing, for a writer of `file`, which is the catalogue or the
// journal. Returns the permissions for all that it creates: those of that file, so that a store keeps its owner and its
// readers whoever writes. A new store is private; see TreePermissions::for_new_content().
TreePermissions prepare_for_writing(const Path& file, const Path& lock_file);

} // namespace tresor::store::layout
