// sacct escapes nothing. A user's text with delimiters and a line break can therefore end its own row and begin a
// false one, which has the user's cells before that text and Slurm's after it. Such a row is well formed, but it often
// disagrees with itself or with its steps.
#pragma once

#include "sources/sacct_text/row.hpp"

namespace tresor::sources::sacct_text {

class ForgeryCheck {
public:
  explicit ForgeryCheck(const Layout& layout);

  // Each gives the reason to refuse the row, if there is one. A step must follow its job.
  std::optional<std::string> check_job(const Row& row);
  std::optional<std::string> check_step(const Row& row) const;

private:
  std::optional<std::string> check_cpus(const Row& row) const;

  const Layout& m_layout;
  std::vector<size_t> m_cpu_columns; // Empty unless free text lies between two of them.
  std::optional<size_t> m_account_column;
  std::string m_account; // Of the last job.
};

} // namespace tresor::sources::sacct_text
