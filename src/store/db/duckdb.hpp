// DuckDB's C interface. The library is loaded at the first call: loading it takes longer than all of a small question,
// and those, like imports, do without it.
#pragma once

#include <atomic>

#include <duckdb.h>

namespace tresor::store {

// Ends the program if the library or the function is missing, as the loader would have at its start.
void* find_duckdb_function(const char* name) noexcept;

template <typename Signature>
class DuckDbFunction;

template <typename Result, typename... Parameters>
class DuckDbFunction<Result(Parameters...)> {
public:
  using Pointer = Result (*)(Parameters...);

  explicit constexpr DuckDbFunction(const char* name) : m_name(name) {}

  // The conversion also serves for calls.
  operator Pointer() noexcept {
    if (m_pointer.load() == nullptr) [[unlikely]] {
      m_pointer = reinterpret_cast<Pointer>(find_duckdb_function(m_name));
    }
    return m_pointer;
  }

private:
  const char* m_name;
  std::atomic<Pointer> m_pointer = nullptr;
};

// Each hides the library's own declaration. A function that is missing here fails to link.
#define TRESOR_DUCKDB_FUNCTION(name) inline constinit DuckDbFunction<decltype(::name)> name(#name)
TRESOR_DUCKDB_FUNCTION(duckdb_aggregate_function_add_parameter);
TRESOR_DUCKDB_FUNCTION(duckdb_aggregate_function_set_error);
TRESOR_DUCKDB_FUNCTION(duckdb_aggregate_function_set_functions);
TRESOR_DUCKDB_FUNCTION(duckdb_aggregate_function_set_name);
TRESOR_DUCKDB_FUNCTION(duckdb_aggregate_function_set_return_type);
TRESOR_DUCKDB_FUNCTION(duckdb_aggregate_function_set_special_handling);
TRESOR_DUCKDB_FUNCTION(duckdb_append_int64);
TRESOR_DUCKDB_FUNCTION(duckdb_append_null);
TRESOR_DUCKDB_FUNCTION(duckdb_append_varchar_length);
TRESOR_DUCKDB_FUNCTION(duckdb_appender_close);
TRESOR_DUCKDB_FUNCTION(duckdb_appender_create);
TRESOR_DUCKDB_FUNCTION(duckdb_appender_destroy);
TRESOR_DUCKDB_FUNCTION(duckdb_appender_end_row);
TRESOR_DUCKDB_FUNCTION(duckdb_bind_varchar_length);
TRESOR_DUCKDB_FUNCTION(duckdb_close);
TRESOR_DUCKDB_FUNCTION(duckdb_connect);
TRESOR_DUCKDB_FUNCTION(duckdb_create_aggregate_function);
TRESOR_DUCKDB_FUNCTION(duckdb_create_config);
TRESOR_DUCKDB_FUNCTION(duckdb_create_logical_type);
TRESOR_DUCKDB_FUNCTION(duckdb_create_scalar_function);
TRESOR_DUCKDB_FUNCTION(duckdb_create_task_state);
TRESOR_DUCKDB_FUNCTION(duckdb_data_chunk_get_column_count);
TRESOR_DUCKDB_FUNCTION(duckdb_data_chunk_get_size);
TRESOR_DUCKDB_FUNCTION(duckdb_data_chunk_get_vector);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_aggregate_function);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_config);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_data_chunk);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_logical_type);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_prepare);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_result);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_scalar_function);
TRESOR_DUCKDB_FUNCTION(duckdb_destroy_task_state);
TRESOR_DUCKDB_FUNCTION(duckdb_disconnect);
TRESOR_DUCKDB_FUNCTION(duckdb_execute_prepared_streaming);
TRESOR_DUCKDB_FUNCTION(duckdb_execute_tasks_state);
TRESOR_DUCKDB_FUNCTION(duckdb_fetch_chunk);
TRESOR_DUCKDB_FUNCTION(duckdb_finish_execution);
TRESOR_DUCKDB_FUNCTION(duckdb_free);
TRESOR_DUCKDB_FUNCTION(duckdb_open_ext);
TRESOR_DUCKDB_FUNCTION(duckdb_prepare);
TRESOR_DUCKDB_FUNCTION(duckdb_prepare_error);
TRESOR_DUCKDB_FUNCTION(duckdb_query);
TRESOR_DUCKDB_FUNCTION(duckdb_register_aggregate_function);
TRESOR_DUCKDB_FUNCTION(duckdb_register_scalar_function);
TRESOR_DUCKDB_FUNCTION(duckdb_result_error);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_add_parameter);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_get_extra_info);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_error);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_extra_info);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_function);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_name);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_return_type);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_special_handling);
TRESOR_DUCKDB_FUNCTION(duckdb_scalar_function_set_varargs);
TRESOR_DUCKDB_FUNCTION(duckdb_set_config);
TRESOR_DUCKDB_FUNCTION(duckdb_validity_set_row_invalid);
TRESOR_DUCKDB_FUNCTION(duckdb_vector_assign_string_element_len);
TRESOR_DUCKDB_FUNCTION(duckdb_vector_ensure_validity_writable);
TRESOR_DUCKDB_FUNCTION(duckdb_vector_get_data);
TRESOR_DUCKDB_FUNCTION(duckdb_vector_get_validity);
#undef TRESOR_DUCKDB_FUNCTION

} // namespace tresor::store
