#include "store/segments/row_filter.hpp"

namespace tresor::store {
namespace {

using parquet::RowBits;

// Clears the rows that fail, looking only at those that are set.
void keep_rows_if(RowBits& rows, const auto& passes) {
  for (size_t word = 0; word < rows.size(); ++word) {
    uint64_t failing = 0;
    for (uint64_t bits = rows[word]; bits != 0; bits &= bits - 1) {
      const auto bit = static_cast<size_t>(std::countr_zero(bits));
      failing |= uint64_t{!passes((64 * word) + bit)} << bit;
    }
    rows[word] &= ~failing;
  }
}

RowBits without(RowBits rows, const RowBits& others) {
  std::ranges::transform(rows, others, rows.begin(), [](uint64_t own, uint64_t other) { return own & ~other; });
  return rows;
}

} // namespace

RowFilter::RowFilter(const Condition& condition)
    : m_test(condition.test), m_column(condition.column), m_parts(condition.parts.begin(), condition.parts.end()) {
  if (m_column && m_test != Condition::Test::is_set) {
    if ((*m_column)->number != nullptr) {
      m_number_test.emplace(condition);
    } else {
      m_text_test = text_test_of(condition);
    }
  }
}

bool RowFilter::start_row_group(const JobColumnReader& file) {
  m_passes_by_code.clear();
  m_verdict = m_column ? verdict_of_column(file) : verdict_of_parts(file);
  return m_verdict != Verdict::none;
}

RowFilter::Verdict RowFilter::verdict_of_parts(const JobColumnReader& file) {
  Verdict worst = Verdict::all;
  Verdict best = Verdict::none;
  for (RowFilter& part : m_parts) {
    part.start_row_group(file);
    worst = std::min(worst, part.m_verdict);
    best = std::max(best, part.m_verdict);
  }
  if (m_test != Condition::Test::none || best == Verdict::some) {
    return m_test == Condition::Test::all ? worst : best;
  }
  return best == Verdict::all ? Verdict::none : Verdict::all;
}

RowFilter::Verdict RowFilter::verdict_of_column(const JobColumnReader& file) const {
  const parquet::Statistics known = file.statistics(*m_column);
  const int64_t least = known.least.value_or(INT64_MIN);
  const int64_t most = known.most.value_or(INT64_MAX);
  if (known.nulls == static_cast<int64_t>(file.reader().rows_in_group()) ||
      (m_number_test && !m_number_test->passes_any(least, most))) {
    return Verdict::none;
  }
  const bool passes_if_set = m_number_test ? m_number_test->passes_all(least, most) : !m_text_test;
  return passes_if_set && known.nulls == 0 ? Verdict::all : Verdict::some;
}

RowBits RowFilter::passing(JobColumnReader& file, const RowBits& candidates) {
  if (m_verdict != Verdict::some || candidates == RowBits()) {
    return m_verdict == Verdict::all ? candidates : RowBits();
  }
  if (!m_column) {
    return passing_parts(file, candidates);
  }
  const parquet::Values& values = file.values(*m_column);
  RowBits rows{};
  std::ranges::transform(candidates, values.set_bits, rows.begin(), std::bit_and());
  if (m_text_test) {
    test_texts(values, rows);
  } else if (m_number_test) {
    keep_rows_if(rows, [numbers = values.numbers.data(), least = m_number_test->least(), most = m_number_test->most()](
                           size_t row) { return std::clamp(numbers[row], least, most) == numbers[row]; });
    if (m_number_test->has_list()) {
      keep_rows_if(rows, [&](size_t row) { return m_number_test->is_listed(values.numbers[row]); });
    }
  }
  return rows;
}

// Each part is asked only about the rows that are still open.
RowBits RowFilter::passing_parts(JobColumnReader& file, const RowBits& candidates) {
  RowBits open = candidates;
  for (RowFilter& part : m_parts) {
    const RowBits passed = part.passing(file, open);
    open = m_test == Condition::Test::all ? passed : without(open, passed);
  }
  return m_test == Condition::Test::any ? without(candidates, open) : open;
}

void RowFilter::test_texts(const parquet::Values& values, RowBits& rows) {
  if (!values.has_dictionary) {
    keep_rows_if(rows, [&](size_t row) { return m_text_test(values.texts[values.codes[row]]); });
    return;
  }
  if (m_passes_by_code.empty()) {
    std::ranges::transform(values.texts, std::back_inserter(m_passes_by_code), std::ref(m_text_test));
    m_verdict = std::ranges::contains(m_passes_by_code, 1) ? Verdict::some : Verdict::none;
  }
  keep_rows_if(rows, [passes = m_passes_by_code.data(), codes = values.codes.data()](size_t row) {
    return passes[codes[row]] != 0;
  });
}

} // namespace tresor::store
