// sacct escapes nothing, so a user's comment could end its cell and its row and start a false one. A sync therefore
// asks for a delimiter that nobody can know beforehand, and rewrites the answer so that each line is one row.
#pragma once

#include "base/arena.hpp"
#include "base/input.hpp"
#include "model/job.hpp"

namespace tresor::sources::slurm_commands {

std::string random_delimiter();

// The same table with one line for each row, a one-byte delimiter, and escapes in place of that byte and of line
// breaks in cells. `output` must outlive it.
Input escaped_rows(Input& output, std::string delimiter);

// Undoes the escapes in a record that was read from such rows.
void unescape(model::Job& job, Arena& arena);
void unescape(model::Step& step, Arena& arena);

} // namespace tresor::sources::slurm_commands
