#include "sources/sacct_text/forgery.hpp"

#include "slurm/tres.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::sources::sacct_text {
namespace {

constexpr std::string_view k_forgery_advice =
    "a user's text may hold a false row; use 'tresor sync --sacct', or export with a --delimiter that nobody can guess";

bool has_free_text(std::span<const Column> columns) {
  return std::ranges::contains(columns, CellType::text, &Column::type);
}

} // namespace

ForgeryCheck::ForgeryCheck(const Layout& layout) : m_layout(layout) {
  // Other delimiters are not known to users, or come from a spreadsheet, which quotes text.
  if (layout.delimiter != "|") {
    return;
  }
  const std::span<const Column> columns = layout.columns;
  for (size_t place = 0; place < columns.size(); ++place) {
    const std::string& name = columns[place].name;
    if (name == "AllocCPUS" || name == "NCPUS" || name == "AllocTRES") {
      m_cpu_columns.push_back(place);
    } else if (name == "Account" && has_free_text(columns.subspan(place))) {
      m_account_column = place;
    }
  }
  if (!m_cpu_columns.empty() &&
      !has_free_text(columns.subspan(m_cpu_columns.front(), m_cpu_columns.back() - m_cpu_columns.front()))) {
    m_cpu_columns.clear();
  }
}

std::optional<std::string> ForgeryCheck::check_cpus(const Row& row) const {
  std::optional<std::pair<size_t, int64_t>> first;
  for (const size_t place : m_cpu_columns) {
    const Cell& cell = row.cells()[place];
    const bool is_list = m_layout.columns[place].role == Role::alloc_tres;
    const int64_t cpus = is_list ? slurm::tres_count(cell.text, "cpu").value_or(0) : cell.number;
    if (!cell.is_set() || cpus <= 0) {
      continue;
    }
    if (first && first->second != cpus) {
      return fmt::format("{} gives {} where {} gives {}: {}", m_layout.columns[first->first].name,
                         counted(first->second, "CPU"), m_layout.columns[place].name, cpus, k_forgery_advice);
    }
    first = {place, cpus};
  }
  return std::nullopt;
}

std::optional<std::string> ForgeryCheck::check_job(const Row& row) {
  if (m_account_column) {
    m_account = row.cells()[*m_account_column].text;
  }
  return check_cpus(row);
}

std::optional<std::string> ForgeryCheck::check_step(const Row& row) const {
  const std::string_view account = m_account_column ? row.cells()[*m_account_column].text : "";
  if (account.empty() || m_account.empty() || account == m_account) {
    return std::nullopt;
  }
  return fmt::format("the step has the account {} and its job {}: {}", in_quotes(account), in_quotes(m_account),
                     k_forgery_advice);
}

} // namespace tresor::sources::sacct_text
