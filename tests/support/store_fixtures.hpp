// For the tests of the store's files.
#pragma once

#include "support/program.hpp"

namespace tresor::test {

// Jobs of one CPU hour, each with a step, as sacct prints them.
std::string history(int first, int count, std::string_view state = "COMPLETED");

// `to` is removed if `from` does not exist.
void replace_folder(const Path& from, const Path& to);

// The first data file whose name ends so.
Path data_file(const Path& store, std::string_view ending);

// The command under tests/faults/shared_mount.cpp, whose variables say what goes wrong.
CommandLine on_shared_mount(const Program& tresor, const Program::Words& arguments,
                            const std::map<std::string, std::string>& variables);

} // namespace tresor::test
