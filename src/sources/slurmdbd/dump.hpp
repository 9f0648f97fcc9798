// A dump of slurmdbd's database by mysqldump, mariadb-dump or phpMyAdmin.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources::slurmdbd {

bool is_dump(std::string_view head, const ReadOptions& options);

// Memory is bounded: tables that name things come after the jobs, so rows wait in a temporary file.
void read_dump(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources::slurmdbd
