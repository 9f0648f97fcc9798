#include "slurm/out_of_range.hpp"

#include <algorithm>

namespace tresor::slurm {

bool is_out_of_range(std::string_view text) {
  constexpr size_t k_digits_of_huge_number = 9;
  constexpr size_t k_digits_of_year = 4;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const bool has_huge_unit = text.ends_with('P') || text.ends_with('E') || (text.ends_with('T') && digits > 6);
  text.remove_suffix(digits > 0 && std::string_view("KMGTPE").contains(text.back()) ? 1 : 0);
  if (digits == 0 || text.find_first_not_of("0123456789.:-T") != std::string_view::npos) {
    return false;
  }
  const bool is_far_date = digits > k_digits_of_year && text.contains('T') && std::ranges::count(text, '-') == 2;
  return is_negative || has_huge_unit || is_far_date || digits >= k_digits_of_huge_number;
}

} // namespace tresor::slurm
