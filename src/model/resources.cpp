#include "model/resources.hpp"

namespace tresor::model {

void Allocation::add(const Allocation& other) {
  for_each_resource(
      [&](const AllocatedResource& resource, size_t /*index*/) { this->*resource.count += other.*resource.count; });
}

const AllocatedResource* find_allocated_resource(std::string_view name) {
  for (const AllocatedResource& resource : k_allocated_resources) {
    if (resource.name == name || resource.tres == name) {
      return &resource;
    }
  }
  return nullptr;
}

bool is_counted_in_mib(std::string_view tres) {
  return tres == "mem" || tres.starts_with("bb/");
}

Allocation allocation_of(const Job& job) {
  Allocation allocation;
  for_each_resource([&](const AllocatedResource& resource, size_t /*index*/) {
    allocation.*resource.count = (job.*resource.recorded).value_or(0);
  });
  return allocation;
}

JobColumns allocation_columns() {
  JobColumns columns;
  for (const AllocatedResource& resource : k_allocated_resources) {
    columns.emplace_back(resource.recorded);
  }
  return columns;
}

Usage usage_for(const Allocation& allocation, int64_t seconds) {
  Usage rate{.seconds = 1};
  for_each_resource([&](const AllocatedResource& resource, size_t /*index*/) {
    rate.*resource.seconds = allocation.*resource.count;
  });
  Usage usage;
  usage.add(rate, seconds);
  return usage;
}

JobCounts count_job(const Job& job) {
  JobCounts counts{.all = 1};
  for (const AllocatedResource& resource : k_allocated_resources) {
    counts.*resource.unknown = (job.*resource.recorded).has_value() ? 0 : 1;
  }
  return counts;
}

} // namespace tresor::model
