// Values in the forms that sacct prints. Each function appends to `out`.
#pragma once

#include "compat/sacct/entry.hpp"

#include <string>
#include <string_view>

namespace tresor::compat::sacct {

// Powers of the base, as in Units::forced.
constexpr int k_plain = 0;
constexpr int k_kilo = 1;
constexpr int k_mega = 2;

constexpr std::string_view k_no_nodes = "None assigned";

void append_number(std::string& out, int64_t number);

// [D-]HH:MM:SS, or INVALID if it is negative.
void append_duration(std::string& out, int64_t seconds);

// The same, but MM:SS.mmm for less than an hour with milliseconds.
void append_cpu_time(std::string& out, CpuTime time);

// In base 1024, moving up a unit only while the value is a multiple of 512.
void append_size(std::string& out, double value, int unit, Units units);

// In base 1000, moving up as far as it can.
void append_metric(std::string& out, double value, int unit, Units units);

// In MiB unless they are a round number of a larger unit.
void append_disk_bytes(std::string& out, int64_t bytes, Units units);

void append_allocation(std::string& out, std::string_view tres, Units units);
void append_measurements(std::string& out, std::string_view tres, Units units);

// CODE:SIGNAL.
void append_exit_status(std::string& out, int64_t status, bool folds_high_codes);

void append_flags(std::string& out, int64_t flags, Release release);
void append_sluid(std::string& out, int64_t bits);

// The text after NAME= in a list.
Text tres_value(std::string_view list, std::string_view name);
Int count_in(const Text& list, std::string_view name);

} // namespace tresor::compat::sacct
