#pragma once

#include "base/arena.hpp"
#include "sources/slurmdbd/rows.hpp"

namespace tresor::sources::slurmdbd {

// Each source passes its rows through this before anything else sees them.
class RowCleaner {
public:
  RowCleaner(const ColumnNames& names, bool is_latin1);

  // Scripts and environments hold secrets, so only the resource options stay in batch_script, and nothing in env_vars.
  // slurmdbd puts UTF-8 into a latin1 table byte by byte, and the server then encodes each byte again; that is undone.
  // New text lasts until the next call.
  void apply(std::span<Text> cells);

private:
  Column m_script;
  Column m_environment;
  bool m_is_latin1;
  Arena m_arena;
};

} // namespace tresor::sources::slurmdbd
