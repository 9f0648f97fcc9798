// The steps of one job. A Step takes a kilobyte, and a job can have hundreds of thousands, so a long list stays packed.
#pragma once

#include "base/arena.hpp"
#include "model/job.hpp"

#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

namespace tresor::model {

struct PackedStep {
  Step unpack() const;

  const char* bytes = nullptr;
  const Job* provenance = nullptr; // If set, the step has this job's origin and as-of time.
};

// A view of steps, cheap to copy. A reference to a step lasts only until its iterator moves or ends.
class StepRange {
public:
  class Iterator {
  public:
    using value_type = Step;
    using difference_type = ptrdiff_t;

    Iterator() = default;
    Iterator(const Step* unpacked, const PackedStep* packed, size_t place)
        : m_unpacked(unpacked), m_packed(packed), m_place(place) {}
    Iterator(const Iterator& other) : Iterator(other.m_unpacked, other.m_packed, other.m_place) {}
    Iterator(Iterator&&) = default;
    Iterator& operator=(const Iterator& other) { return *this = Iterator(other); }
    Iterator& operator=(Iterator&&) = default;
    ~Iterator() = default;

    const Step& operator*() const { return m_packed == nullptr ? m_unpacked[m_place] : unpack_current(); }
    Iterator& operator++() {
      ++m_place;
      return *this;
    }
    void operator++(int) { ++m_place; }
    bool operator==(const Iterator& other) const { return m_place == other.m_place; }

  private:
    const Step& unpack_current() const;

    const Step* m_unpacked = nullptr;
    const PackedStep* m_packed = nullptr;
    size_t m_place = 0;
    mutable std::unique_ptr<Step> m_current;
  };

  StepRange() = default;
  template <std::convertible_to<std::span<const Step>> Steps>
  StepRange(const Steps& steps) : StepRange(std::ranges::data(steps), std::ranges::size(steps)) {}
  StepRange(const Step* first, size_t count) : m_unpacked(first), m_size(count) {}
  explicit StepRange(const std::vector<PackedStep>& steps) : m_packed(steps.data()), m_size(steps.size()) {}

  Iterator begin() const { return {m_unpacked, m_packed, 0}; }
  Iterator end() const { return {m_unpacked, m_packed, m_size}; }
  size_t size() const { return m_size; }
  bool empty() const { return m_size == 0; }
  Step operator[](size_t place) const { return m_packed == nullptr ? m_unpacked[place] : m_packed[place].unpack(); }

private:
  const Step* m_unpacked = nullptr;
  const PackedStep* m_packed = nullptr;
  size_t m_size = 0;
};

// Holds steps as a vector would. Their text is borrowed, as in any record.
class StepList {
public:
  operator StepRange() const { return m_packed.empty() ? StepRange(m_unpacked) : StepRange(m_packed); }

  StepRange::Iterator begin() const { return StepRange(*this).begin(); }
  StepRange::Iterator end() const { return StepRange(*this).end(); }
  size_t size() const { return m_unpacked.size() + m_packed.size(); }
  bool empty() const { return size() == 0; }
  Step operator[](size_t place) const { return StepRange(*this)[place]; }

  // Once it is, push_back() copies the step's text.
  bool is_packed() const { return !m_packed.empty(); }

  void clear();
  void push_back(const Step& step);

  // Shares the other list's packed bytes.
  void append(const StepList& other);

  // As an assignment, for a list that was made from these steps and may still point to their text.
  void replace_with(StepList other);

  // Takes the steps from their packed form, which it borrows.
  void assign_packed(std::string_view bytes);

  // Gives every step the origin and as-of time of the job, which must outlive this list and its copies.
  void take_provenance_from(const Job& job);

private:
  void pack_all();
  void push_packed(const Step& step);

  // At most one of these has steps.
  std::vector<Step> m_unpacked;
  std::vector<PackedStep> m_packed;
  std::vector<std::shared_ptr<Arena>> m_arenas; // Hold what was packed here or in an appended list.
};

} // namespace tresor::model
