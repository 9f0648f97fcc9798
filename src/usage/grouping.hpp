#pragma once

#include "base/calendar.hpp"
#include "usage/dimension.hpp"

namespace tresor {

// The list given to --by: any dimensions and units of time.
class Grouping {
public:
  // The grouping as it applies to one cluster.
  class Keys {
  public:
    const JobColumns& columns() const { return m_columns; }
    bool splits_jobs() const;

    // One value for each name. The moment decides the period; without one, the period is unknown.
    Row key(const Job& job, std::optional<Instant> moment) const;

    // The same for each part of the job.
    std::vector<std::pair<Row, Allocation>> parts(const Job& job, const Allocation& whole,
                                                  std::optional<Instant> moment) const;

    // Orders rows that start with a key.
    bool precedes(const Row& left, const Row& right) const;

  private:
    friend class Grouping;
    Value value(size_t place, const Job& job, std::optional<Instant> moment) const;

    std::vector<Classifier> m_classifiers; // A unit of time has one without functions.
    JobColumns m_columns;
    std::vector<std::optional<CalendarUnit>> m_units;
    const Zone* m_zone = nullptr;
  };

  // Throws CallError, with a suggestion, for an unknown or repeated name.
  Grouping(const Site& site, const std::vector<std::string>& names);

  // One for each name.
  std::vector<Column> columns() const;

  // The shortest, if there are several.
  std::optional<CalendarUnit> unit() const { return m_unit; }
  Keys keys(const Cluster& cluster) const;

private:
  Site m_site;
  std::vector<Dimension> m_dimensions;
  std::optional<CalendarUnit> m_unit;
};

} // namespace tresor
