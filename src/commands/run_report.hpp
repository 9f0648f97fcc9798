// Runs reports for any caller: the command line, the API, the metrics and the printed report all come through here.
#pragma once

#include "commands/command.hpp"

namespace tresor::commands {

bool may_run(access::Context& context, const Command& command);

// Gives the caller only what the command's audience allows. Throws AccessDenied for anything else.
Outcome run_report(access::Context& context, const Command& command, const Arguments& arguments, TableSink& table);

// The same for one of all_commands(), by name.
void run_report(access::Context& context, std::string_view command, const NamedTexts& options, TableSink& table);
Table run_report(access::Context& context, std::string_view command, const NamedTexts& options);

// Nothing if the cell is unknown.
std::optional<int64_t> number_at(const Table& table, size_t row, std::string_view key);

// As a table on a terminal shows it, or "unknown".
std::string text_at(const Table& table, size_t row, std::string_view key);

} // namespace tresor::commands
