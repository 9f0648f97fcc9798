#include "parquet/metadata.hpp"

#include "parquet/thrift.hpp"

namespace tresor::parquet {
namespace {

// The ids of the fields, by struct, as the format's specification gives them.
namespace file_field {
enum : uint8_t { version = 1, schema, rows, row_groups, created_by = 6, column_orders };
}
namespace schema_field {
enum : uint8_t { type = 1, repetition = 3, name, children, converted_type };
}
namespace row_group_field {
enum : uint8_t { chunks = 1, uncompressed_size, rows };
}
namespace chunk_field {
enum : uint8_t { offset = 2, details };
}
namespace details_field {
enum : uint8_t {
  type = 1,
  encodings,
  path,
  codec,
  rows,
  uncompressed_size,
  size,
  data_offset = 9,
  dictionary_offset = 11,
  statistics
};
}
namespace statistics_field {
enum : uint8_t { nulls = 3, most = 5, least };
}
namespace page_field {
enum : uint8_t { type = 1, uncompressed_size, size, data = 5, dictionary = 7 };
}
namespace content_field {
enum : uint8_t { rows = 1, encoding, definition_encoding, repetition_encoding };
}

constexpr int k_int64_type = 2;
constexpr int k_byte_array_type = 6;
constexpr int k_optional = 1;
constexpr int k_utf8 = 0;

int type_of(const Column& column) {
  return column.is_text ? k_byte_array_type : k_int64_type;
}

// The schema's root has no type, and is no column.
void read_schema_element(ThriftReader& in, std::vector<Column>& columns) {
  Int type;
  std::string_view name;
  in.fields([&](int64_t id) {
    if (id == schema_field::type) {
      type = in.number();
    } else if (id == schema_field::name) {
      name = in.binary();
    }
  });
  if (type) {
    require_valid(type == k_int64_type || type == k_byte_array_type);
    columns.push_back({.name = std::string(name), .is_text = type == k_byte_array_type});
  }
}

Statistics read_statistics(ThriftReader& in, bool is_text) {
  Statistics statistics;
  in.fields([&](int64_t id) {
    if (id == statistics_field::nulls) {
      statistics.nulls = in.number();
    } else if (!is_text && (id == statistics_field::least || id == statistics_field::most)) {
      (id == statistics_field::least ? statistics.least : statistics.most) = ByteReader(in.binary()).fixed<int64_t>();
    }
  });
  return statistics;
}

Chunk read_chunk_details(ThriftReader& in) {
  Chunk chunk;
  bool is_text = false;
  in.fields([&](int64_t id) {
    if (id == details_field::type) {
      is_text = in.number() == k_byte_array_type;
    } else if (id == details_field::codec) {
      chunk.codec = static_cast<Codec>(in.number());
    } else if (id == details_field::size) {
      chunk.size = in.size();
    } else if (id == details_field::data_offset || id == details_field::dictionary_offset) {
      chunk.offset = in.size(); // The dictionary's field comes later, and its page earlier.
    } else if (id == details_field::statistics) {
      chunk.statistics = read_statistics(in, is_text);
    }
  });
  return chunk;
}

RowGroup read_row_group(ThriftReader& in) {
  RowGroup group;
  const auto read_chunk_field = [&](int64_t id) {
    if (id == chunk_field::details) {
      group.chunks.push_back(read_chunk_details(in));
    }
  };
  in.fields([&](int64_t id) {
    if (id == row_group_field::chunks) {
      in.elements([&](ThriftType) { in.fields(read_chunk_field); });
    } else if (id == row_group_field::rows) {
      group.rows = in.size();
    }
  });
  return group;
}

void write_schema(ThriftWriter& out, const std::vector<Column>& columns) {
  out.list(file_field::schema, ThriftType::structure, columns.size() + 1);
  out.structure_element([&] {
    out.binary(schema_field::name, "schema");
    out.i32(schema_field::children, columns.size());
  });
  for (const Column& column : columns) {
    out.structure_element([&] {
      out.i32(schema_field::type, type_of(column));
      out.i32(schema_field::repetition, k_optional);
      out.binary(schema_field::name, column.name);
      if (column.is_text) {
        out.i32(schema_field::converted_type, k_utf8);
      }
    });
  }
}

void write_statistics(ThriftWriter& out, const Statistics& statistics) {
  out.i64(statistics_field::nulls, *statistics.nulls);
  for (const auto& [id, bound] :
       {std::pair(statistics_field::most, statistics.most), std::pair(statistics_field::least, statistics.least)}) {
    if (bound) {
      out.binary(id, {reinterpret_cast<const char*>(&*bound), sizeof *bound});
    }
  }
}

void write_chunk_details(ThriftWriter& out, const Column& column, const Chunk& chunk, size_t rows) {
  const bool has_dictionary = chunk.dictionary_size > 0;
  out.i32(details_field::type, type_of(column));
  out.list(details_field::encodings, ThriftType::i32, has_dictionary ? 3 : 2);
  out.i32_element(chunk.encoding);
  out.i32_element(Encoding::rle);
  if (has_dictionary) {
    out.i32_element(Encoding::plain);
  }
  out.list(details_field::path, ThriftType::binary, 1);
  out.binary_element(column.name);
  out.i32(details_field::codec, chunk.codec);
  out.i64(details_field::rows, rows);
  out.i64(details_field::uncompressed_size, chunk.uncompressed_size);
  out.i64(details_field::size, chunk.size);
  out.i64(details_field::data_offset, chunk.offset + chunk.dictionary_size);
  if (has_dictionary) {
    out.i64(details_field::dictionary_offset, chunk.offset);
  }
  out.structure(details_field::statistics, [&] { write_statistics(out, chunk.statistics); });
}

void write_row_group(ThriftWriter& out, const std::vector<Column>& columns, const RowGroup& group) {
  size_t uncompressed_size = 0;
  out.list(row_group_field::chunks, ThriftType::structure, columns.size());
  for (size_t place = 0; place < columns.size(); ++place) {
    const Chunk& chunk = group.chunks[place];
    uncompressed_size += chunk.uncompressed_size;
    out.structure_element([&] {
      out.i64(chunk_field::offset, 0);
      out.structure(chunk_field::details, [&] { write_chunk_details(out, columns[place], chunk, group.rows); });
    });
  }
  out.i64(row_group_field::uncompressed_size, uncompressed_size);
  out.i64(row_group_field::rows, group.rows);
}

} // namespace

Footer read_footer(std::string_view bytes) {
  ByteReader source(bytes);
  ThriftReader in(source);
  Footer footer;
  in.fields([&](int64_t id) {
    if (id == file_field::schema) {
      in.elements([&](ThriftType) { read_schema_element(in, footer.columns); });
    } else if (id == file_field::row_groups) {
      in.elements([&](ThriftType) {
        require_valid(footer.row_groups.emplace_back(read_row_group(in)).chunks.size() == footer.columns.size());
      });
    }
  });
  return footer;
}

PageHeader read_page_header(ByteReader& source) {
  ThriftReader in(source);
  PageHeader header;
  const auto read_content_field = [&](int64_t id) {
    if (id == content_field::rows) {
      header.rows = in.size();
    } else if (id == content_field::encoding) {
      header.encoding = static_cast<Encoding>(in.number());
    }
  };
  in.fields([&](int64_t id) {
    if (id == page_field::type) {
      header.type = static_cast<PageType>(in.number());
    } else if (id == page_field::uncompressed_size) {
      header.uncompressed_size = in.size();
    } else if (id == page_field::size) {
      header.size = in.size();
    } else if (id == page_field::data || id == page_field::dictionary) {
      in.fields(read_content_field);
    }
  });
  require_valid(header.type == PageType::data || header.type == PageType::dictionary);
  return header;
}

void append_footer(std::string& bytes, const Footer& footer) {
  size_t rows = 0;
  for (const RowGroup& group : footer.row_groups) {
    rows += group.rows;
  }
  ThriftWriter out(bytes);
  out.structure_element([&] {
    out.i32(file_field::version, 2);
    write_schema(out, footer.columns);
    out.i64(file_field::rows, rows);
    out.list(file_field::row_groups, ThriftType::structure, footer.row_groups.size());
    for (const RowGroup& group : footer.row_groups) {
      out.structure_element([&] { write_row_group(out, footer.columns, group); });
    }
    out.binary(file_field::created_by, "tresor");
    // Says that the statistics follow the order of each column's type.
    out.list(file_field::column_orders, ThriftType::structure, footer.columns.size());
    for (size_t column = 0; column < footer.columns.size(); ++column) {
      out.structure_element([&] { out.structure(1, [] {}); });
    }
  });
}

void append_page_header(std::string& bytes, const PageHeader& header) {
  if (std::max(header.size, header.uncompressed_size) > INT32_MAX) {
    throw Error("a thousand records hold more than 2 GiB of text in one field");
  }
  const bool is_data = header.type == PageType::data;
  ThriftWriter out(bytes);
  out.structure_element([&] {
    out.i32(page_field::type, header.type);
    out.i32(page_field::uncompressed_size, header.uncompressed_size);
    out.i32(page_field::size, header.size);
    out.structure(is_data ? page_field::data : page_field::dictionary, [&] {
      out.i32(content_field::rows, header.rows);
      out.i32(content_field::encoding, header.encoding);
      if (is_data) {
        out.i32(content_field::definition_encoding, Encoding::rle);
        out.i32(content_field::repetition_encoding, Encoding::rle);
      }
    });
  });
}

} // namespace tresor::parquet
