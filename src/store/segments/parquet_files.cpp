#include "store/segments/parquet_files.hpp"

#include "base/text.hpp"
#include "store/db/stored_text.hpp"

namespace tresor::store {

parquet::Reader open_parquet(std::shared_ptr<CheckedFile> file) {
  const auto size = static_cast<size_t>(file->record().bytes);
  auto opened = std::make_shared<File>(File::open_for_reading(file->path()));
  return {size, [checked = std::move(file), opened](size_t offset, std::span<char> buffer) {
            checked->read_exactly(*opened, buffer, offset);
          }};
}

FileRecord write_parquet(DataFileWriter file, std::vector<parquet::Column> columns, parquet::WriterOptions options,
                         const std::function<void(parquet::Writer&)>& add_rows) {
  parquet::Writer writer(std::move(columns), options, [&](std::string_view bytes) { file.write(bytes); });
  add_rows(writer);
  writer.finish();
  return file.finish();
}

void set_text(parquet::Writer& writer, size_t column, std::string_view text) {
  if (!is_ascii(text) && needs_escaping(text)) [[unlikely]] {
    writer.set(column, escape_stray_bytes(text));
  } else {
    writer.set(column, text);
  }
}

} // namespace tresor::store
