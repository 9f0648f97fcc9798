// The files of a store.
#pragma once

#include "base/file.hpp"

namespace tresor::layout {

inline Path catalogue(const Path& store) {
  return store / "catalogue.sqlite";
}
inline Path data(const Path& store) {
  return store / "data";
}
inline Path scratch(const Path& store) {
  return store / "scratch";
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

// Makes the folder if it is missing, closed to all but its owner and group.
void create(const Path& store);

} // namespace tresor::layout
