// The one description of each field of a job and a step. Readers, merging, the store's schema, --fields and the
// manual all follow it.
#pragma once

#include "model/job.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::model {

enum class FieldKind {
  text, // Free text, which may hold any byte.
  word, // A name without delimiters or line breaks.
  id,   // A number that is no quantity.
  count,
  time, // UTC seconds.
  seconds,
  minutes, // Or k_unlimited, or k_partition_limit.
  microseconds,
  mib,
  exit_status, // A wait status: the code in the second byte, the signal in the low seven bits.
  tres,        // In the form of slurm/tres.hpp.
  tres_usage,  // The same, of measurements.
  tres_places, // The same, with a node's name or a task's number in place of each count.
};

enum class FieldRole {
  recorded,   // The best source's value is kept.
  changing,   // The same, but it holds only for the moment at which an unfinished record was seen.
  gathered,   // Every source adds to it.
  provenance, // Belongs to the merge.
  derived,    // Computed on writing; sources leave it empty.
};

template <typename Record>
struct Field {
  constexpr Field(std::string_view field_name, Int Record::* member, FieldKind field_kind, FieldRole field_role,
                  std::string_view names_in_sacct, std::string_view description)
      : name(field_name), number(member), kind(field_kind), role(field_role), sacct_names(names_in_sacct),
        about(description) {}
  constexpr Field(std::string_view field_name, Text Record::* member, FieldKind field_kind, FieldRole field_role,
                  std::string_view names_in_sacct, std::string_view description)
      : name(field_name), text(member), kind(field_kind), role(field_role), sacct_names(names_in_sacct),
        about(description) {}

  bool is_set(const Record& record) const { return number ? (record.*number).has_value() : (record.*text).has_value(); }
  bool is_equal(const Record& left, const Record& right) const {
    return number ? left.*number == right.*number : left.*text == right.*text;
  }
  void copy(const Record& from, Record& to) const {
    if (number) {
      to.*number = from.*number;
    } else {
      to.*text = from.*text;
    }
  }

  std::string_view name; // Also the Parquet column, so it never changes.
  Int Record::* number = nullptr;
  Text Record::* text = nullptr;
  FieldKind kind;
  FieldRole role;
  std::string_view sacct_names; // The columns that give it, in any Slurm release, separated by spaces.
  std::string_view about;
};

template <typename Record>
std::span<const Field<Record>> fields_of();
template <>
std::span<const Field<Job>> fields_of<Job>();
template <>
std::span<const Field<Step>> fields_of<Step>();

// Fields of a record, by their places in fields_of().
class FieldSet {
public:
  static constexpr size_t k_most_fields = 192;

  void add(size_t place, bool is_member) { m_words[place / 64] |= static_cast<uint64_t>(is_member) << (place % 64); }
  void add(const FieldSet& other) { std::ranges::transform(m_words, other.m_words, m_words.begin(), std::bit_or()); }

  template <typename Visitor>
  void for_each(Visitor visit) const {
    for (size_t word = 0; word < m_words.size(); ++word) {
      for (uint64_t bits = m_words[word]; bits != 0; bits &= bits - 1) {
        visit(64 * word + static_cast<size_t>(std::countr_zero(bits)));
      }
    }
  }

private:
  std::array<uint64_t, k_most_fields / 64> m_words{};
};

// Those that have a value. It is several times as fast as asking each field.
FieldSet set_fields(const Job& job);
FieldSet set_fields(const Step& step);

// Names a field by its member, as in JobColumn(&Job::user).
template <typename Record>
class ColumnOf {
public:
  ColumnOf(const Field<Record>& field) : m_field(&field) {}
  ColumnOf(Int Record::* member);
  ColumnOf(Text Record::* member);

  const Field<Record>* operator->() const { return m_field; }
  auto operator<=>(const ColumnOf&) const = default;

private:
  const Field<Record>* m_field = nullptr;
};

extern template class ColumnOf<Job>;
extern template class ColumnOf<Step>;

using JobColumn = ColumnOf<Job>;
using StepColumn = ColumnOf<Step>;
using JobColumns = std::vector<JobColumn>;
using StepColumns = std::vector<StepColumn>;

template <typename Record>
std::vector<ColumnOf<Record>> all_columns() {
  return {fields_of<Record>().begin(), fields_of<Record>().end()};
}

// What job_label() reads.
JobColumns job_label_columns();

// Sets `key` to bytes that two jobs share only if they agree in the columns. It outlives the job's borrowed texts.
void write_key(std::string& key, const Job& job, const JobColumns& columns);

} // namespace tresor::model
