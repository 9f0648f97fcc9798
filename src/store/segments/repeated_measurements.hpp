// A step with one task has the same least, mean, most and total use, and those lists take most of a store's room. So a
// file of steps holds a mark in place of a list that equals the mean's.
#pragma once

#include "model/fields.hpp"

namespace tresor::store {

// No list of TRES looks like this.
constexpr std::string_view k_same_as_mean = "=";

struct RepeatedMeasurement {
  Text model::Step::* field;
  Text model::Step::* mean;
};

inline constexpr auto k_repeated_measurements = std::to_array<RepeatedMeasurement>({
    {&model::Step::in_max, &model::Step::in_average},
    {&model::Step::in_min, &model::Step::in_average},
    {&model::Step::in_total, &model::Step::in_average},
    {&model::Step::out_max, &model::Step::out_average},
    {&model::Step::out_min, &model::Step::out_average},
    {&model::Step::out_total, &model::Step::out_average},
});

// The column that a mark in this one stands for, if it can hold one.
inline std::optional<model::StepColumn> mean_of(model::StepColumn column) {
  const auto* found = std::ranges::find(k_repeated_measurements, column->text, &RepeatedMeasurement::field);
  return found != k_repeated_measurements.end() ? std::optional(model::StepColumn(found->mean)) : std::nullopt;
}

} // namespace tresor::store
