// Reports for the faces that combine several: metrics and the printed report.
#pragma once

#include "web/access.hpp"
#include "web/http.hpp"

namespace tresor::web {

// Runs a report as the API would.
void ask(Visit& visit, std::string_view command, const NamedTexts& parameters, TableSink& table);
Table ask(Visit& visit, std::string_view command, const NamedTexts& parameters);

// Nothing if the cell is unknown.
std::optional<int64_t> number_at(const Table& table, size_t row, std::string_view key);

// As a table on a terminal shows it, or "unknown".
std::string text_at(const Table& table, size_t row, std::string_view key);

} // namespace tresor::web
