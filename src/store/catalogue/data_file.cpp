#include "store/catalogue/data_file.hpp"

namespace tresor::store {

DataFileWriter::DataFileWriter(const Path& path, const FilePermissions& permissions)
    : m_file(create_file(path, permissions)), m_digest(path.filename()) {}

void DataFileWriter::write(std::string_view bytes) {
  m_digest.add(bytes);
  m_file.write(bytes);
}

FileRecord DataFileWriter::finish() {
  m_file.sync();
  m_file.close();
  return m_digest.finish();
}

FileRecord digest_file(const Path& path, const OnBytes& on_bytes) {
  constexpr size_t k_buffer_size = size_t{128} << 10;
  const File file = File::open_for_reading(path);
  FileDigest digest(path.filename());
  const auto buffer = std::make_unique_for_overwrite<char[]>(k_buffer_size);
  int64_t offset = 0;
  while (const size_t count = file.read_at(offset, buffer.get(), k_buffer_size)) {
    digest.add({buffer.get(), count});
    if (on_bytes) {
      on_bytes({buffer.get(), count});
    }
    offset += static_cast<int64_t>(count);
  }
  return digest.finish();
}

} // namespace tresor::store
