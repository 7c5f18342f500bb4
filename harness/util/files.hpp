#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fp4check {

// Writes the parts beside `path` and renames, so that `path` is never left incomplete. Creates its folder.
void write_file(const std::filesystem::path& path, const std::vector<std::string_view>& parts);

// The same for files that belong together: none is replaced until all are written.
void write_files(const std::filesystem::path& folder, const std::map<std::string, std::string>& by_name);

// Throws, naming the file, if it cannot be read or has more than `most_bytes`.
std::string read_text_file(const std::filesystem::path& path, std::int64_t most_bytes);

// False, with errno set, if the descriptor did not take it all.
bool write_all(int descriptor, std::string_view bytes);

void create_folder(const std::filesystem::path& folder);

}  // namespace fp4check
